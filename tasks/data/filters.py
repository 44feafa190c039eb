"""Chooses the rows of a table."""

from collections.abc import Mapping

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, listed
from chrest_sim.core.types import Bools
from chrest_sim.tasks.data.spelling import is_missing, label_key
from chrest_sim.tasks.data.table import Table


@attrs.frozen(kw_only=True)
class Filter:
    """What a column must hold. Every part that is given must be true."""

    one_of: list[str] | None = None
    none_of: list[str] | None = None
    missing: bool | None = None
    min: float | None = None
    max: float | None = None


Where = Mapping[str, Filter]


def _key(text: str) -> str:
    """A file's run 01 is a study's run 1."""
    key = "" if is_missing(text) else label_key(text)
    return key.lstrip("0") or "0" if key.isdigit() else key


def chosen_rows(table: Table, where: Where) -> Bools:
    """Mark the rows that pass. A value that no row has is refused, as it is likely misspelt."""
    chosen = np.ones(len(table), dtype=bool)
    for name, test in where.items():
        for values, wanted in ((test.one_of, True), (test.none_of, False)):
            if values is not None:
                chosen &= _holding(table, name, values) == wanted
        if test.missing is not None:
            chosen &= table.column(name).where(is_missing) == test.missing
        if test.min is not None:
            chosen &= table.numbers(name) >= test.min
        if test.max is not None:
            chosen &= table.numbers(name) <= test.max
    return chosen


def _holding(table: Table, name: str, values: list[str]) -> Bools:
    column = table.column(name)
    present = {_key(text): text for text in column.texts}
    # Only where that is ambiguous, as with the features 01 and 001, do leading zeros count.
    key = _key if len(present) == len(set(map(_exact, column.texts))) else _exact
    present = {key(text): text for text in column.texts}
    for value in values:
        if key(value) not in present:
            raise InputError(
                f"{table.name}: no row has {name} = {value!r}. "
                f"It has: {listed(filter(None, present.values()))}."
            )
    keys = set(map(key, values))
    return column.where(lambda text: key(text) in keys)


def _exact(text: str) -> str:
    return "" if is_missing(text) else label_key(text)
