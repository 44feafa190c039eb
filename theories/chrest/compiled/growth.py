"""Grows tables from strings or positions, and shares those of practised participants."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, count
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.compiler.compiled_draws import LEARN, at, uniform
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.draws import Draws, Purpose
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import Board, Viewing
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.compiled.boards import build_templates, study_boards
from chrest_sim.theories.chrest.compiled.eye import gaze_on
from chrest_sim.theories.chrest.compiled.tables import (
    ROOT,
    Tables,
    as_records,
    blank_tables,
    learn,
    sort,
    with_room,
)
from chrest_sim.theories.chrest.graph.learning import LOOK_AHEAD
from chrest_sim.theories.chrest.graph.parameters import Parameters
from chrest_sim.theories.chrest.graph.viewing import STUDY_FIXATIONS

ITEMS_AT_ONCE = 10_000  # studied between reports of progress; the tables keep room for them
SPARE_BOARDS = 2_000  # positions that may add no node before practice counts as stalled
KEPT_BYTES = 2_000_000_000  # of practised networks, which later models reuse
Strings = tuple[Ints, Ints]
"""Items end to end, and where each string starts and the last one ends."""
Actions = Counter[tuple[int, str]]
"""The weight of the action link from a chunk to a move, for each link from the oldest."""


@inlined
def _study_string(t: Tables, m: Parameters, string: Any, chance: float, key: Any) -> None:
    done = act = 0
    while done < len(string):
        ahead = string[done : done + LOOK_AHEAD]
        if chance == 1 or uniform(key, act) < chance:
            learn(t, m, ahead)
        node = sort(t, ahead)
        done, act = len(string) if node == ROOT else done + t.nodes[node].contents_size, act + 1


@compiled
def study_strings(tables: Tables, m: Parameters, items: Any, starts: Any, nodes: int) -> int:
    """Study strings until a stream, a lack of room or enough nodes. Return how many that was."""
    t = unowned(tables)
    for done in range(len(starts) - 1):
        size = starts[done + 1] - starts[done]
        full = t.used.nodes + size > len(t.nodes) or t.used.items + 2 * size**2 > len(t.items)
        if full or t.used.nodes > nodes or size > LOOK_AHEAD:
            return done
        t.used.studied += 1
        _study_string(t, m, items[starts[done] : starts[done + 1]], 1.0, np.uint64(0))
    return len(starts) - 1


@compiled
def _study_stream(tables: Tables, m: Parameters, stream: Any, nodes: int) -> int:
    """Study a stream while there is room and there are fewer nodes. Return the items passed."""
    t, done = unowned(tables), 0
    while done < len(stream) and t.used.nodes <= nodes:
        if t.used.nodes == len(t.nodes) or t.used.items + 2 * LOOK_AHEAD > len(t.items):
            break
        ahead = stream[done : done + LOOK_AHEAD]
        learn(t, m, ahead)
        # Learning has made its first item known, so this moves on.
        done += t.nodes[sort(t, ahead)].contents_size
    return done


@compiled
def mark_chunks(tables: Tables, string: Any, is_start: Any) -> None:
    """Mark the items with which chunks begin. An unknown item stands alone."""
    t, done = unowned(tables), 0
    while done < len(string):
        is_start[done] = True
        done += max(t.nodes[sort(t, string[done:])].contents_size, 1)


@compiled
def sort_strings(tables: Tables, items: Any, starts: Any, found: Any) -> None:
    t = unowned(tables)
    for each in range(len(found)):
        found[each] = sort(t, items[starts[each] : starts[each + 1]])


@inlined
def _seems_familiar(t: Tables, m: Parameters, string: Any) -> bool:
    done = chunks = single = 0
    node = sort(t, string)
    while node != ROOT:
        size = t.nodes[node].contents_size
        done, chunks, single = done + size, chunks + 1, single + (size == 1)
        node = sort(t, string[done:])
    return chunks <= m.most_chunks and single <= m.most_single_items


@compiled
def judge_strings(
    tables: Tables, m: Parameters, strings: Any, trials: Any, shown: Any, out: Any
) -> None:
    """Mark [participant, column] where a string seems familiar.

    ``shown`` is [participant, trial]: the string's number.
    """
    t, (items, starts) = unowned((tables, strings))
    for who in range(len(trials.people)):
        t.by_test[:] = ROOT
        t.used.nodes, t.used.items, t.used.held = 1, 0, 0
        for trial in range(shown.shape[1]):
            step, number = trials.steps[who, trial], shown[who, trial]
            string = items[starts[number] : starts[number + 1]]
            if step.column >= 0:
                out[who, step.column] = _seems_familiar(t, m, string)
            if step.feedback >= 0:
                key = at(at(trials.people[who], trial), LEARN)
                _study_string(t, m, string, m.learning_probability, key)


def as_strings(patterns: Sequence[Sequence[str]], number: Callable[[str], int]) -> Strings:
    starts = np.fromiter(accumulate(map(len, patterns), initial=0), np.int64)
    return np.fromiter(map(number, chain.from_iterable(patterns)), np.int32, starts[-1]), starts


def shuffled(count: int, draws: Draws, number: int) -> Ints:
    """Return the order of a pass through some positions."""
    stream = np.random.PCG64(draws.at(Purpose.ORDER, number).key)
    # Only the raw stream is the same in every version of numpy.
    return np.asarray(stream.random_raw(count)).argsort(kind="stable")


def study_positions(
    tables: Tables,
    model: Parameters,
    board: Board,
    cells: Ints,
    draws: Draws,
    nodes: int,
    tell: Callable[[Tables], None] = lambda tables: None,
    moves: Sequence[str] = (),
    actions: Actions | None = None,
) -> Tables:
    """Study positions in order until there are so many nodes, adding any moves to ``actions``."""
    gaze, (m,) = gaze_on(board, model.field_of_view), as_records([model])
    longest = min((2 * model.field_of_view + 1) ** 2 + STUDY_FIXATIONS, board.size)
    # The Java CHREST can join patterns that were never seen together.
    longest = len(board.items) if model.java else longest
    size, key = max(ITEMS_AT_ONCE // longest, 1), np.uint64(draws.at(Purpose.LEARN).key)
    for first in range(0, len(cells), size):
        tables = with_room(tables, size * STUDY_FIXATIONS, longest)
        played = moves[first : first + size]
        held = np.full((len(played), model.stm_size), ROOT, np.int32)
        study_boards(tables, gaze, m, cells[first : first + size], key, nodes, held)
        if actions is not None:
            for chunks, move in zip(held.tolist(), played, strict=True):
                actions.update((chunk, move) for chunk in chunks if chunk != ROOT)
        tell(tables)
        if tables.used.nodes > nodes:
            break
    return tables


def has_stalled(tables: Tables) -> bool:
    """Whether positions have given less than a node each. Varied ones give about eight."""
    return bool(tables.used.studied > tables.used.nodes + SPARE_BOARDS)


def study_lines(
    tables: Tables, model: Parameters, strings: Strings, nodes: int, tell: Callable[[Tables], None]
) -> Tables:
    (items, starts), (m,) = strings, as_records([model])
    while len(starts) > 1 and tables.used.nodes <= nodes:
        size = int(starts[1] - starts[0])
        if size > LOOK_AHEAD:
            stream, starts = items[starts[0] : starts[1]], starts[1:]
            tables.used.studied += 1
            while len(stream) and tables.used.nodes <= nodes:
                tables = with_room(tables, LOOK_AHEAD, LOOK_AHEAD)
                stream = stream[_study_stream(tables, m, stream, nodes) :]
        else:
            tables = with_room(tables, max(size, ITEMS_AT_ONCE // size), size)
            starts = starts[study_strings(tables, m, items, starts[:ITEMS_AT_ONCE], nodes) :]
        tell(tables)
    return tables


def finished(tables: Tables, model: Parameters, board: Board | None) -> Tables:
    """Return tables that are ready to be asked, with their templates and without spare room."""
    tables = tables._replace(
        nodes=tables.nodes[: tables.used.nodes].copy(),
        items=tables.items[: tables.used.items].copy(),
        links=tables.links[: tables.used.links].copy(),
        richest=np.arange(tables.used.nodes, dtype=np.int32),
    )
    if board is None:
        return tables
    slots = np.zeros((len(tables.nodes) + 1, tables.slots.shape[1]), np.bool_)
    gaze, (m,) = gaze_on(board, model.field_of_view), as_records([model])
    return tables._replace(slots=slots[: build_templates(tables, gaze, m, slots) + 1].copy())


# Threads that want the same network wait for the first.
_growing = WeakValueDictionary[object, Any]()
_grown: dict[object, Tables | str] = {}
_guard = Lock()


def _key(viewing: Viewing, model: Parameters, draws: Draws) -> object:
    return viewing.board, viewing.practice, viewing.nodes, model.shaping(), draws


def is_being_grown(viewing: Viewing, model: Parameters, draws: Draws) -> bool:
    """Whether another thread is busy with this practice."""
    return _key(viewing, model, draws) in _growing


def practised(viewing: Viewing, model: Parameters, draws: Draws) -> Tables:
    """Return tables that must not be changed."""
    key = _key(viewing, model, draws)
    with _guard:
        growing = _growing.setdefault(key, Lock())
    with growing:
        found = _grown.get(key) or _practise(viewing, model, draws)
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


def _practise(viewing: Viewing, model: Parameters, draws: Draws) -> Tables | str:
    """Return the tables, or why they cannot be had."""
    board, nodes, passes = viewing.board, viewing.nodes, count()
    cells, tables = _cells(board, viewing.practice), blank_tables(board)
    while tables.used.nodes <= nodes:
        if has_stalled(tables):
            return (
                f"Practice on {len(cells):,} positions has stalled at {tables.used.nodes - 1:,} "
                f"nodes, short of {nodes:,}. Give more positions, or ask for fewer nodes."
            )
        order = shuffled(len(cells), draws, next(passes))
        tables = study_positions(tables, model, board, cells[order], draws, nodes)
    return finished(tables, model, board)
