"""Takes many models through a schedule, in each of several ways."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import islice

import attrs
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.compiled_draws import CHOOSE, at, moment, uniform
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.draws import drawn
from chrest_sim.core.engine.programs import run_loop, setups
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.engine.trial_loop import run_people
from chrest_sim.core.experiment.schedule import NOT_RECORDED, Plan, Recorded, Schedule, Trials
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.response_stage import STRENGTH, StageValues, to_probabilities
from chrest_sim.core.model.theory import TIME_QUANTITIES, Engine, Kernel
from chrest_sim.core.types import Bools, Floats, Ints


@attrs.frozen(eq=False)
class Responses:
    """Recorded trials, as [model, participant, trial]. Probabilities add [outcome].

    ``stimulus`` and the right ``answer`` are the same for every model, so they are
    [participant, trial]. ``met`` is True on the trial that met a criterion. ``taken`` is False on
    those after the criterion or without a response, whose other values mean nothing.
    ``choice_ms``, which adds [category], and ``quantities`` hold only what a measure asked for.
    The ``models`` are there to give the distributions of their times, and their ratings. Where
    those are drawn, ``normals`` has the draws, as [participant, trial].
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
    normals: Floats | None = None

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
            None if self.normals is None else self.normals[:, columns],
        )

    def intended_ratings(self) -> tuple[Floats, Floats]:
        """Return each rating's mean and noise, as shares of the scale."""
        intercept, slope, noise = self.models.rating_stages()[..., None, None]
        return intercept + slope * self._strength, noise

    @property
    def _strength(self) -> Floats:
        own = self.quantities[STRENGTH]
        return np.where(np.isnan(own), self.probabilities[..., 0], own)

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
                if choice == 0 or not model.choices_take_equal_times:
                    distribution = getattr(model, method)(own, choice, at_ms)
                found[row, :, :, choice] = distribution
        return found

    def as_answered(self, schedule: Schedule) -> "Responses":
        """Put all of each trial's probability on the answer that the runner would draw."""
        if not (outcomes := self.probabilities.shape[3]):
            return self
        given = _given(self.probabilities, schedule.trials)
        if self.choice_ms.size:
            self.response_ms[:] = np.take_along_axis(self.choice_ms, given[..., None], 3)[..., 0]
        answered = attrs.evolve(self, probabilities=np.eye(outcomes)[given])
        if not (schedule.plan.design.scale and STRENGTH in self.quantities):
            return answered
        # A rating follows from the probability of the first category, and not from the choice.
        quantities = {**self.quantities, STRENGTH: self._strength}
        normals = _normals(schedule.trials, schedule.plan.columns)
        return attrs.evolve(answered, quantities=quantities, normals=normals)


def run_compiled(models: ModelSet, schedule: Schedule) -> Responses:
    if schedule.plan.design.patterns is None:
        return Responses.of(models, schedule, _compiled(models, schedule))
    # Participants who have patterns of their own each need their own tables.
    each = [_compiled(models, own) for own in schedule.each_with_own_patterns()]
    joined = (np.concatenate(parts, axis=1) for parts in zip(*each, strict=True))
    return Responses.of(models, schedule, Recorded(*joined))


def _compiled(models: ModelSet, schedule: Schedule) -> Recorded:
    whole, plan = schedule.blank(len(models)), schedule.plan
    for rows, setup in setups(models, plan):
        part = whole if len(rows) == len(models) else schedule.blank(len(rows))
        own = models[rows]
        loop = setup.steps.cohort_loop(own, plan)
        people = len(rows).bit_length() + 1 if loop else 1
        run_loop(loop or run_people, own, setup, plan, people, schedule.trials, part)
        if part is not whole:
            for all_rows, found in zip(whole, part, strict=True):
                all_rows[rows] = found
    return whole


def run_plain(models: ModelSet, schedule: Schedule, most_trials: int | None = None) -> Responses:
    plan, out = schedule.plan, schedule.blank(len(models))
    start = partial(Run, experiment=plan.experiment, seed=schedule.seed, cohort=schedule.cohort)
    for row, model in enumerate(models):
        for who, number in enumerate(schedule.participants):
            for trial in islice(start(model, participant=number), most_trials):
                said, place = trial.response, (row, who, plan.column[trial.position])
                if said is None or place[2] == NOT_RECORDED:
                    continue
                chances = said.probabilities or (bool(trial.correct), not trial.correct)
                out.probabilities[place] = chances[: len(plan.design.outcomes)]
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


def kernel_engine(kernel: Kernel, plan: Plan) -> Engine | None:
    """Make an engine of a kernel, if the plan needs only choices and at most a last criterion."""
    phases = plan.phases
    if plan.design.is_drawn or plan.design.offers or plan.choice_times or plan.quantities:
        return None
    has_deadline = np.isfinite(phases["deadline_ms"]).any()
    if has_deadline or phases["tolerance"].any() or phases["criterion"][:-1].any():
        return None
    return partial(_run_kernel, kernel)


def _run_kernel(kernel: Kernel, models: ModelSet, schedule: Schedule, out: Recorded) -> None:
    plan, numbers = schedule.plan, models.numbers(schedule.plan.design)
    kernel(models, schedule, out.probabilities)
    out.response_ms[:] = numbers["response_ms"][:, None, None]
    out.taken[:] = plan.asked
    apply_stages(models, plan, out.probabilities)
    if (last := plan.condition.phases[-1]).criterion:
        _, answer = schedule.recorded_items
        wrong = (_given(out.probabilities, schedule.trials) != answer) & (answer >= 0)
        own = np.s_[:, :, plan.recorded[last.name]]
        _stop(wrong[own], out.taken[own], out.met[own], len(last.items), last.criterion)


def apply_stages(models: ModelSet, plan: Plan, strengths: Floats) -> None:
    """Put an engine's probabilities through the models' response stages."""
    if not (stages := models.stages(plan.design)).is_neutral.all():
        _apply_stages(stages, strengths)


@compiled
def _apply_stages(stages: StageValues, given: Floats) -> None:
    strengths = unowned(given)
    for row in np.flatnonzero(~stages.is_neutral):
        scaling, bias, lapse = stages.scaling[row], unowned(stages.bias)[row], stages.lapse[row]
        for who in range(strengths.shape[1]):
            for trial in range(strengths.shape[2]):
                to_probabilities(strengths[row, who, trial], scaling, bias, lapse)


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
def _normals(trials: Trials, columns: int) -> Floats:
    normals = np.zeros((len(trials.people), columns))
    for who, own in enumerate(trials.people):
        for trial, step in enumerate(trials.steps[who]):
            if step.column >= 0:
                normals[who, step.column] = moment(0.0, 0.0, at(at(own, trial), CHOOSE)).normal(0)
    return normals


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
