"""The perceptron for whole cohorts. All models meet the same trials, so they share SIMD lanes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from chrest_sim.core.compiled import compiled
from chrest_sim.core.draws import Purpose
from chrest_sim.core.schedule import Schedule
from chrest_sim.core.stimuli import Design
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.perceptron import Perceptron, inputs


def simulate(models: Sequence[Perceptron], schedule: Schedule) -> tuple[Floats, Floats]:
    probabilities, response_ms = schedule.blank_responses(len(models))
    response_ms[:] = np.array([model.response_ms for model in models])[:, None, None]
    _simulate(
        np.array([model.theta for model in models]),
        np.array([model.eta for model in models]),
        np.array([model.learning_probability for model in models]),
        _inputs(schedule.design),
        schedule.start_draws(len(schedule.design.attributes)),
        schedule.stimulus,
        schedule.feedback,
        schedule.column,
        schedule.trial_draws(Purpose.LEARN, 1),
        probabilities,
    )
    return probabilities, response_ms


@lru_cache(maxsize=64)
def _inputs(design: Design) -> Floats:
    return np.array([inputs(design, stimulus) for stimulus in design.stimuli], dtype=float)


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
    models, attributes = len(theta), active.shape[1]
    weights = np.empty((attributes, models))
    total, step = np.empty(models), np.empty(models)
    for person in range(stimulus.shape[0]):
        for attribute in range(attributes):
            weights[attribute] = start_draws[person, attribute] - 0.5
        for trial in range(stimulus.shape[1]):
            shown = stimulus[person, trial]
            for model in range(models):
                total[model] = 0.0
            for attribute in range(attributes):
                value = active[shown, attribute]
                for model in range(models):
                    total[model] += weights[attribute, model] * value
            if column[trial] >= 0:
                for model in range(models):
                    category = 0 if total[model] > theta[model] else 1
                    probabilities[model, person, column[trial], category] = 1.0
            if feedback[person, trial] >= 0:
                target, draw = 1.0 - feedback[person, trial], draws[person, trial, 0]
                for model in range(models):
                    error = target - (total[model] > theta[model])
                    step[model] = eta[model] * error * (draw < chance[model])
                for attribute in range(attributes):
                    value = active[shown, attribute]
                    for model in range(models):
                        weights[attribute, model] += step[model] * value
