"""All that a search knows of a study."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats, Ints

COMPROMISE = "compromise"
# A difference in fitness is none if it is below this share of the fitness.
TOLERANCE_SHARE = 0.01
# A likelihood grows with the data, so 1% of it can be decisive evidence. This is in nats.
TOLERANCE_NATS = 1.0
# Between fits that are all but perfect, it is this share of a poor one.
LEAST_TOLERANCE = 1e-4

Limits = Sequence[tuple[float, float]]
"""The lowest and highest legal value of each gene."""


def tolerance_of(fitness: float, scale: float, *, is_likelihood: bool) -> float:
    """Return how far from a fitness another may lie, and count as the same."""
    if is_likelihood:
        return TOLERANCE_NATS
    return max(TOLERANCE_SHARE * abs(fitness), LEAST_TOLERANCE * scale)


@attrs.frozen(eq=False)
class Batch:
    """Models of one theory, as [model, gene], to be scored on one cohort.

    ``origin`` says how they came about, such as "bred". Without ``tasks``, they are scored on all
    that their theory can do.
    """

    theory: str
    points: Floats
    cohort: Cohort
    origin: str = ""
    tasks: tuple[int, ...] | None = None
    needs_predictions: bool = False


@attrs.frozen(eq=False)
class Scores:
    """Fitness as [model, task], and how much of it is estimated to be sampling variance.

    It is NaN on a task that was not scored. ``reasons`` may say why a model failed, by its row.
    ``predictions`` holds any that were asked for, as [model, cell] by task.
    """

    fitness: Floats
    sampling_excess: Floats
    reasons: Mapping[int, str] = attrs.field(factory=dict)
    predictions: Mapping[int, Floats] = attrs.field(factory=dict)

    def unbiased(self) -> Floats:
        """Return the fitness less its sampling variance. That of a failed model is not finite."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.fitness - self.sampling_excess)


@attrs.frozen(eq=False)
class SmoothFitness:
    """A fitness that rises with Σ |error|^power or, for a power of 0, with −Σ n ln p."""

    of: Callable[[Floats], Floats]
    data: Floats
    power: int


@attrs.frozen(eq=False)
class Problem:
    """Spaces by theory, and a function that scores batches on every task.

    That may return before its work is done, and wait only when a score is read.
    ``scales`` holds a typical fitness for each task, by which tasks are weighed in a compromise.
    With ``targets``, that goes by the worst ratio to one instead.
    A ``deterministic`` theory scores the same on every cohort. ``smooth`` holds the fitnesses that
    Gauss-Newton steps can follow, by theory and task, and ``skipped`` the tasks that each theory
    cannot do. Tasks of the same one of the ``experiments`` are scored for the price of one.
    Some deterministic theories gain little from breeding, and are refined ``at_once``.
    """

    spaces: dict[str, Space]
    tasks: tuple[str, ...]
    scales: Floats
    score: Callable[[Sequence[Batch]], Iterable[Scores]]
    targets: tuple[float, ...] = attrs.field(default=(), kw_only=True)
    deterministic: frozenset[str] = frozenset()
    likelihoods: frozenset[str] = frozenset()
    limits: Mapping[str, Limits] = attrs.field(factory=dict)
    smooth: Mapping[tuple[str, str], SmoothFitness] = attrs.field(factory=dict)
    skipped: Mapping[str, Collection[str]] = attrs.field(factory=dict)
    experiments: Mapping[str, str] = attrs.field(factory=dict)
    at_once: Collection[str] = ()

    def tolerance(self, goal: str, value: float) -> float:
        scale = float(self.goal_value("", self.scales[None], goal)[0])
        return tolerance_of(value, scale, is_likelihood=goal in self.likelihoods)

    def with_spaces(self, spaces: Mapping[str, Space]) -> "Problem":
        """Return the problem with other ranges for some of its theories."""
        return attrs.evolve(self, spaces={**self.spaces, **spaces})

    @property
    def goals(self) -> tuple[str, ...]:
        """What each theory seeks a best model for: every task, and any compromise among them."""
        return (*self.tasks, COMPROMISE) if len(self.tasks) > 1 else self.tasks

    def goals_of(self, theory: str) -> list[str]:
        return [goal for goal in self.goals if goal not in self.skipped.get(theory, ())]

    def tasks_of(self, theory: str, goal: str = COMPROMISE) -> tuple[int, ...]:
        """Return the tasks on which a theory's goal depends, by default all that it can do."""
        own = [goal] if goal in self.tasks else self.tasks
        return tuple(self.tasks.index(t) for t in own if t not in self.skipped.get(theory, ()))

    def scored_for(self, theory: str, goal: str) -> tuple[int, ...]:
        """Return the tasks on which to score a model that is meant for one goal.

        A stochastic theory is slow, so it meets only the experiment that the goal is of.
        """
        every, of = self.tasks_of(theory), self.experiments.get
        if goal not in self.tasks or theory in self.deterministic:
            return every
        return tuple(task for task in every if of(self.tasks[task]) == of(goal))

    def with_failures(self, batch: Batch, fitness: Floats) -> Floats:
        """Return a batch's fitness, made infinite throughout for a model that failed anywhere."""
        tasks = list(batch.tasks or self.tasks_of(batch.theory))
        return np.where(np.isfinite(fitness[:, tasks]).all(axis=1, keepdims=True), fitness, np.inf)

    def goal_value(self, theory: str, fitness: Floats, goal: str) -> Floats:
        """Turn [model, task] into each model's value for a goal, which is infinite if unknown."""
        if goal in self.tasks:
            return np.fmin(fitness[:, self.tasks.index(goal)], np.inf)
        own = list(self.tasks_of(theory))
        if self.targets:
            values: Floats = (fitness / self.targets)[:, own].max(axis=1)
        else:
            values = (fitness / self.scales)[:, own].mean(axis=1)
        return np.fmin(values, np.inf)

    def goal_values(self, theory: str, fitness: Floats) -> Floats:
        """Turn [model, task] into [model, goal]."""
        return np.column_stack([self.goal_value(theory, fitness, goal) for goal in self.goals])

    def goal_errors(self, theory: str, se: Floats) -> Floats:
        """Turn standard errors into [model, goal]. A compromise's errs high."""
        if len(self.tasks) == 1:
            return se
        return np.column_stack([se, self.goal_value(theory, se, COMPROMISE)])

    def champions(self, theory: str, fitness: Floats) -> Ints:
        """Return the row that is best for each of a theory's goals."""
        rows = self.goal_values(theory, fitness).argmin(axis=0)
        return np.asarray(rows[np.isin(self.goals, self.goals_of(theory))])
