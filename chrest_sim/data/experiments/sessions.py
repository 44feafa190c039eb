"""The order of a replay's trials, and which of them had feedback."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Kind
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import means_teaching, means_test, suggests
from chrest_sim.data.spec import ExperimentSpec, Roles, Where
from chrest_sim.data.spelling import Column, as_toml, as_toml_key, label_key, text_of
from chrest_sim.data.tidy import columns
from chrest_sim.data.tidy.columns import combinations
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.filters import chosen_rows, in_toml
from chrest_sim.data.tidy.trials import NO_RESPONSE, RIGHT, WRONG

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
            if suggests(name, sense) or (sense == "block" and plain(name) == block):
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
    parts = [n for n in columns.names_in(table) if suggests(n, "run", "block", "phase", "sort")]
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
        restarts = [columns.column(table, n).codes for n in parts if suggests(name, "onset")]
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


KINDS: tuple[Kind | None, ...] = (None, "test", "study")
TEST, STUDY = 1, 2
_MOST_PHASES = 200
Signs = Iterator[tuple[str, str]]
"""What hints at phases, and a filter that may pick the tests."""


def kinds_of(spec: ExperimentSpec, table: pd.DataFrame) -> Ints:
    """Return each trial's position in ``KINDS``."""
    if spec.feedback and spec.test_trials:
        raise InputError("Give feedback or test_trials, not both.")
    test, study = (chosen_rows(table, w) & bool(w) for w in (spec.test_trials, spec.study_trials))
    if isinstance(spec.feedback, dict) and spec.feedback:
        test = ~(chosen_rows(table, spec.feedback) | study)
    columns.refuse(table, test & study, lambda _: "it is both a test and a study trial.")
    return np.asarray(TEST * test + STUDY * study)


def require_stated(
    spec: ExperimentSpec,
    dataset: Dataset,
    taught: Ints,
    session: Ints,
    kinds: Ints,
    filters: Sequence[Where],
) -> None:
    """``taught`` are the rows that have a right answer, in the order of the replay."""
    responds = kinds[taught] != STUDY
    if spec.test_trials or spec.feedback or not responds.any():
        return
    table, session, roles = dataset.table.iloc[taught], session[taught], dataset.spec
    others = set(map(plain, roles.named_columns)) - {plain(roles.block or "")}
    for sign, line in chain(
        _in_columns(table, others, session, responds),
        _in_filters(table, others, session, responds, filters),
    ):
        raise InputError(
            f"In {columns.title(table)}, {sign}. Say which trials had no feedback, as by "
            f'test_trials = {{ {line} }}, or else give feedback = "all".'
        )


def _in_columns(table: pd.DataFrame, others: set[str], session: Ints, responds: Bools) -> Signs:
    for name in (each for each in columns.names_in(table) if plain(each) not in others):
        if tests := likely_tests(name, table, session, responds):
            yield f"column {name!r} tells phases apart", f"{as_toml_key(name)} = {as_toml(tests)}"


def _in_filters(
    table: pd.DataFrame, others: set[str], session: Ints, responds: Bools, filters: Sequence[Where]
) -> Signs:
    for name, test in (each for where in filters for each in where.items()):
        try:
            chosen = chosen_rows(table, {name: test})
        except InputError:  # What is wrong with a filter is for its task to say.
            continue
        shown = map(text_of, columns.column(table, name)[responds].unique())
        if plain(name) in others or all(map(means_teaching, shown)):
            continue
        begins = chosen & (np.diff(session, prepend=-1).astype(bool) | ~np.roll(chosen, 1))
        once = np.bincount(session, begins).max() == 1 and _varies(chosen, session)
        if once or in_stretches(chosen.astype(int), session):
            yield f"a task picks a stretch of trials by {name!r}", in_toml(name, test)


def _varies(codes: Ints | Bools, session: Ints) -> bool:
    return bool((codes[1:] != codes[:-1])[np.diff(session) == 0].any())


def likely_tests(
    name: str, table: pd.DataFrame, session: Ints, responds: Bools
) -> list[str] | None:
    """If a column seems to tell phases apart, return the values that may mark its tests."""
    values = columns.column(table, name)
    if len(values.categories) > _MOST_PHASES:
        return None
    texts = [text_of(each) for each in values[responds].unique()]
    scores = {*RIGHT, *WRONG, *NO_RESPONSE, "timeout", "too slow"}
    if all(map(means_teaching, texts)) or (
        set(map(label_key, texts)) <= scores and not _blank_stretch(values, session)
    ):
        return None
    tests = list(filter(means_test, texts))
    varies = _varies(values.codes, session)
    if tests and (varies or suggests(name, "phase", "sort")):
        return tests
    named = suggests(name, "phase", "feedback") or any(map(means_teaching, texts))
    if varies and (named or (suggests(name, "sort") and in_stretches(values.codes, session))):
        return [text for text in texts if not means_teaching(text)][-1:]
    return None


def _blank_stretch(values: Column, session: Ints) -> bool:
    blank = columns.holding(values, lambda text: label_key(text) in NO_RESPONSE)
    return blank.sum() > len(set(session.tolist())) and in_stretches(blank.astype(int), session)


def in_stretches(codes: Ints, session: Ints) -> bool:
    """Whether values change within sessions, but far less often than shuffled ones would."""
    within = np.diff(session) == 0
    changes = np.bincount(session[1:][within & (np.diff(codes) != 0)], minlength=session.max() + 1)
    kinds, first = columns.combinations([session, codes], len(codes))
    sizes, shares = np.bincount(session), np.bincount(kinds)
    by_chance = (shares * (1 - shares / sizes[session[first]])).sum()
    distinct = np.bincount(session[first])
    return bool(changes.any()) and bool(
        (changes < np.maximum(distinct, 1)).all() or 2 * changes.sum() <= by_chance
    )
