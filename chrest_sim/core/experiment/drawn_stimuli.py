"""Stimuli that are drawn for each participant: positions on a board, and members of a pool."""

from collections import Counter
from typing import Any

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.compiled_draws import SHOW, at, uniform
from chrest_sim.core.draws import CHECKING_COHORT, SELECTION_COHORT, Draws, Purpose
from chrest_sim.core.experiment.boards import NO_PIECE, PEOPLE_PER_PRACTICE, Viewing
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Ints

SEARCHED_PRACTICES = 4


def practice_draws(seed: int, cohort: int, participant: int) -> Draws:
    """Return the luck of a participant's practice, which is the same in every condition.

    The cohorts of a search take turns with a few practices. Any other has its own.
    """
    number = participant // PEOPLE_PER_PRACTICE
    if cohort > 0 or cohort == SELECTION_COHORT:
        cohort, number = CHECKING_COHORT, (cohort // 2 + number) % SEARCHED_PRACTICES
    return Draws().at(seed, cohort, -1, number, 0, Purpose.START)


def drawn_positions(viewing: Viewing, people: Ints, trials: Ints) -> Ints:
    """Return [participant, trial, square], given the participants' keys and the trials' places."""
    scrambles = viewing.arrangement != "game"
    kinds = len(viewing.board.pieces) * (viewing.arrangement == "truly random")
    return _deal(viewing.test_cells, scrambles, kinds, people, trials)


@compiled
def _deal(tests: Ints, scrambles: bool, kinds: int, people: Ints, trials: Ints) -> Ints:
    size = tests.shape[1]
    dealt = np.empty((len(people), len(trials), size), np.int8)
    for who in range(len(people)):
        for number in range(len(trials)):
            key, cells = at(at(people[who], trials[number]), SHOW), dealt[who, number]
            chosen = int(uniform(key, 0) * len(tests))
            for square in range(size):
                piece = tests[chosen, square]
                if kinds and piece != NO_PIECE:
                    piece = np.int8(uniform(key, -2 - square) * kinds)
                other = int(uniform(key, 1 + square) * (square + 1)) if scrambles else square
                cells[square] = cells[other]
                cells[other] = piece
    return dealt


def drawn_members(condition: Condition, people: Ints) -> Ints:
    """Return [participant, item] for the items of all phases: its place in its pool, or else -1.

    A participant meets another member each time that a pool is listed.
    """
    listed = [item.stimulus for phase in condition.phases for item in phase.items]
    found, counts = np.full((len(people), len(listed)), -1), Counter(listed)
    for number, (name, pool) in enumerate(condition.design.pools.items()):
        found[:, np.array(listed) == name] = _sample(len(pool), counts[name], number, people)
    return found


@compiled
def _sample(size: int, count: int, pool: int, people: Any) -> Ints:
    chosen, order = np.empty((len(people), count), np.int64), np.empty(size, np.int64)
    for who in range(len(people)):
        key = at(at(people[who], pool), SHOW)
        for place in range(size):
            order[place] = place
        for place in range(count):
            other = place + int(uniform(key, place) * (size - place))
            chosen[who, place], order[other] = order[other], order[place]
    return chosen
