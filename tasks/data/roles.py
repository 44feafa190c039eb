"""A table together with what its columns mean."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, listed, within
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.tasks.data.filters import Filter, chosen_rows
from chrest_sim.tasks.data.spelling import MISSING, label_key
from chrest_sim.tasks.data.table import NONE, Column, Table, combinations

MS_PER_UNIT = {"ms": 1.0, "s": 1_000.0}
PLAUSIBLE_MS = (50, 200_000)
ONE_CONDITION = "all"
_NO_RESPONSE = MISSING | {"none", "[]"}
_NEEDS = {
    "characters": ["feature_string"],
    "keys": ["response", "category"],
    "other_keys": ["response", "category"],
    "no_response": ["response"],
    "no_category": ["category"],
}
_TRUTHS = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0}


def require_milliseconds(times: Floats) -> None:
    """Refuse times whose median no person could have, as those are in another unit."""
    median, (least, most) = np.median(times), PLAUSIBLE_MS
    if not least <= median <= most:
        likely = "seconds, read as ms" if median < least else "ms, read as seconds"
        raise InputError(f"The median time is {median:,g} ms. Are they {likely}? Give their unit.")


@attrs.frozen(kw_only=True)
class OtherKeys:
    """What the keys mean in some rows, as when they were counterbalanced."""

    where: dict[str, Filter]
    keys: dict[str, str]


@attrs.frozen(kw_only=True, slots=False)
class Roles:
    """The names of the columns that hold each thing, and how their values are written."""

    stimulus: str | None = None
    features: list[str] = attrs.field(factory=list)
    feature_string: str | None = None
    characters: list[int] = attrs.field(factory=list)
    category: str | None = None
    associate: str | None = None
    targets: list[str] = attrs.field(factory=list)
    condition: str | None = None
    participant: str | None = None
    block: str | None = None
    response: str | None = None
    correct: str | None = None
    time: str | None = None
    time_unit: Literal["ms", "s"] = "ms"
    keys: dict[str, str] = attrs.field(factory=dict)
    other_keys: list[OtherKeys] = attrs.field(factory=list)
    no_response: list[str] = attrs.field(factory=list)
    no_category: list[str] = attrs.field(factory=list)

    def __attrs_post_init__(self) -> None:
        for key, needs in _NEEDS.items():
            if getattr(self, key) and not any(getattr(self, each) for each in needs):
                raise InputError(f"{key} does nothing without a {needs[0]} column. Name that.")

    @property
    def stimulus_columns(self) -> list[str]:
        return [name for name in (self.stimulus, self.feature_string, *self.features) if name]

    @property
    def columns(self) -> list[str]:
        others = (self.category, self.associate, self.condition, self.participant, self.block)
        names = (*others, *self.targets, self.response, self.correct, self.time)
        return [*self.stimulus_columns, *filter(None, names)]


@attrs.frozen(eq=False, slots=False)
class Rows:
    """Rows of a table, read by their roles.

    ``categories`` are the experiment's, and ``known_right`` stands in for a category column.
    """

    table: Table
    roles: Roles
    categories: Sequence[str] = ()
    known_right: Ints | None = None

    def __len__(self) -> int:
        return len(self.table)

    def only(self, rows: Bools | Ints) -> "Rows":
        return Rows(self.table.rows(rows), self.roles, self.categories)

    def _named(self, role: str) -> str:
        name: str | None = getattr(self.roles, role)
        if name is None:
            raise InputError(f"This needs a {role} column. Name it in the table: {role} = '...'.")
        return name

    def required(self, role: str) -> Column:
        return self.table.required_labels(self._named(role))

    @cached_property
    def conditions(self) -> Column:
        if self.roles.condition is None:
            return Column.constant(ONE_CONDITION, len(self))
        return self.required("condition")

    def _categories_in(self, role: str, absent: set[str], cure: str) -> Ints:
        mapping = np.zeros(len(self), dtype=int)
        for number, other in enumerate(self.roles.other_keys, start=1):
            mapping[chosen_rows(self.table, other.where)] = number
        found = np.empty(len(self), dtype=int)
        for number, each in enumerate([self.roles.keys, *(o.keys for o in self.roles.other_keys)]):
            rows = self.only(mapping == number) if self.roles.other_keys else self
            found[mapping == number] = rows._by_keys(each, role, absent, cure)
        return found

    def _by_keys(self, keys: dict[str, str], role: str, absent: set[str], cure: str) -> Ints:
        numbers = {label_key(name): number for number, name in enumerate(self.categories)}
        for key, category in keys.items():
            if label_key(category) not in numbers:
                raise InputError(f"The key {key!r} stands for {category!r}, which is no category.")
        pressed = {label_key(key): numbers[label_key(category)] for key, category in keys.items()}
        for text in getattr(self.roles, f"no_{role}"):
            if label_key(text) in numbers | pressed:
                raise InputError(f"{text!r} is in no_{role}, but is also a category or a key.")
        # The right answer may be written as a key too, but a category's own name comes first there.
        known = numbers | pressed if role == "response" else pressed | numbers

        def number(text: str) -> int:
            key = label_key(text)
            if key not in known and key not in absent:
                raise InputError(
                    f"{text!r} is none of the categories {listed(self.categories)}. {cure}"
                )
            return known.get(key, NONE)

        rows, found = self.table.converted(self._named(role), number)
        return np.array(found, dtype=int)[rows]

    @cached_property
    def right_categories(self) -> Ints:
        if self.known_right is not None:
            return self.known_right
        absent = {*MISSING, *map(label_key, self.roles.no_category)}
        return self._categories_in("category", absent, "If it means none, put it in no_category.")

    @cached_property
    def responses(self) -> Ints:
        given = self._categories_in("response", self._absent, "Put it in keys, or in no_response.")
        if self.roles.correct and self.knows_right:
            right, logged = self.right_categories, self._logged_correct()
            self.table.refuse(
                (given != NONE) & (right != NONE) & (logged == (given != right)),
                lambda row: (
                    f"the response is {self.categories[given[row]]} and the category "
                    f"{self.categories[right[row]]}, but {self.roles.correct} is {logged[row]:g}. "
                    "If the keys were counterbalanced, give other_keys."
                ),
            )
        return given

    @property
    def _absent(self) -> set[str]:
        return {*_NO_RESPONSE, *map(label_key, self.roles.no_response)}

    @cached_property
    def answered(self) -> Bools:
        if self.roles.response is None:
            return np.ones(len(self), dtype=bool)
        if self.categories:
            return np.asarray(self.responses != NONE)
        return self.table.column(self.roles.response).where(
            lambda t: label_key(t) not in self._absent
        )

    @property
    def knows_right(self) -> bool:
        return self.known_right is not None or bool(self.roles.category and self.categories)

    def people_in(self, groups: Ints) -> Ints:
        """Count, for each group of rows, the participants in its condition."""
        conditions, people = self.conditions.codes, self.required("participant").codes
        counts = np.bincount(conditions[combinations([conditions, people], len(self))[1]])
        return counts[conditions[np.unique(groups, return_index=True)[1]]]

    def correct(self) -> Floats:
        """Return 1, 0, or NaN without a right answer. No response is a wrong one."""
        if self.roles.correct is None or (self.roles.response and self.knows_right):
            right = self.right_categories
            return np.where(right == NONE, np.nan, self.responses == right)
        correct = np.where(self.answered, self._logged_correct(), 0.0)
        return (
            np.where(self.right_categories == NONE, np.nan, correct)
            if self.knows_right
            else correct
        )

    def _logged_correct(self) -> Floats:
        def truth(text: str) -> float:
            if (key := label_key(text)) not in _TRUTHS and key not in MISSING:
                raise InputError(f"{text!r} is neither 1 for right nor 0 for wrong.")
            return _TRUTHS.get(key, np.nan)

        rows, values = self.table.converted(self._named("correct"), truth)
        return np.array(values)[rows]

    def times_ms(self) -> Floats:
        name = self._named("time")
        times = self.table.numbers(name) * MS_PER_UNIT[self.roles.time_unit]
        self.table.refuse(times < 0, lambda _: f"{name} is below 0. Filter out such rows by where.")
        people = self.required("participant") if self.roles.participant else self.conditions
        for code, median in pd.Series(times).groupby(people.codes).median().dropna().items():
            whose = f", participant {people.texts[int(str(code))]}" * bool(self.roles.participant)
            with within(f"{self.table.name}, column {name!r}{whose}"):
                require_milliseconds(np.array(median))
        return times
