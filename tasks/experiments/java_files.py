"""Opens the task files of the Java CHREST. They hold no schedule, so that is this project's."""

import re
from itertools import pairwise
from pathlib import Path

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item, Phase
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.names import look_up
from chrest_sim.core.text_files import read_text

Pattern = tuple[str, ...]
KINDS = ("recognise-and-learn", "serial-anticipation", "paired-associate", "categorisation")
TRANSFER_LABEL = "X"
TRAINING_BLOCKS = 16
MOST_PASSES = 100


def read_java_task(path: Path) -> Experiment:
    """Return the experiment of a file whose first line names one of the four kinds of task."""
    numbered = enumerate(read_text(path).split("\n"), start=1)
    lines = [(number, line) for number, line in numbered if line.strip(" \t,")]
    if len(lines) < 2:
        raise InputError(f"{path} holds no task. Its first line names one, and patterns follow.")
    with within(f"{path}, line {lines[0][0]}"):
        kind = look_up(lines[0][1].strip(" \t,")[:60], {each: each for each in KINDS}, "task")
    sides = 2 if kind in ("paired-associate", "categorisation") else 1
    rows = [_patterns(line, sides, f"{path}, line {number}") for number, line in lines[1:]]
    with within(path):
        condition = _categorisation(rows) if kind == "categorisation" else _recall(kind, rows)
    return Experiment(path.stem, [condition], f"A {kind} task of the Java CHREST.")


def _patterns(line: str, sides: int, place: str) -> list[Pattern]:
    parts = line.split(":") if sides == 2 else [line]
    patterns = [tuple(re.findall(r"[^\s,]+", part)) for part in parts]
    if len(patterns) != sides or not all(patterns):
        raise InputError(f"{place}: {line.strip()!r} should be a pattern, one ':' and its answer.")
    return patterns


def _stimuli(patterns: list[Pattern]) -> list[Stimulus]:
    return [Stimulus(" ".join(pattern), pattern) for pattern in dict.fromkeys(patterns)]


def _categorisation(rows: list[list[Pattern]]) -> Condition:
    labelled = [(" ".join(pattern), " ".join(label)) for pattern, label in rows]
    labels = list(dict.fromkeys(label for _, label in labelled))
    # Beside two or more others, X marks transfer items, as in the Java CHREST's 5-4 file.
    categories = [each for each in labels if each != TRANSFER_LABEL or len(labels) < 3]
    items = [Item(name, label if label in categories else None) for name, label in labelled]
    phases = [
        Phase("training", [item for item in items if item.answer], blocks=TRAINING_BLOCKS),
        Phase("test", items, kind="test", shuffled=False),
    ]
    design = Design(stimuli=_stimuli([pattern for pattern, _ in rows]), categories=categories)
    return Condition("all", design, phases)


def _recall(kind: str, rows: list[list[Pattern]]) -> Condition:
    pairs: list[tuple[Pattern, Answer]] = [(row[0], row[-1]) for row in rows]
    if kind == "serial-anticipation":
        pairs = list(pairwise(row[0] for row in rows))
    items = [Item(" ".join(cue), answer) for cue, answer in pairs]
    shuffled = kind == "paired-associate"
    phase = Phase("training", items, blocks=MOST_PASSES, shuffled=shuffled, criterion=1)
    stimuli = _stimuli([cue for cue, _ in pairs])
    return Condition("all", Design(stimuli=stimuli, recognition=kind == KINDS[0]), [phase])
