"""Finds the tables in nested lists and dictionaries, as JSON, R and MATLAB hold them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd


def tables_in(value: Any, name: str = "") -> dict[str, pd.DataFrame]:
    """Return each table by its path, such as ``results.trials``. One without names is a grid."""
    if isinstance(value, pd.DataFrame):
        return {name: value}
    if isinstance(value, Mapping):
        return _in_mapping({str(key): each for key, each in value.items()}, name)
    if not _is_series(value) or not len(value):
        return {}
    if all(isinstance(each, Mapping) for each in value):
        return {name: pd.DataFrame(list(_records(value)), dtype=object)}
    if all(map(_is_series, value)) and not any(map(_is_records, value)):
        grid = pd.DataFrame(list(map(list, value)), dtype=object)
        return {name: grid.set_axis(grid.index + 1)}
    if any(map(_is_records, value)):  # a list of trials for each participant
        return tables_in([each for part in value if _is_records(part) for each in part], name)
    paths = ((f"{name}.{n}".lstrip("."), each) for n, each in enumerate(value, start=1))
    return {path: each for path, each in paths if isinstance(each, pd.DataFrame)}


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
        if _is_series(each) and not _is_records(each) and len(each):
            by_length.setdefault(len(each), {})[key] = list(each)
    for vectors in by_length.values():
        path = name if len(by_length) == 1 and name else f"{name}.{'+'.join(vectors)}".lstrip(".")
        found.setdefault(path, pd.DataFrame(vectors | single, dtype=object))
    return found


def _records(records: Any) -> Iterator[dict[str, Any]]:
    """Flatten records. One that holds a list of records, its trials, gives a row for each."""
    for record in records:
        flat = dict(_flattened(record, ""))
        inner = [key for key, each in flat.items() if _is_records(each)]
        if len(inner) == 1:
            yield from (flat | each for each in _records(flat.pop(inner[0])))
        else:
            yield flat


def _flattened(record: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _is_series(value: Any) -> bool:
    return isinstance(value, list | pd.api.extensions.ExtensionArray) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _is_records(value: Any) -> bool:
    return _is_series(value) and len(value) > 0 and all(isinstance(v, Mapping) for v in value)


def _is_numbered(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(str(k).isdecimal() for k in value)
