"""Checks which rows are trials, which of them taught, and which took a response."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import means_teaching, suggests
from chrest_sim.data.diagnosis.sessions import MOST_PHASES, Sessions, in_stretches, varies
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import as_written
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import NONE
from chrest_sim.data.tidy.trials import RIGHT, WRONG, YES
from chrest_sim.data.toml_text import lone_or_list

_VERDICTS = {*RIGHT, *WRONG, "timeout", "too slow"}
_FEWEST_SILENT, _MOST_SORTS = 4, 30
SORTING = ("phase", "sort", "screen")


def _without_feedback(name: str, test: object) -> Reply:
    return Reply("those had no feedback", {"test_trials": {name: test}})


def practice(found: Sessions) -> Iterator[Issue]:
    """It may be a column's value, a flag, or the only rows that fill a column of its own."""
    table = found.table
    for name in (each for each in table.free if each not in found.spec.ignored):
        test: dict[str, object] = {}
        if table.has_at_most(MOST_PHASES, name) and varies(table.loose(name).codes, found.session):
            flags = YES if suggests(name, "practice flag") else ()
            values = [
                v for v in table.values(name) if suggests(v, "practice") or label_key(v) in flags
            ]
            test = {"none_of": values} if values and not suggests(name, "stimulus") else {}
        if (
            not test
            and suggests(name, "practice")
            and in_stretches(table.given(name), found.session)
        ):
            test = {"missing": True}
        if test:
            yield Issue(
                f"In {table.title}, column {name!r} marks practice trials, which are being fitted.",
                table.keeping_only("they should be left out", name, test),
                found.ignoring(name),
                refuses=False,
            )


def silent_rows(found: Sessions, answered: Bools) -> tuple[str, Bools] | None:
    """Return a column of which some values never have a response, and their rows."""
    table, options = found.table, {}
    for name in (each for each in found.course if table.has_at_most(_MOST_SORTS, each)):
        labels = table.loose(name)
        silent = ~np.isin(labels.codes, labels.codes[answered]) & table.known.get("responds", True)
        silent &= ~labels.isin([each for each in labels.categories if suggests(each, "no answer")])
        sorts = suggests(name, *SORTING) or any(map(means_teaching, table.values(name, silent)))
        is_most = silent.sum() >= max(_FEWEST_SILENT, (~answered).sum() / 2)
        if 0 < silent.sum() < len(table) and (
            sorts or (is_most and in_stretches(silent, found.session))
        ):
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


def feedback(found: Sessions) -> Iterator[Issue]:
    """Where the table hints at phases, the study must say which had feedback."""
    spec, table, everything = found.spec, found.table, Reply("all had it", {"feedback": "all"})
    if spec.test_trials or spec.feedback or spec.describes_study:
        return
    taught = found.only(table.known["teaches"])
    if not taught.table.known["responds"].any():
        return
    question = "Which trials had no feedback?"
    for name, tests in _likely_tests(taught):
        yield Issue(
            f"In {table.title}, column {name!r} tells phases apart, as "
            f"{listed(table.values(name))}. {question}",
            _without_feedback(name, lone_or_list(tests) if tests else {"missing": True}),
            everything,
            support=confirmed_if(tests and all(suggests(each, "test") for each in tests)),
        )
    for name, test in _picked_stretches(taught):
        cause = f"In {table.title}, a task picks a stretch of trials by {name!r}. {question}"
        yield Issue(cause, _without_feedback(name, test), everything)
    for name, test in _other_signs(found):
        cause = f"In {table.title}, some trials look like a test, going by {name!r}. {question}"
        yield Issue(cause, _without_feedback(name, test), everything, refuses=False)


def _likely_tests(found: Sessions) -> Iterator[tuple[str, list[str]]]:
    """Give each column that seems to tell phases apart, with the values that may mark tests."""
    table, session = found.table, found.session
    for name in (n for n in found.course if len(table.column(n).categories) <= MOST_PHASES):
        codes, blank = table.loose(name).codes, ~table.given(name)
        texts = list(table.loose(name)[table.known["responds"]].dropna().unique())
        others = [text for text in texts if not means_teaching(text)]
        has_gap = blank.sum() > table.distinct(session) and in_stretches(blank, session)
        tests = [text for text in texts if suggests(text, "test")]
        named = suggests(name, "phase", "feedback") or others != texts
        if set(map(label_key, others)) <= _VERDICTS:
            if named and has_gap and table.known["responds"][blank].any():
                yield name, []
        elif tests and (varies(codes, session) or suggests(name, "phase", "sort")):
            yield name, tests
        elif named or (suggests(name, "sort") and in_stretches(codes, session)):
            denials = [text for text in others if label_key(text) in ("0", "false", "no", "off")]
            is_flag = suggests(name, "feedback", "teaching")
            if varies(codes, session):
                yield name, denials if denials and is_flag else others[-1:]


def _picked_stretches(found: Sessions) -> Iterator[tuple[str, object]]:
    table, session = found.table, found.session
    for name, test in (each for task in found.tasks for each in task.where.items()):
        try:
            chosen = chosen_rows(table, {name: test})
        except InputError:  # What is wrong with a filter is for its task to say.
            continue
        shown = table.values(name, table.known["responds"])
        if table.spelt(name) not in found.course or all(map(means_teaching, shown)):
            continue
        begins = chosen & (np.diff(session, prepend=-1).astype(bool) | ~np.roll(chosen, 1))
        once = np.bincount(session, begins).max() == 1 and varies(chosen, session)
        if once or in_stretches(chosen, session):
            yield name, as_written({name: test})[name]


def _other_signs(found: Sessions) -> Iterator[tuple[str, object]]:
    """Responses without a score or after study, a test's own column, or old items among new."""
    table, known = found.table, found.table.known
    if (score := table.spec.score) and table.spec.response:
        unscored = known["teaches"] & found.answered & ~table.given(score)
        if unscored.sum() > table.distinct(found.session):
            yield score, lone_or_list(table.only(unscored).texts(score))
    for name in found.spec.study_trials:
        yield name, table.values(name, known["responds"])
    for name in table.named("test"):
        if in_stretches(table.given(name), found.session):
            yield name, {"missing": False}
    new = (known["answer"].codes == NONE) & found.answered
    for name in found.course if new.sum() > 2 * table.distinct(found.session) else ():
        if suggests(name, "block", "run") or name not in table.free:
            mixed = np.isin(table.loose(name).codes, table.loose(name).codes[new])
            if not mixed.all() and known["teaches"][mixed].any():
                yield name, table.values(name, mixed)


def untaught(found: Sessions) -> Iterator[Issue]:
    """Look for responses that come before anything has taught their answers."""
    table, known, spec = found.table, found.table.known, found.spec
    if spec.describes_study:
        return
    answers, earlier = known["answer"].codes, pd.Series(known["teaches"])
    tests = known["responds"] & ~known["teaches"]
    if spec.categories and not tests.any():
        return
    alike = earlier.groupby([found.session, answers]).cumsum() - earlier
    lessons = np.where(answers == NONE, earlier.groupby(found.session).cumsum(), alike)
    early = known["responds"] & (lessons == 0)
    if not (early[known["responds"]].all() or (early & tests).sum() > tests.sum() / 10):
        return
    replies = [Reply("each was studied once before", {"phases": [{"kind": "study", "blocks": 1}]})]
    if lessons.any():
        first = as_written(spec.test_trials)
        runs = [[{n: {"none_of": v}}, {n: v}] for n, v in first.items() if len(first) == 1]
        replies = [Reply("the test came last", {"runs": each}) for each in runs]
    cause = "this is a test of what nothing has taught yet, so the theories can only guess."
    yield from found.asking("untaught test", table.at(int(early.argmax()), cause), *replies)


def untimed(found: Sessions) -> Iterator[Issue]:
    """Trials that never took place have a response but no time, and come last."""
    table, times = (
        found.table,
        list(filter(None, [found.table.spec.time, *found.table.named("time")])),
    )
    if not times or any(name in task.where for name in times for task in found.tasks):
        return
    timed = np.any(list(map(table.given, times)), axis=0)
    rows = pd.Series(~timed & found.answered)
    if (
        rows.sum() <= found.session[-1] + 1
        or not timed[np.diff(found.session, prepend=-1) != 0].all()
    ):
        return
    if rows.equals(rows[::-1].groupby(found.session[::-1]).cummin()[::-1]):
        yield from found.asking(
            "untimed responses",
            f"In {table.title}, {rows.sum():,} last trials have a response but no {times[0]}.",
            table.keeping_only("they were filled in", times[0], {"missing": False}),
        )
