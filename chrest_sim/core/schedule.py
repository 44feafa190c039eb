"""The trials of many participants, laid out as arrays for the kernels."""

from collections.abc import Collection

import numpy as np

from chrest_sim.core.draw_tables import permutations, uniforms
from chrest_sim.core.draws import Draws, Purpose
from chrest_sim.core.experiment import Experiment, Phase
from chrest_sim.core.types import Floats, Ints

NO_FEEDBACK = -1
NOT_RECORDED = -1


class Schedule:
    """The planned trials of some participants in one condition. Every model meets the same ones.

    Attributes:
        stimulus: [participant, trial], as a position among the design's stimuli.
        feedback: [participant, trial], the category shown, or ``NO_FEEDBACK``.
        start_ms: [trial].
        column: [trial], where a response goes among the recorded ones, or ``NOT_RECORDED``.
        recorded: the columns of each recorded phase, by name.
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
    ) -> None:
        self.experiment, self.condition = experiment, experiment.conditions[condition]
        self.design = self.condition.design
        self.seed, self.cohort, self.participants = seed, cohort, participants
        self._draws = Draws().at(seed, cohort, condition)
        self._tables: dict[Purpose, Floats] = {}

        phases = self.condition.phases
        stimuli, feedback = zip(*map(self._lay_out, phases), strict=True)
        self.stimulus: Ints = np.hstack(stimuli)
        self.feedback: Ints = np.hstack(feedback)
        intervals = np.repeat([p.interval_ms for p in phases], [p.trials for p in phases])
        self.start_ms: Floats = np.concatenate([[0.0], np.cumsum(intervals[:-1])])

        self.column: Ints = np.full(self.condition.trials, NOT_RECORDED, dtype=np.int32)
        self.recorded: dict[str, slice] = {}
        self.columns = 0
        for phase in phases:
            if phase.name in record and phase.takes_responses:
                first, self.columns = self.columns, self.columns + phase.trials
                positions = self.condition.positions(phase)
                self.column[positions.start : positions.stop] = np.arange(first, self.columns)
                self.recorded[phase.name] = slice(first, self.columns)

    def _lay_out(self, phase: Phase) -> tuple[Ints, Ints]:
        people, size = len(self.participants), len(phase.items)
        if phase.shuffled:
            block_starts = self.condition.positions(phase)[::size]
            table = uniforms(self._draws, self.participants, block_starts, Purpose.ORDER, size)
            order = permutations(table.reshape(-1, size)).reshape(people, -1)
        else:
            order = np.tile(np.arange(size), (people, phase.blocks))
        shown = {category: index for index, category in enumerate(self.design.categories)}
        stimuli = [self.design.positions[item.stimulus] for item in phase.items]
        feedback = [
            shown[item.answer]
            if phase.shows_answers and isinstance(item.answer, str)
            else NO_FEEDBACK
            for item in phase.items
        ]
        return np.array(stimuli, np.int32).take(order), np.array(feedback, np.int32).take(order)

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
        return np.zeros((*shape, len(self.design.categories))), np.zeros(shape)
