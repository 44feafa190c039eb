"""Each command is a thin call of the Python API, imported late so that ``--help`` is quick."""

from typing import Annotated

import typer
from typer import Option

from chrest_sim.cli import corpora, reading, searching, watching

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


app.command()(reading.init)
app.command()(reading.check)
app.command()(searching.optimise)
app.command()(searching.discover)
app.command()(searching.recover)
app.command()(searching.plan)
app.command()(searching.compare)
app.command()(searching.reproduce)
app.command()(watching.simulate)
app.command()(watching.network)
app.command()(corpora.learn)
app.command()(corpora.recognise)
app.command()(corpora.split)
app.command()(corpora.recall)
app.command()(corpora.move)
app.command()(reading.results)
app.command()(reading.report)
app.command()(reading.export)
app.command("list")(reading.list_built_in)
