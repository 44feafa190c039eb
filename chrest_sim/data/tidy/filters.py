"""Chooses the rows of a table."""

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools
from chrest_sim.data.spec import Filter, Where
from chrest_sim.data.spelling import (
    Entry,
    as_toml,
    as_toml_key,
    cased_key,
    crossed_labels,
    is_missing,
    label_key,
    text_of,
    texts_of,
)
from chrest_sim.data.tidy import columns


def in_toml(name: str, test: Filter) -> str:
    """Write a filter as a study file does."""
    given = {key: value for key, value in attrs.asdict(test).items() if value is not None}
    parts = {k: as_toml(v) if isinstance(v, list) else f"{v}".lower() for k, v in given.items()}
    table = f"{{ {', '.join(f'{key} = {text}' for key, text in parts.items())} }}"
    return f"{as_toml_key(name)} = {parts['one_of'] if list(parts) == ['one_of'] else table}"


def chosen_rows(table: pd.DataFrame, where: Where) -> Bools:
    """Mark the rows that pass. A value that no row has is refused, as it is likely misspelt."""
    chosen = np.ones(len(table), dtype=bool)
    for name, test in where.items():
        for values, wanted in ((test.one_of, True), (test.none_of, False)):
            if values is not None:
                chosen &= _holding(table, name, values) == wanted
        if test.missing is not None:
            rows, empty = columns.converted(table, name, lambda entry: is_missing(text_of(entry)))
            chosen &= np.array(empty, dtype=bool)[rows] == test.missing
    # Rows of another sort, which are out by now, may hold anything in a column of numbers.
    for name, test in where.items():
        if test.min is not None:
            chosen[chosen] = columns.numbers(table[chosen], name) >= test.min
        if test.max is not None:
            chosen[chosen] = columns.numbers(table[chosen], name) <= test.max
    return chosen


def _holding(table: pd.DataFrame, name: str, values: list[str]) -> Bools:
    entries = columns.column(table, name).categories
    texts = [text for each in entries for text in texts_of(each)]
    same = columns.key_for(table, name)
    if columns.spelt(table, name) not in columns.conventions(table).letter_case:
        _require_one_spelling(table, name, texts, values)

    def exact(text: str) -> str:
        return "" if is_missing(text) else same(text)

    def unpadded(text: str) -> str:
        """A file's run 01 is a study's run 1."""
        return exact(text).lstrip("0") or "0" if exact(text).isdigit() else exact(text)

    # Only where that is ambiguous, as with the features 01 and 001, do leading zeros count.
    key = unpadded if len(set(map(unpadded, texts))) == len(set(map(exact, texts))) else exact
    present, crossed = set(map(key, texts)), crossed_labels(entries)
    for value in values:
        if label_key(value) in crossed:
            columns.refuse_crossed(table, name, *crossed[label_key(value)])
        if key(value) not in present:
            shown = {key(text): text for text in (texts_of(each)[0] for each in entries)}
            raise InputError(
                f"{columns.title(table)}: no row has {name} = {value!r}. "
                f"It has: {listed(filter(None, shown.values()))}."
            )
    keys = set(map(key, values))

    def passes(entry: Entry) -> bool:
        return not keys.isdisjoint(map(key, texts_of(entry)))

    rows, passed = columns.converted(table, name, passes)
    return np.array(passed, dtype=bool)[rows]


def _require_one_spelling(
    table: pd.DataFrame, name: str, texts: list[str], values: list[str]
) -> None:
    """Leaving out aB3x must not take Ab3X along unasked."""
    keys, spellings = set(map(label_key, values)), dict[str, str]()
    for text in (each for each in texts if label_key(each) in keys):
        other = spellings.setdefault(label_key(text), text)
        if cased_key(other) != cased_key(text) and columns.case_may_matter(table, name, text):
            columns.refuse_letter_case(table, name, other, text)
