"""The draws of :mod:`chrest_sim.core.engine.draws`, for many participants at once."""

from typing import Any

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine import draws
from chrest_sim.core.types import Floats, Ints

_GOLDEN = np.uint64(draws.GOLDEN)
_FIRST = np.uint64(draws.FIRST_MULTIPLIER)
_SECOND = np.uint64(draws.SECOND_MULTIPLIER)


def uniforms(
    group: draws.Draws, participants: range, trials: range, purpose: draws.Purpose, count: int
) -> Floats:
    """Return draws as [participant, trial, index]."""
    table = np.empty((len(participants), len(trials), count))
    key = np.uint64(group.key)
    _fill(table, key, participants.start, trials.start, trials.step, int(purpose))
    return table


@compiled
def _absorb(key: Any, coordinate: int) -> Any:
    bits = key + _GOLDEN * np.uint64(coordinate + 1)
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@compiled
def _fill(
    table: Floats, key: Any, first_participant: int, first_trial: int, step: int, purpose: int
) -> None:
    for person in range(table.shape[0]):
        person_key = _absorb(key, first_participant + person)
        for trial in range(table.shape[1]):
            trial_key = _absorb(_absorb(person_key, first_trial + trial * step), purpose)
            for index in range(table.shape[2]):
                bits = np.int64(_absorb(trial_key, index) >> np.uint64(11))
                table[person, trial, index] = bits * 2.0**-53


@compiled
def permutations(table: Floats) -> Ints:
    """Turn each row of draws into the order that :meth:`Draws.permutation` makes of them."""
    order = np.zeros(table.shape, dtype=np.int32)
    for row in range(table.shape[0]):
        for place in range(1, table.shape[1]):
            other = int(table[row, place] * (place + 1))
            order[row, place] = order[row, other]
            order[row, other] = place
    return order
