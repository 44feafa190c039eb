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

TASKS = takes("NAME", "Fit only this task of the study; repeat for more.", "--task")
ALGORITHM = takes("NAME", "The search algorithm; see 'chrest-sim list'. [default: the study's]")
GENERATIONS = takes("N", "Generations to search. [default: the study's, or until it converges]")
POPULATION = takes("N", "Models of each theory in a generation. [default: the study's]")
POOLED = flag("--pooled", "Fit one set of parameters to everyone, not a hierarchical model.")
SCHEDULER = takes("ADDRESS", "Simulate on the Dask cluster at this address.")


def optimise(
    context: Context,
    study: str = study_argument("five-four"),
    archive: Path | None = takes("FILE", "Where the search is saved. [default: STUDY.sqlite]"),
    tasks: list[str] | None = TASKS,
    theories: list[str] | None = THEORIES,
    each: bool = flag("--each", "Fit each person separately; --archive is then a folder."),
    pooled: bool = POOLED,
    algorithm: str | None = ALGORITHM,
    no_bias: bool = flag("--no-bias", "Do not mutate towards values that fitted well."),
    no_refine: bool = flag("--no-refine", "Make no local searches or restarts."),
    cross_validate: str | None = takes(
        "items|participants", "Also score each theory on held-out data."
    ),
    shuffles: int = takes("N", "Also refit to N random permutations of the data.", default=0),
    ceiling: bool = flag("--ceiling", "Also compare the theories with a machine-learning model."),
    generations: int | None = GENERATIONS,
    population: int | None = POPULATION,
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    force: bool = FORCE,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Fit each theory to a study's data, and say which fits best.

    Give the same command again to resume an unfinished search or to show a finished one. Give it
    more --generations to extend one.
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
    output: Path = writes("FILE.py", "Where to write the theory.", default=Path("found.py")),
    archive: Path | None = takes("FILE", "Saves the search. [default: STUDY-discovery.sqlite]"),
    task: str | None = takes("NAME", "The task to fit. [default: the first likelihood of choices]"),
    theories: list[str] | None = takes("NAME|all|FILE.py", "A rival; repeat for more.", "--theory"),
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    force: bool = FORCE,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Build a new theory on half the people, and test it on the rest."""
    with progress("Reading the study", resumes=True) as display:
        found = chrest_sim.discover(**all_but(context), tell=display.told)
    kept = archive or Path(f"{found.study}-discovery.sqlite")
    steps = [
        (["report", kept], "learning curves, and fit against complexity"),
        (["optimise", study, "--theory", output], "fit it to everyone"),
    ]
    show(found, as_json, details, steps, f"Wrote {output}.", file=str(output))


def recover(
    context: Context,
    study: str = study_argument("five-four"),
    archive: Path | None = takes("FILE", "Save it in this search's file. [default: STUDY.sqlite]"),
    tasks: list[str] | None = TASKS,
    theories: list[str] | None = THEORIES,
    data_sets: int = takes("N", "Simulated data sets per theory.", default=DEFAULT_DATA_SETS),
    participants: int | None = takes("N", "People per condition. [default: as in the real data]"),
    generations: int = takes(
        "N",
        "Generations of each refit, unless it is hierarchical.",
        default=DEFAULT_REFIT_GENERATIONS,
    ),
    pooled: bool = POOLED,
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Test model and parameter recovery. Every theory is fitted to data simulated from each."""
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
        "THEORY", "A theory to compare, by name or FILE.py. Give it twice.", default=REQUIRED
    ),
    output: Path | None = writes(
        "FILE.toml", "Where to write the design. [default: STUDY-next.toml]"
    ),
    task: str | None = takes(
        "NAME", "Plan for this task. [default: the first of choices or errors]"
    ),
    condition: str | None = takes("NAME", "Plan for this condition alone."),
    archive: Path | None = takes("FILE", "Simulate from these fits. [default: STUDY.sqlite]"),
    fix: list[str] = takes(
        "WHAT",
        "Leave unchanged: trained, categories, frequencies, tested or a stimulus.",
        default=[],
    ),
    balanced: bool = switch("balanced", "Train every category equally often."),
    learnable: bool = switch("learnable", "Require that both theories can learn the design."),
    data_sets: int | None = takes("N", "Simulated experiments per sample size. [default: 400]"),
    most_participants: int | None = takes("N", "The largest sample size to try. [default: 1024]"),
    generations: int | None = takes("N", "Generations of the design search. [default: up to 30]"),
    seed: int = SEED,
    workers: int | None = WORKERS,
    scheduler: str | None = SCHEDULER,
    force: bool = FORCE,
    details: bool = DETAILS,
    as_json: bool = AS_JSON,
) -> None:
    """Find a sample size and a design that tell two theories apart."""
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
    task: str | None = takes("NAME", "The task to tune for. [default: the study's first]"),
    tune: list[str] | None = takes(
        "LEARNER", "Tune its other parameters; repeat for more. [default: the study's theories]"
    ),
    given: list[str] | None = takes(
        "LEARNER", "Run it untuned; repeat for more. [default: each theory's defaults]"
    ),
    runs: int | None = takes("N", "Runs of each learner after tuning. [default: the study's]"),
    output: Path | None = writes("FILE", "Plot the distributions (.svg .pdf .png)."),
    archive: Path | None = takes("FILE", "Saves the tuning. [default: STUDY-comparison.sqlite]"),
    algorithm: str | None = ALGORITHM,
    generations: int | None = GENERATIONS,
    population: int | None = POPULATION,
    seed: int = SEED,
    workers: int | None = WORKERS,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Tune learners on an equal budget, and compare them run by run.

    Write a LEARNER as '[LABEL:] THEORY [NAME=VALUE]...', such as 'mine: backprop grain=epoch'.
    """
    from chrest_sim.cli.models import given_models, tuned_rivals
    from chrest_sim.data.study_file.load import find_study
    from chrest_sim.views.figures.plotting import FigureFiles, offscreen

    chosen = find_study(study)
    figure = FigureFiles(output, force=force) if output else None
    with progress("Running the learners", resumes=True) as display:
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
    output: Path | None = writes("FOLDER", "Where to write the figures. [default: PAPER]"),
    seed: int = SEED,
    workers: int | None = WORKERS,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Repeat a paper's simulations, and compare with its results."""
    with progress("Starting", resumes=True) as display:
        found = chrest_sim.reproduce(
            paper, output, seed=seed, workers=workers, force=force, tell=display.say
        )
    show(found, as_json)
