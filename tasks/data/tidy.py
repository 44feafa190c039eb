"""The boundary between files and tasks: one DataFrame with a column for each thing, by its name.

| Column | Holds |
|---|---|
| ``participant``, ``condition``, ``block`` | a label |
| ``answer``, ``response`` | the right answer and the one given, or NaN for none |
| ``answered`` | whether there was a response |
| ``correct`` | 1 or 0, or NaN without a right answer. No response is a wrong one |
| ``time_ms`` | the response time, or NaN |
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.tasks.data import answers, columns, times
from chrest_sim.tasks.data.columns import NONE
from chrest_sim.tasks.data.entries import Column, coded, text_of, texts_of
from chrest_sim.tasks.data.roles import Roles
from chrest_sim.tasks.data.spelling import is_missing, label_key, words_among

ONE_CONDITION = "all"
_ALSO_NAMES = ("NA", "Na", "na", "Nan")


def tidy(
    table: pd.DataFrame,
    roles: Roles,
    wanted: Iterable[str],
    categories: Sequence[str] = (),
    known_answers: "Column | None" = None,
) -> pd.DataFrame:
    """Read only the wanted columns, as another may not be fit to be read in these rows.

    Without ``categories``, answers are recalled. ``known_answers`` stand in for the table's.
    """
    reader = _Reader(table, roles, categories, known_answers)
    return pd.DataFrame({name: getattr(reader, name) for name in wanted}, pd.RangeIndex(len(table)))


def is_nobody(name: str) -> bool:
    return is_missing(name) and name not in _ALSO_NAMES


def participants_in(table: pd.DataFrame, roles: Roles) -> Column:
    """NA is a name, unless its rows lie as those do whose name was left out."""
    name = roles.named("participant")
    people = columns.required_labels(table, name, is_nobody)
    columns.refuse_summaries(table, people)
    doubtful = columns.holding(people, is_missing)
    if doubtful.any():
        others = np.bincount(people.codes[~doubtful])
        together = np.ptp(np.flatnonzero(doubtful)) < doubtful.sum()
        alike = doubtful.all() or (together and others.max() > 1) or doubtful.sum() in others
        columns.refuse(
            table, doubtful & ~np.array(alike), lambda _: f"column {name!r} is empty. Fill it in."
        )
    return people


def conditions_in(table: pd.DataFrame, roles: Roles) -> Column:
    if roles.condition is None:
        return columns.constant(ONE_CONDITION, len(table))
    return columns.required_labels(table, roles.condition)


@attrs.frozen(eq=False, slots=False)
class _Reader:
    """Has a property for each column."""

    table: pd.DataFrame
    roles: Roles
    categories: Sequence[str]
    known_answers: "Column | None"

    @cached_property
    def participant(self) -> Column:
        return participants_in(self.table, self.roles)

    @cached_property
    def condition(self) -> Column:
        return conditions_in(self.table, self.roles)

    @property
    def block(self) -> Column:
        return columns.required_labels(self.table, self.roles.named("block"))

    @property
    def _knows_answers(self) -> bool:
        own = self.roles.category if self.categories else self.roles.associate
        return self.known_answers is not None or own is not None

    @cached_property
    def answer(self) -> Column:
        if self.known_answers is not None:
            return self.known_answers
        return self._chosen("category") if self.categories else self._recalled("associate")

    @cached_property
    def response(self) -> Column:
        if not self.categories:
            typed = self._recalled("response")
            absent = {*map(answers.as_recalled, answers.no_responses(self.roles))}
            absent -= set(self.answer.categories if self._knows_answers else ())
            return typed.remove_categories([each for each in typed.categories if each in absent])
        given = self._chosen("response")
        if self.roles.score and self._knows_answers:
            self._require_agreement(given.codes, self.answer.codes)
        return given

    def _chosen(self, role: str) -> Column:
        found = answers.categories_in(self.table, self.roles, role, self.categories)
        return coded(found, self.categories)

    def _recalled(self, role: str) -> Column:
        rows, texts = columns.converted(self.table, self.roles.named(role), text_of)
        given = words_among(texts) if role == "associate" else set(texts)
        return pd.Categorical([answers.as_recalled(t * (t in given)) or None for t in texts])[rows]

    def _require_agreement(self, given: Ints, right: Ints) -> None:
        both = (given != NONE) & (right != NONE)
        table, name = self.table[both], str(self.roles.score)
        given, right = given[both], right[both]
        columns.refuse(
            table,
            answers.scores_in(table, self.roles) == (given != right),
            lambda row: (
                f"the response is {self.categories[given[row]]} and the category "
                f"{self.categories[right[row]]}, but {name} is "
                f"{_shown(columns.text_at(table, name, row))}. If the keys were counterbalanced, "
                "give other_keys."
            ),
        )

    @cached_property
    def answered(self) -> Bools:
        if self.roles.response:
            return np.asarray(self.response.codes != NONE)
        if not (self.roles.score and self.roles.no_response):
            return np.ones(len(self.table), dtype=bool)
        absent = set(map(label_key, self.roles.no_response))
        rows, found = columns.converted(
            self.table, self.roles.score, lambda e: absent.isdisjoint(map(label_key, texts_of(e)))
        )
        return np.array(found, dtype=bool)[rows]

    @property
    def correct(self) -> Floats:
        roles = self.roles
        # A score may allow for a typed response's spelling, so there it comes first.
        if roles.score is None or (roles.response and self.categories and self._knows_answers):
            if not (roles.response and self._knows_answers):
                right = "category" if self.categories else "associate"
                raise InputError(
                    f"This needs a {right if roles.response else 'response'} column, or else a "
                    "correct or an error column. Name it in the table: correct = '...'."
                )
            given = self.response.set_categories(self.answer.categories)
            correct: Floats = (given.codes == self.answer.codes).astype(float)
        else:
            correct = np.zeros(len(self.table))
            correct[self.answered] = answers.scores_in(self.table[self.answered], roles)
        if self._knows_answers:
            correct[self.answer.codes == NONE] = np.nan
        return correct

    @property
    def time_ms(self) -> Floats:
        roles, name = self.roles, self.roles.named("time")
        found = times.times_ms(self.table, name, roles.time_unit, roles.no_time)
        people = (self.participant, "participant") if roles.participant else (self.condition, "")
        times.require_everyones_unit(self.table, name, found, *people)
        return found


def _shown(text: str) -> str:
    return {"true": "1", "false": "0"}.get(text.casefold(), text)
