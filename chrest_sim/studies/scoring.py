"""Scores models on tasks. An experiment is simulated once per model, however many tasks read it."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.engines import kernel_for
from chrest_sim.core.experiment import Condition, Experiment
from chrest_sim.core.model import Model
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.laboratory import Laboratory, Simulation, Tallies
from chrest_sim.studies.results import Fit
from chrest_sim.studies.study import Study
from chrest_sim.studies.tallies import Tally, jackknife_variance
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.task import Task

# An object model is thousands of times slower than a kernel.
SLOW_THEORY_SHARE = 20
FEWEST_FRESH_PARTICIPANTS = 100


def affordable(participants: int, theory: type[Model], conditions: Iterable[Condition]) -> int:
    """Return a cohort's size, made smaller where the theory's object model must run."""
    if all(kernel_for(theory, condition) for condition in conditions):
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

    def same_experience(self) -> bool:
        phases = (self.condition.phase(measure.phase) for measure in self.measures)
        return all(map(self.condition.same_experience, phases))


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


class Scorer:
    """Scores models on a study's tasks."""

    def __init__(self, study: Study, laboratory: Laboratory) -> None:
        self.study, self._laboratory = study, laboratory
        self._theories = {rival.name: rival.theory for rival in study.theories}
        measures: dict[tuple[int, int], dict[Measure, None]] = {}
        # For each task: the sites that it reads, and its cells among theirs laid end to end.
        self._reads: list[tuple[list[int], list[int]]] = []
        for task in study.tasks:
            experiment = study.experiments.index(task.experiment)
            offsets, offset = {}, 0
            for index in dict.fromkeys(condition for condition, _ in task.cells):
                measures.setdefault((experiment, index), {})[task.measure] = None
                offsets[index] = offset
                offset += len(task.measure.cells(task.experiment.conditions[index]))
            sites = [list(measures).index((experiment, index)) for index in offsets]
            self._reads.append((sites, [offsets[index] + cell for index, cell in task.cells]))
        self._sites = [
            Site(study.experiments[experiment], index, tuple(taken))
            for (experiment, index), taken in measures.items()
        ]
        self._same_experience = all(site.same_experience() for site in self._sites)

    def problem(self) -> Problem:
        """Return the study as the optimiser sees it."""
        return Problem(
            spaces=self.study.spaces,
            tasks=tuple(task.name for task in self.study.tasks),
            scales=np.array([task.scale() for task in self.study.tasks]),
            score=self._score,
            exact=frozenset(name for name, each in self._theories.items() if self.is_exact(each)),
        )

    def is_exact(self, theory: type[Model]) -> bool:
        """Whether one participant stands for a whole cohort."""
        return theory.ignores_order and self._same_experience

    def fresh_participants(self, theory: type[Model]) -> int:
        conditions = [] if self.is_exact(theory) else [site.condition for site in self._sites]
        return affordable(self.study.fresh_participants, theory, conditions)

    def models(self, theory: str, points: Floats) -> list[Model]:
        space = self.study.spaces[theory]
        return [self._theories[theory](**space.values(point)) for point in points]

    def assess(self, models: Sequence[Model], cohort: Cohort) -> Assessment:
        """Score models of one theory, with standard errors."""
        (tallies,) = self._simulate([(models, cohort)])
        means = self._by_task(tallies, Tally.means)
        replicates = [
            task.score(cells)
            for task, cells in zip(
                self.study.tasks, self._by_task(tallies, Tally.replicates), strict=True
            )
        ]
        return Assessment(
            fitness=self._columns(Task.score, means),
            se=np.sqrt(jackknife_variance(np.stack(replicates, axis=-1))),
            predictions=means,
            prediction_se=[np.sqrt(each) for each in self._by_task(tallies, Tally.variances)],
        )

    def run_by_run(self, model: Model, cohort: Cohort) -> Floats:
        """Return each participant's own fitness: [participant, task]."""
        tallies = self._laboratory.run(
            [
                Simulation([model], site.experiment, site.index, cohort, site.measures, True)
                for site in self._sites
            ]
        )
        own = [cells[0] for cells in self._by_task(tallies, Tally.group_means)]
        return self._columns(Task.score, own)

    def _score(self, batches: Sequence[Batch]) -> list[Scores]:
        wanted = [(self.models(batch.theory, batch.points), batch.cohort) for batch in batches]
        return [
            Scores(
                self._columns(Task.score, self._by_task(tallies, Tally.means)),
                self._columns(
                    lambda task, variance: task.fitness.sampling_excess(variance),
                    self._by_task(tallies, Tally.variances),
                ),
            )
            for tallies in self._simulate(wanted)
        ]

    def _simulate(self, wanted: Sequence[tuple[Sequence[Model], Cohort]]) -> list[list[Tallies]]:
        """Return, for each set of models, the tallies of each site."""
        simulations = []
        for models, cohort in wanted:
            needed = Cohort(0, 1) if self.is_exact(type(models[0])) else cohort
            simulations += [
                Simulation(models, site.experiment, site.index, needed, site.measures)
                for site in self._sites
            ]
        tallies = self._laboratory.run(simulations)
        sites = len(self._sites)
        return [tallies[first : first + sites] for first in range(0, len(tallies), sites)]

    def _by_task(self, tallies: list[Tallies], of: Callable[[Tally], Floats]) -> list[Floats]:
        """Return a statistic of each task's cells, which run along the last axis."""
        of = cache(of)
        return [
            np.concatenate([of(tallies[s][task.measure]) for s in sites], axis=-1).take(cells, -1)
            for task, (sites, cells) in zip(self.study.tasks, self._reads, strict=True)
        ]

    def _columns(self, of: Callable[[Task, Floats], Floats], cells: list[Floats]) -> Floats:
        return np.column_stack(list(map(of, self.study.tasks, cells)))
