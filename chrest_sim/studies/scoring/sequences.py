"""Joins the particle filters that followed one person into one estimate, with its error."""

from typing import NamedTuple

import numpy as np

from chrest_sim.core.types import Floats, Ints

MOST_PARTICLES = 2_000
# An error needs several filters, but a few large ones estimate better than many small.
FILTERS_FOR_AN_ERROR, FEWEST_PARTICLES = (2, 10), 250


def filter_bounds(participants: int, *, with_error: bool) -> Ints:
    """Return where each filter's particles start, and where the last one's end."""
    wanted = int(np.clip(participants // FEWEST_PARTICLES, *FILTERS_FOR_AN_ERROR)) * with_error
    filters = min(max(-(-participants // MOST_PARTICLES), wanted), participants)
    return np.arange(filters + 1) * participants // filters


class Followed(NamedTuple):
    """Each choice's probability, given the earlier ones, with its variance: [model, cell].

    For each model, the jackknife's estimates of the variance of ln L and of how far it is too low.
    """

    means: Floats
    variances: Floats
    log_variance: Floats
    shortfall: Floats


def joined(predicted: Floats, said: Ints) -> Followed:
    """Take [model, filter, cell]. A filter counts for as much as it has found the person likely."""
    models, filters, _ = predicted.shape
    if filters == 1:
        return Followed(predicted[:, 0], 0 * predicted[:, 0], *np.zeros((2, models)))
    by_trial, scored = predicted.reshape(models, filters, len(said), -1), np.flatnonzero(said >= 0)
    logs = np.zeros((models, filters, len(said) + 1))
    # A filter whose particles all rule a response out counts for nothing, unless all do.
    logs[:, :, scored + 1] = np.log(np.maximum(by_trial[:, :, scored, said[scored]], 1e-300))
    logs = logs.cumsum(axis=2)
    shares = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))[:, :, :-1, None]
    means = (shares * by_trial).sum(axis=1)
    variances = ((shares * (by_trial - means[:, None])) ** 2).sum(axis=1) * filters / (filters - 1)
    total = logs[:, :, -1] - np.logaddexp.reduce(logs[:, :, -1], axis=1, keepdims=True)
    others = np.where(np.eye(filters, dtype=bool), -np.inf, total[:, None])
    without = np.logaddexp.reduce(others, axis=2) + np.log(filters / (filters - 1))
    # Beyond a nat, the filters are too few to say how far it is too low, and it is left so.
    return Followed(
        means.reshape(models, -1),
        variances.reshape(models, -1),
        (filters - 1) * without.var(axis=1),
        np.minimum(-(filters - 1) * without.mean(axis=1), 1.0),
    )
