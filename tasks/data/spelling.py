"""Numbers and labels, however they are written."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable

from chrest_sim.core.errors import InputError

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "<na>", "null"})

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:([.,' ])\d{3})+(?!\1))([.,])\d+(?:e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")
_FRACTION = re.compile(r"-?(?:0|[1-9]\d*)[.,]\d+(?:e[-+]\d+)?")


class AmbiguousNumberError(InputError):
    """A comma may mark thousands or decimals."""


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-").casefold().strip()


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def label_key(text: str) -> str:
    """Return what spellings of one label share: ``A`` and ``a``, or ``1``, ``1.0`` and ``1,0``."""
    key = " ".join(_tidy(text).split())
    if not _FRACTION.fullmatch(key):
        return key
    # The participants 1.1 and 1.10 are two people.
    value = float(key := key.replace(",", "."))
    return f"{value:.15g}" if value.is_integer() or "e" in key else key


def label_text(text: str) -> str:
    """Return how a label is shown: as written, but a number in its plain form."""
    return label_key(text) if _FRACTION.fullmatch(_tidy(text)) else text


def decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the mark that these numbers use, if any shows it and none disagrees."""
    found = (_DECIMAL.fullmatch(text) for text in texts if not _EITHER.fullmatch(text))
    marks = {each[2] for each in found if each}
    return marks.pop() if len(marks) == 1 else None


def number(text: str, mark: Callable[[], str | None] = lambda: None) -> float:
    """Read a finite number. ``mark`` is asked for the decimal mark only of one like 1,234."""
    plain = text if text.isascii() and "E" not in text else _tidy(text)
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
