"""One run of CMA-ES (Hansen, 2016) over a space's real numbers and large integers."""

from typing import Any

import attrs
import numpy as np

from chrest_sim.core.space import Space
from chrest_sim.core.types import Bools, Floats

MOST_DISCRETE_VALUES = 20


def discrete(space: Space) -> Bools:
    """Mark the genes that have no neighbourhood to search: choices, and small integers."""
    few = space.high - space.low < MOST_DISCRETE_VALUES
    return space.of_kind("choice") | (space.of_kind("integer") & few)


def _powers(space: Space) -> Floats:
    """A small weight needs small steps, which it gets if its root is what moves."""
    return np.where(space.of_kind("weight"), 2.0, 1.0)[~discrete(space)]


def scaled(space: Space, points: Floats) -> Floats:
    """Return the genes that an attempt moves, each from 0 to 1."""
    moving = ~discrete(space)
    shares = (points[..., moving] - space.low[moving]) / (space.high - space.low)[moving]
    return shares ** (1 / _powers(space))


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
        low, high = self._space.low[self._moving], self._space.high[self._moving]
        points = np.tile(self.plan.start, (len(mirrored), 1))
        points[:, self._moving] = low + mirrored ** _powers(self._space) * (high - low)
        return self._space.repair(points)

    def tell(self, values: Floats) -> Floats:
        """Take the values of all that was asked, and return those of the samples."""
        values = values[self._with_centres :]
        self._strategy.tell(list(zip(self._asked, values.tolist(), strict=True)))
        return values
