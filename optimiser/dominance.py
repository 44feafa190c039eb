"""Non-dominated sorting of all theories' models together."""

from collections.abc import Mapping

import moocore
import numpy as np

from chrest_sim.core.types import Floats, Ints
from chrest_sim.optimiser.history import Scored


def ranks(fitness: Floats) -> Ints:
    """Return 0 for rows that no other dominates, 1 for those that only they dominate, and so on.

    Failed models come last, and are never on the front.
    """
    succeeded = np.isfinite(fitness).all(axis=1)
    result = np.full(len(fitness), len(fitness))
    if succeeded.any():
        result[succeeded] = moocore.pareto_rank(fitness[succeeded])
    return result


def pooled_ranks(populations: Mapping[str, Scored]) -> dict[str, Ints]:
    """Rank every theory's models in one pool, and return the ranks by theory."""
    pooled = ranks(np.concatenate([models.fitness for models in populations.values()]))
    ends = np.cumsum([len(models) for models in populations.values()])
    return dict(zip(populations, np.split(pooled, ends[:-1]), strict=True))


def crowding_distances(fitness: Floats) -> Floats:
    """Return how much room each row has between its neighbours (Deb et al., 2002)."""
    fitness = np.where(np.isfinite(fitness), fitness, 0.0)
    order = np.argsort(fitness, axis=0, kind="stable")
    ordered = np.take_along_axis(fitness, order, axis=0)
    spread = ordered[-1] - ordered[0]
    gaps = np.full(fitness.shape, np.inf)
    gaps[1:-1] = (ordered[2:] - ordered[:-2]) / np.where(spread > 0, spread, 1.0)
    distances = np.empty(fitness.shape)
    np.put_along_axis(distances, order, gaps, axis=0)
    return np.asarray(distances.sum(axis=1))
