"""Commands that write or read files, and search nothing."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chrest_sim
from chrest_sim.cli.options import (
    ArchiveFile,
    AsJson,
    Details,
    Force,
    StudyName,
    tell,
)
from chrest_sim.core.names import listed


def init(
    files: Annotated[
        list[Path] | None, Argument(metavar="[DATA_FILE]...", help="Data files, or their folder.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.toml", help="[default: study.toml]")
    ] = None,
    force: Force = False,
) -> None:
    """Draft a study file from your data or, without any, write an example that runs."""
    from chrest_sim.views.terminal.shell import command_line

    data = [each for each in files or () if each.suffix.lower() != ".toml"]
    outputs = [each for each in [*(files or ()), output] if each and each not in data]
    if len(outputs) > 1:
        raise chrest_sim.InputError("Name one study file to write.")
    draft = chrest_sim.draft_study(data, *outputs, force=force)
    marked = f", with {draft.guesses} guesses marked for you to check" * bool(draft.guesses)
    tell(f"Wrote {draft.path}{marked}.")
    tell(f"Not used: {listed(draft.unused)}." if draft.unused else "")
    for question in draft.questions:
        tell(f"Answer in it: {question}")
    tell(f"Next: {command_line(['check', draft.path])}")


def check(study: StudyName, details: Details = False, as_json: AsJson = False) -> None:
    """Validate a study file, and show what was read from it."""
    from chrest_sim.views.summaries import checking
    from chrest_sim.views.summaries.screen import print_summary
    from chrest_sim.views.tables import inspection
    from chrest_sim.views.terminal import json_output, printing

    found = chrest_sim.check(study, tell=tell)
    if as_json:
        json_output.print_inspection(found)
    elif details:
        printing.print_sections(inspection.introduction(found), inspection.sections(found))
    else:
        print_summary(partial(checking.summary, found, source=study))


def report(
    archive: Annotated[
        Path,
        Argument(metavar="ARCHIVE|FOLDER", help="A file made by optimise, or by --each a folder."),
    ],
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
    from chrest_sim.studies.results.read_archive import results_lag

    rows = chrest_sim.export(archive, output, results=results, comparison=comparison, force=force)
    tell(results_lag(archive) if results or comparison else "")
    tell(f"Wrote {rows:,} rows to {output}.")


def list_built_in(
    theories: Annotated[
        list[str] | None, Argument(metavar="[THEORY]...", help="Show their parameters.")
    ] = None,
    details: Details = False,
) -> None:
    """List the theories, studies, experiments, algorithms and papers."""
    from chrest_sim.views.tables import listing

    if theories:
        listing.print_theories(theories)
    elif details:
        listing.print_listing()
    else:
        listing.print_names()
