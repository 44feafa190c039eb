"""CHREST's patterns, and its long-term memory of them, which is a networkx graph."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Final, Literal
from weakref import WeakSet

import networkx as nx

from chrest_sim.core.experiment.stimuli import Attribute, Design, Feature, Stimulus

Pattern = tuple[str, ...]
Modality = Literal["visual", "verbal"]

END: Final = ""
"""The end marker, shown as ``$``. No item is empty, so even an item spelt "$" is not mistaken."""

Node = int | str
"""Nodes are numbered from 1 in order of creation. A root bears the name of its modality."""
Link = Literal["name", "association"]
MODALITIES: tuple[Modality, ...] = ("visual", "verbal")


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
    return tuple(
        f"{attribute.name}={_value(attribute, code)}"
        for attribute, code in zip(design.attributes, design.encode(stimulus), strict=True)
    )


def _value(attribute: Attribute, code: float) -> Feature:
    if attribute.continuous:
        return f"bin{attribute.bin_of(code) + 1}"
    return attribute.values[int(code)]


class Tree(ABC):
    """What can be read of a long-term memory, whether it is held as a graph or as tables."""

    graph: "nx.MultiDiGraph[Node]"

    @abstractmethod
    def __len__(self) -> int:
        """The number of nodes, roots not counted."""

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

    def name(self, node: Node) -> Node | None:
        """The node at the end of a node's naming link."""
        return None

    def associate(self, node: Node) -> Node | None:
        """The node at the end of a node's association link."""
        return None

    def linked(self, node: Node) -> Node | None:
        """The end of a node's link of either kind. No task gives it both."""
        return self.name(node) or self.associate(node)

    def items(self, node: Node) -> Pattern:
        """A node's image without the end marker."""
        return tuple(item for item in self.image(node) if item != END)

    def information(self, node: Node) -> int:
        return len(self.items(node)) + len(self.slots(node))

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
    Edges are keyed ``"test"`` (and hold their ``test``), ``"name"``, ``"association"`` or
    ``"semantic"``.
    """

    def __init__(self) -> None:
        self.graph = nx.MultiDiGraph()
        for modality in MODALITIES:
            self.graph.add_node(modality, modality=modality, contents=(), image=())
        # Indexes of the edges, so that a root with thousands of links sorts as fast as a small one.
        self._tests: dict[tuple[Node, str], list[tuple[Pattern, Node]]] = {}
        self._links: dict[Link, dict[Node, Node]] = {"name": {}, "association": {}}
        self._similar: dict[Node, tuple[Node, ...]] = {}
        # A fork shares all of that with its lender, until either of them changes.
        self._lender: Network | None = None
        self._forks: WeakSet[Network] = WeakSet()

    def fork(self) -> "Network":
        other = copy(self)
        other._lender, other._forks = self if self._lender is None else self._lender, WeakSet()
        other._lender._forks.add(other)
        return other

    def _unshare(self) -> None:
        """Give each fork that a change would reach a copy of its own."""
        for fork in [self] if self._lender is not None else list(self._forks):
            assert fork._lender is not None
            fork._lender._forks.discard(fork)
            fork._lender, fork.graph = None, fork.graph.copy()
            fork._tests = {key: list(tests) for key, tests in fork._tests.items()}
            fork._links = {kind: dict(links) for kind, links in fork._links.items()}
            fork._similar = dict(fork._similar)

    def __len__(self) -> int:
        return len(self.graph) - len(MODALITIES)

    def contents(self, node: Node) -> Pattern:
        contents: Pattern = self.graph.nodes[node]["contents"]
        return contents

    def image(self, node: Node) -> Pattern:
        image: Pattern = self.graph.nodes[node]["image"]
        return image

    def name(self, node: Node) -> Node | None:
        return self._links["name"].get(node)

    def associate(self, node: Node) -> Node | None:
        return self._links["association"].get(node)

    def path(self, pattern: Pattern, modality: Modality) -> list[Node]:
        path: list[Node] = [modality]
        while pattern:
            for test, child in reversed(self._tests.get((path[-1], pattern[0]), ())):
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
        node = len(self) + 1
        contents = self.contents(parent) + test if contents is None else contents
        self.graph.add_node(node, modality=self.modality(parent), contents=contents, image=image)
        self.graph.add_edge(parent, node, key="test", test=test)
        self._tests.setdefault((parent, test[0]), []).append((test, node))
        return node

    def has_test(self, node: Node, test: Pattern) -> bool:
        return any(test == each for each, _ in self._tests.get((node, test[0]), ()))

    def extend_image(self, node: Node, item: str) -> None:
        self._unshare()
        self.graph.nodes[node]["image"] += (item,)

    def link(self, kind: Link, node: Node, target: Node) -> None:
        """Point a node's link of this kind at ``target``, replacing any other."""
        if self._links[kind].get(node) == target:
            return
        self._unshare()
        if node in self._links[kind]:
            self.graph.remove_edge(node, self._links[kind][node], key=kind)
        self.graph.add_edge(node, target, key=kind)
        self._links[kind][node] = target

    def similar(self, node: Node) -> Sequence[Node]:
        return self._similar.get(node, ())

    def join(self, node: Node, other: Node) -> None:
        if not self.graph.has_edge(node, other, "semantic"):
            self._unshare()
            for start, end in ((node, other), (other, node)):
                self.graph.add_edge(start, end, key="semantic")
                self._similar[start] = (*self.similar(start), end)

    def slots(self, node: Node) -> tuple[str, ...]:
        slots: tuple[str, ...] = self.graph.nodes[node].get("slots", ())
        return slots

    def give_slots(self, node: Node, slots: tuple[str, ...]) -> None:
        if slots != self.slots(node):
            self._unshare()
            self.graph.nodes[node]["slots"] = slots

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

    def save(self) -> dict[str, Any]:
        return {
            "nodes": [
                {
                    "parent": self.parent(node),
                    "test": list(self.test(node)),
                    "image": list(self.image(node)),
                    "contents": list(self.contents(node)),
                }
                for node in range(1, len(self) + 1)
            ],
            "names": [list(link) for link in self._links["name"].items()],
            "associations": [list(link) for link in self._links["association"].items()],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Network":
        network = cls()
        for node in saved["nodes"]:
            contents = tuple(node["contents"]) if "contents" in node else None
            network.grow(node["parent"], tuple(node["test"]), tuple(node["image"]), contents)
        for node, name in saved["names"]:
            network.link("name", node, name)
        for node, associate in saved["associations"]:
            network.link("association", node, associate)
        return network
