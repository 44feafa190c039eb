"""Writes what an archive holds as CSV."""

from pathlib import Path
from typing import TYPE_CHECKING

from chrest_sim.core.errors import InputError
from chrest_sim.studies.stored import read_evaluations, read_results

if TYPE_CHECKING:
    import pandas as pd

_OUR_HEADERS = (b"id,generation,theory,origin,", b"theory,best_for,task,")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(archive: str | Path, output: str | Path, *, results: bool = False) -> int:
    """Write every evaluation or, with ``results``, the fresh fits. Return the number of rows.

    An earlier export is replaced. Any other file is left alone.
    """
    output = Path(output).expanduser()
    if output.suffix.lower() != ".csv":
        raise InputError(f"{output} does not end in .csv, the only format that export writes.")
    table = read_results(archive).table() if results else read_evaluations(archive)
    try:
        _require_replaceable(output)
        _as_plain_text(table).to_csv(output, index=False, lineterminator="\n")
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror or error}.") from None
    return len(table)


def _require_replaceable(output: Path) -> None:
    if output.exists():
        with output.open("rb") as file:
            start = file.read(100)
        if start and not start.startswith(_OUR_HEADERS):
            raise InputError(f"{output} exists and is not an earlier export. Name another file.")


def _as_plain_text(table: "pd.DataFrame") -> "pd.DataFrame":
    """Keep a spreadsheet from taking a name for a formula."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].map(guarded)
    return table.rename(columns=guarded)
