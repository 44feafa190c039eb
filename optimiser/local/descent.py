"""One restart of CMA-ES, from random models of its own to the best that it can reach."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from itertools import count
from typing import TypeVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats
from chrest_sim.optimiser.local.cma import Strategy
from chrest_sim.optimiser.problem import Batch, Problem

MOST_DISCRETE_VALUES = 20
MOST_STRETCH = 200


def discrete(space: Space) -> Bools:
    """Mark the genes that have no neighbourhood to search: choices, and small integers."""
    few = space.high - space.low < MOST_DISCRETE_VALUES
    return space.of_kind("choice") | (space.of_kind("integer") & few)


def stretches(space: Space, most: float = MOST_STRETCH) -> Floats:
    """Return s for each gene's scale, ln(1 + s x). Next to none makes that linear."""
    width = np.maximum(space.high - space.low, 1e-300)
    finest = width / (most * space.spread)
    return np.where(space.linear, 1e-6, width / np.maximum(space.low, finest))


class Scaling:
    """Turns the genes that an attempt moves into numbers from 0 to 1, and back.

    The scale is logarithmic, so a small rate gets small steps, and a valley along which a product
    stays the same is straight. But times add up, so theirs is linear, as is that of a range that
    reaches below 0. A weight may well be 0, so it moves by its root.
    """

    def __init__(self, space: Space, stretch: float = MOST_STRETCH) -> None:
        self.space, self.moving = space, ~discrete(space)
        self._low, self._width = space.low[self.moving], (space.high - space.low)[self.moving]
        self._weights = space.of_kind("weight")[self.moving]
        self._stretch = stretches(space, stretch)[self.moving]

    def units(self, points: Floats) -> Floats:
        shares = (self.space.evened(points)[..., self.moving] - self._low) / self._width
        logarithms = np.log1p(self._stretch * shares) / np.log1p(self._stretch)
        return np.where(self._weights, np.sqrt(shares), logarithms)

    def points(self, units: Floats, others: Floats) -> Floats:
        """Return a point for each row of units, with the discrete genes of ``others``."""
        # Mirroring at the bounds leaves no flat ground outside them for the search to stray onto.
        units = 1 - np.abs(units % 2 - 1)
        shares = np.expm1(units * np.log1p(self._stretch)) / self._stretch
        points = np.zeros((len(units), 1)) + others
        points[:, self.moving] = self._low + np.where(self._weights, units**2, shares) * self._width
        return self.space.repair(points * self.space.typical)


class Attempt:
    """Discrete genes keep the values that they have in ``start``."""

    def __init__(
        self,
        scaling: Scaling,
        start: Floats,
        covariance: Floats,
        seed: int,
        samples: int | None = None,
    ) -> None:
        self.start, self._scaling = start, scaling
        self._strategy = Strategy(scaling.units(start), np.atleast_2d(covariance), seed, samples)

    @property
    def centre(self) -> Floats:
        """In the scaling's units."""
        return self._strategy.mean.copy()

    def ask(self, *, with_centre: bool = False) -> Floats:
        """Return the samples, after the centre if that is wanted."""
        units, self._skipped = self._strategy.ask(), int(with_centre)
        return self._scaling.points(
            np.vstack([self.centre, units]) if with_centre else units, self.start
        )

    def tell(self, values: Floats) -> Floats:
        """Take the values of all that was asked, and return those of the samples."""
        self._strategy.tell(values[self._skipped :])
        return values[self._skipped :]


T = TypeVar("T")
Steps = Generator[tuple[Floats, int], Floats, T]
"""Yields points with the size of the cohort on which to score them, and is sent their values."""

STARTS = 24
# Attempts differ in their first step and in their scale, since no one habit finds every valley.
FIRST_SPREADS, STRETCHES = (0.04, 0.15), (1, MOST_STRETCH)
MOST_STEPS_EXACT, STEPS_NOISY = 250, 36
EXACT_STEPS = 4
"""An exact theory's attempts are long but cheap, so they take this many steps a generation."""
SAMPLES_NOISY = 16
STAGES = 3
FLAT_SHARE, FLAT_STEPS = 0.05, 4
"""An attempt has ended once its samples agree to this share of the allowance, so often in a row."""
VARIANTS_EVERY = 8
CENTRES_AVERAGED = 6


@attrs.frozen(eq=False)
class Terrain:
    """Where an attempt runs. Its cohorts grow from the first of ``sizes`` to the second."""

    space: Space
    exact: bool
    allowance: Callable[[float], float]
    sizes: tuple[int, int]

    @classmethod
    def of(cls, problem: Problem, theory: str, goal: str, sizes: tuple[int, int]) -> "Terrain":
        allowance = partial(problem.allowance, goal)
        return cls(problem.spaces[theory], theory in problem.exact, allowance, sizes)

    def course(self, effort: int) -> list[int]:
        """Return the size of each step's cohort. Greater effort is longer, and ends on more."""
        least, most = self.sizes
        if self.exact:
            return [least] * MOST_STEPS_EXACT
        stages = range(STAGES + effort)
        return [min(least * 2**n, most) for n in stages for _ in range(STEPS_NOISY // STAGES)]


@attrs.frozen(eq=False)
class End:
    """Where an attempt stopped, and whether it had run its course."""

    point: Floats
    finished: bool


def descent(terrain: Terrain, seed: int, effort: int, most_steps: int | None = None) -> Steps[End]:
    space, rng, course = terrain.space, np.random.default_rng(seed), terrain.course(effort)
    scaling = Scaling(space, STRETCHES[-1] if terrain.exact else rng.choice(STRETCHES))
    moving = int(scaling.moving.sum())
    points = space.sample(STARTS, rng)
    points[::2] = scaling.points(rng.random((STARTS // 2, moving)), points[::2])
    values = yield points, course[0]
    best, least = points[values.argmin()], values.min()
    if not np.isfinite(least):
        return End(best, finished=True)
    if not moving:
        return (yield from _among_variants(scaling, best, course[-1], most_steps or len(course)))
    shape, seed = rng.uniform(*FIRST_SPREADS) ** 2 * np.eye(moving), int(rng.integers(2**32))
    end = yield from downhill(terrain, scaling, best, least, shape, seed, course[:most_steps])
    return End(end.point, end.finished or len(course) <= (most_steps or len(course)))


def downhill(
    terrain: Terrain,
    scaling: Scaling,
    best: Floats,
    least: float,
    shape: Floats,
    seed: int,
    course: list[int],
) -> Steps[End]:
    """Run CMA-ES from a point of this value. It has finished if it ends before its course does."""
    attempt = Attempt(scaling, best, shape, seed, None if terrain.exact else SAMPLES_NOISY)
    centres, flat = [], 0
    for step, size in enumerate(course):
        points = attempt.ask()
        tries_variants = not scaling.moving.all() and (flat or (step + 1) % VARIANTS_EVERY == 0)
        variants = _variants(scaling, points[0]) if tries_variants else points[:0]
        asked = np.vstack([points, variants])
        values = yield asked, size
        sampled = attempt.tell(values[: len(points)])
        centres.append(attempt.centre)
        if values.min() < least:
            best, least = asked[values.argmin()], values.min()
        spread = float(sampled.max()) - float(sampled.min())
        flat = flat + 1 if spread <= FLAT_SHARE * terrain.allowance(sampled.min()) else 0
        if values[len(points) :].min(initial=np.inf) < sampled[0]:
            attempt.start, flat = variants[values[len(points) :].argmin()], 0
        if flat >= FLAT_STEPS:
            break
    if not terrain.exact:
        # Under noise the best score is a lucky one, and the centres wander about the truth.
        centre = np.mean(centres[-CENTRES_AVERAGED:], axis=0)
        best = scaling.points(centre[None], attempt.start)[0]
    return End(best, finished=flat >= FLAT_STEPS)


def _among_variants(scaling: Scaling, best: Floats, size: int, steps: int) -> Steps[End]:
    """Change one gene at a time, for as long as that helps."""
    for _ in range(steps):
        points = np.vstack([best, _variants(scaling, best)])
        values = yield points, size
        if values.argmin() == 0:
            return End(best, finished=True)
        best = points[values.argmin()]
    return End(best, finished=False)


def _variants(scaling: Scaling, point: Floats) -> Floats:
    """Return every point that differs in one discrete gene."""
    space, places = scaling.space, np.arange(len(point))
    found = [
        np.where(places == place, value, point)
        for place in np.flatnonzero(~scaling.moving)
        for value in np.arange(space.low[place], space.high[place] + 1)
        if value != point[place]
    ]
    return np.reshape(found, (len(found), len(point)))


def side_by_side(
    problem: Problem, theory: str, searches: Sequence[tuple[str, Steps[T]]], cohort: int | None
) -> list[T]:
    """Return what each search for a goal returns. None is told any value but its own goal's.

    Without the id of a ``cohort``, each step meets new participants.
    """
    results: dict[int, T] = {}
    told: dict[int, Floats | None] = dict.fromkeys(range(len(searches)))
    for step in count(1):
        by_size: dict[int, dict[int, Floats]] = {}
        for number, values in told.items():
            steps = searches[number][1]
            try:
                points, size = next(steps) if values is None else steps.send(values)
                by_size.setdefault(size, {})[number] = points
            except StopIteration as stop:
                results[number] = stop.value
        if not by_size:
            break
        batches = [
            Batch(theory, np.vstack([*asked.values()]), Cohort(cohort or step, size))
            for size, asked in by_size.items()
        ]
        told = {}
        for asked, scores in zip(by_size.values(), problem.score(batches), strict=True):
            with np.errstate(invalid="ignore"):
                fitness = scores.fitness - scores.sampling_excess
            ends = np.cumsum([len(points) for points in asked.values()])
            for number, own in zip(asked, np.split(fitness, ends[:-1]), strict=True):
                values = problem.goal_value(own, searches[number][0])
                told[number] = np.where(np.isfinite(values), values, np.inf)
    return [results[number] for number in range(len(searches))]
