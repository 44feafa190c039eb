"""Finds a sheet's header, names its columns, and stacks such parts into one table.

The caller knows which columns it wants. The header is therefore the row that names the most of
them, and all above it is a title.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import matched, matches
from chrest_sim.data.entries import RAGGED, Fault, RaggedLine, as_texts, categorised, text_of
from chrest_sim.data.spec import Origin
from chrest_sim.data.spelling import is_missing, is_number, number

HEADER_WITHIN = 100  # lines from the top
Rows = Sequence[Sequence[str]]
Part = tuple[str, pd.DataFrame]
"""The name of one file or sheet, and its rows by line."""
_AREA = re.compile(r"([A-Z]{1,3})([1-9]\d*):([A-Z]{1,3})([1-9]\d*)")
_TOO_MANY = (
    "there are more fields than the header names. If it is no row of data, leave it out by where. "
    "If a decimal comma has split a number, save the file with semicolons."
)
_TOO_FEW = (
    "there are fewer fields than the header names, and spaces do not show which is missing. "
    "Write NA there, or leave the row out by where."
)


class NoHeaderError(InputError):
    """The first row looks like data."""


def header_row(rows: Rows, wanted: Collection[str]) -> int:
    """Where no row names anything wanted, take the first that is about as full as most."""
    named = matches(rows, wanted)
    filled = [sum(map(bool, row)) for row in rows]
    usual = mode([count for count in reversed(filled) if count] or [0])
    full = [count >= max(0.6 * usual, min(2, usual)) for count in filled]
    return max(range(len(rows)), key=lambda row: (named[row], full[row]), default=0)


def first_data_row(rows: Rows, width: int) -> int:
    """Without a header, only a lone phrase is a title, as a row of data may be short."""
    return next((n for n, row in enumerate(rows) if sum(map(bool, row)) >= min(2, width)), 0)


def _looks_like_data(header: Sequence[str], below: Rows) -> bool:
    """Whether most of a supposed header's names are like the values beneath them."""
    body = [row for row in below if row != header]
    named = {place: name for place, name in enumerate(header) if name}
    alike = [name for n, name in named.items() if _is_like(name, [r[n] for r in body if r[n]])]
    # The columns of a wide table may be called 1, 2, 3, beside one for the participant.
    numerals = [name for name in header if name.isdecimal()]
    if len(alike) < len(named) and all(map(str.isdecimal, alike)) and len(numerals) > 1:
        counted = [str(n) for n in range(len(numerals) + 1)]
        if numerals == counted[1:] or (numerals == counted[:-1] and len(numerals) > 2):
            return False
    return len(alike) > len(named) / 2


def _is_like(name: str, values: Sequence[str]) -> bool:
    if name in values or is_missing(name):
        return True
    if not is_number(name):
        forms = (re.sub(r"\d+", "0", each) for each in values)
        return any(map(str.isdigit, name)) and re.sub(r"\d+", "0", name) in forms
    sizes = [abs(number(each, lambda: ".")) for each in values if is_number(each)]
    # A column for each item may be called 0110, above proportions or counts.
    padded = re.fullmatch(r"0\d+", name) and len(name) not in map(len, values)
    return bool(sizes) and not padded and abs(number(name, lambda: ".")) <= 10 * max(sizes)


def is_grid(sheet: pd.DataFrame) -> bool:
    return sheet.columns.dtype.kind == "i"


def top_of(grid: pd.DataFrame) -> list[list[str]]:
    return list(map(as_texts, grid.head(HEADER_WITHIN).to_numpy().tolist()))


def likeness(sheet: pd.DataFrame, origin: Origin, wanted: Collection[str]) -> tuple[int, bool]:
    """Say how likely a sheet is to be the one meant."""
    if origin.columns:
        return int(sheet.shape[1] == len(origin.columns)), is_grid(sheet)
    rows = top_of(sheet) if is_grid(sheet) else [as_texts(sheet.columns)]
    return max(matches(rows, wanted), default=0), not is_grid(sheet)


def part_of(sheet: pd.DataFrame, name: str, origin: Origin, wanted: Collection[str]) -> Part:
    """Name the columns, add the fields, and leave out empty rows and repeats of the header."""
    if sheet.empty:
        raise InputError(f"{name} has no rows of data.")
    if is_grid(sheet):
        names, body = _below_header(_within(sheet, origin.range), name, origin, wanted)
    elif origin.range or origin.header:
        raise InputError(f"{name} has names for its columns. Leave out range and header.")
    else:
        levels = [each for each in sheet.index.names if each is not None and each not in sheet]
        body = sheet.reset_index(levels) if levels else sheet
        body = body.set_axis(pd.RangeIndex(1, len(body) + 1))
        names = origin.columns or [_name(each) for each in body.columns]
    separator = sheet.attrs.get("separator")
    stated = len(origin.columns)
    if stated > body.shape[1] or (not separator and 0 < stated < _width(body)):
        raise InputError(f"{name} has {_width(body)} columns, but columns names {len(names)}.")
    body = body[~_without_data(body, names, wanted)]
    if body.empty:
        raise InputError(f"{name} has no rows of data.")
    if not stated and separator not in (None, ",") and _has_row_names(body, named_width(names)):
        names = ["", *names[: named_width(names)]]
    counts = Counter(map(plain, names))
    rows: dict[str, Any] = {}
    for title, (_, values) in zip(names, body.items(), strict=False):
        if title:
            twice = Fault(f"Several columns are named {title!r}. Give a range with only one.")
            rows[title] = values if counts[plain(title)] == 1 else twice
    for field, text in origin.fields.items():
        if plain(field) in counts:
            raise InputError(f"{name} has a column {field!r}. Give the field another name.")
        rows[field] = text
    if separator and len(ragged := _ragged_lines(body, stated or named_width(names), separator)):
        rows[RAGGED] = ragged
    return name, pd.DataFrame(rows, index=body.index, copy=False)


def _name(label: Any) -> str:
    """A DataFrame may name a column on several levels."""
    return " ".join(as_texts(label if isinstance(label, tuple) else [label])).strip()


def _below_header(
    grid: pd.DataFrame, name: str, origin: Origin, wanted: Collection[str]
) -> tuple[list[str], pd.DataFrame]:
    if origin.header:
        if origin.header not in grid.index:
            raise InputError(f"{name} has no line {origin.header} to be its header.")
        return origin.columns or as_texts(grid.loc[origin.header]), grid.loc[origin.header + 1 :]
    top = top_of(grid) or [[]]
    if origin.columns:
        first = first_data_row(top, len(origin.columns))
        margin = min(next((n for n, t in enumerate(row) if t), len(row)) for row in top[first:])
        spare = min(margin, grid.shape[1] - len(origin.columns))
        return origin.columns, grid.iloc[first:, max(spare, 0) :]
    row = header_row(top, wanted)
    if _looks_like_data(top[row], top[row + 1 :]):
        raise NoHeaderError(
            f"{name}: this file seems to have no header, as line {grid.index[row]} holds "
            f"{listed(filter(None, top[row]))}. Name its columns in order by columns = [...] or, "
            f"if those are names, give header = {grid.index[row]}."
        )
    return top[row], grid.iloc[row + 1 :]


def _within(grid: pd.DataFrame, cells: str | None) -> pd.DataFrame:
    """Cut out a range such as ``A7:A23, F7:G23``."""
    if cells is None:
        return grid
    from openpyxl.utils import column_index_from_string as column_number

    found = [_AREA.fullmatch(re.sub(r"[\s$]", "", a).upper()) for a in re.split("[,;]", cells)]
    areas = [each.groups() for each in found if each]
    rows = {(int(top), int(bottom)) for _, top, _, bottom in areas}
    if len(areas) < len(found) or len(rows) > 1:
        raise InputError(f"The range {cells!r} should be like 'A7:D23', or 'A7:A23, F7:G23'.")
    spans = (range(column_number(left) - 1, column_number(right)) for left, _, right, _ in areas)
    wanted = dict.fromkeys(column for span in spans for column in span if column in grid.columns)
    top, bottom = rows.pop()
    return grid.loc[top:bottom, list(wanted)]


def _holding(body: pd.DataFrame, texts: Mapping[int, str]) -> Bools:
    """Mark the rows that have these texts at these places, whatever their letter case."""
    rows = np.ones(len(body), dtype=bool)
    for place, text in texts.items():
        if rows.any():
            cells = categorised(body.iloc[rows, place])
            same = [each.casefold() == text.casefold() for each in map(text_of, cells.categories)]
            rows[rows] = np.take(same, cells.codes)
    return rows


def _empty_from(body: pd.DataFrame, place: int) -> Bools:
    return _holding(body, dict.fromkeys(range(place, body.shape[1]), ""))


def _width(body: pd.DataFrame) -> int:
    places = reversed(range(body.shape[1]))
    return next((n + 1 for n in places if not _holding(body, {n: ""}).all()), 0)


def named_width(names: Sequence[str]) -> int:
    """Count a row's places up to the last that is not empty."""
    return max((n for n, name in enumerate(names, 1) if name), default=0)


def _without_data(body: pd.DataFrame, names: Sequence[str], wanted: Collection[str]) -> Bools:
    named = {place: name for place, name in enumerate(names) if name}
    # A header's cells may be merged over two rows, of which the second has other names too.
    used = {place: name for place, name in named.items() if matched([name], wanted)}
    if all(name.isdecimal() for name in named.values()):
        return _empty_from(body, 0)
    return _empty_from(body, 0) | _holding(body, used if len(used) > 2 else named)


def _ragged_lines(body: pd.DataFrame, count: int, separator: str) -> "pd.Series[Any]":
    """Return each line that has more fields than ``count`` or, between spaces, fewer."""
    wrong = ~_empty_from(body, count)
    if separator == " " and count:
        wrong |= _holding(body, {count - 1: ""})
    lines = map(tuple, map(as_texts, body[wrong].to_numpy().tolist()))
    ragged = [RaggedLine(_TOO_MANY if any(each[count:]) else _TOO_FEW, each) for each in lines]
    return pd.Series(ragged, body.index[wrong], dtype=object)


def _has_row_names(body: pd.DataFrame, count: int) -> bool:
    """R's write.table numbers the rows, and gives that column no place in the header."""
    if body.shape[1] <= count or _width(body) != count + 1 or _holding(body, {count: ""}).any():
        return False
    return body.iloc[:, 0].is_unique and bool(body.iloc[:, 0].str.isdecimal().all())


def stacked(parts: Sequence[Part]) -> pd.DataFrame:
    """Stack parts, indexed by name and line. A column that one of them lacks is empty there."""
    names, frames = zip(*parts, strict=True)
    spellings = {plain(column): column for each in reversed(frames) for column in each.columns}
    alike = [each.rename(columns=lambda column: spellings[plain(column)]) for each in frames]
    rows = pd.concat(alike)
    places, files = pd.factorize(pd.Index(names, dtype=object))
    codes: Any = places.repeat(list(map(len, frames))), rows.index.to_numpy()
    levels: Any = files, range(rows.index.max() + 1)
    index = pd.MultiIndex(levels, codes, verify_integrity=False)
    return pd.DataFrame({name: categorised(values) for name, values in rows.items()}, index)
