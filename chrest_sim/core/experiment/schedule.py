"""The trials of a condition, and then of some participants in it, laid out as arrays."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.compiled_draws import LEARN, ORDER, OUTCOME, at, uniform
from chrest_sim.core.draws import Draws, drawn
from chrest_sim.core.experiment.experiment import Experiment, Phase
from chrest_sim.core.feedback import NO_CATEGORY, Reward
from chrest_sim.core.types import Bools, Floats, Ints

# Looking at a position takes about as long as this many trials of another kind, each second.
TRIALS_PER_SECOND_SHOWN = 20

NO_ANSWER = -1
NOT_RECORDED, NOT_ASKED = -1, -2
PHASE = np.dtype(
    [(name, "i8") for name in ("first", "size", "blocks", "criterion")]
    + [(name, "f8") for name in ("interval_ms", "deadline_ms", "tolerance", "error_limit")]
)
STEP = np.dtype(
    [
        ("stimulus", "u4"),
        ("answer", "i4"),
        ("feedback", "i4"),
        ("column", "i4"),
        # The first draws for learning, which are made once for all models.
        ("first", "f8"),
        ("second", "f8"),
    ]
)


class Plan:
    """A condition's trials before any are shuffled, and what is to be recorded of them.

    ``column`` says where each trial's response goes among the recorded ones, and ``recorded`` holds
    each recorded phase's columns. ``prepared`` and ``programs`` are the engine's, and stay here.
    ``obstacles`` holds why theories are not compiled, and may be shared by a study's plans. Where
    there are pools, a step's stimulus is its item's place among all that the phases list, and
    ``listed`` holds their stimuli. ``effort`` is about how many usual trials all these are worth.
    A step's feedback is the answer that is called right or, for a reward, its row of ``payoffs``.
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
        self.programs: dict[object, Any] = {}
        self.obstacles: dict[object, str | None] = {}
        self.recorded: dict[str, slice] = {}
        self.column = np.full(self.trials, NOT_RECORDED, np.int32)
        numbers: dict[object, int] = {each: n for n, each in enumerate(self.design.answers)}
        # An answer that is drawn has a number beyond the others: that of its row of ``chances``.
        odds = dict.fromkeys(i.chances for p in phases for i in p.distinct_items if i.chances)
        numbers |= {each: n for n, each in enumerate(odds, start=len(numbers))}
        rows, blocks, self.chances = [], list[Ints](), np.array(list(odds), float)
        self._payoffs: dict[tuple[Reward, ...], int] = {}
        for p in phases:
            first = self.condition.positions(p).start
            timing = p.interval_ms, p.deadline_ms or math.inf, p.tolerance or 0, p.error_limit
            rows.append((first, len(p.items), p.blocks, p.criterion or 0, *timing))
            blocks.append(self._block(p, numbers, sum(map(len, blocks))))
            if (p.name in record or p.criterion) and p.takes_responses:
                self.recorded[p.name] = slice(self.columns, self.columns + p.trials)
                self.column[first : first + p.trials] = self.columns + np.arange(p.trials)
                self.columns += p.trials
        self.phases, self.listed = np.array(rows, PHASE), np.vstack(blocks)[:, 1]
        trials = [np.tile(block.T, p.blocks) for block, p in zip(blocks, phases, strict=True)]
        place, stimulus, answer, responds, feedback = np.hstack(trials)
        self.steps = np.zeros(self.trials, STEP)
        self.steps["stimulus"] = place if self.design.pools else stimulus
        self.steps["answer"], self.steps["feedback"] = answer, feedback
        self.steps["column"] = np.where(responds, self.column, NOT_ASKED)
        self.effort = self.trials
        if self.design.response == "board":
            seconds = self.design.exposures_ms[stimulus].sum() / 1000
            self.effort += int(TRIALS_PER_SECOND_SHOWN * seconds)

    def _block(self, phase: Phase, answers: Mapping[object, int], first: int) -> Ints:
        """Return each item's place, stimulus and answer, whether it is asked, and its feedback."""
        rows, is_rewarded = [], self.design.feedback == "reward"
        for place, item in enumerate(phase.items, start=first):
            stimulus, kind = self.design.positions[item.stimulus], item.kind or phase.kind
            answer = answers.get(item.chances or item.answer, NO_ANSWER)
            if kind == "test":
                feedback = NO_ANSWER
            elif is_rewarded:
                feedback = self._payoffs.setdefault(item.rewards, len(self._payoffs))
            else:
                feedback = answers[item.shown] if item.shown else answer
            rows.append((place, stimulus, answer, kind != "study", feedback))
        return np.array(rows, np.int32)

    @cached_property
    def actions(self) -> "Actions":
        condition, design = self.condition, self.design
        numbers = {name: number for number, name in enumerate(design.categories)}
        payoffs = () if condition.rewards else self._payoffs
        amounts = [attrs.astuple(reward) for row in payoffs for reward in row]
        return Actions(
            np.array([numbers.get(each or "", NO_CATEGORY) for each in condition.responses], int),
            np.array(condition.rewards, float),
            np.array(amounts, float).reshape(-1, len(numbers), 3),
        )

    @cached_property
    def offered(self) -> Bools:
        """Whether each category can be chosen: [stimulus, category]. It is empty if all can."""
        if not self.design.offers:
            return np.zeros((0, 0), bool)
        return np.array(list(map(self.design.offered, self.design.positions)))

    @property
    def asked(self) -> Bools:
        """Whether each recorded trial takes a response."""
        return np.asarray(self.steps["column"][self.column != NOT_RECORDED] >= 0)

    def keys(self, seed: int, cohort: int, participants: range) -> Ints:
        """Return the key of each participant's draws."""
        group = np.uint64(Draws().at(seed, cohort, self.experiment.first_place).key)
        return at(group, np.arange(participants.start, participants.stop))  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "prepared": {}, "programs": {}}


class Actions(NamedTuple):
    """A real person's ``responses`` and ``rewards`` by trial, or else the ``payoffs`` to draw from.

    Those are [row, category], with an amount, its chance and the amount otherwise.
    """

    responses: Ints
    rewards: Floats
    payoffs: Floats


OWN_PLANS_KEPT = 64
NO_ACTIONS = Actions(np.zeros(0, int), np.zeros(0), np.zeros((0, 0, 3)))


class Trials(NamedTuple):
    """``steps`` is [participant, trial], and ``people`` holds each participant's key."""

    steps: Any
    people: Ints
    phases: Any


class Recorded(NamedTuple):
    """See :class:`Responses`. What is not wanted has no entries."""

    probabilities: Floats
    response_ms: Floats
    taken: Bools
    met: Bools
    choice_ms: Floats
    quantities: Floats


class Schedule:
    """Some participants' trials, which every model meets alike.

    ``shuffles`` is the models' choice, for phases that leave their order open.
    """

    def __init__(
        self, plan: Plan, *, seed: int, cohort: int, participants: range, shuffles: bool = True
    ) -> None:
        self.plan, self.seed, self.cohort, self.participants = plan, seed, cohort, participants
        steps = np.empty((len(participants), plan.trials), STEP)
        self.trials = Trials(steps, plan.keys(seed, cohort, participants), plan.phases)
        shuffled = np.array([each.is_shuffled(shuffles) for each in plan.condition.phases])
        _lay_out(self.trials, plan.steps, shuffled)
        if plan.chances.size:
            _draw_answers(self.trials, plan.chances)

    def blank(self, models: int) -> Recorded:
        """Return room for what so many models will do."""
        plan, design = self.plan, self.plan.design
        shape = models, len(self.participants), plan.columns
        return Recorded(
            np.zeros((*shape, len(design.outcomes))),
            np.zeros(shape),
            np.zeros(shape, bool),
            np.zeros(shape, bool),
            np.zeros((*shape, len(design.categories) if plan.choice_times else 0)),
            np.zeros((*shape, len(plan.quantities))),
        )

    def each_with_own_patterns(self) -> Iterator["Schedule"]:
        for who, key in enumerate(self.trials.people.tolist()):
            own, one = copy(self), slice(who, who + 1)
            vars(own).pop("recorded_items", None)
            own.plan = self._own_plan(key, self.participants[who])
            own.participants = self.participants[one]
            own.trials = Trials(self.trials.steps[one], self.trials.people[one], self.plan.phases)
            yield own

    def _own_plan(self, key: int, participant: int) -> Plan:
        """Every model of a search's round meets the same first people, so theirs are kept."""
        kept: dict[int, Plan] = self.plan.prepared.setdefault("own plans", {})
        if len(kept) > 3 * OWN_PLANS_KEPT:
            kept.clear()
        if (plan := kept.get(key)) is None:
            plan, design = object.__new__(Plan), self.plan.design.drawn_for(Draws(key))
            vars(plan).update(vars(self.plan), design=design, prepared={})
            if participant < OWN_PLANS_KEPT:
                kept[key] = plan
        return plan

    @cached_property
    def recorded_items(self) -> tuple[Ints, Ints]:
        """The stimulus and the right outcome of each recorded trial, for each participant."""
        wanted, steps = self.plan.column != NOT_RECORDED, self.trials.steps
        stimulus = np.ascontiguousarray(steps["stimulus"][:, wanted])
        right = np.ascontiguousarray(steps["answer"][:, wanted])
        stimulus = self.plan.listed[stimulus] if self.plan.design.pools else stimulus
        return stimulus, np.minimum(right, 0) if self.plan.design.response == "recall" else right


@compiled
def _lay_out(trials: Trials, planned: Any, shuffled: Bools) -> None:
    """Shuffle as :meth:`Draws.permutation` does."""
    order = np.empty(len(planned), np.uint32)
    for person, own in enumerate(trials.people):
        for trial in range(len(order)):
            order[trial] = trial
        for number, phase in enumerate(trials.phases):
            for block in range(phase.blocks if shuffled[number] else 0):
                first = phase.first + block * phase.size
                key = at(at(own, first), ORDER)
                for place in range(1, phase.size):
                    other = np.uint64(first + int(uniform(key, place) * (place + 1)))
                    order[np.uint64(first + place)], order[other] = order[other], first + place
        steps = trials.steps[person]
        for trial in range(len(order)):
            step, item, key = steps[trial], planned[order[trial]], at(at(own, trial), LEARN)
            step.stimulus, step.answer, step.feedback = item.stimulus, item.answer, item.feedback
            step.column = planned[trial].column
            step.first, step.second = uniform(key, 0), uniform(key, 1)


@compiled
def _draw_answers(trials: Trials, chances: Floats) -> None:
    for person, own in enumerate(trials.people):
        for trial, step in enumerate(trials.steps[person]):
            if step.answer >= chances.shape[1]:
                draw = uniform(at(at(own, trial), OUTCOME), 0)
                step.answer = drawn(chances[step.answer - chances.shape[1]], draw)
                step.feedback = step.answer if step.feedback >= 0 else NO_ANSWER
