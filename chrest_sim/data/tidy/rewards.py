"""Reads what each trial paid."""

import re

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.data.issues import Issue
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import RIGHT, WRONG

_WON = ("true", "yes", "win", "won", "reward", "rewarded", *RIGHT)
_LOST = ("false", "no", "loss", "lose", "lost", "no reward", "unrewarded", *WRONG)
_WORDS = dict.fromkeys(_WON, 1.0) | dict.fromkeys(_LOST, 0.0)


def amounts_in(table: DataTable, name: str) -> Floats:
    """Return NaN where there is none. Words such as win and loss are 1 and 0."""
    words = [_WORDS.get(label_key(each), np.nan) for each in table.values(name)]
    if words and not np.isnan(words).any():
        return np.take([*words, np.nan], table.loose(name).codes)
    return table.numbers_given(name)


def rewards_in(table: DataTable) -> Floats:
    """Return each trial's reward, less any loss, whichever sign that is written with."""
    name = table.spec.named("reward")
    rewards = amounts_in(table, name)
    used = np.unique(rewards[~np.isnan(rewards)])
    if len(used) == 1 and np.isnan(rewards).any():
        raise InputError(
            f"{table.title}: column {name!r} is {used[0]:g} or empty, and an empty reward teaches "
            "nothing. Write 0 where a response won nothing."
        )
    for code in (f"{each:g}" for each in used if re.fullmatch("-?9{2,}", f"{each:g}")):
        others = used[used != float(code)]
        if len(others) > 1 and abs(others - float(code)).min() > np.ptp(others) / 2:
            if code not in map(label_key, table.spec.no_response):
                reply = table.reply("it means none", no_response=[*table.spec.no_response, code])
                raise Issue(f"{table.title}: the reward {code} lies apart from all others.", reply)
            rewards = np.where(rewards == float(code), np.nan, rewards)
    if table.spec.loss:
        rewards = rewards - abs(np.nan_to_num(table.numbers_given(table.spec.loss)))
    return rewards
