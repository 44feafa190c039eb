"""A network that was grown as tables: read as the graph is read, and stored as a few arrays."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import networkx as nx
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.experiment.boards import Board
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.compiled import tables as columns
from chrest_sim.theories.chrest.compiled.growth import as_strings, sort_strings
from chrest_sim.theories.chrest.compiled.tables import ROOT, Tables
from chrest_sim.theories.chrest.graph.chunks import LARGEST_STM
from chrest_sim.theories.chrest.graph.network import END, Modality, Network, Node, Pattern, Tree

UNKNOWN_ITEM = -2

_STORED = {
    "parent": columns.PARENT,
    "test": columns.TEST,
    "contents_size": columns.CONTENTS,
    "image_size": columns.IMAGE,
    "born": columns.BORN,
}
NAMES = (*_STORED, "items", "links", "short_term", "busy_until", "studied")


class GrownNetwork(Tree):
    """It never changes its tables. Semantic links that it makes are its own, in ``joined``."""

    def __init__(self, tables: Tables, vocabulary: Sequence[str], board: Board | None) -> None:
        self.tables, self.vocabulary, self.board = tables, vocabulary, board
        self.root: Modality = "visual" if board else "verbal"
        self.joined: tuple[tuple[Node, Node], ...] = ()
        # The end marker's number is -1.
        self._names = [*vocabulary, END]
        self._numbers = {item: number for number, item in enumerate(vocabulary)}
        self._cell = memoryview(tables.nodes)

    def fork(self) -> Self:
        return copy(self)

    @cached_property
    def graph(self) -> "nx.MultiDiGraph[Node]":  # type: ignore[override]
        network = Network()
        for node in range(1, len(self) + 1):
            parent = self.parent(node) or self.root
            network.grow(parent, self.test(node), self.image(node), self.contents(node))
            network.give_slots(node, self.slots(node))
        for end, start in self.tables.links[1:, columns.END_NODE].reshape(-1, 2).tolist():
            network.join(start, end)
        for pair in self.joined:
            network.join(*pair)
        return network.graph

    def __len__(self) -> int:
        return len(self.tables.nodes) - 1

    @property
    def studied(self) -> int:
        """How many positions or strings have been studied."""
        return int(self.tables.used[columns.STUDIED])

    def sizes_after(self, studied: Ints) -> Ints:
        return np.asarray(self.tables.nodes[1:, columns.BORN].searchsorted(studied, "right"))

    def _value(self, node: Node, column: int) -> int:
        return self._cell[ROOT if isinstance(node, str) else node, column]

    def _run(self, node: Node, size: int) -> Pattern:
        start = self._value(node, columns.START)
        codes = self.tables.items[start : start + self._value(node, size)].tolist()
        return tuple(map(self._names.__getitem__, codes))

    def contents(self, node: Node) -> Pattern:
        return self._run(node, columns.CONTENTS)

    def image(self, node: Node) -> Pattern:
        return self._run(node, columns.IMAGE)

    def information(self, node: Node) -> int:
        return self._value(node, columns.INFORMATION)

    def test(self, node: Node) -> Pattern:
        return self.contents(self._value(node, columns.TEST))

    def modality(self, node: Node) -> Modality:
        return self.root

    def parent(self, node: Node) -> Node | None:
        return None if isinstance(node, str) else self._value(node, columns.PARENT) or self.root

    def children(self, node: Node) -> list[Node]:
        found: list[Node] = []
        is_other_root = isinstance(node, str) and node != self.root
        child = ROOT if is_other_root else self._value(node, columns.NEWEST_CHILD)
        while child != ROOT:
            found.append(child)
            child = self._cell[child, columns.SIBLING]
        return found[::-1]

    def sort_all(self, patterns: Sequence[Sequence[str]]) -> Ints:
        """Return the node that each sorts to, or 0."""
        number, found = self._numbers.get, np.empty(len(patterns), np.int32)
        sort_strings(self.tables, *as_strings(patterns, lambda i: number(i, UNKNOWN_ITEM)), found)
        return found

    def path(self, pattern: Pattern, modality: Modality) -> list[Node]:
        path: list[Node] = [self.sort_all([pattern]).item() or self.root]
        while (parent := self.parent(path[-1])) is not None:
            path.append(parent)
        return path[::-1]

    def similar(self, node: Node) -> Sequence[Node]:
        found: list[Node] = []
        link = self._value(node, columns.NEWEST_LINK)
        while link:
            found.append(self.tables.links.item(link, columns.END_NODE))
            link = self.tables.links.item(link, columns.OLDER_LINK)
        own = (pair[pair[0] == node] for pair in self.joined if node in pair)
        return [*found[::-1], *own]

    def join(self, node: Node, other: Node) -> None:
        if other not in self.similar(node):
            self.joined += ((node, other),)
            vars(self).pop("graph", None)

    def slots(self, node: Node) -> tuple[str, ...]:
        if not (self.board and (template := self._value(node, columns.SLOTS))):
            return ()
        names, count = [*self.board.pieces, *self.board.squares], len(self.board.pieces)
        slots = np.flatnonzero(self.tables.slots[template]).tolist()
        return tuple(names[n] for n in sorted(slots, key=lambda n: (n >= count, names[n])))


def as_arrays(tables: Tables) -> dict[str, Any]:
    """``items`` has each node's contents or, if that is longer, its image. The root is left out."""
    nodes = tables.nodes[1:]
    sizes = np.maximum(nodes[:, columns.CONTENTS], nodes[:, columns.IMAGE])
    shifts = nodes[:, columns.START] - (sizes.cumsum() - sizes)
    return {
        **{name: nodes[:, column].copy() for name, column in _STORED.items()},
        "items": tables.items[np.arange(sizes.sum()) + shifts.repeat(sizes)],
        "links": tables.links[1:, columns.END_NODE].reshape(-1, 2)[:, ::-1].copy(),
        "short_term": tables.held[: tables.used[columns.HELD]],
        "busy_until": tables.busy_until,
        "studied": tables.used[columns.STUDIED],
    }


def from_arrays(arrays: dict[str, Any], blank: Tables, kinds_of_item: int) -> Tables:
    """Compiled code checks no index, so raise ValueError for any that could lead it astray."""
    count, items, pairs = len(arrays["parent"]), arrays["items"], arrays["links"]
    nodes = np.zeros((count + 1, blank.nodes.shape[1]), np.int32)
    for name, column in _STORED.items():
        nodes[1:, column] = arrays[name]
    contents, numbers = nodes[1:, columns.CONTENTS], np.arange(1, count + 1)
    sizes, held = np.maximum(contents, nodes[1:, columns.IMAGE]), arrays["short_term"]
    nodes[1:, columns.START] = starts = sizes.cumsum() - sizes
    ranges = [
        (nodes[1:, columns.PARENT], 0, numbers - 1),
        (nodes[1:, columns.TEST], 1, numbers),
        (contents, 1, kinds_of_item if blank.slots.size else len(items)),
        (nodes[1:, columns.IMAGE], 0, kinds_of_item if blank.slots.size else len(items)),
        (items, columns.END_ITEM, kinds_of_item - 1),
        (pairs, 1, count),
        (held, 0, count),
    ]
    if (
        not all(a.dtype == np.int32 and ((low <= a) & (a <= high)).all() for a, low, high in ranges)
        or (items.shape, pairs.shape[1:], held.ndim) != ((sizes.sum(),), (2,), 1)
        or len(held) > LARGEST_STM
        or np.count_nonzero(items == columns.END_ITEM)
        != np.count_nonzero(sizes[items[starts] < 0] == 1)
    ):
        raise ValueError("the arrays are no network")
    links = np.zeros((1 + pairs.size, 2), np.int32)
    links[1:, columns.END_NODE], blank.held[: len(held)] = pairs[:, ::-1].ravel(), held
    blank.used[:] = count + 1, len(items), len(links), len(held), arrays["studied"]
    blank.busy_until[:] = arrays["busy_until"]
    tables = blank._replace(nodes=nodes, items=items.copy(), links=links)
    _thread(tables := tables._replace(by_test=np.zeros(2 << count.bit_length(), np.int32)))
    return tables


@compiled
def _thread(t: Tables) -> None:
    for node in range(1, len(t.nodes)):
        columns.attach(t, node)
    for link in range(1, len(t.links)):
        start = t.links[link + 1 if link % 2 else link - 1, columns.END_NODE]
        t.links[link, columns.OLDER_LINK] = t.nodes[start, columns.NEWEST_LINK]
        t.nodes[start, columns.NEWEST_LINK] = link
