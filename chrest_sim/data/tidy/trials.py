"""Reads trials."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Answer
from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import suggests
from chrest_sim.data.spec import Roles
from chrest_sim.data.spelling import (
    MISSING,
    Column,
    Entry,
    as_toml,
    coded,
    crossed_labels,
    is_missing,
    label_key,
    text_of,
    texts_of,
    words_among,
)
from chrest_sim.data.tidy import columns, times
from chrest_sim.data.tidy.columns import NONE
from chrest_sim.data.tidy.filters import chosen_rows

T = TypeVar("T")
NO_RESPONSE = MISSING | {"none", "[]"}
YES, NO = ("1", "+1", "true", "t", "yes", "y"), ("0", "-1", "false", "f", "no", "n")
RIGHT, WRONG = ("correct", "right", "corr"), ("incorrect", "wrong", "error", "incorr")
_MOST_STRAYS = 12


def no_responses(roles: Roles) -> set[str]:
    return {*NO_RESPONSE, *map(label_key, roles.no_response)}


def _translated(
    table: pd.DataFrame, name: str, meanings: Mapping[str, T], cause: Callable[[list[str]], str]
) -> tuple[Ints, list[T]]:
    """Look up every entry, first as it is written. Refuse all the unknown ones at once."""

    def key_of(entry: Entry) -> str | None:
        keys = (key for text in texts_of(entry) for key in (f"={text}", label_key(text)))
        return next((key for key in keys if key in meanings), None)

    _require_labels_or_codes(table, name, meanings.keys())
    rows, found = columns.converted(table, name, lambda entry: (key_of(entry), text_of(entry)))
    strays = sorted(text for key, text in found if key is None)
    unknown = np.array([key is None for key, _ in found], dtype=bool)[rows]
    columns.refuse(table, unknown, lambda _: f"column {name!r}: {cause(strays)}")
    return rows, [meanings[str(key)] for key, _ in found]


def _require_labels_or_codes(table: pd.DataFrame, name: str, known: Collection[str]) -> None:
    """Where a label is another value's code, the study must show that it names the labels."""
    crossed = crossed_labels(columns.column(table, name).categories)
    entries = [each for pair in crossed.values() for each in pair]
    by_labels = all(label_key(each.label) in known for each in entries)
    by_codes = all(label_key(text_of(each.code)) in known for each in entries)
    for text, pair in crossed.items():
        in_full = all(label_key(each.in_full) in known for each in pair)
        if text in known and not in_full and (by_codes or not by_labels):
            columns.refuse_crossed(table, name, *pair)


def _strays(strays: list[str], fault: str, cure: str, key: str, stated: Collection[str]) -> str:
    names = f"{listed(map(repr, strays))} {'is' if len(strays) == 1 else 'are'} {fault}."
    if len(strays) > _MOST_STRAYS or max(map(len, strays)) > 30:
        return f"{names} Is it the right column? Leave out rows of another sort by where."
    return f"{names} {cure}, give {key} = {as_toml([*stated, *strays])}."


def categories_in(table: pd.DataFrame, roles: Roles, role: str, categories: Sequence[str]) -> Ints:
    """Return the position of each row's ``category`` or ``response``, or else NONE."""
    mapping = np.zeros(len(table), dtype=int)
    for number, other in enumerate(roles.other_keys, start=1):
        mapping[chosen_rows(table, other.where)] = number
    name, stated = roles.named(role), getattr(roles, f"no_{role}")
    cure = "If that means none" if role == "category" else "Put any answer in keys; for no answer"
    fault = f"none of the categories {listed(categories)}"
    found = np.empty(len(table), dtype=int)
    for number, keys in enumerate([roles.keys, *(each.keys for each in roles.other_keys)]):
        rows, numbers = _translated(
            table[mapping == number] if roles.other_keys else table,
            name,
            _meanings(keys, role, categories, stated),
            lambda strays: _strays(strays, fault, cure, f"no_{role}", stated),
        )
        found[mapping == number] = np.array(numbers, dtype=int)[rows]
    return found


def _meanings(
    keys: Mapping[str, str], role: str, categories: Sequence[str], stated: Collection[str]
) -> dict[str, int]:
    named = {label_key(name): number for number, name in enumerate(categories)}
    pressed = {}
    for key, category in keys.items():
        if label_key(category) not in named:
            raise InputError(f"The key {key!r} stands for {category!r}, which is no category.")
        pressed[label_key(key)] = named[label_key(category)]
    if len(pressed) < len(keys) and role == "response":  # f and F are two keys
        pressed |= {f"={key}": named[label_key(category)] for key, category in keys.items()}
    # Either column may be written in the other's way, but its own way comes first.
    own, other = (pressed or named, named) if role == "response" else (named, pressed)
    for text in stated:
        if label_key(text) in own:
            raise InputError(f"{text!r} is in no_{role}, but is also a category or a key.")
    absent = dict.fromkeys(NO_RESPONSE if role == "response" else MISSING, NONE)
    return absent | other | dict.fromkeys(map(label_key, stated), NONE) | own


def score_meanings(roles: Roles) -> dict[str, float]:
    """Return 1 for each way of writing that a response was right, 0 for wrong, and NaN for none."""
    yes = float(roles.error is None)
    meanings = dict.fromkeys(YES, yes) | dict.fromkeys(NO, 1 - yes)
    meanings |= dict.fromkeys(RIGHT, 1.0) | dict.fromkeys(WRONG, 0.0)
    # Beside a response column, no_response is about keys, of which one may be 0.
    absent = dict.fromkeys(no_responses(roles), np.nan)
    meanings = absent | meanings if roles.response else meanings | absent
    return meanings | {label_key(k): float(v == "right") for k, v in roles.scores.items()}


def scores_in(table: pd.DataFrame, roles: Roles) -> Floats:
    """Read the ``correct`` or the ``error`` column as 1 for right, 0 for wrong, or NaN."""
    name, meanings = roles.error or roles.named("correct"), score_meanings(roles)
    present = {label_key(text_of(entry)) for entry in columns.column(table, name).unique()}
    scored = {key for key in present if not np.isnan(meanings.get(key, np.nan))}
    where = f"{columns.title(table)}: column {name!r}"
    if {"0", "-1"} <= scored and not roles.scores:
        raise InputError(
            f"{where} has both 0 and -1. Put the one that means no answer in no_response, or give "
            'scores = { 1 = "right", 0 = "wrong", -1 = "wrong" }.'
        )
    if roles.correct and suggests(name, "error") and scored & {*YES, *NO} and not roles.scores:
        raise InputError(f"{where} seems to mark errors. Name it by error = {as_toml(name)}.")
    fault = f"neither 1 for {'wrong nor 0 for right' if roles.error else 'right nor 0 for wrong'}"
    cure = 'Put any score in scores = { ... = "right" }; for no answer'
    rows, values = _translated(
        table,
        name,
        meanings,
        lambda strays: _strays(strays, fault, cure, "no_response", roles.no_response),
    )
    return np.array(values, dtype=float)[rows]


def as_known(answers: Sequence[Answer | None], categories: Sequence[str]) -> Column:
    """Return an experiment's answers as a tidy table holds them."""
    if categories:
        return coded(
            [NONE if each is None else categories.index(each) for each in answers], categories
        )
    return pd.Categorical([(each and as_recalled("".join(each))) or None for each in answers])


def as_recalled(text: str) -> str:
    """Return what a typed response shares with its associate: all but case and separators."""
    return re.sub(r"""[\s,;|_\-\[\]()'"]""", "", label_key(text))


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
            absent = {*map(as_recalled, no_responses(self.roles))}
            absent -= set(self.answer.categories if self._knows_answers else ())
            return typed.remove_categories([each for each in typed.categories if each in absent])
        given = self._chosen("response")
        if self.roles.score and self._knows_answers:
            self._require_agreement(given.codes, self.answer.codes)
        return given

    def _chosen(self, role: str) -> Column:
        found = categories_in(self.table, self.roles, role, self.categories)
        return coded(found, self.categories)

    def _recalled(self, role: str) -> Column:
        rows, texts = columns.converted(self.table, self.roles.named(role), text_of)
        given = words_among(texts) if role == "associate" else set(texts)
        return pd.Categorical([as_recalled(t * (t in given)) or None for t in texts])[rows]

    def _require_agreement(self, given: Ints, right: Ints) -> None:
        both = (given != NONE) & (right != NONE)
        table, name = self.table[both], str(self.roles.score)
        given, right = given[both], right[both]
        columns.refuse(
            table,
            scores_in(table, self.roles) == (given != right),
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
            correct[self.answered] = scores_in(self.table[self.answered], roles)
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
