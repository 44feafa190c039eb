"""Reads JSON: one value, or many as in JSON lines and the exports of JATOS."""

import json
import re
from itertools import groupby
from statistics import multimode
from typing import Any

from chrest_sim.data.entries import Fault
from chrest_sim.data.formats.nested import Record, records_in

_ID_LINE = r'"?(\w[\w.@ -]*)"?[ \t]*\n'
START = re.compile(rf'\s*({_ID_LINE})*\s*\[?\s*\{{\s*"')
_SPACE = re.compile(r"\s*")
_WHOSE = Fault(
    "it is on a line of its own, and it is unclear which trials it belongs to. "
    "Give each person one such line, and as many lists of trials."
)


def value_of(text: str) -> Any:
    """Text such as 011 stays text. A line that holds only a word or a number is an ``id``."""
    decoder, values, at = json.JSONDecoder(), list[Any](), len(text) - len(text.lstrip())
    id_line, has_ids = re.compile(_ID_LINE), False
    while at < len(text):
        if found := id_line.match(text, at):
            value, at, has_ids = found[1].strip(), found.end(), True
        else:
            value, at = decoder.raw_decode(text, at)
        values.append(value)
        at = space.end() if (space := _SPACE.match(text, at)) else at
    if len(values) == 1 and not isinstance(values[0], list):
        return values[0]
    values = list(map(_without_wrapper, values[0] if len(values) == 1 else values))
    if has_ids and not any(map(records_in, values)):  # a line for each trial
        runs = groupby(values, lambda each: isinstance(each, dict))
        values = [each for are_trials, run in runs for each in ([list(run)] if are_trials else run)]
    if not any(map(records_in, values)):
        return values
    lines = [{"id": each} if isinstance(each, str) else each for each in values]
    return _trials_of([each for each in lines if isinstance(each, dict) or records_in(each)])


def _without_wrapper(value: Any) -> Any:
    """jsPsych's collection of data, if it is saved whole, has the one key ``trials``."""
    return value["trials"] if isinstance(value, dict) and list(value) == ["trials"] else value


def _trials_of(lines: list[Any]) -> list[Record]:
    """Give each list of trials the values that its person has on lines of their own."""
    people: list[list[Any]] = []
    for line in lines:
        if not people or _is_like(line, lines[0]):
            people.append([])
        people[-1].append(line)
    counts = [sum(isinstance(line, list) for line in person) for person in people]
    usual, rows = min(multimode(filter(None, counts))), []
    for person, count in zip(people, counts, strict=True):
        own = {key for line in person for trial in records_in(line) for key in trial}
        # One who has more lists than most may be two, of whom the second gave no id.
        about = _about([line for line in person if isinstance(line, dict)], doubtful=count > usual)
        about = {key: each for key, each in about.items() if key not in own}
        for line in person:
            if isinstance(line, list):
                rows += [about | trial for trial in records_in(line)]
            elif len(own & line.keys()) > 1 or any(map(records_in, line.values())):
                rows.append(line)
    return rows


def _is_like(line: Any, first: Any) -> bool:
    """Each person's lines begin as the file does."""
    if isinstance(line, dict) and isinstance(first, dict):
        return not line.keys().isdisjoint(first)
    return isinstance(line, list) and isinstance(first, list)


def _about(records: list[Record], *, doubtful: bool) -> Record:
    found: Record = {}
    for key, value in (pair for each in records for pair in each.items()):
        if not records_in(value):
            found[key] = _WHOSE if doubtful or found.get(key, value) != value else value
    return found
