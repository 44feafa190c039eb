"""The context and prototype models for whole cohorts.

What a participant has counted does not depend on the model, so it is counted once for all models.
"""

import math
from collections.abc import Sequence

import numpy as np

from chrest_sim.core.compiled import compiled
from chrest_sim.core.schedule import Schedule
from chrest_sim.core.stimuli import Stimulus
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.theories.similarity import SimilarityModel


def simulate_context(
    models: Sequence[SimilarityModel], schedule: Schedule
) -> tuple[Floats, Floats]:
    probabilities, response_ms = _blank(models, schedule)
    _context(*_arguments(models, schedule), probabilities)
    return probabilities, response_ms


def simulate_prototype(
    models: Sequence[SimilarityModel], schedule: Schedule
) -> tuple[Floats, Floats]:
    design = schedule.design
    stated = np.full((len(design.categories), len(design.attributes)), np.nan)
    for category, features in design.prototypes.items():
        stated[design.categories.index(category)] = design.encode(Stimulus(category, features))
    values = max(len(attribute.values) for attribute in design.attributes)
    probabilities, response_ms = _blank(models, schedule)
    _prototype(*_arguments(models, schedule), stated, max(values, 1), probabilities)
    return probabilities, response_ms


def _blank(models: Sequence[SimilarityModel], schedule: Schedule) -> tuple[Floats, Floats]:
    probabilities, response_ms = schedule.blank_responses(len(models))
    response_ms[:] = np.array([model.response_ms for model in models])[:, None, None]
    return probabilities, response_ms


def _arguments(
    models: Sequence[SimilarityModel], schedule: Schedule
) -> tuple[Floats, Floats, Floats, Bools, Ints, Ints, Ints]:
    design = schedule.design
    sensitivity = np.array([[model.sensitivity] for model in models])
    return (
        sensitivity * np.array([model.attention(design) for model in models]),
        np.array([(model.guessing, model.response_scaling) for model in models]),
        design.codes,
        design.continuous,
        schedule.stimulus,
        schedule.feedback,
        schedule.column,
    )


@compiled
def _log_similarity(slopes: Floats, continuous: Bools, seen: Floats, remembered: Floats) -> float:
    """NaN marks an undecided attribute, on which the difference is a half."""
    total = 0.0
    for index in range(len(slopes)):
        difference = abs(seen[index] - remembered[index])
        if math.isnan(difference):
            difference = 0.5
        elif not continuous[index]:
            difference = min(difference, 1.0)
        total -= slopes[index] * difference
    return total


@compiled
def _choose(logs: Floats, rule: Floats, probabilities: Floats) -> None:
    guessing, scaling = rule
    largest = logs.max()
    if largest == -math.inf:
        probabilities[:] = 1 / len(logs)
        return
    for category in range(len(logs)):
        if logs[category] > -math.inf:
            probabilities[category] = math.exp(scaling * (logs[category] - largest))
    share = (1 - guessing) / probabilities.sum()
    for category in range(len(logs)):
        probabilities[category] = guessing / len(logs) + share * probabilities[category]


@compiled
def _context(
    slopes: Floats,
    rules: Floats,
    codes: Floats,
    continuous: Bools,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
    probabilities: Floats,
) -> None:
    categories = probabilities.shape[3]
    counts = np.empty((categories, len(codes)))
    logs, each = np.empty(categories), np.empty(len(codes))
    for person in range(stimulus.shape[0]):
        counts[:] = 0
        for trial in range(stimulus.shape[1]):
            shown = stimulus[person, trial]
            for model in range(len(slopes) if column[trial] >= 0 else 0):
                for category in range(categories):
                    nearest, total = -math.inf, 0.0
                    for stored in range(len(codes)):
                        if counts[category, stored]:
                            each[stored] = _log_similarity(
                                slopes[model], continuous, codes[shown], codes[stored]
                            )
                            nearest = max(nearest, each[stored])
                    for stored in range(len(codes)):
                        if counts[category, stored]:
                            total += counts[category, stored] * math.exp(each[stored] - nearest)
                    logs[category] = nearest + math.log(total) if total else -math.inf
                _choose(logs, rules[model], probabilities[model, person, column[trial]])
            if feedback[person, trial] >= 0:
                counts[feedback[person, trial], shown] += 1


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
    slopes: Floats,
    rules: Floats,
    codes: Floats,
    continuous: Bools,
    stimulus: Ints,
    feedback: Ints,
    column: Ints,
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
                for model in range(len(slopes)):
                    for category in range(categories):
                        logs[category] = (
                            _log_similarity(slopes[model], continuous, seen, prototypes[category])
                            if trials[category]
                            else -math.inf
                        )
                    _choose(logs, rules[model], probabilities[model, person, column[trial]])
            category = feedback[person, trial]
            if category >= 0:
                trials[category] += 1
                for index in range(attributes):
                    if continuous[index]:
                        tallies[category, index, 0] += seen[index]
                    else:
                        tallies[category, index, int(seen[index])] += 1
