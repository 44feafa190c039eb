"""Finds the header among the first rows, or that there is none.

The caller knows which columns it wants. The header is therefore the row that names the most of
them, and all above it is a title.
"""

import re
from collections.abc import Collection, Sequence
from statistics import mode
from typing import Any

from chrest_sim.core.names import plain
from chrest_sim.tasks.data.entries import entry_of, text_of
from chrest_sim.tasks.data.name_patterns import WILD, fields_in, is_pattern
from chrest_sim.tasks.data.spelling import is_missing, is_number, number

HEADER_WITHIN = 100
Rows = Sequence[Sequence[str]]


def as_texts(row: Sequence[Any]) -> list[str]:
    return [text_of(entry_of(cell)) for cell in row]


def matched(names: Collection[str], wanted: Collection[str]) -> int:
    """Count the wanted names and patterns that are among these."""
    patterns = [each for each in wanted if is_pattern(each) and WILD.sub("", each)]
    fitting = sum(any(fields_in(name, each) for name in names) for each in patterns)
    return fitting + len(set(map(plain, filter(None, names))) & set(map(plain, wanted)))


def header_row(rows: Rows, wanted: Collection[str]) -> int:
    """Where no row names anything wanted, take the first that is about as full as most."""
    merits = [matched(row, wanted) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    usual = mode([count for count in reversed(filled) if count] or [0])
    full = [count >= max(0.6 * usual, min(2, usual)) for count in filled]
    return max(range(len(rows)), key=lambda row: (merits[row], full[row]), default=0)


def looks_like_data(header: Sequence[str], below: Rows) -> bool:
    """Whether most of a supposed header's names are like the values beneath them."""
    body = [row for row in below if list(row[: len(header)]) != list(header)]
    named = [
        (name, [row[place] for row in body if place < len(row) and row[place]])
        for place, name in enumerate(header)
        if name
    ]
    alike = [name for name, values in named if _is_like(name, values)]
    # The columns of a wide table may be called 1, 2, 3, beside one for the participant.
    numerals = [name for name, _ in named if name.isdecimal()]
    if len(alike) < len(named) and all(map(str.isdecimal, alike)) and len(numerals) > 1:
        counted = [str(n) for n in range(len(numerals) + 1)]
        if numerals == counted[1:] or (numerals == counted[:-1] and len(numerals) > 2):
            return False
    return len(alike) > len(named) / 2


def _is_like(name: str, values: Sequence[str]) -> bool:
    if name in values or is_missing(name):
        return True
    if not is_number(name):
        return any(map(str.isdigit, name)) and _form(name) in map(_form, values)
    sizes = [abs(number(each, lambda: ".")) for each in values if is_number(each)]
    # A column for each item may be called 0110, above proportions or counts.
    padded = re.fullmatch(r"0\d+", name) and len(name) not in map(len, values)
    return bool(sizes) and not padded and abs(number(name, lambda: ".")) <= 10 * max(sizes)


def _form(text: str) -> str:
    return re.sub(r"\d+", "0", text)
