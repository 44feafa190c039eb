"""Finds the tables in nested lists and dictionaries, as JSON, R and MATLAB hold them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

Record = dict[str, Any]
_HOLDERS = (list, np.ndarray, pd.DataFrame)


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
    found, by_length = {}, dict[int, dict[str, list[Any]]]()
    for key, each in entries.items():
        for path, table in tables_in(each, f"{name}.{key}".lstrip(".")).items():
            named = table.columns.dtype.kind != "i"
            more = {k: v for k, v in single.items() if named and k not in table}
            found[path] = table.assign(**more)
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
