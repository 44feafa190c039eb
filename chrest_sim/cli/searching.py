"""Commands that search."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import chrest_sim
from chrest_sim.cli.options import (
    AlgorithmName,
    AsJson,
    Details,
    Force,
    Generations,
    Population,
    SchedulerAddress,
    Seed,
    StudyName,
    TaskNames,
    Workers,
    tell,
)
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.studies import DEFAULT_DATA_SETS, DEFAULT_REFIT_GENERATIONS


def optimise(
    study: StudyName = "five-four",
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="Where the run is kept. [default: STUDY.sqlite]")
    ] = None,
    tasks: TaskNames = None,
    each: Annotated[
        bool, Option("--each", help="Fit each participant apart; --archive is then a folder.")
    ] = False,
    algorithm: AlgorithmName = None,
    no_bias: Annotated[
        bool, Option("--no-bias", help="Do not steer mutation by predictive variables.")
    ] = False,
    no_refine: Annotated[
        bool, Option("--no-refine", help="Do not refine the best models by CMA-ES.")
    ] = False,
    cross_validate: Annotated[
        str | None,
        Option(metavar="items|participants", help="Also score each theory on held-out data."),
    ] = None,
    shuffles: Annotated[
        int, Option(metavar="N", help="Also refit each theory to so many shuffles of the data.")
    ] = 0,
    hierarchical: Annotated[
        bool, Option("--hierarchical", help="With --each: let the group steady each estimate.")
    ] = False,
    generations: Generations = None,
    population: Population = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    scheduler: SchedulerAddress = None,
    force: Force = False,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Evolve every theory against a study's human data.

    The same command again resumes an unfinished run, extends one when given more generations, or
    shows the result of a finished one.
    """
    from chrest_sim.views.summaries import people, search
    from chrest_sim.views.summaries.screen import print_summary
    from chrest_sim.views.tables import individuals, summary
    from chrest_sim.views.terminal import json_output, printing, progress

    options: dict[str, Any] = {
        "tasks": tasks,
        "algorithm": algorithm,
        "generations": generations,
        "population": population,
        "bias": False if no_bias else None,
        "refine": False if no_refine else None,
        "cross_validate": cross_validate,
        "shuffles": shuffles,
        "seed": seed,
        "workers": workers,
        "scheduler": scheduler,
    }
    if each:
        fits = chrest_sim.optimise_each(
            study, archive, hierarchical=hierarchical, force=force, tell=tell, **options
        )
        if as_json:
            json_output.print_individuals(fits)
        elif details:
            tables = [*people.summary(fits, 999, 999, steps=False), *individuals.sections(fits)]
            printing.print_sections(individuals.introduction(fits), tables)
        else:
            print_summary(partial(people.summary, fits))
        return
    if hierarchical:
        raise chrest_sim.InputError("--hierarchical is for fits to each person. Add --each.")
    with progress.progress_display() as display:
        found = chrest_sim.optimise(study, archive=archive, observer=display, **options)
    if as_json:
        json_output.print_results(found)
    elif details:
        printing.print_sections(summary.introduction(found), summary.sections(found))
    else:
        again = [study, *_task_options(tasks)]
        flags = {"--no-bias": no_bias, "--no-refine": no_refine}
        settings = {"--algorithm": algorithm, "--population": population, "--archive": archive}
        settings |= {"--seed": None if seed == DEFAULT_SEED else seed}
        again += [str(word) for pair in settings.items() if pair[1] is not None for word in pair]
        again += [flag for flag, is_on in flags.items() if is_on]
        kept = str(archive or f"{found.study}.sqlite")
        print_summary(partial(search.summary, found, again=again, archive=kept))


def recover(
    study: StudyName = "five-four",
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="Keeps it for the report. [default: STUDY.sqlite]")
    ] = None,
    tasks: TaskNames = None,
    data_sets: Annotated[
        int, Option(metavar="N", help="Data sets from each theory.")
    ] = DEFAULT_DATA_SETS,
    participants: Annotated[
        int | None, Option(metavar="N", help="In each condition. [default: as in the real data]")
    ] = None,
    generations: Annotated[
        int, Option(metavar="N", help="Of each refit.")
    ] = DEFAULT_REFIT_GENERATIONS,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    scheduler: SchedulerAddress = None,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Refit data from known models, to see what a study can tell apart."""
    from chrest_sim.views.summaries import recovering
    from chrest_sim.views.summaries.screen import Step, print_summary
    from chrest_sim.views.tables import recoveries
    from chrest_sim.views.terminal import json_output, printing

    found = chrest_sim.recover(
        study,
        archive=archive,
        tasks=tasks,
        data_sets=data_sets,
        participants=participants,
        generations=generations,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        tell=tell,
    )
    if as_json:
        json_output.print_recovery(found)
    elif details:
        printing.print_sections(recoveries.introduction(found), recoveries.sections(found))
    else:
        step: Step = ["optimise", study, *_task_options(tasks)], "fit the real data"
        fitted = archive or Path(f"{found.study}.sqlite")
        if fitted.expanduser().exists():
            step = ["report", fitted], "the fits to the real data"
        print_summary(partial(recovering.summary, found, steps=[step]))


def _task_options(tasks: list[str] | None) -> list[str]:
    return [word for task in tasks or () for word in ("--task", task)]


def compare(
    study: StudyName = "xor",
    task: Annotated[
        str | None, Option(metavar="NAME", help="What to tune for. [default: the study's first]")
    ] = None,
    tune: Annotated[
        list[str] | None,
        Option(metavar="CONTENDER", help="One to tune; repeat it. [default: the study's theories]"),
    ] = None,
    given: Annotated[
        list[str] | None,
        Option(metavar="CONTENDER", help="One to run as it is; repeat it. [default: defaults]"),
    ] = None,
    runs: Annotated[
        int | None, Option(metavar="N", help="Fresh runs of each. [default: the study's]")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Plot the distributions (.svg .pdf .png)."),
    ] = None,
    archive: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keeps the tuning. [default: STUDY-comparison.sqlite]"),
    ] = None,
    algorithm: AlgorithmName = None,
    generations: Generations = None,
    population: Population = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Tune learners on an equal budget, and compare them run by run.

    A contender is '[LABEL:] THEORY [NAME=VALUE]...', such as 'mine: backprop grain=epoch'.
    """
    from chrest_sim.cli.contenders import given_models, tuned_rivals
    from chrest_sim.data.study_file.load import find_study
    from chrest_sim.views.figures.plotting import FigureFiles
    from chrest_sim.views.tables import comparisons
    from chrest_sim.views.terminal import json_output, printing, progress

    chosen = find_study(study)
    if output is not None:
        FigureFiles(output, force=force)
    with progress.progress_display() as display:
        found = chrest_sim.compare(
            chosen,
            task=task,
            tuned=tuned_rivals(chosen, tune) if tune else None,
            given=given_models(chosen, given) if given else None,
            runs=runs,
            archive=archive,
            algorithm=algorithm,
            generations=generations,
            population=population,
            seed=seed,
            workers=workers,
            observer=display,
        )
    if as_json:
        json_output.print_comparison(found)
    else:
        printing.print_sections(comparisons.introduction(found), comparisons.sections(found))
    if output is not None:
        chrest_sim.save_figure(chrest_sim.plot_distributions(found), output, force=force)
        tell(f"Wrote {output}.")


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="lane-gobet-2005 or ritter-1991.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="Gets the figures. [default: PAPER]"),
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run a paper again: its numbers beside ours, its figures, and a verdict on each claim."""
    from chrest_sim.views.papers import tables
    from chrest_sim.views.terminal import json_output, printing

    found = chrest_sim.reproduce(paper, output, seed=seed, workers=workers, force=force, tell=tell)
    if as_json:
        json_output.print_reproduction(found)
    else:
        printing.print_sections(tables.introduction(found), tables.sections(found))
