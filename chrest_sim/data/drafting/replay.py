"""Drafts the replay of a table that has a row for each trial."""

import numpy as np
import pandas as pd

from chrest_sim.core.names import listed
from chrest_sim.core.types import Bools, Ints
from chrest_sim.data.column_names import means_teaching, means_test, suggests
from chrest_sim.data.drafting import roles
from chrest_sim.data.drafting.evidence import GUESS, DraftSection, Evidence
from chrest_sim.data.experiments.replayed import counters_in, disorder, in_stretches, likely_tests
from chrest_sim.data.spelling import is_number


def replay_of(found: Evidence, catalogue: Evidence | None) -> list[DraftSection]:
    """A ``catalogue`` may have the features of the stimuli that the trials name."""
    found.section.heading = "[tables.trials]"
    experiment = DraftSection("[experiment]")
    experiment.state("replay", "trials")
    roles.leave_out_other_rows(found)
    _guess_participant(found)
    roles.guess_time(found)
    categories = roles.guess_answers(found)
    found.take_named("block")
    featured = _guess_stimuli(found, catalogue)
    if featured is not found:
        experiment.state("stimuli", "stimuli")
    if categories:
        experiment.guess("categories", categories, "the values of that column")
        roles.guess_attributes(featured, experiment)
    elif not found.roles.associate:
        experiment.ask("categories", "What are the categories?", ["A", "B"])
    _guess_sessions(found, experiment)
    tables = [found.section] if featured is found else [found.section, featured.section]
    return [*tables, experiment, _task(found)]


def _task(found: Evidence) -> DraftSection:
    task = DraftSection("[[tasks]]")
    scored_only = found.roles.score and not found.roles.response
    if not (found.roles.associate or scored_only):
        task.guess("measure", "choices", "each response, by its likelihood")
        task.state("fitness", "log-likelihood")
        return task
    task.guess("measure", "accuracy", "the table says which responses were right")
    task.guess("by", "block" if found.roles.block else "item", "or by any column")
    if found.roles.associate:
        task.guess("unanswered", "wrong", "nothing was recalled")
    return task


def _guess_participant(found: Evidence) -> None:
    found.take_named("participant", lambda name: found.distinct(name) < len(found.table))
    if found.roles.participant:
        return
    files, first = found.files, found.free[0]
    own = [n for n in found.free if found.follows_from(n, files) and found.follows_from(files, n)]
    if own and files.any():
        found.take("participant", own[-1], "each file has its own")
    elif found.roles.columns and in_stretches(found.codes(first), files):
        found.take("participant", first, "it comes first, and seldom changes")
    else:
        found.section.guess("fields", {"everyone": "1"}, "no column names a participant")
        found.section.state("participant", "everyone")
        table = found.table.with_column("everyone", found.table.constant("1"))
        found.table = table.with_roles(participant="everyone")


def _guess_stimuli(found: Evidence, catalogue: Evidence | None) -> Evidence:
    """Return the table that has the features."""
    if found.roles.associate:
        found.take("feature_string", found.named("stimulus")[0], "by its name")
        return found
    if roles.guess_feature_string(found):
        return found
    roles.guess_name(found)
    name = found.roles.stimulus
    if name and catalogue and _lists(catalogue, name, found.values(name)):
        return catalogue
    if not roles.guess_features(found, [n for n in found.free if _goes_with_stimulus(found, n)]):
        roles.ask_for_features(found)
    return found


def _lists(catalogue: Evidence, name: str, names: list[str]) -> bool:
    keys = [each for each in catalogue.free if set(names) <= set(catalogue.values(each))]
    if not keys:
        return False
    catalogue.take("stimulus", keys[0], f"it has the same values as {name}")
    catalogue.take_named("category")
    has_string = roles.guess_feature_string(catalogue)
    return has_string or roles.guess_features(catalogue, catalogue.free)


def _goes_with_stimulus(found: Evidence, name: str) -> bool:
    if stimulus := found.roles.stimulus:
        return found.follows_from(name, stimulus)
    people = found.codes(found.roles.named("participant"))
    if found.follows_from(name, people) or in_stretches(found.codes(name), people):
        return False
    return suggests(name, "features") or found.distinct(name) <= len(people) / 2


def _guess_sessions(found: Evidence, experiment: DraftSection) -> None:
    problem = _guess_fresh_start(found, experiment)
    session = found.codes(found.roles.named("participant"), *problem)
    found.take_named("condition", lambda n: found.follows_from(n, session) and found.given(n).all())
    if problem and not found.roles.condition and not suggests(problem[0], "run"):
        found.take("condition", problem[0], "it names the problem")
    found.set_aside(problem)
    _guess_order(found, experiment, session)
    _guess_tests(found, experiment, session, ~_guess_study(found, experiment))
    _leave_out_filled_in(found, experiment, session)


def _guess_fresh_start(found: Evidence, experiment: DraftSection) -> list[str]:
    """Find the column with which a person's stimuli change their right answers, if they do."""
    right, who = found.roles.answer, found.roles.named("participant")
    if not (right and found.roles.stimulus_columns):
        return []
    # Rows without a right answer are kept apart, so that they disagree with none.
    seen = found.codes(who, *found.roles.stimulus_columns, found.given(right).astype(int))
    if found.follows_from(right, seen):
        return []

    def names_problems(name: str) -> bool:
        counts = suggests(name, "trial", "onset", "block")
        repeats = 1.5 * found.distinct(seen, name) <= len(seen)
        if counts or not (repeats and found.given(name).all()):
            return False
        lasting = in_stretches(found.codes(name), found.codes(who))
        return lasting and found.follows_from(right, seen, name)

    if best := sorted(filter(names_problems, found.free), key=found.distinct)[:1]:
        experiment.guess("fresh_start", best, "the stimuli change their categories with it")
    else:
        experiment.remark(
            "Some stimuli change their categories. If a new problem begins there, name its column "
            "in fresh_start."
        )
    return best


def _guess_order(found: Evidence, experiment: DraftSection, session: Ints) -> None:
    rows = np.argsort(session, kind="stable")
    table, shown = found.table.only(rows), found.codes(*found.roles.stimulus_columns)[rows]
    counters = counters_in(table, session[rows], shown)
    if not found.follows_from(found.files, session):
        _guess_order_of_files(found, experiment, session, list(counters))
    elif disorder(table, counters, session[rows], shown):
        experiment.guess("order", list(counters), "the rows are in another order than these")


def _guess_order_of_files(
    found: Evidence, experiment: DraftSection, session: Ints, counters: list[str]
) -> None:
    of_files = [name for name in found.free if found.follows_from(name, found.files)]
    of_files = [name for name in of_files if found.given(name).all()]
    telling = [name for name in of_files if not found.follows_from(name, session)]
    numbered = [name for name in telling if all(map(is_number, found.values(name)))]
    if numbered:
        order = list(dict.fromkeys([*numbered, *counters]))
        experiment.guess("order", order, "these count each person's files and trials")
    elif not telling:
        experiment.ask("order", "Which columns put each person's files in order?", ["session"])
    if name := next((each for each in telling if each not in numbered), None):
        values = sorted(found.values(name), key=means_teaching, reverse=True)
        runs = [{name: value} for value in values]
        if len(values) == 2 and not numbered and means_teaching(values[0]):
            experiment.guess("runs", runs, "the test came last")
        else:
            some = {each: found.values(each)[:2] for each in numbered[:1]}
            question = f"In what order did the parts {listed(values)} take place?"
            experiment.ask("runs", question, [runs[0] | some, runs[1]])


def _guess_study(found: Evidence, experiment: DraftSection) -> Bools:
    """Mark the trials of a phase in which nobody responds."""
    no_study = pd.Series(found.given(found.roles.outcome) | ~found.given(found.roles.answer))
    for name in found.sorting():
        silent = ~no_study.groupby(found.codes(name)).transform("any").to_numpy(bool)
        if silent.any() and not silent.all() and found.given(name)[silent].all():
            values = list(found.labels(name)[silent].unique())
            experiment.guess("study_trials", {name: values}, "none of these has a response")
            return np.asarray(silent)
    return np.zeros(len(no_study), dtype=bool)


def _guess_tests(found: Evidence, experiment: DraftSection, session: Ints, responds: Bools) -> None:
    taught = found.given(found.roles.answer)
    rows = np.flatnonzero(taught)[np.argsort(session[taught], kind="stable")]
    hints = likely_tests(found.table.only(rows), session[rows], responds[rows])
    if named := [name for name, tests in hints.items() if all(map(means_test, tests))]:
        where = {named[0]: hints[named[0]]}
        experiment.guess("test_trials", where, "by their name, these had no feedback")
    elif hints:
        name, tests = next(iter(hints.items()))
        values = found.values(name)
        question = f'Which trials had feedback, if not "all"? {name} holds {listed(values)}.'
        experiment.ask("feedback", question, {name: [v for v in values if v not in tests]})
    else:
        experiment.remark(
            f"{GUESS} all trials with a right answer had feedback. Else give test_trials."
        )


def _leave_out_filled_in(found: Evidence, experiment: DraftSection, session: Ints) -> None:
    """Trials that never took place have a response but no time, and come last."""
    if (name := found.roles.time) is None or (times := found.numbers(name)) is None:
        return
    untimed = pd.Series(np.isnan(times) & found.given(found.roles.outcome))
    last = untimed[::-1].groupby(session[::-1]).cummin()
    if untimed.sum() == last.sum() > found.distinct(session):
        reason = "the last trials have a response but no time, so they were filled in"
        experiment.guess("where", {name: {"missing": False}}, reason)
