"""The eye: what it sees, what it knows of chess, and where it goes next."""

from collections.abc import Sequence
from typing import Any, Literal

from chrest_sim.core.draws import Draws
from chrest_sim.core.experiment.boards import CHESS, Board, Position
from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.network import END, Pattern, Tree

EXPERIENCED_NODES = 2_000  # from this size of network, the eye moves as an expert's does
SALIENT_FIXATIONS = 4  # the first ones, which go to pieces that stand out
NEARBY_TRIES = 3  # random squares of the field of view that are tried for a piece

_STRAIGHT = ((0, 1), (1, 0), (0, -1), (-1, 0))
_DIAGONAL = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_JUMPS = ((1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1))
_WAYS = {
    "K": (_STRAIGHT + _DIAGONAL, 1),
    "B": (_DIAGONAL, 7),
    "N": (_JUMPS, 1),
    "Q": (_STRAIGHT + _DIAGONAL, 7),
    "R": (_STRAIGHT, 7),
}

Rule = Literal["salient", "guided", "move", "nearby piece", "unseen square", "other square"]


def ways_of(piece: str, row: int) -> list[tuple[int, int, int, bool, bool]]:
    """Return each step in files and rows, how many it may take, and if to move and to capture."""
    if piece not in "Pp":
        steps, reach = _WAYS[piece.upper()]
        return [(files, rows, reach, True, True) for files, rows in steps]
    forward, home = (-1, 6) if piece.isupper() else (1, 1)
    ahead = 0, forward, 2 if row == home else 1, True, False
    return [ahead, (-1, forward, 1, False, True), (1, forward, 1, False, True)]


def chess_moves(position: Position, square: str) -> list[str]:
    """Return the squares open to a piece, ignoring check, castling and en passant."""
    (file, row), piece, found = CHESS.places[square], position[square], set()
    for files, rows, reach, may_move, may_take in ways_of(piece, row):
        for step in range(1, reach + 1):
            target = CHESS.square_at(file + step * files, row + step * rows)
            if target is None:
                break
            if target in position:
                if may_take and position[target].isupper() != piece.isupper():
                    found.add(target)
                break
            if may_move:
                found.add(target)
    return [each for each in CHESS.squares if each in found]


def stands_out(board: Board, piece: str, square: str, experienced: bool) -> bool:
    """In chess, a piece in its opponent's half does to the experienced, and else any but a pawn."""
    if not board.is_chess:
        return True
    return piece.isupper() == (board.places[square][1] < 4) if experienced else piece not in "Pp"


class Eye:
    """It looks at one position, from the centre. ``path`` holds that and then each fixation."""

    def __init__(self, memory: ChunkMemory[Any], position: Position, draws: Draws) -> None:
        assert memory.board is not None
        self.memory, self.board, self.position = memory, memory.board, position
        self._draws, self._reach = draws, memory.model.field_of_view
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
            if not any_piece_first:
                pieces = [s for s in pieces if stands_out(board, position[s], s, experienced)]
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
