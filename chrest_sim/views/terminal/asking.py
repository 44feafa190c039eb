"""Puts the questions of a draft to the user, in a terminal."""

import re

import attrs
from rich.console import Console

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt, printable
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.spec import ExperimentSpec, TableSpec, TaskSpec
from chrest_sim.data.structuring import structured
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.toml_text import lone_or_list, parsed, toml_pair
from chrest_sim.views.documents.blocks import Table
from chrest_sim.views.terminal.printing import print_blocks

ROWS, COLUMNS, LONGEST_CELL = 4, 16, 20


@attrs.define
class Asker:
    """It shows a few rows before its first question. Once input has ended, it asks no more."""

    console: Console
    has_begun: bool = False
    has_ended: bool = False

    def __call__(self, issue: Issue, table: DataTable) -> Reply | None:
        if self.has_ended:
            return None
        if not self.has_begun:
            self._show_rows(table)
            self.has_begun = True
        prompt = self._put(issue)
        while True:
            try:
                return _understood(self.console.input(prompt, markup=False).strip(), issue)
            except InputError as error:
                self.console.print(str(error))
            except EOFError:
                self.has_ended = True
                self.console.print()
                return None

    def _show_rows(self, table: DataTable) -> None:
        names = table.names[:COLUMNS]
        rows = [[table.text_at(n, row) for n in names] for row in range(min(ROWS, len(table)))]
        header, *cut = [[printable(cell)[:LONGEST_CELL] for cell in row] for row in (names, *rows)]
        print_blocks([f"{table.title} begins:", Table(header, cut, labels=0)], self.console)

    def _put(self, issue: Issue) -> str:
        """Show a question with its replies, and return the prompt."""
        self.console.print(f"\n{printable(issue.cause)}", style="bold")
        has_example = issue.support == "example"
        for number, reply in enumerate(issue.replies, start=1):
            lines = "; ".join(toml_pair(key, value) for _, key, value in reply.settings())
            self.console.print(printable(f"  {number}. If {reply.meaning}: {lines}"))
        if issue.columns:
            self.console.print(printable(f"  Columns: {', '.join(issue.columns)}"))
        key = next(iter(issue.replies[0].lines))
        own = "the names of columns" if issue.columns else f"your own value of {key}"
        enter = (
            "Enter leaves it for later" if has_example else "Enter takes 1, ? leaves it for later"
        )
        self.console.print(f"Type a number or {own}. {enter}.", style="dim")
        return "> "


def _understood(typed: str, issue: Issue) -> Reply | None:
    first = issue.replies[0]
    if typed == "?" or (not typed and issue.support == "example"):
        return None
    if typed in ["", *(str(n + 1) for n in range(len(issue.replies)))]:
        return issue.replies[int(typed or 1) - 1]
    key = next(iter(first.lines))
    if re.match(r"\w+\s*=", typed):
        lines = parsed(typed, "Your answer")
    elif not issue.columns or typed[0] in '["':
        lines = parsed(f"{key} = {typed}", "Your answer")
    else:
        words = [typed] if typed in issue.columns else typed.split("," if "," in typed else None)
        names = [as_spelt(each.strip(), issue.columns, "column") for each in words]
        key = "features" if names[1:] and key == "feature_string" else key
        lines = {key: lone_or_list(names)}
    offered = (each for each in issue.replies if lines.keys() & each.lines.keys())
    section = next(offered, first).section
    kind = {"tables": TableSpec, "experiment": ExperimentSpec}.get(section.split(".")[0], TaskSpec)
    structured({"measure": ""} | lines if kind is TaskSpec else lines, kind)
    return Reply("", lines, section)
