"""How likely each point of a scale is, for an intended rating with normal noise."""

import math

import numpy as np

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.types import Floats

SMALLEST_CHANCE = 1e-300
"""A normal tail never reaches 0, but a float would."""


def chances_of_points(point: Floats, mean: Floats, noise: Floats | float, points: int) -> Floats:
    """Points count from 0. Means and noise are shares of the scale. The arrays broadcast."""
    arrays = np.broadcast_arrays(point, mean, noise)
    each, means, noises = (np.array(array, float).ravel() for array in arrays)
    return np.asarray(_of_each(each, means, noises, points).reshape(arrays[0].shape))


@inlined
def chance_of_point(point: float, mean: float, noise: float, points: int) -> float:
    """Each point takes what lies nearest to it, so each end takes a whole tail."""
    if math.isnan(mean):
        return math.nan
    width = noise * math.sqrt(2)
    lower = ((point - 0.5) / (points - 1) - mean) / width if point > 0 else -math.inf
    upper = ((point + 0.5) / (points - 1) - mean) / width if point < points - 1 else math.inf
    if upper < 0:  # Two small tails subtract more exactly than two large ones.
        lower, upper = -upper, -lower
    return max((math.erfc(lower) - math.erfc(upper)) / 2, SMALLEST_CHANCE)


@compiled
def _of_each(point: Floats, mean: Floats, noise: Floats, points: int) -> Floats:
    found = np.empty(len(point))
    for index in range(len(point)):
        found[index] = chance_of_point(point[index], mean[index], noise[index], points)
    return found
