"""Reads text whose fields are separated by tabs, semicolons, bars, commas or spaces."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pandas as pd

from chrest_sim.core.errors import MAX_TABLE_CELLS, MAX_TABLE_ROWS, InputError, require_at_most
from chrest_sim.data.column_names import matched
from chrest_sim.data.formats.parts import HEADER_WITHIN, first_data_row, header_row
from chrest_sim.data.spec import Origin

# With one column nothing tells them apart, and a comma may then be a decimal mark, so it is late.
SEPARATORS = "\t;|, "
E_PRIME_CURE = "Open its .edat file in E-DataAid, and export a table as tab-delimited text."
_OPEN_QUOTE = "there is an open quote, which takes in the lines below. Close or remove it."


def grid_of(text: str, name: str, origin: Origin, wanted: Collection[str]) -> pd.DataFrame:
    """Return the fields by line, from the header on. Its ``attrs`` hold the separator."""
    require_at_most(MAX_TABLE_ROWS, text.count("\n") - 1, f"rows in {name}")
    if "\0" in text:
        raise InputError(
            f"{name} is not text. Save it as CSV or xlsx or, if it is UTF-16, give the table "
            "encoding = 'utf-16-le' or 'utf-16-be'."
        )
    if re.search(r"\*\*\* (Header|LogFrame) Start \*\*\*", text[:10_000]):
        raise InputError(f"{name} is a raw E-Prime log. {E_PRIME_CURE}")
    top = [found[0] for found in islice(re.finditer(r"(?m)^.*", text), HEADER_WITHIN)]
    separator, first = _layout(top, origin, wanted)
    start = sum(len(line) + 1 for line in top[:first])
    if not text[start:].strip():
        return pd.DataFrame()
    if separator == " " and re.match(r"[#%] ", top[first]):  # as numpy and MATLAB mark a header
        start += 2
    grid = _with_lines(text[start:], separator, name, first + 1)
    grid.index += first + 1
    grid.attrs["separator"] = separator
    return grid


def _fields(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    fields = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [field.strip() for field in fields]


def _layout(top: list[str], origin: Origin, wanted: Collection[str]) -> tuple[str, int]:
    """Return the separator that gives the best header, and the position of the first line."""
    ranks = {}
    for separator in SEPARATORS:
        rows = [_fields(line, separator) for line in top]
        if origin.header:
            first = min(origin.header, len(rows)) - 1
        else:
            first = header_row(rows, () if origin.columns else wanted)
        widths = list(map(len, rows))
        width = len(origin.columns or rows[first])
        if origin.columns:
            regular = widths[first:].count(width) if width > 1 else 0
            if not origin.header:
                by_words = separator == " " and regular  # Spaces divide a title too.
                first = widths.index(width) if by_words else first_data_row(rows, width)
            ranks[separator, first] = regular, sum(each > 1 for each in widths)
        else:
            decimals = widths[0] == 1 and all(re.fullmatch(r"(-?\d+,\d+)?", t) for t in top[1:])
            regular = widths[first + 1 :].count(width) if width > 1 and not decimals else 0
            ranks[separator, first] = matched(rows[first], wanted), regular
    separator, first = max(ranks, key=ranks.__getitem__)
    return separator, 0 if origin.range else first


def _with_lines(text: str, separator: str, name: str, first: int) -> pd.DataFrame:
    """Parse, and number the records by line from 0. A quoted field may take several lines."""
    lines = text.count("\n") + (not text.endswith("\n"))
    try:
        grid = _parsed(text, separator, name, csv.QUOTE_MINIMAL)
    except pd.errors.ParserError as error:
        found = re.search(r"row (\d+)", str(error))
        opened = int(found[1]) if found else 0
    else:
        if len(grid) == lines:
            return grid
        breaks = grid.map(lambda field: field.count("\n")).sum(axis=1).to_numpy()
        grid.index += np.cumsum(breaks) - breaks
        # Lines that have as many fields as a row were rows.
        least = max(1, sum(map(bool, grid.iloc[0])) - 1)
        swallowed = grid[breaks > 0].map(lambda f: "\n" in f and f.count(separator) >= least)
        if not swallowed.any(axis=None):
            return grid
        opened = swallowed.index[swallowed.any(axis=1)][0]
    # Most programs that write tabs quote nothing, and then every line has as many tabs.
    if separator != "\t" or len({line.count("\t") for line in text.split("\n") if line}) > 1:
        raise InputError(f"{name}, line {first + opened}: {_OPEN_QUOTE}")
    return _parsed(text, separator, name, csv.QUOTE_NONE).map(lambda field: field.strip('"'))


def _parsed(text: str, separator: str, name: str, quoting: int) -> pd.DataFrame:
    width = max(1, len(_fields(text[:100_000].partition("\n")[0], separator)))
    while True:
        require_at_most(MAX_TABLE_CELLS, width * text.count("\n"), f"cells in {name}")
        try:
            grid: pd.DataFrame = pd.read_csv(  # type: ignore[call-overload]
                io.BytesIO(text.encode()),
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                dtype=object,
                quoting=quoting,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            if not (wider := re.search(r"saw (\d+)", str(error))):
                raise
            width = max(int(wider[1]), width * 3 // 2)
        else:
            # pandas takes what a first line has in excess of the names for an index.
            if isinstance(grid.index, pd.RangeIndex):
                return grid
            width += grid.index.nlevels
