"""The perceptron for whole cohorts. Participants run side by side, so the loops vectorise."""

from collections.abc import Sequence

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draws import Purpose
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.input_units import input_table
from chrest_sim.theories.perceptron import Perceptron

LANES = 128


def simulate(models: Sequence[Perceptron], schedule: Schedule) -> tuple[Floats, Floats]:
    probabilities, response_ms = schedule.blank_responses(len(models))
    response_ms[:] = np.array([model.response_ms for model in models])[:, None, None]
    _simulate(
        np.array([model.theta for model in models]),
        np.array([model.eta for model in models]),
        np.array([model.learning_probability for model in models]),
        input_table(schedule.design),
        schedule.start_draws(len(schedule.design.attributes)),
        schedule.stimulus,
        schedule.feedback,
        schedule.column,
        schedule.trial_draws(Purpose.LEARN, 1),
        probabilities,
    )
    return probabilities, response_ms


@compiled
def _simulate(
    theta: Floats,
    eta: Floats,
    chance: Floats,
    active: Floats,
    start_draws: Floats,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
    draws: Floats,
    probabilities: Floats,
) -> None:
    people, attributes = start_draws.shape
    weights = np.zeros((len(theta), attributes, LANES))
    seen, target, draw = np.zeros((attributes, LANES)), np.zeros(LANES), np.zeros(LANES)
    total = np.zeros(LANES)
    for first in range(0, people, LANES):
        used = min(LANES, people - first)
        for attribute in range(attributes):
            for lane in range(used):
                weights[:, attribute, lane] = start_draws[first + lane, attribute] - 0.5
        for trial in range(stimulus.shape[1]):
            for lane in range(used):
                shown, category = stimulus[first + lane, trial], feedback[first + lane, trial]
                for attribute in range(attributes):
                    seen[attribute, lane] = active[shown, attribute]
                target[lane] = 1 - category
                # No learning probability exceeds 1, so nothing is learnt without feedback.
                draw[lane] = draws[first + lane, trial, 0] if category >= 0 else 1.0
            slot = column[trial]
            for model in range(len(theta)):
                threshold, rate, likelihood = theta[model], eta[model], chance[model]
                for lane in range(used):
                    total[lane] = weights[model, 0, lane] * seen[0, lane]
                for attribute in range(1, attributes):
                    for lane in range(used):
                        total[lane] += weights[model, attribute, lane] * seen[attribute, lane]
                for lane in range(used if slot >= 0 else 0):
                    probabilities[model, first + lane, slot, int(total[lane] <= threshold)] = 1.0
                for lane in range(used):
                    error = target[lane] - (1.0 if total[lane] > threshold else 0.0)
                    total[lane] = rate * error if draw[lane] < likelihood else 0.0
                for attribute in range(attributes):
                    for lane in range(used):
                        weights[model, attribute, lane] += total[lane] * seen[attribute, lane]
