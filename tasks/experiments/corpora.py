"""Reads what a network learns from: lines of letters or words, or positions on a board."""

import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Literal, get_args
from unicodedata import normalize

import attrs

from chrest_sim.core.errors import DataWarning, InputError, require_count, within
from chrest_sim.core.experiment.boards import CHESS, EMPTY, Board, fen_rows
from chrest_sim.core.names import as_spelt, counted, plain, shortened
from chrest_sim.core.text_files import read_text
from chrest_sim.tasks.experiments import pgn
from chrest_sim.tasks.experiments.java_files import KINDS

Items = Literal["letters", "words"]
Lines = list[tuple[int, str]]
ENGINE_GAMES = "engine-games"
ENGINE_FILE = Path(__file__).with_name(f"{ENGINE_GAMES}.fen.xz")
MOST_GAMES_NAMED = 20
_PGN = re.compile(r'\[\w+\s+"|1\.\s*[a-hN]')
_FEN = re.compile(r"[^\s/]+(/[^\s/]+){2}")
_LATER_FIELDS = re.compile(r"[wb](\s+(-|[KQkqA-Ha-h]+)\s+(-|[a-h][36])(\s.*)?)?")


@attrs.frozen
class Positions:
    """``too_short`` counts the games that ended before the move that was asked for.

    ``moves``, if they were asked for, has the one that was played in each position.
    """

    board: Board
    diagrams: list[str]
    too_short: int = 0
    moves: list[str] = attrs.field(factory=list)

    def summary(self) -> str:
        board = self.board
        where = f"on {board.files} by {board.ranks} squares, of {board.pieces}"
        words = f"{len(self.diagrams):,} positions {'of chess' if board.is_chess else where}"
        return f"{words}; {self.too_short:,} games ended too soon" if self.too_short else words


@attrs.frozen
class Strings:
    items: Items
    patterns: list[tuple[str, ...]]

    def summary(self) -> str:
        return f"{counted(len(self.patterns), 'line')} of {self.items}"


def read_corpus(
    source: str | Path | Iterable[str],
    *,
    items: str | None = None,
    pieces: str | None = None,
    board: Board | None = None,
    move: int | None = None,
    moves: bool = False,
    tell: Callable[[int], None] = lambda games: None,
) -> Positions | Strings:
    """Read a file, or some lines. What they hold is told from them, unless stated."""
    if moves and move not in (None, 0):
        raise InputError("Moves are learnt in every position of a game. Give the move as 0.")
    if isinstance(source, str) and plain(source) == ENGINE_GAMES:
        if not (items or pieces or board or moves) and move is None:
            return _engine_games()
        source = ENGINE_FILE
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    text = read_text(path) if path else "\n".join(map(str, source))  # type: ignore[arg-type]
    numbered = enumerate(normalize("NFC", text).split("\n"), start=1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip(" \t\u00a0,;")]
    with within(path):
        if "\0" in text or not lines:
            raise InputError("It holds no lines of text. Give words, letters, FEN or PGN.")
        first, endings = lines[0][1].strip(" \t,;"), "".join(path.suffixes).lower() if path else ""
        if not items and (".pgn" in endings or _PGN.match(first)):
            usual = 0 if moves else pgn.USUAL_MOVE
            return _games(text, path, usual if move is None else move, moves, tell)
        if moves:
            raise InputError("It has no moves to learn. Give games in PGN, or leave out --moves.")
        if move is not None:
            raise InputError("Only PGN has moves. Leave out the move.")
        kind = plain(first)
        if kind == "visual-search":
            return _grids(lines[1:], board, pieces)
        fens = [(number, line.strip('",;')) for number, line in lines if line[0] != "#"]
        are_fens = [bool(_FEN.match(line)) for _, line in fens[:200]]
        if not items and (board or pieces or 2 * sum(are_fens) > len(are_fens)):
            return _fens(fens, board, pieces)
        if kind == KINDS[0]:
            patterns = [(number, line.replace(",", " ")) for number, line in lines[1:]]
            return _strings(patterns, "words", is_table=False)
        if kind in KINDS:
            raise InputError(f"It is a {kind} task. Give it to 'chrest-sim network --experiment'.")
        return _strings(lines, items, is_table=endings.startswith((".csv", ".tsv")))


@cache
def _engine_games() -> Positions | Strings:
    return read_corpus(ENGINE_FILE)


def _at_line(number: int, line: str, cause: str) -> InputError:
    return InputError(f"Line {number:,}, {shortened(line)!r}: {cause}")


def _games(
    text: str, path: Path | None, move: int, with_moves: bool, tell: Callable[[int], None]
) -> Positions:
    require_count("The move", move, 0, 1_000)
    diagrams, moves, too_short, count = list[str](), list[str](), 0, 0
    faults: dict[str, list[str]] = {pgn.VARIANT: [], pgn.UNPLAYABLE: [], pgn.NULL_MOVE: []}
    for count, game in enumerate(pgn.games_in(text, move, with_plies=with_moves), start=1):
        diagrams += [ply.diagram for ply in game.plies] if with_moves else game.diagrams
        moves += [ply.move for ply in game.plies]
        if game.fault:
            faults[game.fault].append(f"game {count:,} (line {game.line:,}, {game.detail})")
        elif not game.diagrams:
            too_short += 1
        tell(count)
    news = " ".join(_account(names, count, fault) for fault, names in faults.items() if names)
    # The few games that can be played in another language's notation are no fair sample.
    if 2 * len(faults[pgn.UNPLAYABLE]) > count - len(faults[pgn.VARIANT]):
        raise InputError(f"Most games cannot be played. Export them as PGN, in English. {news}")
    if not diagrams and not (too_short and move):
        raise InputError(f"It holds no positions of chess. {news}".strip())
    if not diagrams:
        cause = f"No game reaches Black's move {move}. Name an earlier one, or 0 for all."
        raise InputError(f"{cause} {news}".strip())
    if news:
        warnings.warn(f"{path}: {news}" if path else news, DataWarning, stacklevel=4)
    return Positions(CHESS, diagrams, too_short, moves)


def _account(names: list[str], games: int, fault: str) -> str:
    unnamed = len(names) - MOST_GAMES_NAMED
    more = f" and {unnamed:,} more" if unnamed > 0 else ""
    named = ", ".join(names[:MOST_GAMES_NAMED])
    return f"{len(names):,} of {games:,} games {fault}: {named}{more}."


def diagram_of(fen: str, board: Board) -> str:
    """The first field alone may hold any pieces. With further ones, it claims to be from a game."""
    first, *later = fen.split(maxsplit=1) or [""]
    diagram = board.diagram(fen_rows(first))
    if later and board.is_chess:
        if not _LATER_FIELDS.fullmatch(later[0]):
            raise InputError("After the pieces, FEN has fields like 'w KQkq - 0 1', or nothing.")
        kings, end_ranks = (diagram.count("K"), diagram.count("k")), diagram[:8] + diagram[-8:]
        if kings != (1, 1) or "P" in end_ranks.upper():
            raise InputError(
                "A legal position has one king a side, and no pawn on an end rank. "
                "If it is meant so, give only the first field."
            )
    return diagram


def _fens(lines: Lines, board: Board | None, pieces: str | None) -> Positions:
    diagrams = []
    for number, line in lines:
        try:
            if board is None:
                rows = fen_rows(line.split()[0])
                board = Board(len(rows[0]), len(rows), pieces) if pieces else CHESS
            diagrams.append(diagram_of(line, board))
        except InputError as error:
            cause = str(error)
            if board == CHESS and not diagrams:
                cause += " If this is not chess, state its pieces, or that its items are words."
            raise _at_line(number, line, cause) from None
    if board is None or not diagrams:
        raise InputError("It holds no positions.")
    return Positions(board, diagrams)


def _grids(lines: Lines, board: Board | None, pieces: str | None) -> Positions:
    """The Java CHREST's file has a height and a width, and then rows, with comments between."""
    size = re.fullmatch(r"(\d{1,3})[\s,;]+(\d{1,3})[,;]*", lines[0][1]) if lines else None
    if size is None:
        raise InputError("After 'visual-search' come the height and the width, like '8 8'.")
    ranks, files = map(int, size.groups())
    rows = [(number, row) for number, row in lines[1:] if not row.startswith(("//", "; "))]
    if board is None:
        is_chess = (files, ranks) == (8, 8) and {"K", "k"} <= {c for _, r in rows[:8] for c in r}
        used = sorted(set("".join(row for _, row in rows if len(row) == files)) - {EMPTY})
        board = CHESS if is_chess and not pieces else Board(files, ranks, pieces or "".join(used))
    diagrams, done = [], 0
    while done < len(rows):
        # Any one line may stand before a whole board, with no gap, as its comment.
        number, row = rows[done]
        board_follows = done + ranks < len(rows) and rows[done + ranks][0] == number + ranks
        if len(row) != files and board_follows:
            done += 1
        number = rows[done][0]
        own = [row for n, row in rows[done : done + ranks] if n < number + ranks]
        with within(f"The board from line {number:,}"):
            diagrams.append(board.diagram(own))
        done += ranks
    if not diagrams:
        raise InputError("It holds no positions.")
    return Positions(board, diagrams)


def items_in(text: str, items: Items) -> tuple[str, ...]:
    words = normalize("NFC", text).split()
    return tuple(words if items == "words" else "".join(words))


def _strings(lines: Lines, stated: str | None, *, is_table: bool) -> Strings:
    spaced = [(number, line) for number, line in lines if len(line.split()) > 1]
    usual = "words" if 2 * len(spaced) >= len(lines) else "letters"
    items: Items = as_spelt(stated or usual, get_args(Items), "kind of item")  # type: ignore[assignment]
    if not stated and items == "letters" and spaced:
        cure = "It has a space, and most lines have none. State the items: letters, or words."
        raise _at_line(*spaced[0], cure)
    if not stated and is_table and all(re.search("[,;\t]", line) for _, line in lines):
        raise InputError("It is a table. Save the one column that is to be learnt.")
    return Strings(items, [items_in(line, items) for _, line in lines])
