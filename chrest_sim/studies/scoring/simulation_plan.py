"""Which conditions to simulate for a study's tasks, and how their sums become estimates."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np

from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.types import Floats, Ints
from chrest_sim.studies.results.results import Fit
from chrest_sim.studies.scoring.jobs import Outcome, Site, sharing_obstacles, together_at
from chrest_sim.studies.scoring.tallies import Tally, group_bounds, jackknife_variance
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.task import Task

MOST_PARTICLES = 2_000
# An error needs several filters, but a few large ones estimate better than many small.
FILTERS_FOR_AN_ERROR, FEWEST_PARTICLES = (2, 10), 250

Outcomes = Mapping[int, Outcome]
"""By the number of the site."""

Detail = Literal["predictions", "fitness", "both", "errors", "all"]
"""What to work out: the predictions, the fitness, both, the fitness with its error, or all."""


@attrs.frozen(eq=False)
class Evaluation:
    """How some models fit some tasks. What was not asked for is zero, or an empty list.

    ``simulated``, ``excess`` and ``se`` are [model, task]: the fitness of the cohort's means, what
    the cohort's sampling variance added to that, and its standard error. ``predictions`` and their
    errors hold a [model, cell] for each task. ``failures`` holds what a model raised, by its row.
    A task that the theory skips has NaN.
    """

    simulated: Floats
    excess: Floats
    se: Floats
    predictions: list[Floats]
    prediction_se: list[Floats]
    failures: dict[int, str]

    @classmethod
    def joined(cls, parts: Sequence["Evaluation"]) -> "Evaluation":
        if len(parts) == 1:
            return parts[0]
        failures: dict[int, str] = {}
        done = 0
        for part in parts:
            failures |= {done + row: reason for row, reason in part.failures.items()}
            done += len(part.simulated)
        predictions = zip(*(part.predictions for part in parts), strict=True)
        errors = zip(*(part.prediction_se for part in parts), strict=True)
        return cls(
            np.concatenate([part.simulated for part in parts]),
            np.concatenate([part.excess for part in parts]),
            np.concatenate([part.se for part in parts]),
            [np.concatenate(each) for each in predictions],
            [np.concatenate(each) for each in errors],
            failures,
        )

    @property
    def fitness(self) -> Floats:
        return self.simulated - self.excess

    def fits(self, model: int, tasks: Sequence[Task]) -> dict[str, Fit]:
        """Return one model's fit to each task that it can do."""
        return {
            task.name: Fit(
                fitness=float(self.fitness[model, index]),
                se=float(self.se[model, index]),
                predictions=tuple(self.predictions[index][model].tolist()),
                prediction_se=tuple(self.prediction_se[index][model].tolist()),
            )
            for index, task in enumerate(tasks)
            if np.isfinite(self.fitness[model, index])
        }


class SimulationPlan:
    """The sites at which to simulate, which tasks share wherever they can.

    A plan that ``follows`` people gives each person a site of their own, for any task whose
    likelihood depends on the order of their responses. ``left_free`` has the designs in which
    participants learn from responses of their own, and ``lacking_responses`` those of them in which
    a real person's single trials are scored. The tasks that are ``skipped`` have no sites.
    """

    def __init__(
        self, tasks: Sequence[Task], *, follows: bool, skipped: Collection[str] = ()
    ) -> None:
        self._tasks, self.follows = tasks, follows
        experiments = [task.experiment for task in tasks]
        wanted: dict[tuple[int, int, int | None], dict[Measure, None]] = {}
        keys = []
        for number, task in enumerate(tasks):
            alone = number if follows and task.sequences else None
            first = experiments.index(task.experiment)
            conditions = () if task.name in skipped else task.layout.conditions
            keys.append([(first, index, alone) for index in conditions])
            for key in keys[-1]:
                wanted.setdefault(key, {})[task.measure] = None
        numbers = {key: number for number, key in enumerate(wanted)}
        self._read = [tuple(numbers[key] for key in each) for each in keys]
        self.sites = []
        for (first, index, alone), measures in wanted.items():
            said = None if alone is None else tasks[alone].sequences[index]
            self.sites.append(Site.of(experiments[first], index, list(measures), said))
        sharing_obstacles(self.sites)
        self.trials = sum(site.plan.trials for site in self.sites)
        tasks = [task for task in tasks if task.name not in skipped]
        self.left_free = _unrecorded(tasks)
        self.lacking_responses = _unrecorded(
            t for t in tasks if t.fitness.is_likelihood and (t.experiment.is_replay or t.sequences)
        )
        self._together = together_at(self.sites)
        self._cells = sum(sum(t.layout.sizes) * t.layout.width // t.layout.variants for t in tasks)
        phases = [
            (site.plan.condition, site.plan.condition.phase(measure.phase))
            for site in self.sites
            for measure in site.measures
        ]
        self.same_experience = {
            any_order: all(c.same_experience(p, in_any_order=any_order) for c, p in phases)
            for any_order in (True, False)
        }

    def groups(self, tasks: Iterable[int], size: int, detail: Detail) -> dict[int, Ints]:
        """Return how a cohort is divided into groups, at each site that these tasks read."""
        plain = filters = group_bounds(size, self._cells, self._together)
        if self.follows:
            filters = filter_bounds(size, with_error=detail in ("errors", "all"))
        read = sorted({site for task in tasks for site in self._read[task]})
        return {site: plain if self.sites[site].said is None else filters for site in read}

    def sums(self, groups: Mapping[int, Ints]) -> int:
        """Return how many sums one model's tallies hold."""
        return sum(sum(self.sites[n].cells) * (len(bounds) - 1) for n, bounds in groups.items())

    def _tallies(self, number: int, outcomes: Outcomes) -> list[Tally]:
        measure = self._tasks[number].measure
        return [
            outcomes[s].tallies[self.sites[s].measures.index(measure)] for s in self._read[number]
        ]

    def values(self, task: int, outcomes: Outcomes, of: Callable[[Tally], Floats]) -> Floats:
        """Return a statistic of each cell that a task compares with people's."""
        cells = np.concatenate(list(map(of, self._tallies(task, outcomes))), axis=-1)
        return self._tasks[task].layout.apply(cells)

    def evaluation(self, tasks: Sequence[int], outcomes: Outcomes, detail: Detail) -> Evaluation:
        """With errors, only a likelihood has an excess: a large cohort adds little to an SSE."""
        with_errors = detail in ("errors", "all")
        models = len(next(iter(outcomes.values())).tallies[0].sums)
        simulated, excess, variance = np.zeros((3, len(tasks), models))
        predictions, prediction_se = [], []
        shared: dict[object, tuple[Floats, Floats, Floats]] = {}
        for column, number in enumerate(tasks):
            task = self._tasks[number]
            if not self._read[number]:
                means = variances = np.full((models, len(task.labels)), np.nan)
            elif self.follows and task.sequences:
                means, variances, variance[column], excess[column] = self._follow(number, outcomes)
            elif detail == "predictions":
                means = self.values(number, outcomes, Tally.means)
            else:
                if (key := (task.measure, self._read[number], task.layout.key)) not in shared:
                    replicates = self.values(number, outcomes, Tally.replicates)
                    means = self.values(number, outcomes, Tally.means)
                    shared[key] = means, jackknife_variance(replicates), replicates
                means, variances, replicates = shared[key]
                if replicates.shape[1] > 1 and (task.fitness.is_likelihood or not with_errors):
                    excess[column] = task.fitness.sampling_excess(means, variances, task.observed)
                if with_errors:
                    scores = _scores(task, means, replicates)
                    variance[column] = jackknife_variance(scores[..., None])[:, 0]
            if detail != "predictions":
                simulated[column] = task.score(means) if self._read[number] else np.nan
            if detail in ("predictions", "both", "all"):
                predictions.append(means)
            if detail == "all":
                prediction_se.append(np.sqrt(variances))
        failures: dict[int, str] = {}
        for outcome in outcomes.values():
            failures = outcome.failures | failures
        se = np.sqrt(variance.T)
        return Evaluation(simulated.T, excess.T, se, predictions, prediction_se, failures)

    def _follow(self, number: int, outcomes: Outcomes) -> "Followed":
        """Join the particle filters of all a task's people."""
        task, people = self._tasks[number], []
        tallies = self._tallies(number, outcomes)
        for index, tally in zip(task.layout.conditions, tallies, strict=True):
            condition = task.experiment.conditions[index]
            trials = condition.positions(condition.phase(task.measure.phase))
            people.append(joined(tally.sums, task.sequences[index][trials.start : trials.stop]))
        return Followed(
            task.layout.apply(np.concatenate([each.means for each in people], axis=1)),
            task.layout.apply(np.concatenate([each.variances for each in people], axis=1)),
            np.sum([each.log_variance for each in people], axis=0),
            np.sum([each.shortfall for each in people], axis=0),
        )


def _unrecorded(tasks: Iterable[Task]) -> list[Design]:
    conditions = (task.experiment.conditions[n] for task in tasks for n in task.layout.conditions)
    return list(
        {id(each.design): each.design for each in conditions if not each.responses}.values()
    )


def _scores(task: Task, means: Floats, replicates: Floats) -> Floats:
    """The jackknife magnifies small changes, which makes nonsense of a step.

    For such a fitness the predictions are magnified instead, to vary as other cohorts' would.
    """
    if not task.fitness.moves_in_steps:
        return task.score(replicates)
    gain = max(replicates.shape[1] - 1, 1) ** 0.5
    return np.asarray(task.score(means[:, None] + gain * (replicates - means[:, None])) / gain)


def filter_bounds(participants: int, *, with_error: bool) -> Ints:
    """Return where each filter's particles start, and where the last one's end."""
    for_error = int(np.clip(participants // FEWEST_PARTICLES, *FILTERS_FOR_AN_ERROR))
    filters = math.ceil(participants / MOST_PARTICLES)
    filters = min(max(filters, for_error) if with_error else filters, participants)
    return np.arange(filters + 1) * participants // filters


class Followed(NamedTuple):
    """Each choice's probability, given the earlier ones, with its variance: [model, cell].

    For each model, the jackknife's estimates of the variance of ln L and of how far it is too low.
    """

    means: Floats
    variances: Floats
    log_variance: Floats
    shortfall: Floats


def joined(predicted: Floats, said: Ints) -> Followed:
    """Take [model, filter, cell]. A filter counts for as much as it has found the person likely."""
    models, filters, _ = predicted.shape
    if filters == 1:
        return Followed(predicted[:, 0], 0 * predicted[:, 0], *np.zeros((2, models)))
    by_trial, scored = predicted.reshape(models, filters, len(said), -1), np.flatnonzero(said >= 0)
    logs = np.zeros((models, filters, len(said) + 1))
    # A filter whose particles all rule a response out counts for nothing, unless all do.
    logs[:, :, scored + 1] = np.log(np.maximum(by_trial[:, :, scored, said[scored]], 1e-300))
    logs = logs.cumsum(axis=2)
    shares = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))[:, :, :-1, None]
    means = (shares * by_trial).sum(axis=1)
    variances = ((shares * (by_trial - means[:, None])) ** 2).sum(axis=1) * filters / (filters - 1)
    total = logs[:, :, -1] - np.logaddexp.reduce(logs[:, :, -1], axis=1, keepdims=True)
    others = np.where(np.eye(filters, dtype=bool), -np.inf, total[:, None])
    without = np.logaddexp.reduce(others, axis=2) + np.log(filters / (filters - 1))
    # Beyond a nat, the filters are too few to say how far it is too low, and it is left so.
    return Followed(
        means.reshape(models, -1),
        variances.reshape(models, -1),
        (filters - 1) * without.var(axis=1),
        np.minimum(-(filters - 1) * without.mean(axis=1), 1.0),
    )
