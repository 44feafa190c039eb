"""A study's tables, each with a count of the rows that were left out, and why."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools
from chrest_sim.data.formats import reading
from chrest_sim.data.formats.parts import matched
from chrest_sim.data.spec import Origin, TableSpec, Where
from chrest_sim.data.spelling import Column, Misfit, is_missing, label_key, text_of, words_among
from chrest_sim.data.tidy import columns, wide
from chrest_sim.data.tidy.columns import MISFIT, Conventions
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.trials import conditions_in, participants_in, tidy

_ROLE_OF_FIELD = {
    "item": "stimulus",
    **{role: role for role in ("stimulus", "block", "condition", "participant")},
}


@attrs.frozen(eq=False)
class Dataset:
    """The rows of a table that are still in use. ``known`` holds what has been found of each."""

    name: str
    spec: TableSpec
    table: pd.DataFrame
    left_out: dict[str, int] = attrs.field(factory=dict)
    known: pd.DataFrame = attrs.field(
        default=attrs.Factory(lambda self: pd.DataFrame(index=range(len(self))), takes_self=True)
    )

    def __len__(self) -> int:
        return len(self.table)

    @property
    def rows_read(self) -> int:
        return len(self) + sum(self.left_out.values())

    def keeping(self, rows: Bools, others: str) -> "Dataset":
        """Leave out all but these rows. ``others`` says what those are."""
        if rows.all():
            return self
        counts = {**self.left_out, others: int((~rows).sum())}
        known = self.known[rows].reset_index(drop=True)
        smaller = Dataset(self.name, self.spec, self.table[rows], counts, known)
        if not rows.any():
            raise InputError(f"No row of {columns.title(self.table)} is left: {smaller.account()}")
        return smaller

    def filtered(self, where: Where, whose: str) -> "Dataset":
        chosen = chosen_rows(self.table, where)
        if MISFIT in self.table:
            self._refuse_misfits(~chosen & _shifted(self.table, where))
        return self.keeping(chosen, f"by the {whose}'s where")

    def well_formed(self) -> "Dataset":
        """Refuse a line with too many or too few fields, now that no filter has left it out."""
        if MISFIT in self.table:
            self._refuse_misfits(_misfits(self.table))
        return self

    def _refuse_misfits(self, rows: Bools) -> None:
        columns.refuse(self.table, rows, lambda row: text_of(self.table[MISFIT].iloc[row]))

    def among(self, participants: Collection[str] | None) -> "Dataset":
        if participants is None:
            return self
        wanted = columns.holding(self.participants(), participants.__contains__)
        return self.keeping(wanted, "of other participants")

    def participants(self) -> Column:
        return participants_in(self.table, self.spec)

    def conditions(self) -> Column:
        return conditions_in(self.table, self.spec)

    def knowing(self, **values: Any) -> "Dataset":
        return attrs.evolve(self, known=self.known.assign(**values))

    def reading(self, wanted: Iterable[str], categories: Sequence[str]) -> "Dataset":
        """Add these tidy columns to what is known."""
        lacking = [name for name in wanted if name not in self.known]
        answers = pd.Categorical(self.known["answer"]) if "answer" in self.known else None
        found = tidy(self.table, self.spec, lacking, categories, answers)
        return self.knowing(**{name: found[name] for name in lacking})

    def with_roles(self, **roles: Any) -> "Dataset":
        return attrs.evolve(self, spec=attrs.evolve(self.spec, **roles))

    def lengthened(
        self, names: Collection[str], lists: Mapping[str, Sequence[str]], numbered: str = "trial"
    ) -> "Dataset":
        """Give each cell of wide columns a row. A field named after a role takes that role."""
        table = wide.lengthened(self.table, [*self.spec.named_columns, *names], lists, numbered)
        if table is self.table:
            return self
        each = len(table) // len(self.table)
        left_out = {reason: count * each for reason, count in self.left_out.items()}
        new = [name for name in table.columns if name not in self.table]
        roles = {_ROLE_OF_FIELD[plain(n)]: n for n in new if plain(n) in _ROLE_OF_FIELD}
        unset = {role: name for role, name in roles.items() if getattr(self.spec, role) is None}
        return Dataset(self.name, self.spec, table, left_out).with_roles(**unset)

    def account(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        used = f"{len(self):,} of {self.rows_read:,} rows used"
        return f"{used}; left out: {reasons}." if reasons else f"{used}."


def _misfits(table: pd.DataFrame) -> Bools:
    return np.asarray(table[MISFIT] != "") if MISFIT in table else np.zeros(len(table), bool)


def _shifted(table: pd.DataFrame, where: Where) -> Bools:
    """Mark the lines that would have passed a filter, had their fields not slipped."""
    misfits, found = pd.Categorical(table[MISFIT]), []
    places = {name: list(table.columns).index(columns.spelt(table, name)) for name in where}
    for each in misfits.categories:
        keys = list(map(label_key, each.fields)) if isinstance(each, Misfit) else []
        wanted = (
            (places[name], set(map(label_key, test.one_of or ()))) for name, test in where.items()
        )
        found.append(
            any(
                values.isdisjoint(keys[at : at + 1])
                and not values.isdisjoint(keys[max(at - 1, 0) : at + 4])
                for at, values in wanted
            )
        )
    return np.array(found, dtype=bool).take(misfits.codes)


def read_dataset(
    name: str,
    spec: TableSpec,
    folder: Path,
    frame: pd.DataFrame | None = None,
    wanted: Collection[str] = (),
    filtered: Collection[str] = (),
) -> Dataset:
    """Read a table. The rest of the study may look in it for the ``wanted`` and ``filtered``."""
    filtered = {*filtered, *spec.where}
    wanted = {*wanted, *filtered, *spec.named_columns, *spec.factors}.union(*spec.lists.values())
    lead = spec.response or spec.score
    if frame is None:
        origins = [_completed(part, spec) for part in spec.parts or [spec]]
        table = reading.read_table(origins, name, folder, wanted, lead)
    else:
        table = reading.table_of(frame, f"the DataFrame {name}", spec.fields)
    if spec.factors:
        table = _with_factors_joined(table, spec)
    if lead and lead in table and not spec.associate:
        table = wide.exploded(table, lead)
    here = sorted(each for each in filtered if matched(columns.names_in(table), [each]))
    dataset = Dataset(name, spec, table).lengthened(here, spec.lists)
    spec, table = dataset.spec, dataset.table
    spec.require_no_idle_key()
    for column in spec.named_columns:
        columns.spelt(table, column)
    table.attrs["conventions"] = Conventions(
        spec.decimal,
        {columns.spelt(table, column): how for column, how in spec.letter_case.items()},
        spec.participant and columns.spelt(table, spec.participant),
        columns.conventions(table).spread,
    )
    dataset = dataset.filtered(spec.where, "table")
    return dataset.keeping(_with_stimulus(dataset), "without a stimulus")


def _with_factors_joined(table: pd.DataFrame, spec: TableSpec) -> pd.DataFrame:
    parts = [columns.column(table, name) for name in spec.factors]
    codes, first = columns.combinations([each.codes for each in parts], len(table))
    names = [" ".join(text_of(each[row]) for each in parts).strip() for row in first]
    return table.assign(**{spec.named("condition"): pd.Categorical(names)[codes]})


def _completed(part: Origin, table: TableSpec) -> Origin:
    """A part takes from its table what it does not say itself."""
    values = {key: getattr(part, key) or getattr(table, key) for key in attrs.fields_dict(Origin)}
    return attrs.evolve(Origin(**values), fields=table.fields | part.fields)


def _with_stimulus(dataset: Dataset) -> Bools:
    spec, table = dataset.spec, dataset.table

    def has(name: str) -> Bools:
        return ~columns.holding(columns.column(table, name), is_missing)

    found = np.any([_misfits(table), *map(has, spec.stimulus_columns)], axis=0)
    if spec.feature_string and (right := spec.category or spec.associate):
        strings = columns.column(table, spec.feature_string)
        words = words_among([text_of(each) for each in strings.unique()])
        found |= columns.holding(strings, words.__contains__) & has(right)
    return np.asarray(found | (not spec.stimulus_columns))
