"""How CHREST learns: by discrimination and familiarisation, and by building templates."""

from collections import Counter
from collections.abc import Callable
from itertools import count
from typing import Protocol

import attrs

from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.network import (
    END,
    Modality,
    Network,
    Node,
    Pattern,
    Tree,
    as_text,
    matches,
)
from chrest_sim.theories.chrest.graph.parameters import Parameters

LOOK_AHEAD = 1_000
"""The most items of a string that are in view, and so in a chunk. A longer one is a stream."""


@attrs.frozen
class Act:
    """The node in which an attempt to learn ended, and in words what it changed or why not."""

    node: Node
    words: str
    changed: bool = True


class Learner(Protocol):
    """A memory that learns. Those of trials and of chunks differ in their short-term memories."""

    network: Network
    model: Parameters
    busy_until: float

    def reach(self, pattern: Pattern, modality: Modality) -> Node:
        """Return the node that a pattern is taken for in learning, and hold it in mind."""

    def as_contents(self, tests: Pattern) -> Pattern:
        """Return the contents of a node that lies below these tests."""


def act(memory: Learner, node: Node, pattern: Pattern, modality: Modality) -> Act:
    """Do one act of learning for a pattern that has reached a node, and add its time."""
    if node == modality or not matches(memory.network.image(node), pattern):
        return _discriminate(memory, node, pattern, modality)
    return _familiarise(memory, node, pattern, modality)


def _discriminate(memory: Learner, node: Node, pattern: Pattern, modality: Modality) -> Act:
    network = memory.network
    rest = _after_shared_prefix(pattern, network.contents(node)) or (END,)
    chunk = memory.reach(rest, modality)
    if chunk == modality:
        return _learn_primitive(memory, rest[0], modality)
    # A semantic link can lead to a chunk that the rest does not begin with.
    test = network.contents(chunk) if matches(network.contents(chunk), rest) else rest[:1]
    if network.has_test(node, test):
        return Act(node, "the test is there already", changed=False)
    contents = memory.as_contents(network.contents(node) + test)
    child = network.grow(node, test, image=contents, contents=contents)
    memory.busy_until += memory.model.discrimination_ms
    return Act(child, f"grew node {child} below {mention(network, node)}, testing {as_text(test)}")


def _familiarise(memory: Learner, node: Node, pattern: Pattern, modality: Modality) -> Act:
    beyond = pattern[len(memory.network.image(node)) :]
    if not beyond or beyond[0] == END:
        return Act(node, "it is known in full", changed=False)
    item = beyond[0]
    if memory.reach((item,), modality) == modality:
        return _learn_primitive(memory, item, modality)
    memory.network.extend_image(node, item)
    memory.busy_until += memory.model.familiarisation_ms
    return Act(node, f"added {item} to the image of {mention(memory.network, node)}")


def _learn_primitive(memory: Learner, item: str, modality: Modality) -> Act:
    if item == END:
        return Act(memory.network.grow(modality, (END,), image=(END,)), "learnt the end marker")
    memory.busy_until += memory.model.discrimination_ms
    node = memory.network.grow(modality, (item,), image=())
    return Act(node, f"learnt {item} as a {modality} primitive, node {node}")


def mention(network: Tree, node: Node) -> str:
    if isinstance(node, str):
        return f"the {node} root"
    return f"node {node} ({as_text(network.contents(node))})"


def _after_shared_prefix(pattern: Pattern, other: Pattern) -> Pattern:
    while not matches(other, pattern):
        other = other[:-1]
    return pattern[len(other) :]


def learn(memory: ChunkMemory[Network], pattern: Pattern) -> Node:
    """Learn a chunk without waiting for the clock. Return the new node, or the one recognised."""
    node = memory.reach(pattern, memory.root)
    if node == memory.root or memory.network.image(node) != pattern:
        node = act(memory, node, pattern, memory.root).node
        memory.enter(node, linking=True)
    return node


def study_string(
    memory: ChunkMemory[Network], string: Pattern, willing: Callable[[int], bool] = lambda _: True
) -> None:
    """Learn what lies ahead, pass the contents that it sorts to, and go on with the rest."""
    done = 0
    for number in count():
        ahead = string[done : done + LOOK_AHEAD]
        if willing(number):
            learn(memory, ahead)
        known = len(memory.network.contents(memory.network.path(ahead, "verbal")[-1]))
        done += known
        if not known or done == len(string):
            return


def split(network: Tree, string: Pattern) -> list[Node]:
    """Return the chunks of a string, as far as its first unknown item."""
    chunks = []
    while (node := network.path(string, "verbal")[-1]) != "verbal":
        chunks.append(node)
        string = string[len(network.contents(node)) :]
    return chunks


def build_templates(memory: ChunkMemory[Network]) -> None:
    """Give every node its slots afresh."""
    network, model = memory.network, memory.model
    for node in network.nodes():
        contents, pieces, squares = network.contents(node), Counter[str](), Counter[str]()
        if len(contents) >= model.template_items and network.modality(node) == memory.root:
            for each in (node, *network.children(node), *network.similar(node)):
                rest = _after_shared_prefix(network.remembered(each), contents)
                pieces.update(item[0] for item in rest)
                squares.update(item[1:] for item in rest)
        slots = [
            slot
            for counts in (pieces, squares)
            for slot in sorted(counts)
            if counts[slot] >= model.slot_repeats
        ]
        network.give_slots(node, tuple(slots))
