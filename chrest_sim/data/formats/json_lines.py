"""Reads JSON: one value, or many as in JSON lines and the exports of JATOS."""

import json
import re
from itertools import groupby
from statistics import multimode
from typing import Any

from chrest_sim.data.entries import Fault
from chrest_sim.data.formats.nested import Record, records_in

_ID_LINE = re.compile(r'"?(\w[\w.@ -]*)"?[ \t]*\n')
START = re.compile(rf'\s*({_ID_LINE.pattern})*\s*\[?\s*\{{\s*"')
_NOT_SPACE = re.compile(r"\S")
_WHOSE = Fault(
    "it is on a line of its own, and it is unclear which trials it belongs to. "
    "Give each person one such line, and as many lists of trials."
)


def value_of(text: str) -> Any:
    """Text such as 011 stays text. A line that holds only a word or a number is an ``id``."""
    decoder = json.JSONDecoder()
    values: list[Any] = []
    has_ids, at = False, 0
    while start := _NOT_SPACE.search(text, at):
        if found := _ID_LINE.match(text, start.start()):
            value, at = found[1].strip(), found.end()
            has_ids = True
        else:
            value, at = decoder.raw_decode(text, start.start())
        values.append(value)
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
    usual = min(multimode(filter(None, counts)))
    rows = []
    for person, count in zip(people, counts, strict=True):
        own = {key for line in person for trial in records_in(line) for key in trial}
        about: Record = {}
        for key, value in (pair for p in person if isinstance(p, dict) for pair in p.items()):
            if key not in own and not records_in(value):
                # One who has more lists than most may be two, of whom the second gave no id.
                about[key] = _WHOSE if count > usual or about.get(key, value) != value else value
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
