"""Renders documents in the terminal: whole, or as a summary that fits one screen."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from chrest_sim.core.model.participant import State, StateTable, StateTree
from chrest_sim.views.documents.blocks import (
    Block,
    Heading,
    Paragraph,
    Priority,
    Table,
    Verbatim,
    visible,
)
from chrest_sim.views.documents.simulation import cell, tree_lines
from chrest_sim.views.documents.wording import COLUMNS

LINES, MOST_ROWS = 40, 20
GAP, NARROW_GAP = 3, 2


def terminal(**options: Any) -> Console:
    """Return a console that shows text as it is, so that no name is taken for markup."""
    return Console(markup=False, emoji=False, highlight=False, **options)


def print_blocks(blocks: Sequence[Block], console: Console | None = None) -> None:
    console = console or terminal()
    for index, block in enumerate(visible(blocks)):
        if isinstance(block, Table):
            _print_table(console, block)
            continue
        if index and isinstance(block, Heading):
            console.print()
        style = "bold" if isinstance(block, Heading) else ""
        console.print(block.text, style=style, soft_wrap=isinstance(block, Verbatim))


def _print_table(console: Console, table: Table) -> None:
    layouts = {gap: table.parts(console.width + gap, gap) for gap in (GAP, NARROW_GAP)}
    gap = min(layouts, key=lambda each: len(layouts[each]))
    for index, part in enumerate(layouts[gap]):
        if index:
            console.print()
        console.print(drawn(part, gap))


def drawn(table: Table, gap: int = GAP) -> RichTable:
    shown = RichTable(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap - 2, 0, 1)
    )
    for index, name in enumerate(table.header):
        shown.add_column(name, justify="left" if index < table.labels else "right", overflow="fold")
    for row in table.rows:
        shown.add_row(*row)
    return shown


def as_text(blocks: Sequence[Block]) -> str:
    """Return what a terminal of the usual width would show."""
    text = io.StringIO()
    print_blocks(blocks, terminal(file=text, width=COLUMNS))
    return text.getvalue()


def summary(blocks: Sequence[Block], closing: Sequence[Block] = ()) -> list[Block]:
    """Return the blocks of highest priority that fit one screen, with the closing ones.

    Among those of equal priority, the sections take turns. The answer's tables are cut last.
    """
    whole = visible(blocks)
    ranks, turns = {}, Counter[int]()
    for index, block in enumerate(whole):
        if isinstance(block, Heading):
            turns.clear()
        if block.priority < Priority.DETAIL:
            turns[block.priority] += 1
            ranks[index] = block.priority, turns[block.priority]
    order = sorted(ranks, key=ranks.__getitem__)
    needed = sum(priority == Priority.ANSWER for priority, _ in ranks.values())
    budgets = [(count, MOST_ROWS) for count in range(min(len(order), needed + LINES), needed, -1)]
    budgets += [(needed, rows) for rows in range(MOST_ROWS, 0, -1)]
    for count, rows in budgets:
        chosen = (whole[index] for index in sorted(order[:count]))
        shown = visible(b.shortened(rows) if isinstance(b, Table) else b for b in chosen)
        if count < len(order):
            shown.append(Paragraph("More is left out here, which --details shows."))
        if as_text([*shown, *closing]).count("\n") <= LINES:
            break
    return [*shown, *closing]


def print_state(state: State) -> None:
    console = terminal()
    for part in state:
        console.print(f"\n{part.title}", style="bold")
        console.print(part_in_terminal(part))


def part_in_terminal(part: StateTable | StateTree) -> RenderableType:
    if isinstance(part, StateTree):
        lines = []
        for line, branch in zip(tree_lines(part.branches), part.branches, strict=True):
            old = "bold cyan" if branch.visited else ""
            lines.append(Text(line, "bold reverse" if branch.new else old))
        return Text("\n", overflow="fold").join(lines)
    if not part.rows:
        return Text("(none yet)")
    table = RichTable(
        box=None, pad_edge=False, show_header=any(part.columns), header_style="underline"
    )
    for index, column in enumerate(part.columns):
        numeric = all(not isinstance(row[index], str) for row in part.rows)
        table.add_column(Text(column), justify="right" if numeric else "left", overflow="fold")
    for row in part.rows:
        table.add_row(*(Text(cell(value)) for value in row))
    return table
