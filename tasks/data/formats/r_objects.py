"""Turns R's data frames, matrices, factors and lists into those of Python."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from chrest_sim.tasks.data.entries import Fault, entry_of, text_of
from chrest_sim.tasks.data.formats.r_stream import RObject

_ODD_COLUMN = Fault("R holds no plain vector there. Convert it by as.numeric or as.character.")


def in_python(saved: RObject) -> Any:
    """Return None for what is no data, such as a function, or a model with its copy of the data."""
    classes, names = saved.attribute("class"), _texts(saved.attribute("names"))
    if "data.frame" in classes:
        return _frame(list(_columns(saved)), saved.attribute("row.names"))
    if isinstance(saved.value, np.ndarray):
        values = _array(saved)
        rows, columns = _names_of_matrix(saved)
        return _frame(list(zip(columns, values.T, strict=True)), rows) if columns else values
    if not isinstance(saved.value, list) or (classes and "call" in names) or "ggplot" in classes:
        return None
    elements = list(map(_element, saved.value))
    if not names:
        return elements
    return {name or str(n + 1): elements[n] for n, name in enumerate(names)}


def _element(saved: RObject) -> Any:
    """R has no scalars but vectors of one."""
    value = in_python(saved)
    return value[0] if isinstance(value, np.ndarray) and value.shape == (1,) else value


def _texts(values: list[Any]) -> list[str]:
    return [text_of(entry_of(each)) for each in values]


def _array(saved: RObject) -> Any:
    values, classes = saved.value, saved.attribute("class")
    if "factor" in classes:
        levels = dict(enumerate(_texts(saved.attribute("levels")), start=1))
        values = np.array([levels.get(code) for code in values.tolist()], dtype=object)
    elif "integer64" in classes:  # data.table keeps long ids in the bits of doubles.
        whole = values.view(np.int64)
        values = np.where(whole == np.iinfo(np.int64).min, np.array(None), whole)
    return values.reshape([int(each) for each in saved.attribute("dim")] or len(values), order="F")


def _names_of_matrix(saved: RObject) -> tuple[list[Any], list[str]]:
    names = [[] if each.value is None else list(each.value) for each in saved.attribute("dimnames")]
    return (names[0], _texts(names[1])) if len(names) == 2 else ([], [])


def _columns(frame: RObject) -> Iterator[tuple[str, Any]]:
    """A matrix or data frame within one gives columns such as ``m.1``, as in write.csv."""
    for name, column in zip(_texts(frame.attribute("names")), frame.value, strict=False):
        classes = column.attribute("class")
        if "data.frame" in classes:
            yield from ((f"{name}.{inner}", values) for inner, values in _columns(column))
        elif isinstance(column.value, list) and "POSIXlt" not in classes:
            yield name, pd.Series(list(map(_element, column.value)), dtype=object)
        elif not isinstance(column.value, np.ndarray):
            yield name, _ODD_COLUMN
        elif (values := _array(column)).size == len(values):
            yield name, values.ravel()
        else:
            matrix = values.reshape(len(values), -1, order="F")
            yield name, pd.Series(list(matrix), dtype=object)
            parts = _names_of_matrix(column)[1] or range(1, matrix.shape[1] + 1)
            yield from zip((f"{name}.{each}" for each in parts), matrix.T, strict=True)


def _frame(columns: list[tuple[str, Any]], row_names: list[Any]) -> pd.DataFrame | None:
    if not columns:
        return None
    series = [pd.Series(values) for _, values in columns]
    # Rows without names are stored as NA and their count.
    rows = abs(row_names[1]) if row_names[:1] == [None] else len(row_names) or len(series[0])
    # A list of a class of its own may hold its fields, and not a value for each row.
    cells = {n: each if len(each) == rows else _ODD_COLUMN for n, each in enumerate(series)}
    table = pd.DataFrame(cells, pd.RangeIndex(rows))
    table.columns = pd.Index([name for name, _ in columns], dtype=object)
    if row_names and isinstance(row_names[0], str):
        table.index = pd.Index(row_names, name="row.names")
    return table
