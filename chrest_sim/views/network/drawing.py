"""Lays out a network, in points, and draws it after Lane & Gobet's (2005) Fig. 1.

The visual tree grows from the left and the verbal tree from the right, with a column for each
depth. Every leaf has a row of its own, and so has every node with a naming link: the link runs
along that row to the gap between the trees, and so crosses no label. A lone tree grows
from the left, and its association links turn back in the gap. Action links run likewise, and
their weights are written on the row just before the gap.
"""

from collections.abc import Iterable
from itertools import count

import attrs
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from rich.cells import cell_len

from chrest_sim.theories.chrest.graph.network import Node, as_chunk, as_text
from chrest_sim.views.figures.plotting import COLOURS, GREY, figure_of
from chrest_sim.views.network.excerpt import Excerpt, Links, Owner, actions_in_words, excerpt_of

FONT_SIZE = 8.0
CHARACTER = 0.61 * FONT_SIZE  # of a monospaced font
ROWS = 19.0, 38.0  # the height of one in the visual tree, and in the verbal
BOX_HEIGHT = 14.0
PADDING = 4.0
TRUNK = 11.0
MARGIN = 12.0
NOTE_HEIGHT = 19.0
_ROUNDED = "round,pad=0,rounding_size=4"
_NAMING_LINK = [Path.MOVETO, Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4, Path.LINETO]

Point = tuple[float, float]


@attrs.frozen
class Place:
    """A node's box, from ``left`` to ``right`` around ``y``, and the link that leads to it."""

    left: float
    right: float
    y: float
    text: str
    link: list[Point]
    test: str
    test_at: Point


class TreeLayout:
    """The ``places`` of an excerpt's nodes, with room for these links and texts of ``weights``.

    ``gap`` is where the visual tree ends and the verbal one begins.
    """

    def __init__(
        self, excerpt: Excerpt, links: Links, weights: Iterable[str], *, numbered: bool = False
    ) -> None:
        named = {end for link in links for end in link}
        texts = {node: _text(excerpt, node, numbered) for node in excerpt.children}
        tests = {node: as_text(excerpt.network.test(node)) for node in excerpt.children}
        rows = [_rows(excerpt, top, named) for top in excerpt.tops]
        columns = [_columns(excerpt, top, texts, tests) for top in excerpt.tops]
        heights = [ROWS[side] * (max(own.values()) + 0.5) for side, own in enumerate(rows)]
        visual_width, *verbal_width = (max(map(max, own.values())) for own in columns)
        self.height = max(heights) + 2 * MARGIN
        left = MARGIN + visual_width + (PADDING if verbal_width else 3 * PADDING)
        left += max(map(text_width, weights), default=0)
        self.gap = left, left + min(30 + self.height / 10, 200)
        self.width = self.gap[1] + sum(verbal_width) + MARGIN
        self.places: dict[Node, Place] = {}
        for side, own in enumerate(columns):
            origin, direction = (self.width - MARGIN, -1) if side else (MARGIN, 1)
            exits: dict[Node | None, Point] = {}
            for node, distances in own.items():
                trunk, near, far = (origin + direction * x for x in distances)
                y = ROWS[side] * rows[side][node] + (self.height - heights[side]) / 2
                link = [(trunk, y), (near, y)] if tests[node] else []
                if start := exits.get(excerpt.network.parent(node)):
                    link = [start, (trunk, start[1]), *link]
                exits[node] = far, y
                above = (trunk + near) / 2, y - 0.65 * FONT_SIZE
                left, right = sorted((near, far))
                self.places[node] = Place(left, right, y, texts[node], link, tests[node], above)

    def link(self, node: Node, target: Node) -> list[Point]:
        """Return a line to the gap, the three points of a curve in it, and a line on."""
        start, end = self.places[node], self.places[target]
        (left, right), middle = self.gap, sum(self.gap) / 2
        onward = [(middle, start.y), (middle, end.y), (right, end.y), (end.left, end.y)]
        if end.right <= left:
            turn = left + (right - left) * (0.2 + abs(end.y - start.y) / self.height)
            onward = [(turn, start.y), (turn, end.y), (left, end.y), (end.right, end.y)]
        return [(start.right, start.y), (left, start.y), *onward]

    def weights_at(self, node: Node) -> Point:
        """Return where the text of a node's action links ends."""
        return self.gap[0], self.places[node].y - 0.65 * FONT_SIZE

    def arrowhead(self, target: Node) -> list[Point]:
        """Return the corners of the tip of an association link."""
        x, y = self.places[target].right, self.places[target].y
        return [(x, y), (x + 6, y - 2.5), (x + 6, y + 2.5)]


def text_width(text: str) -> float:
    return cell_len(text) * CHARACTER


def _text(excerpt: Excerpt, node: Node, numbered: bool) -> str:
    if isinstance(node, str):
        return ""
    hidden, image = excerpt.hidden_below[node], as_chunk(excerpt.network.image(node))
    text = f"#{node} {image}" if numbered else image
    return f"{text} +{hidden}" if hidden else text


def _rows(excerpt: Excerpt, top: Node, named: set[Node]) -> dict[Node, float]:
    """Return how many rows down the middle of each node lies."""
    middles: dict[Node, float] = {}
    free = count(0.5)

    def take_rows(node: Node) -> None:
        children = excerpt.children[node]
        half = (len(children) + 1) // 2
        for child in children[:half]:
            take_rows(child)
        if node in named or not children:
            middles[node] = next(free)
        for child in children[half:]:
            take_rows(child)
        if node not in middles:
            middles[node] = (middles[children[0]] + middles[children[-1]]) / 2

    take_rows(top)
    return middles


def _columns(
    excerpt: Excerpt, top: Node, texts: dict[Node, str], tests: dict[Node, str]
) -> dict[Node, tuple[float, float, float]]:
    """Return how far from the tree's start each node's link branches off, and its box's edges."""
    found = {}
    level, edge = [top], 0.0
    while level:
        trunk = edge + TRUNK
        room = max(text_width(tests[node]) for node in level) + 2 * PADDING
        near = trunk + room if tests[level[0]] else 0.0
        for node in level:
            far = near + (text_width(texts[node]) + 2 * PADDING if texts[node] else BOX_HEIGHT)
            found[node] = trunk, near, far
            edge = max(edge, far)
        level = [child for node in level for child in excerpt.children[node]]
    return found


def draw_network(
    source: Owner, ax: Axes | None = None, *, depth: int | None = None, subtree: int | None = None
) -> Axes:
    """Draw a CHREST network with matplotlib, and return the axes.

    It is scaled to fit ``ax``, or without one is drawn at its natural size in a new figure.
    ``source``, ``depth`` and ``subtree`` are as in :func:`save_network`.
    """
    excerpt = excerpt_of(source, depth=depth, subtree=subtree)
    if ax is None:
        from matplotlib import pyplot

        return _draw(pyplot.figure().add_axes((0, 0, 1, 1)), excerpt, resize=True)
    return _draw(ax, excerpt, resize=False)


def network_figure(
    source: Owner, *, depth: int | None = None, subtree: int | None = None
) -> Figure:
    excerpt = excerpt_of(source, depth=depth, subtree=subtree)
    return figure_of(_draw(Figure().add_axes((0, 0, 1, 1)), excerpt, resize=True))


def name_colours(excerpt: Excerpt) -> dict[Node, str]:
    """Colour the labels or responses, in the order of their text, so that each keeps its colour."""
    network = excerpt.network
    nodes = {node for node, depth in network.walk("verbal") if depth}
    if excerpt.link_kind == "association":
        nodes = {end for _, end in excerpt.links()}
    nodes |= {end for _, end in excerpt.action_links()}
    labels = sorted(nodes, key=network.contents)
    return {"verbal": GREY, **{node: COLOURS[n % len(COLOURS)] for n, node in enumerate(labels)}}


def _draw(ax: Axes, excerpt: Excerpt, *, resize: bool) -> Axes:
    actions = list(excerpt.action_links())
    weights = {node: actions_in_words(excerpt.network, node) for node, _ in actions}
    layout = TreeLayout(excerpt, [*excerpt.links(), *actions], weights.values())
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
    for node, end in actions:
        path = Path(layout.link(node, end), _NAMING_LINK)
        ax.add_artist(PathPatch(path, fill=False, color=colours[end], lw=0.8 * scale))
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
    for node, text in weights.items():
        write(*layout.weights_at(node), text, "right", "#333333")
    if excerpt.note:
        write(MARGIN, layout.height + NOTE_HEIGHT / 4, excerpt.note, "left")
    return ax
