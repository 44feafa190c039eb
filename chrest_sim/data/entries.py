"""What one cell of a table can hold. An empty one holds empty text."""

import datetime
import re
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any, TypeAlias
from unicodedata import normalize

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Bools
from chrest_sim.data.spelling import is_number, label_key, number

RAGGED = ""
"""The name of the column that marks each line that has too many or too few fields."""
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|Err:\d{3}")


@attrs.frozen
class Fault:
    """A cell that is refused if it is ever read."""

    cause: str


@attrs.frozen
class RaggedLine(Fault):
    """A line with too many or too few ``fields``."""

    fields: tuple[str, ...]


@attrs.frozen
class Labelled:
    """A code with its value label, as SPSS stores one. A study may name either, or both."""

    code: "Entry"
    label: str
    is_shared: bool = False

    @property
    def in_full(self) -> str:
        return f"{self.label} ({text_of(self.code)})"

    def as_number(self) -> "Entry":
        """Stata's encode numbers texts such as 0.2 from 1, and keeps the texts as labels."""
        if is_number(self.label) and number(self.label, lambda: ".") != self.code:
            raise InputError(
                f"the code {text_of(self.code)} has the label {self.label}, and either could be "
                "the number. Save the column as plain numbers, without labels."
            )
        return self.code


Entry = str | float | tuple["Entry", ...] | Labelled | Fault
"""A number that was stored as one stays a number, so no decimal mark is applied to it."""

Column: TypeAlias = "pd.Categorical[Any]"


def entry_of(value: Any) -> Entry:
    """Take a cell as any reader gives it."""
    if isinstance(value, str):
        text = normalize("NFC", value.strip())
        is_error = text[:1] in "#E" and _SPREADSHEET_ERROR.fullmatch(text)
        return error_entry(text) if is_error else text
    if isinstance(value, Fault | Labelled):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(entry_of, np.ravel(np.array(value, object)))) or ""
    if pd.isna(value):
        return ""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return int(value) if isinstance(value, Integral) else _as_written(float(str(value)))


def _as_written(value: float) -> float:
    """Give 0.2 for 0.20000000298, which is 0.2 once stored in single precision.

    Programs widen such numbers without a trace. Single precision keeps six digits.
    """
    if not abs(value) < 1e6 or float(np.float32(value)) != value:
        return value
    short = float(f"{value:.6g}")
    return short if float(np.float32(short)) == value else value


def error_entry(error: str) -> Entry:
    if error == "#N/A":
        return ""
    return Fault(f"it holds the error {error}. Mend the formula, or empty the cell.")


def text_of(entry: Entry) -> str:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, tuple):
        return f"[{', '.join(map(text_of, entry))}]"
    if isinstance(entry, Labelled):
        return entry.in_full if entry.is_shared else entry.label
    if isinstance(entry, Fault):
        return entry.cause
    return str(entry).removesuffix(".0")


def as_texts(values: Iterable[Any]) -> list[str]:
    return [text_of(entry_of(each)) for each in values]


def texts_of(entry: Entry) -> list[str]:
    """Return all that a study may call it."""
    if isinstance(entry, Labelled):
        return [entry.in_full, entry.label, text_of(entry.code)]
    return [text_of(entry)]


def crossed_labels(entries: Iterable[Entry]) -> dict[str, tuple[Labelled, Labelled]]:
    """Return each name that is one value's label and another's code, with those two values."""
    labelled = [each for each in entries if isinstance(each, Labelled)]
    by_code = {label_key(text_of(each.code)): each for each in labelled}
    pairs = [(each, by_code.get(label_key(each.label), each)) for each in labelled]
    return {label_key(one.label): (one, other) for one, other in pairs if one.code != other.code}


def categorised(values: Any) -> Column:
    """Hold each distinct entry once, so that the work on a million rows is mostly indexing."""
    if not isinstance(values, pd.Series):
        values = pd.Series(values, dtype=object)
    try:
        codes, distinct = pd.factorize(values.to_numpy())
    except TypeError:  # Lists cannot be hashed.
        codes, distinct = pd.factorize(values.map(entry_of).to_numpy())
    found = [*map(entry_of, distinct), *([""] if (codes < 0).any() else [])]
    return column_of(found).take(codes)


def column_of(values: Collection[Any]) -> Column:
    """Its categories are the values as they are, in the order in which they first occur."""
    return coded(*pd.factorize(np.fromiter(values, object, len(values))))


def coded(codes: Any, categories: Any) -> Column:
    """Return the categories at these positions, of which -1 is none."""
    index = pd.Index(categories, dtype=object, tupleize_cols=False)
    return pd.Categorical.from_codes(codes, index)


def holding(values: Column, test: Callable[[str], bool]) -> Bools:
    found = [test(text_of(each)) for each in values.categories]
    return np.array([*found, False], dtype=bool).take(values.codes)
