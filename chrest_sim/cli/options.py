"""What several commands share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from typer import Argument, Context, Option, echo

from chrest_sim.core.draws import DEFAULT_SEED

if TYPE_CHECKING:
    from chrest_sim.views.terminal.progress import Display
    from chrest_sim.views.terminal.shell import Step

REQUIRED = ...


def argument(what: str, help: str, default: object = REQUIRED) -> Any:
    return Argument(default, metavar=what, help=help)


def takes(what: str, help: str, *names: str, default: object = None) -> Any:
    """Declare an option that takes a value, which the help calls ``what``."""
    return Option(default, *names, metavar=what, help=help)


def writes(what: str, help: str, default: object = None) -> Any:
    return takes(what, help, "--output", "-o", default=default)


def flag(name: str, help: str) -> Any:
    return Option(False, name, help=help)


def switch(name: str, help: str) -> Any:
    """Return an option that is on, unless it is given with no- before its name."""
    return Option(True, f"--{name}/--no-{name}", help=help)


def study_argument(default: object = REQUIRED) -> Any:
    return argument("STUDY", "A study file (.toml), or the name of a built-in study.", default)


SEED = takes("N", "Seed of the random numbers.", default=DEFAULT_SEED)
WORKERS = takes("N", "Cores to use. The results do not depend on it. [default: all]")
THEORIES = takes(
    "NAME|all|FILE.py",
    "Use only this theory; repeat for more. If you name only files, they are added to the study's.",
    "--theory",
)
FORCE = flag("--force", "Replace a file even if chrest-sim did not write it.")
AS_JSON = flag("--json", "Print one JSON value instead of tables.")
DETAILS = flag("--details", "Print every table, and not just the summary.")
SETTINGS = takes("NAME=VALUE", "Set a parameter; repeat for more.", "--set")


def all_but(context: Context, *names: str) -> dict[str, Any]:
    """Return a command's options for the function that it calls, without those on how to print."""
    kept_back = {*names, "details", "as_json"}
    return {name: value for name, value in context.params.items() if name not in kept_back}


def repeated(option: str, values: Sequence[str] | None) -> list[str]:
    """Return the words that give an option these values again."""
    return [word for value in values or () for word in (option, value)]


def tell(news: str) -> None:
    """Say something, if there is anything to say, apart from the command's output."""
    if news:
        echo(news, err=True)


def progress(stage: str, *, resumes: bool = False) -> AbstractContextManager["Display"]:
    from chrest_sim.views.terminal.progress import progress_display

    return progress_display(stage, resumes=resumes)


def show(
    result: object,
    as_json: bool,
    details: bool = True,
    steps: Sequence["Step"] = (),
    news: str = "",
    **more: Any,
) -> None:
    """Print a result and any ``news``. A summary adds the next ``steps``, and JSON ``more``."""
    from chrest_sim.views.showing import document
    from chrest_sim.views.terminal import json_output, printing, shell

    if as_json:
        json_output.print_json(json_output.as_json(result) | more)
    elif details:
        printing.print_blocks([*document(result), news])
    else:
        printing.print_blocks(printing.summary(document(result), [news, *shell.next_steps(steps)]))
