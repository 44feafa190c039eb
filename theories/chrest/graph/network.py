"""CHREST's patterns, and its long-term memory of them, which is a networkx graph."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, Final, Literal
from weakref import WeakSet

import networkx as nx

from chrest_sim.core.experiment.stimuli import Design, Stimulus

Pattern = tuple[str, ...]
Modality = Literal["visual", "verbal", "action"]

END: Final = ""
"""The end marker, shown as ``$``. No item is empty, so even an item spelt "$" is not mistaken."""

Node = int | str
"""Nodes are numbered from 1 in order of creation. A root bears the name of its modality."""
MODALITIES: tuple[Modality, ...] = ("visual", "verbal")
ACTION: Final = "action"
"""The root of moves, which is there only once one has been learnt."""
LINK_FROM = {"visual": "name", "verbal": "association"}
"""A node may have one link to a verbal node, whose kind depends on its own modality."""


def matches(prefix: Pattern, pattern: Pattern) -> bool:
    return pattern[: len(prefix)] == prefix


def as_text(pattern: Pattern) -> str:
    return " ".join(item or "$" for item in pattern)


def as_chunk(pattern: Pattern) -> str:
    return f"<{as_text(pattern)}>"


def items_of(stimulus: Stimulus, design: Design) -> Pattern:
    """Return one ``attribute=value`` item per attribute. An item sequence stays as it is."""
    if not design.attributes:
        return tuple(map(str, stimulus.features))
    items = []
    for each, code in zip(design.attributes, design.encode(stimulus), strict=True):
        value = f"bin{each.bin_of(code) + 1}" if each.continuous else each.values[int(code)]
        items.append(f"{each.name}={value}")
    return tuple(items)


class Tree(ABC):
    """What can be read of a long-term memory, whether it is held as a graph or as tables."""

    graph: "nx.MultiDiGraph[Node]"

    @abstractmethod
    def __len__(self) -> int:
        """The number of nodes, roots and those of moves not counted."""

    @abstractmethod
    def nodes(self) -> range:
        """Every node but the roots."""

    @abstractmethod
    def contents(self, node: Node) -> Pattern:
        """The tests on the path to a node, joined."""

    @abstractmethod
    def image(self, node: Node) -> Pattern:
        """The chunk that a node remembers."""

    @abstractmethod
    def test(self, node: Node) -> Pattern:
        """The test on the link that leads to a node; empty for a root."""

    @abstractmethod
    def modality(self, node: Node) -> Modality: ...

    @abstractmethod
    def parent(self, node: Node) -> Node | None: ...

    @abstractmethod
    def children(self, node: Node) -> list[Node]:
        """The nodes one test below, oldest first."""

    @abstractmethod
    def path(self, pattern: Pattern, modality: Modality) -> list[Node]:
        """Sort a pattern from the root along the newest matching tests; return the nodes passed."""

    @abstractmethod
    def similar(self, node: Node) -> Sequence[Node]:
        """The ends of a node's semantic links, oldest first."""

    @abstractmethod
    def join(self, node: Node, other: Node) -> None:
        """Make a two-way semantic link, unless there is one."""

    @abstractmethod
    def slots(self, node: Node) -> tuple[str, ...]:
        """The pieces, and then the squares, for which a template has slots."""

    def linked(self, node: Node) -> Node | None:
        """The end of a node's naming or association link."""
        return None

    def actions(self, node: Node) -> Mapping[Node, float]:
        """The ends of a node's action links, oldest first, each with its weight."""
        return {}

    def remembered(self, node: Node | None) -> Pattern:
        """A node's image without the end marker."""
        return () if node is None else tuple(item for item in self.image(node) if item != END)

    def information(self, node: Node) -> int:
        return len(self.remembered(node)) + len(self.slots(node))

    def walk(self, top: Node) -> Iterator[tuple[Node, int]]:
        """Yield a node and all below it, each after its parent, with how far below it lies."""
        waiting = [(top, 0)]
        while waiting:
            node, depth = waiting.pop()
            yield node, depth
            waiting += [(child, depth + 1) for child in reversed(self.children(node))]


class Network(Tree):
    """A tree of test links for each modality, with other links across them.

    Nodes of ``graph`` hold ``modality``, ``contents``, ``image`` and, in a template, ``slots``.
    Edges are keyed ``"test"`` (and hold their ``test``), ``"name"``, ``"association"``,
    ``"semantic"`` or ``"action"`` (and hold their ``weight``).
    """

    def __init__(self) -> None:
        self.graph = nx.MultiDiGraph()
        for modality in MODALITIES:
            self.graph.add_node(modality, modality=modality, contents=(), image=())
        self._grown = self._of_moves = 0
        # Indexes of the edges, so that a root with thousands of links sorts as fast as a small one.
        self._tests: dict[tuple[Node, str], dict[Pattern, Node]] = {}
        self._linked: dict[Node, Node] = {}
        self._similar: dict[Node, tuple[Node, ...]] = {}
        # These forks borrow all of that, until they or the network that owns it change.
        self._borrowers: WeakSet[Network] = WeakSet()

    def fork(self) -> "Network":
        other = copy(self)
        self._borrowers.add(other)
        return other

    def _unshare(self) -> None:
        """Give each fork that a change would reach a copy of its own."""
        for fork in [self] if self in self._borrowers else list(self._borrowers):
            fork._borrowers.discard(fork)
            fork._borrowers, fork.graph = WeakSet(), fork.graph.copy()
            fork._tests = {key: dict(tests) for key, tests in fork._tests.items()}
            fork._linked, fork._similar = dict(fork._linked), dict(fork._similar)

    def __len__(self) -> int:
        return self._grown - self._of_moves

    def nodes(self) -> range:
        return range(1, self._grown + 1)

    def contents(self, node: Node) -> Pattern:
        return tuple(self.graph.nodes[node]["contents"])

    def image(self, node: Node) -> Pattern:
        return tuple(self.graph.nodes[node]["image"])

    def slots(self, node: Node) -> tuple[str, ...]:
        return tuple(self.graph.nodes[node].get("slots", ()))

    def modality(self, node: Node) -> Modality:
        modality: Modality = self.graph.nodes[node]["modality"]
        return modality

    def children(self, node: Node) -> list[Node]:
        return [child for child, links in self.graph.succ[node].items() if "test" in links]

    def parent(self, node: Node) -> Node | None:
        return next((end for end, links in self.graph.pred[node].items() if "test" in links), None)

    def test(self, node: Node) -> Pattern:
        parent = self.parent(node)
        return () if parent is None else self.graph.edges[parent, node, "test"]["test"]

    def has_test(self, node: Node, test: Pattern) -> bool:
        return test in self._tests.get((node, test[0]), {})

    def linked(self, node: Node) -> Node | None:
        return self._linked.get(node)

    def similar(self, node: Node) -> Sequence[Node]:
        return self._similar.get(node, ())

    def actions(self, node: Node) -> Mapping[Node, float]:
        ends = self.graph.succ[node].items()
        return {end: links["action"]["weight"] for end, links in ends if "action" in links}

    def path(self, pattern: Pattern, modality: Modality) -> list[Node]:
        path: list[Node] = [modality]
        while pattern:
            for test, child in reversed(self._tests.get((path[-1], pattern[0]), {}).items()):
                if matches(test, pattern):
                    path.append(child)
                    pattern = pattern[len(test) :]
                    break
            else:
                break
        return path

    def grow(
        self, parent: Node, test: Pattern, image: Pattern, contents: Pattern | None = None
    ) -> Node:
        """Add a node below ``parent`` and return it. Its contents are by default the tests'."""
        self._unshare()
        if parent == ACTION:
            self.graph.add_node(ACTION, modality=ACTION, contents=(), image=())
        if self.modality(parent) == ACTION:
            self._of_moves += 1
        node = self._grown = self._grown + 1
        contents = self.contents(parent) + test if contents is None else contents
        self.graph.add_node(node, modality=self.modality(parent), contents=contents, image=image)
        self.graph.add_edge(parent, node, key="test", test=test)
        self._tests.setdefault((parent, test[0]), {})[test] = node
        return node

    def extend_image(self, node: Node, item: str) -> None:
        self._unshare()
        self.graph.nodes[node]["image"] += (item,)

    def give_slots(self, node: Node, slots: tuple[str, ...]) -> None:
        if slots != self.slots(node):
            self._unshare()
            self.graph.nodes[node]["slots"] = slots

    def link(self, node: Node, target: Node) -> None:
        """Point a node's naming or association link at ``target``, replacing any other."""
        if self.linked(node) == target:
            return
        self._unshare()
        kind = LINK_FROM[self.modality(node)]
        if node in self._linked:
            self.graph.remove_edge(node, self._linked[node], key=kind)
        self.graph.add_edge(node, target, key=kind)
        self._linked[node] = target

    def join(self, node: Node, other: Node) -> None:
        if not self.graph.has_edge(node, other, "semantic"):
            self._unshare()
            for start, end in ((node, other), (other, node)):
                self.graph.add_edge(start, end, key="semantic")
                self._similar[start] = (*self.similar(start), end)

    def link_action(self, node: Node, action: Node, weight: float) -> None:
        """Make an action link, or give one a new weight."""
        self._unshare()
        self.graph.add_edge(node, action, key="action", weight=weight)

    def save(self) -> dict[str, Any]:
        parts = {"test": self.test, "image": self.image, "contents": self.contents}
        nodes = [
            {"parent": self.parent(node), **{key: list(part(node)) for key, part in parts.items()}}
            for node in self.nodes()
        ]
        links: dict[str, list[list[Node]]] = {"visual": [], "verbal": []}
        for node, target in self._linked.items():
            links[self.modality(node)].append([node, target])
        saved = {"nodes": nodes, "names": links["visual"], "associations": links["verbal"]}
        actions = [[node, *link] for node in self.graph for link in self.actions(node).items()]
        return saved | {"actions": actions} if actions else saved

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Network":
        network = cls()
        for node in saved["nodes"]:
            contents = tuple(node["contents"]) if "contents" in node else None
            network.grow(node["parent"], tuple(node["test"]), tuple(node["image"]), contents)
        for node, target in (*saved["names"], *saved["associations"]):
            network.link(node, target)
        for node, action, weight in saved.get("actions", ()):
            network.link_action(node, action, weight)
        return network
