"""Follows one real person through their trials, with simulated people as particles.

Each particle is weighed by how likely it found the person's responses so far. The weighted mean of
their probabilities is then that of the next response *given* the earlier ones, and the product of
these is an unbiased estimate of the probability of the whole sequence (Del Moral, 2004).
"""

from functools import partial

import numpy as np

from chrest_sim.core.engine.choice_of_engine import compiled_or_plain
from chrest_sim.core.engine.programs import run_loop, setups
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.engine.trial_loop import follow_person, resample
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats, Ints


def follow(
    models: ModelSet, plan: Plan, said: Ints, seed: int, cohort: int, particles: range
) -> Floats:
    """Return those probabilities, as [model, recorded trial, category].

    ``said`` holds the category that was given in each trial, or -1. No trial may be shuffled.
    """
    arguments = models, plan, said, seed, cohort, particles
    ways = (partial(way, *arguments) for way in (follow_compiled, follow_plain))
    return compiled_or_plain(models, plan, *ways)


def follow_compiled(
    models: ModelSet, plan: Plan, said: Ints, seed: int, cohort: int, particles: range
) -> Floats:
    predicted = np.zeros((len(models), plan.columns, len(plan.design.categories)))
    trials = Schedule(plan, seed=seed, cohort=cohort, participants=particles[:1]).trials
    trials = trials._replace(people=plan.keys(seed, cohort, particles))
    for rows, setup in setups(models, plan):
        part = predicted[rows]
        run_loop(follow_person, models[rows], setup, plan, len(particles), trials, said, part)
        predicted[rows] = part
    return predicted


def follow_plain(
    models: ModelSet, plan: Plan, said: Ints, seed: int, cohort: int, particles: range
) -> Floats:
    predicted = np.zeros((len(models), plan.columns, len(plan.design.categories)))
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
            predicted[row, slot] = np.einsum("p,pc->c", weights, chances)
            if said[trial] >= 0:
                weights *= chances[:, said[trial]]
                if resample(weights, key, trial, parents):
                    for who in np.flatnonzero(parents != np.arange(len(runs))).tolist():
                        runs[who] = runs[parents[who]].fork(particles[who])
    return predicted
