"""Figures of the recall of positions, and of the choice of moves."""

import math
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, Patch, Rectangle
from matplotlib.patheffects import withStroke

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError, require_kind
from chrest_sim.core.experiment.boards import CHESS, Board
from chrest_sim.core.names import counted
from chrest_sim.theories.chrest.graph.moves import MoveChoice
from chrest_sim.theories.chrest.graph.viewing import Recalled
from chrest_sim.views.documents.simulation import choice_in_words, recall_in_words
from chrest_sim.views.figures.layout import POINTS_PER_INCH, axes, literal
from chrest_sim.views.figures.plotting import COLOURS, GREY, finish, the_rest

GAP = 1.2
"""Squares between two boards."""
MOST_ARROWS = 6
_GLYPHS = dict(zip("KQRBNP", "♚♛♜♝♞♟", strict=True))
_CHUNK_COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#F0E442")
_OTHER, _WRONG = "#b8b8b8", "#c40000"
_CENTRED = {"ha": "center", "va": "center"}


def plot_recall(source: Recalled | Run, ax: Axes | None = None) -> Axes:
    """Draw a position with the scan path, beside its recall with the chunks and the errors.

    ``source`` is what a network's ``recall`` returned, or a run, whose latest trial is drawn.
    """
    found = getattr(source.participant, "latest", None) if isinstance(source, Run) else source
    if not isinstance(found, Recalled):
        raise InputError("Give what recall returned, or a run of CHREST after a trial on a board.")
    eye, placed = found.eye, found.placed
    board, position = eye.board, eye.position
    ax = _bare_axes(ax, board, right=2 * board.files + GAP, top=-1.3)
    shown = _Diagram(ax, board, 0, f"Shown for {in_seconds(found.time_ms)}")
    rebuilt = _Diagram(ax, board, board.files + GAP, "Rebuilt")
    sizes = Counter(node for _, node in placed.values() if node is not None)
    colours = dict(zip((node for node, _ in sizes.most_common()), _CHUNK_COLOURS, strict=False))
    for square, (piece, node) in placed.items():
        rebuilt.mark(square, color=colours.get(node or 0, _OTHER), lw=0, alpha=0.75)
        rebuilt.piece(square, piece)
        if position.get(square) != piece:
            rebuilt.mark(square, fill=False, ec=_WRONG, lw=1.8, zorder=4)
    for square, piece in position.items():
        shown.piece(square, piece)
        if square not in placed:
            rebuilt.piece(square, piece, alpha=0.22)
            rebuilt.mark(square, fill=False, ec="black", lw=0.8, ls=":")
    _draw_path(ax, [board.places[square] for square in eye.path])
    legend = {f"chunk #{node}": Patch(color=each, alpha=0.75) for node, each in colours.items()}
    if any(node not in colours for _, node in placed.values()):
        legend["kept, or other"] = Patch(color=_OTHER, alpha=0.75)
    legend |= {"wrong": Patch(fill=False, ec=_WRONG, lw=1.8), "missed": Patch(fill=False, ls=":")}
    rows = [
        (each, position.get(each), *placed.get(each, (None, None)), found.scan_path.count(each))
        for each in board.squares
    ]
    data = pd.DataFrame(rows, columns=["square", "shown", "rebuilt", "node", "fixations"])
    return finish(ax, data.astype({"node": "Int64"}), legend, title=recall_in_words(found.scores))


def plot_moves(choice: MoveChoice, ax: Axes | None = None) -> Axes:
    """Draw a position with an arrow for each of the best moves, as wide as its votes.

    ``choice`` is what a network's ``choose_move`` returned.
    """
    require_kind("The choice", choice, MoveChoice, "network.choose_move(fen)")
    ax = _bare_axes(ax, CHESS, right=CHESS.files, top=-0.7)
    diagram, legend = _Diagram(ax, CHESS, 0, ""), {}
    for square, piece in choice.position.items():
        diagram.piece(square, piece)
    for each, colour in zip(choice.moves[:MOST_ARROWS], COLOURS, strict=False):
        ends = CHESS.places[each.move[:2]], CHESS.places[each.move[2:4]]
        width = 1 + 4 * each.votes / choice.moves[0].votes
        shape = f"simple,tail_width={width},head_width={width + 6},head_length=8"
        # A short arrow lies on a longer one, which would hide it.
        layer = 4 + 1 / math.dist(*ends)
        ax.add_artist(FancyArrowPatch(*ends, arrowstyle=shape, color=colour, lw=0, zorder=layer))
        words = f"{each.move}: {counted(each.votes, 'vote')}, weight {each.weight}"
        legend[words] = Patch(color=colour)
    legend |= the_rest(len(choice.moves) - MOST_ARROWS)
    rows = [(each.move, each.votes, each.weight) for each in choice.moves[:MOST_ARROWS]]
    data = pd.DataFrame(rows, columns=["move", "votes", "weight"])
    return finish(ax, data, legend, title=choice_in_words(choice))


def _points_per_square(board: Board) -> float:
    return min(410 / (2 * board.files + GAP), 215 / (board.ranks + 1))


def _bare_axes(ax: Axes | None, board: Board, right: float, top: float) -> Axes:
    """Return axes whose unit is a square, with room for the names of the ranks and files."""
    left, bottom, inches = -1.1, board.ranks + 0.3, _points_per_square(board) / POINTS_PER_INCH
    ax = axes(ax, ((right - left) * inches, (bottom - top) * inches))
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return ax


class _Diagram:
    """A board, whose first file is at ``left``. A square is ``points`` wide."""

    def __init__(self, ax: Axes, board: Board, left: float, title: str) -> None:
        self.ax, self.board, self.left = ax, board, left
        self.points = _points_per_square(board)
        dark = np.add.outer(range(board.ranks), range(board.files)) % 2 != board.ranks % 2
        edges = np.arange(board.files + 1) + left - 0.5, np.arange(board.ranks + 1) - 0.5
        ax.pcolormesh(*edges, dark, cmap="Greys", vmin=-0.25, vmax=4.5)
        ax.text(left - 0.5, -0.75, title, size=9)
        font = {"size": min(7, self.points / 2), "color": GREY, **_CENTRED}
        for square, (file, row) in board.places.items():
            if row == board.ranks - 1:
                ax.text(left + file, row + 0.8, square[0], font)
            if file == 0:
                ax.text(left - 0.8, row, square[1:], font)

    def mark(self, square: str, **style: Any) -> None:
        file, row = self.board.places[square]
        self.ax.add_artist(Rectangle((self.left + file - 0.45, row - 0.45), 0.9, 0.9, **style))

    def piece(self, square: str, piece: str, alpha: float = 1) -> None:
        file, row = self.board.places[square]
        is_chess = self.board.is_chess
        glyph, size = (_GLYPHS[piece.upper()], 0.85) if is_chess else (literal(piece), 0.65)
        font = {"size": self.points * size, "family": "DejaVu Sans", "color": "black", **_CENTRED}
        text = self.ax.text(self.left + file, row + 0.04, glyph, font, alpha=alpha)
        if is_chess and piece.isupper():
            outline = withStroke(linewidth=1.3, foreground="black", alpha=alpha)
            text.set(color="white", path_effects=[outline])


def _draw_path(ax: Axes, fixations: list[tuple[int, int]]) -> None:
    """Each fixation is moved a little, in turn, so that returns can be told apart."""
    turns = 2.4 * np.arange(len(fixations))
    places = np.array(fixations) + 0.3 * np.column_stack([np.cos(turns), np.sin(turns)])
    is_short = len(places) <= 41
    alpha = 0.8 if is_short else 0.3
    ax.plot(*places.T, "-o", c=COLOURS[0], lw=0.9, ms=2, alpha=alpha, label="scan path")
    for number, (x, y) in enumerate(places[1:] if is_short else (), start=1):
        circle = {"boxstyle": "circle,pad=0.12", "fc": COLOURS[0], "lw": 0}
        ax.text(x, y, str(number), _CENTRED, size=5, color="white", bbox=circle)
