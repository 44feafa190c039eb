"""What a table's columns hold, and the text of a draft that rests on that."""

import textwrap
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.column_names import natural, suggests, words_of
from chrest_sim.data.entries import Column, Fault, coded, text_of
from chrest_sim.data.spec import UNANSWERED, TableSpec
from chrest_sim.data.spelling import label_key, label_text
from chrest_sim.data.tidy.table import NONE, DataTable
from chrest_sim.data.tidy.trials import NO_RESPONSE
from chrest_sim.data.toml_text import as_toml, toml_pair

GUESS, QUESTION = "Guess:", "QUESTION:"
_WIDTH = 100
_MOST_SORTS = 20
Key = str | Ints
"""A column's name, or a code for each row."""


def _line(key: str, value: Any) -> str:
    """A long list of tables has a line for each."""
    if isinstance(value, list) and len(as_toml(value)) > _WIDTH and isinstance(value[0], dict):
        return "\n".join([f"{key} = [", *(f"    {as_toml(each)}," for each in value), "]"])
    return toml_pair(key, value)


def _comment(text: str, width: int = _WIDTH) -> list[str]:
    """What the data hold stays inside the comment, whatever it is."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    lines = textwrap.wrap(printable, width - 2, break_on_hyphens=False, break_long_words=False)
    return [f"# {line}" for line in lines]


@attrs.define(eq=False)
class DraftSection:
    """A part of a draft, in which every guess has its reason."""

    heading: str
    lines: list[str] = attrs.field(factory=list)
    guesses: int = 0
    questions: list[str] = attrs.field(factory=list)

    def state(self, key: str, value: Any) -> None:
        self.lines.append(_line(key, value))

    def guess(self, key: str, value: Any, reason: str) -> None:
        self.guesses += 1
        line, remark = _line(key, value), _comment(f"{GUESS} {reason}")
        beside = f"{line:<34}  {remark[0]}"
        self.lines += [beside] if len(beside) <= _WIDTH and len(remark) == 1 else [*remark, line]

    def ask(self, key: str, question: str, example: Any) -> None:
        self.questions.append(question)
        self.lines += _comment(f"{QUESTION} {question} Write it like this:")
        self.lines += _comment(_line(key, example), width=10_000)
        self.lines.append(_line(key, UNANSWERED))

    def remark(self, text: str) -> None:
        self.lines += _comment(text)

    def text(self) -> str:
        return "\n".join([self.heading, *self.lines, ""])


@attrs.define(eq=False, slots=False)
class Evidence:
    """``section`` is the table's part of the draft, and the ``free`` columns have no role yet.

    The table has the roles that have been guessed, so it is read as the study will read it.
    """

    table: DataTable
    section: DraftSection
    free: list[str]
    _labels: dict[str, Column] = attrs.field(factory=dict)

    @property
    def roles(self) -> TableSpec:
        return self.table.spec

    def restrict(self, rows: Bools) -> None:
        self.table = self.table.only(rows)
        self._labels.clear()

    def labels(self, name: str) -> Column:
        """Merge spellings without asking. Reading the study asks, where it must."""
        if name not in self._labels:
            values = self.table.column(name).remove_unused_categories()
            texts = ["" if isinstance(each, Fault) else text_of(each) for each in values.categories]
            spelt = {label_key(text): text for text in texts if label_key(text) not in NO_RESPONSE}
            places = {key: n for n, key in enumerate(sorted(spelt, key=natural))}
            codes = np.take([places.get(label_key(text), NONE) for text in texts], values.codes)
            self._labels[name] = coded(codes, [label_text(spelt[key]) for key in places])
        return self._labels[name]

    def values(self, name: str) -> list[str]:
        return list(self.labels(name).categories)

    def numbers(self, name: str) -> Floats | None:
        with suppress(InputError):
            found = self.table.numbers(name, percentages=False)
            return None if np.isnan(found).all() else found
        return None

    def given(self, name: str | None) -> Bools:
        """Mark the rows that have a value in a column, or all if there is no such column."""
        return (
            np.asarray(self.labels(name).codes != NONE) if name else np.ones(len(self.table), bool)
        )

    def codes(self, *keys: Key) -> Ints:
        """Number the combinations of these columns."""
        return self.table.groups(*(self.labels(k) if isinstance(k, str) else k for k in keys))[0]

    def distinct(self, *keys: Key) -> int:
        return int(self.codes(*keys).max()) + 1

    def follows_from(self, name: Key, *keys: Key) -> bool:
        """Whether rows that agree in the keys agree in this too."""
        return self.distinct(name, *keys) == self.distinct(*keys)

    @property
    def files(self) -> Ints:
        return self.table.files.codes

    def set_aside(self, names: Collection[str]) -> None:
        self.free = [each for each in self.free if each not in names]

    def take(self, key: str, value: str | list[Any], reason: str) -> None:
        """Guess a key of the table. The columns that it names are no longer free."""
        self.section.guess(key, value, reason)
        self.table = self.table.with_roles(**{key: value})
        self.set_aside([value] if isinstance(value, str) else value)

    def named(self, *meanings: str) -> list[str]:
        """Return the free columns whose names suggest one of these, the plainest first."""

        def intricacy(name: str) -> tuple[bool, int]:
            return name.casefold() == "id", len(words_of(name).split())

        found = [name for name in self.free if suggests(name, *meanings)]
        return sorted(filter(self.values, found), key=intricacy)

    def sorting(self) -> list[str]:
        """Return the free columns that may tell phases, or sorts of row, apart."""
        found = dict.fromkeys([*self.named("phase"), *self.named("sort")])
        return [name for name in found if 1 < len(self.values(name)) <= _MOST_SORTS]

    def take_named(self, role: str, fits: Callable[[str], object] = bool) -> None:
        if name := next(filter(fits, self.named(role)), None):
            self.take(role, name, "by its name")
