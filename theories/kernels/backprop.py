"""Back-propagation for whole cohorts.

Learning at a high rate is chaotic, so every sum runs in the object model's order.
"""

import math
from collections.abc import Sequence

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.theories.backprop import Backprop
from chrest_sim.theories.input_units import input_table


def simulate(models: Sequence[Backprop], schedule: Schedule) -> tuple[Floats, Floats, Floats]:
    design, last = schedule.design, schedule.condition.phases[-1]
    probabilities, response_ms = schedule.blank_responses(len(models))
    errors = np.zeros(response_ms.shape)
    start = schedule.start_draws(max(model.weight_count(design) for model in models))
    # Nothing follows the last phase, so a network that has met its criterion there can stop.
    can_stop = last.tolerance and last.criterion == 1
    stop_from = schedule.condition.trials - (last.trials if can_stop else 0)
    for index, model in enumerate(models):
        response_ms[index] = model.response_ms
        _simulate(
            (model.learning_rate, model.momentum, model.weight_range, last.error_limit),
            model.grain == "epoch",
            stop_from,
            np.array(model.layer_sizes(design)),
            input_table(design),
            np.array(design.target_patterns),
            start,
            schedule.stimulus,
            schedule.answer,
            schedule.feedback,
            schedule.column,
            schedule.ends_block,
            probabilities[index],
            errors[index],
        )
    return probabilities, response_ms, errors


@compiled
def _simulate(
    settings: tuple[float, float, float, float],
    by_epoch: bool,
    stop_from: int,
    sizes: Ints,
    patterns: Floats,
    targets: Floats,
    start_draws: Floats,
    stimulus: Ints,
    answer: Ints,
    feedback: Ints,
    column: Ints,
    ends_block: Bools,
    probabilities: Floats,
    squared_errors: Floats,
) -> None:
    rate, momentum, weight_range, tolerance = settings
    layers, widest, outputs = len(sizes) - 1, sizes.max(), sizes[-1]
    # Where each layer's weights begin. Each layer's activities end in a 1, for the biases.
    first = np.zeros(layers + 1, dtype=np.uint64)
    activity = np.ones((layers + 1, widest + 1))
    for layer in range(layers):
        first[layer + 1] = first[layer] + np.uint64((sizes[layer] + 1) * sizes[layer + 1])
    count, one = first[layers], np.uint64(1)
    weights, steps, slopes = np.empty(count), np.empty(count), np.empty(count)
    nets, errors, deltas = np.empty(widest), np.empty(widest + 1), np.empty(widest)
    logs = np.empty(len(targets))

    for person in range(stimulus.shape[0]):
        for at in range(count):
            weights[at] = (start_draws[person, at] - 0.5) * weight_range
        steps[:] = 0
        slopes[:] = 0
        pending, block_error = False, 0.0

        for trial in range(stimulus.shape[1]):
            for unit in range(sizes[0]):
                activity[0, unit] = patterns[stimulus[person, trial], unit]
            for layer in range(layers):
                at = first[layer]
                for unit in range(sizes[layer + 1]):
                    net = 0.0
                    for sender in range(sizes[layer] + 1):
                        net += weights[at] * activity[layer, sender]
                        at += one
                    nets[unit] = net
                    activity[layer + 1, unit] = 1 / (1 + math.exp(-max(net, -700.0)))

            right, squared = answer[person, trial], 0.0
            for unit in range(outputs if right >= 0 else 0):
                errors[unit] = targets[right, unit] - activity[layers, unit]
                squared += errors[unit] * errors[unit]
            block_error += squared

            slot = column[trial]
            if slot >= 0:
                squared_errors[person, slot] = squared
                largest, total = -math.inf, 0.0
                for category in range(len(logs)):
                    logs[category] = 0.0
                    for unit in range(outputs):
                        logs[category] += targets[category, unit] * nets[unit]
                    largest = max(largest, logs[category])
                for category in range(len(logs)):
                    below = logs[category] - largest
                    logs[category] = math.exp(below) if below else 1.0
                    total += logs[category]
                for category in range(len(logs)):
                    probabilities[person, slot, category] = logs[category] / total

            if feedback[person, trial] >= 0:
                pending = True
                for layer in range(layers - 1, -1, -1):
                    senders = sizes[layer] + 1
                    for unit in range(sizes[layer + 1]):
                        active = activity[layer + 1, unit]
                        deltas[unit] = errors[unit] * active * (1 - active)
                    for sender in range(senders):
                        errors[sender] = 0.0
                    at = first[layer]
                    for unit in range(sizes[layer + 1]):
                        delta = deltas[unit]
                        for sender in range(senders):
                            slopes[at] += delta * activity[layer, sender]
                            errors[sender] += delta * weights[at]
                            at += one

            if pending and (ends_block[trial] or not by_epoch):
                pending = False
                for at in range(count):
                    steps[at] = rate * slopes[at] + momentum * steps[at]
                    weights[at] += steps[at]
                    slopes[at] = 0.0

            if ends_block[trial]:
                if trial >= stop_from and block_error < tolerance:
                    break
                block_error = 0.0
