"""Boards of any size and alphabet, positions on them, and experiments on their recall."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from string import ascii_lowercase
from typing import Literal, get_args

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_NODES, InputError, counts
from chrest_sim.core.types import Ints

Position = Mapping[str, str]
"""The piece on each occupied square, such as ``{"e4": "P"}``. An *item* is the two joined."""

EMPTY, NO_PIECE = ".", -1
LONGEST_SIDE, MOST_PIECES = len(ascii_lowercase), 100
_GAP = re.compile("[1-9][0-9]?")

Arrangement = Literal["game", "random", "truly random"]
SCORES = ("recall", "omissions", "commissions")
LONGEST_EXPOSURE_MS = 600_000
PEOPLE_PER_PRACTICE = 100
"""Practice is slow, so this many consecutive participants share theirs."""


@attrs.frozen(slots=False)
class Board:
    """Each piece is one character. A *diagram* is one for each square, row by row from the top."""

    files: int = attrs.field(validator=counts(1, LONGEST_SIDE))
    ranks: int = attrs.field(validator=counts(1, LONGEST_SIDE))
    pieces: str

    def __attrs_post_init__(self) -> None:
        if self.size == 1:
            raise InputError("A board needs more than one square.")
        distinct = 0 < len(set(self.pieces)) == len(self.pieces) <= MOST_PIECES
        if not distinct or re.search(r"[\s\d./]", self.pieces):
            raise InputError(
                f"The pieces cannot be {self.pieces!r:.60}. Give 1 to {MOST_PIECES} different "
                "characters, none a digit, a space, '.' or '/'."
            )

    @property
    def size(self) -> int:
        return self.files * self.ranks

    @property
    def is_chess(self) -> bool:
        return self == CHESS

    @cached_property
    def places(self) -> dict[str, tuple[int, int]]:
        """Each square's file and row from the top, in order: a8, a7, ..., b8, ..."""
        return {
            f"{ascii_lowercase[file]}{self.ranks - row}": (file, row)
            for file in range(self.files)
            for row in range(self.ranks)
        }

    @cached_property
    def squares(self) -> tuple[str, ...]:
        return tuple(self.places)

    @cached_property
    def items(self) -> dict[str, int]:
        """Every item with its place in a pattern: by piece, and then by square."""
        names = (piece + square for piece in self.pieces for square in self.squares)
        return {name: number for number, name in enumerate(names)}

    @property
    def centre(self) -> str:
        return self.squares[self.files // 2 * self.ranks + self.ranks // 2]

    @property
    def notation(self) -> str:
        """How to write an item, for someone who has got it wrong."""
        pieces = "KQRBNP for White or kqrbnp for Black" if self.is_chess else self.pieces
        return (
            f"Write it like {self.pieces[0]}{self.centre}: one of {pieces}, "
            f"and then a square from a1 to {self.square_at(self.files - 1, 0)}."
        )

    def square_at(self, file: int, row: int) -> str | None:
        inside = 0 <= file < self.files and 0 <= row < self.ranks
        return self.squares[file * self.ranks + row] if inside else None

    def around(self, square: str, reach: int) -> list[str]:
        """Return the squares within so many files and ranks, in order."""
        (file, row), steps = self.places[square], range(-reach, reach + 1)
        return [near for f in steps for r in steps if (near := self.square_at(file + f, row + r))]

    def pattern(self, items: Iterable[str]) -> tuple[str, ...]:
        """Return items in order, each once."""
        return tuple(sorted(set(items), key=self.items.__getitem__))

    def items_of(self, position: Position) -> tuple[str, ...]:
        return self.pattern(piece + square for square, piece in position.items())

    def position_of(self, items: Iterable[str]) -> dict[str, str]:
        position: dict[str, str] = {}
        for item in items:
            if item not in self.items:
                raise InputError(f"{item!r:.60} is no piece on a square. {self.notation}")
            if position.setdefault(item[1:], item[0]) != item[0]:
                raise InputError(f"There are two pieces on {item[1:]}. Leave one out.")
        return position

    def position(self, diagram: str) -> dict[str, str]:
        shown = {
            name: diagram[row * self.files + file] for name, (file, row) in self.places.items()
        }
        return {square: piece for square, piece in shown.items() if piece != EMPTY}

    def diagram(self, rows: Iterable[str]) -> str:
        """Join the rows of a FEN or of a grid, or say what is wrong with them."""
        rows = list(rows)
        if len(rows) != self.ranks:
            raise InputError(f"It has {len(rows)} ranks. Give it {self.ranks}.")
        for rank, row in zip(range(self.ranks, 0, -1), rows, strict=True):
            if len(row) != self.files:
                raise InputError(f"Its rank {rank} has {len(row)} squares. Give it {self.files}.")
        diagram = "".join(rows)
        if strange := diagram.strip(self.pieces + EMPTY):
            raise InputError(f"{strange[0]!r} is no piece. Use one of {self.pieces}.")
        return diagram

    def position_in(self, cells: Ints) -> dict[str, str]:
        pairs = zip(self.squares, cells.tolist(), strict=True)
        return {square: self.pieces[piece] for square, piece in pairs if piece != NO_PIECE}

    def fen(self, position: Position) -> str:
        """Return the first field of FEN."""
        pieces = [position.get(square, EMPTY) for square in self.squares]
        rows = "/".join("".join(pieces[row :: self.ranks]) for row in range(self.ranks))
        return re.sub(r"\.+", lambda gap: str(len(gap[0])), rows)

    def cells(self, diagrams: str) -> Ints:
        """Turn diagrams that lie end to end into the number of each piece: [position, square]."""
        letters = np.frombuffer(diagrams.encode("utf-32-le"), "<u4")
        numbers = np.full(max(map(ord, self.pieces + EMPTY)) + 1, NO_PIECE, np.int8)
        numbers[list(map(ord, self.pieces))] = range(len(self.pieces))
        by_file = numbers[letters].reshape(-1, self.ranks, self.files).transpose(0, 2, 1)
        return np.ascontiguousarray(by_file).reshape(-1, self.size)


CHESS = Board(8, 8, "PpKkBbNnQqRr")


def fen_rows(fen: str) -> list[str]:
    """Spell out the empty squares of the first field of FEN."""
    return [_spelt_out(row) for row in fen.split("/")]


@lru_cache(maxsize=50_000)
def _spelt_out(row: str) -> str:
    """The positions of a corpus share most of their rows."""
    return _GAP.sub(lambda gap: EMPTY * int(gap[0]), row)


def recall_scores(shown: Iterable[str], recalled: Iterable[str]) -> dict[str, float]:
    """Return the percentage of pieces right, and the numbers not right and placed wrongly."""
    shown, recalled = set(shown), set(recalled)
    return {
        "recall": 100 * len(shown & recalled) / len(shown),
        "omissions": len(shown - recalled),
        "commissions": len(recalled - shown),
    }


@attrs.frozen(slots=False)
class Viewing:
    """``practice`` and ``tests`` are diagrams that lie end to end.

    Participants have practised until they know so many ``nodes``. Each trial draws one of the
    tests. A ``random`` one has its pieces on random squares, and a ``truly random`` one has each
    piece drawn afresh too.
    """

    board: Board
    practice: str = attrs.field(repr=False)
    tests: str = attrs.field(repr=False)
    nodes: int = attrs.field(validator=counts(0, MAX_NODES))
    arrangement: Arrangement = "game"

    def __attrs_post_init__(self) -> None:
        board = self.board
        if self.arrangement not in get_args(Arrangement):
            raise InputError(f"Positions cannot be {self.arrangement!r}. Use game or random.")
        for text in (self.practice, self.tests):
            if not text or len(text) % board.size or text.strip(board.pieces + EMPTY):
                raise InputError("The practice and the tests each need positions on their board.")
        if not (self.test_cells >= 0).any(axis=1).all():
            raise InputError("A position for the tests is empty. Leave it out.")

    @cached_property
    def test_cells(self) -> Ints:
        return self.board.cells(self.tests)
