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
from chrest_sim.data.column_names import matched
from chrest_sim.data.entries import RAGGED, RaggedLine, holding, text_of
from chrest_sim.data.formats import reading
from chrest_sim.data.spec import Origin, TableSpec, Where
from chrest_sim.data.spelling import is_missing, label_key, words_among
from chrest_sim.data.tidy import wide
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import TrialReader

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
        return cls(table.frame, table.spec, table.spread, name=name, left_out=left_out, known=known)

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
            self._refuse_ragged(~chosen & _shifted(self, where))
        return self.keeping(chosen, f"by the {whose}'s where")

    def well_formed(self) -> "Dataset":
        """Refuse a line with too many or too few fields, now that no filter has left it out."""
        self._refuse_ragged(self.ragged)
        return self

    def _refuse_ragged(self, rows: Bools) -> None:
        self.refuse(rows, lambda row: text_of(self.frame[RAGGED].iloc[row]))

    def knowing(self, **values: Any) -> "Dataset":
        return attrs.evolve(self, known=self.known.assign(**values))

    def reading(self, wanted: Iterable[str], categories: Sequence[str]) -> "Dataset":
        """Add these tidy columns to what is known. Others may not be readable in these rows."""
        answers = pd.Categorical(self.known["answer"]) if "answer" in self.known else None
        reader = TrialReader(self, categories, answers)
        return self.knowing(**{n: getattr(reader, n) for n in wanted if n not in self.known})

    def lengthened(
        self, names: Collection[str], lists: Mapping[str, Sequence[str]], numbered: str = "trial"
    ) -> "Dataset":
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
    lead = spec.response or spec.score
    if frame is None:
        origins = [_completed(part, spec) for part in spec.parts or [spec]]
        table = DataTable(reading.read_table(origins, name, folder, wanted, lead), spec)
    else:
        table = DataTable(reading.table_of(frame, f"the DataFrame {name}", spec.fields), spec)
    if spec.factors:
        parts = list(map(table.column, spec.factors))
        codes, first = table.groups(*parts)
        names = [" ".join(text_of(each[row]) for each in parts).strip() for row in first]
        table = table.with_column(spec.named("condition"), pd.Categorical(names)[codes])
    if lead in table.names and not spec.associate:
        table = wide.exploded(table, lead)
    here = sorted(each for each in filtered if matched(table.names, [each]))
    dataset = Dataset.of(name, table, {}).lengthened(here, spec.lists)
    dataset.spec.require_no_idle_key()
    for column in (*dataset.spec.named_columns, *spec.letter_case):
        dataset.spelt(column)
    dataset = dataset.filtered(spec.where, "table")
    return dataset.keeping(_with_stimulus(dataset), "without a stimulus")


def _completed(part: Origin, table: TableSpec) -> Origin:
    """A part takes from its table what it does not say itself."""
    values = {key: getattr(part, key) or getattr(table, key) for key in attrs.fields_dict(Origin)}
    return attrs.evolve(Origin(**values), fields=table.fields | part.fields)


def _with_stimulus(table: DataTable) -> Bools:
    def has(name: str) -> Bools:
        return ~holding(table.column(name), is_missing)

    roles = table.spec
    found = np.any([table.ragged, *map(has, roles.stimulus_columns)], axis=0)
    if roles.feature_string and roles.answer:
        words = words_among(table.texts(roles.feature_string))
        found |= holding(table.column(roles.feature_string), words.__contains__) & has(roles.answer)
    return np.asarray(found | (not roles.stimulus_columns))
