"""Explains a theory's best model for each task: which parameters matter, and how exactly."""

from collections.abc import Callable

import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.analysis.sensitivity import Importance, NearBest, importance, near_best
from chrest_sim.optimiser.problem import Batch
from chrest_sim.optimiser.search import Scored
from chrest_sim.studies.fitting.finalists import Picking
from chrest_sim.studies.fitting.review import Review
from chrest_sim.studies.results.results import Explanation
from chrest_sim.studies.scoring.scorer import Scorer

DESIGN_SHARE = 5
"""The designed sample costs at most one part in this many of the theory's search."""
SCAN_SHARE = 10


def explanations_of(
    scorer: Scorer, theory: str, review: Review, searched: Scored, seed: int
) -> list[Explanation]:
    indices = _importances(scorer, theory, searched, seed)
    near = _near_bests(scorer, theory, review.pickings[theory], searched)
    return [
        Explanation(
            theory,
            task.name,
            fit.convergence,
            near(index) if fit.convergence.verdict == "converged" else None,
            indices[index] if indices else None,
            fit.held_back,
        )
        for index, (task, fit) in enumerate(
            zip(scorer.study.tasks, review.fits[theory], strict=True)
        )
    ]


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


def _near_bests(
    scorer: Scorer, theory: str, picking: Picking, searched: Scored
) -> Callable[[int], NearBest]:
    study, exact = scorer.study, theory in scorer.problem.exact
    fair = searched if exact else picking.finalists
    plenty = searched if exact else searched[searched.participants == _largest_usual(searched)]
    size = max(scorer.fresh_participants(theory) // SCAN_SHARE, study.algorithm.participants)

    def of_task(index: int) -> NearBest:
        return near_best(
            scorer.problem.spaces[theory],
            picking.finalists.points[picking.rows[index]],
            (fair.points, fair.fitness[:, index]),
            (plenty.points, plenty.fitness[:, index]),
            lambda points: _fitness(scorer, theory, points, size)[:, index],
            is_likelihood=study.tasks[index].fitness.is_likelihood,
            budget=len(searched) // len(study.tasks) // 2 if exact else 0,
        )

    return of_task


def _largest_usual(searched: Scored) -> int:
    """Only the ends of attempts are scored on the very largest cohort."""
    sizes, counts = np.unique(searched.participants, return_counts=True)
    return int(sizes[counts >= counts.max() / 10].max())


def _fitness(scorer: Scorer, theory: str, points: Floats, participants: int) -> Floats:
    (scores,) = scorer.problem.score(
        [Batch(theory, points, Cohort(SELECTION_COHORT, participants))]
    )
    return np.asarray(scores.fitness - scores.sampling_excess)
