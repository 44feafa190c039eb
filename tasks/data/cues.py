"""Reads stimuli that are sets of cues, each of which is present or absent."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.names import look_up
from chrest_sim.core.types import Bools, Ints
from chrest_sim.tasks.data import columns
from chrest_sim.tasks.data.entries import Entry, text_of
from chrest_sim.tasks.data.feature_strings import split_all
from chrest_sim.tasks.data.roles import Roles
from chrest_sim.tasks.data.spelling import is_missing, is_number, label_key

PRESENT = {"1", "x", "y", "yes", "true", "present"}
ABSENT = {"0", "", "-", "n", "no", "false", "absent"}


def _keys(table: pd.DataFrame, name: str) -> set[str]:
    return {label_key(text_of(each)) for each in columns.column(table, name).unique()}


def _are_marks(table: pd.DataFrame, roles: Roles) -> bool:
    """Whether each column is one cue. A stray mark does not make them columns of names."""
    keys = [key for name in roles.features for key in _keys(table, name) - {""}]
    return bool(roles.features) and 2 * sum(key in PRESENT | ABSENT for key in keys) > len(keys)


def seem_cues(table: pd.DataFrame, roles: Roles) -> bool:
    """Whether columns hold words that move between them, never twice in a row, and some gaps."""
    keys = [_keys(table, name) for name in roles.features]
    words = [key for each in keys for key in each if not is_missing(key)]
    if len(words) == len(set(words)) or not any(map(is_missing, set().union(*keys))):
        return False
    if any(map(is_number, words)) or _are_marks(table, roles):
        return False
    return all(len(set(map(label_key, row))) == len(row) for row in _named(table, roles)[1])


def marks_in(table: pd.DataFrame, name: str) -> Bools:
    def mark(entry: Entry) -> bool:
        if (key := label_key(text_of(entry))) not in PRESENT | ABSENT:
            raise InputError(f"{text_of(entry)!r} is neither 1 for a present cue, nor 0 or empty.")
        return key in PRESENT

    rows, marks = columns.converted(table, name, mark)
    return np.array(marks, bool)[rows]


def _named(
    table: pd.DataFrame, roles: Roles, known: Sequence[str] = ()
) -> tuple[Ints, list[tuple[str, ...]]]:
    """Return each row's position among some lists of cues."""
    if roles.features:
        found = [columns.column(table, name) for name in roles.features]
        rows, first = columns.combinations((each.codes for each in found), len(table))
        lists = [[text_of(each[row]) for each in found] for row in first]
        return rows, [tuple(text for text in each if not is_missing(text)) for each in lists]
    name = roles.feature_string or roles.named("stimulus")
    rows, entries = columns.converted(table, name, lambda e: roles.features_of.get(text_of(e), e))
    texts = [each for each in entries if isinstance(each, str)]
    joiner = next((each for each in "+&," if any(each in text for text in texts)), None)
    listed = any(mark in text for text in texts for mark in ";| ")
    are_words = any(text.islower() and len(text) > 2 for text in texts)
    are_words |= bool(set(map(label_key, known)) & set(map(label_key, texts)))
    usual = joiner or (None if listed or not are_words else " ")
    with within(f"{columns.title(table)}, column {name!r}"):
        return rows, split_all(
            entries, usual if roles.split_at is None else roles.split_at, equally=False
        )


def cues_in(
    table: pd.DataFrame, roles: Roles, known: Sequence[str] = ()
) -> tuple[list[str], Bools]:
    """Return the cues' names, or else those ``known``, and which are present: [row, cue]."""
    if _are_marks(table, roles):
        lacking = np.zeros(len(table), bool)
        marks = {name: marks_in(table, name) for name in roles.features}
        names = list(known or marks)
        own = {look_up(name, {n: n for n in names}, "cue"): each for name, each in marks.items()}
        return names, np.column_stack([own.get(name, lacking) for name in names])
    rows, lists = _named(table, roles, known)
    spellings = {label_key(name): name for name in known}
    for name in () if known else (name for each in lists for name in each):
        spellings.setdefault(label_key(name), name)
    if all(map(is_number, spellings)) and set(spellings) <= {"0", "1"}:
        raise InputError("Cues are named, or each has a column. For 0110, say 'nominal'.")
    places = {name: place for place, name in enumerate(spellings.values())}
    present = np.zeros((len(lists), len(places)), bool)
    for row, each in zip(present, lists, strict=True):
        row[[look_up(spellings.get(label_key(n), n), places, "cue") for n in each]] = True
    return list(places), present[rows]
