"""A study's tables, each with a count of the rows that were left out, and why."""

from collections.abc import Collection, Sequence
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, plain, require_at_most
from chrest_sim.core.limits import MAX_TABLE_ROWS
from chrest_sim.core.types import Bools
from chrest_sim.studies.study_files.spec import SourceSpec, TableSpec
from chrest_sim.tasks.data import reading
from chrest_sim.tasks.data.file_patterns import matching_files
from chrest_sim.tasks.data.filters import Where, chosen_rows
from chrest_sim.tasks.data.roles import Rows
from chrest_sim.tasks.data.spelling import is_missing
from chrest_sim.tasks.data.table import Column, Table


@attrs.frozen(eq=False)
class Dataset:
    """A whole table, and which of its rows are still in use."""

    name: str
    spec: TableSpec
    table: Table
    kept: Bools
    left_out: dict[str, int] = attrs.field(factory=dict)

    def keeping(self, rows: Bools, others: str) -> "Dataset":
        """Leave out all but these rows of the whole table. ``others`` says what those are."""
        lost = int((self.kept & ~rows).sum())
        counts = {**self.left_out, others: lost} if lost else self.left_out
        smaller = attrs.evolve(self, kept=self.kept & rows, left_out=counts)
        if not smaller.kept.any():
            raise InputError(f"No row of {self.table.name} is left: {smaller.account()}")
        return smaller

    def keeping_among(self, rows: Bools, others: str) -> "Dataset":
        """Do the same, given a mark for each row that is still in use."""
        whole = np.zeros(len(self.table), dtype=bool)
        whole[self.kept] = rows
        return self.keeping(whole, others)

    def filtered(self, where: Where, whose: str) -> "Dataset":
        return self.keeping(chosen_rows(self.table, where), f"by the {whose}'s where")

    def among(self, participants: Collection[str] | None) -> "Dataset":
        if participants is None:
            return self
        people = self.rows().required("participant")
        return self.keeping_among(people.where(participants.__contains__), "of other participants")

    def rows(self, categories: Sequence[str] = ()) -> Rows:
        table = self.table if self.kept.all() else self.table.rows(self.kept)
        return Rows(table, self.spec, categories)

    def account(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        used = f"{self.kept.sum():,} of {len(self.table):,} rows used"
        return f"{used}; left out: {reasons}." if reasons else f"{used}."


def read_dataset(
    name: str, spec: TableSpec, folder: Path, wanted: Collection[str], frame: pd.DataFrame | None
) -> Dataset:
    """Read a table. ``wanted`` names columns that the rest of the study may look for in it."""
    wanted = {*wanted, *spec.columns, *spec.where}
    if frame is not None:
        parts = [_with_fields(reading.from_frame(frame, f"the DataFrame {name}"), spec.fields)]
    else:
        parts = []
        for source in spec.parts or [spec]:
            parts += _read(_completed(source, spec), name, folder, wanted)
    table = Table.join(parts, spec.decimal)
    for column in spec.columns:
        table.column(column)
    dataset = Dataset(name, spec, table, np.ones(len(table), dtype=bool)).filtered(
        spec.where, "table"
    )
    if not spec.stimulus_columns:
        return dataset
    blank = [table.column(column).where(is_missing) for column in spec.stimulus_columns]
    return dataset.keeping(~np.all(blank, axis=0), "without a stimulus")


def _completed(part: SourceSpec, table: TableSpec) -> SourceSpec:
    """A part takes from its table what it does not say itself."""
    keys = attrs.fields_dict(SourceSpec)
    values = {key: getattr(part, key) or getattr(table, key) for key in keys}
    return attrs.evolve(SourceSpec(**values), fields=table.fields | part.fields)


def _read(source: SourceSpec, name: str, folder: Path, wanted: Collection[str]) -> list[Table]:
    if (source.file is None) == (source.text is None):
        raise InputError("Give a file or a text, or pass a DataFrame by this name in Python.")
    if source.file is None:
        if source.sheet or source.encoding:
            raise InputError("A text has no sheet or encoding. Leave those out.")
        table = reading.from_text(str(source.text), f"the text of {name}", wanted, source.range)
        return [_with_fields(table, source.fields)]
    tables, rows = [], 0
    for path, fields in matching_files(folder, source.file):
        table = reading.read_file(
            path, wanted, sheet=source.sheet, cells=source.range, encoding=source.encoding
        )
        require_at_most(MAX_TABLE_ROWS, rows := rows + len(table), "rows in these files")
        tables.append(_with_fields(table, source.fields | fields))
    return tables


def _with_fields(table: Table, fields: dict[str, str]) -> Table:
    for name in fields:
        if plain(name) in map(plain, table.columns):
            raise InputError(f"{table.name} has a column {name!r}. Give the field another name.")
    constants = {name: Column.constant(text, len(table)) for name, text in fields.items()}
    return attrs.evolve(table, columns=table.columns | constants)
