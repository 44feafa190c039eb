"""Fits a theory to many data sets, each blind to the others."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT, Cohort
from chrest_sim.core.errors import MAX_TASKS, InputError
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local.bounds import Limits, movable, pressures, stretched, widened
from chrest_sim.optimiser.local.descent import (
    EXACT_STEPS,
    End,
    Steps,
    Terrain,
    descent,
    side_by_side,
)
from chrest_sim.optimiser.local.surface import NUMBERS_AT_ONCE, Loss, Surface
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task

MOST_WIDENINGS = 4


@attrs.frozen(eq=False)
class Refit:
    """The best model found. It is ``whole`` unless it was cut short, or held back by a range."""

    point: Floats
    value: float
    whole: bool


def refit(
    terrain: Terrain, limits: Limits, rng: np.random.Generator, generations: int, attempts: int
) -> Steps[Refit]:
    """Take the best of some independent attempts, and try again wherever it wants more room."""
    steps, ends = generations * (EXACT_STEPS if terrain.exact else 1), list[End]()
    for _ in range(1 + MOST_WIDENINGS):
        seeds = rng.integers(2**32, size=attempts).tolist()
        ends += yield from _together([descent(terrain, seed, 1, steps) for seed in seeds])
        values = yield np.array([end.point for end in ends]), 4 * terrain.sizes[1]
        best = ends[values.argmin()]
        ends, pressed = [best], (yield from pressures(terrain, limits, best.point))
        wider = widened(terrain.space, pressed)
        if wider == terrain.space:
            break
        terrain = attrs.evolve(terrain, space=wider)
    return Refit(best.point, float(values.min()), best.finished and not pressed)


def _together(attempts: Sequence[Steps[End]]) -> Steps[list[End]]:
    """Step attempts at once. Each step takes the largest cohort that any of them wants."""
    asked, ends = {each: next(each) for each in attempts}, []
    while asked:
        points, sizes = zip(*asked.values(), strict=True)
        values = yield np.vstack(points), max(sizes)
        parts = np.split(values, np.cumsum([len(each) for each in points])[:-1])
        for attempt, own in zip(list(asked), parts, strict=True):
            try:
                asked[attempt] = attempt.send(own)
            except StopIteration as stop:
                ends.append(stop.value)
                del asked[attempt]
    return ends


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


FIRST_COHORT = 2 * CHECKING_COHORT
MODELS_PER_COHORT = 25
MOST_CELLS = 2_000
LARGEST_EXPONENT = 600


def roomy(scorer: Scorer, theory: str, doublings: int) -> Space:
    """Return a theory's space, with more room at each end that the study leaves open."""
    space = scorer.problem.spaces[theory]
    return stretched(space, movable(space, scorer.problem.limits[theory]), doublings)


def surface_of(
    scorer: Scorer,
    theory: str,
    task: int,
    space: Space,
    free: Iterable[str],
    participants: int,
    then: Callable[[Floats], Floats] = lambda outputs: outputs,
) -> Surface:
    """Under noise, each call of its ``predict`` meets new participants, so it needs emulating."""
    cohorts, names = count(FIRST_COHORT), set(free)
    step = NUMBERS_AT_ONCE // len(scorer.study.tasks[task].labels) + 1
    step = step if theory in scorer.problem.exact else min(step, MODELS_PER_COHORT)

    def predict(points: Floats) -> Floats:
        parts = np.array_split(points, len(points) // step + 1)
        return np.concatenate(
            [
                then(scorer.predict(theory, part, Cohort(next(cohorts), participants), task))
                for part in parts
                if len(part)
            ]
        )

    moves = [gene.parameter in names and gene.high > gene.low for gene in space.genes]
    return Surface(space, np.array(moves, bool), predict)


@attrs.frozen(eq=False)
class Bundles:
    """Shortens a long likelihood: each bundle of cells gives its ratio to one model's."""

    counts: Floats
    reference: Floats

    def __call__(self, outputs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            logs = self.counts * np.log(np.where(self.counts > 0, outputs / self.reference, 1))
        starts = np.arange(MOST_CELLS) * len(self.counts) // MOST_CELLS
        sums = np.add.reduceat(logs, starts, axis=1)
        return np.asarray(np.exp(np.clip(sums, -LARGEST_EXPONENT, LARGEST_EXPONENT / 4)))


def surfaces_to_sprint_on(
    scorer: Scorer, *, everywhere: bool
) -> dict[tuple[str, str], Callable[[], tuple[Surface, Loss]]]:
    """Return the fits whose first attempts are by Gauss-Newton steps, by theory and task.

    CMA-ES cannot change a whole number along with the numbers that make up for it. Nor does it
    leave the flat ground on which most models give people's times no density.
    """
    return {
        (theory, task.name): partial(_whole_surface, scorer, theory, index)
        for theory, space in scorer.problem.spaces.items()
        for index, task in enumerate(scorer.study.tasks)
        if theory in scorer.problem.exact and task.fitness.power in (0, 2) and space.genes
        if everywhere or task.measure.is_density or _mixes_whole_and_real(space)
    }


def _mixes_whole_and_real(space: Space) -> bool:
    return bool(space.of_kind("integer").any() and space.of_kind("real").any())


def _whole_surface(scorer: Scorer, theory: str, index: int) -> tuple[Surface, Loss]:
    space, task = scorer.problem.spaces[theory], scorer.study.tasks[index]
    assert task.fitness.power is not None
    surface = surface_of(scorer, theory, index, space, space.columns, 1)
    return surface, Loss(task.observed[None], task.fitness.power)
