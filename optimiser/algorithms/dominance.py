"""Non-dominated sorting of all theories' models together."""

from collections.abc import Mapping

import moocore
import numpy as np

from chrest_sim.core.types import Floats, Ints
from chrest_sim.optimiser.history import Scored

# A plain weighted sum would pass over the middle of any front that is not convex.
POWER = 3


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


def by_trade_off(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return up to ``count`` rows, each the best that is left for a random weighting of the tasks.

    With many tasks nearly every model is non-dominated, and crowding distance would keep those
    that are dreadful at something. A weighting keeps the ones that somebody could want.
    """
    gaps = fitness - fitness.min(axis=0)
    typical = np.median(gaps, axis=0)
    gaps = np.log1p(gaps / np.where(typical > 0, typical, 1.0))
    weights = rng.dirichlet(np.full(fitness.shape[1], 0.5), min(count, len(fitness)))
    chosen = []
    # Not BLAS, whose rounding depends on how many threads it has.
    costs = np.einsum("wt,mt->wm", weights**POWER, gaps**POWER)
    for row in costs:
        chosen.append(row.argmin())
        costs[:, chosen[-1]] = np.inf
    return np.array(chosen, dtype=int)
