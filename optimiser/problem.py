"""All that a search knows of a study."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats

COMPROMISE = "compromise"
# A difference in fitness is none if it is below this share of the fitness.
TOLERANCE_SHARE = 0.01
# A likelihood grows with the data, so 1% of it can be decisive evidence. This is in nats.
TOLERANCE_NATS = 1.0
# Between fits that are all but perfect, it is this share of a poor one.
LEAST_TOLERANCE = 1e-4

Limits = Sequence[tuple[float, float]]
"""The lowest and highest legal value of each gene."""
Solver = Callable[[Space, int, np.random.Generator], Floats]
"""Returns the points at which so many Gauss-Newton starts end, within a space."""


def tolerance_of(fitness: float, scale: float, *, is_likelihood: bool) -> float:
    """Return how far from a fitness another may lie, and count as the same."""
    if is_likelihood:
        return TOLERANCE_NATS
    return max(TOLERANCE_SHARE * abs(fitness), LEAST_TOLERANCE * scale)


@attrs.frozen(eq=False)
class Batch:
    """Models of one theory, as [model, gene], to be scored on one cohort.

    ``origin`` says how they came about, such as "bred".
    """

    theory: str
    points: Floats
    cohort: Cohort
    origin: str = ""


@attrs.frozen(eq=False)
class Scores:
    """Fitness as [model, task], and how much of it is estimated to be sampling variance.

    ``reasons`` may say why a model failed, by its row.
    """

    fitness: Floats
    sampling_excess: Floats
    reasons: Mapping[int, str] = attrs.field(factory=dict)

    def unbiased(self) -> Floats:
        """Return the fitness less its sampling variance. That of a failed model is not finite."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.fitness - self.sampling_excess)


@attrs.frozen(eq=False)
class Problem:
    """Spaces by theory, and a function that scores batches on every task.

    That may return before its work is done, and wait only when a score is read.
    ``scales`` holds a typical fitness for each task, by which tasks are weighed in a compromise.
    With ``targets``, that goes by the worst ratio to one instead.
    A ``deterministic`` theory scores the same on every cohort. Where ``solvers`` has a theory and
    a task, Gauss-Newton starts take the place of the first restarts.
    """

    spaces: dict[str, Space]
    tasks: tuple[str, ...]
    scales: Floats
    score: Callable[[Sequence[Batch]], Iterable[Scores]]
    targets: tuple[float, ...] = attrs.field(default=(), kw_only=True)
    deterministic: frozenset[str] = frozenset()
    likelihoods: frozenset[str] = frozenset()
    limits: Mapping[str, Limits] = attrs.field(factory=dict)
    solvers: Mapping[tuple[str, str], Solver] = attrs.field(factory=dict)

    def tolerance(self, goal: str, value: float) -> float:
        scale = float(self.goal_value(self.scales[None], goal)[0])
        return tolerance_of(value, scale, is_likelihood=goal in self.likelihoods)

    def with_spaces(self, spaces: Mapping[str, Space]) -> "Problem":
        """Return the problem with other ranges for some of its theories."""
        return attrs.evolve(self, spaces={**self.spaces, **spaces})

    @property
    def goals(self) -> tuple[str, ...]:
        """What each theory seeks a best model for: every task, and any compromise among them."""
        return (*self.tasks, COMPROMISE) if len(self.tasks) > 1 else self.tasks

    def goal_value(self, fitness: Floats, goal: str) -> Floats:
        """Turn [model, task] into each model's value for one goal."""
        if goal in self.tasks:
            return fitness[:, self.tasks.index(goal)]
        if self.targets:
            return np.asarray((fitness / self.targets).max(axis=1))
        return np.asarray((fitness / self.scales).mean(axis=1))

    def goal_values(self, fitness: Floats) -> Floats:
        """Turn [model, task] into [model, goal]."""
        if len(self.tasks) == 1:
            return fitness
        return np.column_stack([fitness, self.goal_value(fitness, COMPROMISE)])
