"""What several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

Seed = Annotated[int, Option(metavar="N", help="Decides every random draw.")]
Workers = Annotated[
    int | None,
    Option(metavar="N", help="Cores to use; they never change a result. [default: all]"),
]
SchedulerAddress = Annotated[
    str | None, Option(metavar="ADDRESS", help="Simulate on this Dask cluster instead.")
]
Force = Annotated[
    bool, Option("--force", help="Replace a file even if chrest-sim did not write it.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value instead of tables.")]
Details = Annotated[bool, Option("--details", help="Print every table, and not just the answer.")]
StudyName = Annotated[str, Argument(metavar="STUDY", help="A study file, or a built-in study.")]
TaskNames = Annotated[
    list[str] | None, Option("--task", metavar="NAME", help="Only this task. Repeat it for others.")
]
AlgorithmName = Annotated[
    str | None, Option(metavar="NAME", help="See 'chrest-sim list'. [default: the study's]")
]
Generations = Annotated[
    int | None,
    Option(metavar="N", help="Generations in all. [default: the study's, or until it converges]"),
]
Population = Annotated[
    int | None, Option(metavar="N", help="Models per theory. [default: the study's]")
]
ArchiveOrFolder = Annotated[
    Path, Argument(metavar="ARCHIVE|FOLDER", help="A file made by optimise, or by --each a folder.")
]
ExperimentName = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="A built-in one, a study file, or a task file of the Java CHREST. "
        "[default: the archive's, or five-four]",
    ),
]
ConditionName = Annotated[
    str | None, Option(metavar="NAME", help="The one participant's, where there are several.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Set a parameter. Repeat it for others."),
]
FromArchive = Annotated[
    Path | None, Option(metavar="FILE", help="Start from the best compromise in this archive.")
]
ForTask = Annotated[
    str | None, Option(metavar="NAME", help="With --archive: the best for this task instead.")
]


def tell(news: str) -> None:
    """Say something, if there is anything to say, apart from the command's output."""
    if news:
        echo(news, err=True)


def format_of(as_json: bool, details: bool = True) -> Literal["summary", "details", "json"]:
    return "json" if as_json else "details" if details else "summary"
