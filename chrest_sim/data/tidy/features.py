"""Splits strings such as ``011``, ``[0, 1]`` or ``star-pink`` into features, and reads cues.

How to split is decided for a whole column, so that ``itch`` beside ``itch,cough`` is one cue.
"""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Bools, Ints
from chrest_sim.data.entries import Entry, text_of
from chrest_sim.data.spelling import is_missing, is_number, label_key, label_text
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.toml_text import as_toml

Split = tuple[str, ...]
_FILE = re.compile(r"(?:.*[/\\])?(.+)\.(?:jpe?g|png|bmp|gif|svg|tiff?|webp|wav|mp[34])", re.I)
_BRACKETED = re.compile(r"\[(.+)\]|c?\((.+)\)|\{(.+)\}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(T.*)?")
_CAPITALISED = r"[A-Z][a-z]{2,}"
_JOINERS = "_-+/:&."
"""These may also be features, or parts of a word."""
PRESENT = {"1", "x", "y", "yes", "true", "present"}
ABSENT = {"0", "", "-", "n", "no", "false", "absent"}


def split_all(entries: Sequence[Entry], split_at: str | None, *, equally: bool) -> list[Split]:
    """Split each entry. With ``equally``, all should have as many features."""
    texts = [text_of(entry) for entry in entries if not isinstance(entry, tuple)]
    if split_at is None:
        found = iter(_guessed(list(map(bare, texts)), equally=equally))
    else:
        found = iter([_at(bare(text) if split_at else text, split_at) for text in texts])
    return [tuple(map(text_of, e)) if isinstance(e, tuple) else next(found) for e in entries]


def bare(text: str) -> str:
    """Take off what a file's name or a printed list has around its features."""
    found = _FILE.fullmatch(text) or _BRACKETED.fullmatch(text)
    return next(filter(None, found.groups())).strip() if found else text


def _at(text: str, separator: str) -> Split:
    if not separator:
        return tuple("".join(text.split()))
    pieces = text.split(None if separator == " " else separator) if text else []
    return tuple(label_text(re.sub(r"""^(['"])(.+)\1$""", r"\2", p.strip())) for p in pieces)


def _guessed(texts: list[str], *, equally: bool) -> list[Split]:
    if date := next(filter(_DATE.fullmatch, texts), None):
        raise InputError(
            f"{date!r} is a date. If a spreadsheet made it one, save the column as text."
        )
    separator = _listing(texts) or _joiner(texts, equally=equally)
    if not separator:
        if any(texts) and all(re.fullmatch(f"({_CAPITALISED}){{2,}}|", text) for text in texts):
            return [tuple(re.findall(_CAPITALISED, text)) for text in texts]
        return list(map(tuple, texts))
    found = [_at(text, separator) for text in texts]
    for text, pieces in zip(texts, found, strict=True):
        if "" in pieces:
            raise InputError(f"{text!r} has an empty feature. Fill it in.")
    if any(len(piece) > 1 for pieces in found if len(pieces) > 1 for piece in pieces):
        return found
    # Beside "a b c", "abc" is three features too.
    return [each if len(each) > 1 else tuple(text) for text, each in zip(texts, found, strict=True)]


def _listing(texts: list[str]) -> str:
    """Return the separator of a list, if there is one."""
    for separator in ";|":
        if any(separator in text for text in texts) and _divides(texts, separator):
            return separator
    words = [word for text in texts for word in text.split()]
    spaced = len(words) > sum(map(bool, texts))
    if not any("," in text for text in texts):
        return " " if spaced else ""
    if not spaced or not any("," in word.strip(",") for word in words):
        return ","
    if all(map(is_number, words)):  # 0,5 1,25
        return " "
    if all(map(is_number, ",".join(filter(None, texts)).replace(", ", ",").split(","))):
        return ","
    raise _unsure(next(text for text in texts if len(text.split()) > 1), ",")


def _divides(texts: list[str], separator: str) -> bool:
    return all("" not in _at(text, separator) for text in texts)


def _joiner(texts: list[str], *, equally: bool) -> str:
    given = list(filter(None, texts))
    present = [each for each in _JOINERS if any(each in text for text in given)]
    for joiner in (each for each in present if _divides(given, each)):
        example = next(text for text in given if joiner in text)
        found = [_at(text, joiner) for text in given]
        even = len(set(map(len, found))) == 1
        if not even and equally and len(set(map(len, given))) == 1:
            continue  # In 1-0 and 110, the dash is a feature.
        if (not even and not equally) or (joiner == "." and is_number(example)):
            raise _unsure(example, joiner)
        if even:
            _require_no_prefix(example, found)
        return joiner
    # A joiner at an end, or doubled, is a feature among others as in +-+-, but not among words.
    for text in given:
        if present and re.search(r"[^\W\d_]{3}", text) and re.search(r"[^\W_][\W_]+[^\W_]", text):
            raise _unsure(text, present[0])
    return ""


def _require_no_prefix(example: str, found: list[Split]) -> None:
    """In stim_0110, neither part is a feature."""
    places = [set(place) for place in zip(*found, strict=True)]
    digits = [place for place in places if all(map(str.isdecimal, place))]
    words = [place for place in places if len(place) == 1 and place not in digits]
    varying = [place for place in digits if len(place) > 1]
    packed = any(all(re.fullmatch("[01]{3,}", piece) for piece in place) for place in varying)
    labelled = words and len(words) + len(digits) == len(places)
    if len(found) > 1 and digits and (packed or labelled):
        raise InputError(
            f"{example!r} seems to hold more than features. Give characters = [first, last] for "
            "the part that has them or, to keep all, split_at."
        )


def _unsure(example: str, separator: str) -> InputError:
    return InputError(
        f"{example!r:.60} could be split in several ways. Give the table split_at = "
        f'{as_toml(separator)}, or "" for single characters, or " " for spaces.'
    )


def _keys(table: DataTable) -> list[set[str]]:
    return [set(map(label_key, table.texts(name))) for name in table.spec.features]


def _are_marks(table: DataTable) -> bool:
    """Whether each column is one cue. A stray mark does not make them columns of names."""
    keys = [key for each in _keys(table) for key in each - {""}]
    return 2 * sum(key in PRESENT | ABSENT for key in keys) > len(keys)


def seem_cues(table: DataTable) -> bool:
    """Whether columns hold words that move between them, never twice in a row, and some gaps."""
    keys = _keys(table)
    words = [key for each in keys for key in each if not is_missing(key)]
    if len(words) == len(set(words)) or not any(map(is_missing, set().union(*keys))):
        return False
    if any(map(is_number, words)) or _are_marks(table):
        return False
    return all(len(set(map(label_key, row))) == len(row) for row in _named(table)[1])


def marks_in(table: DataTable, name: str) -> Bools:
    def mark(entry: Entry) -> bool:
        if (key := label_key(text_of(entry))) not in PRESENT | ABSENT:
            raise InputError(f"{text_of(entry)!r} is neither 1 for a present cue, nor 0 or empty.")
        return key in PRESENT

    return table.mapped(name, mark, bool)


def _named(table: DataTable, known: Sequence[str] = ()) -> tuple[Ints, list[tuple[str, ...]]]:
    """Return each row's position among some lists of cues."""
    roles = table.spec
    if roles.features:
        found = [table.column(name) for name in roles.features]
        rows, first = table.groups(*found)
        lists = [[text_of(each[row]) for each in found] for row in first]
        return rows, [tuple(text for text in each if not is_missing(text)) for each in lists]
    name = roles.feature_string or roles.named("stimulus")
    rows, entries = table.converted(name, lambda e: roles.features_of.get(text_of(e), e))
    texts = [each for each in entries if isinstance(each, str)]
    joiner = next((each for each in "+&," if any(each in text for text in texts)), None)
    listed = any(mark in text for text in texts for mark in ";| ")
    are_words = any(text.islower() and len(text) > 2 for text in texts)
    are_words |= bool(set(map(label_key, known)) & set(map(label_key, texts)))
    if not joiner and are_words and not listed:
        joiner = " "  # Each is one word, and is not split into its letters.
    separator = joiner if roles.split_at is None else roles.split_at
    with table.in_column(name):
        return rows, split_all(entries, separator, equally=False)


def cues_in(table: DataTable, known: Sequence[str] = ()) -> tuple[list[str], Bools]:
    """Return the cues' names, or else those ``known``, and which are present: [row, cue]."""
    if _are_marks(table):
        lacking = np.zeros(len(table), bool)
        marks = {name: marks_in(table, name) for name in table.spec.features}
        names = list(known or marks)
        own = {as_spelt(name, names, "cue"): each for name, each in marks.items()}
        return names, np.column_stack([own.get(name, lacking) for name in names])
    rows, lists = _named(table, known)
    spellings = {label_key(name): name for name in known}
    if not known:
        for name in chain(*lists):
            spellings.setdefault(label_key(name), name)
    if set(spellings) <= {"0", "1"}:
        raise InputError("Cues are named, or each has a column. For 0110, say 'nominal'.")
    places = {name: place for place, name in enumerate(spellings.values())}
    present = np.zeros((len(lists), len(places)), bool)
    for row, each in zip(present, lists, strict=True):
        row[[look_up(spellings.get(label_key(n), n), places, "cue") for n in each]] = True
    return list(places), present[rows]
