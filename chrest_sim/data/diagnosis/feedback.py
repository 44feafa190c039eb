"""Checks that people were told what the study says: the answer, right or wrong, or a reward."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spelling import is_number, label_key, number
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import NO, YES, amounts_in, as_scores, says_right_or_wrong

_FALLS_IN_A_TOTAL = 0.25
"""A reward falls from one trial to the next about as often as it rises."""
_STEPS_IN_A_TOTAL, _FEWEST_STEPS, _FEWEST_TOTALS = 0.15, 10, 5
# A code for a missed trial is rare, and is 0 or less, or 99 or more.
_RARE, _LARGEST_OPTION = 0.2, 98


def other_feedback(found: Sessions) -> Iterator[Issue]:
    """Look for signs that feedback was something other than the right answer."""
    table, roles = found.table, found.table.spec
    if not (found.spec.categories and "correct" in table.known) or roles.reward or roles.shown:
        return
    taught = found.only(table.known["teaches"] & found.answered)
    for name in filter(None, [roles.correct, *found.unmentioned] if len(taught.table) else ()):
        if suggests(name, "reward", "points") and may_be_reward(taught.table, name):
            reply = table.reply("people learnt from it", reward=name)
            cause = f"In {table.title}, {name} holds more than whether a response was right."
            yield Issue(cause, reply, found.ignoring(name), refuses=False)
        elif suggests(name, "shown") and _holds_other_answers(taught, name):
            reply = table.reply("it is the answer that people were shown", shown=name)
            cause = f"In {table.title}, {name} holds categories, but not always the right one."
            yield Issue(cause, reply, found.ignoring(name), refuses=False)
        elif suggests(name, "feedback", "correct"):
            yield from _about_verdicts(taught, name)


def _holds_other_answers(taught: Sessions, name: str) -> bool:
    table = taught.table.only(taught.table.given(name))
    are_categories = set(table.values(name)) == set(taught.spec.categories)
    others = (table.known[each].codes for each in ("answer", "response") if each in table.known)
    are_scores = table.follows_from(name, table.known["correct"].astype(int))
    return are_categories and not (are_scores or any(table.follows_from(name, e) for e in others))


def _about_verdicts(taught: Sessions, name: str) -> Iterator[Issue]:
    table, spec, said = taught.table, taught.spec, as_scores(taught.table, name)
    if np.isnan(said).all():
        return
    wrong = ~np.isnan(said) & (said != table.known["correct"])
    is_unclear = suggests(name, "feedback") and len(spec.categories) > 2 and not spec.feedback_type
    if wrong.any() and says_right_or_wrong(table, name):
        cause = f"{name} contradicts the response and the category on {wrong.sum():,} trials."
        replies = [false_feedback(table, name), taught.ignoring(name)]
        if not (suggests(name, "feedback") or name == table.spec.score):
            replies.reverse()
        yield Issue(table.at(int(wrong.argmax()), cause), *replies, refuses=False)
    elif is_unclear and not wrong.any():
        yield Issue(
            f"In {table.title}, {name} says only right or wrong. Did people hear more?",
            Reply("they heard no more", {"feedback_type": "right-or-wrong"}),
            Reply("they were also shown the right category", {"feedback_type": "answer"}),
            refuses=False,
        )


def false_feedback(table: DataTable, name: str) -> Reply:
    lines: dict[str, object] = {"shown": name}
    if name == table.spec.correct:
        lines["correct"] = ""
    elif name == table.spec.error:
        lines |= {"error": "", "scores": {"1": "wrong", "0": "right"}}
    reply = table.reply("it is what people were told, true or not", **lines)
    return reply.along_with(feedback_type="right-or-wrong")


def holds_amounts(table: DataTable, name: str) -> bool:
    """Whether it has numbers, or wins and losses, that vary and are no running total."""
    try:
        amounts = amounts_in(table, name)
    except InputError:
        return False
    return np.unique(amounts[~np.isnan(amounts)]).size > 1 and not is_total(table, name)


def is_total(table: DataTable, name: str) -> bool:
    """A total seldom falls or, with losses, moves little in a trial beside its whole range."""
    amounts = pd.Series(amounts_in(table, name))
    people = amounts.groupby(table.loose(table.spec.named("participant")).codes)
    steps = people.diff().dropna()
    if len(steps) < _FEWEST_STEPS or amounts.nunique() < _FEWEST_TOTALS:
        return False
    spread = (amounts - people.transform("mean")).var()
    seldom_falls = (steps < 0).sum() < _FALLS_IN_A_TOTAL * (steps != 0).sum()
    return bool(seldom_falls or steps.var() < _STEPS_IN_A_TOTAL * spread)


def may_be_reward(table: DataTable, name: str) -> bool:
    """Whether it holds amounts that say more than right or wrong."""
    own, who = table.only(table.given(name)), table.spec.named("participant")
    if not holds_amounts(table, name):
        return False
    if "correct" in own.known:
        return not own.follows_from(name, own.known["correct"].astype(int))
    answers = [each for each in own.named("category", "right answer") if each != name]
    pairs = product(own.named("response"), answers)
    return not any(own.follows_from(name, who, *pair) for pair in pairs)


def odd_rewards(found: Sessions) -> Iterator[Issue]:
    """Check that rewards are each trial's own, and follow free choices."""
    table, reward = found.table, found.table.spec.reward
    if not reward:
        return
    yield from _missed_trials(found, reward)
    if is_total(found.only(table.known["teaches"]).table, reward):
        cause = f"In {table.title}, {reward} changes so slowly that it may be a running total."
        yield from found.asking(
            "slow rewards", f"{cause} Name each trial's own reward.", refuses=True
        )
    for name in found.unmentioned:
        if suggests(name, "loss") and not table.spec.loss and holds_amounts(table, name):
            reply = table.reply("it is taken from the reward", loss=name)
            cause = f"In {table.title}, {name} seems to hold losses."
            yield Issue(cause, reply, found.ignoring(name), refuses=False)
        is_scored = not any(name in task.where for task in found.tasks)
        if is_scored and (forced := _forced_values(found, name)):
            reply = Reply("people had no choice there", {"study_trials": {name: forced}})
            cause = f"In {table.title}, {name} marks forced choices, which are being scored."
            yield Issue(cause, reply, found.ignoring(name), support="confirmed", refuses=False)


def _missed_trials(found: Sessions, reward: str) -> Iterator[Issue]:
    """A code such as 0 or -1 is rare, and never changes what is paid."""
    table, categories = found.table, found.spec.categories
    for name in categories if len(categories) > 2 else ():
        rows = np.asarray(table.known["response"] == name)
        is_code = is_number(name) and not 0 < number(name) <= _LARGEST_OPTION
        if is_code and 0 < rows.mean() < _RARE and table.only(rows).distinct(reward) == 1:
            reply = table.reply("it marks them", no_response=[*table.spec.no_response, name])
            yield from found.asking(
                "odd category",
                f"In {table.title}, the response {name} may only mark missed trials.",
                reply.along_with(categories=[each for each in categories if each != name]),
                support=confirmed_if(not table.known["teaches"][rows].any()),
                refuses=True,
            )


def _forced_values(found: Sessions, name: str) -> list[str]:
    if not found.table.has_at_most(3, name):
        return []
    flags = YES if suggests(name, "forced") else NO if suggests(name, "free") else ()
    return [v for v in found.table.values(name) if suggests(v, "forced") or label_key(v) in flags]
