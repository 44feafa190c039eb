"""Writes what an archive holds as CSV."""

from pathlib import Path

from chrest_sim.core.errors import InputError
from chrest_sim.studies.files import output_path, write_csv
from chrest_sim.studies.stored import read_evaluations, read_results


def export(
    archive: str | Path, output: str | Path, *, results: bool = False, comparison: bool = False
) -> int:
    """Write every evaluation, or else the fresh ``results`` or the ``comparison`` table.

    Return the number of rows. Only an earlier export with the same columns is replaced.
    """
    path = output_path(output, ".csv")
    if results and comparison:
        raise InputError("The results and the comparison are two tables. Ask for one at a time.")
    if results or comparison:
        table = read_results(archive).table() if results else read_results(archive).comparison()
    else:
        table = read_evaluations(archive)
    write_csv(table, path)
    return len(table)
