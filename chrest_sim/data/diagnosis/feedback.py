"""Checks that a study says which trials had feedback, where its table hints at phases."""

from collections.abc import Iterator

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed
from chrest_sim.data.column_names import means_teaching, suggests
from chrest_sim.data.diagnosis.sessions import MOST_PHASES, Sessions, in_stretches, varies
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spec import Filter, as_written
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.table import NONE
from chrest_sim.data.tidy.trials import NO, RIGHT, WRONG
from chrest_sim.data.toml_text import lone_or_list

_VERDICTS = {*RIGHT, *WRONG, "timeout", "too slow"}


def unstated_tests(found: Sessions) -> Iterator[Issue]:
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
