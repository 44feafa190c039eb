"""The part of a network that is shown: as a tree in the terminal, and as GraphML and DOT."""

import io
from itertools import chain

import attrs
import networkx as nx

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import MAX_TRIALS, InputError, require_count
from chrest_sim.core.model.participant import Branch, Participant
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.theories.chrest.graph.description import label, legend_of
from chrest_sim.theories.chrest.graph.network import (
    ACTION,
    LINK_FROM,
    Node,
    Tree,
    as_chunk,
    as_text,
)
from chrest_sim.theories.chrest.participants import NetworkOwner
from chrest_sim.views.documents.simulation import tree_lines

MOST_NODES = 400  # that a picture can show legibly
TRUNK_NODES = 50  # that a picture shows of a larger network
MOST_MOVES = 2  # action links that a picture shows for each chunk
Owner = Run | Participant | LearntNetwork
Links = list[tuple[Node, Node]]


@attrs.frozen(eq=False)
class Excerpt:
    """``children`` has a key for each node shown; ``tops`` are the stimuli's, then any others'."""

    network: Tree
    tops: tuple[Node, ...]
    children: dict[Node, list[Node]]
    hidden_below: dict[Node, int]
    note: str

    def links(self) -> Links:
        """Return the naming or association links that have both ends shown."""
        links = ((node, self.network.linked(node)) for node in self.children)
        return [(node, end) for node, end in links if end is not None and end in self.children]

    def semantic_links(self) -> Links:
        """Return those that have both ends shown, one for each way."""
        links = ((node, end) for node in self.children for end in self.network.similar(node))
        return [link for link in links if link[1] in self.children]

    def action_links(self) -> dict[tuple[Node, Node], float]:
        """Return the weights of those that have both ends shown."""
        ends = ((node, self.network.actions(node)) for node in self.children)
        return {(n, end): own[end] for n, own in ends for end in own if end in self.children}

    @property
    def link_kind(self) -> str:
        return LINK_FROM[self.network.modality(self.tops[0])]


def actions_in_words(network: Tree, node: Node) -> str:
    """Return the end of each of a node's action links, with the link's weight."""
    return ", ".join(
        f"{as_text(network.contents(end)) or end}: {_weight(weight)}"
        for end, weight in network.actions(node).items()
    )


def _weight(weight: float) -> str:
    return f"{weight:.3g}" if abs(weight) < 100 else f"{weight:.0f}"


def owner_of(source: Owner) -> Participant | LearntNetwork:
    return source.participant if isinstance(source, Run) else source


def tree_of(source: Owner) -> tuple[Tree, tuple[str, ...]]:
    """Return a network with the root of its stimuli, and then that of any labels or moves."""
    owner = owner_of(source)
    if isinstance(owner, LearntNetwork):
        return owner, (owner.root, ACTION) if owner.moves else (owner.root,)
    if not isinstance(owner, NetworkOwner):
        raise InputError("Only CHREST has a network. Give a Run or a participant of Chrest.")
    return owner.network, owner.roots


def excerpt_of(
    source: Owner,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    most: int | None = MOST_NODES,
    trimmed: bool = True,
) -> Excerpt:
    """Choose the stimuli's nodes from ``subtree`` down to ``depth``.

    Of more than ``most``, choose those that have most below them: ``most``, or if ``trimmed``
    only a few. Where there is a ``most``, a chunk has only its strongest links to moves.
    """
    network, (modality, *labels) = tree_of(source)
    if depth is not None:
        require_count("depth", depth, 0, MAX_TRIALS)
    top: Node = modality if subtree is None else subtree
    exists = subtree is None or 0 < subtree <= len(network)
    if not exists or network.modality(top) != modality:
        raise InputError(f"There is no {modality} node {top}. The terminal's tree numbers them.")
    levels = dict(network.walk(top))
    sizes = dict.fromkeys(levels, 1)
    for node in reversed(levels):
        if (parent := network.parent(node)) in sizes:
            sizes[parent] += sizes[node]
    chosen = [node for node in levels if depth is None or levels[node] <= depth]
    reasons = [f"outside the subtree of node {subtree}"] if subtree is not None else []
    if len(chosen) < len(levels):
        reasons.append(f"below depth {depth}")
    if most is not None and len(chosen) > most + 1:
        instead = TRUNK_NODES if trimmed else most
        chosen = sorted(chosen, key=lambda node: -sizes[node])[: instead + 1]
        reasons.append(f"beyond the {instead} with most below them")
    chosen.sort(key=levels.__getitem__)
    others = [node for root in labels for node, _ in network.walk(root)]
    notes = []
    if isinstance(network, LearntNetwork) and network.moves:
        if most is not None:
            network = network.with_strongest_actions(MOST_MOVES)
            notes.append(f"Only each chunk's {MOST_MOVES} strongest action links are shown.")
        sizes |= {node: 1 + len(network.children(node)) for node in others}
        moves = {end for node in chosen for end in network.actions(node)}
        wanted = {ACTION, *moves, *map(network.parent, moves)}
        if len(wanted) < len(others):
            reasons.append("of moves that no link here leads to")
        others = [node for node in others if node in wanted]
    shown = dict.fromkeys([*chosen, *others])
    children = {node: [c for c in network.children(node) if c in shown] for node in shown}
    below = {n: sum(sizes[c] for c in network.children(n) if c not in shown) for n in shown}
    total = len(network.nodes())
    if hidden := total - sum(isinstance(node, int) for node in shown):
        notes.append(f"{hidden:,} of {total:,} nodes are hidden: those {' or '.join(reasons)}.")
    return Excerpt(network, (top, *labels), children, below, " ".join(notes))


def as_tree(excerpt: Excerpt) -> list[str]:
    branches = []
    for node, depth in chain.from_iterable(map(excerpt.network.walk, excerpt.tops)):
        if node in excerpt.children:
            hidden = excerpt.hidden_below[node]
            more = f"  (+{hidden} below)" if hidden else ""
            text = f"{ACTION} root" if node == ACTION else label(excerpt.network, node)
            branches.append(Branch(depth, text + more))
    return [legend_of(branches), *tree_lines(branches), *filter(None, [excerpt.note])]


def as_graphml(excerpt: Excerpt) -> bytes:
    network = excerpt.network
    graph: nx.DiGraph[int | str] = nx.DiGraph()
    if excerpt.note:
        graph.graph["note"] = excerpt.note
    for node in excerpt.children:
        contents, image = as_text(network.contents(node)), as_text(network.image(node))
        graph.add_node(node, modality=network.modality(node), contents=contents, image=image)
        if slots := network.slots(node):
            graph.nodes[node]["slots"] = " ".join(slots)
    for node, children in excerpt.children.items():
        for child in children:
            graph.add_edge(node, child, kind="test", test=as_text(network.test(child)))
    # Another link may join two nodes that a test joins too.
    links, semantic = excerpt.links(), excerpt.semantic_links()
    actions = excerpt.action_links()
    parallel = any(graph.has_edge(*link) for link in (*links, *semantic, *actions))
    parallel = parallel or not actions.keys().isdisjoint([*links, *semantic])
    graph = nx.MultiDiGraph(graph) if parallel else graph
    graph.add_edges_from(links, kind=excerpt.link_kind)
    graph.add_edges_from(semantic, kind="semantic")
    for link, weight in actions.items():
        graph.add_edge(*link, kind="action", weight=float(weight))
    nx.write_graphml(graph, file := io.BytesIO(), named_key_ids=True)
    return file.getvalue()


def as_dot(excerpt: Excerpt) -> str:
    network = excerpt.network
    lines = ["rankdir=LR", "node [shape=box, style=rounded]", f"label={_quoted(excerpt.note)}"]
    for node, children in excerpt.children.items():
        if isinstance(node, str):
            lines.append(f'{node} [shape=point, style=filled, width=0.2, label=""]')
        else:
            lines.append(f"{node} [label={_quoted(as_chunk(network.image(node)))}]")
        lines += (f"{node} -> {c} [label={_quoted(as_text(network.test(c)))}]" for c in children)
    lines += (f"{node} -> {name} [style=dashed]" for node, name in excerpt.links())
    lines += (
        f"{node} -> {end} [style=dotted, dir=none, constraint=false]"
        for node, end in excerpt.semantic_links()
        if int(node) < int(end)
    )
    lines += (
        f"{node} -> {end} [style=bold, label={_quoted(_weight(weight))}]"
        for (node, end), weight in excerpt.action_links().items()
    )
    return "digraph network {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    # Graphviz reads both backslash escapes and HTML entities inside a quoted label.
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'
