"""How CHREST learns: by discrimination and familiarisation, and by building templates."""

from collections import Counter
from collections.abc import Callable
from itertools import count, takewhile

from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.network import END, Network, Node, Pattern, Tree, matches

Learner = ChunkMemory[Network]


def learn(memory: Learner, pattern: Pattern) -> Node:
    """Do at most one act. Return the new node or, if there is none, the one recognised."""
    node = memory.recognise(pattern, learning=True)
    image = memory.network.image(node)
    if node != memory.root and image == pattern:
        return node
    act = _discriminate if node == memory.root or not matches(image, pattern) else _familiarise
    result = act(memory, node, pattern)
    memory.enter(result, linking=True)
    return result


def after_shared_prefix(pattern: Pattern, other: Pattern) -> Pattern:
    pairs = zip(pattern, other, strict=False)
    return pattern[sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)) :]


def _discriminate(memory: Learner, node: Node, pattern: Pattern) -> Node:
    network = memory.network
    rest = after_shared_prefix(pattern, network.contents(node))
    chunk = memory.recognise(rest or (END,), learning=True)
    if chunk == memory.root and not rest:
        return network.grow(memory.root, (END,), image=(END,))
    if chunk == memory.root:
        return _learn_primitive(memory, rest[0])
    test = network.contents(chunk)
    if rest and not matches(test, rest):
        test = rest[:1]
    if network.has_test(node, test):
        return node
    contents = tuple(item for item in network.contents(node) + test if item != END)
    if memory.board:
        contents = memory.board.pattern(contents)
    memory.busy_until += memory.settings.discrimination_ms
    return network.grow(node, test, image=contents, contents=contents)


def _familiarise(memory: Learner, node: Node, pattern: Pattern) -> Node:
    item = pattern[len(memory.network.image(node))]
    if memory.recognise((item,), learning=True) == memory.root:
        return _learn_primitive(memory, item)
    memory.network.extend_image(node, item)
    memory.busy_until += memory.settings.familiarisation_ms
    return node


def _learn_primitive(memory: Learner, item: str) -> Node:
    memory.busy_until += memory.settings.discrimination_ms
    return memory.network.grow(memory.root, (item,), image=())


def study_string(
    memory: Learner, string: Pattern, willing: Callable[[int], bool] = lambda act: True
) -> None:
    """Learn it, strip the contents that it sorts to, and go on with the rest."""
    for act in count():
        if willing(act):
            learn(memory, string)
        known = len(memory.network.contents(memory.network.path(string, "verbal")[-1]))
        if known in (0, len(string)):
            return
        string = string[known:]


def split(network: Tree, string: Pattern) -> list[Node]:
    """Return the chunks of a string, as far as its first unknown item."""
    chunks = []
    while (node := network.path(string, "verbal")[-1]) != "verbal":
        chunks.append(node)
        string = string[len(network.contents(node)) :]
    return chunks


def build_templates(memory: Learner) -> int:
    """Give every node its slots afresh, and return how many have any."""
    network, settings, count = memory.network, memory.settings, 0
    for node in range(1, len(network) + 1):
        contents, pieces, squares = network.contents(node), Counter[str](), Counter[str]()
        if len(contents) >= settings.template_items:
            for each in (node, *network.children(node), *network.similar(node)):
                rest = after_shared_prefix(network.items(each), contents)
                pieces.update(item[0] for item in rest)
                squares.update(item[1:] for item in rest)
        slots = [
            slot
            for counts in (pieces, squares)
            for slot in sorted(counts)
            if counts[slot] >= settings.slot_repeats
        ]
        network.give_slots(node, tuple(slots))
        count += bool(slots)
    return count
