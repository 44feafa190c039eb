"""Commands that write or read files, and search nothing."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chrest_sim
from chrest_sim.cli.options import (
    ArchiveFile,
    AsJson,
    Force,
    StudyName,
    tell,
)


def init(
    file: Annotated[Path, Argument(metavar="FILE.toml")] = Path("study.toml"),
    force: Force = False,
) -> None:
    """Write a commented study file that runs, to adapt to your own experiment."""
    from chrest_sim.studies.inspection import write_example

    write_example(file, force=force)
    tell(f"Wrote {file}. Next: chrest-sim check {file}")


def check(study: StudyName, as_json: AsJson = False) -> None:
    """Validate a study file, and show what was read from it."""
    from chrest_sim.views import inspection, json_output, terminal

    found = chrest_sim.check(study)
    if as_json:
        json_output.print_inspection(found)
    else:
        terminal.print_sections(inspection.introduction(found), inspection.sections(found))


def report(
    archive: ArchiveFile,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.html", help="[default: beside the archive]"),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write each figure as PDF, with its data.")
    ] = None,
    force: Force = False,
) -> None:
    """Write one offline page about a search, finished or not."""
    tell(f"Wrote {chrest_sim.report(archive, output, figures=figures, force=force)}.")


def export(
    archive: ArchiveFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv", help="Where to write.")],
    results: Annotated[
        bool, Option("--results", help="Write the best models' fits on fresh participants instead.")
    ] = False,
    comparison: Annotated[
        bool, Option("--comparison", help="Write the table that compares the theories instead.")
    ] = False,
    force: Force = False,
) -> None:
    """Write every model that a search evaluated as CSV."""
    from chrest_sim.studies.stored import results_lag

    rows = chrest_sim.export(archive, output, results=results, comparison=comparison, force=force)
    tell(results_lag(archive) if results or comparison else "")
    tell(f"Wrote {rows:,} rows to {output}.")


def list_built_in() -> None:
    """List the theories, studies, experiments, algorithms and papers."""
    from chrest_sim.views.listing import print_listing

    print_listing()
