"""Runs many small searches side by side, so that their models are simulated together."""

from collections.abc import Sequence
from itertools import count
from typing import TypeVar

import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local_search.descent import Steps
from chrest_sim.optimiser.problem import Batch, Problem

T = TypeVar("T")


def side_by_side(
    problem: Problem, theory: str, searches: Sequence[tuple[str, Steps[T]]], cohort: int | None
) -> list[T]:
    """Return what each search for a goal returns. None is told any value but its own goal's.

    Without the id of a ``cohort``, each step meets new participants.
    """
    results: dict[int, T] = {}
    told: dict[int, Floats | None] = dict.fromkeys(range(len(searches)))
    for step in count(1):
        by_size: dict[int, dict[int, Floats]] = {}
        for number, values in told.items():
            steps = searches[number][1]
            try:
                points, size = next(steps) if values is None else steps.send(values)
                by_size.setdefault(size, {})[number] = points
            except StopIteration as stop:
                results[number] = stop.value
        if not by_size:
            break
        batches = [
            Batch(theory, np.vstack([*asked.values()]), Cohort(cohort or step, size))
            for size, asked in by_size.items()
        ]
        told = {}
        for asked, scores in zip(by_size.values(), problem.score(batches), strict=True):
            with np.errstate(invalid="ignore"):
                fitness = scores.fitness - scores.sampling_excess
            ends = np.cumsum([len(points) for points in asked.values()])
            for number, own in zip(asked, np.split(fitness, ends[:-1]), strict=True):
                values = problem.goal_value(own, searches[number][0])
                told[number] = np.where(np.isfinite(values), values, np.inf)
    return [results[number] for number in range(len(searches))]
