"""Checks a replay of rewards: that they are each trial's own, and follow free choices."""

from collections.abc import Iterator

import numpy as np

from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.sessions import Sessions
from chrest_sim.data.diagnosis.told import holds_amounts, is_total
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.spelling import is_number, label_key, number
from chrest_sim.data.tidy.trials import NO, YES

_RARE, _LARGEST_OPTION = 0.2, 98


def doubts(found: Sessions) -> Iterator[Issue]:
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
