"""Grows tables from strings or positions, and shares those of practised participants."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, count
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from chrest_sim.core.compiler.cache import called, compiled, inlined
from chrest_sim.core.compiler.compiled_draws import LEARN, at, uniform
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.draws import Draws, Purpose
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import Board, Viewing
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.compiled.boards import build_templates, study_boards
from chrest_sim.theories.chrest.compiled.eye import gaze_on
from chrest_sim.theories.chrest.compiled.tables import (
    CONTENTS,
    HELD,
    ITEMS,
    NEWEST_CHILD,
    NODES,
    ROOT,
    STUDIED,
    Tables,
    as_records,
    blank_tables,
    learn,
    sort,
    trimmed,
    with_room,
)
from chrest_sim.theories.chrest.graph.chunks import STUDY_FIXATIONS, Settings

BOARDS_AT_ONCE, STRINGS_AT_ONCE = 200, 5_000
SPARE_BOARDS = 2_000
KEPT_BYTES = 2_000_000_000
Strings = tuple[Ints, Ints]
"""Items end to end, and where each string starts and the last one ends."""
Told = Callable[[int, int], None]
"""Is told how many patterns have just been studied, and how many nodes there are."""


@called
def _study_string(t: Tables, s: Settings, string: Any, chance: float, key: Any) -> None:
    done = act = 0
    while done < len(string):
        if chance == 1 or uniform(key, act) < chance:
            learn(t, s, string[done:])
        node = sort(t, string[done:])
        done, act = len(string) if node == ROOT else done + t.nodes[node, CONTENTS], act + 1


@compiled
def study_strings(tables: Tables, s: Settings, items: Any, starts: Any, nodes: int) -> int:
    """Study strings while there is room and there are fewer nodes. Return how many that was."""
    t = unowned(tables)
    for done in range(len(starts) - 1):
        size = starts[done + 1] - starts[done]
        full = t.used[NODES] + size > len(t.nodes) or t.used[ITEMS] + 2 * size**2 > len(t.items)
        if full or t.used[NODES] > nodes:
            return done
        t.used[STUDIED] += 1
        _study_string(t, s, items[starts[done] : starts[done + 1]], 1.0, np.uint64(0))
    return len(starts) - 1


@compiled
def sort_strings(tables: Tables, items: Any, starts: Any, found: Any) -> None:
    t = unowned(tables)
    for each in range(len(found)):
        found[each] = sort(t, items[starts[each] : starts[each + 1]])


@inlined
def _seems_familiar(t: Tables, string: Any, most_chunks: int, most_single: int) -> bool:
    done = chunks = single = 0
    node = sort(t, string)
    while node != ROOT:
        size = t.nodes[node, CONTENTS]
        done, chunks, single = done + size, chunks + 1, single + (size == 1)
        node = sort(t, string[done:])
    return chunks <= most_chunks and single <= most_single


@compiled
def judge_strings(
    tables: Tables, s: Settings, model: Any, strings: Any, trials: Any, shown: Any, out: Any
) -> None:
    """Mark [participant, column] where a string seems familiar.

    ``shown`` is [participant, trial]: the string's number.
    """
    t, (items, starts) = unowned((tables, strings))
    chance, most_chunks, most_single = model
    for who in range(len(trials.people)):
        t.by_test[:] = ROOT
        t.used[NODES], t.used[ITEMS], t.used[HELD], t.nodes[ROOT, NEWEST_CHILD] = 1, 0, 0, ROOT
        for trial in range(shown.shape[1]):
            step, number = trials.steps[who, trial], shown[who, trial]
            string = items[starts[number] : starts[number + 1]]
            if step.column >= 0:
                out[who, step.column] = _seems_familiar(t, string, most_chunks, most_single)
            if step.feedback >= 0:
                _study_string(t, s, string, chance, at(at(trials.people[who], trial), LEARN))


def tables_for(board: Board | None) -> Tables:
    return blank_tables(len(board.pieces) + board.size if board else 0)


def as_strings(patterns: Sequence[Sequence[str]], number: Callable[[str], int]) -> Strings:
    starts = np.cumsum([0, *map(len, patterns)])
    return np.fromiter(map(number, chain.from_iterable(patterns)), np.int32, starts[-1]), starts


def shuffled(count: int, draws: Draws, number: int) -> Ints:
    """Return the order of a pass through some positions."""
    stream = np.random.PCG64(draws.at(Purpose.ORDER, number).key)
    # Only the raw stream is the same in every version of numpy.
    return np.asarray(stream.random_raw(count)).argsort(kind="stable")


def study_positions(
    tables: Tables,
    settings: Settings,
    board: Board,
    cells: Ints,
    draws: Draws,
    *,
    nodes: int,
    tell: Told = lambda studied, nodes: None,
) -> Tables:
    """Study positions in order, until there are so many nodes."""
    gaze, (s,), done = gaze_on(board), as_records([settings]), 0
    key = np.uint64(draws.at(Purpose.LEARN).key)
    longest = min((2 * settings.field_of_view + 1) ** 2 + STUDY_FIXATIONS, board.size)
    # The Java CHREST can join patterns that were never seen together.
    longest = len(board.items) if settings.java else longest
    while done < len(cells) and tables.used[NODES] <= nodes:
        batch = cells[done : done + max(BOARDS_AT_ONCE * 50 // max(longest, 50), 1)]
        tables = with_room(tables, len(batch) * STUDY_FIXATIONS, longest)
        studied = study_boards(tables, gaze, s, batch, key, nodes)
        done += studied
        tell(studied, tables.used[NODES] - 1)
    return tables


def has_stalled(tables: Tables) -> bool:
    """Whether positions have given less than a node each. Varied ones give about eight."""
    return bool(tables.used[STUDIED] > tables.used[NODES] + SPARE_BOARDS)


def study_lines(
    tables: Tables, settings: Settings, strings: Strings, *, nodes: int, tell: Told
) -> Tables:
    (items, starts), (s,), done = strings, as_records([settings]), 0
    while done < len(starts) - 1 and tables.used[NODES] <= nodes:
        size = int(starts[done + 1] - starts[done])
        tables = with_room(tables, max(size, STRINGS_AT_ONCE // size), size)
        studied = study_strings(tables, s, items, starts[done : done + STRINGS_AT_ONCE + 1], nodes)
        done += studied
        tell(studied, tables.used[NODES] - 1)
    return tables


def finished(tables: Tables, settings: Settings, board: Board | None) -> Tables:
    """Return tables that are ready to be asked, with their templates built."""
    tables = trimmed(tables)
    tables = tables._replace(richest=np.arange(len(tables.nodes), dtype=np.int32))
    if board is None:
        return tables
    slots = np.zeros((len(tables.nodes) + 1, tables.slots.shape[1]), np.bool_)
    count = build_templates(tables, gaze_on(board), as_records([settings])[0], slots)
    return tables._replace(slots=slots[: count + 1].copy())


# Threads that want the same network wait for the first.
_growing = WeakValueDictionary[object, Any]()
_grown: dict[object, Tables | str] = {}
_guard = Lock()


def _key(
    viewing: Viewing, settings: Settings, draws: Draws
) -> tuple[Board, str, int, Settings, Draws]:
    return viewing.board, viewing.practice, viewing.nodes, settings.for_practice(), draws


def is_being_grown(viewing: Viewing, settings: Settings, draws: Draws) -> bool:
    """Whether another thread is busy with this practice."""
    return _key(viewing, settings, draws) in _growing


def practised(viewing: Viewing, settings: Settings, draws: Draws) -> Tables:
    """Return tables that must not be changed."""
    key = _key(viewing, settings, draws)
    with _guard:
        growing = _growing.setdefault(key, Lock())
    with growing:
        found = _grown.get(key) or _practise(*key)
        with _guard:
            is_new = _grown.pop(key, None) is None
            _grown[key] = found
            while is_new and len(_grown) > 1 and sum(map(_size, _grown.values())) > KEPT_BYTES:
                del _grown[next(iter(_grown))]
    if isinstance(found, str):
        raise InputError(found)
    return found


def _size(grown: Tables | str) -> int:
    return 0 if isinstance(grown, str) else sum(table.nbytes for table in grown)


@lru_cache(4)
def _cells(board: Board, practice: str) -> Ints:
    return board.cells(practice)


def _practise(
    board: Board, practice: str, nodes: int, settings: Settings, draws: Draws
) -> Tables | str:
    """Return the tables, or why they cannot be had."""
    cells, tables = _cells(board, practice), tables_for(board)
    for number in count():
        if tables.used[NODES] > nodes:
            return finished(tables, settings, board)
        if has_stalled(tables):
            break
        order = cells[shuffled(len(cells), draws, number)]
        tables = study_positions(tables, settings, board, order, draws, nodes=nodes)
    return (
        f"Practice on {len(cells):,} positions has stalled at {tables.used[NODES] - 1:,} nodes, "
        f"short of {nodes:,}. Give more positions, or ask for fewer nodes."
    )
