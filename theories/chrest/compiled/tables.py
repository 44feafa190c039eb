"""A large network as tables of numbers, with its short-term memory and its learning.

Two facts keep them small. A node's image begins with its contents, unless it is empty, so one run
of ``items`` holds both. And every test is the contents of some node, so a test is a node's number.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from chrest_sim.core.compiler.cache import called, compiled, inlined
from chrest_sim.core.compiler.compiled_draws import at
from chrest_sim.theories.chrest.graph.chunks import LARGEST_STM, Settings

# Columns of ``nodes``. ALIKE is the next older sibling whose test has the same FIRST item.
PARENT, TEST, FIRST, START, CONTENTS, IMAGE, INFORMATION, SLOTS = range(8)
# BORN counts the positions or strings studied, up to the one that grew it.
NEWEST_CHILD, SIBLING, ALIKE, NEWEST_LINK, BORN = range(8, 13)
# Columns of ``links``. A semantic link has a row for each way, and row 0 is none.
END_NODE, OLDER_LINK = range(2)
# Places in ``used``.
NODES, ITEMS, LINKS, HELD, STUDIED = range(5)
ROOT, END_ITEM = 0, -1

_END_ALONE = np.array([END_ITEM], np.int32)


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


@inlined
def are_similar(t: Tables, s: Settings, one: int, other: int) -> bool:
    """Both images are in order."""
    if one == other or min(t.nodes[one, IMAGE], t.nodes[other, IMAGE]) < s.similarity:
        return False
    first, second, shared, a, b = image(t, one), image(t, other), 0, 0, 0
    while a < len(first) and b < len(second):
        left, right = first[a], second[b]
        shared, a, b = shared + (left == right), a + (left <= right), b + (right <= left)
    return shared >= s.similarity


@inlined
def place_held(t: Tables, node: int) -> int:
    """Return where short-term memory holds a node, or else how many it holds."""
    place = 0
    while place < t.used[HELD] and t.held[place] != node:
        place += 1
    return place


@inlined
def hypothesis(t: Tables, s: Settings) -> int:
    choice: int = t.held[0]
    for place in range(1, 0 if s.java and choice == ROOT else t.used[HELD]):
        node = t.held[place]
        richer = t.nodes[node, INFORMATION] > t.nodes[choice, INFORMATION]
        if richer and (not s.java or matches(contents(t, choice), contents(t, node))):
            choice = node
    return choice


@inlined
def _to_front(t: Tables, node: int, place: int) -> None:
    for later in range(place, 0, -1):
        t.held[later] = t.held[later - 1]
    t.held[0] = node


@inlined
def hold(t: Tables, s: Settings, node: int) -> None:
    """Move a node to the front, and drop one if there are too many."""
    place = place_held(t, node)
    _to_front(t, node, place)
    t.used[HELD] = max(t.used[HELD], place + 1)
    last = t.used[HELD] - 1
    if last >= s.stm_size:
        if t.held[last] == hypothesis(t, s):
            t.held[last - 1] = t.held[last]
            if s.java:
                _to_front(t, t.held[last], last - 1)
        t.used[HELD] = last


@inlined
def replace_front(t: Tables, node: int) -> bool:
    """Return whether the node came from outside."""
    place = place_held(t, node)
    is_new: bool = place == t.used[HELD]
    if 0 < place < t.used[HELD]:
        t.used[HELD] -= 1
        for later in range(place, t.used[HELD]):
            t.held[later] = t.held[later + 1]
    t.held[0] = node
    return is_new


@called
def _enter(t: Tables, s: Settings, node: int) -> int:
    front = t.held[0]
    linking = t.slots.shape[1] and t.used[HELD]
    if linking and are_similar(t, s, front, node) and is_new_pair(t, front, node):
        for way in range(2):
            link, start = t.used[LINKS], node if way else front
            t.links[link, END_NODE] = front if way else node
            t.links[link, OLDER_LINK] = t.nodes[start, NEWEST_LINK]
            t.nodes[start, NEWEST_LINK], t.used[LINKS] = link, link + 1
    hold(t, s, node)
    return node


@called
def _recognise(t: Tables, s: Settings, pattern: Any) -> int:
    node = sort(t, pattern)
    return _enter(t, s, richest_linked(t, node) if s.java else node)


@called
def learn(t: Tables, s: Settings, pattern: Any) -> None:
    """Only a board has kinds of slot, and so an order of items."""
    node = _recognise(t, s, pattern)
    known = t.items[t.nodes[node, START] : t.nodes[node, START] + t.nodes[node, IMAGE]]
    familiar = node != ROOT and matches(known, pattern)
    if familiar and len(known) == len(pattern):
        return
    first = len(known) if familiar else shared_prefix(pattern, contents(t, node))
    rest = pattern[first : first + 1 if familiar else len(pattern)]
    chunk = _recognise(t, s, rest if len(rest) else _END_ALONE.copy())
    result, end = node, t.used[ITEMS]
    if chunk == ROOT:
        t.items[end] = rest[0] if len(rest) else END_ITEM
        result = _grow(t, ROOT, t.used[NODES], 1, 0 if len(rest) else 1)
        t.busy_until[0] += s.discrimination_ms if len(rest) else 0
    elif familiar:
        for place in range(first + 1):
            t.items[end + place] = pattern[place]
        t.nodes[node, START], t.nodes[node, IMAGE] = end, first + 1
        t.nodes[node, INFORMATION], t.used[ITEMS] = t.nodes[node, INFORMATION] + 1, end + first + 1
        t.busy_until[0] += s.familiarisation_ms
    else:
        if len(rest) and not matches(contents(t, chunk), rest):
            chunk = t.by_test[place_of_test(t, ROOT, rest[0])]
        if not _has_test(t, node, contents(t, chunk)):
            size = _join(t, contents(t, node), contents(t, chunk)[: len(rest)])
            result = _grow(t, node, chunk, size, size)
            t.busy_until[0] += s.discrimination_ms
    _enter(t, s, result)


@inlined
def _has_test(t: Tables, node: int, test: Any) -> bool:
    child = t.by_test[place_of_test(t, node, test[0])]
    while child != ROOT:
        other = contents(t, t.nodes[child, TEST])
        if len(other) == len(test) and matches(other, test):
            return True
        child = t.nodes[child, ALIKE]
    return False


@inlined
def _join(t: Tables, one: Any, other: Any) -> int:
    """Write two patterns as one after the items in use, and return its length."""
    is_board, size, a, b = t.slots.shape[1] > 0, 0, 0, 0
    while a < len(one) or b < len(other):
        if b == len(other) or (a < len(one) and (not is_board or one[a] <= other[b])):
            b += is_board and b < len(other) and one[a] == other[b]
            t.items[t.used[ITEMS] + size], a = one[a], a + 1
        else:
            t.items[t.used[ITEMS] + size], b = other[b], b + 1
        size += 1
    return size


@called
def _grow(t: Tables, parent: int, test: int, size: int, image_size: int) -> int:
    """Make a node of what has been written after the items in use."""
    node: int = t.used[NODES]
    row = t.nodes[node]
    row[PARENT], row[TEST], row[START], row[CONTENTS] = parent, test, t.used[ITEMS], size
    row[IMAGE], row[BORN] = image_size, t.used[STUDIED]
    attach(t, node)
    t.used[NODES], t.used[ITEMS] = node + 1, t.used[ITEMS] + size
    return node
