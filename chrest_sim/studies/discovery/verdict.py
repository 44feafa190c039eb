"""Judges the found theory against its rivals, on the people who were held out."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import logsumexp

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import TOLERANCE_NATS
from chrest_sim.studies.discovery.populations import TestedPopulation
from chrest_sim.studies.inference.baselines import best_constant, likelihood_baselines
from chrest_sim.studies.inference.people_apart import people_of
from chrest_sim.studies.populations.comparing import weigh_people
from chrest_sim.studies.results.analyses import share_of_ceiling
from chrest_sim.studies.results.discoveries import FOUND, MIXTURE, HeldOutFit, HeldOutTest
from chrest_sim.studies.results.groups import select
from chrest_sim.studies.results.verdicts import LEAST_LEAD, TheoryFit, compare
from chrest_sim.tasks.task import Task


def error_of_sum(values: Floats) -> float:
    """Take a value for each person."""
    return float(values.std(ddof=1)) * math.sqrt(len(values))


def judged(
    task: Task, tested: Mapping[str, TestedPopulation], ceiling: Floats
) -> tuple[bool, HeldOutTest]:
    """Say whether the found theory beats every rival, by the rule of all other verdicts.

    It must also beat a group in which each person follows one of the rivals.
    """
    evidence = {name: np.array(each.held_out) for name, each in tested.items()}
    rivals = [name for name in tested if name != FOUND]
    rival = max(rivals, key=lambda name: evidence[name].sum())
    if len(rivals) > 1:
        shares = select(np.transpose([tested[name].searched for name in rivals])).frequency
        each = np.transpose([evidence[name] for name in rivals])
        evidence[MIXTURE] = logsumexp(each, axis=1, b=shares)
    fitness = {name: -float(each.sum()) for name, each in evidence.items()}
    fits = []
    for name in sorted(fitness, key=fitness.__getitem__):
        own = tested.get(name, tested[rival])
        fits.append(TheoryFit(task.name, name, fitness[name], own.se, convergence=own.convergence))
    weighing, baselines = weigh_people(fitness, evidence), likelihood_baselines(task)
    constant = best_constant(task, baselines) or min(baselines.values())
    leaders = compare(fits, weighing, TOLERANCE_NATS).leaders
    wins = leaders == (FOUND,) and constant - fitness[FOUND] > LEAST_LEAD

    least = -float(ceiling.sum())
    rows = (
        HeldOutFit(
            fit.theory,
            fit.fitness,
            fit.se,
            fit.fitness - fitness[FOUND],
            weighing.errors[FOUND][fit.theory],
            share_of_ceiling(fit.fitness, constant, least),
        )
        for fit in fits
    )
    gains, gaps = evidence[FOUND] - evidence[rival], ceiling - evidence[rival]
    closed = closed_se = None
    if gaps.sum() > max(error_of_sum(gaps), LEAST_LEAD):
        closed = float(gains.sum() / gaps.sum())
        closed_se = error_of_sum(gains - closed * gaps) / float(gaps.sum())
    people, trials = tuple(people_of(task)), int(task.observed.sum())
    return wins, HeldOutTest(people, trials, constant, least, tuple(rows), rival, closed, closed_se)
