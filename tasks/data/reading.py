"""Makes a table of delimited text, a worksheet or a DataFrame.

The caller knows which columns it wants. The header is therefore the line that names the most of
them, under whichever separator, and all above it is a title.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, listed, look_up, plain, require_at_most, within
from chrest_sim.core.limits import MAX_TABLE_ROWS
from chrest_sim.tasks.data.table import Column, Table
from chrest_sim.tasks.data.text_files import read_bytes, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# With one column nothing tells them apart, and a comma may then be a decimal mark, so it is last.
SEPARATORS = "\t;|,"
HEADER_WITHIN = 100
SPARE_COLUMNS = 8
_TOO_WIDE = (
    "there are more fields than the header names. "
    "If a decimal comma has split a number, save the file with semicolons."
)
_AREA = re.compile(r"([A-Z]{1,3})([1-9]\d*):([A-Z]{1,3})([1-9]\d*)")


def read_file(
    path: Path,
    wanted: Collection[str],
    *,
    sheet: str | None = None,
    cells: str | None = None,
    encoding: str | None = None,
) -> Table:
    if path.suffix.lower() in WORKBOOKS:
        return _from_grid(_worksheet(path, sheet, wanted), str(path), wanted, cells)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    return from_text(read_text(path, encoding), str(path), wanted, cells)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Its rows count as lines from 1, and a named index as columns."""
    require_at_most(MAX_TABLE_ROWS, len(frame), f"rows in {name}")
    frame = frame.reset_index(drop=not any(frame.index.names))
    return _table(frame.set_axis(frame.index + 1), list(frame.columns), name)


def from_text(text: str, name: str, wanted: Collection[str], cells: str | None = None) -> Table:
    require_at_most(MAX_TABLE_ROWS, text.count("\n") - 1, f"rows in {name}")
    if "\0" in text:
        raise InputError(f"{name} is not text. Save it as CSV or xlsx.")
    *top, rest = [*text.split("\n", HEADER_WITHIN), ""][: HEADER_WITHIN + 1]
    headers = {
        (separator, line): _fields(top[line], separator)
        for line in range(len(top))
        for separator in SEPARATORS
    }
    separator, line = max(headers, key=lambda each: _merit(headers[each], wanted))
    if cells is not None:
        grid = [_fields(each, separator) for each in text.split("\n")]
        return _from_grid(grid, name, wanted, cells)
    header = headers[separator, line]
    body = "\n".join([separator.join("-" * (len(header) + SPARE_COLUMNS)), *top[line + 1 :], rest])
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        where = re.search(r"(line|row) (\d+)", str(error))
        place = f", line {int(where[2]) + line + (where[1] == 'row')}" if where else ""
        raise InputError(f"{name}{place}: there is an open quote or too many fields.") from None
    if not isinstance(frame.index, pd.RangeIndex):
        raise InputError(f"{name}, line {line + 2}: there are too many fields.")
    return _table(frame.set_axis(frame.index + line + 2), header, name, delimited=True)


def _fields(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _merit(header: Sequence[Any], wanted: Collection[str]) -> tuple[int, int]:
    names = {plain(_text(cell)) for cell in header} - {""}
    matched = len(names & set(map(plain, wanted)))
    # Where nothing matches, the widest line gives the best suggestions for a misspelt name.
    return matched, 0 if matched else len(names)


def _worksheet(path: Path, sheet: str | None, wanted: Collection[str]) -> list[list[Any]]:
    """Return the sheet that is named, or else the one that has the most columns wanted."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        names = {name: name for name in book.sheet_names}
        with within(path):
            chosen = list(names) if sheet is None else [look_up(sheet, names, "sheet")]
        grids = {
            each.name: each.to_python(skip_empty_area=False)
            for each in map(book.get_sheet_by_name, chosen)
            if each.height
        }
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be read: {error}.") from None
    merits = {
        name: max(_merit(row, wanted)[0] for row in grid[:HEADER_WITHIN])
        for name, grid in grids.items()
    }
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise InputError(f"{path} has the data on several sheets. Name one: {listed(best)}.")
    return grids[best[0]] if best else []


def _from_grid(
    grid: list[list[Any]], name: str, wanted: Collection[str], cells: str | None
) -> Table:
    frame = pd.DataFrame(grid, index=range(1, len(grid) + 1), dtype=object)
    if cells is not None:
        rows, columns = _areas(cells)
        frame = frame.loc[rows[0] : rows[1], [each for each in columns if each in frame.columns]]
    top = frame.head(HEADER_WITHIN).to_numpy().tolist() or [[]]
    line = max(range(len(top)), key=lambda each: _merit(top[each], wanted))
    return _table(frame.iloc[line + 1 :], top[line], name)


def _areas(cells: str) -> tuple[tuple[int, int], list[int]]:
    """Return the first and last row, and the columns, of a range such as ``A7:A23, F7:G23``."""
    found = [_AREA.fullmatch(re.sub(r"[\s$]", "", a).upper()) for a in re.split("[,;]", cells)]
    areas = [each.groups() for each in found if each]
    rows = {(int(top), int(bottom)) for _, top, _, bottom in areas}
    if len(areas) < len(found) or len(rows) > 1:
        raise InputError(f"The range {cells!r} should be like 'A7:D23', or 'A7:A23, F7:G23'.")
    spans = (range(_column_number(left), _column_number(right) + 1) for left, _, right, _ in areas)
    return rows.pop(), list(dict.fromkeys(column for span in spans for column in span))


def _column_number(letters: str) -> int:
    return sum((ord(each) - 64) * 26**place for place, each in enumerate(reversed(letters))) - 1


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else normalize("NFC", str(cell).strip())


def _column(values: "pd.Series[Any]") -> Column:
    codes, distinct = pd.factorize(values)
    return Column(codes % (len(distinct) + 1), [*map(_text, distinct.tolist()), ""])


def _table(frame: pd.DataFrame, header: list[Any], name: str, *, delimited: bool = False) -> Table:
    """Leave out empty rows and repeats of the header. The frame's index holds the lines."""
    names = [*map(_text, header), *[""] * (frame.shape[1] - len(header))]
    columns = list(zip(names, (_column(values) for _, values in frame.items()), strict=True))
    counts = Counter(map(plain, names))
    table = Table(
        {title: each if counts[plain(title)] == 1 else None for title, each in columns if title},
        Column.constant(name, len(frame)),
        frame.index.to_numpy(),
    )
    named = max((place for place, title in enumerate(names, start=1) if title), default=0)
    for _, column in columns[named:] if delimited else ():
        table.refuse(column.where(bool), lambda _: _TOO_WIDE)
    empty, repeat = np.ones((2, len(frame)), dtype=bool)
    for title, column in columns:
        if (empty | repeat).any():
            empty &= ~column.where(bool)
            repeat &= column.where(title.__eq__)
    if (empty | repeat).all():
        raise InputError(f"{name} has no rows of data.")
    return table.rows(~(empty | repeat))
