"""Statistics of single runs, whose scores are skewed and pile up at a cap.

None assumes a normal distribution. Contenders meet the same participants, so tests are paired.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats

RESAMPLES = 9_999
CONFIDENCE = 0.95
_ENDS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
_NUMBERS_AT_ONCE = 2_000_000


@attrs.frozen
class Estimate:
    """A value with its 95% interval."""

    value: float = attrs.field(converter=float)
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)


@attrs.frozen
class Summary:
    """``skewness`` is None for equal scores, and ``failures`` where no run can fail."""

    mean: Estimate
    sd: float
    median: Estimate
    skewness: float | None
    failures: Estimate | None


def summary_of(scores: Floats, failed: Bools | None, rng: np.random.Generator) -> Summary:
    from scipy import stats

    median: Any = stats.quantile_test(scores).confidence_interval(CONFIDENCE)
    failures = None
    if failed is not None:
        share = stats.binomtest(int(failed.sum()), len(failed))
        failures = Estimate(share.statistic, *share.proportion_ci(CONFIDENCE))
    return Summary(
        mean=bootstrapped_mean(scores, rng),
        sd=float(scores.std(ddof=1)),
        median=Estimate(np.median(scores), *median),
        skewness=float(stats.skew(scores, bias=False)) if np.ptp(scores) else None,
        failures=failures,
    )


def _batches(values: int) -> list[int]:
    size = max(_NUMBERS_AT_ONCE // values, 1)
    return [min(size, RESAMPLES - first) for first in range(0, RESAMPLES, size)]


def bootstrapped_mean(scores: Floats, rng: np.random.Generator) -> Estimate:
    """Return the mean with its percentile interval."""
    # Scores repeat, so drawing how often each value comes up is far cheaper than drawing runs.
    values, counts = np.unique(scores, return_counts=True)
    sums = [
        (rng.multinomial(len(scores), counts / len(scores), size) * values).sum(axis=1)
        for size in _batches(len(values))
    ]
    return Estimate(scores.mean(), *np.quantile(np.concatenate(sums) / len(scores), _ENDS))


def permutation_p(differences: Floats, rng: np.random.Generator) -> float:
    """Return the two-sided p of the mean of paired differences, by flipping their signs."""
    sizes, counts = np.unique(np.abs(differences), return_counts=True)
    sums = [
        ((2 * rng.binomial(counts, 0.5, (size, len(sizes))) - counts) * sizes).sum(axis=1)
        for size in _batches(len(sizes))
    ]
    as_extreme = np.abs(np.concatenate(sums)) >= abs(differences.sum()) * (1 - 1e-12)
    return float((as_extreme.sum() + 1) / (RESAMPLES + 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct for the number of tests (Holm, 1979)."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [float(each) for each in np.minimum(corrected, 1)]


def chance_of_lower(one: Floats, other: Floats) -> float:
    """Return how often a run of one scores below a run of the other. A tie counts a half."""
    ordered = np.sort(other)
    not_above = np.searchsorted(ordered, one, "left") + np.searchsorted(ordered, one, "right")
    return float(1 - not_above.mean() / (2 * len(other)))
