"""What a cell can hold, and how numbers and labels are written."""

import datetime
import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any, TypeAlias
from unicodedata import normalize

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "<na>", "null"})

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:([.,' ])\d{3})+(?!\1))([.,])\d+(?:e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")
_FRACTION = re.compile(r"-?(?:0|[1-9]\d*)[.,]\d+(?:e[-+]\d+)?")


class AmbiguousNumberError(InputError):
    """A comma may mark thousands or decimals."""


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-").strip()


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def words_among(texts: Collection[str]) -> set[str]:
    """Return those that are not missing. Among other words, NULL is one, and NA among syllables."""
    others = {text for text in texts if not is_missing(text)}
    if not all(map(str.isalpha, others)):
        return others
    never = {"NaN"} if any(len(text) == 2 for text in others) else {"NaN", "NA"}
    return set(filter(str.isalpha, texts)) - never


def label_key(text: str) -> str:
    """Return what spellings of one label share: ``A`` and ``a``, or ``1``, ``1.0`` and ``1,0``."""
    return cased_key(text.casefold())


def cased_key(text: str) -> str:
    """The same, where letter case matters."""
    key = " ".join(_tidy(text).split())
    if not _FRACTION.fullmatch(key):
        return key
    # The participants 1.1 and 1.10 are two people.
    value = float(key := key.replace(",", "."))
    return f"{value:.15g}" if value.is_integer() or "e" in key else key


def label_text(text: str) -> str:
    """Return how a label is shown: as written, but a number in its plain form."""
    return label_key(text) if _FRACTION.fullmatch(_tidy(text).casefold()) else text


def decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the mark that these numbers use, if any shows it and none disagrees."""
    found = (_DECIMAL.fullmatch(text) for text in texts if not _EITHER.fullmatch(text))
    marks = {each[2] for each in found if each}
    return marks.pop() if len(marks) == 1 else None


def number(text: str, mark: Callable[[], str | None] = lambda: None) -> float:
    """Read a finite number. ``mark`` is asked for the decimal mark only of one like 1,234."""
    plain = text if text.isascii() and "E" not in text else _tidy(text).casefold()
    if _EITHER.fullmatch(plain):
        decimal = mark()
        if decimal is None and "," in plain:
            whole, fraction = plain.replace(",", ""), plain.replace(",", ".")
            raise AmbiguousNumberError(f"{text!r} could be {whole} or {fraction}.")
        plain = plain.replace("." if decimal == "," else ",", "")
    elif (found := _DECIMAL.fullmatch(plain) or _GROUPED.fullmatch(plain)) and found[1]:
        plain = plain.replace(found[1], "")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{text!r} is not a number.")
    return value


def is_number(text: str) -> bool:
    try:
        number(text, lambda: ".")
    except InputError:
        return False
    return True


def ordinal(text: str) -> int | None:
    """Return the only number in a name such as ``run-01``."""
    found = re.fullmatch(r"(?:\D*[^\W\d]\D*)?([0-9]{1,15})(?:[^\W\d]\D*)?", text)
    return int(found[1]) if found else None


def as_toml(value: str | Iterable[str]) -> str:
    """Write text, or a list of it, as a study file takes it. One value stands for a list."""
    if not isinstance(value, str):
        texts = list(map(as_toml, value))
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
    if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", value):
        return value
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def as_toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else as_toml(name)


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
    """A code with its value label, as SPSS stores one. A study may name either, or both."""

    code: "Entry"
    label: str
    is_shared: bool = False

    @property
    def in_full(self) -> str:
        return f"{self.label} ({text_of(self.code)})"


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
    return int(value) if isinstance(value, Integral) else _as_written(float(str(value)))


def _as_written(number: float) -> float:
    """Give 0.2 for 0.20000000298, which is 0.2 once stored in single precision.

    Programs widen such numbers without a trace. Single precision keeps six digits.
    """
    if not abs(number) < 1e6 or float(np.float32(number)) != number:
        return number
    short = float(f"{number:.6g}")
    return short if float(np.float32(short)) == number else number


def error_entry(error: str) -> Fault:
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


def texts_of(entry: Entry) -> list[str]:
    """Return all that a study may call it."""
    if isinstance(entry, Labelled):
        return [entry.in_full, entry.label, text_of(entry.code)]
    return [text_of(entry)]


def crossed_labels(entries: Iterable[Entry]) -> dict[str, tuple[Labelled, Labelled]]:
    """Return each name that is one value's label and another's code, with those two values."""
    labelled = [each for each in entries if isinstance(each, Labelled)]
    by_code = {label_key(text_of(each.code)): each for each in labelled}
    return {
        name: (each, by_code[name])
        for each in labelled
        if (name := label_key(each.label)) in by_code and by_code[name].code != each.code
    }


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
