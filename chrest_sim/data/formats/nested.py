"""Finds the tables in nested lists and dictionaries, as JSON, R and MATLAB hold them.

A row is the record that holds the response. A list within it is opened only if the list has the
response, and some wanted column that the record lacks.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.data.column_names import matched, suggests
from chrest_sim.data.formats.parts import is_grid

Record = dict[str, Any]
_HOLDERS = (list, np.ndarray, pd.DataFrame)
_RESPONSES = ("response", "correct", "error")
_OF_TRIALS = (*_RESPONSES, "stimulus", "features", "category", "block")


def tables_in(value: Any, name: str = "") -> dict[str, pd.DataFrame]:
    """Return each table by its path, such as ``results.trials``. One without names is a grid."""
    if isinstance(value, pd.DataFrame):
        return {name: value}
    if isinstance(value, Mapping):
        return _in_mapping({str(key): each for key, each in value.items()}, name)
    if not _is_series(value) or not len(value):
        return {}
    if frames := {n: each for n, each in enumerate(value, 1) if isinstance(each, pd.DataFrame)}:
        return {f"{name}.{n}".lstrip("."): each for n, each in frames.items()}
    if records := records_in(value):
        return {name: pd.DataFrame([dict(flattened(each)) for each in records], dtype=object)}
    if all(map(_is_series, value)):
        grid = pd.DataFrame(list(map(list, value)), dtype=object)
        return {name: grid.set_axis(grid.index + 1)}
    return {}


def _in_mapping(entries: dict[str, Any], name: str) -> dict[str, pd.DataFrame]:
    if entries.keys() - {"index"} == {"columns", "data"}:  # as pandas writes with orient="split"
        return {name: pd.DataFrame(entries["data"], columns=entries["columns"], dtype=object)}
    if entries and all(_is_numbered(each) for each in entries.values()):  # and by default
        return {name: pd.DataFrame(entries, dtype=object).reset_index(drop=True)}
    single: dict[str, Any] = {key: each for key, each in entries.items() if np.isscalar(each)}
    found = {}
    by_length: dict[int, dict[str, list[Any]]] = {}
    for key, each in entries.items():
        for path, table in tables_in(each, f"{name}.{key}".lstrip(".")).items():
            more = {k: v for k, v in single.items() if k not in table}
            found[path] = table if is_grid(table) else table.assign(**more)
        if _is_series(each) and not records_in(each) and len(each):
            by_length.setdefault(len(each), {})[key] = list(each)
    for vectors in by_length.values():
        path = name if len(by_length) == 1 and name else f"{name}.{'+'.join(vectors)}".lstrip(".")
        found.setdefault(path, pd.DataFrame(vectors | single, dtype=object))
    return found


def records_in(value: Any) -> list[Record]:
    """Return the records of a list, also if it has gaps, or a list of them for each block."""
    if not isinstance(value, _HOLDERS):
        return []
    if isinstance(value, pd.DataFrame):
        return [{str(key): each for key, each in row.items()} for row in value.to_dict("records")]
    if isinstance(value, np.ndarray) and (value.dtype != object or not value.ndim):
        return []
    found: list[Record] = []
    others = 0
    for each in value:
        if isinstance(each, dict):
            found.append(each)
        elif inner := records_in(each):
            found += inner
        elif each is not None and not (isinstance(each, list) and not each):
            others += 1
    # One row of a grid may hold a record among its values.
    return found if 2 * others <= len(value) else []


def flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _is_series(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _is_numbered(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(str(k).isdecimal() for k in value)


@attrs.frozen
class Sought:
    """The columns that a study names. A draft names none, and goes by what names suggest."""

    columns: Collection[str]
    response: str | None = None

    def count_in(self, names: set[str]) -> int:
        if self.columns:
            return matched(names, self.columns)
        return sum(any(suggests(name, each) for name in names) for each in _OF_TRIALS)

    def has_response(self, names: set[str]) -> bool:
        if self.columns:
            return self.response is not None and matched(names, [self.response]) > 0
        return any(suggests(name, *_RESPONSES) for name in names)


def with_a_row_for_each_trial(
    table: pd.DataFrame, name: str, sought: Sought, sheet: str | None
) -> dict[str, pd.DataFrame]:
    """Where one record has several lists of trials, each is a table, named by its path."""
    cells = () if is_grid(table) else table.items()
    lists = [str(key) for key, each in cells if each.dtype == object and any(map(records_in, each))]
    if not lists:
        return {name: table}
    rows = [
        {str(key): each for key, each in row.items() if pd.isna(each) is not True}
        for row in table.to_dict("records")
    ]
    paths = {key: f"{name}.{key}".lstrip(".") for key in lists}
    named = [key for key in lists if f"{sheet}.".startswith(f"{paths[key]}.")]
    opened = named or _lists_of_trials(rows, lists, sought)
    if not opened:
        return {name: table.drop(columns=[k for k in lists if not matched([k], sought.columns)])}
    if not named and all(sum(bool(records_in(row.get(k))) for k in opened) < 2 for row in rows):
        return with_a_row_for_each_trial(_opened(rows, opened), name, sought, sheet)
    found: dict[str, pd.DataFrame] = {}
    for key in opened:
        found |= with_a_row_for_each_trial(_opened(rows, [key]), paths[key], sought, sheet)
    # With the same columns none is preferred, so test trials without a category are not lost.
    names = list(dict.fromkeys(column for each in found.values() for column in each.columns))
    return {path: each.reindex(columns=names) for path, each in found.items()}


def _lists_of_trials(rows: list[Record], lists: list[str], sought: Sought) -> list[str]:
    gains, answered = {}, {}
    for key in lists:
        holders = [row for row in rows if records_in(row.get(key))]
        own = {name for row in holders for name in row}
        inner = {name for row in holders for name in _names_within(row[key])}
        gains[key] = sought.count_in(own | inner) - sought.count_in(own)
        if sought.has_response(inner):
            answered[key] = gains[key]
    if answered or sought.has_response({name for row in rows for name in row}):
        gains = answered
    elif not sought.columns and not any(gains.values()):
        return lists  # A draft that knows none of the names shows those in the lists.
    # A questionnaire has responses too, but few of the other columns.
    return [key for key, gain in gains.items() if 2 * gain > max(gains.values())]


def _names_within(value: Any) -> Iterator[str]:
    for record in records_in(value):
        for name, each in flattened(record):
            yield name
            if isinstance(each, _HOLDERS):
                yield from _names_within(each)


def _opened(rows: list[Record], lists: list[str]) -> pd.DataFrame:
    """Each trial takes the values of its record, but not its other lists."""
    trials = []
    for row in rows:
        own = {key: each for key, each in row.items() if key not in lists and not records_in(each)}
        inner = [dict(flattened(each)) for key in lists for each in records_in(row.get(key))]
        trials += [own | each for each in inner] or [own]
    return pd.DataFrame(trials, dtype=object)
