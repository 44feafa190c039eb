"""Follows one real person through their trials, with simulated people as particles.

Each particle is weighed by how likely it found the person's responses so far. The weighted mean of
their probabilities is then that of the next response *given* the earlier ones, and the product of
these is an unbiased estimate of the probability of the whole sequence (Del Moral, 2004).
"""

from functools import partial

import numpy as np

from chrest_sim.core.engine.choice_of_engine import compiled_or_plain
from chrest_sim.core.engine.programs import run_loop, setups
from chrest_sim.core.engine.rating_chances import chances_of_points
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.engine.trial_loop import Said, follow_person, resample
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats, Ints

NO_RATINGS = np.zeros(0)


def follow(
    models: ModelSet,
    plan: Plan,
    said: Ints,
    seed: int,
    cohort: int,
    particles: range,
    rated: Floats = NO_RATINGS,
) -> Floats:
    """Return those probabilities, as [model, recorded trial, category].

    ``said`` holds the category that was given in each trial, or -1. No trial may be shuffled.
    With the point of the scale that was ``rated`` in each, there is one probability: that point's.
    """
    arguments = models, plan, said, seed, cohort, particles, rated
    ways = (partial(way, *arguments) for way in (follow_compiled, follow_plain))
    return compiled_or_plain(models, plan, *ways)


def _blank(models: ModelSet, plan: Plan, rated: Floats) -> Floats:
    return np.zeros((len(models), plan.columns, 1 if rated.size else len(plan.design.categories)))


def follow_compiled(
    models: ModelSet,
    plan: Plan,
    said: Ints,
    seed: int,
    cohort: int,
    particles: range,
    rated: Floats = NO_RATINGS,
) -> Floats:
    predicted = _blank(models, plan, rated)
    trials = Schedule(plan, seed=seed, cohort=cohort, participants=particles[:1]).trials
    trials = trials._replace(people=plan.keys(seed, cohort, particles))
    for rows, setup in setups(models, plan):
        part = predicted[rows]
        scale, own = plan.design.scale, models[rows]
        theirs = Said(said, rated, 0, np.zeros((3, 0)))
        if scale and rated.size:
            theirs = Said(said, rated, scale.points, own.rating_stages())
        run_loop(follow_person, own, setup, plan, len(particles), trials, theirs, part)
        predicted[rows] = part
    return predicted


def follow_plain(
    models: ModelSet,
    plan: Plan,
    said: Ints,
    seed: int,
    cohort: int,
    particles: range,
    rated: Floats = NO_RATINGS,
) -> Floats:
    predicted = _blank(models, plan, rated)
    (key,), parents = plan.keys(seed, cohort, particles[:1]), np.empty(len(particles), np.int64)
    for row, model in enumerate(models):
        runs = [
            Run(model, plan.experiment, seed=seed, cohort=cohort, participant=n) for n in particles
        ]
        weights = np.full(len(runs), 1 / len(runs))
        for trial, slot in enumerate(plan.steps["column"].tolist()):
            responses = [next(run).response for run in runs]
            if slot < 0:
                continue
            chances = np.array([each.probabilities for each in responses if each])
            if plan.design.scale and rated.size:
                means = np.array([[model.mean_rating(each)] for each in responses if each])
                chances = chances_of_points(
                    rated[trial], means, model.rating_noise, plan.design.scale.points
                )
            predicted[row, slot] = np.einsum("p,pc->c", weights, chances)
            if said[trial] >= 0:
                weights *= chances[:, said[trial]]
                if resample(weights, key, trial, parents):
                    for who in np.flatnonzero(parents != np.arange(len(runs))).tolist():
                        runs[who] = runs[parents[who]].fork(particles[who])
    return predicted
