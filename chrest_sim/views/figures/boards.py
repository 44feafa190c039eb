"""Figures of the recall of positions."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.patheffects import withStroke

from chrest_sim.core.draws import in_seconds
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import Board
from chrest_sim.studies.networks.learnt import Recalled
from chrest_sim.theories.chrest.graph.viewing import RecallProcess
from chrest_sim.theories.chrest.participants import Viewer
from chrest_sim.views.documents.simulation import recall_in_words
from chrest_sim.views.figures.plotting import (
    COLOURS,
    GREY,
    Legend,
    axes,
    finish,
    literal,
    offscreen,
    save_figure,
)

SIZE = (8.2, 3.7)
GAP = 1.2
_GLYPHS = dict(zip("KQRBNP", "♚♛♜♝♞♟", strict=True))
_CHUNK_COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#F0E442")
_OTHER, _WRONG = "#b8b8b8", "#c40000"


def plot_recall(source: Recalled | Run, ax: Axes | None = None) -> Axes:
    """Draw a position with the scan path, beside its recall with the chunks and the errors.

    Of a run, it draws the latest trial.
    """
    found = source if isinstance(source, Recalled) else _latest(source)
    recall, ax = found.process, axes(ax, SIZE)
    board, position, placed = recall.eye.board, recall.eye.position, recall.placed()
    ax.set(xlim=(-1.1, 2 * board.files + GAP), ylim=(board.ranks + 0.3, -1.3), aspect="equal")
    ax.set_axis_off()
    right, points = board.files + GAP, min(370 / (2 * board.files + GAP), 195 / (board.ranks + 1))
    for left, title in ((0, f"Shown for {in_seconds(found.time_ms)}"), (right, "Rebuilt")):
        _draw_board(ax, board, left, points)
        ax.text(left - 0.5, -0.75, title, size=9)

    def mark(square: str, **style: object) -> None:
        file, row = board.places[square]
        ax.add_artist(Rectangle((right + file - 0.45, row - 0.45), 0.9, 0.9, **style))  # type: ignore[arg-type]

    sizes = Counter(node for _, node in placed.values() if node is not None)
    colours = dict(zip((node for node, _ in sizes.most_common()), _CHUNK_COLOURS, strict=False))
    for square, (piece, node) in placed.items():
        mark(square, color=colours.get(node or 0, _OTHER), lw=0, alpha=0.75)
        _draw_piece(ax, board, right, square, piece, points)
        if position.get(square) != piece:
            mark(square, fill=False, ec=_WRONG, lw=1.8, zorder=4)
    for square, piece in position.items():
        _draw_piece(ax, board, 0, square, piece, points)
        if square not in placed:
            _draw_piece(ax, board, right, square, piece, points, alpha=0.22)
            mark(square, fill=False, ec="black", lw=0.8, ls=":")
    legend: Legend = {"scan path": _draw_path(ax, recall)}
    legend |= {f"chunk #{node}": Patch(color=each, alpha=0.75) for node, each in colours.items()}
    if any(node not in colours for _, node in placed.values()):
        legend["kept, or other"] = Patch(color=_OTHER, alpha=0.75)
    legend |= {"wrong": Patch(fill=False, ec=_WRONG, lw=1.8), "missed": Patch(fill=False, ls=":")}
    rows = [
        (each, position.get(each), *placed.get(each, (None, None)), found.scan_path.count(each))
        for each in board.squares
    ]
    data = pd.DataFrame(rows, columns=["square", "shown", "rebuilt", "node", "fixations"])
    return finish(ax, data.astype({"node": "Int64"}), legend, title=recall_in_words(found.scores))


def save_recall(recalled: Recalled, output: Path, *, force: bool) -> None:
    save_figure(plot_recall(recalled, offscreen(SIZE)), output, force=force)


def _latest(run: Run) -> Recalled:
    person = getattr(run, "participant", None)
    if not isinstance(person, Viewer) or person.latest is None:
        raise InputError("Give what recall returned, or a run of CHREST after a trial on a board.")
    return Recalled(person.latest)


def _draw_board(ax: Axes, board: Board, left: float, points: float) -> None:
    extent = (left - 0.5, left + board.files - 0.5, board.ranks - 0.5, -0.5)
    dark = np.add.outer(range(board.ranks), range(board.files)) % 2 != board.ranks % 2
    edges = np.linspace(*extent[:2], board.files + 1), np.linspace(-0.5, extent[2], board.ranks + 1)
    ax.pcolormesh(*edges, dark, cmap="Greys", vmin=-0.25, vmax=4.5)
    style = {"size": min(7, points / 2), "color": GREY, "ha": "center", "va": "center"}
    for square, (file, row) in board.places.items():
        if row == board.ranks - 1:
            ax.text(left + file, row + 0.8, square[0], style)
        if file == 0:
            ax.text(left - 0.8, row, square[1:], style)


def _draw_piece(
    ax: Axes, board: Board, left: float, square: str, piece: str, points: float, alpha: float = 1
) -> None:
    (file, row), is_white = board.places[square], board.is_chess and piece.isupper()
    outline = withStroke(linewidth=1.3, foreground="black", alpha=alpha)
    ax.text(
        left + file,
        row + 0.04,
        _GLYPHS[piece.upper()] if board.is_chess else literal(piece),
        size=points * (0.85 if board.is_chess else 0.65),
        family="DejaVu Sans",
        color="white" if is_white else "black",
        path_effects=[outline] if is_white else [],
        ha="center",
        va="center",
        alpha=alpha,
    )


def _draw_path(ax: Axes, recall: RecallProcess) -> Line2D:
    """Each fixation is moved a little, in turn, so that returns can be told apart."""
    places = np.array([recall.eye.board.places[square] for square in recall.eye.path], float)
    turns = 2.4 * np.arange(len(places))
    places += 0.3 * np.column_stack([np.cos(turns), np.sin(turns)])
    is_short = len(places) <= 41
    (line,) = ax.plot(*places.T, "-o", c=COLOURS[0], lw=0.9, ms=2, alpha=0.8 if is_short else 0.3)
    for number, (x, y) in enumerate(places[1:] if is_short else (), start=1):
        circle = {"boxstyle": "circle,pad=0.12", "fc": COLOURS[0], "lw": 0}
        ax.text(x, y, str(number), size=5, color="white", ha="center", va="center", bbox=circle)
    return line
