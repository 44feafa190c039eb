"""A table of text that knows the file and line of every row.

A column holds each distinct text once, so the work on a million rows is mostly indexing.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import NoReturn, Self, TypeVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, look_up, plain, within
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.tasks.data.spelling import (
    AmbiguousNumberError,
    decimal_mark,
    is_missing,
    label_key,
    label_text,
    number,
)

T = TypeVar("T")
NONE = -1
"""The code of a missing label."""


@attrs.frozen(eq=False)
class Column:
    """Each row's position among the ``texts``."""

    codes: Ints
    texts: Sequence[str]

    @classmethod
    def constant(cls, text: str, rows: int) -> Self:
        return cls(np.zeros(rows, dtype=np.int32), [text])

    @classmethod
    def join(cls, parts: Sequence["Column"]) -> Self:
        firsts = np.cumsum([0, *(len(part.texts) for part in parts)])
        codes = [part.codes + first for part, first in zip(parts, firsts, strict=False)]
        return cls(np.concatenate(codes), [text for part in parts for text in part.texts])

    def __getitem__(self, row: int) -> str:
        return self.texts[self.codes[row]] if self.codes[row] != NONE else ""

    def where(self, test: Callable[[str], bool]) -> Bools:
        return np.array([*map(test, self.texts)], dtype=bool)[self.codes]


def combinations(columns: Iterable[Ints], rows: int) -> tuple[Ints, Ints]:
    """Number distinct combinations as they occur. Return each row's, and each one's first row."""
    codes = np.zeros(rows, dtype=np.int64)
    for column in columns:
        codes = pd.factorize(codes * (int(column.max(initial=0)) + 2) + column + 1)[0]
    return codes, np.unique(codes, return_index=True)[1]


@attrs.frozen(eq=False, slots=False)
class Table:
    """A column whose name occurs twice is None. ``decimal`` is the mark, if the user stated it."""

    columns: dict[str, Column | None]
    files: Column
    lines: Ints
    decimal: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def join(cls, parts: Sequence["Table"], decimal: str | None) -> "Table":
        """Stack tables. A column that one of them lacks is empty there."""
        spellings = {plain(name): name for part in reversed(parts) for name in part.columns}
        by_name = [{plain(name): each for name, each in part.columns.items()} for part in parts]
        columns: dict[str, Column | None] = {}
        for key, name in spellings.items():
            pieces = [
                found.get(key, Column.constant("", len(part)))
                for found, part in zip(by_name, parts, strict=True)
            ]
            whole = [piece for piece in pieces if piece is not None]
            columns[name] = Column.join(whole) if len(whole) == len(pieces) else None
        lines = np.concatenate([part.lines for part in parts])
        return cls(columns, Column.join([part.files for part in parts]), lines, decimal)

    @property
    def name(self) -> str:
        first, *others = dict.fromkeys(self.files.texts)
        return f"{first} and {len(others):,} more" if others else first

    def rows(self, rows: Bools | Ints) -> "Table":
        columns = {k: c and Column(c.codes[rows], c.texts) for k, c in self.columns.items()}
        files = Column(self.files.codes[rows], self.files.texts)
        return Table(columns, files, self.lines[rows], self.decimal)

    def place(self, row: int) -> str:
        return f"{self.files[row]}, line {self.lines[row]}"

    def refuse(self, rows: Bools, cause: Callable[[int], str]) -> None:
        """Refuse the first of these rows, if there is one."""
        for row in np.flatnonzero(rows)[:1]:
            self.refuse_row(int(row), cause(int(row)))

    def refuse_row(self, row: int, cause: str) -> NoReturn:
        raise InputError(f"{self.place(row)}: {cause}")

    def column(self, name: str) -> Column:
        with within(self.name):
            column = look_up(name, self.columns, "column")
            if column is None:
                raise InputError(f"Several columns are named {name!r}. Give a range with only one.")
        return column

    def converted(self, name: str, convert: Callable[[str], T]) -> tuple[Ints, list[T]]:
        """Convert each text that occurs, once. Return each row's position among the results."""
        column = self.column(name)
        codes, used = pd.factorize(column.codes)
        results = []
        for code in used.tolist():
            try:
                results.append(convert(column.texts[code]))
            except InputError as error:
                self.refuse_row(int(np.argmax(column.codes == code)), f"column {name!r}: {error}")
        return codes, results

    def labels(self, name: str) -> Column:
        """Return a column in which the spellings of a label are one, and a missing one is NONE."""
        spellings: dict[str, tuple[int, str]] = {}

        def code(text: str) -> int:
            if is_missing(text):
                return NONE
            return spellings.setdefault(label_key(text), (len(spellings), label_text(text)))[0]

        rows, codes = self.converted(name, code)
        return Column(np.array(codes, int)[rows], [text for _, text in spellings.values()])

    def required_labels(self, name: str) -> Column:
        labels = self.labels(name)
        self.refuse(labels.codes == NONE, lambda _: f"column {name!r} is empty. Fill it in.")
        return labels

    def numbers(self, name: str, *, percentages: bool | None = None) -> Floats:
        """Return a column with NaN where it is empty.

        Unless ``percentages`` is None, 78% is read as 0.78, and if it is True, so is 78.
        """
        texts = self.column(name).texts
        mark = cache(lambda: self.decimal or decimal_mark(texts) or self._decimal_elsewhere)

        def value(text: str) -> float:
            if is_missing(text) or text.casefold() in ("none", "-", "."):
                return math.nan
            if percentages or (percentages is not None and text.endswith("%")):
                return number(text.removesuffix("%").strip(), mark) / 100
            try:
                return number(text, mark)
            except InputError as error:
                unsure = isinstance(error, AmbiguousNumberError)
                cure = "Give the table's decimal: ',' or '.'." if unsure else "Correct or empty it."
                raise InputError(f"{error} {cure}") from None

        rows, values = self.converted(name, value)
        return np.array(values, dtype=float)[rows]

    @cached_property
    def _decimal_elsewhere(self) -> str | None:
        return decimal_mark(t for column in self.columns.values() if column for t in column.texts)
