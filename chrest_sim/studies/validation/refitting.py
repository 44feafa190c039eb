"""Fits a theory to many data sets, each blind to the others, as recovery and cross-validation must.

Their models are simulated together, but no refit learns anything of another's models or data.
"""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.limits import MAX_TASKS
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local_search.descent import Terrain
from chrest_sim.optimiser.local_search.lockstep import side_by_side
from chrest_sim.optimiser.local_search.refit import Refit, refit
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task

DATA_SETS_AT_ONCE = 20
LARGEST_COHORTS = {"participants": 50, "refine_participants": 400}

DataSet = Sequence[Task]


@attrs.frozen(eq=False)
class Refitter:
    """A data set's fitness is the sum over its tasks, each times its weight."""

    study: Study
    laboratory: Executor
    generations: int
    tell: Callable[[str], None]
    attempts: int = 3

    def scorer(self, data_sets: Sequence[DataSet]) -> Scorer:
        tasks = [task for each in data_sets for task in each]
        renamed = [attrs.evolve(task, name=str(number)) for number, task in enumerate(tasks)]
        return Scorer(self.study.with_data(renamed), self.laboratory)

    def refit(
        self, rival: Rival, data_sets: Sequence[DataSet], weights: Floats, first: int = 0
    ) -> list[Refit]:
        """A refit's luck follows from its number, which counts from ``first``."""
        found: list[Refit] = []
        step = max(min(DATA_SETS_AT_ONCE, MAX_TASKS // len(weights)), 1)
        while part := data_sets[len(found) : len(found) + step]:
            self.tell(f"Refitting {rival.name}: {len(found)} of {len(data_sets)} data sets done")
            spaces = [self.study.space(rival, each) for each in part]
            problem = _summed(self.scorer(part).problem, weights)
            found += self._refits(rival.name, problem, spaces, first + len(found))
        return found

    def _refits(self, theory: str, problem: Problem, spaces: list[Space], done: int) -> list[Refit]:
        own = attrs.asdict(self.study.algorithm)
        least, most = (min(size, own.get(key, size)) for key, size in LARGEST_COHORTS.items())
        searches = []
        for number, (goal, space) in enumerate(zip(problem.tasks, spaces, strict=True), start=done):
            terrain = Terrain.of(problem, theory, goal, (min(least, most), most))
            rng = np.random.default_rng([number, self.laboratory.seed])
            limits, terrain = problem.limits[theory], attrs.evolve(terrain, space=space)
            searches.append((goal, refit(terrain, limits, rng, self.generations, self.attempts)))
        found = side_by_side(problem, theory, searches, None)
        if not all(np.isfinite(each.value) for each in found):
            raise InputError(f"No {theory} model had a finite fitness. Check its responses.")
        return found


def _summed(problem: Problem, weights: Floats) -> Problem:
    def total(values: Floats) -> Floats:
        return np.asarray((values.reshape(len(values), -1, len(weights)) * weights).sum(axis=2))

    def score(batches: Sequence[Batch]) -> list[Scores]:
        return [Scores(total(s.fitness), total(s.sampling_excess)) for s in problem.score(batches)]

    return attrs.evolve(
        problem,
        tasks=problem.tasks[:: len(weights)],
        scales=total(problem.scales[None])[0],
        score=score,
        targets=(),
        likelihoods=problem.likelihoods if (weights == 1).all() else frozenset(),
    )
