"""Takes many models through a schedule, by kernel where one covers it and else by object model."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.experiment import Condition
from chrest_sim.core.model import Kernel, Model
from chrest_sim.core.runner import Run
from chrest_sim.core.schedule import NOT_RECORDED, Schedule
from chrest_sim.core.types import Bools, Floats, Ints


@attrs.frozen(eq=False)
class Responses:
    """Recorded trials, as [model, participant, trial]; probabilities add [category].

    ``stimulus`` is the same for every model, so it is [participant, trial]. ``taken`` is False
    where a participant had already met the criterion.
    """

    stimulus: Ints
    probabilities: Floats
    response_ms: Floats
    taken: Bools

    def part(self, columns: slice) -> "Responses":
        return Responses(
            self.stimulus[:, columns],
            self.probabilities[:, :, columns],
            self.response_ms[:, :, columns],
            self.taken[:, :, columns],
        )


def kernel_for(theory: type[Model], condition: Condition) -> Kernel | None:
    """Return the theory's kernel if it covers the condition: categories and a fixed length."""
    fixed_length = not any(phase.criterion for phase in condition.phases)
    return theory.kernel() if fixed_length and condition.design.categories else None


def run_cohort(models: Sequence[Model], schedule: Schedule) -> Responses:
    """Return the recorded responses of models of one theory, which have passed ``check``."""
    kernel = kernel_for(type(models[0]), schedule.condition)
    if kernel is None:
        return run_object_models(models, schedule)
    probabilities, response_ms = kernel(models, schedule)
    for name, columns in schedule.recorded.items():
        deadline_ms = schedule.condition.phase(name).deadline_ms
        if deadline_ms is not None:
            late = response_ms[:, :, columns] > deadline_ms
            probabilities[:, :, columns][late] = 1 / len(schedule.design.categories)
            response_ms[:, :, columns][late] = deadline_ms
    taken = np.ones(response_ms.shape, dtype=bool)
    return Responses(_recorded_stimuli(schedule), probabilities, response_ms, taken)


def run_object_models(models: Sequence[Model], schedule: Schedule) -> Responses:
    """Do what :func:`run_cohort` does, one participant at a time through the runner."""
    probabilities, response_ms = schedule.blank_responses(len(models))
    taken = np.zeros(response_ms.shape, dtype=bool)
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
                    probabilities[index, row, column] = trial.response.probabilities
                    response_ms[index, row, column] = trial.response.time_ms
                    taken[index, row, column] = True
    return Responses(_recorded_stimuli(schedule), probabilities, response_ms, taken)


def _recorded_stimuli(schedule: Schedule) -> Ints:
    return schedule.stimulus.compress(schedule.column != NOT_RECORDED, axis=1)
