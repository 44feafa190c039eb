"""A whole fit by restarts of CMA-ES, without a population or an archive."""

import attrs
import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local.bounds import limiting_bounds, widened
from chrest_sim.optimiser.local.descent import (
    CHECKING_SHARE,
    STEPS_PER_GENERATION,
    End,
    Objective,
    Steps,
    descent,
    together,
)
from chrest_sim.optimiser.problem import Limits

MOST_WIDENINGS = 4


@attrs.frozen(eq=False)
class Refit:
    """The best model found. It is ``complete`` unless it was cut short, or limited by a bound."""

    point: Floats
    value: float
    complete: bool


def best_of_restarts(
    objective: Objective, limits: Limits, rng: np.random.Generator, generations: int, count: int
) -> Steps[Refit]:
    """A whole fit, small enough to repeat for many data sets. It begins again if a range widens."""
    steps = generations * STEPS_PER_GENERATION if objective.deterministic else generations
    ends: list[End] = []
    for _ in range(1 + MOST_WIDENINGS):
        seeds = rng.integers(2**32, size=count).tolist()
        ends += yield from together([descent(objective, seed, 1, steps) for seed in seeds])
        values = yield np.array([end.point for end in ends]), CHECKING_SHARE * objective.sizes[1]
        best = ends[values.argmin()]
        bounds = yield from limiting_bounds(objective, limits, best.point)
        wider = widened(objective.space, bounds)
        if wider == objective.space:
            break
        objective, ends = attrs.evolve(objective, space=wider), [best]
    return Refit(best.point, float(values.min()), best.finished and not bounds)
