"""Commands that search."""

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
    progress,
    show,
    takes,
    tell,
    writes,
)
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.studies import DEFAULT_DATA_SETS, DEFAULT_REFIT_GENERATIONS


def optimise(
    study: StudyName = "five-four",
    archive: Annotated[
        Path | None, takes("FILE", "Where the run is kept. [default: STUDY.sqlite]")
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
        bool, Option("--no-refine", help="Do not refine the fits by restarts of CMA-ES.")
    ] = False,
    cross_validate: Annotated[
        str | None, takes("items|participants", "Also score each theory on held-out data.")
    ] = None,
    shuffles: Annotated[
        int, takes("N", "Also refit each theory to so many shuffles of the data.")
    ] = 0,
    hierarchical: Annotated[
        bool, Option("--hierarchical", help="With --each: partially pool the estimates.")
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
    from chrest_sim.views.terminal.shell import to_decide, to_see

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
        with progress("Reading the study", resumes=True) as display:
            fits = chrest_sim.optimise_each(
                study, archive, hierarchical=hierarchical, force=force, tell=display.say, **options
            )
        show(fits, as_json, details, to_see(fits.folder))
        return
    if hierarchical:
        raise chrest_sim.InputError("--hierarchical is for fits to each person. Add --each.")
    with progress("Reading the study", resumes=True, fits=True) as display:
        found = chrest_sim.optimise(study, archive=archive, observer=display, **options)
    settings = {"--algorithm": algorithm, "--population": population, "--archive": archive}
    settings["--seed"] = None if seed == DEFAULT_SEED else seed
    again: list[object] = [study, *_task_options(tasks)]
    again += [word for pair in settings.items() if pair[1] is not None for word in pair]
    again += [flag for flag, on in (("--no-bias", no_bias), ("--no-refine", no_refine)) if on]
    kept = archive or Path(f"{found.study}.sqlite")
    show(found, as_json, details, [*to_decide(found, again, kept), *to_see(kept)])


def recover(
    study: StudyName = "five-four",
    archive: Annotated[
        Path | None, takes("FILE", "Keeps it for the report. [default: STUDY.sqlite]")
    ] = None,
    tasks: TaskNames = None,
    data_sets: Annotated[int, takes("N", "Data sets from each theory.")] = DEFAULT_DATA_SETS,
    participants: Annotated[
        int | None, takes("N", "In each condition. [default: as in the real data]")
    ] = None,
    generations: Annotated[int, takes("N", "Of each refit.")] = DEFAULT_REFIT_GENERATIONS,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    scheduler: SchedulerAddress = None,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Refit data from known models, to see what a study can tell apart."""
    with progress("Making the data sets") as display:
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
            tell=display.say,
        )
    fitted = archive or Path(f"{found.study}.sqlite")
    to_fit = ["optimise", study, *_task_options(tasks)], "fit the real data"
    to_see = ["report", fitted], "the fits to the real data"
    show(found, as_json, details, [to_see if fitted.expanduser().exists() else to_fit])


def _task_options(tasks: list[str] | None) -> list[str]:
    return [word for task in tasks or () for word in ("--task", task)]


def plan(
    study: StudyName,
    between: Annotated[list[str], takes("THEORY", "Give two: of the study, built in, or FILE.py.")],
    output: Annotated[Path | None, writes("FILE.toml", "[default: STUDY-next.toml]")] = None,
    task: Annotated[str | None, takes("NAME", "[default: the first of choices or errors]")] = None,
    condition: Annotated[str | None, takes("NAME", "Only this one.")] = None,
    archive: Annotated[
        Path | None, takes("FILE", "Its fits are the truth. [default: STUDY.sqlite]")
    ] = None,
    fix: Annotated[
        list[str] | None,
        takes("WHAT", "Keep trained, categories, frequencies, tested or a stimulus."),
    ] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Train every category equally often.")
    ] = False,
    learnable: Annotated[
        bool, Option("--learnable", help="Both theories must end training 75% right.")
    ] = False,
    data_sets: Annotated[
        int | None, takes("N", "For each point of a curve. [default: 400]")
    ] = None,
    most_participants: Annotated[
        int | None, takes("N", "Where the curves end. [default: 1024]")
    ] = None,
    generations: Annotated[
        int | None, takes("N", "Of the search for a design. [default: 30 or fewer]")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    scheduler: SchedulerAddress = None,
    force: Force = False,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Say how many people it takes to tell two theories apart, and find a better design."""
    from chrest_sim.views.documents.plan import written
    from chrest_sim.views.figures.analyses import PlanFiles

    files = PlanFiles(output or f"{Path(study).stem}-next.toml", force=force)
    with progress("Reading the study", resumes=True) as display:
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
    paths = files.write(found)
    has_study = found.can_be_told_apart and found.next_study
    steps = [(["optimise", paths[0]], "once it has data")] if has_study and paths else []
    show(found, as_json, details, steps, written(found, paths), files=[*map(str, paths)])


def compare(
    study: StudyName = "xor",
    task: Annotated[
        str | None, takes("NAME", "What to tune for. [default: the study's first]")
    ] = None,
    tune: Annotated[
        list[str] | None,
        takes("CONTENDER", "One to tune; repeat it. [default: the study's theories]"),
    ] = None,
    given: Annotated[
        list[str] | None, takes("CONTENDER", "One to run as it is; repeat it. [default: defaults]")
    ] = None,
    runs: Annotated[int | None, takes("N", "Fresh runs of each. [default: the study's]")] = None,
    output: Annotated[
        Path | None, writes("FILE", "Plot the distributions (.svg .pdf .png).")
    ] = None,
    archive: Annotated[
        Path | None, takes("FILE", "Keeps the tuning. [default: STUDY-comparison.sqlite]")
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
    from chrest_sim.cli.models import given_models, tuned_rivals
    from chrest_sim.data.study_file.load import find_study
    from chrest_sim.views.figures.plotting import FigureFiles

    chosen = find_study(study)
    if output is not None:
        FigureFiles(output, force=force)
    with progress("Running the contenders", resumes=True) as display:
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
    show(found, as_json)
    if output is not None:
        chrest_sim.save_figure(chrest_sim.plot_distributions(found), output, force=force)
        tell(f"Wrote {output}.")


def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="lane-gobet-2005 or ritter-1991.")],
    output: Annotated[Path | None, writes("FOLDER", "Gets the figures. [default: PAPER]")] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run a paper again: its numbers beside ours, its figures, and a verdict on each claim."""
    with progress("Starting", resumes=True) as display:
        found = chrest_sim.reproduce(
            paper, output, seed=seed, workers=workers, force=force, tell=display.say
        )
    show(found, as_json)
