"""Takes many models through a schedule, in each of several ways."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice

import attrs
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.compiled_draws import CHOOSE, at, uniform
from chrest_sim.core.draws import drawn
from chrest_sim.core.engine.programs import run_loop, setups
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.engine.trial_loop import run_people
from chrest_sim.core.experiment.schedule import NOT_RECORDED, Recorded, Schedule, Trials
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.theory import TIME_QUANTITIES, Engine, Kernel
from chrest_sim.core.types import Bools, Floats, Ints


@attrs.frozen(eq=False)
class Responses:
    """Recorded trials, as [model, participant, trial]. Probabilities add [outcome].

    ``stimulus`` and the right ``answer`` are the same for every model, so they are
    [participant, trial]. ``met`` is True on the trial that met a criterion. ``taken`` is False on
    those that this spared or that took no response, whose other values mean nothing.
    ``choice_ms``, which adds [category], and ``quantities`` hold only what a measure asked for.
    The ``models`` are there to give the distributions of their times.
    """

    stimulus: Ints
    answer: Ints
    probabilities: Floats
    response_ms: Floats
    taken: Bools
    met: Bools
    choice_ms: Floats
    quantities: Mapping[str, Floats]
    models: ModelSet

    @classmethod
    def of(cls, models: ModelSet, schedule: Schedule, recorded: Recorded) -> "Responses":
        named = enumerate(schedule.plan.quantities)
        quantities = {name: recorded.quantities[..., number] for number, name in named}
        stimulus, answer = schedule.recorded_items
        return cls(stimulus, answer, *recorded[:5], quantities, models)

    def part(self, columns: slice) -> "Responses":
        return Responses(
            self.stimulus[:, columns],
            self.answer[:, columns],
            self.probabilities[:, :, columns],
            self.response_ms[:, :, columns],
            self.taken[:, :, columns],
            self.met[:, :, columns],
            self.choice_ms[:, :, columns],
            {name: each[:, :, columns] for name, each in self.quantities.items()},
            self.models,
        )

    @property
    def lapses(self) -> Floats:
        return np.array([model.lapse_probability for model in self.models])

    def time_densities(self, at_ms: Floats) -> Floats | None:
        """Take times as [time] or [trial, time], and add [category, time] to the usual axes.

        A theory without a distribution gives None.
        """
        return self._distributions("time_density", at_ms)

    def time_cdfs(self, at_ms: Floats) -> Floats | None:
        return self._distributions("time_cdf", at_ms)

    def _distributions(self, method: str, at_ms: Floats) -> Floats | None:
        if not (names := self.models.theory.time_quantities):
            return None
        found = np.empty((*self.probabilities.shape, at_ms.shape[-1]))
        for row, model in enumerate(self.models):
            pairs = zip(names, TIME_QUANTITIES, strict=False)
            own = {name: self.quantities[place][row, :, :, None] for name, place in pairs}
            for choice in range(found.shape[3]):
                found[row, :, :, choice] = getattr(model, method)(own, choice, at_ms)
        return found

    def as_answered(self, schedule: Schedule) -> "Responses":
        """Put all of each trial's probability on the answer that the runner would draw."""
        if not (outcomes := self.probabilities.shape[3]):
            return self
        given = _given(self.probabilities, schedule.trials)
        if self.choice_ms.size:
            self.response_ms[:] = np.take_along_axis(self.choice_ms, given[..., None], 3)[..., 0]
        return attrs.evolve(self, probabilities=np.eye(outcomes)[given])


def _blank(models: int, schedule: Schedule) -> Recorded:
    plan = schedule.plan
    shape, outcomes = (models, len(schedule.participants), plan.columns), len(plan.design.outcomes)
    return Recorded(
        np.zeros((*shape, outcomes)),
        np.zeros(shape),
        np.zeros(shape, bool),
        np.zeros(shape, bool),
        np.zeros((*shape, len(plan.design.categories) * plan.choice_times)),
        np.zeros((*shape, len(plan.quantities))),
    )


def run_compiled(models: ModelSet, schedule: Schedule) -> Responses:
    return Responses.of(models, schedule, _in_turn(partial(_compiled, models), schedule))


def _in_turn(run: Callable[[Schedule], Recorded], schedule: Schedule) -> Recorded:
    """Participants who have patterns of their own each need their own tables."""
    if schedule.plan.design.patterns is None:
        return run(schedule)
    each = zip(*map(run, schedule.each_with_own_patterns()), strict=True)
    return Recorded(*(np.concatenate(parts, axis=1) for parts in each))


def _compiled(models: ModelSet, schedule: Schedule) -> Recorded:
    whole, plan = _blank(len(models), schedule), schedule.plan
    for rows, setup in setups(models, plan):
        part = whole if len(rows) == len(models) else _blank(len(rows), schedule)
        own = models[rows]
        loop = setup.steps.cohort_loop(own, plan)
        people = len(rows).bit_length() + 1 if loop else 1
        run_loop(loop or run_people, own, setup, plan, people, schedule.trials, part)
        for all_rows, found in zip(whole, () if part is whole else part, strict=False):
            all_rows[rows] = found
    return whole


def run_plain(models: ModelSet, schedule: Schedule, most_trials: int | None = None) -> Responses:
    plan, out = schedule.plan, _blank(len(models), schedule)
    for row, model in enumerate(models):
        for who, number in enumerate(schedule.participants):
            luck = {"seed": schedule.seed, "cohort": schedule.cohort, "participant": number}
            for trial in islice(Run(model, plan.experiment, condition=None, **luck), most_trials):
                said, place = trial.response, (row, who, plan.column[trial.position])
                if said is None or place[2] == NOT_RECORDED:
                    continue
                recalled = bool(trial.correct), not trial.correct
                out.probabilities[place] = (said.probabilities or recalled)[
                    : len(plan.design.outcomes)
                ]
                out.response_ms[place], out.taken[place] = said.time_ms, True
                out.met[place] = trial.met_criterion
                if plan.choice_times:
                    out.choice_ms[place] = said.choice_ms or said.time_ms
                if plan.quantities:
                    out.quantities[place] = [
                        said.quantities.get(model.quantity_for(q), math.nan)
                        for q in plan.quantities
                    ]
    return Responses.of(models, schedule, out)


def run_engine(engine: Engine, models: ModelSet, schedule: Schedule) -> Responses:
    out = _blank(len(models), schedule)
    engine(models, schedule, out)
    return Responses.of(models, schedule, out)


def run_kernel(kernel: Kernel, models: ModelSet, schedule: Schedule) -> Responses:
    plan, out = schedule.plan, _blank(len(models), schedule)
    kernel(models, schedule, out.probabilities)
    numbers, responses = models.numbers(plan.design), Responses.of(models, schedule, out)
    out.response_ms[:] = numbers["response_ms"][:, None, None]
    out.taken[:] = plan.steps["column"][plan.column != NOT_RECORDED] >= 0
    if (lapse := numbers["lapse"][:, None, None, None]).any():
        out.probabilities[:] = (1 - lapse) * out.probabilities + lapse / len(plan.design.categories)
    if (last := plan.condition.phases[-1]).criterion:
        wrong = (_given(out.probabilities, schedule.trials) != responses.answer) & (
            responses.answer >= 0
        )
        part, columns = responses.part(plan.recorded[last.name]), plan.recorded[last.name]
        _stop(wrong[:, :, columns], part.taken, part.met, len(last.items), last.criterion)
    return responses


@compiled
def _given(probabilities: Floats, trials: Trials) -> Ints:
    given = np.zeros(probabilities.shape[:3], np.int32)
    for who in range(len(trials.people)):
        for trial in range(trials.steps.shape[1]):
            slot = trials.steps[who, trial].column
            draw = uniform(at(at(trials.people[who], trial), CHOOSE), 0)
            for row in range(len(given) if slot >= 0 else 0):
                given[row, who, slot] = drawn(probabilities[row, who, slot], draw)
    return given


@compiled
def _stop(wrong: Bools, taken: Bools, met: Bools, size: int, criterion: int) -> None:
    for row in range(wrong.shape[0]):
        for who in range(wrong.shape[1]):
            in_a_row = 0
            for end in range(size, wrong.shape[2] + 1, size):
                in_a_row = 0 if wrong[row, who, end - size : end].any() else in_a_row + 1
                if in_a_row == criterion:
                    met[row, who, end - 1], taken[row, who, end:] = True, False
                    break
