"""What a search found, scored on participants whom it never met. Plain data, free of theories."""

from functools import cached_property
from typing import Any, Literal

import attrs
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.optimiser.analysis.predictive import PredictiveVariable
from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.analyses import (
    CrossValidation,
    Recovery,
    Shuffles,
    share_of_ceiling,
)
from chrest_sim.studies.results.estimates import Contrast, Interval, Population, estimate_columns
from chrest_sim.studies.results.groups import GroupShare, Selection, select, shares_of
from chrest_sim.studies.results.terms import Terms
from chrest_sim.studies.results.verdicts import TheoryFit, Verdict, Weighing, compare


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
    """A theory's best model for a goal (a task, or the compromise), and its fit to each task.

    It has none to a task that its theory skips, or to another than its own at which it fails.

    ``search_fitness`` is the search's own score, from the archive's row ``evaluation``. It is
    optimistic unless the theory is ``exact``, which means deterministic. ``at_bounds``
    holds the estimates that lie at an end of their search range, with that end. A task's best
    model has ``intervals``, by gene, or else the reason why it has ``no_intervals``.

    With a ``population``, the model is its centre. The fit to its own task is then the whole
    population's, by the marginal likelihood.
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
    population: Population | None = attrs.field(default=None, repr=False)

    def shared_fit(self, task: str) -> Fit:
        """Return the fit to a task if everyone had these very values."""
        if self.population and task == self.goal:
            fitness, se = self.population.shared_fitness
            return attrs.evolve(self.fits[task], fitness=fitness, se=se)
        return self.fits[task]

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
class Comparisons:
    """Pooled trials: each group's size, its human mean, and that of each theory's predictions.

    A curve also has each point's number of ``participants``, and the standard error over them.
    Without ``conditions``, as in earlier archives, the groups pool all of those.
    """

    labels: tuple[str, ...]
    counts: tuple[int, ...]
    people: tuple[float, ...]
    theories: dict[str, tuple[float, ...]]
    conditions: tuple[str, ...] = ()
    participants: tuple[int, ...] = ()
    se: tuple[float | None, ...] = ()


@attrs.frozen
class TrialFit:
    """A fit to single trials, pooled for the eye. Each of ``measured`` names one of the first two.

    ``calibration`` pools each theory's trials by what it predicts for them. ``by_block`` is
    labelled by the ``axis``: the data's own blocks or, without any, the trials in tenths.
    ``training_ends`` holds, by condition, the place on that axis where a final test takes over.
    """

    by_item: Comparisons
    by_block: Comparisons
    calibration: dict[str, Comparisons]
    measured: tuple[str, str]
    axis: str = "trial"
    training_ends: dict[str, float] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class TaskResult:
    """A task's baselines, and every theory's fit to it, from which its verdict follows.

    A difference within the ``allowance`` (the tolerance) counts as none. ``effective`` holds each
    theory's searched parameters that change its predictions here. Only a likelihood has a count
    of ``responses``; it is of each person's ``whole_sequence`` of them, or else takes them as
    independent. There is a ``weighing`` where the sample is known. A likelihood of choices has
    further ``baselines``. Its theories were fitted ``as_populations``, or with shared parameters.
    """

    name: str
    unit: str
    fitness_function: str
    chance: float | None
    constant: float | None
    theory_fits: tuple[TheoryFit, ...] = attrs.field(repr=False)
    allowance: float
    effective: dict[str, tuple[str, ...]]
    responses: int | None
    whole_sequence: bool
    target: float | None = None
    times: TimeDensities | None = attrs.field(default=None, repr=False)
    weighing: Weighing | None = None
    trials: TrialFit | None = attrs.field(default=None, repr=False)
    baselines: dict[str, float] = attrs.field(factory=dict, repr=False)
    as_populations: bool = False
    can_be_planned: bool = True

    @cached_property
    def judged(self) -> Verdict:
        return compare(self.theory_fits, self.weighing, self.allowance)

    @property
    def winner(self) -> str:
        """The theory with the lowest fitness plus penalty, even if the verdict is undecided."""
        return self.judged.best.theory

    @property
    def level_with(self) -> tuple[str, ...]:
        """The rivals that are not distinguishable from it."""
        return self.leaders[1:]

    @property
    def free(self) -> dict[str, int]:
        return {fit.theory: fit.free_parameters for fit in self.theory_fits}

    @property
    def leaders(self) -> tuple[str, ...]:
        return self.judged.leaders

    @property
    def verdict(self) -> Literal["decided", "undecided"]:
        return "decided" if self.judged.best.verdict == "wins" else "undecided"

    @property
    def beats_constant(self) -> bool | None:
        """Whether the leader fits clearly better than guessing and every constant, if known."""
        return self.judged.best.beats_constant

    @property
    def adequate(self) -> bool | None:
        """Whether the data are like those that the leader predicts, if that can be checked."""
        check = self.judged.best.check
        return check.is_passed if check else None

    def pseudo_r2(self, fit: TheoryFit) -> float | None:
        """Return McFadden's: the share of the −ln L of guessing that a theory removes."""
        return 1 - fit.fitness / self.chance if self.baselines and self.chance else None

    @property
    def judged_by(self) -> Literal["fit", "BIC", "expected fit", "marginal likelihood"]:
        if self.weighing is None:
            return "fit"
        if self.as_populations:
            return "marginal likelihood"
        return "BIC" if self.responses else "expected fit"

    @property
    def is_sample_assumed(self) -> bool:
        return self.weighing is not None and self.weighing.assumed


@attrs.frozen
class Failed:
    """How many of a theory's evaluations failed, and why the first did."""

    count: int
    first_reason: str


@attrs.frozen
class Finalist:
    """An archived model that was scored again on the selection sample, or on a part of that.

    Its fitness is None if it failed, and holds None for a task on which it was not scored.
    """

    theory: str
    evaluation: int
    fitness: tuple[float | None, ...] | None


@attrs.frozen(kw_only=True)
class Results(Displayable):
    """The outcome of a study after some generations. ``searched`` names the free parameters.

    It is ``settled`` if the stopping rule is met: every fit has converged, or else is clearly
    beaten and no longer improves. Results that are not ``complete`` are those of a run that has not
    finished. They have no intervals, and under an SSE their penalties are only Mallows's Cp.

    ``skipped`` holds, by theory, each task that it cannot do, and why. ``experiments`` names each
    task's, and ``compromises`` says how far the search for each theory's has got. ``ceilings``
    holds, by task, the −ln L of a flexible predictor, and ``terms`` what a paper calls things.
    """

    study: str
    seed: int
    algorithm: str
    generations: int
    evaluations: int
    settled: bool
    complete: bool = True
    makes_attempts: bool = attrs.field(repr=False)
    failed: dict[str, Failed] = attrs.field(repr=False)
    searched: dict[str, tuple[str, ...]] = attrs.field(repr=False)
    tasks: tuple[TaskResult, ...] = attrs.field(repr=False)
    models: tuple[FittedModel, ...] = attrs.field(repr=False)
    predictive: tuple[PredictiveVariable, ...] = attrs.field(repr=False)
    finalists: tuple[Finalist, ...] = attrs.field(repr=False)
    skipped: dict[str, dict[str, str]] = attrs.field(factory=dict, repr=False)
    experiments: dict[str, str] = attrs.field(factory=dict, repr=False)
    compromises: dict[str, Convergence] = attrs.field(factory=dict, repr=False)
    cross_validations: tuple[CrossValidation, ...] = attrs.field(default=(), repr=False)
    recovery: Recovery | None = attrs.field(default=None, repr=False)
    shuffles: tuple[Shuffles, ...] = attrs.field(default=(), repr=False)
    ceilings: dict[str, float] = attrs.field(factory=dict, repr=False)
    terms: Terms = attrs.field(factory=Terms, repr=False, eq=False)

    def share_of_ceiling(self, fit: TheoryFit) -> float | None:
        """Return how much of the way from the best constant to the ceiling a theory gets."""
        constant, ceiling = self.task(fit.task).constant, self.ceilings.get(fit.task)
        if constant is None or ceiling is None:
            return None
        return share_of_ceiling(fit.penalised, constant, ceiling)

    @property
    def rests_on_search(self) -> bool:
        """Whether any verdict is of the search's own models, and not of populations."""
        return not all(task.as_populations for task in self.tasks)

    @property
    def failures(self) -> int:
        return sum(each.count for each in self.failed.values())

    @property
    def explanations(self) -> list[TheoryFit]:
        """Each theory's fit to each task, in the study's order."""
        fits = self.entries()
        return [fit for theory in self.searched for fit in fits if fit.theory == theory]

    def explanation(self, theory: str, task: str) -> TheoryFit:
        """Return a theory's fit to a task, with all that is known of it."""
        self._require_done(as_spelt(theory, self.searched, "theory"), task)
        return look_up(theory, {fit.theory: fit for fit in self.entries(task)}, "theory")

    def _require_done(self, theory: str, task: str) -> None:
        if reason := self.skipped.get(theory, {}).get(task):
            raise InputError(f"{theory} was skipped for {task}: {reason}")

    def free_parameters(self, theory: str) -> list[str]:
        """Return the searched parameters that no task constrains, if all have converged."""
        theory = as_spelt(theory, self.searched, "theory")
        each = [fit.near_best for fit in self.entries() if fit.theory == theory]
        searched = self.searched[theory]
        return [name for name in searched if all(n and name in n.unconstrained for n in each)]

    def best(self, theory: str, goal: str = COMPROMISE) -> FittedModel:
        """Return a theory's best model for a task or, by default, its best compromise."""
        theory = as_spelt(theory, self.searched, "theory")
        self._require_done(theory, goal)
        models = {model.goal: model for model in self.models if model.theory == theory}
        # With one task, its best model is also the best for all.
        return look_up(goal, {COMPROMISE: list(models.values())[-1], **models}, "task")

    def winner(self, task: str) -> FittedModel:
        """Return the best model of any theory for a task, even if the verdict is undecided."""
        return self.best(self.task(task).winner, task)

    def task(self, name: str) -> TaskResult:
        return look_up(name, {each.name: each for each in self.tasks}, "task")

    def population(self, theory: str, task: str) -> Population:
        found = self.best(theory, task).population
        if found is None:
            raise InputError(
                f"{task} has no fitted populations. They need a finished run on a likelihood of "
                "named people, without --pooled."
            )
        return found

    def evidence(self, task: str) -> pd.DataFrame:
        """Return each person's log marginal likelihood under each theory's population."""
        people = {theory: self.population(theory, task).people for theory in self.task(task).free}
        return pd.DataFrame(
            {k: {n: own.evidence for n, own in v.items()} for k, v in people.items()}
        )

    def people(self) -> pd.DataFrame:
        """Return each person's evidence, estimates and intervals under each fitted population."""
        tasks = [task.name for task in self.tasks if task.as_populations] or [self.tasks[0].name]
        return pd.DataFrame(
            {"participant": name, "task": task, "theory": fit.theory, "evidence": own.evidence}
            | estimate_columns(own.estimates, own.intervals)
            for task in tasks
            for fit in self.entries(task)
            for name, own in self.population(fit.theory, task).people.items()
        )

    @cached_property
    def selections(self) -> dict[str, Selection]:
        """How common each theory is, for each task of populations that has several."""
        tasks = (t.name for t in self.tasks if t.as_populations and len(t.free) > 1)
        return {name: select(self.evidence(name).to_numpy()) for name in tasks}

    @property
    def group(self) -> list[GroupShare]:
        return shares_of(self.selections, {task.name: task.free for task in self.tasks})

    @property
    def contrasts(self) -> list[Contrast]:
        """Every difference between two levels of a factor, with the leaders' first."""
        models = (self.best(fit.theory, fit.task) for fit in self.entries())
        return [each for m in models if m.population for each in m.population.contrasts]

    def predicts_a_constant(self, theory: str, task: str) -> bool:
        values = self.best(theory, task).fits[self.task(task).name].predictions
        return len(values) > 1 and max(values) - min(values) <= 1e-9 * max(map(abs, values))

    def has_constant_rivals(self, task: str) -> bool:
        """Whether the winner alone predicts different values for the task's cells."""
        flat = {name: self.predicts_a_constant(name, task) for name in self.task(task).free}
        return not flat.pop(self.task(task).winner) and bool(flat) and all(flat.values())

    def entries(self, task: str | None = None) -> list[TheoryFit]:
        """Return every theory's fit to a task or to each, best first."""
        tasks = self.tasks if task is None else [self.task(task)]
        return [self._with_held_out(fit) for each in tasks for fit in each.judged.ranking]

    def _with_held_out(self, fit: TheoryFit) -> TheoryFit:
        tested = [each for each in self.cross_validations if each.sound and fit.task in each.folds]
        if not tested:
            return fit
        return attrs.evolve(
            fit,
            held_out={each.over: each.fitness[fit.task][fit.theory] for each in tested},
            held_out_se={each.over: each.se[fit.task][fit.theory] for each in tested},
        )

    def comparison(self) -> pd.DataFrame:
        """Return :meth:`entries` as a table, with each model's parameters."""
        return pd.DataFrame(
            {
                **entry.row(),
                **{f"held_out_{over}": value for over, value in entry.held_out.items()},
                **{f"held_out_se_{over}": value for over, value in entry.held_out_se.items()},
                "at_bounds": " ".join(entry.at_bounds),
                "parameters": self.best(entry.theory, entry.task).settings(),
            }
            for entry in self.entries()
        )

    def table(self) -> pd.DataFrame:
        """Return a row for each fitted model and each task that it was scored on.

        Each task's models are ranked as its verdict ranks their theories.
        """
        models = [self.best(fit.theory, fit.task) for fit in self.entries()]
        models += [model for model in self.models if model.goal == COMPROMISE]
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
            for model in models
            for task, fit in model.fits.items()
        )
