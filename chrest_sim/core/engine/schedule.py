"""The trials of a condition, and then of some participants in it, laid out as arrays."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draw_tables import LEARN, ORDER, at, uniform
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.types import Bools, Ints

NO_ANSWER = -1
NOT_RECORDED = -1
PHASE = np.dtype(
    [(name, "i8") for name in ("first", "size", "blocks", "criterion")]
    + [(name, "f8") for name in ("interval_ms", "deadline_ms", "tolerance", "error_limit")]
)


class Plan:
    """A condition's trials before any are shuffled, and what is to be recorded of them.

    ``column`` says where each trial's response goes among the recorded ones, and ``recorded`` holds
    each recorded phase's columns. ``prepared`` is for the engine, and stays in this process.
    """

    def __init__(
        self,
        experiment: Experiment,
        record: Collection[str],
        quantities: Sequence[str] = (),
        *,
        choice_times: bool = False,
    ) -> None:
        (self.condition,), self.experiment = experiment.conditions, experiment
        self.design, phases = self.condition.foreseen, self.condition.phases
        self.quantities, self.choice_times = tuple(quantities), choice_times
        self.trials, self.columns = self.condition.trials, 0
        self.prepared: dict[object, Any] = {}
        self.recorded: dict[str, slice] = {}
        self.column = np.full(self.trials, NOT_RECORDED, np.int32)
        numbers: dict[object, int] = {each: n for n, each in enumerate(self.design.answers)}
        rows, items = [], []
        for p in phases:
            first = self.condition.positions(p).start
            timing = p.interval_ms, p.deadline_ms or math.inf, p.tolerance or 0, p.error_limit
            rows.append((first, len(p.items), p.blocks, p.criterion or 0, *timing))
            block = [
                (self.design.positions[i.stimulus], numbers.get(i.answer, NO_ANSWER), *does)
                for i in p.items
                for does in [((i.kind or p.kind) != "study", (i.kind or p.kind) != "test")]
            ]
            items.append(np.tile(np.array(block, np.int32).T, p.blocks))
            if (p.name in record or p.criterion) and p.takes_responses:
                self.recorded[p.name] = slice(self.columns, self.columns + p.trials)
                self.column[first : first + p.trials] = self.columns + np.arange(p.trials)
                self.columns += p.trials
        self.phases = np.array(rows, PHASE)
        self.stimulus, self.answer, responds, teaches = np.ascontiguousarray(np.hstack(items))
        # Only unshuffled items have kinds of their own, so these hold for every participant.
        self.responds, self.teaches = responds.astype(bool), teaches.astype(bool)

    def keys(self, seed: int, cohort: int, participants: range) -> Ints:
        """Return the key of each participant's draws."""
        group = np.uint64(Draws().at(seed, cohort, self.experiment.first_place).key)
        return at(group, np.arange(participants.start, participants.stop))  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "prepared": {}}


class Trials(NamedTuple):
    """``stimulus``, the right ``answer`` and the keys of the draws for ``learning`` are
    [participant, trial]. ``people`` holds each participant's key. The rest are the plan's."""

    stimulus: Ints
    answer: Ints
    learning: Ints
    people: Ints
    responds: Bools
    teaches: Bools
    column: Ints
    phases: Any


class Schedule:
    """Some participants' trials, which every model meets alike.

    ``shuffles`` is the models' choice, for phases that leave their order open.
    """

    def __init__(
        self, plan: Plan, *, seed: int, cohort: int, participants: range, shuffles: bool = True
    ) -> None:
        self.plan, self.seed, self.cohort, self.participants = plan, seed, cohort, participants
        shape = len(participants), plan.trials
        self.trials = Trials(
            np.empty(shape, np.uint32),
            np.empty(shape, np.int32),
            np.empty(shape, np.uint64),
            plan.keys(seed, cohort, participants),
            plan.responds,
            plan.teaches,
            plan.column,
            plan.phases,
        )
        shuffled = np.array([each.is_shuffled(shuffles) for each in plan.condition.phases])
        _lay_out(self.trials, plan.stimulus, plan.answer, shuffled)

    def recorded_items(self) -> tuple[Ints, Ints]:
        """Return the stimulus and right outcome of each recorded trial, for each participant."""
        wanted = self.plan.column != NOT_RECORDED
        right = self.trials.answer.compress(wanted, 1)
        right = np.minimum(right, 0) if self.plan.design.response == "recall" else right
        return self.trials.stimulus.compress(wanted, 1), right


@compiled
def _lay_out(trials: Trials, stimulus: Ints, answer: Ints, shuffled: Bools) -> None:
    """Shuffle as :meth:`Draws.permutation` does."""
    for person in range(len(trials.people)):
        own = trials.people[person]
        shown, right = trials.stimulus[person], trials.answer[person]
        for trial in range(len(stimulus)):
            shown[trial], right[trial] = stimulus[trial], answer[trial]
            trials.learning[person, trial] = at(at(own, trial), LEARN)
        for number, phase in enumerate(trials.phases):
            for block in range(phase.blocks if shuffled[number] else 0):
                first = phase.first + block * phase.size
                order = at(at(own, first), ORDER)
                for place in range(1, phase.size):
                    one = np.uint64(first + place)
                    other = np.uint64(first + int(uniform(order, place) * (place + 1)))
                    shown[one], shown[other] = shown[other], shown[one]
                    right[one], right[other] = right[other], right[one]
