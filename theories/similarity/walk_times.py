"""How long a walk takes to reach one end: a mixture of gamma distributions, one for each length."""

import math
from functools import cache

import numpy as np
from scipy.special import gammaln

from chrest_sim.core.compiler.cache import compiled, inlined
from chrest_sim.core.types import Floats

NEGLIGIBLE = 1e-13


@cache
def fair_lengths(near: int, far: int) -> Floats:
    """For near, near + 2, ... steps: the chance that a fair walk ends so, and ln (n - 1)!"""
    places, chances = np.zeros(near + far + 1), []
    places[far] = 1
    while places.sum() > NEGLIGIBLE:
        places = np.convolve(places, [0.5, 0, 0.5], "same")
        chances.append(places[-1])
        places[[0, -1]] = 0
    own = chances[near - 1 :: 2]
    return np.column_stack([own, gammaln(near + 2 * np.arange(len(own)))])


@compiled
def mixture(
    lengths: Floats,
    near: int,
    far: int,
    step_ms: float,
    retrieval_ms: float,
    rows: Floats,
    cumulative: bool,
) -> Floats:
    """Given its end, a walk at the odds p : q has a fair one's lengths, times (4pq)^(n/2).

    Each row holds a walk's log odds, similarity and time.
    """
    found = np.zeros(len(rows))
    for row in range(len(rows)):
        odds, similarity, time_ms = abs(rows[row, 0]), rows[row, 1], rows[row, 2]
        if not similarity > 0:
            found[row] = cumulative and time_ms >= 0
            continue
        p, wait_ms = 1 / (1 + math.exp(-odds)), retrieval_ms / similarity
        ended = math.expm1(-odds * far) / math.expm1(-odds * (near + far)) if odds else 0.0
        weight, left = (2 * p) ** near / (ended or far / (near + far)), 1.0
        for number in range(len(lengths)):
            steps, chance = near + 2 * number, weight * lengths[number, 0]
            waited_ms = time_ms - steps * step_ms
            if waited_ms <= 0 or left < NEGLIGIBLE:
                break
            x = waited_ms / wait_ms if wait_ms else math.inf
            if steps > x + 10 * math.sqrt(x) + 40:
                break
            density = 0.0
            if x < steps + 12 * math.sqrt(steps) + 700:
                density = math.exp((steps - 1) * math.log(x) - x - lengths[number, 1])
            if cumulative:
                found[row] += chance * _gamma_cdf(steps, x, density)
            elif density:
                found[row] += chance * density / wait_ms
            weight, left = weight * 4 * p * (1 - p), left - chance
    return found


@inlined
def _gamma_cdf(shape: int, x: float, density: float) -> float:
    """Sum whichever tail of the Poisson distribution is the smaller."""
    is_early, total, count = x < shape, 0.0, shape
    term = density * x / shape if is_early else density
    while term > NEGLIGIBLE / 100:
        total += term
        count += 1 if is_early else -1
        term *= x / count if is_early else count / x
    return total if is_early else 1 - total
