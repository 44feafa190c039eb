"""Checks that no column which counts falls back, unless it starts its count afresh."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chrest_sim.core.names import listed
from chrest_sim.core.types import Ints
from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.experiments.replayed import is_as_saved
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.tidy.table import combinations
from chrest_sim.data.toml_text import lone_or_list


def disorder(found: Sessions) -> Iterator[Issue]:
    table, spec, counters = found.table, found.spec, found.counters
    if is_as_saved(spec, table):
        return
    as_saved = Reply("the trials ran as the rows are", {"order": "rows"})
    if table.spec.stimulus in table.spread and not spec.order:
        yield Issue("A column for each item does not say in what order they came.", as_saved)
    runs = table.groups(found.session, *(name for run in spec.runs for name in run))[0]
    place = table.groups(runs, table.files, *map(table.column, spec.order))[0]
    unique = [n for n in counters if table.distinct(found.session, table.column(n)) == len(table)]
    falls = {n: _first_fall(found, n, runs if n in unique else place, place) for n in counters}
    # Where the trials are counted in order, a block's number is only its name.
    is_counted = any(falls[name] is None for name in unique)
    for name, row in falls.items():
        if row is None or (is_counted and found.counts(name) in ("run", "block")):
            continue
        before = pd.Series(counters[name][:row]).dropna().iloc[-1]
        cause = table.at(row, f"{name} {counters[name][row]:.15g} comes after {before:.15g}.")
        names = [name] if name in unique else list(dict.fromkeys([*spec.order, *counters]))
        counted = Reply(f"they ran in the order of {listed(names)}", {"order": lone_or_list(names)})
        if place[row] != place[row - 1]:
            yield from found.asking("order", cause, counted)
        elif found.counts(name) == "trial" and not suggests(name, "trial"):
            yield Issue(cause, counted, as_saved, refuses=False)
        elif is_counted or suggests(name, "index"):
            yield Issue(cause, as_saved, counted)
        else:
            yield Issue(cause, counted, as_saved, support="confirmed")


def _first_fall(found: Sessions, name: str, group: Ints, place: Ints) -> int | None:
    """A count that starts afresh comes to a number that it has had before."""
    table, rows = found.table, np.flatnonzero(~np.isnan(found.counters[name]))
    if suggests(name, "onset"):  # A clock starts afresh in each run, and shows other times.
        parts = [n for n in table.names if suggests(n, "run", "block", "phase", "sort")]
        group = table.groups(place, *map(table.column, parts))[0]
    values, group = found.counters[name][rows], group[rows]
    begins = np.diff(group, prepend=-1) != 0
    if not (falls := (np.diff(values, prepend=values[:1]) < 0) & ~begins).any():
        return None
    changes = 1 + np.count_nonzero(np.diff(place) | np.diff(found.stimulus))
    is_sorted_by_stimulus = changes == table.distinct(place, found.stimulus) < len(table) / 2
    if not is_sorted_by_stimulus:
        climb = np.cumsum(falls | begins) - 1
        same, first = combinations([group, pd.factorize(values)[0]], len(values))
        falls &= (np.bincount(climb, climb[first[same]] < climb) == 0)[climb]
    return int(rows[falls.argmax()]) if falls.any() else None
