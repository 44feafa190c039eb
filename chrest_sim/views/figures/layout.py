"""Sizes figures. A plot gets the room that it asks for, and its figure grows around the text."""

import math
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from chrest_sim.core.types import Floats

# Sizes are in inches, and of the area inside the axes.
Size = tuple[float, float]
SQUARE, WIDE, PANEL = (2.6, 1.9), (3.5, 2.1), (1.7, 1.35)
PAGE_WIDTH = 5.4
MARGIN = 0.08
POINTS_PER_INCH = 72


class _Growing(Figure):
    """A figure that holds just one plot, and so may take its size from that."""


def literal(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def width_of(text: str, font_size: float) -> float:
    font = FontProperties(size=font_size)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / POINTS_PER_INCH


def wrapped(text: str, room: float, font_size: float) -> str:
    """Return a text as a :func:`literal`, in lines that are no wider than the room."""
    if "\n" in text:
        return "\n".join(wrapped(line, room, font_size) for line in text.split("\n"))
    lines, columns = [text], len(text)
    while columns > 1 and (widest := max(width_of(line, font_size) for line in lines)) > room:
        columns = max(1, min(columns - 1, int(max(map(len, lines)) * room / widest)))
        lines = textwrap.wrap(text, columns)
    return literal("\n".join(lines))


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def size_of(ax: Axes) -> Floats:
    return np.asarray(np.divide(ax.get_window_extent().size, figure_of(ax).dpi))


def axes(ax: Axes | None, size: Size) -> Axes:
    """Return the caller's axes as they are, or new ones that pyplot and notebooks will show."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(FigureClass=_Growing, layout="constrained").add_subplot()
    _resize(ax, np.array(size), np.zeros((2, 2)))
    return ax


def offscreen(plot: Callable[..., Axes], *of: object) -> Axes:
    """Call a ``plot_`` function on a figure that pyplot does not show."""
    return plot(*of, ax=_Growing().add_subplot())


def _resize(ax: Axes, size: Floats, margins: Floats) -> None:
    """The margins are [[left, bottom], [right, top]]. A caller's own figure is left alone."""
    if isinstance(ax.figure, _Growing):
        whole = size + margins.sum(axis=0)
        ax.figure.set_size_inches(*whole)
        ax.set_position(Bbox.from_bounds(*margins[0] / whole, *size / whole))
        ax.set_in_layout(True)


def _overhang(ax: Axes) -> Floats:
    """Return the margins that the text around the axes needs."""
    outer, inner = cast(Bbox, ax.get_tightbbox()), ax.get_window_extent()
    pixels = np.abs(outer.get_points() - inner.get_points())
    return np.asarray(pixels / figure_of(ax).dpi)


def make_room_for_text(ax: Axes) -> None:
    if isinstance(ax.figure, _Growing):
        _resize(ax, size_of(ax), _overhang(ax) + MARGIN)


class Panels:
    """A grid of axes inside ``ax``, which has the labels of the whole. One alone has no title.

    They share the scales that are named in ``share``.
    """

    def __init__(self, ax: Axes | None, count: int, size: Size = PANEL, share: str = "y") -> None:
        across = min(2 if count == 4 else count, max(int(PAGE_WIDTH / size[0]), 1))
        self._grid = np.array([across, math.ceil(count / across)])
        width, height = np.maximum(size * self._grid, WIDE)
        self.ax = axes(ax, (width, height))
        self.each: list[Axes] = [self.ax] if count == 1 else []
        while len(self.each) < count:
            shared: dict[str, Any] = {f"share{axis}": self.each[0] for axis in share if self.each}
            self.each.append(self.ax.inset_axes(self._cell(len(self.each)).bounds, **shared))
        if count > 1:
            self.ax.set(xticks=[], yticks=[], frame_on=False)

    def _cell(self, number: int) -> Bbox:
        row, column = divmod(number, self._grid[0])
        corner = np.array([column, self._grid[1] - row - 1])
        return Bbox(np.array([corner, corner + 1]) / self._grid)

    def arrange(self, titles: Sequence[str]) -> None:
        """Once they are drawn, give them titles, and move them apart until no text overlaps."""
        if len(self.each) == 1:
            return
        for panel, title in zip(self.each, titles, strict=True):
            panel.set_title(wrapped(title, size_of(panel)[0], 9), size=9, pad=3)
            panel.tick_params(labelsize=8)
        margins = np.max([_overhang(panel) for panel in self.each], axis=0) + MARGIN / 2
        _resize(self.ax, size_of(self.ax) + self._grid * margins.sum(axis=0), np.zeros((2, 2)))
        for number, panel in enumerate(self.each):
            panel.set_axes_locator(partial(self._place, number, margins))

    def _place(self, number: int, margins: Floats, panel: Axes, _: object) -> Bbox:
        """Text keeps its size, so the margins do too if the figure is resized."""
        cell = self._cell(number).transformed(self.ax.transAxes)
        left_bottom, right_top = margins * figure_of(panel).dpi
        inner = Bbox(np.array([cell.min + left_bottom, cell.max - right_top]))
        return inner.transformed(panel.figure.transSubfigure.inverted())
