"""Which trials of a replay had feedback. Where the table hints at phases, the study must say."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Kind
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools, Ints
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.spec import ExperimentSpec
from chrest_sim.tasks.data import columns, senses
from chrest_sim.tasks.data.answers import NO_RESPONSE, RIGHT, WRONG
from chrest_sim.tasks.data.entries import Column, text_of
from chrest_sim.tasks.data.filters import Where, chosen_rows, in_toml
from chrest_sim.tasks.data.spelling import as_toml, as_toml_key, label_key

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
        if plain(name) in others or all(map(senses.means_teaching, shown)):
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
    if all(map(senses.means_teaching, texts)) or (
        set(map(label_key, texts)) <= scores and not _blank_stretch(values, session)
    ):
        return None
    tests = list(filter(senses.means_test, texts))
    varies = _varies(values.codes, session)
    if tests and (varies or senses.suggests(name, "phase", "sort")):
        return tests
    named = senses.suggests(name, "phase", "feedback") or any(map(senses.means_teaching, texts))
    if varies and (
        named or (senses.suggests(name, "sort") and in_stretches(values.codes, session))
    ):
        return [text for text in texts if not senses.means_teaching(text)][-1:]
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
