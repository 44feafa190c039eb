"""CHREST's long-term memory, which is a networkx graph."""

from collections.abc import Iterator
from typing import Any

import networkx as nx

from chrest_sim.theories.chrest.patterns import Modality, Pattern, matches

Node = int | str
"""Nodes are numbered from 1 in order of creation. A root bears the name of its modality."""

MODALITIES: tuple[Modality, ...] = ("visual", "verbal")


class Network:
    """A tree of test links for each modality, with naming links from one to the other.

    Nodes of ``graph`` hold ``modality``, ``contents`` and ``image``. Edges are keyed ``"test"``
    (and hold their ``test``) or ``"name"``.
    """

    def __init__(self) -> None:
        self.graph: nx.MultiDiGraph[Node] = nx.MultiDiGraph()
        for modality in MODALITIES:
            self.graph.add_node(modality, modality=modality, contents=(), image=())
        # Indexes of the edges, so that a root with thousands of links sorts as fast as a small one.
        self._tests: dict[tuple[Node, str], list[tuple[Pattern, Node]]] = {}
        self._names: dict[Node, Node] = {}

    def __len__(self) -> int:
        """The number of nodes, roots not counted."""
        return len(self.graph) - len(MODALITIES)

    def contents(self, node: Node) -> Pattern:
        """The tests on the path to a node, joined."""
        contents: Pattern = self.graph.nodes[node]["contents"]
        return contents

    def image(self, node: Node) -> Pattern:
        """The chunk that a node remembers."""
        image: Pattern = self.graph.nodes[node]["image"]
        return image

    def name(self, node: Node) -> Node | None:
        """The node at the end of a node's naming link."""
        return self._names.get(node)

    def path(self, pattern: Pattern, modality: Modality) -> list[Node]:
        """Sort a pattern from the root along the newest matching tests; return the nodes passed."""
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

    def grow(self, parent: Node, test: Pattern, image: Pattern) -> Node:
        """Add a node below ``parent`` and return it."""
        node = len(self) + 1
        modality = self.graph.nodes[parent]["modality"]
        contents = self.contents(parent) + test
        self.graph.add_node(node, modality=modality, contents=contents, image=image)
        self.graph.add_edge(parent, node, key="test", test=test)
        self._tests.setdefault((parent, test[0]), []).append((test, node))
        return node

    def extend_image(self, node: Node, item: str) -> None:
        self.graph.nodes[node]["image"] += (item,)

    def link_name(self, node: Node, name: Node) -> None:
        """Point a node's naming link at ``name``, replacing any other."""
        if node in self._names:
            self.graph.remove_edge(node, self._names[node], key="name")
        self.graph.add_edge(node, name, key="name")
        self._names[node] = name

    def branches(self) -> Iterator[tuple[Node, Node, Pattern]]:
        """Yield each node with its parent and test, in order of creation."""
        for node in range(1, len(self) + 1):
            for parent, _, kind, link in self.graph.in_edges(node, keys=True, data=True):
                if kind == "test":
                    yield node, parent, link["test"]

    def save(self) -> dict[str, Any]:
        return {
            "nodes": [
                {"parent": parent, "test": list(test), "image": list(self.image(node))}
                for node, parent, test in self.branches()
            ],
            "names": [list(link) for link in self._names.items()],
        }

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "Network":
        network = cls()
        for node in saved["nodes"]:
            network.grow(node["parent"], tuple(node["test"]), tuple(node["image"]))
        for node, name in saved["names"]:
            network.link_name(node, name)
        return network
