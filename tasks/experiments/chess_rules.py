"""Whether a position of chess is legal, and which moves are."""

from functools import lru_cache

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import CHESS
from chrest_sim.tasks.experiments.corpora import diagram_of
from chrest_sim.tasks.experiments.pgn import can_be_set_up

_CASTLING = {"K": {"Ke1", "Rh1"}, "Q": {"Ke1", "Ra1"}, "k": {"ke8", "rh8"}, "q": {"ke8", "ra8"}}


def in_full(fen: str) -> str:
    """Return the first four fields of a legal position's FEN.

    Where they are not given, White is to move, a king and rook at home may castle, and no pawn can
    be taken en passant.
    """
    given = fen.split()[:4] or [""]
    position = CHESS.position(diagram_of(given[0], CHESS))
    items = set(CHESS.items_of(position))
    at_home = "".join(right for right, needed in _CASTLING.items() if needed <= items)
    side, castling, passed = [*given, *["w", at_home or "-", "-"][len(given) - 1 :]][1:]
    pieces = CHESS.fen(position)
    if side not in ("w", "b"):
        raise InputError("After the pieces comes the side to move. Give w or b.")
    if not any(can_be_set_up(f"{pieces} {each} - -") for each in "wb"):
        raise InputError(
            "No game can reach it. Give each side one king, at most one of them in check, no "
            "pawn on an end rank, and no more pieces than promotions allow."
        )
    if not can_be_set_up(f"{pieces} {side} - -"):
        checked, other = ("Black", "b") if side == "w" else ("White", "w")
        raise InputError(f"{checked} is in check, so must move. Put {other} after the pieces.")
    if not can_be_set_up(f"{pieces} {side} {castling} -"):
        raise InputError(f"Its pieces do not allow that castling. Give one like {at_home or '-'}.")
    if not can_be_set_up(full := f"{pieces} {side} {castling} {passed}"):
        raise InputError("No pawn has just passed its en passant square. Give - instead.")
    return full


@lru_cache(maxsize=1)
def legal_moves(fen: str) -> tuple[str, ...]:
    """Return them with their pieces, as in ``Pe7e8q``. The FEN is one that is ``in_full``."""
    from Chessnut import Game

    position = CHESS.position(diagram_of(fen, CHESS))
    return tuple(position[move[:2]] + move for move in Game(f"{fen} 0 1").get_moves())
