"""Checks that a session is one person's one problem, with each trial once and in its order."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Ints
from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.sessions import MOST_PHASES, SORTING, Sessions, in_stretches
from chrest_sim.data.experiments.replayed import is_as_saved, ways_to_split
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.tidy.table import NONE, Key, combinations
from chrest_sim.data.toml_text import lone_or_list

_OF_ONE_TRIAL = ("response", "correct", "error", "category", "feedback")
_NO_PARTS = (*_OF_ONE_TRIAL, "trial", "onset", "time", "log")


def repeats(found: Sessions) -> Iterator[Issue]:
    """Look for a trial with several rows, and for a count that starts again without a reason."""
    table = found.table
    trials = [n for n in found.course if found.counts(n) == "trial" and n in found.counters]
    if not trials:
        yield from _twin_rows(found)
        return
    counters = [name for name in found.counters if not suggests(name, "onset")]
    parts = [name for name in table.named(*SORTING) if _lasts(found, name)]
    keys: list[Key] = [found.session, table.files, *counters, *found.mentioned, *parts]
    trial, first = table.groups(*keys)
    again = (first[trial] != np.arange(len(table))) & np.any(list(map(table.given, trials)), axis=0)
    if not again.any():
        return
    row = int(again.argmax())
    same = f"{trials[0]} {table.text_at(trials[0], row)}"
    cause = table.at(row, f"{same} comes again, after {table.place(first[trial[row]])}.")
    are_neighbours = np.mean(trial[again] == np.roll(trial, 1)[again]) > 0.5
    if are_neighbours and table.follows_from(found.stimulus, trial):
        if issues := list(_extra_rows(found, trial, cause)):
            yield from issues
            return
    elif name := next((n for n in found.dividing() if _tells_apart(found, n, trial)), None):
        splits = ways_to_split(table, found.spec, name)
        support = confirmed_if(suggests(name, "problem"))
        yield from found.asking("repeated trials", cause, *splits, support=support)
        return
    cause += " Two people may share a name, or a trial may have been saved twice."
    yield from found.asking("repeated trials", cause)


def _twin_rows(found: Sessions) -> Iterator[Issue]:
    """Without a count, rows that agree even in their times show a trial that was saved twice."""
    table, times = found.table, found.times
    if times and len(table) / 20 < table.distinct(table.column(times[0])) < 0.6 * len(table):
        same, first = table.groups(*map(table.column, table.names))
        again = (first[same] != np.arange(len(table))) & table.given(times[0])
        # Coarse times agree by chance too, but then many rows are left single.
        if again.mean() > 0.4 and np.mean(np.bincount(same) == 1) < 0.05:
            cause = table.at(int(again.argmax()), "this row, like many, is in the table twice.")
            yield from found.asking("repeated trials", cause)


def _lasts(found: Sessions, name: str) -> bool:
    """Whether a column keeps its values for several trials."""
    codes = found.table.loose(name).codes
    starts = np.flatnonzero(np.diff(codes, prepend=-2) | found.begins)
    return bool(np.quantile(np.diff(starts, append=len(codes)), 0.25) >= 2)


def _tells_apart(found: Sessions, name: str, trial: Ints) -> bool:
    return found.table.distinct(trial, name) == len(trial) and not suggests(name, *_NO_PARTS)


def _extra_rows(found: Sessions, trial: Ints, cause: str) -> Iterator[Issue]:
    """Seek the value that leaves one row of each trial, with the most responses and trials."""
    table, options = found.table, {}
    for name in (each for each in found.unmentioned if table.has_at_most(MOST_PHASES, each)):
        for code, value in enumerate(table.values(name)):
            kept = table.loose(name).codes == code
            if np.bincount(trial[kept]).max() == 1:
                options[name, value] = found.answered[kept].sum(), kept.sum()
    if options:
        name, value = max(options, key=options.__getitem__)
        reply = table.keeping_only(f"each trial has a row for each {name}", name, value)
        support = confirmed_if(options[name, value] == (found.answered.sum(), trial.max() + 1))
        yield from found.asking("repeated trials", cause, reply, support=support, refuses=True)


def changing_categories(found: Sessions) -> Iterator[Issue]:
    if found.table.spec.reward:  # Nothing is taught by which option is the best.
        return
    part = found.only(found.table.known["answer"].codes != NONE)
    table, answers = part.table, part.table.known["answer"]
    seen, first = table.groups(part.session, part.stimulus)
    if not (changed := answers.codes != answers.codes[first][seen]).any():
        return
    row = int(changed.argmax())
    cause = table.at(
        row,
        f"the right answer to {table.known['stimulus'][row]!r} is {answers[row]}, but was "
        f"{answers[first[seen[row]]]} in {table.place(first[seen[row]])}. Theories go on with what "
        "they have learnt, as is right for a reversal or for probabilistic feedback.",
    )
    names = [n for n in part.dividing() if 1.5 * table.distinct(seen, n) <= len(table)]
    names = [n for n in names if in_stretches(table.loose(n).codes, part.session)]
    name = next((n for n in names if table.follows_from(answers, seen, n)), "")
    splits = ways_to_split(table, found.spec, name) if name else []
    if table.spec.features and not name:
        lacking = (n for n in table.named("features") if table.has_at_most(len(table) // 4, n))
        whole = ([*table.spec.features, n] for n in lacking if table.follows_from(answers, seen, n))
        splits = [table.reply(f"{each[-1]} is a feature too", features=each) for each in whole]
    support = confirmed_if(suggests(name, "problem"))
    yield from found.asking("changing categories", cause, *splits, support=support)


def stretches(found: Sessions, factors: Sequence[str]) -> Iterator[Issue]:
    """Look for a column that parts most people's trials in a way that the study does not."""
    table, known = found.table, found.table.known
    names = [n for n in found.unmentioned if not suggests(n, *_NO_PARTS)]
    names += [n for n in found.counters if n not in table.free]
    spoken_of = [*factors, *found.spec.ignored, *(name for task in found.tasks for name in task.by)]
    if not (names := [name for name in names if plain(name) not in map(plain, spoken_of)]):
        return
    kinds = known["responds"], known["teaches"], known["answer"].codes == NONE
    context = table.groups(found.session, *(k.astype(int) for k in kinds), *found.mentioned)[0]
    order = np.argsort(context, kind="stable")
    for name in (each for each in names if table.has_at_most(MOST_PHASES, each)):
        codes = table.loose(name).codes
        if not (in_stretches(codes[order], context[order]) and _lasts(found, name)):
            continue
        parted = table.distinct(context, name) - table.distinct(context)
        named = (table.are_alike(name, k, found.session) for k in (found.stimulus, known["answer"]))
        if 2 * parted < table.distinct(found.session) or any(named):
            continue
        if _leads_to_a_test(found, name):
            continue
        has_own_stimuli = _has_own_stimuli(found.only(known["teaches"]), name)
        counts = suggests(name, "run", "block") or name in found.counters
        if counts and not has_own_stimuli:
            continue
        replies = [found.ignoring(name), *ways_to_split(table, found.spec, name)]
        if has_own_stimuli or suggests(name, "problem", "condition", "participant"):
            replies = [*replies[1:], replies[0]]
        if not (found.spec.test_trials or found.spec.feedback):
            last = table.text_at(name, -1)
            replies.append(
                Reply(f"{last or 'the blank rows'} had no feedback", {"test_trials": {name: last}})
            )
        yield Issue(
            f"In {table.title}, column {name!r} splits each person's trials into parts "
            f"({listed(table.values(name)[:6])}), and the study never mentions it.",
            *replies,
            support=confirmed_if(has_own_stimuli and suggests(name, "problem")),
            refuses=False,
        )


def _leads_to_a_test(found: Sessions, name: str) -> bool:
    """Stages that end in one test, as in blocking, are one problem whatever their stimuli."""
    last = found.table.only(np.roll(found.begins, -1))
    is_test = all(suggests(each, "test") for each in last.values(name))
    return suggests(name, "phase") and is_test and not last.known["teaches"].any()


def _has_own_stimuli(taught: Sessions, name: str) -> bool:
    """Whether stimuli come up again, but never in another part."""
    table, keys = taught.table, (taught.session, taught.stimulus)
    return 0 < 1.5 * table.distinct(*keys) <= len(table) and table.follows_from(name, *keys)


def disorder(found: Sessions) -> Iterator[Issue]:
    """Look for a column that counts and falls back, without starting its count afresh."""
    table, spec, counters = found.table, found.spec, found.counters
    if is_as_saved(spec, table):
        return
    as_saved = Reply("the trials ran as the rows are", {"order": "rows"})
    if table.spec.stimulus in table.spread and not spec.order:
        yield Issue("A column for each item does not say in what order they came.", as_saved)
    runs = table.groups(found.session, *(name for run in spec.runs for name in run))[0]
    place = table.groups(runs, table.files, *map(table.column, spec.order))[0]
    unique = [n for n in counters if table.distinct(found.session, table.column(n)) == len(table)]
    falls = {n: _first_fall(found, n, runs if n in unique else place, place) for n in counters}
    # Where the trials are counted in order, a block's number is only its name.
    is_counted = any(falls[name] is None for name in unique)
    for name, row in falls.items():
        if row is None or (is_counted and found.counts(name) in ("run", "block")):
            continue
        before = pd.Series(counters[name][:row]).dropna().iloc[-1]
        cause = table.at(row, f"{name} {counters[name][row]:.15g} comes after {before:.15g}.")
        names = [name] if name in unique else list(dict.fromkeys([*spec.order, *counters]))
        counted = Reply(f"they ran in the order of {listed(names)}", {"order": lone_or_list(names)})
        if place[row] != place[row - 1]:
            yield from found.asking("order", cause, counted)
        elif found.counts(name) == "trial" and not suggests(name, "trial"):
            yield Issue(cause, counted, as_saved, refuses=False)
        elif is_counted or suggests(name, "index"):
            yield Issue(cause, as_saved, counted)
        else:
            yield Issue(cause, counted, as_saved, support="confirmed")


def _first_fall(found: Sessions, name: str, group: Ints, place: Ints) -> int | None:
    """A count that starts afresh comes to a number that it has had before."""
    table, rows = found.table, np.flatnonzero(~np.isnan(found.counters[name]))
    if suggests(name, "onset"):  # A clock starts afresh in each run, and shows other times.
        parts = [n for n in table.names if suggests(n, "run", "block", "phase", "sort")]
        group = table.groups(place, *map(table.column, parts))[0]
    values, group = found.counters[name][rows], group[rows]
    begins = np.diff(group, prepend=-1) != 0
    if not (falls := (np.diff(values, prepend=values[:1]) < 0) & ~begins).any():
        return None
    changes = 1 + np.count_nonzero(np.diff(place) | np.diff(found.stimulus))
    is_sorted_by_stimulus = changes == table.distinct(place, found.stimulus) < len(table) / 2
    if not is_sorted_by_stimulus:
        climb = np.cumsum(falls | begins) - 1
        same, first = combinations([group, pd.factorize(values)[0]], len(values))
        falls &= (np.bincount(climb, climb[first[same]] < climb) == 0)[climb]
    return int(rows[falls.argmax()]) if falls.any() else None
