"""Takes many models through a schedule, by kernel where one covers it and else by object model."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.engine.draws import Purpose
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.engine.schedule import NOT_RECORDED, Schedule
from chrest_sim.core.engine.stopping import apply_criterion
from chrest_sim.core.experiment.experiment import Phase
from chrest_sim.core.model.theory import Kernel, Model
from chrest_sim.core.types import Bools, Floats, Ints


@attrs.frozen(eq=False)
class Responses:
    """Recorded trials, as [model, participant, trial]; probabilities add [category].

    ``stimulus`` and the right ``answer`` are the same for every model, so they are
    [participant, trial]. ``met`` is True on the trial that met a criterion. ``taken`` is False on
    those that this spared or that took no response, whose other values mean nothing.
    """

    stimulus: Ints
    answer: Ints
    probabilities: Floats
    response_ms: Floats
    taken: Bools
    met: Bools

    def part(self, columns: slice) -> "Responses":
        return Responses(
            self.stimulus[:, columns],
            self.answer[:, columns],
            self.probabilities[:, :, columns],
            self.response_ms[:, :, columns],
            self.taken[:, :, columns],
            self.met[:, :, columns],
        )

    def as_answered(self, schedule: Schedule) -> "Responses":
        """Put all of each trial's probability on the answer that the runner would draw."""
        draws = schedule.trial_draws(Purpose.CHOOSE, 1)[:, schedule.column != NOT_RECORDED, :1]
        given = (draws >= self.probabilities.cumsum(axis=3)[..., :-1]).sum(axis=3)
        return attrs.evolve(self, probabilities=np.eye(self.probabilities.shape[3])[given])


def run_cohort(models: Sequence[Model], schedule: Schedule) -> Responses:
    """Return the recorded responses of models of one theory, which have passed ``check``."""
    kernel = models[0].kernel(schedule.design)
    if kernel is None:
        return run_object_models(models, schedule)
    early = [phase for phase in schedule.condition.phases[:-1] if phase.criterion]
    if not early:
        return _run_kernel(kernel, models, schedule)
    each = [_run_in_stages(kernel, model, schedule, early) for model in models]
    by_model = zip(*(attrs.astuple(one, recurse=False)[2:] for one in each), strict=True)
    return Responses(each[0].stimulus, each[0].answer, *map(np.concatenate, by_model))


def _run_in_stages(
    kernel: Kernel, model: Model, schedule: Schedule, early: Sequence[Phase]
) -> Responses:
    """Kernels know no criterion. So find where one is met, and run again without what it spares."""
    responses = _run_kernel(kernel, [model], schedule)
    for phase in early:
        schedule = schedule.sparing(phase, ~responses.taken[0, :, schedule.recorded[phase.name]])
        responses = _run_kernel(kernel, [model], schedule)
    return responses


def _run_kernel(kernel: Kernel, models: Sequence[Model], schedule: Schedule) -> Responses:
    probabilities, response_ms, *errors = kernel(models, schedule)
    categories = len(schedule.design.categories)
    for chances, model in zip(probabilities, models, strict=True):
        if categories and (lapse := model.lapse_probability):
            chances[:] = (1 - lapse) * chances + lapse / categories
    taken, met = np.zeros((2, *response_ms.shape), dtype=bool)
    taken[:] = schedule.responds[schedule.column != NOT_RECORDED]
    for name, columns in schedule.recorded.items():
        phase = schedule.condition.phase(name)
        chances = probabilities[:, :, columns]
        if phase.deadline_ms is not None:
            late = response_ms[:, :, columns] > phase.deadline_ms
            chances[late] = 1 / categories if categories else (0, 1)
            response_ms[:, :, columns][late] = phase.deadline_ms
        if phase.criterion:
            own_errors = errors[0][:, :, columns] if errors else None
            apply_criterion(
                schedule, phase, chances, own_errors, taken[:, :, columns], met[:, :, columns]
            )
    return Responses(*schedule.recorded_items, probabilities, response_ms, taken, met)


def run_object_models(models: Sequence[Model], schedule: Schedule) -> Responses:
    """Do what :func:`run_cohort` does, one participant at a time through the runner."""
    probabilities, response_ms = schedule.blank_responses(len(models))
    taken, met = np.zeros((2, *response_ms.shape), dtype=bool)
    for index, model in enumerate(models):
        for row, participant in enumerate(schedule.participants):
            for trial in Run(
                model,
                schedule.experiment,
                condition=schedule.condition.name,
                seed=schedule.seed,
                cohort=schedule.cohort,
                participant=participant,
            ):
                column = schedule.column[trial.position]
                if column != NOT_RECORDED and trial.response is not None:
                    recalled = (bool(trial.correct), not trial.correct)
                    probabilities[index, row, column] = trial.response.probabilities or recalled
                    response_ms[index, row, column] = trial.response.time_ms
                    taken[index, row, column] = True
                    met[index, row, column] = trial.met_criterion
    return Responses(*schedule.recorded_items, probabilities, response_ms, taken, met)
