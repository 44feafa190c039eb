"""Hand-written equals of theories, kept only where they are at least twice as fast.

Learners run side by side in lanes, so that every inner loop vectorises.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import called, compiled, inlined
from chrest_sim.core.compiler.compiled_draws import START, at, uniform
from chrest_sim.core.compiler.records import unowned
from chrest_sim.core.experiment.schedule import Schedule, Trials
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.arithmetic import bounded, decay, raised
from chrest_sim.theories.input_units import all_inputs, exemplar_table


def simulate_perceptron(models: ModelSet, schedule: Schedule, probabilities: Floats) -> None:
    """A lane is a model. They are in falling order of their chance of learning, so those that
    learn on a trial come first."""
    design, known = schedule.plan.design, schedule.plan.prepared
    numbers, settings = models.numbers(design), np.empty((3, len(models)))
    for index, name in enumerate(("theta", "eta", "learning_probability")):
        settings[index] = numbers[name]
    if all_inputs not in known:
        known[all_inputs] = all_inputs(design)
    rows = np.argsort(-settings[2], kind="stable")
    _perceptron(
        rows, settings.take(rows, axis=1), known[all_inputs], schedule.trials, probabilities
    )


@compiled
def _perceptron(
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
                    so_far = total[model] if attribute else 0.0
                    total[model] = so_far + weights[attribute, model] * seen
            for model in range(needed if step.column >= 0 else 0):
                said = int(total[model] <= theta[model])
                probabilities[rows[model], who, step.column, said] = 1.0
            target = 1.0 - step.feedback
            for model in range(learners):
                total[model] = eta[model] * (target - (1.0 if total[model] > theta[model] else 0.0))
            for attribute in range(attributes if learners else 0):
                seen = active[step.stimulus, attribute]
                for model in range(learners):
                    weights[attribute, model] += total[model] * seen


LANES = 128
# A learner's trials are neighbours in memory, but lanes are not. So they are copied in bunches.
BUNCH = 16
SPECIFICITY, ASSOCIATION, ATTENTION, ABSENT, SCALE, NOISE = range(6)
RATES = (
    *("specificity", "association_learning_rate", "attention_learning_rate"),
    *("absent_target", "choice_scale", "background_noise"),
)
FORM = "distance_exponent", "similarity_exponent", "choice_rule", "normalise_attention"

inlined(bounded), inlined(decay), inlined(raised)


class Lanes(NamedTuple):
    """ALCOVE's state and workspace. Each array has a last axis of lanes."""

    rates: Floats
    attention: Floats
    weights: Floats
    activity: Floats
    outputs: Floats
    steps: Floats
    spare: Floats


def _lanes(*shape: int) -> Floats:
    """Return zeros with a last axis of lanes, placed so that no vector spans two cache lines."""
    block = np.zeros(math.prod(shape) * LANES + 8)
    first = -block.ctypes.data // 8 % 8
    return block[first : first + len(block) - 8].reshape(*shape, LANES)


def simulate_alcove(models: ModelSet, schedule: Schedule, probabilities: Floats) -> None:
    """A lane is one participant under one model, so a replay fills the lanes with models."""
    design, every = schedule.plan.design, np.zeros(len(models))
    numbers, table = models.numbers(design), exemplar_table(design)
    rates, forms = (np.column_stack([every + numbers[n] for n in names]) for names in (RATES, FORM))
    attention = every[:, None] + numbers["initial_attention"]
    tables = rates, attention, table["exemplars"], design.codes, table["widest"], probabilities
    (nodes, attributes), categories = table["exemplars"].shape, len(design.categories)
    state = _lanes(len(RATES)), _lanes(attributes), _lanes(nodes, categories)
    lanes = Lanes(*state, _lanes(nodes), _lanes(categories), _lanes(attributes), _lanes())
    bunch = _lanes(BUNCH, attributes), _lanes(BUNCH), _lanes(BUNCH, categories)
    for form in set(map(tuple, forms.tolist())):
        rows = np.flatnonzero((forms == form).all(axis=1))
        _alcove(rows, form, schedule.trials.steps, (tables, lanes, bunch))


@compiled
def _alcove(rows: Ints, form: tuple[float, ...], plan: Any, arrays: Any) -> None:
    r, q, is_softmax, normalises = form[0], form[1], form[2] == 0, form[3] == 1
    tables, lanes, (seen, taught, chances) = unowned(arrays)
    rates, attention, nodes, codes, widest, probabilities = tables
    (people, trials), categories, attributes = plan.shape, probabilities.shape[3], len(widest)
    for first in range(0, len(rows) * people, LANES):
        used = min(LANES, len(rows) * people - first)
        for lane in range(used):
            model = rows[(first + lane) // people]
            for index in range(len(lanes.rates)):
                lanes.rates[index, lane] = rates[model, index]
            for index in range(attributes):
                lanes.attention[index, lane] = attention[model, index]
        if normalises:
            _normalise(lanes.attention, lanes.spare)
        lanes.weights[:] = 0
        for start in range(0, trials, BUNCH):
            count = min(BUNCH, trials - start)
            for lane in range(used):
                person = (first + lane) % people
                for step in range(count):
                    shown = plan[person, start + step].stimulus
                    taught[step, lane] = plan[person, start + step].feedback
                    for attribute in range(attributes):
                        seen[step, attribute, lane] = codes[shown, attribute]
            for step in range(count):
                _look(lanes, nodes, widest, seen[step], r, q)
                if plan[0, start + step].column >= 0:
                    _respond(lanes, is_softmax, chances[step])
                _learn(lanes, nodes, widest, seen[step], taught[step])
                _attend(lanes, normalises, taught[step])
            for lane in range(used):
                own = probabilities[rows[(first + lane) // people], (first + lane) % people]
                for step in range(count):
                    column = plan[0, start + step].column
                    for category in range(categories if column >= 0 else 0):
                        own[column, category] = chances[step, category, lane]


@called
def _look(lanes: Lanes, nodes: Floats, widest: Floats, seen: Floats, r: float, q: float) -> None:
    """The common exponents have loops of their own, as one that may call pow cannot vectorise."""
    rates, attention, weights = lanes.rates, lanes.attention, lanes.weights
    activity, outputs = lanes.activity, lanes.outputs
    for node in range(len(nodes)):
        for index in range(len(widest)):
            place, most = nodes[node, index], widest[index]
            if r == 1 or r == 2:
                for lane in range(LANES):
                    gap = min(abs(place - seen[index, lane]), most)
                    part = attention[index, lane] * (gap if r == 1 else gap * gap)
                    activity[node, lane] = activity[node, lane] + part if index else part
            else:
                for lane in range(LANES):
                    gap = min(abs(place - seen[index, lane]), most)
                    part = attention[index, lane] * raised(gap, r)
                    activity[node, lane] = activity[node, lane] + part if index else part
        if q / r == 0.5:
            for lane in range(LANES):
                activity[node, lane] = np.sqrt(activity[node, lane])
        elif q / r != 1:
            for lane in range(LANES):
                activity[node, lane] = raised(activity[node, lane], q / r)
        for lane in range(LANES):
            activity[node, lane] = decay(rates[SPECIFICITY, lane] * activity[node, lane])
    for category in range(len(outputs)):
        for lane in range(LANES):
            outputs[category, lane] = 0.0
        for node in range(len(nodes)):
            for lane in range(LANES):
                outputs[category, lane] += weights[node, category, lane] * activity[node, lane]


@called
def _respond(lanes: Lanes, is_softmax: bool, chances: Floats) -> None:
    rates, outputs, top = lanes.rates, lanes.outputs, lanes.spare
    for lane in range(LANES):
        top[lane] = outputs[0, lane]
    for category in range(1, len(outputs)):
        for lane in range(LANES):
            top[lane] = max(top[lane], outputs[category, lane])
    for category in range(len(outputs)):
        if is_softmax:
            for lane in range(LANES):
                behind = top[lane] - outputs[category, lane]
                chances[category, lane] = decay(rates[SCALE, lane] * behind)
        else:
            for lane in range(LANES):
                chances[category, lane] = max(outputs[category, lane], 0.0) + rates[NOISE, lane]
    _normalise(chances, lanes.spare)


@called
def _learn(lanes: Lanes, nodes: Floats, widest: Floats, seen: Floats, answers: Floats) -> None:
    """Turn the outputs into errors, change the weights, and sum each attribute's blame."""
    rates, weights, activity = lanes.rates, lanes.weights, lanes.activity
    errors, steps, blame = lanes.outputs, lanes.steps, lanes.spare
    for category in range(len(errors)):
        for lane in range(LANES):
            output, answer = errors[category, lane], answers[lane]
            if_right, if_wrong = max(1 - output, 0.0), min(rates[ABSENT, lane] - output, 0.0)
            error = if_right if answer == category else if_wrong
            errors[category, lane] = bounded(error) if answer >= 0 else 0.0
    for index in range(len(widest)):
        for lane in range(LANES):
            steps[index, lane] = 0.0
    for node in range(len(nodes)):
        for category in range(len(errors)):
            for lane in range(LANES):
                weight, error = weights[node, category, lane], errors[category, lane]
                blame[lane] = (blame[lane] if category else 0.0) + error * weight
                step = rates[ASSOCIATION, lane] * error * activity[node, lane]
                weights[node, category, lane] = weight + step
        for index in range(len(widest)):
            place, most = nodes[node, index], widest[index]
            for lane in range(LANES):
                gap = min(abs(place - seen[index, lane]), most)
                steps[index, lane] += blame[lane] * activity[node, lane] * gap


@called
def _attend(lanes: Lanes, normalises: bool, answers: Floats) -> None:
    rates, attention, steps, total = lanes.rates, lanes.attention, lanes.steps, lanes.spare
    for index in range(len(steps)):
        for lane in range(LANES):
            steps[index, lane] *= -rates[ATTENTION, lane] * rates[SPECIFICITY, lane]
    _add_up(steps if normalises else steps[:0], total)
    for index in range(len(steps)):
        for lane in range(LANES):
            step = steps[index, lane] - total[lane] / len(steps)
            steps[index, lane] = bounded(max(attention[index, lane] + step, 0.0))
    if normalises:
        _normalise(steps, total)
    for index in range(len(steps)):
        for lane in range(LANES):
            moved, before = steps[index, lane], attention[index, lane]
            attention[index, lane] = moved if answers[lane] >= 0 else before


@called
def _normalise(parts: Floats, total: Floats) -> None:
    _add_up(parts, total)
    for part in range(len(parts)):
        for lane in range(LANES):
            share = parts[part, lane] / total[lane]
            parts[part, lane] = share if total[lane] else 1 / len(parts)


@called
def _add_up(parts: Floats, total: Floats) -> None:
    for lane in range(LANES):
        total[lane] = 0.0
    for part in range(len(parts)):
        for lane in range(LANES):
            total[lane] += parts[part, lane]
