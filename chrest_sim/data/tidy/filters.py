"""Chooses the rows of a table."""

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools
from chrest_sim.data.entries import RAGGED, RaggedLine, crossed_labels, text_of, texts_of
from chrest_sim.data.spec import Where
from chrest_sim.data.spelling import cased_key, is_missing, label_key
from chrest_sim.data.tidy.table import DataTable


def filtered(table: DataTable, where: Where, whose: str) -> DataTable:
    chosen = chosen_rows(table, where)
    if RAGGED in table.frame:
        table.only(~chosen & _shifted(table, where)).well_formed()
    return table.keeping(chosen, f"by the {whose}'s where")


def _shifted(table: DataTable, where: Where) -> Bools:
    """Mark the lines that would have passed a filter, had their fields not slipped."""
    wanted = [
        (list(table.frame).index(table.spelt(name)), set(map(label_key, test.one_of or ())))
        for name, test in where.items()
    ]

    def has_slipped(line: RaggedLine) -> bool:
        keys = list(map(label_key, line.fields))
        return any(
            values.isdisjoint(keys[at : at + 1]) and values & set(keys[max(at - 1, 0) : at + 4])
            for at, values in wanted
        )

    lines = table.frame[RAGGED].cat
    found = [isinstance(each, RaggedLine) and has_slipped(each) for each in lines.categories]
    return np.array(found, dtype=bool).take(lines.codes)


def chosen_rows(table: DataTable, where: Where) -> Bools:
    """Mark the rows that pass. A value that no row has is refused, as it is likely misspelt."""
    chosen = np.ones(len(table), dtype=bool)
    for name, test in where.items():
        for values, wanted in ((test.one_of, True), (test.none_of, False)):
            if values is not None:
                chosen &= _holding(table, name, values) == wanted
        if test.missing is not None:
            chosen &= table.mapped(name, lambda e: is_missing(text_of(e)), bool) == test.missing
    # Rows of another sort, which are out by now, may hold anything in a column of numbers.
    for name, test in where.items():
        if test.min is not None:
            chosen[chosen] = table.only(chosen).numbers(name) >= test.min
        if test.max is not None:
            chosen[chosen] = table.only(chosen).numbers(name) <= test.max
    return chosen


def _holding(table: DataTable, name: str, values: list[str]) -> Bools:
    entries = table.column(name).categories
    texts = [text for each in entries for text in texts_of(each)]
    same = table.key_for(name)
    if table.letter_case(name) is None:
        _require_one_spelling(table, name, texts, values)

    def exact(text: str) -> str:
        return "" if is_missing(text) else same(text)

    def unpadded(text: str) -> str:
        """A file's run 01 is a study's run 1."""
        return exact(text).lstrip("0").zfill(1) if exact(text).isdigit() else exact(text)

    # Only where that is ambiguous, as with the features 01 and 001, do leading zeros count.
    key = unpadded if len(set(map(unpadded, texts))) == len(set(map(exact, texts))) else exact
    present, crossed = set(map(key, texts)), crossed_labels(entries)
    for value in values:
        if label_key(value) in crossed:
            table.refuse_crossed(name, *crossed[label_key(value)])
        if key(value) not in present:
            shown = {key(text): text for text in (texts_of(each)[0] for each in entries)}
            raise InputError(
                f"{table.title}: no row has {name} = {value!r}. "
                f"It has: {listed(filter(None, shown.values()))}."
            )
    keys = set(map(key, values))
    return table.mapped(name, lambda e: not keys.isdisjoint(map(key, texts_of(e))), bool)


def _require_one_spelling(table: DataTable, name: str, texts: list[str], values: list[str]) -> None:
    """Leaving out aB3x must not take Ab3X along unasked."""
    keys = set(map(label_key, values))
    spellings: dict[str, str] = {}
    for text in (each for each in texts if label_key(each) in keys):
        other = spellings.setdefault(label_key(text), text)
        if cased_key(other) != cased_key(text) and table.case_may_matter(name, text):
            table.refuse_letter_case(name, other, text)
