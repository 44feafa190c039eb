"""The source of what a participant is shown: patterns, members of pools and board positions."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.compiled_draws import SHOW, at, uniform
from chrest_sim.core.draws import CHECKING_COHORT, SELECTION_COHORT, Draws, Purpose
from chrest_sim.core.experiment.boards import NO_PIECE, PEOPLE_PER_PRACTICE, Viewing
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.experiment.stimuli import Stimulus
from chrest_sim.core.types import Ints

SEARCHED_PRACTICES = 4  # Each grows a large network, so a search shares a few.


class StimulusSource:
    """Turns the stimuli that a condition lists into those that one participant is shown."""

    def __init__(self, condition: Condition, draws: Draws) -> None:
        self._condition, self._design, self._draws = condition, condition.design, draws

    def start(self, seed: int, cohort: int, participant: int) -> Draws:
        """Return the draws that make a new participant. Those of practice are shared."""
        if self._design.viewing:
            return practice_draws(seed, cohort, participant)
        return self._draws.at(0, Purpose.START)

    @property
    def _keys(self) -> Ints:
        return np.array([self._draws.key], np.uint64)

    @cached_property
    def _members(self) -> list[int]:
        return list(drawn_members(self._condition, self._keys)[0].tolist())

    def member(self, stimulus: Stimulus, phase: int, place: int) -> Stimulus:
        """Return what stands at a place among a phase's items, if that names a pool."""
        if not (pool := self._design.pools.get(stimulus.name)):
            return stimulus
        earlier = sum(len(each.items) for each in self._condition.phases[:phase])
        return Stimulus(stimulus.name, pool[self._members[earlier + place]])

    def exposed(self, stimulus: Stimulus, trial: int, interval_ms: float) -> tuple[Stimulus, float]:
        """Return what is shown, and for how long. A position that was given takes the interval."""
        if (viewing := self._design.viewing) is None:
            return stimulus, interval_ms
        if stimulus in self._design.stimuli:
            cells = drawn_positions(viewing, self._keys, np.array([trial]))[0, 0]
            position, interval_ms = viewing.board.position_in(cells), float(stimulus.features[0])
        else:
            position = viewing.board.position_of(map(str, stimulus.features))
        return Stimulus(stimulus.name, viewing.board.items_of(position)), interval_ms


def practice_draws(seed: int, cohort: int, participant: int) -> Draws:
    """Return the draws of a participant's practice, which are the same in every condition.

    The cohorts of a search take turns with a few practices. Any other has its own.
    """
    number = participant // PEOPLE_PER_PRACTICE
    if cohort > 0 or cohort == SELECTION_COHORT:
        cohort, number = CHECKING_COHORT, (cohort // 2 + number) % SEARCHED_PRACTICES
    return Draws().at(seed, cohort, -1, number, 0, Purpose.START)


def drawn_positions(viewing: Viewing, people: Ints, trials: Ints) -> Ints:
    """Return [participant, trial, square], given the participants' keys and the trials' places."""
    scrambles = viewing.arrangement != "game"
    kinds = len(viewing.board.pieces) if viewing.arrangement == "truly random" else 0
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
