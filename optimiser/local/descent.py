"""One restart of CMA-ES, from random models of its own to the best that it can reach alone.

A local search is a generator, which yields what it wants scored and is sent the values. Its course
follows from its seed and those values, so it can be replayed, or run beside others.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.space import MOST_STRETCH, Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local.cma import Strategy
from chrest_sim.optimiser.problem import Batch, Problem

T = TypeVar("T")
Steps = Generator[tuple[Floats, int], Floats, T]
"""Yields points with the size of the cohort on which to score them, and is sent their values."""

MOST_DISCRETE_VALUES = 20
STARTS = 24
# Restarts differ in their first step and in their scale, since no one setting finds every valley.
FIRST_SPREADS, STRETCHES = (0.04, 0.15), (1, MOST_STRETCH)
MOST_DETERMINISTIC_STEPS = 250
STEPS_PER_GENERATION = 4
"""A deterministic theory's restarts are long but cheap, so they take several steps at a time."""
STAGES, STEPS_PER_STAGE, STOCHASTIC_SAMPLES = 3, 12, 16
FLAT_SHARE, FLAT_STEPS = 0.05, 4
"""A restart has ended once its samples agree to this share of the tolerance, so often in a row."""
NEIGHBOURS_EVERY = 8
CENTRES_AVERAGED = 6
CHECKING_SHARE = 4
"""Under noise, ends are compared on one cohort, this many times as large as a restart's largest."""
POLISH_SPREAD, POLISH_SHARE = 0.005, 0.002


@attrs.frozen(eq=False)
class Objective:
    """What a local search minimises. Its cohorts grow from the first of ``sizes`` to the second."""

    space: Space
    deterministic: bool
    tolerance: Callable[[float], float]
    sizes: tuple[int, int]

    @classmethod
    def of(cls, problem: Problem, theory: str, goal: str, sizes: tuple[int, int]) -> "Objective":
        tolerance = partial(problem.tolerance, goal)
        return cls(problem.spaces[theory], theory in problem.deterministic, tolerance, sizes)

    def schedule(self, effort: int) -> list[int]:
        """Return the size of each step's cohort. Greater effort is longer, and ends on more."""
        least, most = self.sizes
        if self.deterministic:
            return [least] * MOST_DETERMINISTIC_STEPS
        stages = range(STAGES + effort)
        return [min(least * 2**n, most) for n in stages for _ in range(STEPS_PER_STAGE)]


class Coordinates:
    """The genes that CMA-ES moves, as numbers from 0 to 1: all but choices and small integers.

    A weight may well be 0, so it moves by its root.
    """

    def __init__(self, space: Space, stretch: float = MOST_STRETCH) -> None:
        few = space.high - space.low < MOST_DISCRETE_VALUES
        self.space = space
        self.moving = ~(space.of_kind("choice") | (space.of_kind("integer") & few))
        self.size = int(self.moving.sum())
        self._weights = space.of_kind("weight")
        self._stretches = np.where(self._weights, 0, space.stretches(stretch))

    def units(self, point: Floats) -> Floats:
        units = self.space.to_unit(self.space.evened(point), self._stretches)
        return np.asarray(np.where(self._weights, np.sqrt(units), units)[self.moving])

    def points(self, units: Floats, others: Floats) -> Floats:
        """Return a point for each row of units, with the discrete genes of ``others``."""
        every = np.zeros((len(units), len(self.moving)))
        # Mirroring at the bounds leaves no flat ground outside them for the search to stray onto.
        every[:, self.moving] = 1 - np.abs(units % 2 - 1)
        moved = self.space.from_unit(np.where(self._weights, every**2, every), self._stretches)
        return self.space.repair(np.where(self.moving, moved, others) * self.space.typical)

    def neighbours(self, point: Floats) -> Floats:
        """Return every point that differs from this one in a single discrete gene."""
        places = np.arange(len(point))
        found = [
            np.where(places == place, value, point)
            for place in np.flatnonzero(~self.moving)
            for value in np.arange(self.space.low[place], self.space.high[place] + 1)
            if value != point[place]
        ]
        return np.reshape(found, (len(found), len(point)))


@attrs.frozen(eq=False)
class End:
    """Where a local search stopped. It has ``finished`` unless it was cut short."""

    point: Floats
    finished: bool


def descent(
    objective: Objective, seed: int, effort: int, most_steps: int | None = None
) -> Steps[End]:
    """Run CMA-ES from the best of some random models."""
    space, rng, schedule = objective.space, np.random.default_rng(seed), objective.schedule(effort)
    steps = most_steps or len(schedule)
    stretch = MOST_STRETCH if objective.deterministic else rng.choice(STRETCHES)
    coordinates = Coordinates(space, stretch)
    points = space.sample(STARTS, rng)
    points[::2] = coordinates.points(rng.random((STARTS // 2, coordinates.size)), points[::2])
    values = yield points, schedule[0]
    best, least = points[values.argmin()], values.min()
    if not np.isfinite(least):
        return End(best, finished=True)
    if not coordinates.size:
        return (yield from _among_neighbours(coordinates, best, schedule[-1], steps))
    spread, seed = rng.uniform(*FIRST_SPREADS), int(rng.integers(2**32))
    end = yield from downhill(objective, coordinates, best, least, spread, seed, schedule[:steps])
    return End(end.point, end.finished or len(schedule) <= steps)


def polish(objective: Objective, seed: int, best: Floats) -> Steps[End]:
    """Run CMA-ES on from a deterministic theory's best model, to a far finer tolerance."""
    fine = attrs.evolve(objective, tolerance=lambda at: POLISH_SHARE * objective.tolerance(at))
    coordinates, schedule = Coordinates(objective.space), objective.schedule(0)
    return downhill(fine, coordinates, best, np.inf, POLISH_SPREAD, seed, schedule)


def downhill(
    objective: Objective,
    coordinates: Coordinates,
    best: Floats,
    least: float,
    spread: float,
    seed: int,
    schedule: list[int],
) -> Steps[End]:
    """Run CMA-ES from a point of this value. It has finished if it ends ahead of its schedule."""
    samples = None if objective.deterministic else STOCHASTIC_SAMPLES
    covariance = spread**2 * np.eye(coordinates.size)
    strategy = Strategy(coordinates.units(best), covariance, seed, samples)
    discrete, centres, flat = best, [], 0
    for step, size in enumerate(schedule, start=1):
        points = coordinates.points(strategy.ask(), discrete)
        tries_neighbours = not coordinates.moving.all() and (flat or step % NEIGHBOURS_EVERY == 0)
        neighbours = coordinates.neighbours(points[0]) if tries_neighbours else points[:0]
        asked = np.vstack([points, neighbours])
        values = yield asked, size
        sampled, of_neighbours = values[: len(points)], values[len(points) :]
        strategy.tell(sampled)
        centres.append(strategy.mean.copy())
        if values.min() < least:
            best, least = asked[values.argmin()], values.min()
        width = float(sampled.max()) - float(sampled.min())
        flat = flat + 1 if width <= FLAT_SHARE * objective.tolerance(sampled.min()) else 0
        if of_neighbours.min(initial=np.inf) < sampled[0]:
            discrete, flat = neighbours[of_neighbours.argmin()], 0
        if flat >= FLAT_STEPS:
            break
    if not objective.deterministic:
        # Under noise the best score is a lucky one, and the centres wander about the truth.
        centre = np.mean(centres[-CENTRES_AVERAGED:], axis=0)
        best = coordinates.points(centre[None], discrete)[0]
    return End(best, finished=flat >= FLAT_STEPS)


def _among_neighbours(coordinates: Coordinates, best: Floats, size: int, steps: int) -> Steps[End]:
    """Change one gene at a time, for as long as that helps."""
    for _ in range(steps):
        points = np.vstack([best, coordinates.neighbours(best)])
        values = yield points, size
        if values.argmin() == 0:
            return End(best, finished=True)
        best = points[values.argmin()]
    return End(best, finished=False)


class Running(Generic[T]):
    """A local search that wants ``points`` scored on a cohort of ``size``, until it is over."""

    def __init__(self, steps: Steps[T]) -> None:
        self._steps, self.is_over = steps, False
        self.tell(None)

    def tell(self, values: Any) -> None:
        """Send it the values of its points or, to start it, None."""
        try:
            self.points, self.size = self._steps.send(values)
        except StopIteration as stop:
            self.result: T = stop.value
            self.is_over = True


def shared_out(searches: Sequence[Running[T]], rows: Floats) -> Iterator[tuple[Running[T], Floats]]:
    """Pair each search with its own of the rows, which are for all their points in turn."""
    ends = np.cumsum([len(each.points) for each in searches])
    return zip(searches, np.split(rows, ends[:-1]), strict=True)


def together(restarts: Sequence[Steps[T]]) -> Steps[list[T]]:
    """Step restarts at once. Each step takes the largest cohort that any of them wants."""
    going, ends = [Running(each) for each in restarts], []
    while going:
        values = yield np.vstack([each.points for each in going]), max(each.size for each in going)
        for restart, own in shared_out(going, values):
            restart.tell(own)
        ends += [each.result for each in going if each.is_over]
        going = [each for each in going if not each.is_over]
    return ends


def side_by_side(
    problem: Problem, theory: str, searches: Sequence[tuple[str, Steps[T]]], cohort: int | None
) -> list[T]:
    """Run local searches, each for a goal, so that their models are simulated together.

    None is told any value but its own goal's. Without the id of a ``cohort``, each step meets new
    participants.
    """
    goals, step = {Running(steps): goal for goal, steps in searches}, 0
    while going := [each for each in goals if not each.is_over]:
        step += 1
        by_kind: dict[tuple[int, tuple[int, ...]], list[Running[T]]] = {}
        for each in going:
            tasks = problem.scored_for(theory, goals[each])
            by_kind.setdefault((each.size, tasks), []).append(each)
        batches = [
            Batch(
                theory,
                np.vstack([each.points for each in alike]),
                Cohort(cohort or step, size),
                tasks=tasks,
            )
            for (size, tasks), alike in by_kind.items()
        ]
        for alike, scores in zip(by_kind.values(), problem.score(batches), strict=True):
            for search, fitness in shared_out(alike, scores.unbiased()):
                values = problem.goal_value(theory, fitness, goals[search])
                search.tell(np.where(np.isfinite(values), values, np.inf))
    return [each.result for each in goals]
