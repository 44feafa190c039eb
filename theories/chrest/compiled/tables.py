"""A large network as tables of numbers, with its short-term memory and its learning.

Two facts keep them small. A node's image begins with its contents, unless it is empty, so one run
of ``items`` holds both. And every test is the contents of some node, so a test is a node's number.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import at
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.experiment.boards import Board
from chrest_sim.theories.chrest.graph.parameters import LARGEST_STM, Parameters

ROOT, END_ITEM = 0, -1


def record_of(kind: type, names: str) -> np.dtype[Any]:
    return np.dtype((np.record, [(name, kind) for name in names.split()]), align=True)


NODE = record_of(
    np.int32,
    "parent test first start contents_size image_size information template "
    "newest_child sibling alike newest_link born",
)
"""``first`` is its test's first item, and ``alike`` the next older sibling with the same one.
``born`` counts the positions or strings studied, up to the one that grew it."""
LINK = record_of(np.int32, "end older")
"""A semantic link has a row for each way, and row 0 is none."""
USED = record_of(np.int64, "nodes items links held studied")


class Tables(NamedTuple):
    """``by_test`` is a hash table of children, and ``held`` is short-term memory.

    ``slots`` is [template, piece or square], and its row 0 has none. ``richest`` is what each node
    is recognised as.
    """

    nodes: Any
    items: Any
    links: Any
    by_test: Any
    slots: Any
    richest: Any
    held: Any
    used: Any
    busy_until: Any


def blank_tables(board: Board | None) -> Tables:
    return Tables(
        nodes=np.zeros(1, NODE),
        items=np.zeros(0, np.int32),
        links=np.zeros(1, LINK),
        by_test=np.zeros(2, np.int32),
        slots=np.zeros((1, len(board.pieces) + board.size if board else 0), np.bool_),
        richest=np.zeros(1, np.int32),
        held=np.zeros(LARGEST_STM + 1, np.int32),
        used=np.array([(1, 0, 1, 0, 0)], USED)[0],
        busy_until=np.zeros(1),
    )


def as_records(models: Iterable[Parameters]) -> Any:
    """Compiled code passes a record by its address, and reads it as it would the model."""
    kinds = {
        name: kind for name, kind in Parameters.__annotations__.items() if kind in (int, float)
    }
    kinds |= {"java": bool, "any_piece_first": bool}
    return np.array(list(map(attrgetter(*kinds), models)), list(kinds.items()))


def with_room(tables: Tables, acts: int, longest: int) -> Tables:
    """Return tables with room for some acts of learning, on patterns up to some length."""
    roomy = tables._replace(
        nodes=_lengthened(tables.nodes, tables.used.nodes + acts),
        items=_lengthened(tables.items, tables.used.items + 2 * longest * acts),
        # An act enters three nodes, and each may be linked both ways.
        links=_lengthened(tables.links, tables.used.links + 6 * acts),
    )
    return roomy if roomy.nodes is tables.nodes else indexed(roomy)


def _lengthened(table: Any, size: int) -> Any:
    if size <= len(table):
        return table
    longer = np.zeros(max(size, 2 * len(table)), table.dtype)
    longer[: len(table)] = table
    return longer


def indexed(tables: Tables) -> Tables:
    """Return tables whose ``by_test`` is at most half full, however many nodes they take."""
    tables = tables._replace(by_test=np.zeros(2 << len(tables.nodes).bit_length(), np.int32))
    _attach_all(tables)
    return tables


@compiled
def _attach_all(tables: Tables) -> None:
    t = unowned(tables)
    t.nodes[ROOT].newest_child = ROOT
    for node in range(1, t.used.nodes):
        _attach(t, node)


@inlined
def _attach(t: Tables, node: int) -> None:
    """Make a node its parent's newest child, given its test."""
    row, parent = t.nodes[node], t.nodes[t.nodes[node].parent]
    row.first, row.newest_child = t.items[t.nodes[row.test].start], ROOT
    place = _place_of_test(t, row.parent, row.first)
    row.alike, t.by_test[place] = t.by_test[place], node
    row.sibling, parent.newest_child = parent.newest_child, node


@inlined
def _place_of_test(t: Tables, parent: int, first: int) -> int:
    last = len(t.by_test) - 1
    place = np.int64(at(np.uint64(parent) << np.uint64(32), first)) & last
    while True:
        child = t.by_test[place]
        if child == ROOT or (t.nodes[child].parent == parent and t.nodes[child].first == first):
            return int(place)
        place = (place + 1) & last


@inlined
def child_for(t: Tables, parent: int, pattern: Any, shortest: int) -> int:
    """Return the newest child whose test matches a pattern and is so long at least, or ROOT."""
    child: int = t.by_test[_place_of_test(t, parent, pattern[0])]
    while child != ROOT:
        test = contents(t, t.nodes[child].test)
        if shortest <= len(test) == shared_prefix(test, pattern):
            break
        child = t.nodes[child].alike
    return child


@inlined
def sort(t: Tables, pattern: Any) -> int:
    node, done = ROOT, 0
    while done < len(pattern):
        child = child_for(t, node, pattern[done:], 1)
        if child == ROOT:
            break
        node, done = child, done + t.nodes[t.nodes[child].test].contents_size
    return node


@inlined
def image(t: Tables, node: int) -> Any:
    """Without the end marker, which can only be alone in it."""
    start, size = t.nodes[node].start, t.nodes[node].image_size
    return t.items[start : start + (size if size and t.items[start] != END_ITEM else 0)]


@inlined
def contents(t: Tables, node: int) -> Any:
    return t.items[t.nodes[node].start : t.nodes[node].start + t.nodes[node].contents_size]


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
def insert(ordered: Any, size: int, value: int) -> int:
    """Put a value among the first ``size``, unless it is there. Return how many there are then."""
    place = size
    while place and ordered[place - 1] > value:
        place -= 1
    if place and ordered[place - 1] == value:
        return size
    for later in range(size, place, -1):
        ordered[later] = ordered[later - 1]
    ordered[place] = value
    return size + 1


@inlined
def richest_linked(t: Tables, node: int) -> int:
    best, least, link = node, t.nodes[node].information + 1, t.nodes[node].newest_link
    while link:
        end = t.links[link].end
        if t.nodes[end].information >= least:
            best, least = end, t.nodes[end].information
        link = t.links[link].older
    return best


@inlined
def are_similar(t: Tables, m: Parameters, one: int, other: int) -> bool:
    """Both images are in order."""
    if one == other or min(t.nodes[one].image_size, t.nodes[other].image_size) < m.similarity:
        return False
    first, second, shared, a, b = image(t, one), image(t, other), 0, 0, 0
    while a < len(first) and b < len(second):
        left, right = first[a], second[b]
        shared, a, b = shared + (left == right), a + (left <= right), b + (right <= left)
    return shared >= m.similarity


@inlined
def join(t: Tables, one: int, other: int) -> None:
    """Make a two-way semantic link, unless there is one."""
    link = t.nodes[other].newest_link
    while link:
        if t.links[link].end == one:
            return
        link = t.links[link].older
    for _ in range(2):
        row = t.links[t.used.links]
        row.end, row.older = other, t.nodes[one].newest_link
        t.nodes[one].newest_link = t.used.links
        t.used.links += 1
        one, other = other, one


@inlined
def hypothesis(t: Tables, m: Parameters) -> int:
    choice: int = t.held[0]
    if m.java and choice == ROOT:
        return choice
    for place in range(1, t.used.held):
        node = t.held[place]
        richer = t.nodes[node].information > t.nodes[choice].information
        if richer and (not m.java or matches(contents(t, choice), contents(t, node))):
            choice = node
    return choice


@inlined
def release(t: Tables, node: int) -> None:
    count = 0
    for place in range(t.used.held):
        t.held[count] = t.held[place]
        count += t.held[count] != node
    t.used.held = count


@inlined
def to_front(t: Tables, node: int) -> bool:
    """Return whether the node came from outside short-term memory."""
    moving = node
    for place in range(t.used.held):
        moving, t.held[place] = t.held[place], moving
        if moving == node:
            return False
    t.held[t.used.held] = moving
    t.used.held += 1
    return True


@inlined
def hold(t: Tables, m: Parameters, node: int) -> bool:
    """Do likewise, and drop a node if there are too many."""
    is_new = to_front(t, node)
    if t.used.held > m.stm_size:
        last = t.held[t.used.held - 1]
        protected = last == hypothesis(t, m)
        t.used.held -= 1
        if protected:
            t.held[t.used.held - 1] = last
        if protected and m.java:
            to_front(t, last)
    return is_new


@inlined
def _enter(t: Tables, m: Parameters, node: int) -> int:
    if t.slots.size and t.used.held and are_similar(t, m, t.held[0], node):
        join(t, t.held[0], node)
    hold(t, m, node)
    return node


@inlined
def learn(t: Tables, m: Parameters, pattern: Any) -> None:
    """Only a board has kinds of slot, and so semantic links and an order of items."""
    node = sort(t, pattern)
    node = _enter(t, m, richest_linked(t, node) if m.java else node)
    row, spare = t.nodes[node], t.items[t.used.items :]
    known = t.items[row.start : row.start + row.image_size]
    familiar = node != ROOT and matches(known, pattern)
    if familiar and len(known) == len(pattern):
        return
    first = len(known) if familiar else shared_prefix(pattern, contents(t, node))
    rest = pattern[first : first + 1 if familiar else len(pattern)]
    is_end = len(rest) == 0
    if is_end:
        spare[0], rest = END_ITEM, spare[:1]
    chunk = sort(t, rest)
    chunk = _enter(t, m, richest_linked(t, chunk) if m.java else chunk)
    if chunk == ROOT:
        spare[0] = rest[0]
        node = _grow(t, ROOT, t.used.nodes, 1, int(is_end))
        t.busy_until[0] += 0 if is_end else m.discrimination_ms
    elif familiar:
        for place in range(first + 1):
            spare[place] = pattern[place]
        row.start, row.image_size, row.information = t.used.items, first + 1, row.information + 1
        t.used.items += first + 1
        t.busy_until[0] += m.familiarisation_ms
    else:
        if not matches(contents(t, chunk), rest):
            chunk = sort(t, rest[:1])
        test, size = contents(t, chunk), row.contents_size
        if child_for(t, node, test, len(test)) == ROOT:
            for place in range(size):
                spare[place] = t.items[row.start + place]
            for item in test[: 0 if is_end else len(test)]:
                if t.slots.size:
                    size = insert(spare, size, item)
                else:
                    spare[size], size = item, size + 1
            node = _grow(t, node, chunk, size, size)
            t.busy_until[0] += m.discrimination_ms
    _enter(t, m, node)


@inlined
def _grow(t: Tables, parent: int, test: int, size: int, image_size: int) -> int:
    """Make a node of what has been written after the items in use."""
    node: int = t.used.nodes
    row = t.nodes[node]
    row.parent, row.test, row.born = parent, test, t.used.studied
    row.start, row.contents_size, row.image_size = t.used.items, size, image_size
    row.information = len(image(t, node))
    _attach(t, node)
    t.used.nodes, t.used.items = node + 1, t.used.items + size
    return node
