"""The order of a replay's trials, and which of them had feedback.

No column that counts trials may contradict the order. Where the table hints at phases, the study
must say which had feedback. A draft takes its guesses from the same signs.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Kind
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import means_teaching, means_test, suggests
from chrest_sim.data.entries import Column, holding, text_of
from chrest_sim.data.spec import ExperimentSpec, Where
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows, in_toml
from chrest_sim.data.tidy.table import DataTable, combinations
from chrest_sim.data.tidy.trials import NO_RESPONSE, RIGHT, WRONG
from chrest_sim.data.toml_text import as_toml, lone_or_list, toml_pair

_COUNTING = ("run", "block", "trial", "onset")
KINDS: tuple[Kind | None, ...] = (None, "test", "study")
TEST, STUDY = 1, 2
_MOST_PHASES = 200


def trial_order(spec: ExperimentSpec, table: DataTable, session: Ints, stimulus: Ints) -> Ints:
    """Return the rows by session, then by run, then by the columns in ``order``, then as read."""
    keys = [session]
    as_saved = list(map(plain, spec.order)) == ["rows"] and "rows" not in map(plain, table.names)
    ordered_by = [] if as_saved else spec.order
    if spec.runs:
        runs = np.array([chosen_rows(table, where) for where in spec.runs])
        table.refuse(runs.sum(axis=0) != 1, "it must be in exactly one of the runs.")
        keys.append(runs.argmax(axis=0))
    for name in ordered_by:
        numbers = table.ordinals(name)
        table.refuse(np.isnan(numbers), "a column that gives the order is empty.")
        keys.append(np.unique(numbers, return_inverse=True)[1])
    place, earliest = table.groups(*keys)
    files, first = table.files, earliest[place]
    table.refuse(
        files.codes != files.codes[first],
        lambda row: (
            f"nothing says whether this comes before or after {files[first[row]]}. "
            "Give the experiment's order or runs."
        ),
    )
    table.refuse(
        (first != np.arange(len(table))) & (place != np.roll(place, 1)) & bool(ordered_by),
        lambda row: (
            f"it has the same participant and {', '.join(ordered_by)} as line "
            f"{table.frame.index[first[row]][1]}. Add a column to order or to fresh_start."
        ),
    )
    order = np.lexsort(keys[::-1])
    if not as_saved:
        _require_counted_order(table.only(order), ordered_by, place[order], stimulus[order])
    return order


def _require_counted_order(
    table: DataTable, ordered_by: list[str], place: Ints, stimulus: Ints
) -> None:
    if table.spec.stimulus in table.spread and not ordered_by:
        raise InputError(
            "A column for each item does not say in what order they came. Give the experiment's "
            'order or, if that was the order of the columns, order = "rows".'
        )
    counters = counters_in(table, place, stimulus)
    for name, wrong in disorder(table, counters, place, stimulus).items():
        row, values = int(np.argmax(wrong)), counters[name]
        before = values[:row][~np.isnan(values[:row])][-1]
        line = as_toml(lone_or_list(list(dict.fromkeys([*ordered_by, *counters]))))
        table.refuse_row(
            row,
            f"{name} {values[row]:.15g} comes after {before:.15g}. Give the experiment order = "
            f'{line} or, if the trials ran as the rows are, order = "rows".',
        )


def _without_role(table: DataTable) -> list[str]:
    """Return the columns that may tell the course of a session, of which the block is one."""
    taken = set(map(plain, table.spec.named_columns)) - {plain(table.spec.block or "")}
    return [name for name in table.names if plain(name) not in taken]


def counters_in(table: DataTable, place: Ints, stimulus: Ints) -> dict[str, Floats]:
    """Return the columns that count runs, blocks or trials in a ``place``, the slowest first."""
    places, shown, found = table.distinct(place), table.distinct(place, stimulus), {}
    for role, name in product(_COUNTING, _without_role(table)):
        if suggests(name, role) or (
            role == "block" and plain(name) == plain(table.spec.block or "")
        ):
            values = table.column(name)
            # A "trial id" may be the number of the stimulus.
            own = table.distinct(place, stimulus, values) > shown or shown == len(table)
            if own and table.distinct(place, values) > places:
                with suppress(InputError):
                    found[name] = table.ordinals(name)
    return found


def disorder(
    table: DataTable, counters: dict[str, Floats], place: Ints, stimulus: Ints
) -> dict[str, Bools]:
    """Mark, for each counter that does so, where it falls back without starting a count afresh."""
    parts = [n for n in table.names if suggests(n, "run", "block", "phase", "sort")]
    stretches = 1 + np.count_nonzero(np.diff(place) | np.diff(stimulus))
    by_stimulus = stretches == table.distinct(place, stimulus) < len(table) / 2
    found = {}
    for name, values in counters.items():
        # A clock starts afresh in each run, and never shows the same times again.
        restarts = map(table.column, parts if suggests(name, "onset") else ())
        group = table.groups(place, *restarts)[0]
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


def kinds_of(spec: ExperimentSpec, table: DataTable) -> Ints:
    """Return each trial's position in ``KINDS``."""
    if spec.feedback and spec.test_trials:
        raise InputError("Give feedback or test_trials, not both.")
    test, study = (chosen_rows(table, w) & bool(w) for w in (spec.test_trials, spec.study_trials))
    if isinstance(spec.feedback, dict) and spec.feedback:
        test = ~(chosen_rows(table, spec.feedback) | study)
    table.refuse(test & study, "it is both a test and a study trial.")
    return np.asarray(TEST * test + STUDY * study)


def require_stated(
    table: DataTable, session: Ints, responds: Bools, filters: Sequence[Where]
) -> None:
    """Refuse signs of phases among the rows that have a right answer, in the replay's order."""
    if not responds.any():
        return
    for sign, line in _signs_of_phases(table, session, responds, filters):
        raise InputError(
            f"In {table.title}, {sign}. Say which trials had no feedback, as by "
            f'test_trials = {{ {line} }}, or else give feedback = "all".'
        )


def _signs_of_phases(
    table: DataTable, session: Ints, responds: Bools, filters: Sequence[Where]
) -> Iterator[tuple[str, str]]:
    """Give what hints at phases, with a filter that may pick the tests."""
    names = _without_role(table)
    for name in names:
        if tests := likely_tests(name, table, session, responds):
            yield f"column {name!r} tells phases apart", toml_pair(name, lone_or_list(tests))
    for name, test in (each for where in filters for each in where.items()):
        try:
            chosen = chosen_rows(table, {name: test})
        except InputError:  # What is wrong with a filter is for its task to say.
            continue
        shown = map(text_of, table.column(name)[responds].unique())
        if table.spelt(name) not in names or all(map(means_teaching, shown)):
            continue
        begins = chosen & (np.diff(session, prepend=-1).astype(bool) | ~np.roll(chosen, 1))
        once = np.bincount(session, begins).max() == 1 and _varies(chosen, session)
        if once or in_stretches(chosen.astype(int), session):
            yield f"a task picks a stretch of trials by {name!r}", in_toml(name, test)


def _varies(codes: Ints | Bools, session: Ints) -> bool:
    return bool((codes[1:] != codes[:-1])[np.diff(session) == 0].any())


def likely_tests(name: str, table: DataTable, session: Ints, responds: Bools) -> list[str] | None:
    """If a column seems to tell phases apart, return the values that may mark its tests."""
    values = table.column(name)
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
    blank = holding(values, lambda text: label_key(text) in NO_RESPONSE)
    return blank.sum() > len(set(session.tolist())) and in_stretches(blank.astype(int), session)


def in_stretches(codes: Ints, session: Ints) -> bool:
    """Whether values change within sessions, but far less often than shuffled ones would."""
    within = np.diff(session) == 0
    changes = np.bincount(session[1:][within & (np.diff(codes) != 0)], minlength=session.max() + 1)
    kinds, first = combinations([session, codes], len(codes))
    sizes, shares = np.bincount(session), np.bincount(kinds)
    by_chance = (shares * (1 - shares / sizes[session[first]])).sum()
    distinct = np.bincount(session[first])
    return bool(changes.any()) and bool(
        (changes < np.maximum(distinct, 1)).all() or 2 * changes.sum() <= by_chance
    )
