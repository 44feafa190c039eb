"""Drafts choices that were rewarded: the reward, the options on offer, and any fresh starts."""

from itertools import combinations

import numpy as np

from chrest_sim.data.column_names import suggests
from chrest_sim.data.diagnosis.told import holds_amounts, may_be_reward
from chrest_sim.data.drafting import stimuli
from chrest_sim.data.drafting.answers import scores_in
from chrest_sim.data.drafting.drafter import Drafter, choice
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.tidy.table import DataTable


def reward_columns(table: DataTable) -> list[str]:
    """Points may go with right answers, and an outcome may be one, unless nothing was shown."""
    if not table.named("response"):
        return []
    names, points = table.named("reward"), table.named("points")
    if stimuli.candidates(table):
        names += [] if table.named("category") or scores_in(table) else points
        return [name for name in names if may_be_reward(table, name)]
    names = names + points or table.named("outcome", "feedback")
    return [name for name in names or table.named("correct") if holds_amounts(table, name)]


def settle_rewards(drafter: Drafter, rewards: list[str]) -> None:
    table = drafter.table("trials")
    responses = [n for n in table.named("response") if not suggests(n, "right answer")]
    plainest = [name for name in responses if not suggests(name, "answer")] or responses
    drafter.settle(choice(table, "response", [*plainest, *responses], len(plainest) == 1))
    is_sure = len(rewards) == 1 and suggests(rewards[0], "reward")
    drafter.settle(choice(table, "reward", rewards, is_sure))
    table = drafter.table("trials")
    response = table.spec.named("response")
    chosen = [each for each in table.values(response) if not suggests(each, "no answer")]
    keys = _sides(table, chosen)
    options = list(keys.values()) or _offering(table, response)
    if options:
        lines = {"options": options, **({"keys": keys} if keys else {})}
        table = drafter.guess(table, "they name what could be chosen", **lines)
        chosen = sorted({each for name in options for each in table.values(name)})
    drafter.state("experiment", "the values in the table", categories=chosen)
    for name in table.named("category", "right answer", "answer"):
        if set(table.values(name)) <= set(chosen) and not suggests(name, "outcome"):
            drafter.guess(table, "it names the better option", category=name)
            break
    who = table.spec.named("participant")
    for name in table.named("block", "run"):
        if table.distinct(who) < table.distinct(who, name) <= len(table) / 2:
            drafter.settle(_about_fresh_starts(name))
            break


def _sides(table: DataTable, responses: list[str]) -> dict[str, str]:
    """Find the column of each side, as left_image is of the response left. They always differ."""
    shown = [name for name in table.free if suggests(name, "option")]
    sides = {each: [n for n in shown if each.casefold() in n.casefold()] for each in responses}
    if not all(len(own) == 1 and table.distinct(own[0]) > 1 for own in sides.values()):
        return {}
    pairs = combinations((own[0] for own in sides.values()), 2)
    if any(table.same(*pair).any() for pair in pairs):
        return {}
    return {each: own[0] for each, own in sides.items()}


def _offering(table: DataTable, response: str) -> list[str]:
    """Find columns that always differ, and of which one always holds what was chosen."""
    given = table.given(response)
    names = [n for n in table.free if table.distinct(n) > 1 and table.same(n, response).any()]
    names = [n for n in names if suggests(n, "option")]
    times = np.sum([table.same(name, response) for name in names], axis=0)
    return names if len(names) > 1 and np.mean(times[given] == 1) > 0.9 else []


def _about_fresh_starts(name: str) -> Issue:
    return Issue(
        f"Did people begin each {name} with new options, of which they knew nothing?",
        Reply("they kept what they had learnt", {"fresh_start": []}),
        Reply(f"each {name} is a new problem", {"fresh_start": [name]}),
    )


def settle_cues(drafter: Drafter, table: DataTable) -> None:
    """Rewards need no stimuli, so only columns with such names are taken for them."""
    if not table.named("stimulus", "features") or stimuli.settle_string(drafter, table):
        return
    table = stimuli.guess_name(drafter, table)
    if [name for name in table.named("features") if table.distinct(name) > 1]:
        stimuli.settle_features(drafter, table)
