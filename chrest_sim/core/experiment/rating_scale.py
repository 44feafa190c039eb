"""A scale of ratings, and how an intended rating with normal noise falls on its points.

Means and noise are in shares of the scale: 0 is its low end, and 1 its high end.
"""

import math
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, counts
from chrest_sim.core.types import Floats

MOST_POINTS = 101


@attrs.frozen
class RatingScale:
    """A scale of ratings from ``low`` to ``high``, such as ``RatingScale(1, 7, points=7)``.

    :param points: How many evenly spaced ratings it has. A finer rating counts as the nearest.
    """

    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)
    points: int = attrs.field(default=MOST_POINTS, validator=counts(2, MOST_POINTS))

    def __attrs_post_init__(self) -> None:
        if not 0 < self.high - self.low < math.inf:
            raise InputError("A scale needs its lowest and its highest rating, like [0, 100].")

    @property
    def step(self) -> float:
        return (self.high - self.low) / (self.points - 1)

    def point_of(self, ratings: Floats) -> Floats:
        """Return the number of each rating's point, from 0."""
        return np.rint((ratings - self.low) / self.step)

    def drawn(self, mean: Any, noise: Any, normal: Any) -> Any:
        """Return the ratings that are given with these standard normal draws."""
        point = np.rint(np.clip(mean + noise * normal, 0, 1) * (self.points - 1))
        return self.low + (self.high - self.low) * point / (self.points - 1)

    def expected(self, mean: Floats, noise: Floats) -> Floats:
        """Return the mean rating, given that none can pass an end."""
        from scipy.special import ndtr

        def above(end: float) -> Any:
            z = (mean - end) / noise
            return noise * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))

        return np.asarray(self.low + (self.high - self.low) * (above(0) - above(1)))
