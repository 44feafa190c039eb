"""The eye, on tables. Squares and items are numbered as their board numbers them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import inlined
from chrest_sim.core.compiler.compiled_draws import at, uniform
from chrest_sim.core.experiment.boards import CHESS, NO_PIECE, Board
from chrest_sim.theories.chrest.compiled.tables import (
    END_ITEM,
    ROOT,
    Tables,
    child_for,
    insert,
    record_of,
    release,
    to_front,
)
from chrest_sim.theories.chrest.graph.eye import (
    EXPERIENCED_NODES,
    NEARBY_TRIES,
    SALIENT_FIXATIONS,
    stands_out,
    ways_of,
)

OTHER_RULE, NEARBY_PIECE, GUIDED, GUIDED_TO_A_NEWCOMER = range(4)
FACTS = record_of(np.int16, "piece square strikes_novices strikes_experts")
EYE = record_of(np.int64, "square fixations pieces unseen")
"""``unseen`` is 0 once the eye has looked for an unseen square in vain."""
# [piece, row, way]. A way of zeros leads nowhere.
_WAYS = np.zeros((len(CHESS.pieces), 8, 8, 5), np.int8)
for _piece, _row in np.ndindex(_WAYS.shape[:2]):
    _ways = ways_of(CHESS.pieces[_piece], _row)
    _WAYS[_piece, _row, : len(_ways)] = _ways


class Gaze(NamedTuple):
    """A board, with ``facts`` about each item, and the ``eye`` on a position.

    From each square, ``sees`` marks those in view. ``others`` has how many others that is, and
    then lists them. ``cells`` holds each square's item, and ``shown`` the items in order. The rest
    is workspace.
    """

    files: int
    ranks: int
    centre: int
    reach: int
    is_chess: bool
    facts: Any
    sees: Any
    others: Any
    eye: Any
    cells: Any
    shown: Any
    seen: Any
    found: Any


@cache
def _geometry(board: Board, reach: int) -> tuple[Any, Any, Any]:
    facts = [
        (piece, square, *(stands_out(board, kind, name, expert) for expert in (False, True)))
        for piece, kind in enumerate(board.pieces)
        for square, name in enumerate(board.squares)
    ]
    places = np.array(list(board.places.values()))
    distances = abs(places[:, None] - places).max(axis=2)
    is_other = (distances > 0) & (distances <= reach)
    others = np.column_stack([is_other.sum(axis=1), np.argsort(~is_other, kind="stable")])
    return np.array(facts, FACTS), (distances <= reach).astype(np.uint8), others.astype(np.int32)


def gaze_on(board: Board, reach: int) -> Gaze:
    shape = board.files, board.ranks, board.squares.index(board.centre), reach, board.is_chess
    cells, shown, found = np.zeros((3, board.size), np.int32)
    eye, seen = np.zeros(1, EYE)[0], np.zeros(board.size, np.uint8)
    return Gaze(*shape, *_geometry(board, reach), eye, cells, shown, seen, found)


@inlined
def lay_out(g: Gaze, pieces: Any) -> None:
    g.eye.pieces = 0
    for square in range(len(pieces)):
        g.cells[square] = NO_PIECE
        if pieces[square] != NO_PIECE:
            g.cells[square] = pieces[square] * len(pieces) + square
            g.eye.pieces = insert(g.shown, g.eye.pieces, g.cells[square])


@inlined
def begin(g: Gaze) -> None:
    for square in range(len(g.seen)):
        g.seen[square] = g.sees[g.centre, square]
    g.eye.square, g.eye.fixations, g.eye.unseen = g.centre, 0, 1


@inlined
def items_on(g: Gaze, marks: Any, mark: int) -> Any:
    """Return the items whose squares have a mark. The next call writes over them."""
    count = 0
    for place in range(g.eye.pieces):
        item = g.found[count] = np.uint32(g.shown[place])
        count += marks[np.uint32(g.facts[item].square)] & mark != 0
    return g.found[:count]


@inlined
def in_view(g: Gaze) -> Any:
    return items_on(g, g.sees[g.eye.square], 1)


@inlined
def fixate(t: Tables, g: Gaze, draws: Any, any_piece_first: bool) -> int:
    """Move the eye, and return the rule that moved it."""
    g.eye.fixations += 1
    g.eye.square, rule = _choose(t, g, at(draws, g.eye.fixations), any_piece_first)
    field = g.sees[g.eye.square]
    for square in range(len(field) if g.eye.unseen else 0):
        g.seen[square] |= field[square]
    return rule


@inlined
def _choose(t: Tables, g: Gaze, key: Any, any_piece_first: bool) -> tuple[int, int]:
    here, experienced, count = g.eye.square, t.used.nodes > EXPERIENCED_NODES, 0
    if g.eye.fixations <= SALIENT_FIXATIONS:
        for item in g.cells:
            if item != NO_PIECE:
                facts = g.facts[item]
                is_salient = facts.strikes_experts if experienced else facts.strikes_novices
                g.found[count] = facts.square
                count += any_piece_first | is_salient
    if count:
        return g.found[int(uniform(key, 0) * count)], OTHER_RULE
    square, rule = _guided(t, g)
    if rule != OTHER_RULE:
        return square, rule
    third = int(3 * uniform(key, 1))
    if third == 0 and g.is_chess and g.cells[here] != NO_PIECE:
        count = _moves(g)
    side = 2 * g.reach + 1
    for attempt in range(NEARBY_TRIES if third == 1 else 0):
        files, rows = divmod(int(uniform(key, 2 + attempt) * side**2), side)
        file, row = here // g.ranks + files - g.reach, here % g.ranks + rows - g.reach
        is_inside = 0 <= file < g.files and 0 <= row < g.ranks
        if is_inside and g.cells[file * g.ranks + row] != NO_PIECE:
            return file * g.ranks + row, NEARBY_PIECE
    if not count and experienced and g.eye.unseen:
        for square in range(len(g.seen)):
            g.found[count] = square
            count += 1 - g.seen[square]
        g.eye.unseen = count
    if count:
        return g.found[int(uniform(key, 0) * count)], OTHER_RULE
    return g.others[here, 1 + int(uniform(key, 0) * g.others[here, 0])], OTHER_RULE


@inlined
def _guided(t: Tables, g: Gaze) -> tuple[int, int]:
    newest = t.nodes[t.held[0]].newest_child if t.used.held else ROOT
    if newest == ROOT or t.nodes[newest].first == END_ITEM:
        return 0, OTHER_RULE
    square = g.facts[t.nodes[newest].first].square
    if square == g.eye.square:
        return 0, OTHER_RULE
    if g.cells[square] == NO_PIECE:
        return square, GUIDED
    child = child_for(t, t.held[0], g.cells[square : square + 1], 1)
    if child == ROOT:
        return square, GUIDED
    release(t, t.held[0])
    return square, GUIDED_TO_A_NEWCOMER if to_front(t, child) else GUIDED


@inlined
def _moves(g: Gaze) -> int:
    """List the squares open to the fixated piece, and count them. Black's pieces are odd."""
    here, count = g.eye.square, 0
    file, row, piece = here >> 3, here & 7, g.facts[g.cells[here]].piece
    for way in _WAYS[piece, row]:
        files, rows, reach, may_move, may_take = way[0], way[1], way[2], way[3], way[4]
        for step in range(1, reach + 1):
            to_file, to_row = file + step * files, row + step * rows
            if not (0 <= to_file < 8 and 0 <= to_row < 8):
                break
            item = g.cells[8 * to_file + to_row]
            is_foe = item != NO_PIECE and g.facts[item].piece & 1 != piece & 1
            if (may_move and item == NO_PIECE) or (may_take and is_foe):
                count = insert(g.found, count, 8 * to_file + to_row)
            if item != NO_PIECE:
                break
    return count
