"""Places a network on the page, in points, so that nothing overlaps.

The visual tree grows from the left and the verbal tree from the right, with a column for each
depth. Every leaf has a row of its own, and so has every node with a naming link: the link runs
along that row to the gap between the trees, and so crosses no label. A lone tree grows
from the left, and its association links turn back in the gap.
"""

from collections.abc import Collection

import attrs
from rich.cells import cell_len

from chrest_sim.theories.chrest.graph.network import Node, as_chunk, as_text
from chrest_sim.views.network.excerpt import Excerpt, Links

FONT_SIZE = 8.0
CHARACTER = 0.61 * FONT_SIZE  # of a monospaced font
ROW = 19.0
BOX_HEIGHT = 14.0
PADDING = 4.0
TRUNK = 11.0
MARGIN = 12.0

Point = tuple[float, float]


@attrs.frozen
class Place:
    """A node's box, from ``left`` to ``right`` around ``y``, and the link that leads to it."""

    node: Node
    left: float
    right: float
    y: float
    text: str
    link: tuple[Point, ...]
    test: str
    test_at: Point

    @property
    def is_root(self) -> bool:
        return isinstance(self.node, str)

    @property
    def below(self) -> Point:
        """Where a root's modality is written."""
        return (self.left + self.right) / 2, self.y + BOX_HEIGHT

    def moved(self, origin: float, direction: int, down: float) -> "Place":
        def move(point: Point) -> Point:
            return origin + direction * point[0], point[1] + down

        left, right = sorted(origin + direction * x for x in (self.left, self.right))
        return attrs.evolve(
            self,
            left=left,
            right=right,
            y=self.y + down,
            link=tuple(map(move, self.link)),
            test_at=move(self.test_at),
        )


@attrs.frozen
class Placement:
    """``gap`` is where the visual tree ends and the verbal one begins."""

    places: dict[Node, Place]
    gap: tuple[float, float]
    width: float
    height: float

    def with_note(self, note: str) -> tuple[float, float]:
        """Return the width and height, with room for any note below."""
        return max(self.width, text_width(note) + 2 * MARGIN), self.height + (ROW if note else 0)

    def link(self, node: Node, target: Node) -> list[Point]:
        """Return a line to the gap, the three points of a curve in it, and a line on."""
        start, end = self.places[node], self.places[target]
        (left, right), middle = self.gap, sum(self.gap) / 2
        onward = [(middle, start.y), (middle, end.y), (right, end.y), (end.left, end.y)]
        if end.right <= left:
            turn = left + (right - left) * (0.2 + abs(end.y - start.y) / self.height)
            onward = [(turn, start.y), (turn, end.y), (left, end.y), (end.right, end.y)]
        return [(start.right, start.y), (left, start.y), *onward]

    def arrowhead(self, target: Node) -> list[Point]:
        """Return the corners of the tip of an association link."""
        x, y = self.places[target].right, self.places[target].y
        return [(x, y), (x + 6, y - 2.5), (x + 6, y + 2.5)]


def text_width(text: str) -> float:
    return cell_len(text) * CHARACTER


def lay_out(excerpt: Excerpt, links: Links, *, numbered: bool = False) -> Placement:
    """Lay out an excerpt with room for these naming or association links."""
    (top, *labels), named = excerpt.tops, {end for link in links for end in link}
    texts = {node: _text(excerpt, node, numbered) for node in excerpt.children}
    visual, visual_size = _tree(excerpt, top, named, ROW, texts)
    verbal, verbal_size = (
        _tree(excerpt, labels[0], named, 2 * ROW, texts) if labels else ([], (0, 0))
    )
    height = max(visual_size[1], verbal_size[1]) + 2 * MARGIN
    left = MARGIN + visual_size[0] + (PADDING if labels else 3 * PADDING)
    right = left + min(30 + height / 10, 200)
    width = right + verbal_size[0] + MARGIN
    places = [
        *(place.moved(MARGIN, 1, (height - visual_size[1]) / 2) for place in visual),
        *(place.moved(width - MARGIN, -1, (height - verbal_size[1]) / 2) for place in verbal),
    ]
    return Placement({place.node: place for place in places}, (left, right), width, height)


def _text(excerpt: Excerpt, node: Node, numbered: bool) -> str:
    if isinstance(node, str):
        return ""
    hidden, image = excerpt.hidden_below[node], as_chunk(excerpt.network.image(node))
    text = f"#{node} {image}" if numbered else image
    return f"{text} +{hidden}" if hidden else text


def _tree(
    excerpt: Excerpt, top: Node, named: Collection[Node], row: float, texts: dict[Node, str]
) -> tuple[list[Place], Point]:
    """Return one tree's places, growing rightwards from 0, and its width and height."""
    ys: dict[Node, float] = {}
    rows = 0

    def take_rows(node: Node) -> None:
        nonlocal rows
        children = excerpt.children[node]
        half = (len(children) + 1) // 2
        for child in children[:half]:
            take_rows(child)
        if node in named or not children:
            ys[node], rows = (rows + 0.5) * row, rows + 1
        for child in children[half:]:
            take_rows(child)
        if node not in ys:
            ys[node] = (ys[children[0]] + ys[children[-1]]) / 2

    take_rows(top)
    places: list[Place] = []
    level: list[tuple[Node, Place | None]] = [(top, None)]
    edge = 0.0
    while level:
        tests = {node: as_text(excerpt.network.test(node)) for node, _ in level}
        trunk = edge + TRUNK
        room = max(map(text_width, tests.values())) + 2 * PADDING
        left = trunk + room if any(tests.values()) else 0.0
        column = []
        for node, parent in level:
            y, text = ys[node], texts[node]
            start = [(parent.right, parent.y), (trunk, parent.y)] if parent else []
            link = (*start, (trunk, y), (left, y)) if tests[node] else ()
            right = left + (text_width(text) + 2 * PADDING if text else BOX_HEIGHT)
            above = (trunk + room / 2, y - 0.65 * FONT_SIZE)
            column.append(Place(node, left, right, y, text, link, tests[node], above))
        places += column
        edge = max(place.right for place in column)
        level = [(child, place) for place in column for child in excerpt.children[place.node]]
    return places, (edge, rows * row)
