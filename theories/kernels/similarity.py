"""The context and prototype models for whole cohorts."""

import math
from collections.abc import Sequence

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.experiment.stimuli import Stimulus
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.theories.prototype import Prototype
from chrest_sim.theories.similarity import LEAST_SHARED, SimilarityModel

SENSITIVITY, DISTANCE, SIMILARITY, GUESSING, SCALING = range(5)
# Below this a sum of similarities may have lost terms to underflow.
SMALLEST_SUM = 1e-280


def simulate_context(
    models: Sequence[SimilarityModel], schedule: Schedule
) -> tuple[Floats, Floats]:
    probabilities, response_ms = _blank(models, schedule)
    _context(*_arguments(models, schedule), probabilities)
    return probabilities, response_ms


def simulate_prototype(models: Sequence[Prototype], schedule: Schedule) -> tuple[Floats, Floats]:
    design = schedule.design
    stated = np.full((len(design.categories), len(design.attributes)), np.nan)
    for category, features in design.prototypes.items():
        stated[design.categories.index(category)] = design.encode(Stimulus(category, features))
    values = max(len(attribute.values) for attribute in design.attributes)
    probabilities, response_ms = _blank(models, schedule)
    additive = np.array([model.similarity == "additive" for model in models])
    _prototype(*_arguments(models, schedule), additive, stated, max(values, 1), probabilities)
    if any(model.memorisation for model in models):
        alike = np.unique(design.codes, axis=0, return_inverse=True)[1].ravel()
        shares = np.array([(model.memorisation, model.guessing) for model in models])
        _mix_in_memory(
            shares, alike[schedule.stimulus], schedule.feedback, schedule.column, probabilities
        )
    return probabilities, response_ms


def _blank(models: Sequence[SimilarityModel], schedule: Schedule) -> tuple[Floats, Floats]:
    probabilities, response_ms = schedule.blank_responses(len(models))
    response_ms[:] = np.array([model.response_ms for model in models])[:, None, None]
    return probabilities, response_ms


def _arguments(
    models: Sequence[SimilarityModel], schedule: Schedule
) -> tuple[Floats, Floats, Floats, Floats, Bools, Ints, Ints, Ints]:
    design = schedule.design
    rules = [
        (m.sensitivity, m.distance_exponent, m.similarity_exponent, m.guessing, m.response_scaling)
        for m in models
    ]
    return (
        np.array([model.attention(design) for model in models]),
        np.array([model.log_bias(design) for model in models]),
        np.array(rules),
        design.codes,
        design.continuous,
        schedule.stimulus,
        schedule.feedback,
        schedule.column,
    )


@compiled
def _log_similarity(
    weights: Floats,
    rule: Floats,
    additive: bool,
    continuous: Bools,
    seen: Floats,
    remembered: Floats,
) -> float:
    """NaN marks an undecided attribute, on which the difference is a half."""
    exponent, power, total = rule[DISTANCE], rule[SIMILARITY] / rule[DISTANCE], 0.0
    for index in range(len(weights)):
        difference = abs(seen[index] - remembered[index])
        if math.isnan(difference):
            difference = 0.5
        elif not continuous[index]:
            difference = min(difference, 1.0)
        total += weights[index] * (difference if exponent == 1 else difference**exponent)
    if additive:
        shared = 1 - total ** (1 / exponent)
        return math.log(shared) if shared > LEAST_SHARED else -math.inf
    return float(-rule[SENSITIVITY] * (total if power == 1 else total**power))


@compiled
def _choose(logs: Floats, log_bias: Floats, rule: Floats, probabilities: Floats) -> None:
    nearest, largest, total = logs.max(), -math.inf, 0.0
    for category in range(len(logs)):
        if logs[category] > -math.inf:
            logs[category] = rule[SCALING] * (logs[category] - nearest) + log_bias[category]
            largest = max(largest, logs[category])
    for category in range(len(logs)):
        logs[category] = 1.0 if logs[category] == largest else math.exp(logs[category] - largest)
        total += logs[category]
    for category in range(len(logs)):
        share = logs[category] / total
        probabilities[category] = rule[GUESSING] / len(logs) + (1 - rule[GUESSING]) * share


@compiled
def _context(
    weights: Floats,
    log_biases: Floats,
    rules: Floats,
    codes: Floats,
    continuous: Bools,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
    probabilities: Floats,
) -> None:
    categories, taught = probabilities.shape[3], np.zeros(len(codes), dtype=np.bool_)
    for person in range(stimulus.shape[0]):
        for trial in range(stimulus.shape[1]):
            taught[stimulus[person, trial]] |= feedback[person, trial] >= 0
    stored = np.flatnonzero(taught)
    place = np.cumsum(taught) - 1
    counts, logs = np.empty((categories, len(stored))), np.empty(categories)
    log_table, table = np.empty((len(codes), len(stored))), np.empty((len(codes), len(stored)))
    for model in range(len(weights)):
        rule, log_bias = rules[model], log_biases[model]
        for shown in range(len(codes)):
            for each in range(len(stored)):
                log_table[shown, each] = _log_similarity(
                    weights[model], rule, False, continuous, codes[shown], codes[stored[each]]
                )
                table[shown, each] = math.exp(log_table[shown, each])
        for person in range(stimulus.shape[0]):
            counts[:] = 0
            for trial in range(stimulus.shape[1]):
                shown = stimulus[person, trial]
                if column[trial] >= 0:
                    for category in range(categories):
                        total = 0.0
                        for each in range(len(stored)):
                            total += counts[category, each] * table[shown, each]
                        logs[category] = (
                            math.log(total)
                            if total > SMALLEST_SUM
                            else _log_sum(counts[category], log_table[shown])
                        )
                    _choose(logs, log_bias, rule, probabilities[model, person, column[trial]])
                if feedback[person, trial] >= 0:
                    counts[feedback[person, trial], place[shown]] += 1


@compiled
def _log_sum(counts: Floats, logs: Floats) -> float:
    nearest, total = -math.inf, 0.0
    for each in range(len(counts)):
        nearest = max(nearest, logs[each]) if counts[each] else nearest
    for each in range(len(counts)):
        total += counts[each] * math.exp(logs[each] - nearest) if counts[each] else 0.0
    return nearest + math.log(total) if total else -math.inf


@compiled
def _commonest(tallies: Floats, category: int, attribute: int) -> float:
    best, most, fewest_elsewhere = math.nan, 0.0, math.inf
    for value in range(tallies.shape[2]):
        inside = tallies[category, attribute, value]
        elsewhere = tallies[:, attribute, value].sum() - inside
        if inside > most or (inside == most and elsewhere < fewest_elsewhere):
            best, most, fewest_elsewhere = value, inside, elsewhere
        elif inside == most and elsewhere == fewest_elsewhere:
            best = math.nan
    return best


@compiled
def _prototype(
    weights: Floats,
    log_biases: Floats,
    rules: Floats,
    codes: Floats,
    continuous: Bools,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
    additive: Bools,
    stated: Floats,
    values: int,
    probabilities: Floats,
) -> None:
    categories, attributes = stated.shape
    # A nominal attribute counts each value; a continuous one keeps its sum in the first place.
    tallies = np.empty((categories, attributes, values))
    trials, logs, prototypes = np.empty(categories), np.empty(categories), stated.copy()
    for person in range(stimulus.shape[0]):
        tallies[:] = 0
        trials[:] = 0
        for trial in range(stimulus.shape[1]):
            seen = codes[stimulus[person, trial]]
            if column[trial] >= 0:
                for category in range(categories):
                    if trials[category] and math.isnan(stated[category, 0]):
                        for index in range(attributes):
                            prototypes[category, index] = (
                                tallies[category, index, 0] / trials[category]
                                if continuous[index]
                                else _commonest(tallies, category, index)
                            )
                for model in range(len(weights)):
                    weighed, rule = weights[model], rules[model]
                    for category in range(categories):
                        logs[category] = (
                            _log_similarity(
                                weighed,
                                rule,
                                additive[model],
                                continuous,
                                seen,
                                prototypes[category],
                            )
                            if trials[category]
                            else -math.inf
                        )
                    chances = probabilities[model, person, column[trial]]
                    _choose(logs, log_biases[model], rule, chances)
            category = feedback[person, trial]
            if category >= 0:
                trials[category] += 1
                for index in range(attributes):
                    if continuous[index]:
                        tallies[category, index, 0] += seen[index]
                    else:
                        tallies[category, index, int(seen[index])] += 1


@compiled
def _mix_in_memory(
    shares: Floats, stimulus: Ints, feedback: Ints, column: Ints, probabilities: Floats
) -> None:
    categories = probabilities.shape[3]
    counts = np.empty((stimulus.max() + 1, categories))
    for person in range(stimulus.shape[0]):
        counts[:] = 0
        for trial in range(stimulus.shape[1]):
            times = counts[stimulus[person, trial]]
            for model in range(len(shares) if column[trial] >= 0 and times.sum() else 0):
                share, guessing = shares[model]
                chances = probabilities[model, person, column[trial]]
                remembered = guessing / categories + (1 - guessing) * times / times.sum()
                chances[:] = (1 - share) * chances + share * remembered
            if feedback[person, trial] >= 0:
                times[feedback[person, trial]] += 1
