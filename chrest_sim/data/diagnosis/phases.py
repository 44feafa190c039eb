"""Checks which rows are trials, which took a response, and what came before a test."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import means_teaching, suggests
from chrest_sim.data.diagnosis.sessions import MOST_PHASES, SORTING, Sessions, in_stretches, varies
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.spec import as_written
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import NONE
from chrest_sim.data.tidy.trials import YES

_FEWEST_SILENT, _MOST_SORTS = 4, 30


def practice(found: Sessions) -> Iterator[Issue]:
    table = found.table
    for name in (each for each in table.free if each not in found.spec.ignored):
        if test := _without_practice(found, name):
            yield Issue(
                f"In {table.title}, column {name!r} marks practice trials, which are being fitted.",
                table.keeping_only("they should be left out", name, test),
                found.ignoring(name),
                refuses=False,
            )


def _without_practice(found: Sessions, name: str) -> dict[str, object]:
    """Practice may be a column's value, a flag, or the only rows that fill a column of its own."""
    table, flags = found.table, YES if suggests(name, "practice flag") else ()
    if table.has_at_most(MOST_PHASES, name) and not suggests(name, "stimulus"):
        values = [v for v in table.values(name) if suggests(v, "practice") or label_key(v) in flags]
        if values and varies(table.loose(name).codes, found.session):
            return {"none_of": values}
    is_own = suggests(name, "practice") and in_stretches(table.given(name), found.session)
    return {"missing": True} if is_own else {}


def silent_rows(found: Sessions, answered: Bools) -> tuple[str, Bools] | None:
    """Return a column of which some values never have a response, and their rows."""
    table, options = found.table, {}
    for name in (each for each in found.course if table.has_at_most(_MOST_SORTS, each)):
        labels = table.loose(name)
        silent = ~np.isin(labels.codes, labels.codes[answered]) & table.known.get("responds", True)
        silent &= ~labels.isin([each for each in labels.categories if suggests(each, "no answer")])
        sorts = suggests(name, *SORTING) or any(map(means_teaching, table.values(name, silent)))
        is_most = silent.sum() >= max(_FEWEST_SILENT, (~answered).sum() / 2)
        is_phase = sorts or (is_most and in_stretches(silent, found.session))
        if is_phase and 0 < silent.sum() < len(table):
            shown = table.values(name, silent & table.given(table.spec.answer))
            are_pauses = all(suggests(each, "pause") for each in shown)
            options[sorts, are_pauses, silent.sum(), suggests(name, "phase", "sort")] = name, silent
    return options[max(options)] if options else None


def scored_study(found: Sessions) -> Iterator[Issue]:
    table, answered = found.table, found.answered
    if table.spec.response is None:
        answered = table.known.get("correct", np.ones(len(table))) == 1
    if answered.all() or not (sort := silent_rows(found, answered)):
        return
    name, silent = sort
    for task in found.tasks:
        scored = silent & (found.answered | (task.unanswered == "wrong"))
        if scored.any() and (scored & chosen_rows(table, task.where)).sum() >= _FEWEST_SILENT:
            values = table.only(silent).texts(name)
            yield from found.asking(
                "scored study trials",
                f"In {table.title}, all trials with {name} {listed(values)} count as errors.",
                Reply("they took no response", {"study_trials": {name: values}}),
                refuses=not found.answered[silent].any(),
            )


def untaught(found: Sessions) -> Iterator[Issue]:
    """Look for responses that come before anything has taught their answers."""
    table, known, spec = found.table, found.table.known, found.spec
    if spec.describes_study:
        return
    answers, earlier = known["answer"].codes, pd.Series(known["teaches"])
    tests = known["responds"] & ~known["teaches"] & known.get("answered", True)
    if spec.categories and not tests.any():
        return
    alike = earlier.groupby([found.session, answers]).cumsum() - earlier
    lessons = np.where(
        (answers == NONE) | bool(table.spec.reward), earlier.groupby(found.session).cumsum(), alike
    )
    early = known["responds"] & (lessons == 0)
    if not (early[known["responds"]].all() or (early & tests).sum() > tests.sum() / 10):
        return
    replies = [Reply("each was studied once before", {"phases": [{"kind": "study", "blocks": 1}]})]
    if lessons.any():
        # Only a filter on one column's values has an opposite that can be written.
        first = as_written(spec.test_trials)
        lone = {n: v for n, v in first.items() if len(first) == 1 and not isinstance(v, dict)}
        runs = ([{name: {"none_of": values}}, {name: values}] for name, values in lone.items())
        replies = [Reply("the test came last", {"runs": each}) for each in runs]
    cause = "this is a test of what nothing has taught yet, so the theories can only guess."
    cause += "" if replies else " If the test came last, say so by [experiment] runs."
    yield from found.asking("untaught test", table.at(int(early.argmax()), cause), *replies)


def untaught_plan(found: Sessions) -> Iterator[Issue]:
    phases = [*found.spec.phases, *(p for c in found.spec.conditions.values() for p in c.phases)]
    if found.tasks and {plain(each.kind or each.name or "") for each in phases} == {"test"}:
        cause = "Its only phases are tests, so nothing is taught. Add one of training or study."
        yield from found.asking("untaught test", cause)


def untimed(found: Sessions) -> Iterator[Issue]:
    """Trials that never took place have a response but no time, and come last."""
    table, times = found.table, found.times
    if not times or any(name in task.where for name in times for task in found.tasks):
        return
    timed = np.any(list(map(table.given, times)), axis=0)
    rows = pd.Series(~timed & found.answered)
    if rows.sum() <= found.begins.sum() or not timed[found.begins].all():
        return
    if rows.equals(rows[::-1].groupby(found.session[::-1]).cummin()[::-1]):
        yield from found.asking(
            "untimed responses",
            f"In {table.title}, {rows.sum():,} last trials have a response but no {times[0]}.",
            table.keeping_only("they were filled in", times[0], {"missing": False}),
        )
