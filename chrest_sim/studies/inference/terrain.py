"""A theory's fit to one task, as a surface on which many data sets can be fitted."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count

import attrs
import numpy as np

from chrest_sim.core.engine.draws import CHECKING_COHORT, Cohort
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local_search.bounds import movable, stretched
from chrest_sim.optimiser.surfaces.surface import NUMBERS_AT_ONCE, Loss, Surface
from chrest_sim.studies.scoring.scorer import Scorer

FIRST_COHORT = 2 * CHECKING_COHORT
MODELS_PER_COHORT = 25
MOST_CELLS = 2_000
LARGEST_EXPONENT = 600


def roomy(scorer: Scorer, theory: str, doublings: int) -> Space:
    """Return a theory's space, with more room at each end that the study leaves open."""
    space = scorer.problem.spaces[theory]
    return stretched(space, movable(space, scorer.problem.limits[theory]), doublings)


def surface_of(
    scorer: Scorer,
    theory: str,
    task: int,
    space: Space,
    free: Iterable[str],
    participants: int,
    then: Callable[[Floats], Floats] = lambda outputs: outputs,
) -> Surface:
    """Under noise, each call of its ``predict`` meets new participants, so it needs emulating."""
    cohorts, names = count(FIRST_COHORT), set(free)
    step = NUMBERS_AT_ONCE // len(scorer.study.tasks[task].labels) + 1
    step = step if theory in scorer.problem.exact else min(step, MODELS_PER_COHORT)

    def predict(points: Floats) -> Floats:
        parts = np.array_split(points, len(points) // step + 1)
        return np.concatenate(
            [
                then(scorer.predict(theory, part, Cohort(next(cohorts), participants), task))
                for part in parts
                if len(part)
            ]
        )

    moves = [gene.parameter in names and gene.high > gene.low for gene in space.genes]
    return Surface(space, np.array(moves, bool), predict)


@attrs.frozen(eq=False)
class Bundles:
    """Shortens a long likelihood: each bundle of cells gives its ratio to one model's."""

    counts: Floats
    reference: Floats

    def __call__(self, outputs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            logs = self.counts * np.log(np.where(self.counts > 0, outputs / self.reference, 1))
        starts = np.arange(MOST_CELLS) * len(self.counts) // MOST_CELLS
        sums = np.add.reduceat(logs, starts, axis=1)
        return np.asarray(np.exp(np.clip(sums, -LARGEST_EXPONENT, LARGEST_EXPONENT / 4)))


def surfaces_to_sprint_on(
    scorer: Scorer, *, everywhere: bool
) -> dict[tuple[str, str], Callable[[], tuple[Surface, Loss]]]:
    """Return the fits whose first attempts are by Gauss-Newton steps, by theory and task.

    CMA-ES cannot change a whole number along with the numbers that make up for it. Nor does it
    leave the flat ground on which most models give people's times no density.
    """
    return {
        (theory, task.name): partial(_whole_surface, scorer, theory, index)
        for theory, space in scorer.problem.spaces.items()
        for index, task in enumerate(scorer.study.tasks)
        if theory in scorer.problem.exact and task.fitness.power in (0, 2) and space.genes
        if everywhere or task.measure.is_density or _mixes_whole_and_real(space)
    }


def _mixes_whole_and_real(space: Space) -> bool:
    return bool(space.of_kind("integer").any() and space.of_kind("real").any())


def _whole_surface(scorer: Scorer, theory: str, index: int) -> tuple[Surface, Loss]:
    space, task = scorer.problem.spaces[theory], scorer.study.tasks[index]
    assert task.fitness.power is not None
    surface = surface_of(scorer, theory, index, space, space.columns, 1)
    return surface, Loss(task.observed[None], task.fitness.power)
