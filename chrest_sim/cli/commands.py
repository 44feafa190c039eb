"""Each command is a thin call of the Python API, imported late so that ``--help`` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import chrest_sim
from chrest_sim.cli.options import (
    AlgorithmName,
    ArchiveFile,
    AsJson,
    ConditionName,
    ExperimentName,
    ForTask,
    FromArchive,
    Generations,
    Population,
    Seed,
    Settings,
    Workers,
    tell,
)
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.errors import InputError

app = typer.Typer(
    help="Simulate participants under rival cognitive theories, and fit them to human data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"chrest-sim {version('chrest-sim')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Options that come before the command."""


@app.command()
def optimise(
    study: Annotated[str, Argument(metavar="STUDY", help="A built-in study.")] = "five-four",
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="Where the run is kept. [default: STUDY.sqlite]")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        Option("--task", metavar="NAME", help="Search only this task. Repeat it for others."),
    ] = None,
    algorithm: AlgorithmName = None,
    no_bias: Annotated[
        bool, Option("--no-bias", help="Do not steer mutation by predictive variables.")
    ] = False,
    no_refine: Annotated[
        bool, Option("--no-refine", help="Do not refine the best models by CMA-ES.")
    ] = False,
    generations: Generations = None,
    population: Population = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Evolve every theory against a study's human data.

    The same command again resumes an unfinished run, extends one when given more generations, or
    shows the result of a finished one.
    """
    from chrest_sim.views import json_output, progress, summary, terminal

    with progress.progress_display() as display:
        found = chrest_sim.optimise(
            study,
            archive=archive,
            tasks=tasks,
            algorithm=algorithm,
            generations=generations,
            population=population,
            bias=False if no_bias else None,
            refine=False if no_refine else None,
            seed=seed,
            workers=workers,
            observer=display,
        )
    if as_json:
        json_output.print_results(found)
    else:
        terminal.print_sections(summary.introduction(found), summary.sections(found))


@app.command()
def compare(
    study: Annotated[str, Argument(metavar="STUDY", help="A built-in study.")] = "xor",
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
    as_json: AsJson = False,
) -> None:
    """Tune learners on an equal budget, and compare them run by run.

    A contender is '[LABEL:] THEORY [NAME=VALUE]...', such as 'mine: backprop grain=epoch'.
    """
    from chrest_sim.cli.contenders import given_models, tuned_rivals
    from chrest_sim.studies.builtin import find_study
    from chrest_sim.studies.files import output_path
    from chrest_sim.views import comparisons, json_output, pictures, progress, terminal

    chosen = find_study(study)
    if output is not None:
        output_path(output, *pictures.ENDINGS)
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
        terminal.print_sections(comparisons.introduction(found), comparisons.sections(found))
    if output is not None:
        chrest_sim.save_figure(chrest_sim.plot_distributions(found), output)
        tell(f"Wrote {output}.")


@app.command()
def reproduce(
    paper: Annotated[str, Argument(metavar="PAPER", help="lane-gobet-2005 or ritter-1991.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="Gets the figures. [default: PAPER]"),
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Run a paper again: its numbers beside ours, its figures, and a verdict on each claim."""
    from chrest_sim.views import json_output, terminal
    from chrest_sim.views.papers import tables

    found = chrest_sim.reproduce(paper, output, seed=seed, workers=workers, tell=tell)
    if as_json:
        json_output.print_reproduction(found)
    else:
        terminal.print_sections(tables.introduction(found), tables.sections(found))


@app.command()
def simulate(
    theory: Annotated[str, Argument(metavar="THEORY", help="See 'chrest-sim list'.")],
    experiment: ExperimentName = None,
    condition: ConditionName = None,
    settings: Settings = None,
    archive: FromArchive = None,
    task: ForTask = None,
    participants: Annotated[
        int | None,
        Option(metavar="N", help="Per condition. [default: 20000, or 100 with --trials]"),
    ] = None,
    step: Annotated[
        bool, Option("--step", help="Follow one participant, a trial at a time.")
    ] = False,
    trials: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write a row for every trial.")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Run one model's participants through an experiment."""
    from chrest_sim.cli.models import chosen_setup
    from chrest_sim.studies.trials import TABLED_PARTICIPANTS, write_trials
    from chrest_sim.views import json_output, predictions, stepping, terminal

    model, chosen = chosen_setup(theory, settings or [], experiment, archive, task)
    if condition is not None and not step:
        raise InputError("--condition is for --step. A cohort is run in every condition.")
    if step and (as_json or participants not in (None, 1)):
        raise InputError("--step follows one participant. Leave out --json and --participants.")
    if trials is not None:
        if participants is None:
            participants = 1 if step else TABLED_PARTICIPANTS
        rows = write_trials(model, chosen, trials, participants=participants, seed=seed)
        tell(f"Wrote {rows:,} trials to {trials}.")
    if step:
        stepping.step_through(lambda: chrest_sim.Run(model, chosen, condition=condition, seed=seed))
        return
    found = chrest_sim.simulate(
        model, chosen, participants=participants, seed=seed, workers=workers
    )
    if as_json:
        json_output.print_predictions(found)
    else:
        terminal.print_sections(predictions.introduction(found), predictions.sections(found))


@app.command()
def network(
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="By its ending: a picture (.svg .pdf .png), a replay (.html), a graph "
            "(.graphml .dot) or the saved participant (.json). [default: the terminal]",
        ),
    ] = None,
    experiment: ExperimentName = None,
    condition: ConditionName = None,
    settings: Settings = None,
    archive: FromArchive = None,
    task: ForTask = None,
    after: Annotated[
        int | None, Option(metavar="TRIAL", help="Stop after this trial. [default: the last]")
    ] = None,
    depth: Annotated[
        int | None, Option(metavar="N", help="Show only this many tests below the top.")
    ] = None,
    subtree: Annotated[
        int | None, Option(metavar="NODE", help="Show only this node and those below it.")
    ] = None,
    seed: Seed = DEFAULT_SEED,
) -> None:
    """Show the discrimination network that one CHREST participant learns."""
    from chrest_sim.cli.models import chosen_setup
    from chrest_sim.views.network.saving import show_network

    model, chosen = chosen_setup("chrest", settings or [], experiment, archive, task)
    run = chrest_sim.Run(model, chosen, condition=condition, seed=seed)
    show_network(run, output, after=after, depth=depth, subtree=subtree)
    if output is not None:
        tell(f"Wrote {output}.")


@app.command()
def report(
    archive: ArchiveFile,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.html", help="[default: beside the archive]"),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write each figure as PDF, with its data.")
    ] = None,
) -> None:
    """Write one offline page about a search, finished or not."""
    tell(f"Wrote {chrest_sim.report(archive, output, figures=figures)}.")


@app.command()
def export(
    archive: ArchiveFile,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv", help="Where to write.")],
    results: Annotated[
        bool, Option("--results", help="Write the best models' fits on fresh participants instead.")
    ] = False,
) -> None:
    """Write every model that a search evaluated as CSV."""
    from chrest_sim.studies.stored import results_lag

    rows = chrest_sim.export(archive, output, results=results)
    tell(results_lag(archive) if results else "")
    tell(f"Wrote {rows:,} rows to {output}.")


@app.command("list")
def list_built_in() -> None:
    """List the theories, studies, experiments, algorithms and papers."""
    from chrest_sim.views.listing import print_listing

    print_listing()
