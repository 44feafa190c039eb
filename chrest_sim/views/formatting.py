"""Numbers and tables as every terminal view shows them."""

import math
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

Column = tuple[str, Sequence[str]]
GAP = 3


def terminal(*, stderr: bool = False) -> Console:
    """Return a console that shows text as it is, so that no name is taken for markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _decimals(value: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def number(value: float, digits: int = 4) -> str:
    """Show at least this many significant digits."""
    if 0 < abs(value) < 1e-4:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{_decimals(value, digits)}f}"


def estimate(value: float, se: float | None) -> str:
    """Show a value to the second digit of its standard error, if that is more than rounding."""
    if se is None or se <= 1e-9 * abs(value):
        return number(value)
    decimals = _decimals(se, 2)
    return f"{value:,.{decimals}f} ± {se:,.{decimals}f}"


def parameter(value: Any) -> str:
    """Show a parameter's value, of whichever kind."""
    if isinstance(value, list | tuple):
        return ",".join(f"{weight:.3f}" for weight in value)
    if isinstance(value, float):
        return f"{value:.{min(_decimals(value, 4), 4)}f}"
    return "equal" if value is None else str(value)


def heading(console: Console, title: str, note: str = "") -> None:
    console.print()
    console.print(title, style="bold")
    if note:
        console.print(note)


def blank_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def print_columns(
    console: Console,
    labels: Sequence[Column],
    columns: Sequence[Column],
    if_room: Sequence[Column] = (),
) -> None:
    """Print a table. What does not fit goes in a further one, so that no number is cut short."""
    room = console.width + GAP - sum(map(_width, labels))
    if sum(map(_width, [*columns, *if_room])) <= room:
        columns = [*columns, *if_room]
    parts: list[list[Column]] = [[]]
    for column in columns:
        if parts[-1] and sum(map(_width, [*parts[-1], column])) > room:
            parts.append([])
        parts[-1].append(column)
    for index, part in enumerate(parts):
        table = blank_table()
        for header, _ in labels:
            table.add_column(header, overflow="fold")
        for header, _ in part:
            table.add_column(header, justify="right", overflow="fold")
        for row in zip(*(cells for _, cells in (*labels, *part)), strict=True):
            table.add_row(*row)
        if index:
            console.print()
        console.print(table)


def _width(column: Column) -> int:
    header, cells = column
    return GAP + max(map(cell_len, (*header.splitlines(), *cells)))
