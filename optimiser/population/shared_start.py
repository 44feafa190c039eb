"""Finds the one model that suits everyone best, as a second start for a population.

A fit begins with a wide population, which can overlook a narrow valley where people who are alike
all lie.
"""

from collections.abc import Callable

import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local.cma import Strategy
from chrest_sim.optimiser.population.importance import finite
from chrest_sim.optimiser.population.prior import SD_OF_MEANS
from chrest_sim.optimiser.population.scales import END, Scales

MOST_STEPS, SAMPLES, FLAT = 100, 12, 0.2
MODELS_PER_RESTART = MOST_STEPS * SAMPLES


def best_shared(
    log_likelihoods: Callable[[Floats], Floats], scales: Scales, restarts: int, seed: int
) -> tuple[Floats, float]:
    """Return the most probable coordinates that restarts of CMA-ES find, and their ln L."""
    rng = np.random.default_rng([12, seed])
    running = [
        Strategy(start, np.eye(scales.size), int(rng.integers(2**32)), SAMPLES)
        for start in rng.uniform(-END, END, (restarts, scales.size))
    ]
    least, best = np.inf, (np.zeros(scales.size), -np.inf)
    for _ in range(MOST_STEPS):
        asked = np.vstack([each.ask() for each in running])
        inside = np.clip(asked, *scales.range_of_means)
        logs = finite(log_likelihoods(inside))
        losses = ((asked / SD_OF_MEANS) ** 2).sum(axis=1) / 2 - logs
        if losses[row := losses.argmin()] < least:
            least, best = losses[row], (inside[row], float(logs[row]))
        by_restart = list(zip(running, losses.reshape(-1, SAMPLES), strict=True))
        for each, own in by_restart:
            each.tell(own)
        if not (running := [each for each, own in by_restart if np.ptp(own) > FLAT]):
            break
    return best
