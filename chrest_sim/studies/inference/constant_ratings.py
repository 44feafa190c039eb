"""How well ratings are fitted without any theory: by one mean and noise, or by each person's."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from chrest_sim.core.engine.rating_chances import SMALLEST_CHANCE, chances_of_points
from chrest_sim.core.types import Floats, Ints

MEANS, LOG_NOISES = np.linspace(-0.5, 1.5, 201), np.linspace(np.log(0.005), np.log(2), 49)
"""People's own values are summed out over this grid, in shares of the scale."""


def rating_baselines(given: Ints, owners: Ints, points: int) -> dict[str, float]:
    """Take each rating's point of the scale, and its person. Return the −ln L of each baseline."""
    counts, every = np.zeros((owners.max() + 1, points)), np.arange(float(points))
    np.add.at(counts, (owners, given), 1)

    def shared(values: Floats) -> float:
        chances = chances_of_points(every, values[0], np.exp(values[1]), points)
        return float(-counts.sum(axis=0) @ np.log(chances))

    shares = given / (points - 1)
    start = [shares.mean(), np.log(shares.std() + 0.01)]
    limits = [(-np.inf, np.inf), (float(LOG_NOISES[0]), float(LOG_NOISES[-1]))]
    best = minimize(shared, start, method="Nelder-Mead", bounds=limits)
    found = {"chance": len(given) * np.log(points), "constant rating": best.fun}
    if owners.any():
        found["each person's constant rating"] = _personal(counts, best.x)
    return {name: float(value) for name, value in found.items()}


def _personal(counts: Floats, shared: Floats) -> float:
    """Each person's mean and log noise come from the best two normal distributions."""
    points = counts.shape[1]
    grid = MEANS[:, None, None], np.exp(LOG_NOISES)[:, None]
    logs = np.log(chances_of_points(np.arange(float(points)), *grid, points)) @ counts.T
    peaks = logs.max(axis=(0, 1))
    likelihoods = np.exp(logs - peaks)

    def marginal(values: Floats) -> float:
        of_means = softmax(-(((MEANS - values[0]) / np.exp(values[2])) ** 2) / 2)
        of_noises = softmax(-(((LOG_NOISES - values[1]) / np.exp(values[3])) ** 2) / 2)
        each = of_noises @ np.tensordot(of_means, likelihoods, 1)
        return float(-(np.log(np.maximum(each, SMALLEST_CHANCE)) + peaks).sum())

    return float(minimize(marginal, [*shared, np.log(0.2), np.log(0.5)], method="Nelder-Mead").fun)
