"""The eye, on tables. Squares and items are numbered as their board numbers them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import called, inlined
from chrest_sim.core.compiler.compiled_draws import at, uniform
from chrest_sim.core.experiment.boards import CHESS, NO_PIECE, Board
from chrest_sim.theories.chrest.compiled.tables import (
    ALIKE,
    CONTENTS,
    END_ITEM,
    FIRST,
    HELD,
    NEWEST_CHILD,
    NODES,
    ROOT,
    TEST,
    Tables,
    place_of_test,
    replace_front,
)
from chrest_sim.theories.chrest.graph.chunks import (
    EXPERIENCED_NODES,
    NEARBY_TRIES,
    SALIENT_FIXATIONS,
    Settings,
)
from chrest_sim.theories.chrest.graph.eye import WAYS, stands_out

OTHER_RULE, NEARBY_PIECE, GUIDED, GUIDED_TO_A_NEWCOMER = range(4)
# Columns of ``facts``. The last two say whether an item stands out, to a novice and to an expert.
PIECE, SQUARE, FILE, ROW, STANDS_OUT = range(5)
# Places in ``state``.
AT, FIXATIONS, PIECES, UNSEEN = range(4)
NOWHERE = -1
_WAYS = np.zeros((len(CHESS.pieces) // 2, 8, 3), np.int64)
for _kind, _piece in enumerate(CHESS.pieces[2::2], start=1):
    _steps, _reach = WAYS[_piece]
    _WAYS[_kind, : len(_steps)] = [(*step, _reach) for step in _steps]


class Gaze(NamedTuple):
    """A board, and the eye's present position on it.

    ``cells`` holds each square's piece, and ``shown`` the items in order. The rest is workspace.
    """

    files: int
    ranks: int
    centre: int
    is_chess: bool
    facts: Any
    cells: Any
    shown: Any
    seen: Any
    marked: Any
    visible: Any
    options: Any
    state: Any


@cache
def _facts(board: Board) -> Any:
    facts = [
        (number, square, *place, *_stands_out(board, piece, name))
        for number, piece in enumerate(board.pieces)
        for square, (name, place) in enumerate(board.places.items())
    ]
    return np.array(facts, np.int16)


def gaze_on(board: Board) -> Gaze:
    cells, shown, seen, marked, visible, options = np.zeros((6, board.size), np.int32)
    return Gaze(
        *(board.files, board.ranks, board.squares.index(board.centre), board.is_chess),
        *(_facts(board), cells, shown, seen, marked, visible, options),
        np.zeros(UNSEEN + 1, np.int64),
    )


def _stands_out(board: Board, piece: str, square: str) -> list[bool]:
    return [not board.is_chess or stands_out(piece, square, e) for e in (False, True)]


@called
def lay_out(g: Gaze, cells: Any) -> None:
    count, size = 0, len(g.cells)
    for square in range(size):
        g.cells[square] = cells[square]
        if g.cells[square] != NO_PIECE:
            item, place = g.cells[square] * size + square, count
            while place and g.shown[place - 1] > item:
                g.shown[place], place = g.shown[place - 1], place - 1
            g.shown[place], count = item, count + 1
    g.state[PIECES] = count


@inlined
def begin(g: Gaze, s: Settings) -> None:
    for square in range(len(g.seen)):
        g.seen[square] = 0
    g.state[FIXATIONS], g.state[UNSEEN] = 0, len(g.seen)
    _move_to(g, s, g.centre)


@inlined
def _field(g: Gaze, s: Settings) -> tuple[int, int, int, int]:
    """Return the first file in view and the one after the last, and then the same of the rows."""
    file, row, reach = g.facts[g.state[AT], FILE], g.facts[g.state[AT], ROW], s.field_of_view
    left, top = max(file - reach, 0), max(row - reach, 0)
    return left, min(file + reach + 1, g.files), top, min(row + reach + 1, g.ranks)


@inlined
def _move_to(g: Gaze, s: Settings, square: int) -> None:
    g.state[AT] = square
    left, right, top, bottom = _field(g, s)
    for file in range(left, right if g.state[UNSEEN] else 0):
        for each in range(file * g.ranks + top, file * g.ranks + bottom):
            g.state[UNSEEN] -= 1 - g.seen[each]
            g.seen[each] = 1


@inlined
def in_view(g: Gaze, s: Settings) -> Any:
    """Return the items in view, and those on any ``marked`` square."""
    count, (left, right, top, bottom) = 0, _field(g, s)
    for place in range(g.state[PIECES]):
        item = np.uint32(g.shown[place])
        file, row = g.facts[item, FILE], g.facts[item, ROW]
        g.visible[count] = item
        inside = (left <= file) & (file < right) & (top <= row) & (row < bottom)
        count += inside | (g.marked[np.uint32(g.facts[item, SQUARE])] != 0)
    return g.visible[:count]


@inlined
def fixate(t: Tables, g: Gaze, s: Settings, draws: Any, any_piece_first: bool) -> int:
    """Move the eye, and return the rule that moved it."""
    g.state[FIXATIONS] += 1
    key, experienced = at(draws, g.state[FIXATIONS]), t.used[NODES] > EXPERIENCED_NODES
    rule, square, count = OTHER_RULE, NOWHERE, 0
    for each in range(len(g.cells) if g.state[FIXATIONS] <= SALIENT_FIXATIONS else 0):
        item = g.cells[each] * len(g.cells) + each
        if item >= 0 and (any_piece_first or g.facts[item, STANDS_OUT + experienced]):
            g.options[count], count = each, count + 1
    if not count:
        square, rule = _guided(t, g)
    if not count and square == NOWHERE:
        third = int(3 * uniform(key, 1))
        if third == 0 and g.is_chess and g.cells[g.state[AT]] != NO_PIECE:
            count = _moves(g)
        elif third == 1:
            square = _nearby_piece(g, s, key)
            rule = OTHER_RULE if square == NOWHERE else NEARBY_PIECE
    if not count and square == NOWHERE and experienced and g.state[UNSEEN]:
        for each in range(len(g.cells)):
            g.options[count] = each
            count += 1 - g.seen[each]
    if count:
        square = g.options[int(uniform(key, 0) * count)]
    elif square == NOWHERE:
        square = _other_square(g, s, uniform(key, 0))
    _move_to(g, s, square)
    return rule


@inlined
def _guided(t: Tables, g: Gaze) -> tuple[int, int]:
    newest = t.nodes[t.held[0], NEWEST_CHILD] if t.used[HELD] else ROOT
    if newest == ROOT or t.nodes[newest, FIRST] == END_ITEM:
        return NOWHERE, OTHER_RULE
    square = np.int64(g.facts[t.nodes[newest, FIRST], SQUARE])
    if square == g.state[AT]:
        return NOWHERE, OTHER_RULE
    if g.cells[square] != NO_PIECE:
        child = t.by_test[place_of_test(t, t.held[0], g.cells[square] * len(g.cells) + square)]
        while child != ROOT and t.nodes[t.nodes[child, TEST], CONTENTS] != 1:
            child = t.nodes[child, ALIKE]
        if child != ROOT and replace_front(t, child):
            return int(square), GUIDED_TO_A_NEWCOMER
    return int(square), GUIDED


@inlined
def _moves(g: Gaze) -> int:
    """A chess piece's number is twice its kind's, plus 1 for Black. The pawn's kind is 0."""
    here = g.state[AT]
    file, row, open_squares = here >> 3, here & 7, 0
    kind, black = g.cells[here] >> 1, g.cells[here] & 1
    for way in range(3 if kind == 0 else 8):
        files, rows, reach = _WAYS[kind, way, 0], _WAYS[kind, way, 1], _WAYS[kind, way, 2]
        if kind == 0:
            files, rows = way - 1, 2 * black - 1
            reach = 2 if files == 0 and row == 6 - 5 * black else 1
        for step in range(1, reach + 1):
            to_file, to_row = file + step * files, row + step * rows
            if not (0 <= to_file < 8 and 0 <= to_row < 8):
                break
            found = g.cells[8 * to_file + to_row]
            takes = found != NO_PIECE and found & 1 != black and (kind != 0 or files != 0)
            if takes or (found == NO_PIECE and (kind != 0 or files == 0)):
                place = open_squares
                while place and g.options[place - 1] > 8 * to_file + to_row:
                    g.options[place], place = g.options[place - 1], place - 1
                g.options[place], open_squares = 8 * to_file + to_row, open_squares + 1
            if found != NO_PIECE:
                break
    return open_squares


@inlined
def _nearby_piece(g: Gaze, s: Settings, key: Any) -> int:
    reach, side = s.field_of_view, 2 * s.field_of_view + 1
    for attempt in range(NEARBY_TRIES):
        files, rows = divmod(int(uniform(key, 2 + attempt) * side**2), side)
        file = g.facts[g.state[AT], FILE] + files - reach
        row = g.facts[g.state[AT], ROW] + rows - reach
        inside = 0 <= file < g.files and 0 <= row < g.ranks
        if inside and g.cells[file * g.ranks + row] != NO_PIECE:
            return int(file * g.ranks + row)
    return NOWHERE


@inlined
def _other_square(g: Gaze, s: Settings, draw: float) -> int:
    left, right, top, bottom = _field(g, s)
    height = bottom - top
    own = (g.facts[g.state[AT], FILE] - left) * height + g.facts[g.state[AT], ROW] - top
    chosen = int(draw * ((right - left) * height - 1))
    files, rows = divmod(chosen + (chosen >= own), height)
    return int((left + files) * g.ranks + top + rows)
