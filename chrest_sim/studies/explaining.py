"""Explains a theory's best model for each task: which parameters matter, and how exactly."""

import numpy as np

from chrest_sim.core.draws import PICKING_COHORT, Cohort
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.convergence import convergence
from chrest_sim.optimiser.history import Scored
from chrest_sim.optimiser.importance import Importance, importance
from chrest_sim.optimiser.near_best import NearBest, near_best
from chrest_sim.optimiser.problem import Batch
from chrest_sim.studies.picking import Picking
from chrest_sim.studies.results import Explanation, allowed_shortfall
from chrest_sim.studies.rival import Rival
from chrest_sim.studies.scoring import Scorer

DESIGN_SHARE = 5
"""The designed sample costs at most one part in this many of the theory's search."""
SCAN_SHARE = 10


def explanations_of(
    scorer: Scorer,
    rival: Rival,
    picking: Picking,
    searched: Scored,
    seed: int,
    *,
    refined: list[int],
) -> list[Explanation]:
    name, tasks, exact = rival.name, scorer.study.tasks, scorer.is_exact(rival.theory)
    size = scorer.study.spaces[name].size
    complete = size == 1 or (
        exact and size <= len(searched) and size == len(np.unique(searched.points, axis=0))
    )
    near = _near_bests(scorer, name, picking, searched)
    indices = _importances(scorer, name, searched, seed)
    found = []
    for index, (task, row) in enumerate(zip(tasks, picking.rows, strict=False)):
        fitness, se = picking.values[row, index], picking.se[row, index]
        gain = float(picking.values[picking.early, index].min(initial=np.inf) - fitness)
        allowance = 2 * se + allowed_shortfall(fitness, task.fitness.is_likelihood)
        verdict = convergence(gain, allowance, thorough=index in refined, complete=complete)
        found.append(
            Explanation(name, task.name, verdict, near[index], indices[index] if indices else None)
        )
    return found


def _importances(
    scorer: Scorer, theory: str, searched: Scored, seed: int
) -> list[Importance] | None:
    problem, size = scorer.problem, scorer.study.algorithm.participants
    spent = len(searched) if theory in problem.exact else int(searched.participants.sum()) // size
    # Every model meets the same participants, so that noise is not taken for an effect.
    return importance(
        problem.spaces[theory],
        lambda points: _fitness(scorer, theory, points, size),
        spent // DESIGN_SHARE,
        seed,
    )


def _near_bests(scorer: Scorer, theory: str, picking: Picking, searched: Scored) -> list[NearBest]:
    study, exact = scorer.study, theory in scorer.problem.exact
    fair = searched if exact else picking.finalists
    plenty = searched if exact else searched[searched.participants == searched.participants.max()]
    size = max(scorer.fresh_participants(theory) // SCAN_SHARE, study.algorithm.participants)

    def of_task(index: int) -> NearBest:
        return near_best(
            study.spaces[theory],
            picking.finalists.points[picking.rows[index]],
            (fair.points, fair.fitness[:, index]),
            (plenty.points, plenty.fitness[:, index]),
            lambda points: _fitness(scorer, theory, points, size)[:, index],
            is_likelihood=study.tasks[index].fitness.is_likelihood,
            budget=len(searched) // len(study.tasks) // 2 if exact else 0,
        )

    return list(map(of_task, range(len(study.tasks))))


def _fitness(scorer: Scorer, theory: str, points: Floats, participants: int) -> Floats:
    (scores,) = scorer.problem.score([Batch(theory, points, Cohort(PICKING_COHORT, participants))])
    return np.asarray(scores.fitness - scores.sampling_excess)
