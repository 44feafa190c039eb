"""The parts of which a document is made. Their text is plain, and never markup."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import ClassVar

import attrs
from rich.cells import cell_len


class Priority(IntEnum):
    """A summary always has the answer, then caveats and support while they fit, and no detail."""

    ANSWER = 0
    CAVEAT = 1
    SUPPORT = 2
    DETAIL = 3


@attrs.frozen
class Paragraph:
    """Some prose. One that is empty is not shown."""

    tag: ClassVar[str] = "p"
    text: str
    priority: Priority = Priority.DETAIL


@attrs.frozen
class Heading(Paragraph):
    """It is shown wherever something under it is."""

    tag: ClassVar[str] = "h3"
    priority: Priority = Priority.ANSWER


class Verbatim(Paragraph):
    """Lines that must not be wrapped, such as commands to copy."""

    tag: ClassVar[str] = "pre"


@attrs.frozen
class Table:
    """The first ``labels`` columns name the rows. A summary has only the first ``brief`` columns.

    A column whose cells are all empty is not shown.
    """

    tag: ClassVar[str] = "table"
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    priority: Priority = Priority.DETAIL
    labels: int = 1
    brief: int | None = None

    def widths(self, gap: int) -> list[int]:
        return [
            gap + max(cell_len(line) for cell in column for line in cell.split("\n"))
            for column in zip(self.header, *self.rows, strict=True)
        ]

    def parts(self, room: int, gap: int) -> list["Table"]:
        """Divide the columns among tables that each fit the room, so that no number is cut."""
        widths = self.widths(gap)
        filled = [n for n in range(len(widths)) if any(row[n] for row in self.rows)]
        labels = [n for n in filled if n < self.labels]
        parts = [labels]
        for column in filled[len(labels) :]:
            if parts[-1] != labels and sum(widths[n] for n in [*parts[-1], column]) > room:
                parts.append(labels)
            parts[-1] = [*parts[-1], column]
        tables = ([[row[n] for n in part] for row in (self.header, *self.rows)] for part in parts)
        return [Table(header, rows, labels=len(labels)) for header, *rows in tables]

    def shortened(self, most_rows: int) -> "Table":
        header = self.header[: self.brief]
        rows = [row[: self.brief] for row in self.rows[:most_rows]]
        if hidden := len(self.rows) - len(rows):
            rows.append([f"and {hidden:,} more", *("" for _ in header[1:])])
        return attrs.evolve(self, header=header, rows=rows)


Block = Paragraph | Table | str
"""A bare string is a paragraph of detail."""


def paragraphs(texts: Iterable[str], priority: Priority) -> list[Block]:
    return [Paragraph(text, priority) for text in texts]


def demoted(block: Block) -> Block:
    """Make a part of an answer into a caveat, which a summary shows only if it has room."""
    if isinstance(block, str | Heading) or block.priority != Priority.ANSWER:
        return block
    return attrs.evolve(block, priority=Priority.CAVEAT)


def visible(blocks: Iterable[Block]) -> list[Paragraph | Table]:
    """Leave out what is empty, and the headings that then have nothing under them."""
    typed = (Paragraph(each) if isinstance(each, str) else each for each in blocks)
    full = [each for each in typed if (each.rows if isinstance(each, Table) else each.text)]
    return [
        each
        for each, following in zip(full, [*full[1:], Heading("")], strict=False)
        if not (isinstance(each, Heading) and isinstance(following, Heading))
    ]
