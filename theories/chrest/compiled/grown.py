"""A network that was grown as tables: read as the graph is read, and stored as a few arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from heapq import nlargest
from typing import Any, Self

import networkx as nx
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.experiment.boards import Board
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.compiled.growth import (
    Actions,
    Strings,
    as_strings,
    mark_chunks,
    sort_strings,
)
from chrest_sim.theories.chrest.compiled.tables import (
    END_ITEM,
    LINK,
    NODE,
    ROOT,
    Tables,
    blank_tables,
    indexed,
    join,
)
from chrest_sim.theories.chrest.graph.moves import tests_of
from chrest_sim.theories.chrest.graph.network import (
    ACTION,
    END,
    Modality,
    Network,
    Node,
    Pattern,
    Tree,
)
from chrest_sim.theories.chrest.graph.parameters import LARGEST_STM

UNKNOWN_ITEM = -2

_STORED = ("parent", "test", "contents_size", "image_size", "born")
NAMES = (*_STORED, "items", "links", "short_term", "busy_until", "studied")


class GrownNetwork(Tree):
    """It never changes its tables. Semantic links that it makes are its own, in ``joined``.

    The nodes of moves follow from the ``action_links``, and are numbered after those of the tables.
    """

    def __init__(
        self,
        tables: Tables,
        vocabulary: Sequence[str],
        board: Board | None,
        action_links: Actions | None = None,
    ) -> None:
        self.tables, self.vocabulary, self.board = tables, vocabulary, board
        self.root: Modality = "visual" if board else "verbal"
        self.joined: tuple[tuple[Node, Node], ...] = ()
        self.studied = int(tables.used.studied)
        self.templates = len(tables.slots) - 1
        self.semantic_links = len(tables.links) // 2
        # The end marker's number is -1.
        self._names = [*vocabulary, END]
        self._numbers = {item: number for number, item in enumerate(vocabulary)}
        self._columns = {name: memoryview(tables.nodes[name]) for name in NODE.names or ()}
        self.action_links = action_links or Actions()
        self.moves = list(dict.fromkeys(move for _, move in self.action_links))
        grown = dict.fromkeys(tests_of(move)[:depth] for move in self.moves for depth in (1, 2))
        self._move_nodes: dict[Pattern, Node] = {(): ACTION}
        self._move_nodes.update((tests, n) for n, tests in enumerate(grown, start=len(self) + 1))
        self._move_contents = {node: tests for tests, node in self._move_nodes.items()}
        self._move_children = defaultdict[Node, list[Node]](list)
        for tests in grown:
            self._move_children[self._move_nodes[tests[:-1]]].append(self._move_nodes[tests])
        self._actions: dict[Node, dict[Node, float]] = {}
        for (chunk, move), weight in self.action_links.items():
            self._actions.setdefault(chunk, {})[self._move_nodes[tests_of(move)]] = weight

    def fork(self) -> Self:
        return copy(self)

    def with_strongest_actions(self, most: int) -> Self:
        """Return a fork in which each chunk has only so many of its action links."""
        other = self.fork()
        other._actions = {
            chunk: {end: ends[end] for end in nlargest(most, ends, key=ends.__getitem__)}
            for chunk, ends in self._actions.items()
        }
        return other

    @cached_property
    def graph(self) -> "nx.MultiDiGraph[Node]":  # type: ignore[override]
        network = Network()
        for node in self.nodes():
            parent = self.parent(node) or self.root
            network.grow(parent, self.test(node), self.image(node), self.contents(node))
            network.give_slots(node, self.slots(node))
        for pair in (*_pairs(self.tables).tolist(), *self.joined):
            network.join(*pair)
        for chunk, ends in self._actions.items():
            for end, weight in ends.items():
                network.link_action(chunk, end, weight)
        return network.graph

    def __len__(self) -> int:
        return len(self.tables.nodes) - 1

    def nodes(self) -> range:
        return range(1, len(self) + len(self._move_nodes))

    def sizes_after(self, studied: Ints) -> Ints:
        return np.asarray(self.tables.nodes["born"][1:].searchsorted(studied, "right"))

    def _value(self, node: Node, column: str) -> int:
        has_no_row = isinstance(node, str) or node in self._move_contents
        return self._columns[column][ROOT if has_no_row else int(node)]

    def _run(self, node: Node, size: str) -> Pattern:
        if node in self._move_contents:
            return self._move_contents[node]
        start = self._value(node, "start")
        codes = self.tables.items[start : start + self._value(node, size)].tolist()
        return tuple(map(self._names.__getitem__, codes))

    def contents(self, node: Node) -> Pattern:
        return self._run(node, "contents_size")

    def image(self, node: Node) -> Pattern:
        return self._run(node, "image_size")

    def information(self, node: Node) -> int:
        return self._value(node, "information")

    def test(self, node: Node) -> Pattern:
        if node in self._move_contents:
            return self._move_contents[node][-1:]
        return self.contents(self._value(node, "test"))

    def modality(self, node: Node) -> Modality:
        return ACTION if node in self._move_contents else self.root

    def parent(self, node: Node) -> Node | None:
        if tests := self._move_contents.get(node):
            return self._move_nodes[tests[:-1]]
        return None if isinstance(node, str) else self._value(node, "parent") or self.root

    def actions(self, node: Node) -> Mapping[Node, float]:
        return self._actions.get(node, {})

    def children(self, node: Node) -> list[Node]:
        if node in self._move_contents:
            return self._move_children.get(node, [])
        found: list[Node] = []
        is_other_root = isinstance(node, str) and node != self.root
        child = ROOT if is_other_root else self._value(node, "newest_child")
        while child != ROOT:
            found.append(child)
            child = self._value(child, "sibling")
        return found[::-1]

    def sort_all(self, patterns: Sequence[Sequence[str]]) -> Ints:
        """Return the node that each sorts to, or 0."""
        found = np.empty(len(patterns), np.int32)
        sort_strings(self.tables, *self._numbered(patterns), found)
        return found

    def chunk_starts(self, string: Pattern) -> list[int]:
        is_start = np.zeros(len(string), np.bool_)
        mark_chunks(self.tables, self._numbered([string])[0], is_start)
        return np.flatnonzero(is_start).tolist()

    def _numbered(self, patterns: Sequence[Sequence[str]]) -> Strings:
        number = self._numbers.get
        return as_strings(patterns, lambda item: number(item, UNKNOWN_ITEM))

    def path(self, pattern: Pattern, modality: Modality) -> list[Node]:
        path: list[Node] = [self.sort_all([pattern]).item() or self.root]
        while (parent := self.parent(path[-1])) is not None:
            path.append(parent)
        return path[::-1]

    def similar(self, node: Node) -> Sequence[Node]:
        found: list[Node] = []
        link = self._value(node, "newest_link")
        while link:
            end, link = self.tables.links.item(link)
            found.append(end)
        own = (b if a == node else a for a, b in self.joined if node in (a, b))
        return [*found[::-1], *own]

    def join(self, node: Node, other: Node) -> None:
        if other not in self.similar(node):
            self.joined += ((node, other),)
            vars(self).pop("graph", None)

    def slots(self, node: Node) -> tuple[str, ...]:
        if not (self.board and (template := self._value(node, "template"))):
            return ()
        names, count = [*self.board.pieces, *self.board.squares], len(self.board.pieces)
        slots = np.flatnonzero(self.tables.slots[template]).tolist()
        return tuple(names[n] for n in sorted(slots, key=lambda n: (n >= count, names[n])))


def _pairs(tables: Tables) -> Ints:
    """Return the nodes that each semantic link joins, oldest first."""
    return np.array(tables.links["end"][1:].reshape(-1, 2)[:, ::-1], order="C")


def as_arrays(tables: Tables) -> dict[str, Any]:
    """``items`` has each node's contents or, if that is longer, its image. The root is left out."""
    nodes = tables.nodes[1:]
    sizes = np.maximum(nodes["contents_size"], nodes["image_size"])
    shifts = nodes["start"] - (sizes.cumsum() - sizes)
    return {
        **{name: nodes[name] for name in _STORED},
        "items": tables.items[np.arange(sizes.sum()) + shifts.repeat(sizes)],
        "links": _pairs(tables),
        "short_term": tables.held[: tables.used.held],
        "busy_until": tables.busy_until,
        "studied": tables.used.studied,
    }


def from_arrays(arrays: dict[str, Any], board: Board | None, kinds_of_item: int) -> Tables:
    """Compiled code checks no index, so raise ValueError for any that could lead it astray."""
    items, pairs, held = arrays["items"], arrays["links"], arrays["short_term"]
    count = len(arrays["parent"])
    tables = blank_tables(board)._replace(
        nodes=np.zeros(count + 1, NODE), items=items.copy(), links=np.zeros(1 + pairs.size, LINK)
    )
    nodes, numbers = tables.nodes[1:], np.arange(1, count + 1)
    for name in _STORED:
        nodes[name] = arrays[name]
    sizes = np.maximum(nodes["contents_size"], nodes["image_size"])
    nodes["start"], longest = sizes.cumsum() - sizes, kinds_of_item if board else len(items)
    is_end = items[nodes["start"]] == END_ITEM
    joined = tables.nodes["contents_size"].take([nodes["parent"], nodes["test"]], mode="clip")
    ranges = [
        (nodes["parent"], 0, numbers - 1),
        (nodes["test"], 1, numbers),
        (nodes["contents_size"], 1, np.minimum(joined.sum(axis=0), longest)),
        (nodes["image_size"], 0, longest),
        (items, END_ITEM, kinds_of_item - 1),
        (pairs, 1, count),
        (held, 0, count),
    ]
    if (
        not all(a.dtype == np.int32 and ((low <= a) & (a <= high)).all() for a, low, high in ranges)
        or (items.shape, pairs.shape[1:], held.ndim) != ((sizes.sum(),), (2,), 1)
        or len(held) > LARGEST_STM
        or np.count_nonzero(items == END_ITEM) != np.count_nonzero(sizes[is_end] == 1)
    ):
        raise ValueError("the arrays are no network")
    nodes["information"] = np.where(is_end, 0, nodes["image_size"])
    tables.used.nodes, tables.used.items, tables.used.held = count + 1, len(items), len(held)
    tables.held[: len(held)], tables.used.studied = held, arrays["studied"]
    tables.busy_until[:] = arrays["busy_until"]
    _join_all(tables, pairs)
    return indexed(tables)


@compiled
def _join_all(tables: Tables, pairs: Ints) -> None:
    t = unowned(tables)
    for number in range(len(pairs)):
        join(t, pairs[number, 0], pairs[number, 1])
