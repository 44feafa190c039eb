"""Predictive variables (Lane & Gobet, 2005, section 5)."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats
from chrest_sim.optimiser.search import Scored

THRESHOLD = 0.8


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
    shape = (len(space.genes), models.fitness.shape[1])
    if not models.succeeded.any():
        return np.full(shape, np.nan), np.full(shape, np.nan)
    best = np.ascontiguousarray(models.points[models.fitness.argmin(axis=0)].T)
    correlation = _pearson(models.points, models.fitness, best, space.of_kind("choice"))
    return best, np.clip(correlation, -1, 1)


@compiled
def _pearson(points: Floats, fitness: Floats, best: Floats, is_choice: Bools) -> Floats:
    """Both are measured from the first model that succeeded, so that a constant gives just 0."""
    (genes, tasks), count = best.shape, 0
    x, y, origin = np.zeros((3, genes, tasks)), np.zeros((3, tasks)), np.zeros((genes + 1, tasks))
    for row in range(len(points)):
        if fitness[row, 0] == np.inf:
            continue
        for task in range(tasks):
            origin[genes, task] = origin[genes, task] if count else fitness[row, task]
            score = y[0, task] = fitness[row, task] - origin[genes, task]
            y[1, task], y[2, task] = y[1, task] + score, y[2, task] + score * score
        for gene in range(genes):
            for task in range(tasks):
                gap = abs(points[row, gene] - best[gene, task])
                gap = min(gap, 1.0) if is_choice[gene] else gap
                origin[gene, task] = origin[gene, task] if count else gap
                gap -= origin[gene, task]
                x[0, gene, task] += gap
                x[1, gene, task] += gap * gap
                x[2, gene, task] += gap * y[0, task]
        count += 1
    for gene in range(genes):
        for task in range(tasks):
            total, squares, products = x[0, gene, task], x[1, gene, task], x[2, gene, task]
            spread = count * squares - total * total
            spread *= count * y[2, task] - y[1, task] * y[1, task]
            x[0, gene, task] = (count * products - total * y[1, task]) / np.sqrt(spread)
    return np.asarray(x[0])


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
