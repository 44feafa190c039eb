"""Commands that write or read files, and search nothing."""

import sys
from contextlib import nullcontext
from pathlib import Path

import chrest_sim
from chrest_sim.cli.options import (
    AS_JSON,
    DETAILS,
    FORCE,
    REQUIRED,
    THEORIES,
    argument,
    flag,
    progress,
    repeated,
    show,
    study_argument,
    takes,
    tell,
    writes,
)
from chrest_sim.core.names import listed

ARCHIVE_OR_FOLDER = argument(
    "ARCHIVE|FOLDER", "The file that a search wrote, or the folder of --each."
)


def init(
    files: list[Path] | None = argument("DATA_FILE", "Data files, or their folder.", default=None),
    output: Path | None = writes("FILE.toml", "Where to write the study. [default: study.toml]"),
    force: bool = FORCE,
) -> None:
    """Draft a study file from your data. Without any, write an example that runs."""
    from chrest_sim.views.documents.inspection import of_draft
    from chrest_sim.views.terminal import asking, printing, shell

    data = [each for each in files or () if each.suffix.lower() != ".toml"]
    outputs = [each for each in [*(files or ()), output] if each and each not in data]
    if len(outputs) > 1:
        raise chrest_sim.InputError("Name one study file to write.")
    # A spinner would write over the questions.
    asks = sys.stdin.isatty() and sys.stderr.isatty()
    ask = asking.Asker(printing.terminal(stderr=True)) if asks else None
    tell("Reading the data." if asks and data else "")
    with nullcontext() if asks else progress("Reading the data"):
        draft = chrest_sim.draft_study(data, *outputs, force=force, ask=ask)
    tell(f"Wrote {draft.path}.")
    tell(f"Not used: {listed(draft.unused)}." if draft.unused else "")
    for question in draft.questions:
        tell(f"Answer in it: {question}")
    tell(f"It cannot be read yet. {draft.fault}" if draft.fault else "")
    if draft.file:
        tell("With the likely answers, this is what is read:" if draft.questions else "")
        printing.print_blocks(printing.summary(of_draft(draft.file)))
    tell(f"Next: {shell.command_line(['check', draft.path])}")


def check(
    study: str = study_argument(),
    theories: list[str] | None = THEORIES,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Look for mistakes in a study file, and show what was read."""
    with progress("Reading the study") as display:
        found = chrest_sim.check(study, theories=theories or (), tell=display.say)
    chosen = repeated("--theory", theories)
    steps = [
        (["check", study, *chosen, "--details"], "the stimuli, values and ranges"),
        (["optimise", study, *chosen], "fit the theories"),
    ]
    show(found, as_json, details, steps)


def results(
    archive: Path = ARCHIVE_OR_FOLDER, details: bool = DETAILS, as_json: bool = AS_JSON
) -> None:
    """Show what a search has found. It need not have finished, and goes no further."""
    from chrest_sim.studies.results.discoveries import holds_discovery
    from chrest_sim.studies.results.read_archive import has_current_results
    from chrest_sim.views.documents.search import notice
    from chrest_sim.views.terminal.shell import to_see

    with progress("Reading the fits") as display:
        if archive.expanduser().is_dir():
            found: object = chrest_sim.read_individuals(archive)
        elif holds_discovery(archive):
            found = chrest_sim.read_discovery(archive)
        elif has_current_results(archive):  # Then its many evaluations need not be read.
            found = chrest_sim.read_results(archive)
        else:
            record = chrest_sim.read_record(archive, tell=display.told)
            found = record.fresh_results()
            tell(notice(record))
    show(found, as_json, details, to_see(archive))


def report(
    archive: Path = ARCHIVE_OR_FOLDER,
    output: Path | None = writes("FILE.html", "Where to write it. [default: beside the archive]"),
    figures: Path | None = takes("FOLDER", "Also save each figure there as PDF, with its data."),
    force: bool = FORCE,
) -> None:
    """Write a search's results as a web page with figures. It need not have finished."""
    with progress("Drawing the report"):
        written = chrest_sim.report(archive, output, figures=figures, force=force)
    tell(f"Wrote {written}.")


def export(
    archive: Path = argument("ARCHIVE", "A file made by optimise."),
    output: Path = writes("FILE.csv", "Where to write the table.", default=REQUIRED),
    results: bool = flag("--results", "Write the final fits of the best models instead."),
    comparison: bool = flag("--comparison", "Write the table that compares the theories instead."),
    people: bool = flag("--people", "Write each person's parameter estimates instead."),
    force: bool = FORCE,
) -> None:
    """Write every model that a search evaluated to a CSV file."""
    with progress("Writing the table"):
        rows = chrest_sim.export(
            archive, output, results=results, comparison=comparison, people=people, force=force
        )
    tell(f"Wrote {rows:,} rows to {output}.")


def list_built_in(
    theories: list[str] | None = argument(
        "THEORY", "Show these theories' parameters.", default=None
    ),
    details: bool = DETAILS,
) -> None:
    """List the built-in theories, studies, measures and algorithms."""
    from chrest_sim.views.documents import listing
    from chrest_sim.views.terminal.printing import print_blocks

    if theories:
        print_blocks(listing.theories(theories))
    else:
        print_blocks(listing.everything() if details else listing.names())
