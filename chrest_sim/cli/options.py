"""What several commands share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

if TYPE_CHECKING:
    from chrest_sim.views.terminal.progress import Display
    from chrest_sim.views.terminal.shell import Step


def takes(what: str, help: str, *names: str) -> Any:
    """Declare an option that takes a value, which the help calls ``what``."""
    return Option(*names, metavar=what, help=help)


def writes(what: str, help: str) -> Any:
    return takes(what, help, "--output", "-o")


Seed = Annotated[int, takes("N", "Decides every random draw.")]
Workers = Annotated[
    int | None, takes("N", "Cores to use; they never change a result. [default: all]")
]
SchedulerAddress = Annotated[str | None, takes("ADDRESS", "Simulate on this Dask cluster instead.")]
Force = Annotated[
    bool, Option("--force", help="Replace a file even if chrest-sim did not write it.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value instead of tables.")]
Details = Annotated[bool, Option("--details", help="Print every table, and not just the answer.")]
StudyName = Annotated[str, Argument(metavar="STUDY", help="A study file, or a built-in study.")]
TaskNames = Annotated[list[str] | None, takes("NAME", "Only this task; repeat it.", "--task")]
AlgorithmName = Annotated[
    str | None, takes("NAME", "See 'chrest-sim list'. [default: the study's]")
]
Generations = Annotated[
    int | None, takes("N", "Generations in all. [default: the study's, or until it converges]")
]
Population = Annotated[int | None, takes("N", "Models per theory. [default: the study's]")]
ArchiveOrFolder = Annotated[
    Path, Argument(metavar="ARCHIVE|FOLDER", help="A file made by optimise, or by --each a folder.")
]
ExperimentName = Annotated[
    str | None,
    takes(
        "NAME|FILE",
        "A built-in one, a study file, or a task file of the Java CHREST. "
        "[default: the archive's, or five-four]",
    ),
]
ConditionName = Annotated[str | None, takes("NAME", "The one participant's, if there are several.")]
Settings = Annotated[list[str] | None, takes("NAME=VALUE", "Set a parameter; repeat it.", "--set")]
FromArchive = Annotated[Path | None, takes("FILE", "Start from this archive's best compromise.")]
ForTask = Annotated[str | None, takes("NAME", "With --archive: the best for this task instead.")]


def tell(news: str) -> None:
    """Say something, if there is anything to say, apart from the command's output."""
    if news:
        echo(news, err=True)


def progress(stage: str, **after_interrupt: bool) -> AbstractContextManager["Display"]:
    from chrest_sim.views.terminal.progress import progress_display

    return progress_display(stage, **after_interrupt)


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
