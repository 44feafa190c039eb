"""The command that plans the next experiment."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import chrest_sim
from chrest_sim.cli.options import (
    AsJson,
    Details,
    Force,
    SchedulerAddress,
    Seed,
    StudyName,
    Workers,
)
from chrest_sim.core.draws import DEFAULT_SEED


def plan(
    study: StudyName,
    between: Annotated[
        list[str], Option(metavar="THEORY", help="Give two: of the study, built in, or FILE.py.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.toml", help="[default: STUDY-next.toml]"),
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="[default: the first of choices or errors]")
    ] = None,
    condition: Annotated[str | None, Option(metavar="NAME", help="Only this one.")] = None,
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="Its fits are the truth. [default: STUDY.sqlite]")
    ] = None,
    fix: Annotated[
        list[str] | None,
        Option(metavar="WHAT", help="Keep trained, categories, frequencies, tested or a stimulus."),
    ] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Train every category equally often.")
    ] = False,
    learnable: Annotated[
        bool, Option("--learnable", help="Both theories must end training 75% right.")
    ] = False,
    data_sets: Annotated[
        int | None, Option(metavar="N", help="For each point of a curve. [default: 400]")
    ] = None,
    most_participants: Annotated[
        int | None, Option(metavar="N", help="Where the curves end. [default: 1024]")
    ] = None,
    generations: Annotated[
        int | None, Option(metavar="N", help="Of the search for a design. [default: 30 or fewer]")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    scheduler: SchedulerAddress = None,
    force: Force = False,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Say how many people it takes to tell two theories apart, and find a better design."""
    from chrest_sim.views.figures.analyses import PlanFiles
    from chrest_sim.views.summaries import planning
    from chrest_sim.views.summaries.screen import print_summary
    from chrest_sim.views.terminal import json_output, printing, progress

    files = PlanFiles(output or f"{Path(study).stem}-next.toml", force=force)
    with progress.progress_display() as display:
        found = chrest_sim.plan(
            study,
            between,
            task=task,
            condition=condition,
            archive=archive,
            fix=fix or (),
            balanced=balanced,
            learnable=learnable,
            data_sets=data_sets,
            most_participants=most_participants,
            generations=generations,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            observer=display,
        )
    written = files.write(found)
    if as_json:
        json_output.print_plan(found, written)
    elif details:
        printing.print_sections([], planning.details(found))
    else:
        print_summary(partial(planning.summary, found, files=written))
