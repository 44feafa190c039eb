"""What all matplotlib pictures share: colours, literal text, and how they are saved."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chrest_sim.views.html.pages import data_address

ENDINGS = (".svg", ".pdf", ".png")
# Okabe & Ito's colours, which colour-blind readers can tell apart. Yellow is too pale for lines.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP*X"
GREY = "#666666"
DOTS_PER_INCH = 200
MOST_PIXELS = 16_000


def literal(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """Return the caller's axes, or new ones that pyplot and notebooks will show."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    return ax


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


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
