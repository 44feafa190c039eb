"""What one cell of a table can hold. An empty one holds empty text."""

import datetime
import re
from numbers import Integral, Real
from typing import Any, TypeAlias
from unicodedata import normalize

import attrs
import numpy as np
import pandas as pd

_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|Err:\d{3}")


@attrs.frozen
class Fault:
    """A cell that is refused if it is ever read."""

    cause: str


@attrs.frozen
class Misfit(Fault):
    """A line with too many or too few ``fields``."""

    fields: tuple[str, ...]


@attrs.frozen
class Labelled:
    """A code with its value label, as SPSS stores one. A study may name either."""

    code: "Entry"
    label: str


Entry = str | float | tuple["Entry", ...] | Labelled | Fault
"""A number that was stored as one stays a number, so no decimal mark is applied to it."""

Column: TypeAlias = "pd.Categorical[Any]"


def entry_of(value: Any) -> Entry:
    """Take a cell as any reader gives it."""
    if isinstance(value, str):
        text = normalize("NFC", value.strip())
        return error_entry(text) if _SPREADSHEET_ERROR.fullmatch(text) else text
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
    return int(value) if isinstance(value, Integral) else float(str(value))


def error_entry(error: str) -> Fault:
    return Fault(f"it holds the error {error}. Mend the formula, or empty the cell.")


def text_of(entry: Entry) -> str:
    if isinstance(entry, str):
        return entry
    if isinstance(entry, tuple):
        return f"[{', '.join(map(text_of, entry))}]"
    if isinstance(entry, Labelled | Fault):
        return entry.label if isinstance(entry, Labelled) else entry.cause
    return str(entry).removesuffix(".0")


def texts_of(entry: Entry) -> list[str]:
    """Return all that a study may call it."""
    return [entry.label, text_of(entry.code)] if isinstance(entry, Labelled) else [text_of(entry)]


def categorised(values: "pd.Series[Any]") -> Column:
    """Hold each distinct entry once, so that the work on a million rows is mostly indexing."""
    try:
        codes, distinct = pd.factorize(values.to_numpy())
    except TypeError:  # Lists cannot be hashed.
        codes, distinct = pd.factorize(values.map(entry_of).to_numpy())
    found = [*map(entry_of, distinct), *[""] * bool((codes < 0).any())]
    merged, entries = pd.factorize(np.fromiter(found, object, len(found)))
    return coded(merged[codes], entries)


def coded(codes: Any, categories: Any) -> Column:
    """Return the categories at these positions, of which -1 is none."""
    index = pd.Index(categories, dtype=object, tupleize_cols=False)
    return pd.Categorical.from_codes(codes, index)
