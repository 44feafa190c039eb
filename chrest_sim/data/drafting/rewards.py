"""Drafts choices that were rewarded: the reward, the options on offer, and any fresh starts."""

from contextlib import suppress
from itertools import combinations

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.data.column_names import suggests, words_of
from chrest_sim.data.diagnosis.feedback import holds_amounts, may_be_reward
from chrest_sim.data.diagnosis.sessions import Sessions, in_stretches, varies
from chrest_sim.data.drafting import stimuli
from chrest_sim.data.drafting.answers import scores_in
from chrest_sim.data.drafting.drafter import Drafter, choice
from chrest_sim.data.issues import Issue, Reply, confirmed_if
from chrest_sim.data.tidy.features import split_all
from chrest_sim.data.tidy.table import DataTable

_MOSTLY, _MOST_CUES = 0.9, 30


def reward_columns(table: DataTable) -> list[str]:
    """Points may go with right answers, and an outcome may be one, unless nothing was shown."""
    if not _responses(table):
        return []
    names, points = table.named("reward"), table.named("points")
    outcomes = table.named("outcome", "feedback")
    if not stimuli.candidates(table):
        options = names + points, outcomes, table.named("correct")
        found = ([name for name in each if holds_amounts(table, name)] for each in options)
        return next(filter(None, found), [])
    if table.named("category") and table.named("features"):
        return []  # The answer may have been shown too, so the diagnosis asks.
    if not (table.named("category") or scores_in(table)):
        names += points
    return [name for name in names if may_be_reward(table, name)]


def _responses(table: DataTable) -> list[str]:
    names = [name for name in table.named("response") if not suggests(name, "right answer")]
    return names or table.named("chosen")


def settle_rewards(drafter: Drafter, rewards: list[str]) -> None:
    table = drafter.table("trials")
    responses = _responses(table)
    plainest = [name for name in responses if not suggests(name, "answer")] or responses
    drafter.settle(choice(table, "response", [*plainest, *responses], len(plainest) == 1))
    is_sure = len(rewards) == 1 and suggests(rewards[0], "reward")
    drafter.settle(choice(table, "reward", rewards, is_sure))
    chosen = _settle_options(drafter, drafter.table("trials"))
    drafter.state("experiment", "the values in the table", categories=chosen)
    table = drafter.table("trials")
    for name in table.named("category", "right answer", "answer"):
        if set(table.values(name)) <= set(chosen) and not suggests(name, "outcome"):
            drafter.guess(table, "it names the better option", category=name)
            break
    who = table.spec.named("participant")
    for name in table.named("block", "run"):
        if table.distinct(who) < table.distinct(who, name) <= len(table) / 2:
            cause = f"Did people begin each {name} with new options, of which they knew nothing?"
            kept = Reply("they kept what they had learnt", {"fresh_start": []})
            afresh = Reply(f"each {name} is a new problem", {"fresh_start": [name]})
            drafter.settle(Issue(cause, kept, afresh))
            break


def _settle_options(drafter: Drafter, table: DataTable) -> list[str]:
    """Find what was on offer, and return all that could ever be chosen."""
    response = table.spec.named("response")
    chosen = [each for each in table.values(response) if not suggests(each, "no answer")]
    if len(chosen) == 1:
        blanks = table.only(~table.given(response)).texts(response)
        reply = table.reply("it was", keys={chosen[0]: "go", **dict.fromkeys(blanks, "no-go")})
        cause = f"{response} is only ever {chosen[0]}. Was not responding a choice?"
        drafter.settle(Issue(cause, reply))
        return ["go", "no-go"]
    names = [n for n in table.free if suggests(n, "option") and table.distinct(n) > 1]
    if lists := [name for name in names if _lists_the_response(table, name, response)]:
        drafter.guess(table, "it lists what could be chosen", options=lists[0])
        offers = split_all(table.values(lists[0]), None, equally=False)
        return sorted({each for own in offers for each in own})
    sides = _sides(table, names)
    if not sides:
        return chosen
    table = drafter.guess(table, "they name what could be chosen", options=sides)
    names_an_option = np.any([table.same(name, response) for name in sides], axis=0)
    if names_an_option[table.given(response)].mean() < _MOSTLY:
        named = {key: [n for n in sides if key.casefold() in words_of(n).split()] for key in chosen}
        is_sure = all(len(own) == 1 for own in named.values())
        meant = [own[0] for own in named.values()] if is_sure else sides
        keys = dict(zip(chosen, meant, strict=False))
        reply = table.reply("by their names" if is_sure else "they lie in this order", keys=keys)
        cause = "Which column's option did each response choose?"
        drafter.settle(Issue(cause, reply, support=confirmed_if(is_sure)))
    return sorted({each for name in sides for each in table.values(name)})


def _lists_the_response(table: DataTable, name: str, response: str) -> bool:
    own = table.only(table.given(name) & table.given(response))
    rows = own.groups(name, response)[1]
    with suppress(InputError):
        lists = split_all([own.text_at(name, row) for row in rows], None, equally=False)
        pairs = zip(rows, lists, strict=True)
        return all(len(each) > 1 and own.text_at(response, row) in each for row, each in pairs)
    return False


def _sides(table: DataTable, names: list[str]) -> list[str]:
    """Return the columns that always differ in a row, and are named for sides or share values."""
    sides = [name for name in names if {"left", "right"} & set(words_of(name).split())]
    values = {name: set(table.values(name)) for name in names}
    sides = sides or [n for n in names if any(values[n] & values[o] for o in names if o != n)]
    differ = not any(table.same(*pair).any() for pair in combinations(sides, 2))
    return sides if len(sides) > 1 and differ else []


def settle_cues(drafter: Drafter, table: DataTable) -> None:
    """Rewards need no stimuli, so a column is taken for them only by its name, or on asking."""
    if table.named("stimulus", "features"):
        if stimuli.settle_string(drafter, table):
            return
        table = stimuli.guess_name(drafter, table)
        if [name for name in table.named("features") if table.distinct(name) > 1]:
            stimuli.settle_features(drafter, table)
    found = drafter.sessions()
    if found.table.spec.stimulus_columns or found.table.spec.options:
        return
    for name in (each for each in stimuli.candidates(found.table) if _may_be_cue(found, each)):
        cause = f"{name} changes from trial to trial. Were its values different stimuli?"
        reply = table.reply("each had rewards of its own", stimulus=name)
        drafter.settle(Issue(cause, reply, table.reply("they were not", stimulus="")))
        break


def _may_be_cue(found: Sessions, name: str) -> bool:
    table, codes = found.table, found.table.loose(name).codes
    if not table.has_at_most(_MOST_CUES, name) or not table.given(name).all():
        return False
    is_of_payoffs = {"reward", "outcome", "p", "prob"} & set(words_of(name).split())
    is_known = is_of_payoffs or suggests(name, "loss", "forced", "free", "share")
    is_known = is_known or any(suggests(each, "forced") for each in table.values(name))
    is_result = table.follows_from(name, *filter(None, [table.spec.response, table.spec.reward]))
    changes = varies(codes, found.session) and not in_stretches(codes, found.session)
    return changes and not (is_known or is_result)
