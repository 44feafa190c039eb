"""Tells a person's list of trials from a trial's list of samples, and gives each trial a row.

A row is the record that holds the response. A list within it is opened only if the list has the
response, and some wanted column that the record lacks.
"""

from collections.abc import Collection, Iterable

import attrs
import pandas as pd

from chrest_sim.tasks.data import senses
from chrest_sim.tasks.data.formats.header import matched
from chrest_sim.tasks.data.formats.nested import Record, flattened, records_in

_RESPONSES = ("response", "correct", "error")
_OF_TRIALS = (*_RESPONSES, "stimulus", "features", "category", "block")


@attrs.frozen
class Sought:
    """The columns that a study names. With none, as for a draft, the names are judged by sense."""

    columns: Collection[str]
    response: str | None = None

    def count_in(self, names: set[str]) -> int:
        if self.columns:
            return matched(names, self.columns)
        return sum(any(senses.suggests(name, each) for name in names) for each in _OF_TRIALS)

    def has_response(self, names: set[str]) -> bool:
        if self.columns:
            return self.response is not None and matched(names, [self.response]) > 0
        return any(senses.suggests(name, *_RESPONSES) for name in names)


def with_a_row_for_each_trial(
    table: pd.DataFrame, name: str, sought: Sought, sheet: str | None
) -> dict[str, pd.DataFrame]:
    """Where one record has several lists of trials, each is a table, named by its path."""
    lists = [
        str(key)
        for key, cells in table.items()
        if cells.dtype == object and any(map(records_in, cells))
    ]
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
    gains, answered = {}, []
    for key in lists:
        holders = [row for row in rows if records_in(row.get(key))]
        own = {name for row in holders for name in row}
        inner = _names_within(each for row in holders for each in records_in(row[key]))
        gains[key] = sought.count_in(own | inner) - sought.count_in(own)
        if sought.has_response(inner):
            answered.append(key)
    if answered or sought.has_response({name for row in rows for name in row}):
        gains = {key: gains[key] for key in answered}
    elif not sought.columns and not any(gains.values()):
        return lists  # A draft that knows none of the names shows those in the lists.
    # A questionnaire has responses too, but few of the other columns.
    return [key for key, gain in gains.items() if 2 * gain > max(gains.values())]


def _names_within(records: Iterable[Record]) -> set[str]:
    names = set()
    for record in records:
        for name, value in flattened(record):
            names.add(name)
            if inner := records_in(value):
                names |= _names_within(inner)
    return names


def _opened(rows: list[Record], lists: list[str]) -> pd.DataFrame:
    """Each trial takes the values of its record, but not its other lists."""
    trials = []
    for row in rows:
        own = {key: each for key, each in row.items() if key not in lists and not records_in(each)}
        inner = [dict(flattened(each)) for key in lists for each in records_in(row.get(key))]
        trials += [own | each for each in inner] or [own]
    return pd.DataFrame(trials, dtype=object)
