"""The order in which a replay's rows were run. No column that counts them may say otherwise."""

from contextlib import suppress

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.spec import ExperimentSpec
from chrest_sim.tasks.data import columns, senses
from chrest_sim.tasks.data.columns import combinations
from chrest_sim.tasks.data.filters import chosen_rows
from chrest_sim.tasks.data.roles import Roles
from chrest_sim.tasks.data.spelling import as_toml

_COUNTING = ("run", "block", "trial", "onset")


def trial_order(spec: ExperimentSpec, dataset: Dataset, session: Ints, stimulus: Ints) -> Ints:
    """Return the rows by session, then by run, then by the columns in ``order``, then as read."""
    table, keys = dataset.table, [session]
    as_saved = list(map(plain, spec.order)) == ["rows"] and "rows" not in map(plain, table.columns)
    ordered_by = [] if as_saved else spec.order
    if spec.runs:
        runs = np.array([chosen_rows(table, where) for where in spec.runs])
        columns.refuse(
            table, runs.sum(axis=0) != 1, lambda _: "it must be in exactly one of the runs."
        )
        keys.append(runs.argmax(axis=0))
    for name in ordered_by:
        numbers = columns.ordinals(table, name)
        columns.refuse(
            table, np.isnan(numbers), lambda _: "a column that gives the order is empty."
        )
        keys.append(np.unique(numbers, return_inverse=True)[1])
    place, earliest = combinations(keys, len(table))
    files, first = columns.files_of(table), earliest[place]
    columns.refuse(
        table,
        files.codes != files.codes[first],
        lambda row: (
            f"nothing says whether this comes before or after {files[first[row]]}. "
            "Give the experiment's order or runs."
        ),
    )
    columns.refuse(
        table,
        (first != np.arange(len(table))) & (place != np.roll(place, 1)) & bool(ordered_by),
        lambda row: (
            f"it has the same participant and {', '.join(ordered_by)} as line "
            f"{table.index[first[row]][1]}. Add a column to order or to fresh_start."
        ),
    )
    order = np.lexsort(keys[::-1])
    if not as_saved:
        _require_counted_order(dataset, ordered_by, order, place, stimulus)
    return order


def _require_counted_order(
    dataset: Dataset, ordered_by: list[str], order: Ints, place: Ints, stimulus: Ints
) -> None:
    roles, table = dataset.spec, dataset.table.iloc[order]
    if roles.stimulus in columns.conventions(table).spread and not ordered_by:
        raise InputError(
            "A column for each item does not say in what order they came. Give the experiment's "
            'order or, if that was the order of the columns, order = "rows".'
        )
    counters = counters_in(table, roles, place[order], stimulus[order])
    for name, wrong in disorder(table, counters, place[order], stimulus[order]).items():
        row, values = int(np.argmax(wrong)), counters[name]
        before = values[:row][~np.isnan(values[:row])][-1]
        line = as_toml(dict.fromkeys([*ordered_by, *counters]))
        columns.refuse_row(
            table,
            row,
            f"{name} {values[row]:.15g} comes after {before:.15g}. Give the experiment order = "
            f'{line} or, if the trials ran as the rows are, order = "rows".',
        )


def counters_in(
    table: pd.DataFrame, roles: Roles, place: Ints, stimulus: Ints
) -> dict[str, Floats]:
    """Return the columns that count runs, blocks or trials in a ``place``, the slowest first."""
    block = plain(roles.block or "")
    others = set(map(plain, roles.named_columns)) - {block}
    names = [name for name in columns.names_in(table) if plain(name) not in others]
    places, shown = (len(combinations(k, len(table))[1]) for k in ([place], [place, stimulus]))
    found = {}
    for sense in _COUNTING:
        for name in names:
            if senses.suggests(name, sense) or (sense == "block" and plain(name) == block):
                with suppress(InputError):
                    codes = columns.column(table, name).codes
                    varies = len(combinations([place, codes], len(table))[1]) > places
                    # A "trial id" may be the number of the stimulus.
                    own = len(combinations([place, stimulus, codes], len(table))[1]) > shown
                    if varies and (own or shown == len(table)):
                        found[name] = columns.ordinals(table, name)
    return found


def disorder(
    table: pd.DataFrame, counters: dict[str, Floats], place: Ints, stimulus: Ints
) -> dict[str, Bools]:
    """Mark, for each counter that does so, where it falls back without starting a count afresh."""
    parts = [
        n for n in columns.names_in(table) if senses.suggests(n, "run", "block", "phase", "sort")
    ]
    same = np.diff(place) == 0
    changes = (np.diff(stimulus) != 0) & same
    by_stimulus = (
        changes.sum() + len(set(place.tolist()))
        == len(combinations([place, stimulus], len(place))[1])
        < len(place) / 2
    )
    found = {}
    for name, values in counters.items():
        # A clock starts afresh in each run, and never shows the same times again.
        restarts = [columns.column(table, n).codes for n in parts if senses.suggests(name, "onset")]
        group = combinations([place, *restarts], len(table))[0]
        known = ~np.isnan(values)
        wrong = np.zeros(len(values), dtype=bool)
        if known.any():
            wrong[known] = _falls(values[known], group[known], may_restart=not by_stimulus)
        if wrong.any():
            found[name] = wrong
    return found


def _falls(values: Floats, group: Ints, *, may_restart: bool) -> Bools:
    """A count that starts afresh comes to a number that it has had before."""
    begins = np.diff(group, prepend=-1) != 0
    falls = (np.diff(values, prepend=values[0]) < 0) & ~begins
    climb = np.cumsum(falls | begins) - 1
    same, first = combinations([group, pd.factorize(values)[0]], len(values))
    repeats = np.bincount(climb, climb[first[same]] < climb) > 0
    return np.asarray(falls & ~(repeats[climb] & may_restart))
