"""The runner's stopping rule, applied to a kernel's responses."""

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draws import Purpose
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.experiment.experiment import Phase
from chrest_sim.core.types import Bools, Floats, Ints


def apply_criterion(
    schedule: Schedule,
    phase: Phase,
    probabilities: Floats,
    squared_errors: Floats | None,
    taken: Bools,
    met: Bools,
) -> None:
    """Mark the trial on which each participant met a phase's criterion, and those it spared.

    All arrays are the phase's own part. ``squared_errors`` are those of a theory with output units.
    """
    positions = schedule.condition.positions(phase)
    trials = slice(positions.start, positions.stop)
    answer = schedule.recorded_items[1][:, schedule.recorded[phase.name]]
    if phase.tolerance is None:
        draws = schedule.trial_draws(Purpose.CHOOSE, 1)[:, trials, 0]
        errors = _wrong_answers(probabilities, answer, draws)
    elif squared_errors is None:
        targets = np.array(schedule.design.target_patterns)
        differences = np.einsum("mptc,co->mpto", probabilities, targets) - targets[answer]
        errors = (differences**2).sum(axis=-1) * (answer >= 0)
    else:
        errors = squared_errors
    _stop(errors, len(phase.items), phase.criterion or 0, phase.error_limit, taken, met)


@compiled
def _wrong_answers(probabilities: Floats, answer: Ints, draws: Floats) -> Floats:
    models, people, trials, categories = probabilities.shape
    wrong = np.zeros((models, people, trials))
    for model in range(models):
        for person in range(people):
            for trial in range(trials):
                given, bound = 0, probabilities[model, person, trial, 0]
                while given < categories - 1 and not draws[person, trial] < bound:
                    given += 1
                    bound += probabilities[model, person, trial, given]
                wrong[model, person, trial] = 0 <= answer[person, trial] != given
    return wrong


@compiled
def _stop(
    errors: Floats, size: int, criterion: int, limit: float, taken: Bools, met: Bools
) -> None:
    for model in range(errors.shape[0]):
        for person in range(errors.shape[1]):
            in_a_row = 0
            for first in range(0, errors.shape[2], size):
                total = 0.0
                for trial in range(first, first + size):
                    total += errors[model, person, trial]
                in_a_row = in_a_row + 1 if total < limit else 0
                if in_a_row == criterion:
                    met[model, person, first + size - 1] = True
                    taken[model, person, first + size :] = False
                    break
