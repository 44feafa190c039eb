"""CMA-ES, with the equations and default rates of Hansen's (2016) tutorial, by their numbers there.

A search takes tens of thousands of steps in a few dimensions, so the step is compiled.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.types import Floats

LEAST_VARIANCE, LARGEST_STEP = 1e-8, 1e32


class Rates(NamedTuple):
    """``weights`` are by rank, and negative for the worse half. ``mass`` is μ_eff."""

    weights: Floats
    mass: float
    for_step: float
    damping: float
    for_path: float
    rank_one: float
    rank_many: float


@cache
def _rates(n: int, samples: int) -> Rates:
    raw = math.log((samples + 1) / 2) - np.log(np.arange(1, samples + 1))  # 49
    better, worse = raw[: samples // 2], raw[samples // 2 :]
    mass, worse_mass = (float(each.sum() ** 2 / (each**2).sum()) for each in (better, worse))
    one = 2 / ((n + 1.3) ** 2 + mass)  # 57
    many = min(1 - one - 1e-8, 2 * (mass - 2 + 1 / mass) / ((n + 2) ** 2 + mass))  # 58
    against = min(1 + one / many, 1 + 2 * worse_mass / (mass + 2), (1 - one - many) / (n * many))
    weights = np.concatenate([better / better.sum(), -against * worse / worse.sum()])  # 53
    for_step = (mass + 2) / (n + mass + 5)  # 55
    damping = 1 + 2 * max(0, math.sqrt((mass - 1) / (n + 1)) - 1) + for_step
    for_path = (4 + mass / n) / (n + 4 + 2 * mass / n)  # 56
    return Rates(weights, mass, for_step, damping, for_path, one, many)


class Strategy:
    """Its samples follow from its seed and the values that it is told."""

    def __init__(self, mean: Floats, covariance: Floats, seed: int, samples: int | None) -> None:
        self.mean, self._covariance = mean.copy(), covariance.copy()
        self._rates = _rates(len(mean), samples or 4 + int(3 * math.log(len(mean))))  # 48
        self._rng, self._paths = np.random.RandomState(seed), np.zeros((2, len(mean)))
        self._step, self._told = 1.0, 0

    def ask(self) -> Floats:
        variances, self._axes = np.linalg.eigh(self._covariance)
        lengths = np.sqrt(np.where(variances < 0, LEAST_VARIANCE, variances))
        self._normal = self._rng.standard_normal((len(self._rates.weights), len(self.mean)))
        self._moves = _stretched(self._normal, self._axes, lengths, self._covariance)
        return np.asarray(self.mean + self._step * self._moves)

    def tell(self, values: Floats) -> None:
        self._told += 1
        weights = self._rates.weights[values.argsort(kind="stable").argsort()]
        drawn = self._normal, self._moves, self._axes
        state = self.mean, self._covariance, self._paths
        self._step = _update(self._rates, weights, *drawn, *state, self._step, self._told)


@compiled
def _stretched(normal: Floats, axes: Floats, lengths: Floats, covariance: Floats) -> Floats:
    """Return B D z for each sample (39), and leave the covariance as B D² B', which is positive."""
    moves, n = np.zeros(normal.shape), len(lengths)
    for i in range(n):
        for j in range(n):
            covariance[i, j] = 0.0
            for k in range(n):
                covariance[i, j] += axes[i, k] * axes[j, k] * lengths[k] * lengths[k]
            for sample in range(len(normal)):
                moves[sample, i] += axes[i, j] * lengths[j] * normal[sample, j]
    return moves


@compiled
def _update(
    rates: Rates,
    weights: Floats,
    normal: Floats,
    moves: Floats,
    axes: Floats,
    mean: Floats,
    covariance: Floats,
    paths: Floats,
    step: float,
    told: int,
) -> float:
    """Change the mean, the covariance and the two paths, and return the new size of a step."""
    n, c, shift, squared = len(mean), rates.for_step, np.zeros(len(mean)), 0.0
    for i in range(n):
        whitened = 0.0
        for sample in range(len(weights)):
            shift[i] += max(weights[sample], 0.0) * moves[sample, i]  # 41
            for j in range(n):
                whitened += max(weights[sample], 0.0) * axes[i, j] * normal[sample, j]
        mean[i] += step * shift[i]  # 42
        paths[0, i] = (1 - c) * paths[0, i] + math.sqrt(c * (2 - c) * rates.mass) * whitened  # 43
        squared += paths[0, i] * paths[0, i]
    length = math.sqrt(squared / n) / (1 - 1 / (4 * n) + 1 / (21 * n * n))
    step = min(step * math.exp(c / rates.damping * (length - 1)), LARGEST_STEP)  # 44
    steady = length / math.sqrt(1 - (1 - c) ** (2.0 * (told + 1))) < 1.4 + 2 / (n + 1)
    c, kept = rates.for_path, 1 - rates.rank_one
    kept += 0.0 if steady else rates.rank_one * c * (2 - c)
    gain = math.sqrt(c * (2 - c) * rates.mass) if steady else 0.0
    for i in range(n):
        paths[1, i] = (1 - c) * paths[1, i] + gain * shift[i]  # 45
    for sample in range(len(weights)):
        kept, squared = kept - rates.rank_many * weights[sample], LEAST_VARIANCE
        for i in range(n):
            squared += normal[sample, i] * normal[sample, i]
        weights[sample] *= 1.0 if weights[sample] >= 0 else n / squared  # 46
    for i in range(n):
        for j in range(n):
            total = kept * covariance[i, j] + rates.rank_one * paths[1, i] * paths[1, j]  # 47
            for sample in range(len(weights)):
                total += rates.rank_many * weights[sample] * moves[sample, i] * moves[sample, j]
            covariance[i, j] = total
    return step
