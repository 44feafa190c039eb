"""The eye: what it sees, what it knows of chess, and where it goes next."""

from collections.abc import Sequence
from typing import Any, Literal

from chrest_sim.core.draws import Draws
from chrest_sim.core.experiment.boards import CHESS, Position
from chrest_sim.theories.chrest.graph.chunks import (
    EXPERIENCED_NODES,
    NEARBY_TRIES,
    SALIENT_FIXATIONS,
    ChunkMemory,
)
from chrest_sim.theories.chrest.graph.network import END, Pattern, Tree

_STRAIGHT = ((0, 1), (1, 0), (0, -1), (-1, 0))
_DIAGONAL = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_JUMPS = ((1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1))
WAYS = {
    "K": (_STRAIGHT + _DIAGONAL, 1),
    "B": (_DIAGONAL, 7),
    "N": (_JUMPS, 1),
    "Q": (_STRAIGHT + _DIAGONAL, 7),
    "R": (_STRAIGHT, 7),
}
"""Each piece's directions, as files and rows, and how far it goes."""

Rule = Literal["salient", "guided", "move", "nearby piece", "unseen square", "other square"]


def chess_moves(position: Position, square: str) -> list[str]:
    """Return the squares open to a piece, ignoring check, castling and en passant."""
    (file, row), piece, found = CHESS.places[square], position[square], set()

    def can_take(target: str) -> bool:
        return target in position and position[target].isupper() != piece.isupper()

    forward, home = (-1, 6) if piece.isupper() else (1, 1)
    ways, reach = WAYS.get(piece.upper(), (((0, forward),), 2 if row == home else 1))
    for files, rows in ways:
        for step in range(1, reach + 1):
            target = CHESS.square_at(file + step * files, row + step * rows)
            if target and (target not in position or (can_take(target) and piece not in "Pp")):
                found.add(target)
            if not target or target in position:
                break
    if piece in "Pp":
        aslant = (CHESS.square_at(file + side, row + forward) for side in (-1, 1))
        found.update(target for target in aslant if target and can_take(target))
    return [each for each in CHESS.squares if each in found]


def stands_out(piece: str, square: str, experienced: bool) -> bool:
    """To the experienced, a piece in its opponent's half does. To others, any but a pawn."""
    return piece.isupper() == (CHESS.places[square][1] < 4) if experienced else piece not in "Pp"


class Eye:
    """It looks at one position, from the centre. ``path`` holds that and then each fixation."""

    def __init__(self, memory: ChunkMemory[Any], position: Position, draws: Draws) -> None:
        assert memory.board is not None
        self.memory, self.board, self.position = memory, memory.board, position
        self._draws, self._reach = draws, memory.settings.field_of_view
        self.path = [self.board.centre]
        self._seen = set(self.field)

    @property
    def square(self) -> str:
        return self.path[-1]

    @property
    def field(self) -> list[str]:
        return self.board.around(self.square, self._reach)

    def items_on(self, squares: Sequence[str]) -> Pattern:
        position = self.position
        return self.board.pattern(position[each] + each for each in squares if each in position)

    def fixate(self, *, any_piece_first: bool = False) -> Rule:
        square, rule = self._choose(self._draws.at(len(self.path)), any_piece_first)
        self.path.append(square)
        self._seen.update(self.field)
        return rule

    def _choose(self, draws: Draws, any_piece_first: bool) -> tuple[str, Rule]:
        """Take the first rule that gives a square."""
        board, position = self.board, self.position
        experienced = len(self.memory.network) >= EXPERIENCED_NODES

        def one_of(squares: Sequence[str]) -> str | None:
            return squares[int(draws.uniform(0) * len(squares))] if squares else None

        if len(self.path) <= SALIENT_FIXATIONS:
            pieces = [each for each in board.squares if each in position]
            if board.is_chess and not any_piece_first:
                pieces = [s for s in pieces if stands_out(position[s], s, experienced)]
            if square := one_of(pieces):
                return square, "salient"
        if square := self.guided():
            return square, "guided"
        third = int(3 * draws.uniform(1))
        can_move = third == 0 and board.is_chess and self.square in position
        if can_move and (square := one_of(chess_moves(position, self.square))):
            return square, "move"
        if third == 1 and (square := self._nearby_piece(draws)):
            return square, "nearby piece"
        if experienced and (square := one_of([s for s in board.squares if s not in self._seen])):
            return square, "unseen square"
        return str(one_of([each for each in self.field if each != self.square])), "other square"

    def guided(self) -> str | None:
        """Look where the front node's newest test begins, and follow what is found there."""
        memory: ChunkMemory[Tree] = self.memory
        network = memory.network
        children = network.children(memory.held[0]) if memory.held else []
        if not children or (item := network.test(children[-1])[0]) == END:
            return None
        if (square := item[1:]) == self.square:
            return None
        for child in children:
            if network.test(child) == self.items_on([square]):
                memory.replace_front(child)
        return square

    def _nearby_piece(self, draws: Draws) -> str | None:
        (file, row), reach = self.board.places[self.square], self._reach
        side = 2 * reach + 1
        for attempt in range(NEARBY_TRIES):
            files, rows = divmod(int(draws.uniform(2 + attempt) * side**2), side)
            square = self.board.square_at(file + files - reach, row + rows - reach)
            if square in self.position:
                return square
        return None
