"""A participant's state as text. It knows no theory, only tables and trees."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from chrest_sim.core.model.participant import Branch, StateTable, StateTree
from chrest_sim.views.text.formatting import number

NEW_MARK = "◀ new"
VISITED_MARK = "●"


def cell(value: str | float) -> str:
    return number(value) if isinstance(value, float) else str(value)


def tree_lines(branches: Sequence[Branch]) -> list[str]:
    """Return a line per branch. The marks are characters, so they need no colour."""
    lines: list[str] = []
    # Read from the bottom, a depth is open while a later sibling is still to be joined.
    open_depths: set[int] = set()
    for branch in reversed(branches):
        guides = "".join("│  " if d in open_depths else "   " for d in range(1, branch.depth))
        if branch.depth:
            guides += "├" if branch.depth in open_depths else "└"
            guides += f"{VISITED_MARK if branch.visited else '─'} "
        open_depths = {depth for depth in open_depths if depth < branch.depth} | {branch.depth}
        lines.append(f"{guides}{branch.label}{f'  {NEW_MARK}' if branch.new else ''}")
    return lines[::-1]


def part_in_terminal(part: StateTable | StateTree) -> RenderableType:
    if isinstance(part, StateTree):
        styles = (
            "bold reverse" if b.new else "bold cyan" if b.visited else "" for b in part.branches
        )
        lines = map(Text, tree_lines(part.branches), styles)
        return Text("\n", overflow="fold").join(lines)
    if not part.rows:
        return Text("(none yet)")
    table = Table(box=None, pad_edge=False, show_header=any(part.columns), header_style="underline")
    for index, column in enumerate(part.columns):
        numeric = all(not isinstance(row[index], str) for row in part.rows)
        table.add_column(Text(column), justify="right" if numeric else "left", overflow="fold")
    for row in part.rows:
        table.add_row(*(Text(cell(value)) for value in row))
    return table
