"""SUSTAIN for whole cohorts, one learner at a time, since their clusters differ in number."""

import math
from collections.abc import Sequence

import numpy as np

from chrest_sim.core.compiler.cache import lean
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.input_units import input_table, unit_spans
from chrest_sim.theories.sustain import LEAST_TUNING, TIE, Sustain


def simulate(models: Sequence[Sustain], schedule: Schedule) -> tuple[Floats, Floats]:
    design = schedule.design
    probabilities, response_ms = schedule.blank_responses(len(models))
    ends = np.array([0, *(span.stop for span in unit_spans(design))])
    inputs, most, categories = (
        input_table(design),
        schedule.condition.trials,
        len(design.categories),
    )
    sizes: tuple[int | tuple[int, int], ...] = (
        (most, inputs.shape[1]),
        (most, categories),
        most,
        most,
        len(ends) - 1,
        len(ends) - 1,
        categories,
    )
    scratch = tuple(np.zeros(size) for size in sizes)
    for model, chances, times in zip(models, probabilities, response_ms, strict=True):
        times[:] = model.response_ms
        _simulate(
            model.attentional_focus,
            model.cluster_competition,
            model.decision_consistency,
            model.learning_rate,
            model.variant == "catlearn",
            np.array(model.first_tuning(design)),
            inputs,
            ends,
            schedule.stimulus,
            schedule.feedback,
            schedule.column,
            scratch,
            chances,
        )
    return probabilities, response_ms


@lean
def _simulate(
    focus_power: float,
    competition: float,
    consistency: float,
    rate: float,
    as_catlearn: bool,
    first_tuning: Floats,
    inputs: Floats,
    ends: Ints,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
    scratch: tuple[Floats, ...],
    probabilities: Floats,
) -> None:
    (people, trials), categories, units = stimulus.shape, probabilities.shape[2], inputs.shape[1]
    positions, weights, tags, activations, tuning, focus, outputs = scratch
    for person in range(people):
        count = 0
        for index in range(len(tuning)):
            tuning[index] = first_tuning[index]
        for trial in range(trials):
            shown, answer = stimulus[person, trial], feedback[person, trial]
            sharpest, total = _highest(tuning), 0.0
            for index in range(len(tuning)):
                share = tuning[index] / sharpest
                focus[index] = 1.0 if share == 1 else math.pow(share, focus_power)
                total += focus[index]
            for cluster in range(count):
                summed = 0.0
                for index in range(len(tuning)):
                    gap = _distance(inputs, shown, positions, cluster, ends[index], ends[index + 1])
                    summed += focus[index] * (math.exp(-tuning[index] * gap) if gap else 1.0)
                activations[cluster] = summed / total
            winner, strength = _compete(activations, count, -1, competition)
            for category in range(categories):
                outputs[category] = weights[winner, category] * strength if count else 0.0
            if column[trial] >= 0:
                _softmax(outputs, consistency, probabilities, person, column[trial])
            if answer < 0:
                continue
            recruits = count == 0 or _is_surprised(outputs, answer, as_catlearn)
            for cluster in range(count if recruits and as_catlearn else 0):
                if tags[cluster] == answer and not _distance(
                    inputs, shown, positions, cluster, 0, units
                ):
                    recruits = False
            if recruits:
                for unit in range(units):
                    positions[count, unit] = inputs[shown, unit]
                tags[count], weights[count] = answer, 0.0
                activations[count], count = 1.0, count + 1
                winner, strength = _compete(activations, count, count - 1, competition)
                if not as_catlearn:
                    outputs[:] = 0.0
            for index in range(len(tuning)):
                gap = _distance(inputs, shown, positions, winner, ends[index], ends[index + 1])
                spread = tuning[index] * gap
                step = rate * (math.exp(-spread) if spread else 1.0) * (1 - spread)
                tuning[index] = max(tuning[index] + step, LEAST_TUNING)
            for unit in range(units):
                positions[winner, unit] += rate * (inputs[shown, unit] - positions[winner, unit])
            for category in range(categories):
                output = outputs[category]
                error = max(1 - output, 0.0) if category == answer else min(-output, 0.0)
                weights[winner, category] += rate * error * strength


@lean
def _distance(
    inputs: Floats, shown: int, positions: Floats, cluster: int, first: int, end: int
) -> float:
    total = 0.0
    for unit in range(first, end):
        total += abs(inputs[shown, unit] - positions[cluster, unit])
    return total if end - first == 1 else total / 2


@lean
def _compete(activations: Floats, count: int, winner: int, competition: float) -> tuple[int, float]:
    """Return the winner, unless that is given, and its output."""
    top, total, own = 0.0, 0.0, 0.0
    for cluster in range(count):
        top = max(top, activations[cluster])
    if not top:
        return max(winner, 0), 0.0
    for cluster in range(count):
        share = activations[cluster] / top
        strength = 1.0 if share == 1 else math.pow(share, competition)
        if winner < 0 and activations[cluster] >= top - TIE:
            winner = cluster
        total, own = total + strength, strength if cluster == winner else own
    return winner, activations[winner] * own / total


@lean
def _is_surprised(outputs: Floats, answer: int, as_catlearn: bool) -> bool:
    first_highest, lowest, weakest, as_high = 0, math.inf, 0, 0
    for category, output in enumerate(outputs):
        first_highest = category if output > outputs[first_highest] else first_highest
        weakest = 1 if output < lowest else weakest + (output == lowest)
        lowest, as_high = min(lowest, output), as_high + (output >= outputs[answer])
    return first_highest != answer or weakest > 1 if as_catlearn else as_high > 1


@lean
def _softmax(outputs: Floats, scale: float, probabilities: Floats, person: int, slot: int) -> None:
    top, total = _highest(outputs), 0.0
    for category in range(len(outputs)):
        output = outputs[category]
        strength = 1.0 if output == top else math.exp(scale * (output - top))
        probabilities[person, slot, category] = strength
        total += strength
    for category in range(len(outputs)):
        probabilities[person, slot, category] /= total


@lean
def _highest(values: Floats) -> float:
    highest = values[0]
    for index in range(1, len(values)):
        highest = max(highest, values[index])
    return float(highest)
