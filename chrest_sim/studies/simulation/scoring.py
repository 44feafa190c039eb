"""Scores models on tasks. An experiment is simulated once per model, however many tasks read it."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import attrs
import numpy as np

from chrest_sim.core.engine.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.model.per_condition import AnyModel, model_of, theory_of
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.definition.study import Study
from chrest_sim.studies.parallel.jobs import Outcome
from chrest_sim.studies.parallel.laboratory import Laboratory, Simulation
from chrest_sim.studies.results.results import Fit
from chrest_sim.studies.simulation.tallies import Tally, group_bounds, jackknife_variance
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.task import Task

# An object model is thousands of times slower than a kernel.
SLOW_THEORY_SHARE = 20
FEWEST_FRESH_PARTICIPANTS = 100
# Bounds the memory of a task with a cell for every trial.
SUMS_AT_ONCE = 10_000_000


def affordable(participants: int, theory: type[Model], conditions: Iterable[Condition]) -> int:
    """Return a cohort's size, made smaller where the theory's object model must run."""
    if all(theory.kernel(condition.design) for condition in conditions):
        return participants
    return max(participants // SLOW_THEORY_SHARE, FEWEST_FRESH_PARTICIPANTS)


@attrs.frozen
class Site:
    """A condition that some task reads, and all the measures taken in it."""

    experiment: Experiment
    index: int
    measures: tuple[Measure, ...]

    @property
    def condition(self) -> Condition:
        return self.experiment.conditions[self.index]

    def same_experience(self, *, in_any_order: bool) -> bool:
        phases = (self.condition.phase(measure.phase) for measure in self.measures)
        return all(self.condition.same_experience(p, in_any_order=in_any_order) for p in phases)

    def simulation(
        self, models: Sequence[AnyModel], cohort: Cohort, **settings: bool
    ) -> Simulation:
        here = [model.for_condition(self.experiment.name, self.condition.group) for model in models]
        return Simulation(here, self.experiment, self.index, cohort, self.measures, **settings)


@attrs.frozen(eq=False)
class Assessment:
    """Fitness and its standard error as [model, task]; per task, predictions as [model, cell]."""

    fitness: Floats
    se: Floats
    predictions: list[Floats]
    prediction_se: list[Floats]

    def fits(self, model: int, tasks: Sequence[Task]) -> dict[str, Fit]:
        """Return one model's fit to each task."""
        return {
            task.name: Fit(
                fitness=float(self.fitness[model, index]),
                se=float(self.se[model, index]),
                predictions=tuple(self.predictions[index][model].tolist()),
                prediction_se=tuple(self.prediction_se[index][model].tolist()),
            )
            for index, task in enumerate(tasks)
        }


def _replicate_scores(task: Task, means: Floats, replicates: Floats) -> Floats:
    """The jackknife magnifies small changes, which makes nonsense of a step.

    For such a fitness the predictions are magnified instead, to vary as other cohorts' would.
    """
    if not task.fitness.moves_in_steps:
        return task.score(replicates)
    gain = max(replicates.shape[1] - 1, 1) ** 0.5
    return np.asarray(task.score(means[:, None] + gain * (replicates - means[:, None])) / gain)


class Scorer:
    """Scores models on a study's tasks."""

    def __init__(self, study: Study, laboratory: Laboratory) -> None:
        self.study, self._laboratory = study, laboratory
        self._theories = {rival.name: rival.theory for rival in study.theories}
        measures: dict[tuple[int, int], dict[Measure, None]] = {}
        read = []
        for task in study.tasks:
            experiment = study.experiments.index(task.experiment)
            read.append([(experiment, index) for index in task.layout.conditions])
            for site in read[-1]:
                measures.setdefault(site, {})[task.measure] = None
        numbers = {site: number for number, site in enumerate(measures)}
        self._sites_read = [tuple(numbers[site] for site in sites) for sites in read]
        self.sites = [
            Site(study.experiments[experiment], index, tuple(taken))
            for (experiment, index), taken in measures.items()
        ]
        self._cells = sum(sum(task.layout.sizes) for task in study.tasks)
        self._same_experience = {
            any_order: all(site.same_experience(in_any_order=any_order) for site in self.sites)
            for any_order in (True, False)
        }

    @cached_property
    def problem(self) -> Problem:
        """The study as the optimiser sees it."""
        designs = list({id(s.condition.design): s.condition.design for s in self.sites}.values())
        return Problem(
            spaces=dict(self.study.spaces),
            tasks=tuple(task.name for task in self.study.tasks),
            scales=np.array([task.scale() for task in self.study.tasks]),
            score=self._score,
            exact=frozenset(name for name, each in self._theories.items() if self.is_exact(each)),
            likelihoods=frozenset(t.name for t in self.study.tasks if t.fitness.is_likelihood),
            limits={
                r.name: r.limits(self.study.spaces[r.name], designs) for r in self.study.theories
            },
        )

    def is_exact(self, theory: type[Model]) -> bool:
        """Whether one participant stands for a whole cohort."""
        return theory.deterministic and self._same_experience[theory.ignores_order]

    def fresh_participants(self, theory: str | type[Model]) -> int:
        theory = self._theories[theory] if isinstance(theory, str) else theory
        conditions = [] if self.is_exact(theory) else [site.condition for site in self.sites]
        return affordable(self.study.fresh_participants, theory, conditions)

    def models(self, theory: str, points: Floats) -> list[AnyModel]:
        space = self.study.spaces[theory]
        return [model_of(self._theories[theory], space.values(point)) for point in points]

    def assess(
        self, models: Sequence[AnyModel], cohort: Cohort, *, tolerant: bool = True
    ) -> Assessment:
        """Score models of one theory, with standard errors. One that raises may get NaN."""
        tasks, parts = self.study.tasks, []
        for _, outcomes in self._simulate([(models, cohort)], tolerant=tolerant):
            means, variances, replicates = self._statistics(outcomes)
            fitness = self._columns(Task.score, means) - self._excess(means, variances, fresh=True)
            scores = np.stack(list(map(_replicate_scores, tasks, means, replicates)), axis=-1)
            parts.append([fitness, jackknife_variance(scores), *means, *variances])
        fitness, variance, *cells = map(np.concatenate, zip(*parts, strict=True))
        errors = [np.sqrt(each) for each in cells[len(tasks) :]]
        return Assessment(fitness, np.sqrt(variance), cells[: len(tasks)], errors)

    def for_report(self, theory: str, models: Sequence[AnyModel]) -> Assessment:
        """Score chosen models on the reporting cohort, where none may fail."""
        cohort = Cohort(REPORTING_COHORT, self.fresh_participants(theory))
        found = self.assess(models, cohort, tolerant=False)
        if not np.isfinite(found.fitness).all():
            raise InputError(f"A {theory} model fails for a few people. Check its responses.")
        return found

    def run_by_run(self, model: AnyModel, cohort: Cohort) -> Floats:
        """Return each participant's own fitness: [participant, task]."""
        simulations = [site.simulation([model], cohort, individually=True) for site in self.sites]
        own = self._by_task(self._laboratory.run(simulations), Tally.group_means)
        return self._columns(Task.score, [cells[0] for cells in own])

    def as_observed(self, model: AnyModel, cohort: Cohort) -> list[Floats]:
        """Return each task's values as an experimenter would have them, from the answers given."""
        simulations = [site.simulation([model], cohort, answers_only=True) for site in self.sites]
        return [cells[0] for cells in self._by_task(self._laboratory.run(simulations), Tally.means)]

    def _score(self, batches: Sequence[Batch]) -> list[Scores]:
        wanted = [(self.models(batch.theory, batch.points), batch.cohort) for batch in batches]
        parts: list[list[tuple[Floats, Floats]]] = [[] for _ in batches]
        reasons: list[list[str | None]] = [[] for _ in batches]
        for index, outcomes in self._simulate(wanted, tolerant=True):
            means, variances, _ = self._statistics(outcomes)
            excess = self._excess(means, variances, fresh=False)
            parts[index].append((self._columns(Task.score, means), excess))
            failures = ChainMap(*(outcome.failures for outcome in outcomes))
            reasons[index] += map(failures.get, range(len(excess)))
        joined = (map(np.concatenate, zip(*each, strict=True)) for each in parts)
        return [
            Scores(fitness, excess, why)
            for (fitness, excess), why in zip(joined, reasons, strict=True)
        ]

    def _simulate(
        self, wanted: Sequence[tuple[Sequence[AnyModel], Cohort]], *, tolerant: bool
    ) -> Iterator[tuple[int, list[Outcome]]]:
        """Yield the position of each set of models with each site's outcome, in parts if large."""
        rounds: list[list[tuple[int, Sequence[AnyModel], Cohort]]] = [[]]
        load = 0
        for index, (models, asked) in enumerate(wanted):
            cohort = Cohort(0, 1) if self.is_exact(theory_of(models[0])) else asked
            each = self._cells * len(group_bounds(cohort.size))
            step = max(SUMS_AT_ONCE // each, 1)
            for part in (models[first : first + step] for first in range(0, len(models), step)):
                load += each * len(part)
                if load > SUMS_AT_ONCE and rounds[-1]:
                    rounds.append([])
                    load = each * len(part)
                rounds[-1].append((index, part, cohort))
        for parts in rounds:
            runs = [
                site.simulation(part, cohort, tolerant=tolerant)
                for _, part, cohort in parts
                for site in self.sites
            ]
            outcomes = iter(self._laboratory.run(runs))
            for index, _, _ in parts:
                yield index, [next(outcomes) for _ in self.sites]

    def _statistics(self, outcomes: list[Outcome]) -> tuple[list[Floats], ...]:
        """Return each task's predictions, their sampling variances and their replicates."""
        replicates = self._by_task(outcomes, Tally.replicates)
        variances = {
            key: jackknife_variance(r) for key, r in {id(r): r for r in replicates}.items()
        }
        means = self._by_task(outcomes, Tally.means)
        return means, [variances[id(each)] for each in replicates], replicates

    def _by_task(self, outcomes: list[Outcome], of: Callable[[Tally], Floats]) -> list[Floats]:
        """Return a statistic of each task's predictions. Tasks that read alike share theirs."""
        found: dict[object, Floats] = {}
        keys = []
        for task, sites in zip(self.study.tasks, self._sites_read, strict=True):
            keys.append((task.measure, sites, task.layout.key))
            if keys[-1] not in found:
                cells = np.concatenate(
                    [
                        of(outcomes[s].tallies[self.sites[s].measures.index(task.measure)])
                        for s in sites
                    ],
                    axis=-1,
                )
                found[keys[-1]] = task.layout.apply(cells)
        return [found[key] for key in keys]

    def _excess(self, means: list[Floats], variances: list[Floats], *, fresh: bool) -> Floats:
        """Return what sampling adds to each fitness; if ``fresh``, only where that matters."""
        return np.column_stack(
            [
                task.fitness.sampling_excess(mean, variance, task.observed)
                if not fresh or task.fitness.is_likelihood
                else np.zeros(len(mean))
                for task, mean, variance in zip(self.study.tasks, means, variances, strict=True)
            ]
        )

    def _columns(self, of: Callable[[Task, Floats], Floats], cells: list[Floats]) -> Floats:
        return np.column_stack(list(map(of, self.study.tasks, cells)))
