"""Tries a theory on a study with a few random models: can it do the tasks, and through what?"""

import numpy as np

from chrest_sim.core.draws import PICKING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.studies.rival import Rival
from chrest_sim.studies.scoring import Scorer

MODELS = 8
COHORT = Cohort(PICKING_COHORT, 10)


def require_able(scorer: Scorer, rival: Rival) -> None:
    """Refuse a theory of which no model tried can do a task."""
    points = scorer.study.spaces[rival.name].sample(MODELS, np.random.default_rng(0))
    tried = scorer.assess(scorer.models(rival.name, points), COHORT)
    for index, task in enumerate(scorer.study.tasks):
        predicted = tried.predictions[index]
        lacking = task.measure.lacking(predicted)
        if not lacking and not np.isfinite(tried.fitness[:, index]).any():
            lacking = task.fitness.lacking(predicted)
        if lacking:
            raise InputError(f"{rival.name} cannot do the task {task.name!r}: {lacking}")


def effective_parameters(scorer: Scorer, theory: str) -> list[tuple[str, ...]]:
    """Return, for each task, the searched parameters that change its predictions.

    Only these count as free. A response time, for one, costs a fit to choices nothing.
    """
    space, rng = scorer.study.spaces[theory], np.random.default_rng(0)
    points, others = space.sample(MODELS, rng), space.sample(MODELS, rng)
    choices = space.of_kind("choice")
    others[:, choices] = (points[:, choices] + 1) % (space.high[choices] + 1)

    def predictions(columns: list[int]) -> list[Floats]:
        changed = points.copy()
        changed[:, columns] = others[:, columns]
        return scorer.assess(scorer.models(theory, changed), COHORT).predictions

    before = predictions([])
    after = {name: predictions(columns) for name, columns in space.columns.items()}
    return [
        tuple(
            name
            for name, changed in after.items()
            if not np.allclose(changed[task], unchanged, rtol=1e-11, atol=0, equal_nan=True)
        )
        for task, unchanged in enumerate(before)
    ]
