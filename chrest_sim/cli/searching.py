"""Commands that search."""

from pathlib import Path

from typer import Context

import chrest_sim
from chrest_sim.cli.options import (
    AS_JSON,
    DETAILS,
    FORCE,
    REQUIRED,
    SEED,
    THEORIES,
    WORKERS,
    all_but,
    argument,
    flag,
    progress,
    repeated,
    show,
    study_argument,
    switch,
    takes,
    tell,
    writes,
)
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.studies import DEFAULT_DATA_SETS, DEFAULT_REFIT_GENERATIONS

TASKS = takes("NAME", "Only this task; repeat it.", "--task")
ALGORITHM = takes("NAME", "See 'chrest-sim list'. [default: the study's]")
GENERATIONS = takes("N", "Generations in all. [default: the study's, or until it converges]")
POPULATION = takes("N", "Models per theory. [default: the study's]")
SCHEDULER = takes("ADDRESS", "Simulate on this Dask cluster instead.")


def optimise(
    context: Context,
    study: str = study_argument("five-four"),
    archive: Path | None = takes("FILE", "Where the run is kept. [default: STUDY.sqlite]"),
    tasks: list[str] | None = TASKS,
    theories: list[str] | None = THEORIES,
    each: bool = flag("--each", "Fit each participant apart; --archive is then a folder."),
    pooled: bool = flag("--pooled", "Give all people one model, and not a population."),
    algorithm: str | None = ALGORITHM,
    no_bias: bool = flag("--no-bias", "Do not steer mutation by predictive variables."),
    no_refine: bool = flag("--no-refine", "Make no local searches or restarts."),
    cross_validate: str | None = takes(
        "items|participants", "Also score each theory on held-out data."
    ),
    shuffles: int = takes(
        "N", "Also refit each theory to so many shuffles of the data.", default=0
    ),
    ceiling: bool = flag(
        "--ceiling", "Also say how near each theory gets to a flexible predictor."
    ),
    generations: int | None = GENERATIONS,
    population: int | None = POPULATION,
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    force: bool = FORCE,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Evolve every theory against a study's human data.

    The same command again resumes an unfinished run, extends one when given more generations, or
    shows the result of a finished one.
    """
    from chrest_sim.views.terminal.shell import to_decide, to_see

    options = all_but(context, "study", "archive", "each", "force")
    options["bias"] = False if options.pop("no_bias") else None
    options["refine"] = False if options.pop("no_refine") else None
    if each and pooled:
        raise chrest_sim.InputError("--each fits people apart, and --pooled together. Give one.")
    if each:
        with progress("Reading the study", resumes=True) as display:
            fits = chrest_sim.optimise_each(
                study, archive, force=force, tell=display.say, **options
            )
        show(fits, as_json, details, to_see(fits.folder))
        return
    with progress("Reading the study", resumes=True) as display:
        found = chrest_sim.optimise(study, archive=archive, observer=display, **options)
    settings = {"--algorithm": algorithm, "--population": population, "--archive": archive}
    settings["--seed"] = None if seed == DEFAULT_SEED else seed
    again: list[object] = [study, *repeated("--task", tasks), *repeated("--theory", theories)]
    again += [word for pair in settings.items() if pair[1] is not None for word in pair]
    flags = {"--no-bias": no_bias, "--no-refine": no_refine, "--pooled": pooled}
    again += [name for name, is_on in flags.items() if is_on]
    kept = archive or Path(f"{found.study}.sqlite")
    show(found, as_json, details, [*to_decide(found, again, kept), *to_see(kept)])


def discover(
    context: Context,
    study: str = study_argument(),
    output: Path = writes("FILE.py", "Gets the theory.", default=Path("found.py")),
    archive: Path | None = takes("FILE", "Keeps the search. [default: STUDY-discovery.sqlite]"),
    task: str | None = takes("NAME", "[default: the first likelihood of choices]"),
    theories: list[str] | None = takes("NAME|all|FILE.py", "A rival; repeat it.", "--theory"),
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    force: bool = FORCE,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Evolve a new theory on half a replay's people, and test it on the others."""
    with progress("Reading the study", resumes=True) as display:
        found = chrest_sim.discover(**all_but(context), tell=display.told)
    kept = archive or Path(f"{found.study}-discovery.sqlite")
    steps = [
        (["report", kept], "learning curves and the front"),
        (["optimise", study, "--theory", output], "fit it to everyone"),
    ]
    show(found, as_json, details, steps, f"Wrote {output}.", file=str(output))


def recover(
    context: Context,
    study: str = study_argument("five-four"),
    archive: Path | None = takes("FILE", "Keeps it for the report. [default: STUDY.sqlite]"),
    tasks: list[str] | None = TASKS,
    theories: list[str] | None = THEORIES,
    data_sets: int = takes("N", "Data sets from each theory.", default=DEFAULT_DATA_SETS),
    participants: int | None = takes("N", "In each condition. [default: as in the real data]"),
    generations: int = takes(
        "N", "Of each refit of shared parameters.", default=DEFAULT_REFIT_GENERATIONS
    ),
    pooled: bool = flag("--pooled", "Give all people one model, and not a population."),
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Refit data from known models, to see what a study can tell apart."""
    with progress("Making the data sets") as display:
        found = chrest_sim.recover(**all_but(context), tell=display.say)
    fitted = archive or Path(f"{found.study}.sqlite")
    options = [
        *repeated("--task", tasks),
        *repeated("--theory", theories),
        *(["--pooled"] if pooled else []),
    ]
    to_fit = ["optimise", study, *options], "fit the real data"
    to_see = ["report", fitted], "the fits to the real data"
    show(found, as_json, details, [to_see if fitted.expanduser().exists() else to_fit])


def plan(
    context: Context,
    study: str = study_argument(),
    between: list[str] = takes(
        "THEORY", "Give two: of the study, built in, or FILE.py.", default=REQUIRED
    ),
    output: Path | None = writes("FILE.toml", "[default: STUDY-next.toml]"),
    task: str | None = takes("NAME", "[default: the first of choices or errors]"),
    condition: str | None = takes("NAME", "Only this one."),
    archive: Path | None = takes("FILE", "Its fits are the truth. [default: STUDY.sqlite]"),
    fix: list[str] = takes(
        "WHAT", "Keep trained, categories, frequencies, tested or a stimulus.", default=[]
    ),
    balanced: bool = switch("balanced", "Train every category equally often."),
    learnable: bool = switch("learnable", "Both theories' people must learn it."),
    data_sets: int | None = takes("N", "For each point of a curve. [default: 400]"),
    most_participants: int | None = takes("N", "Where the curves end. [default: 1024]"),
    generations: int | None = takes("N", "Of the search for a design. [default: 30 or fewer]"),
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    force: bool = FORCE,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Say how many people it takes to tell two theories apart, and find a better design."""
    from chrest_sim.views.documents.plan import written
    from chrest_sim.views.figures.analyses import PlanFiles

    files = PlanFiles(output or f"{Path(study).stem}-next.toml", force=force)
    with progress("Reading the study", resumes=True) as display:
        found = chrest_sim.plan(**all_but(context, "output", "force"), observer=display)
    paths = files.write(found)
    has_study = found.can_be_told_apart and found.next_study
    steps = [(["optimise", paths[0]], "once it has data")] if has_study else []
    show(found, as_json, details, steps, written(found, paths), files=[*map(str, paths)])


def compare(
    context: Context,
    study: str = study_argument("xor"),
    task: str | None = takes("NAME", "What to tune for. [default: the study's first]"),
    tune: list[str] | None = takes(
        "CONTENDER", "One to tune; repeat it. [default: the study's theories]"
    ),
    given: list[str] | None = takes(
        "CONTENDER", "One to run as it is; repeat it. [default: defaults]"
    ),
    runs: int | None = takes("N", "Fresh runs of each. [default: the study's]"),
    output: Path | None = writes("FILE", "Plot the distributions (.svg .pdf .png)."),
    archive: Path | None = takes("FILE", "Keeps the tuning. [default: STUDY-comparison.sqlite]"),
    algorithm: str | None = ALGORITHM,
    generations: int | None = GENERATIONS,
    population: int | None = POPULATION,
    seed: int = SEED,
    workers: int | None = WORKERS,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Tune learners on an equal budget, and compare them run by run.

    A contender is '[LABEL:] THEORY [NAME=VALUE]...', such as 'mine: backprop grain=epoch'.
    """
    from chrest_sim.cli.models import given_models, tuned_rivals
    from chrest_sim.data.study_file.load import find_study
    from chrest_sim.views.figures.plotting import FigureFiles, offscreen

    chosen = find_study(study)
    figure = FigureFiles(output, force=force) if output else None
    with progress("Running the contenders", resumes=True) as display:
        found = chrest_sim.compare(
            chosen,
            tuned=tuned_rivals(chosen, tune) if tune else None,
            given=given_models(chosen, given) if given else None,
            observer=display,
            **all_but(context, "study", "tune", "given", "output", "force"),
        )
    show(found, as_json)
    if figure:
        figure.save(offscreen(chrest_sim.plot_distributions, found))
        tell(f"Wrote {output}.")


def reproduce(
    paper: str = argument("PAPER", "lane-gobet-2005 or ritter-1991."),
    output: Path | None = writes("FOLDER", "Gets the figures. [default: PAPER]"),
    seed: int = SEED,
    workers: int | None = WORKERS,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Run a paper again: its numbers beside ours, its figures, and a verdict on each claim."""
    with progress("Starting", resumes=True) as display:
        found = chrest_sim.reproduce(
            paper, output, seed=seed, workers=workers, force=force, tell=display.say
        )
    show(found, as_json)
