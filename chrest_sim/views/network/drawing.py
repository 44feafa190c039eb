"""Draws a network after Lane & Gobet's (2005) Fig. 1."""

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from chrest_sim.theories.chrest.graph.network import Node
from chrest_sim.views.figures.plotting import COLOURS, GREY, figure_of
from chrest_sim.views.network.excerpt import Excerpt, Owner, excerpt_of
from chrest_sim.views.network.layout import BOX_HEIGHT, FONT_SIZE, MARGIN, Layout, text_width

NOTE_HEIGHT = 19.0
_ROUNDED = "round,pad=0,rounding_size=4"
_NAMING_LINK = [Path.MOVETO, Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4, Path.LINETO]


def draw_network(
    source: Owner, ax: Axes | None = None, *, depth: int | None = None, subtree: int | None = None
) -> Axes:
    """Draw a CHREST network: at its natural size, or scaled to fit ``ax``."""
    excerpt = excerpt_of(source, depth=depth, subtree=subtree)
    if ax is None:
        from matplotlib import pyplot

        return _draw(pyplot.figure().add_axes((0, 0, 1, 1)), excerpt, resize=True)
    return _draw(ax, excerpt, resize=False)


def network_figure(excerpt: Excerpt) -> Figure:
    return figure_of(_draw(Figure().add_axes((0, 0, 1, 1)), excerpt, resize=True))


def name_colours(excerpt: Excerpt) -> dict[Node, str]:
    """Colour the labels or responses, in the order of their text, so that each keeps its colour."""
    network = excerpt.network
    nodes = {node for node, depth in network.walk("verbal") if depth}
    if excerpt.link_kind == "association":
        nodes = {end for _, end in excerpt.links()}
    labels = sorted(nodes, key=network.contents)
    return {"verbal": GREY, **{node: COLOURS[n % len(COLOURS)] for n, node in enumerate(labels)}}


def _draw(ax: Axes, excerpt: Excerpt, *, resize: bool) -> Axes:
    layout = Layout(excerpt, excerpt.links())
    width = max(layout.width, text_width(excerpt.note) + 2 * MARGIN)
    height = layout.height + (NOTE_HEIGHT if excerpt.note else 0)
    if resize:
        figure_of(ax).set_size_inches(width / 72, height / 72)
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    scale = ax.get_position().width * figure_of(ax).get_figwidth() * 72 / width

    def write(x: float, y: float, text: str, align: str = "center", colour: str = "black") -> None:
        font = {"size": FONT_SIZE * scale, "family": ["DejaVu Sans Mono", "monospace"]}
        as_typed = {"parse_math": False, "usetex": False}
        ax.text(x, y + 0.32 * FONT_SIZE, text, font | as_typed, color=colour, ha=align)

    colours = name_colours(excerpt)
    for node, name in excerpt.links():
        path = Path(layout.link(node, name), _NAMING_LINK)
        dashed = PathPatch(path, fill=False, color=colours[name], ls=(0, (4, 3)), lw=0.8 * scale)
        ax.add_artist(dashed)
        if excerpt.link_kind == "association":
            ax.add_artist(Polygon(layout.arrowhead(name), color=colours[name], lw=0))
    links = [place.link for place in layout.places.values() if place.link]
    ax.add_collection(LineCollection(links, color="black", lw=0.7 * scale), autolim=False)
    roots = []
    for node, place in layout.places.items():
        middle = (place.left + place.right) / 2
        if isinstance(node, str):
            ax.add_artist(Circle((middle, place.y), BOX_HEIGHT / 2, color="black", lw=0, zorder=3))
            roots.append((middle, place.y + BOX_HEIGHT, node))
            continue
        corner = place.left, place.y - BOX_HEIGHT / 2
        box = FancyBboxPatch(corner, place.right - place.left, BOX_HEIGHT, _ROUNDED, zorder=2.5)
        weight = 1.5 if node in colours else 0.7
        box.set(facecolor="white", edgecolor=colours.get(node, "black"), linewidth=weight * scale)
        ax.add_artist(box)
        write(middle, place.y, place.text)
        write(*place.test_at, place.test, colour="#333333")
    for root in roots:
        write(*root, colour=GREY)
    if excerpt.note:
        write(MARGIN, layout.height + NOTE_HEIGHT / 4, excerpt.note, "left")
    return ax
