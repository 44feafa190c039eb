"""The perceptron for whole cohorts. Participants run side by side, so the loops vectorise."""

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draw_tables import START, at, uniform
from chrest_sim.core.engine.schedule import Schedule, Trials
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats
from chrest_sim.theories.input_units import inputs

LANES = 128


def simulate(models: ModelSet, schedule: Schedule, probabilities: Floats) -> None:
    design = schedule.plan.design
    numbers, settings = models.numbers(design), np.empty((len(models), 3))
    for index, name in enumerate(("theta", "eta", "learning_probability")):
        settings[:, index] = numbers[name]
    if inputs not in (known := schedule.plan.prepared):
        known[inputs] = np.array([inputs(design, stimulus) for stimulus in design.stimuli])
    _simulate(settings, known[inputs], schedule.trials, probabilities)


@compiled
def _simulate(settings: Floats, active: Floats, trials: Trials, probabilities: Floats) -> None:
    attributes, people = active.shape[1], len(trials.people)
    weights, seen = np.zeros((len(settings), attributes, LANES)), np.zeros((attributes, LANES))
    target, draw, total = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    for first in range(0, people, LANES):
        used = min(LANES, people - first)
        for attribute in range(attributes):
            for lane in range(used):
                start = at(at(trials.people[first + lane], 0), START)
                weights[:, attribute, lane] = uniform(start, attribute) - 0.5
        for trial in range(trials.steps.shape[1]):
            for lane in range(used):
                step = trials.steps[first + lane, trial]
                for attribute in range(attributes):
                    seen[attribute, lane] = active[step.stimulus, attribute]
                # No learning probability exceeds 1, so nothing is learnt without feedback.
                target[lane], draw[lane] = (
                    1 - step.feedback,
                    step.first if step.feedback >= 0 else 1,
                )
            slot = trials.steps[0, trial].column
            for model in range(len(settings)):
                threshold, rate, chance = settings[model, 0], settings[model, 1], settings[model, 2]
                for lane in range(used):
                    total[lane] = weights[model, 0, lane] * seen[0, lane]
                for attribute in range(1, attributes):
                    for lane in range(used):
                        total[lane] += weights[model, attribute, lane] * seen[attribute, lane]
                for lane in range(used if slot >= 0 else 0):
                    probabilities[model, first + lane, slot, int(total[lane] <= threshold)] = 1.0
                for lane in range(used):
                    error = target[lane] - (1.0 if total[lane] > threshold else 0.0)
                    total[lane] = rate * error if draw[lane] < chance else 0.0
                for attribute in range(attributes):
                    for lane in range(used):
                        weights[model, attribute, lane] += total[lane] * seen[attribute, lane]
