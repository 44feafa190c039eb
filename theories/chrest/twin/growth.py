"""Grows tables from a corpus, a batch at a time."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from chrest_sim.core.draws import Draws, Purpose
from chrest_sim.core.experiment.boards import Board
from chrest_sim.core.types import Ints
from chrest_sim.theories.chrest.perception.settings import STUDY_FIXATIONS, Settings
from chrest_sim.theories.chrest.twin.eye import gaze_on
from chrest_sim.theories.chrest.twin.practice import build_templates, study_boards
from chrest_sim.theories.chrest.twin.strings import study_strings
from chrest_sim.theories.chrest.twin.tables import (
    NODES,
    STUDIED,
    Tables,
    as_records,
    blank_tables,
    trimmed,
    with_room,
)

BOARDS_AT_ONCE, STRINGS_AT_ONCE = 200, 5_000
SPARE_BOARDS = 2_000
Strings = tuple[Ints, Ints]
"""Items end to end, and where each string starts and the last one ends."""
Told = Callable[[int, int], None]
"""Is told how many patterns have just been studied, and how many nodes there are."""


def tables_for(board: Board | None) -> Tables:
    return blank_tables(len(board.pieces) + board.size if board else 0)


def as_strings(patterns: Sequence[Sequence[str]], number: Callable[[str], int]) -> Strings:
    starts = np.cumsum([0, *map(len, patterns)])
    return np.fromiter(map(number, chain.from_iterable(patterns)), np.int32, starts[-1]), starts


def shuffled(count: int, draws: Draws, number: int) -> Ints:
    """Return the order of a pass through some positions."""
    luck = np.random.PCG64(draws.at(Purpose.ORDER, number).key)
    # Only the raw stream is the same in every version of numpy.
    return np.asarray(luck.random_raw(count)).argsort(kind="stable")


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
