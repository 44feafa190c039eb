"""The positions in a file of chess games.

The file is divided into games here, and each one's main line is spelt as the standard has it.
pgn-read then plays it. Its own tolerant mode would pass over any move that it does not know.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from chrest_sim.core.experiment.boards import CHESS, fen_rows
from chrest_sim.core.names import plain

USUAL_MOVE = 20
VARIANT = "left out, as not standard chess"
UNPLAYABLE = "left out, as unplayable"
NULL_MOVE = "read only up to a null move"

_START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR"
_CHESS = {"", "?", "-", "chess", "standard", "normal", "classical", "from-position", "fromposition"}
_NULL_MOVES = {"--", "Z0", "0000", "@@@@"}
_OPEN = "unclosed-variation"
_RESULT = r"1[-\u2013]0|0[-\u2013]1|1/2[-\u2013]1/2|½[-\u2013]½|\*"
_TOKEN = re.compile(
    rf"""
      \[\s*(?P<tag>\w+)\s*"(?P<value>(?:\\.|[^\\"\n])*|.*?)"\s*\]
    | \{{(?:(?!\n\n\[\w+\s+")[^}}])*\}}    # A comment that is left open ends with its game.
    | ;.* | ^%.* | <[^<>\n]*> | \$\d+ | \d+\s*[.…]+ | e\.p\.
    | (?P<result>{_RESULT})
    | (?P<word>(?:\([QRBN]\)|(?!{_RESULT}|e\.p\.)[^\s\ufeff\x1a(){{\[;$])+ | [(){{\[])
    """,
    re.MULTILINE | re.VERBOSE,
)
_MARKS = "+#!?-=/~.…±∓⩲⩱∞"
_NO_MOVE = re.compile(r"|N|ep|[1-9]\d*")
_CASTLING = re.compile(r"[0oO]([-\u2013][0oO]){1,2}")
_PROMOTION = re.compile(r"([a-h][-x\da-h]*[18])[=/(]?([QRBNqrbn])\)?")


class Ply(NamedTuple):
    """A ``move`` such as ``Pe7e8q``, and before it the diagram and the next three fields of FEN."""

    diagram: str
    fields: str
    move: str


@attrs.frozen
class Game:
    """``fault`` says what became of a game that was not read whole, and ``detail`` why."""

    line: int
    diagrams: list[str]
    fault: str | None = None
    detail: str = ""
    plies: list[Ply] = attrs.field(factory=list)


def games_in(text: str, move: int, *, with_plies: bool = False) -> Iterator[Game]:
    """Yield each game, with its diagram after Black's ``move`` or, for 0, after every move.

    Its plies can be had only with every move.
    """
    from pgn_read.core.game import Game as Played
    from pgn_read.core.parser import PGN

    class Diagrammed(Played):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.diagrams: list[str] = []
            self.moves: list[tuple[str, str]] = []

        def modify_board_state(self, change: Any) -> None:
            super().modify_board_state(change)
            if not move or (self.active_color, self.fullmove_number) == ("w", move + 1):
                pieces = {square: each.name for square, each in self.piece_placement_data.items()}
                self.diagrams.append("".join(fen_rows(CHESS.fen(pieces))))
            if with_plies:
                self.moves.append(_fields_and_move(change))

    parser = PGN(game_class=Diagrammed)
    for line, tags, words in _main_lines(text):
        if plain(tags.get("variant", "")) not in _CHESS:
            yield Game(line, [], VARIANT, tags["variant"])
            continue
        end = next((n for n, word in enumerate(words) if word in _NULL_MOVES), len(words))
        moves = " ".join(map(_in_standard_form, words[:end]))
        fen = tags.get("fen", "").strip()
        played = next(parser.read_games(f"{_set_up(fen)} {moves} *"))
        if played.state is not None:
            is_set_up = can_be_set_up(fen)
            at = repr(played.pgn_text[played.state].split()[0][:20]) if is_set_up else "its FEN"
            yield Game(line, [], UNPLAYABLE, f"at {at}")
            continue
        before = ["".join(fen_rows(fen.split()[0] if fen else _START)), *played.diagrams]
        plies = [Ply(each, *made) for each, made in zip(before, played.moves, strict=False)]
        if end < len(words):
            yield Game(line, played.diagrams, NULL_MOVE, words[end], plies)
        else:
            yield Game(line, played.diagrams, plies=plies)


def _fields_and_move(change: Any) -> tuple[str, str]:
    """pgn-read lists the pieces taken up and put down. In castling the king comes first."""
    (taken_up, side, castling, passed, *_), (put_down, *_) = change
    start, piece = next((at, p.name) for at, p in taken_up if p.name.isupper() == (side == "w"))
    end, becomes = put_down[0]
    promotion = "" if becomes.name == piece else becomes.name.lower()
    return f"{side} {castling} {passed}", f"{piece}{start}{end}{promotion}"


def can_be_set_up(fen: str) -> bool:
    from pgn_read.core.parser import PGN

    return next(PGN().read_games(f"{_set_up(fen)} *")).state is None


def _main_lines(text: str) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    """Yield each game's first line, its tags, and its words outside comments and variations."""
    line, start, depth = 1, 0, 0
    tags: dict[str, str] = {}
    words: list[str] = []
    for token in _TOKEN.finditer(text):
        tag, word = (token["tag"] or "").casefold(), token["word"]
        has_ended = token["result"] and not depth
        has_no_result = tag and (words or depth or (tag == "event" and tag in tags))
        if (has_ended or has_no_result) and (tags or words):
            yield line, tags, [*words, _OPEN] if depth else words
            tags, words, depth = {}, [], 0
        if (tag or word) and not (tags or words):
            line, start = line + text.count("\n", start, token.start()), token.start()
        if tag:
            tags[tag] = token["value"]
        elif word == "(":
            depth += 1
        elif word == ")" and depth:
            depth -= 1
        elif word and not depth:
            bare = "--" if word.startswith("--") else word.rstrip(_MARKS)
            if not _NO_MOVE.fullmatch(bare):
                words.append(bare)
    if tags or words:
        yield line, tags, [*words, _OPEN] if depth else words


def _in_standard_form(move: str) -> str:
    if _CASTLING.fullmatch(move):
        return "O-O" if len(move) == 3 else "O-O-O"
    found = _PROMOTION.fullmatch(move)
    return f"{found[1]}={found[2].upper()}" if found else move


def _set_up(fen: str) -> str:
    """A FEN tag counts without a SetUp tag, and without its counts of moves."""
    if not (fields := fen.split()):
        return ""
    fen = " ".join([*fields, "0", "1"] if len(fields) == 4 else fields)
    return f'[SetUp "1"][FEN "{fen}"]'
