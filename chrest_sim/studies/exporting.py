"""Writes what an archive holds as CSV."""

from pathlib import Path

from chrest_sim.studies.files import output_path, write_csv
from chrest_sim.studies.stored import read_evaluations, read_results


def export(archive: str | Path, output: str | Path, *, results: bool = False) -> int:
    """Write every evaluation or, with ``results``, the fresh fits. Return the number of rows.

    An earlier export with the same columns is replaced. Any other file is left alone.
    """
    path = output_path(output, ".csv")
    table = read_results(archive).table() if results else read_evaluations(archive)
    write_csv(table, path)
    return len(table)
