"""Predictive variables (Lane & Gobet, 2005, section 5)."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.search import Scored

THRESHOLD = 0.8  # Lane & Gobet's least correlation for a predictive variable.


@attrs.frozen
class PredictiveVariable:
    """A parameter whose distance from its best ``value`` goes with poor fitness on a task.

    For one of a set of weights, ``owner`` names the set.
    """

    theory: str
    parameter: str
    task: str
    value: float | str
    correlation: float
    owner: str


def correlations(space: Space, models: Scored) -> tuple[Floats, Floats]:
    """Return p and r, each as [gene, task].

    p is the gene's value in the task's best model. r is Pearson's correlation of |value - p| with
    fitness, or NaN where either never varies. Two different choices lie 1 apart.
    """
    best, correlation = np.full((2, len(space.genes), models.fitness.shape[1]), np.nan)
    choices = space.of_kind("choice")
    for task, is_scored in enumerate(np.isfinite(models.fitness).T):
        if not len(rows := np.flatnonzero(is_scored)):
            continue
        values, fitness = models.points.T.take(rows, axis=1), models.fitness[rows, task]
        best[:, task] = values[:, fitness.argmin()]
        gaps = abs(values - best[:, [task]])
        gaps[choices] = gaps[choices] > 0
        correlation[:, task] = _pearson(gaps, fitness - fitness.min())
    return best, np.clip(correlation, -1, 1)


@np.errstate(all="ignore")
def _pearson(rows: Floats, y: Floats) -> Floats:
    """Correlate each row with y. Not by BLAS, whose rounding depends on its number of threads."""
    y = y - y.mean()
    squares = np.einsum("rm,rm->r", rows, rows) - rows.sum(axis=1) ** 2 / len(y)
    return np.asarray(np.einsum("rm,m->r", rows, y) / np.sqrt(squares * (y * y).sum()))


def predictive_variables(
    theory: str, space: Space, tasks: Sequence[str], best: Floats, correlation: Floats
) -> list[PredictiveVariable]:
    """Take the :func:`correlations`, and return each for which r exceeds the threshold."""
    return [
        PredictiveVariable(
            theory,
            space.genes[gene].name,
            tasks[task],
            space.genes[gene].value(best[gene, task]),
            float(correlation[gene, task]),
            space.genes[gene].parameter,
        )
        for gene, task in np.argwhere(correlation > THRESHOLD)
    ]


def bias_targets(space: Space, models: Scored) -> list[float | None]:
    """Return each gene's p on the task of its highest r, or None if it predicts no task."""
    best, correlation = correlations(space, models)
    return [
        float(values[np.nanargmax(row)]) if (row > THRESHOLD).any() else None
        for values, row in zip(best, correlation, strict=True)
    ]
