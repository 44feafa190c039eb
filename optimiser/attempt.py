"""One run of CMA-ES (Hansen, 2016) over a space's real numbers and large integers."""

from typing import Any

import attrs
import numpy as np

from chrest_sim.core.space import Space
from chrest_sim.core.types import Bools, Floats

MOST_DISCRETE_VALUES = 20
MOST_STRETCH = 200


def discrete(space: Space) -> Bools:
    """Mark the genes that have no neighbourhood to search: choices, and small integers."""
    few = space.high - space.low < MOST_DISCRETE_VALUES
    return space.of_kind("choice") | (space.of_kind("integer") & few)


def _stretch(space: Space) -> Floats:
    """Return high / low - 1, within limits; or next to nothing, which makes the scale linear."""
    width = np.maximum(space.high - space.low, 1e-300)
    ratio = width / np.maximum(space.low, width / MOST_STRETCH)
    linear = [gene.low < 0 or gene.unit == "ms" for gene in space.genes]
    return np.where(linear, 1e-6, ratio)[~discrete(space)]


def scaled(space: Space, points: Floats) -> Floats:
    """Return the genes that an attempt moves, each from 0 to 1.

    The scale is logarithmic, so a small rate gets small steps, and a valley along which a product
    stays the same is straight. But times add up, so theirs is linear, as is that of a range that
    reaches below 0. A weight may well be 0, so it moves by its root.
    """
    moving, stretch = ~discrete(space), _stretch(space)
    shares = (points[..., moving] - space.low[moving]) / (space.high - space.low)[moving]
    logarithms = np.log1p(stretch * shares) / np.log1p(stretch)
    return np.where(space.of_kind("weight")[moving], np.sqrt(shares), logarithms)


def _unscaled(space: Space, units: Floats) -> Floats:
    moving, stretch = ~discrete(space), _stretch(space)
    others = np.expm1(units * np.log1p(stretch)) / stretch
    shares = np.where(space.of_kind("weight")[moving], units**2, others)
    return np.asarray(space.low[moving] + shares * (space.high - space.low)[moving])


@attrs.define
class Plan:
    """The plain numbers from which ask and tell can replay an attempt.

    It ends when its samples agree within ``tolerance``. ``steps`` holds the id of each step's
    first evaluation.
    """

    start: list[float]
    covariance: list[list[float]]
    seed: int
    tolerance: float
    doubtful: bool
    steps: list[int] = attrs.field(factory=list)


class Attempt:
    """Discrete genes keep their starting values."""

    def __init__(self, space: Space, plan: Plan, *, with_centres: bool) -> None:
        from cmaes import CMA

        self.plan, self._space, self._with_centres = plan, space, with_centres
        self._moving = ~discrete(space)
        mean, covariance = scaled(space, np.array(plan.start)), np.array(plan.covariance)
        self._strategy: Any = CMA(mean, sigma=1.0, cov=covariance, seed=plan.seed)
        self._asked: list[Floats] = []

    def ask(self) -> Floats:
        """Return the samples, after the centre if that is wanted."""
        self._asked = [self._strategy.ask() for _ in range(self._strategy.population_size)]
        unbounded = np.array([self._strategy.mean] * self._with_centres + self._asked)
        # Mirroring at the bounds leaves no flat ground outside them for the search to stray onto.
        mirrored = 1 - np.abs(unbounded % 2 - 1)
        points = np.tile(self.plan.start, (len(mirrored), 1))
        points[:, self._moving] = _unscaled(self._space, mirrored)
        return self._space.repair(points)

    def tell(self, values: Floats) -> Floats:
        """Take the values of all that was asked, and return those of the samples."""
        values = values[self._with_centres :]
        self._strategy.tell(list(zip(self._asked, values.tolist(), strict=True)))
        return values
