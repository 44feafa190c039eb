"""What free parameters cost each theory, and how far new participants could move a lead."""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.studies.results.uncertainty import Weighing
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.sampling import Sample

RESAMPLES = 400
WIDEST_STEP = 0.5
"""A refit cannot follow the data by more than about this share of a gene's range."""


@attrs.frozen(eq=False)
class Claim:
    """A best model's predictions, their slopes as [gene, cell], and its count of free numbers."""

    predictions: Floats
    slopes: Floats
    free: int


def weigh(
    fitness: Fitness,
    observed: Floats,
    sample: Sample,
    claims: Mapping[str, Claim],
    rng: np.random.Generator,
) -> Weighing:
    if fitness.is_likelihood:
        costs = {name: each.free * math.log(observed.sum()) / 2 for name, each in claims.items()}
        logs = {k: np.log(np.maximum(each.predictions, 1e-300)) for k, each in claims.items()}
        errors = {
            one: {other: sample.error_of_sum(observed, logs[one] - logs[other]) for other in claims}
            for one in claims
        }
    else:
        changes = sample.changes(observed, RESAMPLES // 2, rng)
        changes = np.vstack([changes, -changes])
        refits = {name: _refitted(fitness, observed, changes, c) for name, c in claims.items()}
        costs = {name: each.penalty for name, each in refits.items()}
        errors = {
            one: {other: _error(refits[one], refits[other]) for other in claims} for one in claims
        }
    return Weighing(sample.unit, sample.count, sample.critical, costs, errors, sample.assumed)


@attrs.frozen(eq=False)
class _Refits:
    """Each resample's ``fitness``, and the ``penalty``, of which no slope shows the ``unseen``."""

    fitness: Floats
    penalty: float
    unseen: float


def _refitted(fitness: Fitness, observed: Floats, changes: Floats, claim: Claim) -> _Refits:
    """Refit each resample linearly, to find what fitting gains by luck alone.

    The luck is the bootstrap's estimate of optimism (Efron, 1983), less that of a fixed model.
    A parameter may show no slope: it is a whole number or a choice, or lies at a bound or on flat
    ground. It is free all the same, so it follows an even share of the noise, as in Mallows's Cp.
    """
    slopes, fixed, resampled = claim.slopes, claim.predictions, observed + changes
    ridge = ((changes**2).mean() / WIDEST_STEP**2 + 1e-12 * (slopes**2).sum()) + 1e-300
    follow = np.linalg.solve(slopes @ slopes.T + ridge * np.eye(len(slopes)), slopes)
    followed, degrees = changes @ follow.T @ slopes, float((follow * slopes).sum())
    share = np.clip((claim.free - degrees) / max(len(fixed) - degrees, 1e-9), 0, 1)
    unfitted = fitness(fixed, resampled) - fitness(fixed, observed)

    def luck(refitted: Floats) -> float:
        gains = fitness(refitted, observed) - fitness(refitted, resampled) + unfitted
        return max(float(gains.mean()), 0.0)

    penalty = luck(fixed + followed + share * (changes - followed))
    return _Refits(fitness(fixed + followed, resampled), penalty, penalty - luck(fixed + followed))


def _error(one: _Refits, other: _Refits) -> float:
    """What no slope shows may be nothing, so two errors cover it, and it alone decides nothing."""
    return math.hypot((one.fitness - other.fitness).std(), (one.unseen - other.unseen) / 2)
