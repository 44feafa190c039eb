"""Commands that write or read files, and search nothing."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chrest_sim
from chrest_sim.cli.options import (
    ArchiveOrFolder,
    AsJson,
    Details,
    Force,
    StudyName,
    progress,
    show,
    takes,
    tell,
    writes,
)
from chrest_sim.core.names import listed


def init(
    files: Annotated[
        list[Path] | None, Argument(metavar="[DATA_FILE]...", help="Data files, or their folder.")
    ] = None,
    output: Annotated[Path | None, writes("FILE.toml", "[default: study.toml]")] = None,
    force: Force = False,
) -> None:
    """Draft a study file from your data or, without any, write an example that runs."""
    from chrest_sim.views.terminal.shell import command_line

    data = [each for each in files or () if each.suffix.lower() != ".toml"]
    outputs = [each for each in [*(files or ()), output] if each and each not in data]
    if len(outputs) > 1:
        raise chrest_sim.InputError("Name one study file to write.")
    with progress("Reading the data"):
        draft = chrest_sim.draft_study(data, *outputs, force=force)
    marked = f", with {draft.guesses} guesses marked for you to check" if draft.guesses else ""
    tell(f"Wrote {draft.path}{marked}.")
    tell(f"Not used: {listed(draft.unused)}." if draft.unused else "")
    for question in draft.questions:
        tell(f"Answer in it: {question}")
    tell(f"Next: {command_line(['check', draft.path])}")


def check(study: StudyName, details: Details = False, as_json: AsJson = False) -> None:
    """Validate a study file, and show what was read from it."""
    with progress("Reading the study") as display:
        found = chrest_sim.check(study, tell=display.say)
    steps = [
        (["check", study, "--details"], "the stimuli, values and ranges"),
        (["optimise", study], "fit the theories"),
    ]
    show(found, as_json, details, steps)


def results(archive: ArchiveOrFolder, details: Details = False, as_json: AsJson = False) -> None:
    """Show what a search has found, finished or not, and search no further."""
    from chrest_sim.views.documents.search import notice
    from chrest_sim.views.terminal.shell import to_see

    with progress("Reading the fits") as display:
        if archive.expanduser().is_dir():
            found: object = chrest_sim.read_individuals(archive)
        else:
            record = chrest_sim.read_record(archive, tell=display.told)
            found = record.fresh_results()
            tell(notice(record))
    show(found, as_json, details, to_see(archive))


def report(
    archive: ArchiveOrFolder,
    output: Annotated[Path | None, writes("FILE.html", "[default: beside the archive]")] = None,
    figures: Annotated[
        Path | None, takes("FOLDER", "Also write each figure as PDF, with its data.")
    ] = None,
    force: Force = False,
) -> None:
    """Write one offline page about a search, finished or not."""
    with progress("Drawing the report"):
        written = chrest_sim.report(archive, output, figures=figures, force=force)
    tell(f"Wrote {written}.")


def export(
    archive: Annotated[Path, Argument(metavar="ARCHIVE", help="A file made by optimise.")],
    output: Annotated[Path, writes("FILE.csv", "Where to write.")],
    results: Annotated[
        bool, Option("--results", help="Write the best models' fits on fresh participants instead.")
    ] = False,
    comparison: Annotated[
        bool, Option("--comparison", help="Write the table that compares the theories instead.")
    ] = False,
    force: Force = False,
) -> None:
    """Write every model that a search evaluated as CSV."""
    with progress("Writing the table"):
        rows = chrest_sim.export(
            archive, output, results=results, comparison=comparison, force=force
        )
    tell(f"Wrote {rows:,} rows to {output}.")


def list_built_in(
    theories: Annotated[
        list[str] | None, Argument(metavar="[THEORY]...", help="Show their parameters.")
    ] = None,
    details: Details = False,
) -> None:
    """List the theories, studies, experiments, algorithms and papers."""
    from chrest_sim.views.documents import listing
    from chrest_sim.views.terminal.printing import print_blocks

    if theories:
        print_blocks(listing.theories(theories))
    else:
        print_blocks(listing.everything() if details else listing.names())
