"""Numbers and labels, however they are written."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

from chrest_sim.core.errors import InputError

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "<na>", "null"})
NO_RESPONSE = MISSING | {"none", "[]"}
BLANKS = ["NaN", *(spell(each) for each in NO_RESPONSE for spell in (str, str.upper, str.title))]

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:([.,' ])\d{3})+(?!\1))([.,])\d+(?:e[-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")
_FRACTION = re.compile(r"-?(?:0|[1-9]\d*)[.,]\d+(?:e[-+]\d+)?")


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
    key = key.replace(",", ".")
    return f"{float(key):.15g}" if float(key).is_integer() or "e" in key else key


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
            raise InputError(f"{text!r} could be {whole} or {fraction}.")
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


def are_measurements(texts: Collection[str]) -> bool:
    """More than two numbers, or any fraction, may be measurements and not mere names."""
    whole = all(text.lstrip("+-").isdecimal() for text in texts)
    return all(map(is_number, texts)) and (len(texts) > 2 or not whole)


def ordinal(text: str) -> int | None:
    """Return the only number in a name such as ``run-01``."""
    found = re.fullmatch(r"(?:\D*[^\W\d]\D*)?([0-9]{1,15})(?:[^\W\d]\D*)?", text)
    return int(found[1]) if found else None
