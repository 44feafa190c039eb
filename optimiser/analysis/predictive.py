"""Predictive variables (Lane & Gobet, 2005, section 5)."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.history import Scored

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
    models = models[models.succeeded]
    shape = (len(space.genes), models.fitness.shape[1])
    best, correlation = np.full(shape, np.nan), np.full(shape, np.nan)
    genes, choices = np.ascontiguousarray(models.points.T), space.of_kind("choice")
    for task, fitness in enumerate(np.ascontiguousarray(models.fitness.T) if models else ()):
        best[:, task] = genes[:, fitness.argmin()]
        if np.ptp(fitness) == 0:
            continue
        y = fitness - fitness.mean()
        y /= np.sqrt(_dot(y, y))
        for gene, values in enumerate(genes):
            x = np.abs(values - best[gene, task])
            x = np.sign(x) if choices[gene] else x
            x -= x.mean()
            if norm := np.sqrt(_dot(x, x)):
                correlation[gene, task] = _dot(x, y) / norm
    return best, np.clip(correlation, -1, 1)


def _dot(one: Floats, other: Floats) -> float:
    # Not BLAS, whose rounding depends on how many threads it has.
    return float(np.einsum("i,i", one, other))


def predictive_variables(
    theory: str, space: Space, tasks: Sequence[str], models: Scored
) -> list[PredictiveVariable]:
    """Return every parameter and task for which r exceeds the threshold."""
    return predictive_among(theory, space, tasks, *correlations(space, models))


def predictive_among(
    theory: str, space: Space, tasks: Sequence[str], best: Floats, correlation: Floats
) -> list[PredictiveVariable]:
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
