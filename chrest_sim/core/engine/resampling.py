"""The step of a particle filter at which the likely particles take the places of the unlikely."""

from typing import Any

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.engine.draw_tables import RESAMPLE, at, uniform
from chrest_sim.core.types import Floats, Ints


@compiled
def resample(weights: Floats, key: Any, trial: int, parents: Ints) -> bool:
    """Scale the weights to sum to 1. If fewer than half count, even them and fill in ``parents``.

    This is systematic resampling (Kitagawa, 1996). A survivor is its own parent, to save copying.
    """
    count, total, squares = len(weights), 0.0, 0.0
    for weight in weights:
        total += weight
    for who in range(count):
        weights[who] = weights[who] / total if total > 0 else 1 / count
        squares += weights[who] ** 2
    if squares * count <= 2:
        return False
    reach, places = uniform(at(at(key, trial), RESAMPLE), 0), 0
    for who in range(count):
        reach += weights[who] * count
        children = (min(int(reach), count) if who < count - 1 else count) - places
        places += children
        weights[who], parents[who] = children, who if children else -1
    free = 0
    for who in range(count):
        for _ in range(int(weights[who]) - 1):
            while parents[free] >= 0:
                free += 1
            parents[free] = who
        weights[who] = 1 / count
    return True
