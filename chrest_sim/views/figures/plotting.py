"""What the report's figures share, including the data that each keeps with it."""

from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from chrest_sim.core.errors import InputError
from chrest_sim.studies.results.record import Record, read_record
from chrest_sim.views.figures import pictures
from chrest_sim.views.figures.figure_files import FigureFiles

Source = Record | str | Path
PANEL = (3.7, 2.7)
WIDE = (5.6, 2.9)

_data: WeakKeyDictionary[Axes, pd.DataFrame] = WeakKeyDictionary()


def record_of(source: Source) -> Record:
    return source if isinstance(source, Record) else read_record(source)


def spread(count: int, most: int) -> list[int]:
    """Return at most ``most`` evenly spread positions, the first and last among them."""
    return sorted({int(each) for each in np.linspace(0, count - 1, min(count, most))})


def style_of(record: Record, theory: str) -> dict[str, Any]:
    """Return a theory's colour and marker, the same in every figure."""
    index = record.theories.index(theory)
    return {
        "color": pictures.COLOURS[index % len(pictures.COLOURS)],
        "marker": pictures.MARKERS[index % len(pictures.MARKERS)],
    }


def task_label(record: Record, index: int) -> str:
    name, unit = record.header.tasks[index], record.task(index)["unit"]
    return f"{name} ({unit})" if unit else name


def logarithmic(ax: Axes, axis: str, values: Any) -> None:
    """Use a logarithmic axis where the values are positive and span a wide range."""
    values = np.asarray(values, dtype=float)
    scale = ax.xaxis if axis == "x" else ax.yaxis
    if values.size and 0 < 8 * values.min() < values.max():
        ax.set(**{f"{axis}scale": "log"})
        scale.set_major_locator(
            LogLocator(subs=(1,) if values.max() > 500 * values.min() else (1, 3))
        )
        scale.set_minor_locator(NullLocator())
    elif axis == "x":
        ax.locator_params(axis="x", nbins=4)
    scale.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def finish(
    ax: Axes, data: pd.DataFrame, legend: dict[str, Artist | Any] | None = None, **labels: str
) -> Axes:
    """Label the axes, and keep the data with them."""
    for name, text in labels.items():
        getattr(ax, f"set_{name}")(pictures.literal(text), size=10 if name == "title" else 9)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        ax.legend(
            list(legend.values()),
            [pictures.literal(name) for name in legend],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=8,
            handlelength=1.5,
            borderaxespad=0,
        )
    _data[ax] = data
    return ax


def figure_data(ax: Axes) -> pd.DataFrame:
    """Return the numbers that one of the ``plot_`` functions drew on these axes."""
    if ax not in _data:
        raise InputError(
            "These axes hold no chrest-sim figure. Give what a plot_ function returned."
        )
    return _data[ax]


def save_figure(ax: Axes, output: str | Path, *, force: bool = False) -> None:
    """Write a figure as SVG, PDF or PNG, and its data as a CSV file of the same name."""
    FigureFiles(output, force=force).write(pictures.figure_of(ax), figure_data(ax))
