"""Fits a theory to many data sets at once, each by itself, as recovery and cross-validation must.

The data sets are the tasks of one search, so that every simulation serves them all.
"""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import PICKING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.algorithms.ndsga import Ndsga
from chrest_sim.optimiser.driver import unarchived
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.laboratory import Laboratory
from chrest_sim.studies.scoring import Scorer
from chrest_sim.studies.study import Study
from chrest_sim.tasks.task import Task

DATA_SETS_AT_ONCE = 20
LARGEST_SEARCH = {"population": 20, "participants": 50, "refine_participants": 400}
PICKING_SHARE = 10

DataSet = Sequence[Task]


@attrs.frozen(eq=False)
class Refitter:
    """A data set's fitness is the sum over its tasks, each times its weight."""

    study: Study
    laboratory: Laboratory
    generations: int
    tell: Callable[[str], None]

    def scorer(self, data_sets: Sequence[DataSet]) -> Scorer:
        tasks = [task for each in data_sets for task in each]
        renamed = [attrs.evolve(task, name=str(number)) for number, task in enumerate(tasks)]
        return Scorer(self.study.with_data(renamed), self.laboratory)

    def refit(self, theory: str, data_sets: Sequence[DataSet], weights: Floats) -> Floats:
        """Return the theory's best point for each data set."""
        parts, done = [], 0
        for rows in np.array_split(range(len(data_sets)), -(-len(data_sets) // DATA_SETS_AT_ONCE)):
            self.tell(f"Refitting {theory}: {done} of {len(data_sets)} data sets done")
            parts.append(self._best(theory, self.scorer([data_sets[row] for row in rows]), weights))
            done += len(rows)
        return np.vstack(parts)

    def _best(self, theory: str, scorer: Scorer, weights: Floats) -> Floats:
        problem = _summed(scorer.problem, theory, weights)
        own = attrs.asdict(self.study.algorithm)
        sizes: Json = {key: min(most, own.get(key, most)) for key, most in LARGEST_SEARCH.items()}
        algorithm = Ndsga(**sizes)
        *_, search = unarchived(algorithm, problem, self.laboratory.seed, self.generations)
        favourites = search.evaluator.history.find(theory, search.favourites(theory))
        points = np.unique(favourites.points, axis=0)
        size = max(scorer.fresh_participants(theory) // PICKING_SHARE, algorithm.participants)
        (scores,) = problem.score([Batch(theory, points, Cohort(PICKING_COHORT, size))])
        fitness = np.nan_to_num(scores.fitness - scores.sampling_excess, nan=np.inf, posinf=np.inf)
        if not np.isfinite(fitness.min(axis=0)).all():
            raise InputError(f"No {theory} model had a finite fitness. Check its responses.")
        return np.asarray(points[fitness.argmin(axis=0)])


def _summed(problem: Problem, theory: str, weights: Floats) -> Problem:
    def total(values: Floats) -> Floats:
        return np.asarray((values.reshape(len(values), -1, len(weights)) * weights).sum(axis=2))

    def score(batches: Sequence[Batch]) -> list[Scores]:
        return [Scores(total(s.fitness), total(s.sampling_excess)) for s in problem.score(batches)]

    names, spaces = problem.tasks[:: len(weights)], {theory: problem.spaces[theory]}
    return Problem(spaces, names, total(problem.scales[None])[0], score, problem.exact)
