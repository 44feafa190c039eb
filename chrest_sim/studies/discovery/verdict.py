"""Judges the found theory against its rivals, on the people who were held out."""

from collections.abc import Mapping

import attrs
import numpy as np
from scipy.special import logsumexp

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import TOLERANCE_NATS
from chrest_sim.studies.discovery.populations import TestedPopulation
from chrest_sim.studies.inference.baselines import best_constant, likelihood_baselines
from chrest_sim.studies.inference.people_apart import people_of
from chrest_sim.studies.populations.comparing import error_of_sum, weigh_people
from chrest_sim.studies.results.analyses import share_of_ceiling
from chrest_sim.studies.results.discoveries import FOUND, HeldOutFit, HeldOutTest
from chrest_sim.studies.results.groups import select
from chrest_sim.studies.results.verdicts import LEAST_LEAD, TheoryFit, compare
from chrest_sim.tasks.task import Task

MIXTURE = "a mixture of the rivals"


def judged(
    task: Task,
    tested: Mapping[str, TestedPopulation],
    controls: Mapping[str, TestedPopulation],
    ceiling: Floats,
) -> tuple[bool, HeldOutTest]:
    """Say whether the found theory beats every rival and control, by the rule of all verdicts."""
    rivals = {name: each for name, each in tested.items() if name != FOUND}
    rival = max(rivals, key=lambda name: sum(rivals[name].held_out))
    everyone = {**tested, **controls}
    if len(rivals) > 1:
        everyone[MIXTURE] = attrs.evolve(tested[rival], held_out=_mixed(list(rivals.values())))
    evidence = {name: np.array(each.held_out) for name, each in everyone.items()}
    fitness = {name: -float(each.sum()) for name, each in evidence.items()}
    fits = [
        TheoryFit(task.name, name, fitness[name], own.se, convergence=own.convergence)
        for name, own in sorted(everyone.items(), key=lambda pair: fitness[pair[0]])
    ]
    weighing, baselines = weigh_people(fitness, evidence), likelihood_baselines(task)
    constant = best_constant(task, baselines) or min(baselines.values())
    leaders = compare(fits, weighing, TOLERANCE_NATS).leaders
    wins = leaders == (FOUND,) and constant - fitness[FOUND] > LEAST_LEAD

    least = -float(ceiling.sum())
    rows = [
        HeldOutFit(
            fit.theory,
            fit.fitness,
            fit.se,
            fit.fitness - fitness[FOUND],
            weighing.errors[FOUND][fit.theory],
            share_of_ceiling(fit.fitness, constant, least),
        )
        for fit in fits
    ]
    gains, gaps = evidence[FOUND] - evidence[rival], ceiling - evidence[rival]
    closed = closed_se = None
    if gaps.sum() > max(weighing.critical * error_of_sum(gaps), LEAST_LEAD):
        closed = float(gains.sum() / gaps.sum())
        closed_se = error_of_sum(gains - closed * gaps) / float(gaps.sum())
    return wins, HeldOutTest(
        people=tuple(people_of(task)),
        trials=int(task.observed.sum()),
        constant=constant,
        ceiling=least,
        theories=tuple(each for each in rows if each.theory in tested),
        controls=tuple(each for each in rows if each.theory not in tested),
        rival=rival,
        gap_closed=closed,
        gap_closed_se=closed_se,
    )


def _mixed(rivals: list[TestedPopulation]) -> list[float]:
    """Return the held-out people's evidence if each follows one rival, as the searched ones do."""
    shares = select(np.transpose([each.searched for each in rivals])).frequency
    evidence = np.transpose([each.held_out for each in rivals])
    return list(logsumexp(evidence, axis=1, b=shares))
