"""A network as tables of numbers.

Two facts keep them small. A node's image begins with its contents, unless it is empty, so one run
of ``items`` holds both. And every test is the contents of some node, so a test is a node's number.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import at
from chrest_sim.theories.chrest.perception.settings import LARGEST_STM, Settings

# Columns of ``nodes``. ALIKE is the next older sibling whose test has the same FIRST item.
PARENT, TEST, FIRST, START, CONTENTS, IMAGE, INFORMATION, SLOTS = range(8)
# BORN counts the positions or strings studied, up to the one that grew it.
NEWEST_CHILD, SIBLING, ALIKE, NEWEST_LINK, BORN = range(8, 13)
# Columns of ``links``. A semantic link has a row for each way, and row 0 is none.
END_NODE, OLDER_LINK = range(2)
# Places in ``used``.
NODES, ITEMS, LINKS, HELD, STUDIED = range(5)
ROOT, END_ITEM = 0, -1


class Tables(NamedTuple):
    """``by_test`` and ``joined`` are hash tables, of children and of linked pairs.

    ``slots`` is [template, piece or square], and its row 0 has none. ``richest`` is what each node
    is recognised as. ``held`` is short-term memory.
    """

    nodes: Any
    items: Any
    links: Any
    by_test: Any
    joined: Any
    slots: Any
    richest: Any
    held: Any
    used: Any
    busy_until: Any


def blank_tables(kinds_of_slot: int) -> Tables:
    return Tables(
        nodes=np.zeros((1, BORN + 1), np.int32),
        items=np.zeros(0, np.int32),
        links=np.zeros((1, 2), np.int32),
        by_test=np.zeros(2, np.int32),
        joined=np.zeros(2, np.int64),
        slots=np.zeros((1, kinds_of_slot), np.bool_),
        richest=np.zeros(1, np.int32),
        held=np.zeros(LARGEST_STM + 1, np.int32),
        used=np.array([1, 0, 1, 0, 0]),
        busy_until=np.zeros(1),
    )


def as_records(settings: Sequence[Settings]) -> Any:
    """Compiled code passes a record by its address, and reads it as it would the settings."""
    return np.array(settings, list(get_type_hints(Settings).items()))


def with_room(tables: Tables, acts: int, longest: int) -> Tables:
    """Return tables with room for some acts of learning, on patterns up to some length."""
    # An act enters three nodes, and each may be linked both ways.
    needed = tables.used[:HELD] + np.array([1, 2 * longest, 6]) * acts
    nodes, items, links = (
        table if size <= len(table) else _lengthened(table, max(size, 2 * len(table)))
        for table, size in zip(tables[:HELD], needed, strict=True)
    )
    by_test, joined = (
        old if len(old) >= size else np.zeros(1 << (size - 1).bit_length(), old.dtype)
        for old, size in ((tables.by_test, 2 * len(nodes)), (tables.joined, len(links)))
    )
    roomy = tables._replace(nodes=nodes, items=items, links=links, by_test=by_test, joined=joined)
    index_afresh(roomy, by_test is not tables.by_test, joined is not tables.joined)
    return roomy


def trimmed(tables: Tables) -> Tables:
    """Return tables without what only learning needs."""
    nodes, items, links = (tables[part][: tables.used[part]].copy() for part in range(HELD))
    return tables._replace(nodes=nodes, items=items, links=links, joined=np.zeros(2, np.int64))


def _lengthened(table: Any, size: int) -> Any:
    longer = np.zeros((size, *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer


@compiled
def index_afresh(t: Tables, children: bool, pairs: bool) -> None:
    for node in range(1, t.used[NODES] if children else 0):
        t.by_test[place_of_test(t, t.nodes[node, PARENT], t.nodes[node, FIRST])] = node
    for link in range(1, t.used[LINKS] if pairs else 0, 2):
        is_new_pair(t, t.links[link, END_NODE], t.links[link + 1, END_NODE])


@inlined
def place_of_test(t: Tables, parent: int, first: int) -> int:
    """Return where ``by_test`` holds a node's newest child whose test begins so, or else a 0."""
    last = len(t.by_test) - 1
    place = np.int64(at(np.uint64(parent) << np.uint64(32), first)) & last
    while True:
        child = t.by_test[place]
        if child == ROOT or (t.nodes[child, PARENT] == parent and t.nodes[child, FIRST] == first):
            return int(place)
        place = (place + 1) & last


@inlined
def is_new_pair(t: Tables, one: int, other: int) -> bool:
    pair, last = (np.int64(min(one, other)) << 32) | max(one, other), len(t.joined) - 1
    place = np.int64(at(np.uint64(pair), 0)) & last
    while t.joined[place] != 0:
        if t.joined[place] == pair:
            return False
        place = (place + 1) & last
    t.joined[place] = pair
    return True


@inlined
def image(t: Tables, node: int) -> Any:
    """Without the end marker, which is all that a negative first item can be."""
    start = t.nodes[node, START]
    size = t.nodes[node, IMAGE]
    return t.items[start : start + (size if size and t.items[start] != END_ITEM else 0)]


@inlined
def contents(t: Tables, node: int) -> Any:
    return t.items[t.nodes[node, START] : t.nodes[node, START] + t.nodes[node, CONTENTS]]


@inlined
def shared_prefix(one: Any, other: Any) -> int:
    size, most = 0, min(len(one), len(other))
    while size < most and one[size] == other[size]:
        size += 1
    return size


@inlined
def matches(prefix: Any, pattern: Any) -> bool:
    return shared_prefix(prefix, pattern) == len(prefix)


@inlined
def sort(t: Tables, pattern: Any) -> int:
    node, done = ROOT, 0
    while done < len(pattern):
        child = t.by_test[place_of_test(t, node, pattern[done])]
        while child != ROOT and not matches(contents(t, t.nodes[child, TEST]), pattern[done:]):
            child = t.nodes[child, ALIKE]
        if child == ROOT:
            break
        node, done = child, done + t.nodes[t.nodes[child, TEST], CONTENTS]
    return node


@inlined
def richest_linked(t: Tables, node: int) -> int:
    best, link = node, t.nodes[node, NEWEST_LINK]
    least = t.nodes[node, INFORMATION] + 1
    while link:
        end = t.links[link, END_NODE]
        if t.nodes[end, INFORMATION] >= least:
            best, least = end, t.nodes[end, INFORMATION]
        link = t.links[link, OLDER_LINK]
    return best


@inlined
def attach(t: Tables, node: int) -> None:
    """Hang the newest node below its parent, given its test and its items."""
    row, parent = t.nodes[node], t.nodes[node, PARENT]
    row[FIRST], row[INFORMATION] = t.items[t.nodes[row[TEST], START]], len(image(t, node))
    place = place_of_test(t, parent, row[FIRST])
    row[ALIKE], row[SIBLING] = t.by_test[place], t.nodes[parent, NEWEST_CHILD]
    row[NEWEST_CHILD], row[NEWEST_LINK], row[SLOTS] = ROOT, 0, 0
    t.by_test[place], t.nodes[parent, NEWEST_CHILD] = node, node
