"""Each command is a thin call of the Python API, imported late so that ``--help`` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import chrest_sim
from chrest_sim.core.draws import DEFAULT_SEED

app = typer.Typer(
    help="Simulate participants under rival cognitive theories, and fit them to human data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Seed = Annotated[int, Option(metavar="N", help="Decides every random draw.")]
Workers = Annotated[
    int | None,
    Option(metavar="N", help="Threads; they never change a result. [default: all cores]"),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value instead of tables.")]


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
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="See 'chrest-sim list'. [default: ndsga]")
    ] = None,
    no_bias: Annotated[
        bool, Option("--no-bias", help="Do not steer mutation by predictive variables.")
    ] = False,
    no_refine: Annotated[
        bool, Option("--no-refine", help="Do not refine the best models by CMA-ES.")
    ] = False,
    generations: Annotated[
        int | None, Option(metavar="N", help="Generations in all. [default: 500]")
    ] = None,
    population: Annotated[
        int | None, Option(metavar="N", help="Models per theory. [default: 50]")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Evolve every theory against a study's human data.

    The same command again resumes an unfinished run, extends one when given more generations, or
    shows the result of a finished one.
    """
    from chrest_sim.views import json_output, progress, results

    with progress.progress_display() as display:
        found = chrest_sim.optimise(
            study,
            archive=archive,
            algorithm=algorithm,
            generations=generations,
            population=population,
            bias=False if no_bias else None,
            refine=False if no_refine else None,
            seed=seed,
            workers=workers,
            observer=display,
        )
    (json_output.print_results if as_json else results.print_results)(found)


@app.command()
def simulate(
    theory: Annotated[str, Argument(metavar="THEORY", help="See 'chrest-sim list'.")],
    experiment: Annotated[str, Option(metavar="NAME", help="A built-in experiment.")] = "five-four",
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Set a parameter. Repeat it for others."),
    ] = None,
    archive: Annotated[
        Path | None, Option(metavar="FILE", help="Start from the best compromise in this archive.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="With --archive: the best for this task instead.")
    ] = None,
    participants: Annotated[
        int | None, Option(metavar="N", help="Participants per condition. [default: 20000]")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Run one model's participants through an experiment."""
    from chrest_sim.cli.models import chosen_model
    from chrest_sim.views import json_output, predictions

    model = chosen_model(theory, settings or [], archive, task)
    found = chrest_sim.simulate(
        model, experiment, participants=participants, seed=seed, workers=workers
    )
    (json_output.print_predictions if as_json else predictions.print_predictions)(found)


@app.command()
def export(
    archive: Annotated[Path, Argument(metavar="ARCHIVE", help="A file made by optimise.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv", help="Where to write.")],
    results: Annotated[
        bool, Option("--results", help="Write the best models' fits on fresh participants instead.")
    ] = False,
) -> None:
    """Write every model that a search evaluated as CSV."""
    rows = chrest_sim.export(archive, output, results=results)
    typer.echo(f"Wrote {rows:,} rows to {output}.", err=True)


@app.command("list")
def list_built_in() -> None:
    """List the theories, studies, experiments and algorithms."""
    from chrest_sim.views.listing import print_listing

    print_listing()
