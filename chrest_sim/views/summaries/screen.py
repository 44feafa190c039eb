"""Fits a summary to one screen, by showing fewer of whatever there are many of."""

import io
from collections.abc import Callable, Iterable, Sequence

from chrest_sim.views.terminal.printing import print_sections, terminal
from chrest_sim.views.terminal.shell import command_line
from chrest_sim.views.text.formatting import Section

LINES, COLUMNS = 40, 80
Summary = Callable[[int, int], Sequence[Section]]
"""Takes the most rows of a main table, and the most of anything else."""
Step = tuple[Sequence[object], str]
"""The words after ``chrest-sim``, and what they are for."""


def fitted(summary: Summary) -> Sequence[Section]:
    """Detail gives way first, and then the main table."""
    budgets = [(16, n) for n in (16, 8, 6, 4, 3, 2)] + [(n, 1) for n in (16, 12, 8, 6, 4, 2, 1)]
    for rows, others in budgets:
        console, sections = terminal(), summary(rows, others)
        console.file, console.width = (text := io.StringIO()), COLUMNS
        print_sections([], sections, console)
        if text.getvalue().count("\n") <= LINES:
            break
    return sections


def print_summary(summary: Summary) -> None:
    print_sections([], fitted(summary))


def words(title: str, *paragraphs: str) -> Section:
    return Section(title, "\n".join(filter(None, paragraphs)), [], [])


def flowing(start: str, items: Iterable[str]) -> str:
    """Fill lines with a list, breaking none of its items."""
    lines = [start]
    for item in (f"{each}," for each in items):
        if len(lines[-1]) + len(item) >= COLUMNS:
            lines.append(" ")
        lines[-1] += f" {item}"
    return "\n".join(lines).removesuffix(",")


def more(count: int, shown: int, what: str) -> str:
    return f"--details has {count - shown:,} more {what}." if count > shown else ""


def next_steps(*steps: Step) -> Section:
    lines = []
    for command, purpose in steps:
        explained = command_line(command, purpose)
        lines.append(explained if len(explained) < COLUMNS else command_line(command))
    return words("Next", *lines)
