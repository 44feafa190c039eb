"""Fits a theory to many data sets, each blind to the others.

A :class:`Refitter` does so by restarts of CMA-ES, which suit any fitness. Where that is a
likelihood or a sum of errors, Gauss-Newton steps on a :class:`Surface` are far quicker.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import count

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT, REPORTING_COHORT, Cohort
from chrest_sim.core.errors import MAX_TASKS, InputError
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local.bounds import stretched
from chrest_sim.optimiser.local.descent import Objective, side_by_side
from chrest_sim.optimiser.local.refits import Refit, best_of_restarts
from chrest_sim.optimiser.local.surface import NUMBERS_AT_ONCE, Loss, Surface
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.inference.simulated_data import needs_stand_ins
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.simulation_plan import Evaluation
from chrest_sim.tasks.task import Task

DATA_SETS_AT_ONCE = 20
LARGEST_COHORTS = {"participants": 50, "refine_participants": 400}
FIRST_COHORT = 2 * CHECKING_COHORT
MODELS_PER_COHORT = 25
DETERMINISTIC_DOUBLINGS, STOCHASTIC_DOUBLINGS = 4, 1
"""How far a surface may pass the ranges that were searched."""


@attrs.frozen(eq=False)
class Refitter:
    """A data set is some tasks. Its fitness is their sum, each times its weight."""

    study: Study
    executor: Executor
    generations: int
    tell: Callable[[str], None]
    restarts: int = 3

    def scorer(self, tasks: Sequence[Task]) -> Scorer:
        renamed = [attrs.evolve(task, name=str(number)) for number, task in enumerate(tasks)]
        return Scorer(self.study.with_data(renamed), self.executor)

    def refit(
        self,
        rival: Rival,
        data_sets: Sequence[Sequence[Task]],
        weights: Sequence[float] = (1.0,),
        first: int = 0,
    ) -> list[Refit]:
        """A refit's random numbers follow from its own number, which counts from ``first``."""
        settings, theory = attrs.asdict(self.study.algorithm), rival.name
        least, most = (min(size, settings.get(key, size)) for key, size in LARGEST_COHORTS.items())
        step = max(min(DATA_SETS_AT_ONCE, MAX_TASKS // len(weights)), 1)
        # Data sets with stand-ins each have an experiment of their own, under the same name.
        step = 1 if any(needs_stand_ins(task, self.study) for task in data_sets[0]) else step
        found: list[Refit] = []
        while part := data_sets[len(found) : len(found) + step]:
            self.tell(f"Refitting {theory}: {len(found)} of {len(data_sets)} done")
            problem = _summed(self.scorer([t for each in part for t in each]).problem, weights)
            limits, searches = problem.limits[theory], []
            for row, goal in enumerate(problem.tasks):
                own = problem.with_spaces({theory: self.study.space(rival, part[row])})
                objective = Objective.of(own, theory, goal, (min(least, most), most))
                rng = np.random.default_rng([first + len(found) + row, self.executor.seed])
                search = best_of_restarts(objective, limits, rng, self.generations, self.restarts)
                searches.append((goal, search))
            found += side_by_side(problem, theory, searches, None)
            if not all(np.isfinite(each.value) for each in found):
                raise InputError(f"No {theory} model had a finite fitness. Check its responses.")
        return found

    def evaluate(self, theory: str, refit: Refit, task: Task) -> Evaluation:
        """Score a refitted model on a task, with fresh participants."""
        scorer = self.scorer([task])
        cohort = Cohort(REPORTING_COHORT, scorer.fresh_participants(theory))
        return scorer.evaluate(scorer.models(theory, refit.point[None]), cohort)


def _summed(problem: Problem, weights: Sequence[float]) -> Problem:
    """Return the problem with each data set's tasks as one."""

    def total(values: Floats) -> Floats:
        return np.asarray((values.reshape(len(values), -1, len(weights)) * weights).sum(axis=2))

    def score(batches: Sequence[Batch]) -> list[Scores]:
        whole = [attrs.evolve(batch, tasks=None) for batch in batches]
        return [Scores(total(s.fitness), total(s.sampling_excess)) for s in problem.score(whole)]

    return attrs.evolve(
        problem,
        tasks=problem.tasks[:: len(weights)],
        scales=total(problem.scales[None])[0],
        score=score,
        targets=(),
        smooth={},
        experiments={},
        skipped={},
        likelihoods=problem.likelihoods if set(weights) == {1} else frozenset(),
    )


def predictions_at(
    scorer: Scorer, theory: str, points: Floats, cohort: Cohort, task: int = 0
) -> Floats:
    """Return one task's predictions as [model, cell], with NaN for a model that raises."""
    models = scorer.models(theory, points)
    return scorer.evaluate(models, cohort, [task], detail="predictions").predictions[0]


def wider_space(scorer: Scorer, theory: str) -> Space:
    """Return a theory's space, with more room at each end that the study leaves open."""
    problem = scorer.problem
    doublings = DETERMINISTIC_DOUBLINGS if theory in problem.deterministic else STOCHASTIC_DOUBLINGS
    return stretched(problem.spaces[theory], problem.limits[theory], doublings)


def surface_of(
    scorer: Scorer,
    theory: str,
    task: int,
    space: Space,
    free: Collection[str],
    participants: int,
    then: Callable[[Floats], Floats] = lambda outputs: outputs,
) -> Surface:
    """A stochastic theory's surface meets new participants at each call, so it needs emulating."""
    cohorts = (Cohort(number, participants) for number in count(FIRST_COHORT))
    step = NUMBERS_AT_ONCE // len(scorer.study.tasks[task].labels) + 1
    step = step if theory in scorer.problem.deterministic else min(step, MODELS_PER_COHORT)

    def predict(points: Floats) -> Floats:
        parts = filter(len, np.array_split(points, len(points) // step + 1))
        outputs = (predictions_at(scorer, theory, part, next(cohorts), task) for part in parts)
        return np.concatenate(list(map(then, outputs)))

    moves = [gene.parameter in free and gene.high > gene.low for gene in space.genes]
    return Surface(space, np.array(moves, bool), predict)


def loss_of(task: Task, data: Floats) -> Loss:
    """Return a task's fitness, which must have a power, for data as [data set, cell]."""
    assert task.fitness.power is not None
    return Loss(data, task.fitness.power)
