"""The perceptron for many models, which run side by side so that the loops vectorise.

They are in falling order of their chance of learning, so those that learn on a trial come first.
"""

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.compiled_draws import START, at, uniform
from chrest_sim.core.experiment.schedule import Schedule, Trials
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.input_units import inputs


def simulate(models: ModelSet, schedule: Schedule, probabilities: Floats) -> None:
    design = schedule.plan.design
    numbers, settings = models.numbers(design), np.empty((3, len(models)))
    for index, name in enumerate(("theta", "eta", "learning_probability")):
        settings[index] = numbers[name]
    if inputs not in (known := schedule.plan.prepared):
        known[inputs] = np.array([inputs(design, stimulus) for stimulus in design.stimuli])
    rows = np.argsort(-settings[2], kind="stable")
    _simulate(rows, settings.take(rows, axis=1), known[inputs], schedule.trials, probabilities)


@compiled
def _simulate(
    rows: Ints, settings: Floats, active: Floats, trials: Trials, probabilities: Floats
) -> None:
    (theta, eta, chance), attributes = (settings[0], settings[1], settings[2]), active.shape[1]
    weights, total = np.empty((attributes, len(rows))), np.empty(len(rows))
    for who, own in enumerate(trials.people):
        for attribute in range(attributes):
            weights[attribute] = uniform(at(at(own, 0), START), attribute) - 0.5
        for step in trials.steps[who]:
            learners = 0
            for model in range(len(rows) if step.feedback >= 0 else 0):
                learners += step.first < chance[model]
            needed = len(rows) if step.column >= 0 else learners
            for attribute in range(attributes if needed else 0):
                seen = active[step.stimulus, attribute]
                for model in range(needed):
                    total[model] = (total[model] if attribute else 0.0) + weights[
                        attribute, model
                    ] * seen
            for model in range(needed if step.column >= 0 else 0):
                probabilities[rows[model], who, step.column, int(total[model] <= theta[model])] = (
                    1.0
                )
            target = 1.0 - step.feedback
            for model in range(learners):
                total[model] = eta[model] * (target - (1.0 if total[model] > theta[model] else 0.0))
            for attribute in range(attributes if learners else 0):
                seen = active[step.stimulus, attribute]
                for model in range(learners):
                    weights[attribute, model] += total[model] * seen
