"""Writes what an archive holds as CSV."""

from pathlib import Path

from chrest_sim.core.errors import InputError
from chrest_sim.data.output import Columns, Output
from chrest_sim.optimiser.storage.archive import LABELS
from chrest_sim.studies.results.read_archive import read_evaluations, read_results

EVALUATIONS = Columns("table of evaluations", (".csv",), LABELS, r".+\..+", "search_fitness.")
RESULTS = Columns(
    "table of results",
    (".csv",),
    ("theory", "best_for", "task", "fitness", "se", "participants", "generations"),
    "parameters",
)
COMPARISON = Columns(
    "comparison table",
    (".csv",),
    ("task", "theory", "fitness", "se", "free_parameters", "aic", "bic", "at_bounds", "search"),
    "lack|verdict|cost|parameters|held_out_(se_)?(items|participants)",
)


def export(
    archive: str | Path,
    output: str | Path,
    *,
    results: bool = False,
    comparison: bool = False,
    force: bool = False,
) -> int:
    """Write every evaluation, or else the fresh ``results`` or the ``comparison`` table.

    Return the number of rows. Without ``force``, only an export of the same kind is replaced.
    """
    if results and comparison:
        raise InputError("The results and the comparison are two tables. Ask for one at a time.")
    target = Output(
        output, RESULTS if results else COMPARISON if comparison else EVALUATIONS, force
    )
    if results or comparison:
        table = read_results(archive).table() if results else read_results(archive).comparison()
    else:
        table = read_evaluations(archive)
    target.write_table(table)
    return len(table)
