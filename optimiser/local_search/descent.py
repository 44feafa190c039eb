"""An independent attempt: from random models of its own to the best that it can reach alone.

It is a generator, which yields what it wants scored and is sent the values. Its course follows
from its seed and those values, and from nothing else.
"""

from collections.abc import Callable, Generator
from functools import partial
from typing import TypeVar

import attrs
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local_search.cma_run import MOST_STRETCH, Attempt, Scaling
from chrest_sim.optimiser.problem import Problem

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
