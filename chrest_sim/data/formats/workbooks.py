"""Reads the sheets of a workbook as they look.

Calamine reads every format quickly, but gives an uncalculated formula as an empty cell. In ODS it
also misses merged cells and some errors. Those are therefore looked up in the file's XML.
"""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import pandas as pd

from chrest_sim.core.errors import MAX_TABLE_CELLS, require_at_most
from chrest_sim.core.text_files import read_bytes
from chrest_sim.data.entries import Entry, Fault, error_entry
from chrest_sim.data.spec import Origin

ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
Position = tuple[int, int]
Faults = Iterable[tuple[Position, Entry]]
Areas = list[tuple[Position, Position]]
_UNCALCULATED = Fault("its formula has no stored value. Recalculate the workbook, and save it.")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheets_in(path: Path, origin: Origin) -> dict[str, pd.DataFrame]:
    from python_calamine import CalamineWorkbook, CellError

    data = read_bytes(path)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    parts = ZipFile(io.BytesIO(data)) if is_zipfile(io.BytesIO(data)) else None
    is_ods = parts is not None and "content.xml" in parts.namelist()
    found = {}
    for name in origin.sheets_among(book.sheet_names):
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        if not sheet.height:
            continue
        require_at_most(MAX_TABLE_CELLS, sheet.total_height * sheet.total_width, "cells")
        rows: list[list[Any]] = [
            [error_entry(cell.value) if isinstance(cell, CellError) else cell for cell in row]
            for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
        ]
        if parts and is_ods:
            faults, merged = _ods_faults_and_merges(parts, name)
        else:
            faults = _xlsx_faults(data, parts, name) if parts else ()
            merged = sheet.merged_cell_ranges
        for (row, column), entry in faults:
            if row < len(rows):
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = entry
        for first, last in merged:
            _fill(rows, first, last)
        found[name] = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
    return found


def _fill(rows: list[list[Any]], first: Position, last: Position) -> None:
    """Give a merged cell's value to all that it covers, unless it is a title across its row."""
    (top, left), (bottom, right) = first, last
    if top >= len(rows) or left >= len(rows[top]):
        return
    if right == left or sum(cell != "" for cell in rows[top]) > 1:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _xlsx_faults(data: bytes, parts: ZipFile, name: str) -> Faults:
    sheets = (parts.read(each) for each in parts.namelist() if "worksheets/" in each)
    if not any(re.search(rb"[<:]f[ />]", each) for each in sheets):
        return
    from openpyxl import load_workbook

    written, stored = (
        load_workbook(io.BytesIO(data), read_only=True, data_only=each)[name]
        for each in (False, True)
    )
    # A program that cannot calculate may store 0, and ask that the workbook be calculated.
    uncalculated = b'fullCalcOnLoad="1"' in parts.read("xl/workbook.xml")
    for row, cells in enumerate(zip(written.iter_rows(), stored.iter_rows(), strict=True)):
        for column, (formula, value) in enumerate(zip(*cells, strict=True)):
            lacking = value.value is None or (uncalculated and value.value == 0)
            if formula.data_type == "f" and value.data_type == "n" and lacking:
                yield (row, column), _UNCALCULATED


def _ods_faults_and_merges(parts: ZipFile, name: str) -> tuple[Faults, Areas]:
    tables = ElementTree.fromstring(parts.read("content.xml")).iter(f"{_ODS}table")
    table = next(each for each in tables if each.get(f"{_ODS}name") == name)
    faults, merged = [], []
    row = 0

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    for line in table.iter(f"{_ODS}table-row"):
        column = 0
        for cell in line:
            down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if down + across > 2:
                merged.append(((row, column), (row + down - 1, column + across - 1)))
            kinds = [value for key, value in cell.items() if key.endswith("value-type")]
            if "error" in kinds:
                faults.append(((row, column), error_entry("".join(cell.itertext()).strip())))
            elif cell.get(f"{_ODS}formula") and not kinds and not len(cell):
                faults.append(((row, column), _UNCALCULATED))
            column += count(cell, "columns-repeated")
        row += count(line, "rows-repeated")
    return faults, merged
