"""Drafts the replay of a table that has a row for each trial.

This finds the roles of the columns. Reading the study then raises all that is still in doubt.
"""

from contextlib import suppress
from itertools import islice, product

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Bools
from chrest_sim.data.column_names import means_teaching, suggests
from chrest_sim.data.diagnosis.course import repeats
from chrest_sim.data.diagnosis.phases import practice, silent_rows
from chrest_sim.data.diagnosis.sessions import SORTING, Sessions, in_stretches
from chrest_sim.data.drafting import stimuli
from chrest_sim.data.drafting.answers import (
    scores_in,
    settle_answers,
    settle_further_ratings,
    settle_scale,
    usual_responses,
)
from chrest_sim.data.drafting.drafter import Drafter, choice
from chrest_sim.data.drafting.rewards import reward_columns, settle_cues, settle_rewards
from chrest_sim.data.drafting.sources import SavedTable, shared_start
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.filters import chosen_rows
from chrest_sim.data.tidy.stimuli import MOST_NAMES
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.times import likely_unit
from chrest_sim.data.toml_text import lone_or_list

_MOST_SORTS = 3


def has_trials(table: DataTable) -> bool:
    """Whether rows are single trials, going by their responses or by how they repeat."""
    rows = len(table)
    if rows < 4 or (table.named("share") and not table.named("trial")):
        return False
    responses = [n for n in table.named("response") if table.distinct(n) < 0.9 * rows]
    if responses or scores_in(table) or table.named("trial") or "place" in table.names[-1:]:
        return True
    owners = table.named("participant", "condition")
    few = [n for n in table.free if table.has_at_most(MOST_NAMES, n) and not suggests(n, "block")]
    repeat = len(set(few) - set(owners)) > 2 and table.distinct(*few, *owners) < 0.95 * rows
    labels = [frozenset(table.values(name)) for name in few]
    has_twins = rows > 20 and len(set(labels)) < len(labels) and bool(table.spec.columns)
    return (repeat or has_twins) and not table.named("correct", "error")


def draft_replay(drafter: Drafter, sources: list[SavedTable]) -> None:
    of_trials = (each for each in sources if has_trials(each.table))
    main = max(of_trials, key=lambda s: (bool(s.table.named("response", "correct")), len(s.table)))
    others = [each for each in sources if each is not main]
    table = main.add_to(drafter, "trials")
    drafter.state("experiment", replay="trials")
    drafter.state("tasks", measure="choices", fitness="log-likelihood")
    _settle_participant(drafter, table)
    table = drafter.table("trials")
    rewards, ratings = reward_columns(table), table.named("rating")
    is_only_rated = ratings and not (table.named("response") or scores_in(table))
    if rewards:
        settle_rewards(drafter, rewards)
    elif is_only_rated:
        drafter.settle(choice(table, "rating", ratings, len(ratings) == 1))
        outcomes = table.named("category", "feedback", "associate")
        drafter.settle(choice(table, "category", outcomes, len(outcomes) == 1))
    else:
        settle_answers(drafter, any(each.table.named("category") for each in others))
    if ratings and not is_only_rated:
        settle_further_ratings(drafter, ratings)
    _settle_rows(drafter)
    table = drafter.table("trials")
    for name in table.named("time")[:1]:
        with suppress(InputError):
            times = table.numbers(name)
            unit = likely_unit(np.median(np.append(times[times > 0], np.inf)))
            table = drafter.guess(table, "by its name and size", time=name, time_unit=unit)
    if blocks := [n for n in table.named("block") if 2 * table.distinct(n) <= len(table)]:
        table = drafter.guess(table, "by its name", block=blocks[0])
    if rewards:
        settle_cues(drafter, table)
    else:
        _settle_stimuli(drafter, table, others)
        _settle_categories_and_task(drafter)
    if table.spec.rating:
        settle_scale(drafter)
    table = drafter.study().experiments()[0][1] or table
    for name in table.named("condition") + table.named("structure"):
        varies = table.distinct(name) > 1 and table.given(name).all()
        if varies and table.follows_from(name, table.known["session"]):
            drafter.guess(table, "by its name", condition=name)
            break
    _settle_theories(drafter)


def _settle_theories(drafter: Drafter) -> None:
    spec, roles = drafter.experiment, drafter.table("trials").spec
    is_right_or_wrong = spec.feedback_type == "right-or-wrong" and len(spec.categories) > 2
    if roles.reward or is_right_or_wrong:
        names = ["rescorla-wagner", *(["configural-cue"] if roles.has_features else [])]
    elif roles.rating and spec.attributes != "continuous":
        names = ["rescorla-wagner", "bush-mosteller"]
    else:
        return
    drafter.sections["theories"].clear()
    drafter.state("theories", **{name: {} for name in names})


def _settle_participant(drafter: Drafter, table: DataTable) -> None:
    several = [name for name in table.free if table.has_at_most(len(table) // 2, name)]
    named = [name for name in table.named("participant") if name in several]
    others = [n for n in several if not suggests(n, *stimuli.OTHER_ROLES, "stimulus", "features")]
    whole = np.zeros(len(table), int)
    lasting = [name for name in named + others if in_stretches(table.loose(name).codes, whole)]
    plainest = [name for name in named if plain(name) != "id" or name in lasting]
    is_sure = bool(plainest) and all(table.are_alike(plainest[0], each) for each in plainest)
    of_files = [name for name in lasting if table.follows_from(name, table.files)]
    if not named and of_files:  # Sheets may be called P1, P2 and so on.
        start = shared_start(table.values(of_files[0])).strip("-_ ")
        is_sure = plain(start) == "p" or suggests(start, "participant")
    if {"row", "place"} <= set(others):
        lasting = sorted(["row", "place"], key=table.distinct)
    names = [*plainest, *of_files, *lasting, *named]
    if lone := [name for name in table.named("participant") if table.distinct(name) == 1]:
        names, is_sure = (names, is_sure) if named else (lone, True)
    if not names and "who" not in map(plain, table.names):
        drafter.saved["trials"] = table.with_column("who", table.constant("1"))
        table = drafter.guess(table, "no column names a participant", fields={"who": "1"})
        names, is_sure = ["who", *others], not others
    drafter.settle(choice(table, "participant", names, is_sure))
    if table.spread and drafter.table("trials").spec.participant == "place":
        drafter.state("experiment", order=[*table.spread, "row"])


def _settle_rows(drafter: Drafter) -> None:
    """Leave out the rows that are no trials, and mark the trials that took no response."""
    for issue in islice(practice(drafter.sessions()), 1):
        drafter.settle(issue)
    for issue in repeats(drafter.sessions()):
        if issue.support == "confirmed":
            drafter.settle(issue)
    for _ in range(_MOST_SORTS):
        found = drafter.sessions()
        answered = _with_a_usual_response(found)
        if found.table.spec.rating:
            rated = found.table.given(found.table.spec.rating)
            answered = answered | rated if found.table.spec.outcome else rated
        if found.spec.study_trials:
            answered = answered | chosen_rows(found.table, found.spec.study_trials)
        if sort := silent_rows(found, answered):
            drafter.settle(_about_silent_rows(found, *sort))


def _with_a_usual_response(found: Sessions) -> Bools:
    """Pressing space to go on is no answer."""
    table, response, category = found.table, found.table.spec.response, found.table.spec.category
    if not (response and category):
        return found.answered
    codes, names = table.loose(response).codes, set(map(label_key, table.values(category)))
    usual = [n for n, each in enumerate(table.values(response)) if label_key(each) in names]
    taught = codes[table.given(category) & found.answered]
    answered = found.answered & np.isin(codes, usual if len(usual) > 1 else taught)
    return answered if answered.any() else found.answered


def _about_silent_rows(found: Sessions, name: str, silent: Bools) -> Issue:
    """Those that show a right answer, in a phase of their own, are study trials."""
    table, labels = found.table, found.table.loose(name)
    taught = table.given(table.spec.answer)
    shown = [each for each in table.values(name, silent & taught) if not suggests(each, "pause")]
    is_phase = in_stretches(silent, found.session) or any(map(means_teaching, shown))
    studied = labels.isin(shown) & is_phase
    rows = silent & ~studied if (silent & ~studied).any() else studied
    values = table.only(rows).texts(name)
    where = f"{name} is {listed(map(repr, values))}"
    cause = f"In {table.title}, nobody chooses a category where {where}."
    study = Reply("they took no response", {"study_trials": {name: lone_or_list(values)}})
    drop = table.keeping_only("only the other rows are trials", name, table.only(~rows).texts(name))
    if rows is studied:
        is_sure = suggests(name, *SORTING) or all(map(means_teaching, values))
        return Issue(cause, study, drop, support=confirmed_if(is_sure))
    is_sure = all(suggests(each, "pause") for each in table.values(name, rows & taught))
    is_sure &= 5 * found.answered[rows & ~taught].sum() < found.answered.sum()
    is_sure &= not any(suggests(each, "test") for each in values)
    return Issue(cause, drop, study, support=confirmed_if(is_sure))


def _settle_stimuli(drafter: Drafter, table: DataTable, others: list[SavedTable]) -> None:
    if table.spec.associate or stimuli.settle_string(drafter, table):
        return
    for source in others:
        if _join(drafter, table, source):
            drafter.state("experiment", stimuli="stimuli")
            stimuli.settle_stimuli(drafter, drafter.table("stimuli"))
            return
    grid = next((each.table for each in others if "columns" in each.keys), None)
    stimuli.settle_features(drafter, stimuli.guess_name(drafter, table), grid=grid)


def _join(drafter: Drafter, table: DataTable, source: SavedTable) -> bool:
    """Look for the columns by which another table lists each trial's stimulus, once."""
    other, people = source.table, set(table.values(table.spec.named("participant")))
    of_files = [name for name in other.free if other.follows_from(name, other.files)]
    names = other.named("participant") + of_files
    owners = [{"participant": name} for name in names if people <= set(other.values(name))]
    keys = product(table.named("stimulus") + table.named("trial"), other.free, [{}, *owners[:1]])
    for ours, theirs, owner in keys:
        are_named = suggests(ours, "stimulus") and suggests(theirs, "stimulus", "id")
        if not (are_named or plain(ours) == plain(theirs)):
            continue
        lists_all = set(table.values(ours)) <= set(other.values(theirs))
        if lists_all and other.distinct(theirs, *owner.values()) == len(other):
            reason = "the two tables have the same values"
            drafter.guess(table, reason, stimulus=ours)
            drafter.guess(source.add_to(drafter, "stimuli"), reason, stimulus=theirs, **owner)
            return True
    return False


def _settle_categories_and_task(drafter: Drafter) -> None:
    roles = drafter.values("tables.trials")
    if "associate" in roles:
        drafter.sections["theories"].clear()
        drafter.state("theories", chrest={})
    else:
        drafter.state("experiment", "the values in the table", categories=_categories(drafter))
    has_choices = "response" in roles or "rating" in roles
    if "associate" in roles or not (has_choices or len(drafter.experiment.categories) == 2):
        drafter.sections["tasks"].clear()
        drafter.state("tasks", measure="accuracy", by="block" if "block" in roles else "item")
        if "associate" in roles:
            drafter.state("tasks", "nothing was recalled", unanswered="wrong")


def _categories(drafter: Drafter) -> list[str]:
    for table in map(drafter.table, drafter.saved):
        if table.spec.category:
            return table.values(table.spec.category)
    table = drafter.table("trials")
    return usual_responses(table, table.spec.response) if table.spec.response else ["A", "B"]
