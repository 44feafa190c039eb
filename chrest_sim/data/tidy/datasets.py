"""A study's tables, each with a count of the rows that were left out, and why."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import matched
from chrest_sim.data.entries import RAGGED, RaggedLine, holding, text_of
from chrest_sim.data.formats import reading
from chrest_sim.data.spec import TableSpec, Where
from chrest_sim.data.spelling import is_missing, label_key, words_among
from chrest_sim.data.tidy import wide
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import TrialReader
from chrest_sim.data.tidy.wide import Lists

_ROLE_OF_FIELD = {
    "item": "stimulus",
    **{role: role for role in ("stimulus", "block", "condition", "participant")},
}


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Dataset(DataTable):
    """The rows of a table that are still in use. ``known`` holds what has been found of each."""

    name: str
    left_out: dict[str, int]
    known: pd.DataFrame

    @classmethod
    def of(cls, name: str, table: DataTable, left_out: dict[str, int]) -> "Dataset":
        known = pd.DataFrame(index=range(len(table)))
        return cls(
            frame=table.frame,
            spec=table.spec,
            spread=table.spread,
            name=name,
            left_out=left_out,
            known=known,
        )

    @property
    def rows_read(self) -> int:
        return len(self) + sum(self.left_out.values())

    def keeping(self, rows: Bools, others: str) -> "Dataset":
        """Leave out all but these rows. ``others`` says what those are."""
        if rows.all():
            return self
        counts = {**self.left_out, others: int((~rows).sum())}
        known = self.known[rows].reset_index(drop=True)
        smaller = attrs.evolve(self, frame=self.frame[rows], left_out=counts, known=known)
        if not rows.any():
            raise InputError(f"No row of {self.title} is left: {smaller.account()}")
        return smaller

    def filtered(self, where: Where, whose: str) -> "Dataset":
        chosen = chosen_rows(self, where)
        if RAGGED in self.frame:
            self.only(~chosen & _shifted(self, where)).refuse_ragged()
        return self.keeping(chosen, f"by the {whose}'s where")

    def well_formed(self) -> "Dataset":
        """Refuse a line with too many or too few fields, now that no filter has left it out."""
        self.refuse_ragged()
        return self

    def knowing(self, **values: Any) -> "Dataset":
        return attrs.evolve(self, known=self.known.assign(**values))

    def reading(self, wanted: Iterable[str], categories: Sequence[str]) -> "Dataset":
        """Add these tidy columns to what is known. Others may not be readable in these rows."""
        answers = pd.Categorical(self.known["answer"]) if "answer" in self.known else None
        reader = TrialReader(self, categories, answers)
        return self.knowing(**{n: getattr(reader, n) for n in wanted if n not in self.known})

    def lengthened(self, names: Iterable[str], lists: Lists, numbered: str = "trial") -> "Dataset":
        """Give each cell of wide columns a row. A field named after a role takes that role."""
        long = wide.lengthened(self, [*self.spec.named_columns, *names], lists, numbered)
        if long is self:
            return self
        left_out = {why: count * (len(long) // len(self)) for why, count in self.left_out.items()}
        new = [name for name in long.names if name not in self.names]
        roles = {_ROLE_OF_FIELD[plain(n)]: n for n in new if plain(n) in _ROLE_OF_FIELD}
        unset = {role: name for role, name in roles.items() if getattr(self.spec, role) is None}
        return Dataset.of(self.name, long.with_roles(**unset), left_out)

    def account(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        used = f"{len(self):,} of {self.rows_read:,} rows used"
        return f"{used}; left out: {reasons}." if reasons else f"{used}."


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

    lines = pd.Categorical(table.frame[RAGGED])
    found = [isinstance(each, RaggedLine) and has_slipped(each) for each in lines.categories]
    return np.array(found, dtype=bool).take(lines.codes)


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
    if frame is None:
        table = DataTable(reading.read_table(spec, name, folder, wanted), spec)
    else:
        table = DataTable(reading.table_of(frame, f"the DataFrame {name}", spec.fields), spec)
    if spec.factors:
        parts = list(map(table.column, spec.factors))
        codes, first = table.groups(*parts)
        names = [" ".join(text_of(each[row]) for each in parts).strip() for row in first]
        table = table.with_column(spec.named("condition"), pd.Categorical(names)[codes])
    lead = spec.response or spec.score
    if lead in table.names and not spec.associate:
        table = wide.exploded(table, lead)
    here = sorted(each for each in filtered if matched(table.names, [each]))
    dataset = Dataset.of(name, table, {}).lengthened(here, spec.lists)
    dataset.spec.require_no_idle_key()
    for column in (*dataset.spec.named_columns, *spec.letter_case):
        dataset.spelt(column)
    dataset = dataset.filtered(spec.where, "table")
    return dataset.keeping(_with_stimulus(dataset), "without a stimulus")


def _with_stimulus(table: DataTable) -> Bools:
    roles = table.spec
    if not roles.stimulus_columns:
        return np.ones(len(table), dtype=bool)
    lacking = [holding(table.column(name), is_missing) for name in roles.stimulus_columns]
    found: Bools = table.ragged | ~np.all(lacking, axis=0)
    if roles.feature_string and roles.answer:
        # A word such as NULL is a stimulus if it has an answer.
        words = words_among(table.texts(roles.feature_string))
        is_word = holding(table.column(roles.feature_string), words.__contains__)
        found |= is_word & ~holding(table.column(roles.answer), is_missing)
    return found
