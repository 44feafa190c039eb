"""Sorts the given files into tables: one for all the files that have the same columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import mode
from string import digits
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.data.column_names import natural, suggests
from chrest_sim.data.drafting.drafter import Drafter
from chrest_sim.data.formats import parts, reading
from chrest_sim.data.formats.nested import Sought
from chrest_sim.data.formats.origins import matching_files, path_from
from chrest_sim.data.formats.reading import read_table
from chrest_sim.data.spec import Origin, TableSpec
from chrest_sim.data.structuring import structured
from chrest_sim.data.tidy.long_form import exploded, holds_lists, lengthened
from chrest_sim.data.tidy.table import DataTable

_ENDINGS = {".csv", ".tsv", ".txt", ".dat", *reading.READERS}
_FEWEST_TRIALS = 4
_NOT_DATA = re.compile(r"(?i)[.~].*|(licen[cs]e|readme|changes).*")


@attrs.frozen(eq=False)
class SavedTable:
    """A table, with the keys of a study file that read it."""

    keys: dict[str, Any]
    ending: str
    table: DataTable

    def add_to(self, drafter: Drafter, name: str) -> DataTable:
        drafter.saved[name] = self.table
        drafter.state(f"tables.{name}", **self.keys)
        return drafter.table(name)


@attrs.frozen(eq=False)
class _LikeFiles:
    """Files that are read by the same keys, and have mostly the same names of columns."""

    ending: str
    keys: dict[str, Any]
    names: set[str]
    files: list[str] = attrs.field(factory=list)

    def is_like(self, other: "_LikeFiles") -> bool:
        shared = len(self.names & other.names) > 0.6 * min(len(self.names), len(other.names))
        return shared and (self.ending, self.keys) == (other.ending, other.keys)


def sources_in(given: Sequence[Path], folder: Path) -> tuple[list[SavedTable], list[InputError]]:
    """Return the tables, and why any file gave none. Their paths start at ``folder``."""
    alike: list[_LikeFiles] = []
    found, faults = [], []
    for path in dict.fromkeys(file for each in given for file in _files(each)):
        near = path_from(folder, path)
        file = near if Path(near).parts.count("..") <= 1 else path.resolve().as_posix()
        try:
            for keys, names in _tables_in(path):
                own = _LikeFiles(path.suffix.lower(), keys, names)
                if (group := next(filter(own.is_like, alike), own)) is own:
                    alike.append(own)
                group.files.append(file)
        except InputError as error:
            faults.append(error)
    for group in alike:
        try:
            keys = _naming(group.files, group.names, folder) | group.keys
            found.append(SavedTable(keys, group.ending, _read(keys, folder)))
        except InputError as error:
            faults.append(error)
    return found, faults


def _read(keys: dict[str, Any], folder: Path) -> DataTable:
    """Give each trial a row, if trials are numbered columns or lie along a matrix."""
    spec = structured(keys, TableSpec)
    table = DataTable("", read_table(spec, "", folder), spec)
    lists = [name for name in table.names if holds_lists(table, name)]
    are_named = any(suggests(name.rstrip(digits), "response", "correct") for name in lists)
    if (are_named or lists[1:]) and set(table.named("response")) <= set(lists):
        table = _with_numbered_alike(table, lists, "{phase}", 2)
        lists = [name for name in table.names if holds_lists(table, name)]
        table = exploded(table, max(lists, key=lambda n: suggests(n, "response", "correct")))
        # A matrix is padded to the length of its longest row.
        table = table.only(np.any([table.given(n) for n in lists if not holds_lists(table, n)], 0))
    else:
        table = _with_numbered_alike(table, table.names, "{trial}", _FEWEST_TRIALS)
    return attrs.evolve(table, spec=spec)


def _with_numbered_alike(table: DataTable, names: list[str], field: str, fewest: int) -> DataTable:
    """Lengthen columns such as resp1, resp2, ..., with the others that are numbered alike."""
    patterns = Counter(re.sub(r"\d+$", field, name) for name in names if name[-1].isdigit())
    sizes = (n for each, n in patterns.items() if suggests(each, "response", "correct"))
    size = max(sizes, default=0)
    if size < fewest or field[1:-1] in map(plain, table.names):
        return table
    return lengthened(table, [each for each, n in patterns.items() if n == size], {})


def _files(path: Path) -> list[Path]:
    if not path.exists() and "*" in str(path):  # Windows leaves patterns to the program.
        return [each for each, _ in matching_files(Path(), str(path))]
    if not path.exists():
        raise InputError(f"There is no file {path}. A study file to write must end in .toml.")
    if not path.is_dir():
        return [path]
    inside = (each for each in path.rglob("*") if each.suffix.lower() in _ENDINGS)
    wanted = (p for p in inside if not any(map(_NOT_DATA.fullmatch, p.relative_to(path).parts)))
    return sorted(wanted, key=lambda each: natural(str(each)))


def _tables_in(path: Path) -> Iterator[tuple[dict[str, Any], set[str]]]:
    """Give the keys that read each of a file's tables, and the names of its columns."""
    sheets = reading.sheets_of(path, Origin(), Sought(()))
    found = {name: _layout(sheet, str(path)) for name, sheet in sheets.items()}
    # Matrices of one height are each a grid, and also the columns of one table.
    columns = {column for _, names in found.values() for column in names}
    found = {k: v for k, v in found.items() if plain(k.split(".")[-1]) not in columns} or found
    first = next(iter(found.values()))
    if len(sheets) == 1:
        yield first
    elif len(found) > 1 and all(each == first for each in found.values()):
        yield {"sheet": "{sheet}"} | first[0], first[1]
    else:
        yield from (({"sheet": name} | keys, names) for name, (keys, names) in found.items())


def _layout(sheet: pd.DataFrame, name: str) -> tuple[dict[str, Any], set[str]]:
    try:
        _, body = parts.part_of(sheet, name, Origin(), ())
    except parts.NoHeaderError:
        widths = map(parts.named_width, filter(any, parts.top_of(sheet)))
        made = [f"column{n}" for n in range(1, mode(widths) + 1)]
        return {"columns": made}, set(made)
    return _side_by_side(sheet) if parts.is_grid(sheet) else {}, set(map(plain, body.columns))


def _side_by_side(grid: pd.DataFrame) -> dict[str, Any]:
    """Cut a sheet that repeats its columns for each condition, beneath the condition's name."""
    top = parts.top_of(grid)
    row = parts.header_row(top, ())
    names = list(map(plain, top[row]))
    repeated = [place for place, name in enumerate(names) if name and names.count(name) > 1]
    starts = [place for place in repeated if names[place] == names[repeated[0]]]
    if len(repeated) < 2 * len(starts) or not starts:
        return {}

    def area(left: int, right: int) -> str:
        from openpyxl.utils import get_column_letter as letter

        return f"{letter(left + 1)}{grid.index[row]}:{letter(right + 1)}{grid.index[-1]}"

    shared = [area(0, starts[0] - 1)] if any(names[: starts[0]]) else []
    found: list[dict[str, Any]] = []
    for start, stop in zip(starts, [*starts[1:], len(names)], strict=True):
        last = max(place for place in repeated if place < stop)
        titles = (text for above in top[:row][::-1] for text in above[start : last + 1] if text)
        fields = {"condition": next(titles, str(len(found) + 1))}
        found.append({"range": ", ".join([*shared, area(start, last)]), "fields": fields})
    return {"parts": found}


def shared_start(names: Sequence[str]) -> str:
    """Return what comes before a number or a capital in all of these, as in p01, or in nA."""
    starts = {re.sub(r"(\d+|(?<=[a-z])[A-Z])$", "", name) for name in names}
    return starts.pop() if len(starts) == 1 < len(set(names)) else ""


def _naming(files: list[str], taken: set[str], folder: Path) -> dict[str, Any]:
    """Name several files by a pattern, if one gives just those."""
    if len(files) == 1:
        return {"file": files[0]}
    pieces = [re.split(r"([\W_]+)", each) for each in files]
    if len(set(map(len, pieces))) == 1:
        pattern, fields = "", dict[tuple[str, ...], str]()
        for values in zip(*pieces, strict=True):
            if len(set(values)) == 1:
                pattern += values[0]
                continue
            start = shared_start(values)
            words = re.findall(r"[A-Za-z]+(?=[-_]?$)", pattern + start)
            name = re.sub("^p$", "participant", (words or ["name"])[0].lower())
            while plain(name) in map(plain, (*taken, *fields.values())):
                name = f"file_{name}"
            own = tuple(each[len(start) :] for each in values)
            pattern += f"{start}{{{fields.setdefault(own, name)}}}"
        with suppress(InputError):
            found = {path.resolve() for path, _ in matching_files(folder, pattern)}
            if found == {(folder / each).resolve() for each in files}:
                return {"file": pattern}
    return {"parts": [{"file": each, "fields": {"file_name": Path(each).stem}} for each in files]}
