"""What a search found, scored on participants whom it never met. Plain data, free of theories."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs

from chrest_sim.core.display import Displayable
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.optimiser.analysis.predictive import PredictiveVariable
from chrest_sim.optimiser.analysis.sensitivity import Importance, NearBest
from chrest_sim.optimiser.local.restarts import Convergence
from chrest_sim.optimiser.problem import ALLOWED_NATS, COMPROMISE
from chrest_sim.studies.fitting.verdicts import Contender, not_ruled_out, with_costs
from chrest_sim.studies.results.analyses import CrossValidation, Recovery, Shuffles
from chrest_sim.studies.results.uncertainty import Interval, TrialFit, Weighing

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen
class Fit:
    """A model's fitness on one task, and its predictions in the order of the human data."""

    fitness: float
    se: float
    predictions: tuple[float, ...] = attrs.field(repr=False)
    prediction_se: tuple[float, ...] = attrs.field(repr=False)


def _as_models_hold_them(values: dict[str, Any]) -> dict[str, Any]:
    """JSON gives weights back as lists."""
    return {name: tuple(each) if isinstance(each, list) else each for name, each in values.items()}


@attrs.frozen
class FittedModel:
    """A theory's best model for a goal (a task, or the compromise), and its fit to every task.

    ``search_fitness`` is the search's own score, from the archive's row ``evaluation``. It is
    optimistic unless the theory is ``exact``, which means free of sampling noise. ``at_bounds``
    holds the estimates that lie at an end of their search range, with that end. A task's best
    model has ``intervals``, by gene, or else the reason why it has ``no_intervals``.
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
    intervals: dict[str, Interval] = attrs.field(factory=dict, repr=False)
    no_intervals: str = attrs.field(default="", repr=False)
    estimates: dict[str, float | str] = attrs.field(factory=dict, repr=False)
    """The value of each gene that changes the predictions, named as the intervals are."""

    def settings(self) -> str:
        """Return the parameters in full, each as ``--set`` takes it."""
        return " ".join(
            f"{name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
            for name, value in self.parameters.items()
            if value is not None
        )


@attrs.frozen
class TimeDensities:
    """For each category, the density per ms of its times in each bin: people's, and each theory's.

    A category's integrate to its share of the responses.
    """

    edges_ms: tuple[float, ...]
    people: dict[str, tuple[float, ...]]
    theories: dict[str, dict[str, tuple[float, ...]]]


@attrs.frozen
class TaskResult:
    """A task's baselines, and the theory whose reported fitness and penalty sum lowest.

    That is the sole ``winner`` only if ``level_with``, the rivals not ruled out, is empty. A
    difference within the ``allowance`` counts as none.
    ``effective`` holds each theory's searched parameters that change its predictions here, and
    ``free`` how many free numbers those are. Only a likelihood has a count of ``responses``.
    It is of each person's ``whole_sequence`` of them, or else takes them as independent.
    Where the sample is known, the verdict goes by the ``weighing`` as well as by fit.
    """

    name: str
    unit: str
    chance: float | None
    constant: float | None
    winner: str
    level_with: tuple[str, ...]
    allowance: float
    effective: dict[str, tuple[str, ...]]
    free: dict[str, int]
    responses: int | None
    whole_sequence: bool
    target: float | None = None
    times: TimeDensities | None = attrs.field(default=None, repr=False)
    weighing: Weighing | None = None
    trials: TrialFit | None = attrs.field(default=None, repr=False)

    @property
    def judged_by(self) -> Literal["fit", "BIC", "expected fit"]:
        return "fit" if self.weighing is None else "BIC" if self.responses else "expected fit"

    @property
    def is_sample_assumed(self) -> bool:
        return self.weighing is not None and self.weighing.assumed

    @property
    def leaders(self) -> tuple[str, ...]:
        return self.winner, *self.level_with

    @property
    def verdict(self) -> Literal["decided", "undecided"]:
        return "undecided" if self.level_with else "decided"


@attrs.frozen
class Entry:
    """A theory's best model for a task, as a row of the comparison table.

    ``held_out`` holds its cross-validated fitness, by what was held out, and ``held_out_se`` the
    error of its difference from the best theory's. ``lack`` is how much better its theory may
    fit, if that is known. Where the sample is known, the ``verdict`` allows for it, and adds the
    ``cost`` of the free parameters to the fitness.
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
    lack: float | None = None
    verdict: Literal["wins", "undecided", "beaten"] = "undecided"
    cost: float | None = None
    held_out: dict[str, float | None] = attrs.field(factory=dict)
    held_out_se: dict[str, float | None] = attrs.field(factory=dict)

    @property
    def penalised(self) -> float:
        """What theories are ranked by."""
        return self.fitness + (self.cost or 0)


def lowest(
    entries: Sequence[Entry],
    criterion: str,
    allowance: float = ALLOWED_NATS,
    *,
    with_gaps: bool = False,
) -> tuple[str, ...]:
    """Return the theory with the lowest "fitness", "aic" or "bic", and those about as low.

    This is on the data as they are, whatever new participants would give. ``with_gaps`` adds the
    theories that a longer search might bring as low.
    """
    share = 1 if criterion == "fitness" else 0.5
    found = {
        e.theory: Contender(getattr(e, criterion) * share, e.se, e.lack if with_gaps else 0.0)
        for e in entries
    }
    leader = min(found, key=lambda theory: found[theory].fitness)
    return leader, *not_ruled_out(leader, found, allowance)


@attrs.frozen
class Lead:
    """How far a task's winner is ahead, after the cost of parameters.

    ``se`` is the simulation's, and ``people_se`` that of the sample, if it is known.
    """

    runners_up: tuple[str, ...]
    margin: float
    se: float
    people_se: float | None = None

    @property
    def error(self) -> float:
        """The standard error from the simulation and the people together."""
        return math.hypot(self.se, self.people_se or 0)


@attrs.frozen
class Explanation:
    """What is known of a theory's best model for a task.

    Only a converged fit has ``near_best``, and a short run has no ``importance``. ``held_back``
    holds the ends of ranges that were kept, though a model beyond them fits better.
    """

    theory: str
    task: str
    convergence: Convergence
    near_best: NearBest | None
    importance: Importance | None
    held_back: dict[str, float]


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
    """The outcome of a study after some generations. ``searched`` names the free parameters.

    It is ``settled`` if every fit has converged, or else is clearly beaten and no longer improves.
    """

    study: str
    seed: int
    algorithm: str
    generations: int
    evaluations: int
    settled: bool
    makes_attempts: bool = attrs.field(repr=False)
    failed: dict[str, Failed] = attrs.field(repr=False)
    searched: dict[str, tuple[str, ...]] = attrs.field(repr=False)
    tasks: tuple[TaskResult, ...] = attrs.field(repr=False)
    models: tuple[FittedModel, ...] = attrs.field(repr=False)
    predictive: tuple[PredictiveVariable, ...] = attrs.field(repr=False)
    explanations: tuple[Explanation, ...] = attrs.field(repr=False)
    finalists: tuple[Finalist, ...] = attrs.field(repr=False)
    cross_validations: tuple[CrossValidation, ...] = attrs.field(default=(), repr=False)
    recovery: Recovery | None = attrs.field(default=None, repr=False)
    shuffles: tuple[Shuffles, ...] = attrs.field(default=(), repr=False)

    @property
    def failures(self) -> int:
        return sum(each.count for each in self.failed.values())

    def explanation(self, theory: str, task: str) -> Explanation:
        theory = as_spelt(theory, self.searched, "theory")
        return look_up(task, {e.task: e for e in self.explanations if e.theory == theory}, "task")

    def free_parameters(self, theory: str) -> list[str]:
        """Return the searched parameters that no task constrains, if all have converged."""
        each = [self.explanation(theory, task.name).near_best for task in self.tasks]
        searched = look_up(theory, self.searched, "theory")
        return [name for name in searched if all(n and name in n.unconstrained for n in each)]

    def best(self, theory: str, goal: str = COMPROMISE) -> FittedModel:
        """Return a theory's best model for a task or, by default, its best compromise."""
        theory = as_spelt(theory, self.searched, "theory")
        models = {model.goal: model for model in self.models if model.theory == theory}
        # With one task, its best model is also the best for all.
        return look_up(goal, {COMPROMISE: list(models.values())[-1], **models}, "task")

    def winner(self, task: str) -> FittedModel:
        """Return the best model of any theory for a task, even if the verdict is undecided."""
        return self.best(self.task(task).winner, task)

    def task(self, name: str) -> TaskResult:
        return look_up(name, {each.name: each for each in self.tasks}, "task")

    def predicts_a_constant(self, theory: str, task: str) -> bool:
        values = self.best(theory, task).fits[self.task(task).name].predictions
        return len(values) > 1 and max(values) - min(values) <= 1e-9 * max(map(abs, values))

    def has_constant_rivals(self, task: str) -> bool:
        """Whether the winner alone predicts different values for the task's cells."""
        flat = {name: self.predicts_a_constant(name, task) for name in self.searched}
        return not flat.pop(self.task(task).winner) and bool(flat) and all(flat.values())

    def contenders(self, task: str) -> dict[str, Contender]:
        own = {e.theory: Contender(e.fitness, e.se, e.lack) for e in self.entries(task)}
        return with_costs(own, self.task(task).weighing)

    def as_found(self, task: str, leader: str, *, sampled: bool = True) -> tuple[str, ...]:
        """Return the rivals that a theory would not beat, even if no search lacked anything."""
        found = {k: attrs.evolve(each, lack=0.0) for k, each in self.contenders(task).items()}
        own = self.task(task)
        margins = own.weighing.margins(leader) if own.weighing and sampled else None
        return not_ruled_out(leader, found, own.allowance, margins)

    def lead(self, task: str) -> Lead | None:
        """Return the winner's lead over the best other theory, if there is one."""
        others, winner = self.contenders(task), self.task(task).winner
        best = others.pop(winner)
        if not others:
            return None
        name = min(others, key=lambda theory: others[theory].fitness)
        tied = self.as_found(task, name, sampled=False)
        level = name, *(each for each in others if each in tied)
        second = others[name]
        weighing = self.task(task).weighing
        people = weighing.errors[winner][name] if weighing else None
        return Lead(level, second.fitness - best.fitness, math.hypot(second.se, best.se), people)

    def entries(self, task: str | None = None) -> list[Entry]:
        """Return each theory's best model for a task or for each, with its costs in parameters."""
        tasks = self.tasks if task is None else [self.task(task)]
        return [self._entry(each, theory) for each in tasks for theory in each.free]

    def _entry(self, task: TaskResult, theory: str) -> Entry:
        model, free, responses = self.best(theory, task.name), task.free[theory], task.responses
        fit, known = model.fits[task.name], self.explanation(theory, task.name)
        tested = [each for each in self.cross_validations if each.sound and task.name in each.folds]
        return Entry(
            task.name,
            theory,
            fit.fitness,
            fit.se,
            free,
            aic=2 * fit.fitness + 2 * free if responses else None,
            bic=2 * fit.fitness + free * math.log(responses) if responses else None,
            at_bounds=model.at_bounds,
            search=known.convergence.verdict,
            lack=None if known.held_back else known.convergence.lack,
            verdict="beaten"
            if theory not in task.leaders
            else "undecided"
            if task.level_with
            else "wins",
            cost=task.weighing.costs[theory] if task.weighing else None,
            held_out={each.over: each.fitness[task.name][theory] for each in tested},
            held_out_se={each.over: each.se[task.name][theory] for each in tested},
        )

    def comparison(self) -> "pd.DataFrame":
        """Return :meth:`entries` as a table, with each model's parameters."""
        import pandas as pd

        return pd.DataFrame(
            {
                **attrs.asdict(entry, filter=attrs.filters.exclude("held_out", "held_out_se")),
                **{f"held_out_{over}": value for over, value in entry.held_out.items()},
                **{f"held_out_se_{over}": value for over, value in entry.held_out_se.items()},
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
