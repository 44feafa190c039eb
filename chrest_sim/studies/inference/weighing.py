"""Each theory's complexity penalty, and how far new participants could move a lead."""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.studies.results.verdicts import Weighing
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.sampling import Sample

RESAMPLES = 400
WIDEST_STEP = 0.5
"""A refit cannot follow the data by more than about this share of a gene's range."""


def weigh_sample(
    fitness: Fitness,
    observed: Floats,
    sample: Sample,
    free: Mapping[str, int],
    predictions: Mapping[str, Floats],
    slopes: Mapping[str, Floats],
    rng: np.random.Generator,
) -> Weighing:
    """Take each theory's count of free parameters, and its best model's predictions.

    Where they are known, ``slopes`` holds the predictions' derivatives, as [gene, cell].
    """
    if fitness.is_likelihood:
        costs = {name: count * math.log(observed.sum()) / 2 for name, count in free.items()}
        logs = {name: np.log(np.maximum(each, 1e-300)) for name, each in predictions.items()}
        errors = {
            one: {other: sample.error_of_sum(observed, logs[one] - logs[other]) for other in free}
            for one in free
        }
    else:
        changes = sample.changes(observed, RESAMPLES // 2, rng)
        changes, flat = np.vstack([changes, -changes]), np.zeros((0, len(observed)))
        refits = {
            name: _refitted(
                fitness, observed, changes, count, predictions[name], slopes.get(name, flat)
            )
            for name, count in free.items()
        }
        costs = {name: each.penalty for name, each in refits.items()}
        errors = {
            one: {other: _error(refits[one], refits[other]) for other in free} for one in free
        }
    return Weighing(sample.unit, sample.count, sample.critical, costs, errors, sample.assumed)


@attrs.frozen(eq=False)
class _Refits:
    """Each resample's ``fitness``, and the ``penalty``, of which no slope shows the ``unseen``."""

    fitness: Floats
    penalty: float
    unseen: float


def _refitted(
    fitness: Fitness, observed: Floats, changes: Floats, free: int, fixed: Floats, slopes: Floats
) -> _Refits:
    """Refit each resample linearly, to find what fitting gains by luck alone.

    The luck is the bootstrap's estimate of optimism (Efron, 1983), less that of a fixed model.
    A parameter may show no slope: it is a whole number or a choice, or lies at a bound or on flat
    ground. It is free all the same, so it follows an even share of the noise, as in Mallows's Cp.
    """
    resampled = observed + changes
    ridge = ((changes**2).mean() / WIDEST_STEP**2 + 1e-12 * (slopes**2).sum()) + 1e-300
    follow = np.linalg.solve(slopes @ slopes.T + ridge * np.eye(len(slopes)), slopes)
    followed, degrees = changes @ follow.T @ slopes, float((follow * slopes).sum())
    share = np.clip((free - degrees) / max(len(fixed) - degrees, 1e-9), 0, 1)
    unfitted = fitness(fixed, resampled) - fitness(fixed, observed)

    def luck(refitted: Floats) -> float:
        gains = fitness(refitted, observed) - fitness(refitted, resampled) + unfitted
        return max(float(gains.mean()), 0.0)

    penalty = luck(fixed + followed + share * (changes - followed))
    return _Refits(fitness(fixed + followed, resampled), penalty, penalty - luck(fixed + followed))


def _error(one: _Refits, other: _Refits) -> float:
    """What no slope shows may be nothing, so two errors cover it, and it alone decides nothing."""
    return math.hypot((one.fitness - other.fitness).std(), (one.unseen - other.unseen) / 2)
