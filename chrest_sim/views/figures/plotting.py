"""What all figures share: styles, labels, the data that each keeps, and its files."""

import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary
from zlib import crc32

import attrs
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from chrest_sim.core.errors import InputError
from chrest_sim.core.output import Kind, Output, Sealed, as_csv, digest, label_of
from chrest_sim.data.spelling import is_number
from chrest_sim.views.figures import layout
from chrest_sim.views.figures.layout import figure_of as figure_of
from chrest_sim.views.figures.layout import literal, size_of, width_of, wrapped
from chrest_sim.views.figures.layout import offscreen as offscreen
from chrest_sim.views.html.pages import data_address

ENDINGS = (".svg", ".pdf", ".png")
# Okabe & Ito's colours, which colour-blind readers can tell apart. Yellow is too pale for lines.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP*X"
DASHES = ("-", "--", ":", "-.")
# So many theories need more colours. These are from Paul Tol's palettes, made for the same readers.
THEORY_COLOURS = (
    *COLOURS,
    "#332288",
    "#882255",
    "#117733",
    "#999933",
    "#AA4499",
    "#44AA99",
    "#661100",
)
# Those that are most often compared come first, and so differ in colour.
STYLED_THEORIES = (
    *("chrest", "context", "prototype", "perceptron", "alcove", "sustain", "backprop"),
    *("exit", "rational", "covis", "configural-cue", "diva", "rescorla-wagner", "gating"),
    *("exemplar-walk", "bush-mosteller", "mackintosh", "shifting", "prototype-walk"),
)
MOST_THEORIES = 6
"""A figure that draws theories over each other shows only the best so many."""
MOST_PANELS = 12
GREY, GRID = "#666666", "#e4e4e4"
LEGEND_INCHES = 1.8
ROOM_TO_WRAP = 0.9
"""Names on an axis that each have so many inches are wrapped, and not stood on end."""
DOTS_PER_INCH = 200
MOST_PIXELS = 16_000
UNLABELLED = re.compile(r"|_nolegend_|_(child|container)\d+")
FIGURE = Sealed("figure", ENDINGS)

Style = dict[str, Any]
PEOPLE: Style = {"marker": "o", "ls": "", "color": "black", "ms": 3, "lw": 0.8, "zorder": 3}
_data: WeakKeyDictionary[Axes, pd.DataFrame] = WeakKeyDictionary()


class NothingToDrawError(InputError):
    """The results hold nothing for this kind of figure, so a report leaves it out."""


def spread(count: int, most: int) -> list[int]:
    """Return at most ``most`` evenly spread positions, the first and last among them."""
    return sorted({int(each) for each in np.linspace(0, count - 1, min(count, most))})


def style_at(index: int, **more: Any) -> Style:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]} | more


def theory_styles(theories: Iterable[str], **more: Any) -> dict[str, Style]:
    """Give each theory the colour and marker that it has in every study.

    Those of a user's theory follow from its name, unless another in the study has them.
    """
    count, theories = math.lcm(len(THEORY_COLOURS), len(MARKERS)), list(theories)
    places = {name: place for place, name in enumerate(STYLED_THEORIES)}
    for name in sorted(set(theories) - places.keys()):
        free = [place for place in range(count) if place not in places.values()] or range(count)
        usual = len(STYLED_THEORIES) + crc32(name.encode()) % (count - len(STYLED_THEORIES))
        places[name] = usual if usual in free else free[0]
    colours = {name: THEORY_COLOURS[place % len(THEORY_COLOURS)] for name, place in places.items()}
    return {name: style_at(places[name], color=colours[name], **more) for name in theories}


def the_rest(count: int, what: str = "more") -> dict[str, Any]:
    """Return an entry for a legend, which says that so many theories are not drawn."""
    return {f"({count} {what} not drawn)": Line2D([], [], ls="")} if count > 0 else {}


def parameter_in_words(name: str) -> str:
    """Turn ``sorting_ms@old`` into "sorting time (ms)@old". What the user named stays as it is."""
    own = re.split(r"[\[@]", name)[0]
    return re.sub(r"_ms$", " time (ms)", own).replace("_", " ") + name.removeprefix(own)


def logarithmic(ax: Axes, axis: str, values: Any) -> None:
    """Use a logarithmic axis where the values are positive and span a wide range."""
    values = np.asarray(values, dtype=float)
    scale = ax.xaxis if axis == "x" else ax.yaxis
    if values.size and 0 < 8 * values.min() < values.max():
        ax.set(**{f"{axis}scale": "log"})
        steps = (1,) if values.max() > 500 * values.min() else (1, 3)
        scale.set_major_locator(LogLocator(subs=steps))
        scale.set_minor_locator(NullLocator())
    elif axis == "x":
        ax.locator_params(axis="x", nbins=4)
    scale.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def logarithmic_at(ax: Axes, ticks: Sequence[float]) -> None:
    """Use a logarithmic horizontal axis with just these ticks."""
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{each:,.10g}" for each in ticks])
    ax.xaxis.set_minor_locator(NullLocator())


def name_ticks(ax: Axes, places: Sequence[int], names: Sequence[str]) -> None:
    """Name evenly spread places on the horizontal axis: on end, unless they fit side by side."""
    room = 0.85 * size_of(ax)[0] / len(names)
    if room > ROOM_TO_WRAP or max(width_of(name, 8) for name in names) < room:
        ax.set_xticks(places, [wrapped(name, room, 8) for name in names])
    else:
        ax.set_xticks(places, map(literal, names), rotation=90)


def finish(
    ax: Axes, data: pd.DataFrame, legend: Mapping[str, Any] | None = None, **labels: str
) -> Axes:
    """Label the axes, make room for their text, and keep with them the data that were drawn.

    The legend names each labelled artist once, and then any others that are given in ``legend``.
    """
    scales = {"xlabel": ax.get_xscale(), "ylabel": ax.get_yscale()}
    width, height = size_of(ax)
    for name, text in labels.items():
        if scales.get(name) == "log":
            text += ", log scale"
        room, size = height if name == "ylabel" else width, 10 if name == "title" else 9
        getattr(ax, f"set_{name}")(wrapped(text, room, size), size=size)
    named: dict[str, Any] = {}
    for each in cast(list[Axes], [ax, *ax.child_axes]):
        each.tick_params(labelsize=8)
        each.spines[["top", "right"]].set_visible(False)
        named |= _labelled(each)
        for line in each.lines:
            if line.get_marker() not in ("None", ""):
                line.set(clip_on=False, in_layout=False)
    named |= legend or {}
    if named:
        beside: Style = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
        names = [wrapped(name, LEGEND_INCHES, 8) for name in named]
        ax.legend(named.values(), names, frameon=False, fontsize=8, handlelength=1.5, **beside)
    layout.make_room_for_text(ax)
    _data[ax] = data.reset_index(drop=True)
    return ax


def by_condition(
    ax: Axes | None,
    data: pd.DataFrame,
    draw: Callable[[Axes, pd.DataFrame], None],
    legend: Mapping[str, Any] | None = None,
    size: layout.Size = layout.PANEL,
    share: str = "xy",
    **labels: str,
) -> Axes:
    """Draw each condition's rows in a panel of its own, and :func:`finish` the figure."""
    every = list(data["condition"].unique())
    names = every[:MOST_PANELS]
    panels = layout.Panels(ax, len(names), size, share)
    for name, panel in zip(names, panels.each, strict=True):
        draw(panel, data[data["condition"] == name])
    panels.arrange([f"condition {name}" if is_number(name) else name for name in names])
    legend = {**(legend or {}), **the_rest(len(every) - len(names), "more conditions")}
    return finish(panels.ax, data[data["condition"].isin(names)], legend, **labels)


def _labelled(ax: Axes) -> dict[str, Any]:
    """matplotlib's own list would leave out a user's name that begins with an underscore."""
    drawn = [part for part in ax.get_children() if isinstance(part, Line2D | Patch)]
    parts = {str(part.get_label() or ""): part for part in [*drawn, *ax.containers]}
    return {name: part for name, part in parts.items() if not UNLABELLED.fullmatch(name)}


def against_people(
    ax: Axes,
    data: pd.DataFrame,
    styles: Mapping[str, Style],
    title: str,
    measured: str,
    hidden: int = 0,
) -> Axes:
    """Draw what people did against what each theory predicts. A perfect fit is on the diagonal."""
    data = data[data["theory"].isin(styles)]
    ends = np.quantile(data[["human", "prediction"]], [0, 1])
    ax.plot(ends, ends, color=GREY, lw=0.8, zorder=0)
    for theory, style in styles.items():
        rows = data[data["theory"] == theory]
        ax.plot(rows["prediction"], rows["human"], label=theory, **style)
    xlabel, ylabel = f"predicted {measured}", f"observed {measured}"
    return finish(ax, data, the_rest(hidden), title=title, xlabel=xlabel, ylabel=ylabel)


def figure_data(ax: Axes) -> pd.DataFrame:
    """Return the numbers that a ``plot_`` function drew, given the axes that it returned.

    Every point, bar and interval is in the table, and every row of the table is drawn.
    """
    if ax not in _data:
        raise InputError("These axes hold no chrest-sim figure. Give a plot_ function's result.")
    return _data[ax]


def as_bytes(figure: Figure, ending: str) -> bytes:
    """Render with text that stays editable, and with no date, so equal pictures are equal files."""
    kind, target = ending.lower().lstrip("."), io.BytesIO()
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
    dpi = min(DOTS_PER_INCH, MOST_PIXELS / max(figure.get_size_inches()))
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "1"}):
        figure.savefig(target, format=kind, dpi=dpi, metadata=undated[kind])
    return target.getvalue()


def as_address(figure: Figure) -> str:
    return data_address("image/svg+xml", as_bytes(figure, ".svg"))


class _FigureData(Kind):
    """A figure's seal holds the digest of its data."""

    def recognises(self, path: Path) -> bool:
        label = f"{FIGURE.name} {digest(path.read_bytes())}"
        beside = (each for each in path.parent.iterdir() if each.stem == path.stem)
        pictures = (each for each in beside if each.suffix.lower() in ENDINGS and each.is_file())
        return any(label_of(each.read_bytes(), each.suffix.lower()) == label for each in pictures)


class FigureFiles:
    """Make it before the work: it refuses files that it must not replace."""

    def __init__(self, *pictures: str | Path, force: bool = False) -> None:
        self._pictures = [Output(each, FIGURE, force) for each in pictures]
        beside = self._pictures[0].path.with_suffix(".csv")
        self._data = Output(beside, _FigureData("figure's data", (".csv",)), force)

    def write(self, figure: Figure, data: pd.DataFrame | None) -> None:
        table = b"" if data is None else as_csv(data).encode()
        kind = attrs.evolve(FIGURE, detail=digest(table))
        drawn = [(each, as_bytes(figure, each.path.suffix)) for each in self._pictures]
        if table:
            self._data.write(table)
        for output, content in drawn:
            attrs.evolve(output, kind=kind).write(content)

    def save(self, ax: Axes) -> None:
        self.write(figure_of(ax), figure_data(ax))


def save_figure(ax: Axes, output: str | Path, *, force: bool = False) -> None:
    """Write a figure as SVG, PDF or PNG, and its data as a CSV file of the same name.

    ``ax`` is what a ``plot_`` function returned, and the ending of ``output`` chooses the format.
    Without ``force``, only the files of an earlier figure are replaced.
    """
    FigureFiles(output, force=force).save(ax)
