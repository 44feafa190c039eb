"""Checks which rows are trials, which took a response or had feedback, and what preceded a test."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import means_teaching, suggests
from chrest_sim.data.diagnosis.sessions import MOST_PHASES, SORTING, Sessions, in_stretches, varies
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import Filter, as_written
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import NONE
from chrest_sim.data.tidy.trials import NO, RIGHT, WRONG, YES
from chrest_sim.data.toml_text import lone_or_list

_FEWEST_SILENT, _MOST_SORTS = 4, 30
_VERDICTS = {*RIGHT, *WRONG, "timeout", "too slow"}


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


def unstated_tests(found: Sessions) -> Iterator[Issue]:
    """Where the table hints at phases, the study must say which trials had feedback."""
    spec, table, everything = found.spec, found.table, Reply("all had it", {"feedback": "all"})
    if spec.test_trials or spec.feedback or spec.describes_study:
        return
    taught = found.only(table.known["teaches"])
    if not taught.table.known["responds"].any():
        return
    question = "Which trials had no feedback?"
    signs = dict(_likely_tests(taught))
    # Empty cells may already say which trials had none. Then only what is called a test is doubted.
    untaught = (v for name in signs for v in table.values(name, ~table.known["teaches"]))
    if table.spec.reward or table.spec.shown or any(suggests(each, "test") for each in untaught):
        signs = {n: s for n, s in signs.items() if any(suggests(v, "test") for v in s.one_of or ())}
        if not signs and (table.spec.reward or table.spec.shown):
            return
    if signs:
        names = sorted(signs, key=lambda each: not suggests(each, "feedback"))
        marks = [chosen_rows(table, {name: signs[name]})[table.known["teaches"]] for name in names]
        is_named = any(_is_named_test(taught, name) for name in names)
        yield Issue(
            f"In {table.title}, column {names[0]!r} tells phases apart, as "
            f"{listed(table.values(names[0]))}. {question}",
            *(_without_feedback(*as_written({n: signs[n]}).popitem()) for n in names),
            everything,
            support=confirmed_if(is_named and np.all(marks == marks[0])),
        )
    for name, test in _picked_stretches(taught):
        cause = f"In {table.title}, a task picks a stretch of trials by {name!r}. {question}"
        yield Issue(cause, _without_feedback(name, test), everything)
    for name, test in _other_signs(found):
        cause = f"In {table.title}, some trials look like a test, going by {name!r}. {question}"
        yield Issue(cause, _without_feedback(name, test), everything, refuses=False)


def _likely_tests(found: Sessions) -> Iterator[tuple[str, Filter]]:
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
                yield name, Filter(one_of=table.only(blank).texts(name))
        elif tests and (varies(codes, session) or suggests(name, "phase", "sort")):
            yield name, Filter(one_of=tests)
        elif named or (suggests(name, "sort") and in_stretches(codes, session)):
            denials = [text for text in others if label_key(text) in NO]
            is_flag = suggests(name, "feedback", "teaching")
            if varies(codes, session):
                yield name, Filter(one_of=denials if denials and is_flag else others[-1:])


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
        begins = chosen & (found.begins | ~np.roll(chosen, 1))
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


def _is_named_test(found: Sessions, name: str) -> bool:
    """Whether each of a column's values says that it is a test or that it teaches."""
    values = found.table.values(name, found.table.known["responds"])
    others = [each for each in values if not means_teaching(each)]
    return bool(others) and all(suggests(each, "test") for each in others)


def _without_feedback(name: str, test: object) -> Reply:
    return Reply("those had no feedback", {"test_trials": {name: test}})
