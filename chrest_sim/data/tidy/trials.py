"""Reads what happened on each trial into tidy columns, which are all that measures read.

| Column | Holds |
|---|---|
| ``participant``, ``condition``, ``block`` | a label |
| ``answer``, ``response`` | the right answer and the one given, or NaN for none |
| ``answered`` | whether there was a response |
| ``correct`` | 1 or 0, or NaN without a right answer. No response is a wrong one |
| ``rating`` | the rating, or NaN |
| ``time_ms`` | the response time, or NaN |
| ``session``, ``trial`` | in a replay, the name of its condition, and its place there from 1 |
| ``stimulus`` | in a replay, its name |
| ``responds``, ``teaches`` | in a replay, whether it took a response, and gave feedback |
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.stimuli import Answer
from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import natural, suggests
from chrest_sim.data.entries import Column, Entry, coded, crossed_labels, text_of, texts_of
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import TableSpec
from chrest_sim.data.spelling import MISSING, NO_RESPONSE, is_number, label_key, words_among
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.ratings import ratings_in
from chrest_sim.data.tidy.table import NONE, DataTable
from chrest_sim.data.tidy.times import times_ms
from chrest_sim.data.toml_text import as_toml
from chrest_sim.tasks.measures.times import require_milliseconds

YES, NO = ("1", "+1", "true", "t", "yes", "y"), ("0", "-1", "false", "f", "no", "n")
RIGHT, WRONG = ("correct", "right", "corr"), ("incorrect", "wrong", "error", "incorr")
_MOST_STRAYS, _RARE = 20, 0.02
_WON = ("true", "yes", "win", "won", "reward", "rewarded", *RIGHT)
_LOST = ("false", "no", "loss", "lose", "lost", "no reward", "unrewarded", *WRONG)
_WORDS = dict.fromkeys(_WON, 1.0) | dict.fromkeys(_LOST, 0.0)


def _translated(
    table: DataTable, name: str, meanings: Mapping[str, float], role: str, categories: Sequence[str]
) -> Floats:
    """Look up every entry, first as it is written. Refuse all the unknown ones at once."""

    def meaning_of(entry: Entry) -> float | None:
        forms = (form for text in texts_of(entry) for form in (f"={text}", label_key(text)))
        return next((meanings[form] for form in forms if form in meanings), None)

    _require_labels_or_codes(table, name, meanings.keys())
    rows, found = table.converted(name, lambda entry: (meaning_of(entry), text_of(entry)))
    if strays := sorted((text for meaning, text in found if meaning is None), key=natural):
        unknown = np.take([meaning is None for meaning, _ in found], rows)
        raise _about_strays(table, name, strays, unknown, role, categories)
    return np.array([meaning for meaning, _ in found], dtype=float)[rows]


def _about_strays(
    table: DataTable, name: str, strays: list[str], rows: Bools, role: str, known: Sequence[str]
) -> Issue:
    fault = f"none of the categories {listed(known)}. A key needs its meaning in keys."
    if role == "score":
        fault = 'neither right nor wrong. Other scores need scores = { ... = "right" }.'
    elif len(strays) > 2 and all(map(is_number, strays)):
        fault += " If they are ratings, name the column as the rating."
    names = f"{listed(map(repr, strays))} {'is' if len(strays) == 1 else 'are'}"
    cause = table.at(int(rows.argmax()), f"column {name!r}: {names} {fault}")
    if len(strays) > _MOST_STRAYS or max(map(len, strays)) > 30:
        return Issue(f"{cause} Is it the right column? Leave out rows of another sort by where.")
    key = "no_response" if role in ("response", "score") else "no_category"
    stated = {key: [*getattr(table.spec, key), *strays]}
    replies = [table.reply(f"that means {key.replace('_', ' ')}", **stated)]
    say_so = all(suggests(each, "no answer") for each in strays)
    if role == "response" and not say_so:
        offered = Reply(
            "they were options that were never right", {"categories": [*known, *strays]}
        )
        replies.insert(int(len(strays) == 1 or rows.mean() < _RARE), offered)
    are_most = role == "response" and rows.mean() > 0.5
    return Issue(cause, *replies, support="example" if are_most else confirmed_if(say_so))


def _require_labels_or_codes(table: DataTable, name: str, known: Collection[str]) -> None:
    """Where a label is another value's code, the study must show that it names the labels."""
    crossed = crossed_labels(table.column(name).categories)
    entries = [each for pair in crossed.values() for each in pair]
    by_labels = all(label_key(each.label) in known for each in entries)
    by_codes = all(label_key(text_of(each.code)) in known for each in entries)
    for text, pair in crossed.items():
        in_full = all(label_key(each.in_full) in known for each in pair)
        if text in known and not in_full and (by_codes or not by_labels):
            table.refuse_crossed(name, *pair)


def categories_in(table: DataTable, role: str, categories: Sequence[str]) -> Ints:
    """Return the position of each row's ``category``, ``shown`` or ``response``, or else NONE.

    It may be given as the column of ``options`` that holds it.
    """
    roles = table.spec
    mapping = np.zeros(len(table), dtype=int)
    for number, other in enumerate(roles.other_keys, start=1):
        mapping[chosen_rows(table, other.where)] = number
    name, stated = roles.named(role), roles.no_response if role == "response" else roles.no_category
    sides = roles.options if len(roles.options) > 1 else []
    found = np.empty(len(table), dtype=int)
    for number, keys in enumerate([roles.keys, *(each.keys for each in roles.other_keys)]):
        own = mapping == number
        meanings = _meanings(keys, role, [*categories, *sides], stated)
        part = table.only(own) if roles.other_keys else table
        found[own] = _translated(part, name, meanings, role, categories)
    for number, side in enumerate(sides, start=len(categories)):
        own, meanings = found == number, _meanings({}, "category", categories, ())
        found[own] = _translated(table.only(own), side, meanings, "category", categories)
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


def _score_meanings(roles: TableSpec) -> dict[str, float]:
    """Return 1 for each way of writing that a response was right, 0 for wrong, and NaN for none."""
    yes = float(roles.error is None)
    meanings = dict.fromkeys(YES, yes) | dict.fromkeys(NO, 1 - yes)
    meanings |= dict.fromkeys(RIGHT, 1.0) | dict.fromkeys(WRONG, 0.0)
    # Beside a response column, no_response is about keys, of which one may be 0.
    absent = dict.fromkeys([*NO_RESPONSE, *map(label_key, roles.no_response)], np.nan)
    meanings = absent | meanings if roles.response else meanings | absent
    return meanings | {label_key(k): float(v == "right") for k, v in roles.scores.items()}


def as_scores(table: DataTable, name: str | None) -> Floats:
    """Read any column as 1 for right, 0 for wrong, or NaN, and refuse nothing."""
    if name is None or len(table.column(name).categories) > _MOST_STRAYS:
        return np.full(len(table), np.nan)
    other = TableSpec(error=name) if suggests(name, "error") else TableSpec()
    meanings = _score_meanings(table.spec if name == table.spec.score else other)
    found = [meanings.get(label_key(each), np.nan) for each in table.values(name)]
    return np.take([*found, np.nan], table.loose(name).codes)


def says_right_or_wrong(table: DataTable, name: str) -> bool:
    """A column of 1 and 0 that is called feedback may only say whether there was any."""
    has_words = any(each.casefold() in RIGHT for each in table.values(name))
    return has_words or not suggests(name, "feedback")


def scores_in_column(table: DataTable, name: str | None = None) -> Floats:
    """Read a column, by default the table's score, as 1 for right, 0 for wrong, or NaN."""
    name = name or table.spec.error or table.spec.named("correct")
    roles = table.spec if name == table.spec.score else attrs.evolve(table.spec, error=None)
    meanings = _score_meanings(roles)
    scored = {k for k in map(label_key, table.texts(name)) if not np.isnan(meanings.get(k, np.nan))}
    where = f"{table.title}: column {name!r}"
    if {"0", "-1"} <= scored and not roles.scores:
        raise Issue(
            f"{where} has both 0 and -1.",
            *(table.reply(f"{each} means no answer", no_response=[each]) for each in ("-1", "0")),
            table.reply("both are errors", scores={"0": "wrong", "-1": "wrong"}),
        )
    if not roles.error and suggests(name, "error") and scored & {*YES, *NO} and not roles.scores:
        raise InputError(f"{where} seems to mark errors. Name it by error = {as_toml(name)}.")
    return _translated(table, name, meanings, "score", ())


def by_score(table: DataTable, one: Ints) -> Ints:
    """With two categories, a score turns the response into the right answer, or the reverse."""
    scores = np.full(len(table), np.nan)
    scores[one != NONE] = scores_in_column(table.only(one != NONE))
    return np.where(np.isnan(scores), NONE, np.where(scores == 1, one, 1 - one))


def as_known(answers: Sequence[Answer | None], categories: Sequence[str]) -> Column:
    """Return an experiment's answers as a tidy table holds them."""
    if categories:
        return coded([NONE if a is None else categories.index(a) for a in answers], categories)
    return pd.Categorical([as_recalled("".join(each or ())) or None for each in answers])


def as_recalled(text: str) -> str:
    """Return what a typed response shares with its associate: all but case and separators."""
    return re.sub(r"""[\s,;|_\-\[\]()'"]""", "", label_key(text))


def tidied(table: DataTable, wanted: Iterable[str], categories: Sequence[str]) -> DataTable:
    """Add these tidy columns to what is known. Others may not be readable in these rows."""
    reader = _TrialReader(table, categories)
    return table.knowing(**{n: getattr(reader, n) for n in wanted if n not in table.known})


def with_outcomes(table: DataTable, categories: Sequence[str]) -> DataTable:
    """Read them for all tasks. What cannot be read is left to the tasks that score its row."""
    for name in ("response", "answered", "correct"):
        with suppress(InputError):
            table = tidied(table, [name], categories)
    return table


@attrs.frozen(eq=False, slots=False)
class _TrialReader:
    """Has a property for each tidy column. Without ``categories``, answers are recalled."""

    table: DataTable
    categories: Sequence[str]

    @property
    def participant(self) -> Column:
        return self.table.participants

    @property
    def condition(self) -> Column:
        return self.table.conditions

    @property
    def block(self) -> Column:
        return self.table.required_labels(self.table.spec.named("block"))

    @property
    def _knows_answers(self) -> bool:
        own = self.table.spec.category if self.categories else self.table.spec.associate
        return "answer" in self.table.known or own is not None

    @cached_property
    def answer(self) -> Column:
        if "answer" in self.table.known:
            return pd.Categorical(self.table.known["answer"])
        return self._chosen("category") if self.categories else self._recalled("associate")

    @cached_property
    def response(self) -> Column:
        roles = self.table.spec
        if "response" in self.table.known:
            return pd.Categorical(self.table.known["response"])
        if not roles.response and roles.score and len(self.categories) == 2 and self._knows_answers:
            return coded(by_score(self.table, self.answer.codes), self.categories)
        if not self.categories:
            typed = self._recalled("response")
            absent = set(map(as_recalled, [*NO_RESPONSE, *self.table.spec.no_response]))
            absent -= set(self.answer.categories if self._knows_answers else ())
            return typed.remove_categories([each for each in typed.categories if each in absent])
        given = self._chosen("response")
        if self.table.spec.score and self._knows_answers:
            self._require_agreement(given, self.table.spec.score)
        return given

    def _chosen(self, role: str) -> Column:
        return coded(categories_in(self.table, role, self.categories), self.categories)

    def _recalled(self, role: str) -> Column:
        rows, texts = self.table.converted(self.table.spec.named(role), text_of)
        given = words_among(texts) if role == "associate" else set(texts)
        return as_known([text if text in given else None for text in texts], ())[rows]

    def _require_agreement(self, responses: Column, score: str) -> None:
        both = (responses.codes != NONE) & (self.answer.codes != NONE)
        table, given, right = self.table.only(both), responses[both], self.answer[both]

        def cause(row: int) -> str:
            text = table.text_at(score, row)
            shown = {"true": "1", "false": "0"}.get(text.casefold(), text)
            return (
                f"the response is {given[row]} and the category {right[row]}, but {score} is "
                f"{shown}. If the keys were counterbalanced, give other_keys. If it is false "
                'feedback, name the column by shown, with feedback_type = "right-or-wrong".'
            )

        table.refuse(scores_in_column(table) == (given.codes != right.codes), cause)

    @cached_property
    def answered(self) -> Bools:
        roles = self.table.spec
        if roles.response:
            return np.asarray(self.response.codes != NONE)
        if not (roles.score and roles.no_response):
            return np.ones(len(self.table), dtype=bool)
        absent = set(map(label_key, roles.no_response))
        rows, names = self.table.converted(roles.score, texts_of)
        return np.array([absent.isdisjoint(map(label_key, each)) for each in names], bool)[rows]

    @property
    def correct(self) -> Floats:
        roles = self.table.spec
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
            correct[self.answered] = scores_in_column(self.table.only(self.answered))
        if self._knows_answers:
            correct[self.answer.codes == NONE] = np.nan
        return correct

    @property
    def rating(self) -> Floats:
        return ratings_in(self.table)

    @property
    def time_ms(self) -> Floats:
        """Refuse a participant, or else a condition, whose times are in another unit."""
        table, roles = self.table, self.table.spec
        found = times_ms(table, roles.named("time"), roles.time_unit)
        people = table.participants if roles.participant else table.conditions
        medians = pd.Series(found).groupby(pd.Series(people), observed=True).median()
        for who, median in medians.dropna().items():
            whose = f", participant {who}" if roles.participant else ""
            with within(f"{table.title}, column {roles.time!r}{whose}"):
                require_milliseconds(np.array(median))
        return found


def amounts_in(table: DataTable, name: str) -> Floats:
    """Return NaN where there is none. Words such as win and loss are 1 and 0."""
    words = [_WORDS.get(label_key(each), np.nan) for each in table.values(name)]
    if words and not np.isnan(words).any():
        return np.take([*words, np.nan], table.loose(name).codes)
    return table.numbers_given(name)


def rewards_in(table: DataTable) -> Floats:
    """Return each trial's reward, less any loss, whichever sign that is written with."""
    name = table.spec.named("reward")
    rewards = amounts_in(table, name)
    used = np.unique(rewards[~np.isnan(rewards)])
    if len(used) == 1 and np.isnan(rewards).any():
        raise InputError(
            f"{table.title}: column {name!r} is {used[0]:g} or empty, and an empty reward teaches "
            "nothing. Write 0 where a response won nothing."
        )
    for code in (f"{each:g}" for each in used if re.fullmatch("-?9{2,}", f"{each:g}")):
        others = used[used != float(code)]
        if len(others) > 1 and abs(others - float(code)).min() > np.ptp(others) / 2:
            if code not in map(label_key, table.spec.no_response):
                reply = table.reply("it means none", no_response=[*table.spec.no_response, code])
                raise Issue(f"{table.title}: the reward {code} lies apart from all others.", reply)
            rewards = np.where(rewards == float(code), np.nan, rewards)
    if table.spec.loss:
        rewards = rewards - abs(np.nan_to_num(table.numbers_given(table.spec.loss)))
    return rewards
