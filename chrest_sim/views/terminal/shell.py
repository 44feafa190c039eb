"""Suggests what to type next, written so that the user's shell runs it as it stands."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from chrest_sim.studies.results.results import Results
from chrest_sim.views.documents.blocks import Block, Heading, Verbatim
from chrest_sim.views.documents.verdict import may_yet_beat_constant, sureness
from chrest_sim.views.documents.wording import COLUMNS

Step = tuple[Sequence[object], str]
"""The words after ``chrest-sim``, and what they are for."""


def command_line(words: Iterable[object], purpose: str = "") -> str:
    """Take the words after ``chrest-sim``. Any purpose follows them as a comment."""
    texts = ["chrest-sim", *map(_text, words)]
    if sys.platform == "win32":
        # Its Command Prompt knows neither single quotes nor comments.
        return " ".join(t if re.fullmatch(r"[\w./\\:-]+", t) else f'"{t}"' for t in texts)
    return f"{shlex.join(texts)}  # {purpose}" if purpose else shlex.join(texts)


def _text(word: object) -> str:
    if isinstance(word, Path) and str(word).startswith("-"):  # It would pass for an option.
        return f".{os.sep}{word}"
    return str(word)


def next_steps(steps: Iterable[Step]) -> list[Block]:
    lines = []
    for words, purpose in steps:
        explained = command_line(words, purpose)
        lines.append(explained if len(explained) < COLUMNS else command_line(words))
    return [Heading("Next"), Verbatim("\n".join(lines))]


def to_see(archive: Path) -> list[Step]:
    return [
        (["results", archive, "--details"], "every table"),
        (["report", archive], "figures and methods"),
    ]


def to_decide(results: Results, again: Sequence[object], archive: Path) -> list[Step]:
    """Suggest a longer search or a plan. ``again`` is the words after ``optimise``, study first."""
    states = {sureness(task): task for task in reversed(results.tasks)}
    is_short = "unfinished" in states or any(map(may_yet_beat_constant, results.tasks))
    if is_short and results.makes_attempts:
        longer = max(2 * results.generations, 50)
        return [(["optimise", *again, "--generations", longer], "search on")]
    task = states.get("undecided")
    if not (task and task.can_be_planned and task.weighing and task.unit in ("", "−ln L")):
        return []
    rival = next(
        each.theory for each in results.entries(task.name) if each.theory in task.level_with
    )
    words = ["plan", again[0], "--between", task.winner, "--between", rival]
    if task is not results.tasks[0] or "--task" in again:
        words += ["--task", task.name]
    if archive != Path(f"{results.study}.sqlite"):
        words += ["--archive", archive]
    return [(words, "what would decide it")]
