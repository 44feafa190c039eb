"""The trials of many participants, laid out as arrays for the kernels."""

from collections.abc import Collection
from copy import copy
from typing import Self

import numpy as np

from chrest_sim.core.engine.draw_tables import permutations, uniforms
from chrest_sim.core.engine.draws import Draws, Purpose
from chrest_sim.core.experiment.experiment import Experiment, Phase
from chrest_sim.core.experiment.stimuli import Answer
from chrest_sim.core.types import Bools, Floats, Ints

NO_CATEGORY = -1
NOT_RECORDED = -1


class Schedule:
    """The planned trials of some participants in one condition. Every model meets the same ones.

    Attributes:
        stimulus: [participant, trial], as a position among the design's stimuli.
        answers: the categories or, in recall, every sequence that is a right answer.
        answer: [participant, trial], the right one's position among those, or ``NO_CATEGORY``.
        feedback: the same, for the answer that is shown.
        start_ms: [participant, trial], with a single row if that holds for all.
        interval_ms, ends_block, responds: [trial].
        column: [trial], where a response goes among the recorded ones, or ``NOT_RECORDED``.
        recorded: the columns of each recorded phase, by name. A criterion needs its phase recorded.
        recorded_items: ``stimulus`` and ``answer`` of the recorded trials. A recorded recall has
            two outcomes in place of categories: right, which is its answer, and wrong.

    ``shuffles`` is the models' choice, for phases that leave their order open.
    """

    def __init__(
        self,
        experiment: Experiment,
        condition: int,
        *,
        seed: int,
        cohort: int,
        participants: range,
        record: Collection[str],
        shuffles: bool = True,
    ) -> None:
        self.experiment, self.condition = experiment, experiment.conditions[condition]
        self.design = self.condition.foreseen
        self.seed, self.cohort, self.participants = seed, cohort, participants
        self._draws = Draws().at(seed, cohort, experiment.first_place + condition)
        self._tables: dict[Purpose, Floats] = {}

        phases = self.condition.phases
        recalled = (item.answer for phase in phases for item in phase.items if item.answer)
        self.answers: tuple[Answer, ...] = self.design.categories or tuple(dict.fromkeys(recalled))
        stimuli, answers = zip(*(self._lay_out(p, shuffles) for p in phases), strict=True)
        self.stimulus: Ints = np.hstack(stimuli)
        self.answer: Ints = np.hstack(answers)
        # Only unshuffled items have kinds of their own, so these hold for every participant.
        kinds = np.concatenate(
            [np.tile([item.kind or p.kind for item in p.items], p.blocks) for p in phases]
        )
        self.responds: Bools = kinds != "study"
        self.feedback: Ints = np.where(kinds != "test", self.answer, np.int32(NO_CATEGORY))
        self.interval_ms = np.repeat([p.interval_ms for p in phases], [p.trials for p in phases])
        self._intervals = self.interval_ms[None]
        self.start_ms = _starts(self._intervals)
        self.ends_block: Bools = np.concatenate(
            [np.arange(1, phase.trials + 1) % len(phase.items) == 0 for phase in phases]
        )

        self.column: Ints = np.full(self.condition.trials, NOT_RECORDED, dtype=np.int32)
        self.recorded: dict[str, slice] = {}
        self.columns = 0
        for phase in phases:
            if (phase.name in record or phase.criterion) and phase.takes_responses:
                first, self.columns = self.columns, self.columns + phase.trials
                positions = self.condition.positions(phase)
                self.column[positions.start : positions.stop] = np.arange(first, self.columns)
                self.recorded[phase.name] = slice(first, self.columns)
        wanted = self.column != NOT_RECORDED
        right = self.answer.compress(wanted, 1)
        right = right if self.design.categories else np.minimum(right, 0)
        self.recorded_items = self.stimulus.compress(wanted, 1), right

    def _lay_out(self, phase: Phase, shuffles: bool) -> tuple[Ints, Ints]:
        people, size = len(self.participants), len(phase.items)
        if phase.is_shuffled(shuffles):
            block_starts = self.condition.positions(phase)[::size]
            table = uniforms(self._draws, self.participants, block_starts, Purpose.ORDER, size)
            order = permutations(table.reshape(-1, size)).reshape(people, -1)
        else:
            order = np.tile(np.arange(size), (people, phase.blocks))
        numbers: dict[object, int] = {name: n for n, name in enumerate(self.answers)}
        stimuli = [self.design.positions[item.stimulus] for item in phase.items]
        answers = [numbers.get(item.answer, NO_CATEGORY) for item in phase.items]
        return np.array(stimuli, np.int32).take(order), np.array(answers, np.int32).take(order)

    def sparing(self, phase: Phase, spared: Bools) -> Self:
        """Return a schedule in which some of a phase's trials teach nothing and take no time."""
        positions = self.condition.positions(phase)
        gone = np.zeros(self.feedback.shape, dtype=bool)
        gone[:, positions.start : positions.stop] = spared
        shorter = copy(self)
        shorter.feedback = np.where(gone, np.int32(NO_CATEGORY), self.feedback)
        shorter._intervals = np.where(gone, 0.0, self._intervals)
        shorter.start_ms = _starts(shorter._intervals)
        return shorter

    def start_draws(self, count: int) -> Floats:
        """Return the draws with which participants are made: [participant, index]."""
        table = uniforms(self._draws, self.participants, range(1), Purpose.START, count)
        return table.reshape(len(self.participants), count)

    def trial_draws(self, purpose: Purpose, count: int) -> Floats:
        """Return draws as [participant, trial, index], with at least ``count`` indices."""
        if purpose not in self._tables or self._tables[purpose].shape[2] < count:
            trials = range(self.condition.trials)
            self._tables[purpose] = uniforms(self._draws, self.participants, trials, purpose, count)
        return self._tables[purpose]

    def blank_responses(self, models: int) -> tuple[Floats, Floats]:
        """Return zeroed arrays for a kernel's probabilities and response times."""
        shape = (models, len(self.participants), self.columns)
        return np.zeros((*shape, len(self.design.categories) or 2)), np.zeros(shape)


def _starts(intervals: Floats) -> Floats:
    return np.hstack([np.zeros((len(intervals), 1)), np.cumsum(intervals[:, :-1], axis=1)])
