"""What a search found, scored on participants whom it never met. Plain data, free of theories."""

import math
from typing import TYPE_CHECKING, Any

import attrs

from chrest_sim.core.display import Displayable
from chrest_sim.core.errors import as_spelt, look_up
from chrest_sim.optimiser.convergence import Convergence
from chrest_sim.optimiser.importance import Importance
from chrest_sim.optimiser.near_best import NearBest
from chrest_sim.optimiser.predictive import PredictiveVariable
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.analyses import CrossValidation, Recovery

if TYPE_CHECKING:
    import pandas as pd

# Standard errors leave out how far a search stops short of a theory's best, so allow for that.
SEARCH_ALLOWANCE = 0.01
# A likelihood grows with the data, so 1% of it can be decisive evidence. This is in nats.
LIKELIHOOD_ALLOWANCE = 1.0


def allowed_shortfall(fitness: float, is_likelihood: bool) -> float:
    return LIKELIHOOD_ALLOWANCE if is_likelihood else SEARCH_ALLOWANCE * abs(fitness)


@attrs.frozen
class Fit:
    """A model's fitness on one task, and its predictions in the order of the human data."""

    fitness: float
    se: float
    predictions: tuple[float, ...] = attrs.field(repr=False)
    prediction_se: tuple[float, ...] = attrs.field(repr=False)

    def is_level_with(self, better: "Fit", is_likelihood: bool = False) -> bool:
        """Whether this is within two standard errors of a better fit, plus the allowance."""
        allowance = allowed_shortfall(better.fitness, is_likelihood)
        return self.fitness - better.fitness <= 2 * math.hypot(self.se, better.se) + allowance


def _as_models_hold_them(values: dict[str, Any]) -> dict[str, Any]:
    """JSON gives weights back as lists."""
    return {name: tuple(each) if isinstance(each, list) else each for name, each in values.items()}


@attrs.frozen
class FittedModel:
    """A theory's best model for a goal (a task, or the compromise), and its fit to every task.

    ``search_fitness`` is the search's own score, from the archive's row ``evaluation``. It is
    optimistic unless the theory is ``exact``, which means free of sampling noise. ``at_bounds``
    holds the estimates that lie at an end of their search range, with that end.
    """

    theory: str
    goal: str
    parameters: dict[str, Any] = attrs.field(converter=_as_models_hold_them)
    fits: dict[str, Fit] = attrs.field(repr=False)
    search_fitness: float
    evaluation: int
    participants: int
    exact: bool
    at_bounds: dict[str, float]

    def settings(self) -> str:
        """Return the parameters in full, each as ``--set`` takes it."""
        return " ".join(
            f"{name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
            for name, value in self.parameters.items()
            if value is not None
        )


@attrs.frozen
class TaskResult:
    """A task's baselines, and the theory that won it on the picking cohort.

    ``level_with`` names the theories whose fit is too close to the winner's to call.
    ``effective`` holds each theory's searched parameters that change its predictions here, and
    ``free`` how many free numbers those are. Only a likelihood has a count of ``responses``.
    """

    name: str
    unit: str
    chance: float | None
    constant: float | None
    winner: str
    level_with: tuple[str, ...]
    effective: dict[str, tuple[str, ...]]
    free: dict[str, int]
    responses: int | None


@attrs.frozen
class Entry:
    """A theory's best model for a task, as a row of the comparison table.

    ``held_out`` holds its cross-validated fitness, by what was held out.
    """

    task: str
    theory: str
    fitness: float
    se: float
    free_parameters: int
    aic: float | None
    bic: float | None
    at_bounds: dict[str, float]
    search: str = ""
    held_out: dict[str, float | None] = attrs.field(factory=dict)


@attrs.frozen
class Lead:
    """How far a task's winner is ahead. The two theories' errors are taken as independent."""

    runners_up: tuple[str, ...]
    margin: float
    se: float


@attrs.frozen
class Explanation:
    """What is known of a theory's best model for a task. A short run has no ``importance``."""

    theory: str
    task: str
    convergence: Convergence
    near_best: NearBest
    importance: Importance | None


@attrs.frozen
class Failed:
    """How many of a theory's evaluations failed, and why the first did."""

    count: int
    first_reason: str


@attrs.frozen
class Finalist:
    """An archived model that was scored again on the picking cohort; None where it failed."""

    theory: str
    evaluation: int
    fitness: tuple[float, ...] | None


@attrs.frozen(kw_only=True)
class Results(Displayable):
    """The outcome of a study after some generations. ``searched`` names the free parameters."""

    study: str
    seed: int
    algorithm: str
    generations: int
    evaluations: int
    failed: dict[str, Failed] = attrs.field(repr=False)
    searched: dict[str, tuple[str, ...]] = attrs.field(repr=False)
    tasks: tuple[TaskResult, ...] = attrs.field(repr=False)
    models: tuple[FittedModel, ...] = attrs.field(repr=False)
    predictive: tuple[PredictiveVariable, ...] = attrs.field(repr=False)
    explanations: tuple[Explanation, ...] = attrs.field(repr=False)
    finalists: tuple[Finalist, ...] = attrs.field(repr=False)
    cross_validations: tuple[CrossValidation, ...] = attrs.field(default=(), repr=False)
    recovery: Recovery | None = attrs.field(default=None, repr=False)

    @property
    def failures(self) -> int:
        return sum(each.count for each in self.failed.values())

    def explanation(self, theory: str, task: str) -> Explanation:
        theory = as_spelt(theory, self.searched, "theory")
        return look_up(task, {e.task: e for e in self.explanations if e.theory == theory}, "task")

    def free_parameters(self, theory: str) -> list[str]:
        """Return the searched parameters that no task constrains."""
        each = [self.explanation(theory, task.name).near_best for task in self.tasks]
        searched = look_up(theory, self.searched, "theory")
        return [name for name in searched if all(name in near.unconstrained for near in each)]

    def best(self, theory: str, goal: str = COMPROMISE) -> FittedModel:
        """Return a theory's best model for a task or, by default, its best compromise."""
        theory = as_spelt(theory, self.searched, "theory")
        models = {model.goal: model for model in self.models if model.theory == theory}
        # With one task, its best model is also the best for all.
        return look_up(goal, {COMPROMISE: list(models.values())[-1], **models}, "task")

    def winner(self, task: str) -> FittedModel:
        """Return the best model of any theory for a task."""
        return self.best(look_up(task, {t.name: t.winner for t in self.tasks}, "task"), task)

    def lead(self, task: str) -> Lead | None:
        """Return the winner's lead over the best other theory, if there is one."""
        winner = self.winner(task)
        best = winner.fits[winner.goal]
        others = {
            theory: self.best(theory, task).fits[winner.goal]
            for theory in self.searched
            if theory != winner.theory
        }
        if not others:
            return None
        second = min(others.values(), key=lambda fit: fit.fitness)
        counted = any(each.responses for each in self.tasks if each.name == winner.goal)
        level = tuple(name for name, fit in others.items() if fit.is_level_with(second, counted))
        return Lead(level, second.fitness - best.fitness, math.hypot(second.se, best.se))

    def entries(self) -> list[Entry]:
        """Return each theory's best model for each task, with its costs in parameters."""
        found = []
        for task in self.tasks:
            for theory, free in task.free.items():
                model, aic, bic = self.best(theory, task.name), None, None
                fit = model.fits[task.name]
                if task.responses:
                    aic = 2 * fit.fitness + 2 * free
                    bic = 2 * fit.fitness + free * math.log(task.responses)
                search = self.explanation(theory, task.name).convergence.verdict
                held_out: dict[str, float | None] = {
                    each.over: each.fitness[task.name][theory]
                    for each in self.cross_validations
                    if task.name in each.fitness
                }
                row = fit.fitness, fit.se, free, aic, bic, model.at_bounds, search, held_out
                found.append(Entry(task.name, theory, *row))
        return found

    def comparison(self) -> "pd.DataFrame":
        """Return :meth:`entries` as a table, with each model's parameters."""
        import pandas as pd

        return pd.DataFrame(
            {
                **attrs.asdict(entry, filter=attrs.filters.exclude("held_out")),
                **{f"held_out_{over}": value for over, value in entry.held_out.items()},
                "at_bounds": " ".join(entry.at_bounds),
                "parameters": self.best(entry.theory, entry.task).settings(),
            }
            for entry in self.entries()
        )

    def table(self) -> "pd.DataFrame":
        """Return a row for each fitted model and each task that it was scored on."""
        import pandas as pd

        return pd.DataFrame(
            {
                "theory": model.theory,
                "best_for": model.goal,
                "task": task,
                "fitness": fit.fitness,
                "se": fit.se,
                "participants": model.participants,
                "generations": self.generations,
                "parameters": model.settings(),
            }
            for model in self.models
            for task, fit in model.fits.items()
        )
