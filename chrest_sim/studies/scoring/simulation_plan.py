"""Which conditions to simulate for a study's tasks, and how their sums become estimates."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats, Ints
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Job, Outcome, Site, sharing_obstacles, together_at
from chrest_sim.studies.scoring.tallies import Tally, group_bounds, jackknife_variance
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.task import Task

Outcomes = Sequence[Outcome] | Mapping[int, Outcome]
"""By the number of the site."""


class Estimate(NamedTuple):
    """For each model: a fitness, what sampling added to it, and its variance.

    Then the predictions and their variances, as [model, cell].
    """

    fitness: Floats
    excess: Floats
    variance: Floats
    means: Floats
    variances: Floats


class Survey:
    """If it ``follows``, each person's sequence is a site of its own. Other tasks share theirs."""

    def __init__(self, tasks: Sequence[Task], *, follows: bool) -> None:
        self._tasks, self.follows = tasks, follows
        experiments = [task.experiment for task in tasks]
        wanted: dict[tuple[int, int, int | None], dict[Measure, None]] = {}
        keys = []
        for number, task in enumerate(tasks):
            alone = number if follows and task.sequences else None
            first = experiments.index(task.experiment)
            keys.append([(first, index, alone) for index in task.layout.conditions])
            for key in keys[-1]:
                wanted.setdefault(key, {})[task.measure] = None
        numbers = {key: number for number, key in enumerate(wanted)}
        self._read = [tuple(numbers[key] for key in each) for each in keys]
        self.sites = [
            Site.of(experiments[first], index, list(taken), said)
            for (first, index, alone), taken in wanted.items()
            for said in [None if alone is None else tasks[alone].sequences[index]]
        ]
        sharing_obstacles(self.sites)
        self.trials = sum(site.plan.trials for site in self.sites)
        self._together = together_at(self.sites)
        self._cells = sum(sum(t.layout.sizes) * t.layout.width // t.layout.variants for t in tasks)
        phases = [
            (s.plan.condition, s.plan.condition.phase(m.phase))
            for s in self.sites
            for m in s.measures
        ]
        self.same_experience = {
            any_order: all(c.same_experience(p, in_any_order=any_order) for c, p in phases)
            for any_order in (True, False)
        }

    def _bounds(self, size: int, with_errors: bool) -> dict[bool, Ints]:
        """By whether a site is followed."""
        filters = filter_bounds(size, with_error=with_errors) if self.follows else np.zeros(0, int)
        return {False: group_bounds(size, self._cells, self._together), True: filters}

    def sums(self, size: int, with_errors: bool) -> int:
        """Return how many sums one model's tallies hold."""
        bounds = self._bounds(size, with_errors)
        return sum(sum(s.cells) * (len(bounds[s.said is not None]) - 1) for s in self.sites)

    def jobs(
        self, models: ModelSet, seed: int, cohort: Cohort, tolerant: bool, with_errors: bool
    ) -> list[Job]:
        bounds = self._bounds(cohort.size, with_errors)
        return [
            self.job(
                models, site, seed, cohort.id, bounds[site.said is not None], tolerant=tolerant
            )
            for site in self.sites
        ]

    @staticmethod
    def job(models: ModelSet, site: Site, seed: int, cohort: int, bounds: Ints, **how: bool) -> Job:
        here = models.for_condition(site.plan.experiment.name, site.plan.condition.group)
        return Job(here, site, seed, cohort, bounds, **how)

    def _tallies(self, number: int, outcomes: Outcomes) -> list[Tally]:
        measure = self._tasks[number].measure
        return [
            outcomes[s].tallies[self.sites[s].measures.index(measure)] for s in self._read[number]
        ]

    def _values(self, number: int, outcomes: Outcomes, of: Callable[[Tally], Floats]) -> Floats:
        cells = np.concatenate(list(map(of, self._tallies(number, outcomes))), axis=-1)
        return self._tasks[number].layout.apply(cells)

    def predictions(
        self, number: int, models: ModelSet, cohort: Cohort, laboratory: Executor
    ) -> Floats:
        """Simulate only what one task reads, and return its predictions as [model, cell]."""
        bounds = self._bounds(cohort.size, False)
        jobs = [
            self.job(models, site, laboratory.seed, cohort.id, own, tolerant=True)
            for site in (self.sites[each] for each in self._read[number])
            for own in [bounds[site.said is not None]]
        ]
        outcomes = dict(zip(self._read[number], laboratory.start(jobs), strict=True))
        if self.follows and self._tasks[number].sequences:
            return self._followed(number, outcomes).means
        return self._values(number, outcomes, Tally.means)

    def group_means(self, outcomes: Outcomes) -> list[Floats]:
        """Return each task's values as [model, group, cell]."""
        return [self._values(n, outcomes, Tally.group_means) for n in range(len(self._tasks))]

    def estimates(self, outcomes: Outcomes, *, fresh: bool) -> list[Estimate]:
        """A ``fresh`` one has a variance, and an excess only where that matters."""
        found, shared = [], dict[object, tuple[Floats, Floats, Floats]]()
        for number, task in enumerate(self._tasks):
            if self.follows and task.sequences:
                found.append(self._followed(number, outcomes))
                continue
            if (key := (task.measure, self._read[number], task.layout.key)) not in shared:
                replicates = self._values(number, outcomes, Tally.replicates)
                means = self._values(number, outcomes, Tally.means)
                shared[key] = means, jackknife_variance(replicates), replicates
            means, variances, replicates = shared[key]
            excess = variance = np.zeros(len(means))
            if replicates.shape[1] > 1 and (task.fitness.is_likelihood or not fresh):
                excess = task.fitness.sampling_excess(means, variances, task.observed)
            if fresh:
                variance = jackknife_variance(_scores(task, means, replicates)[..., None])[:, 0]
            found.append(Estimate(task.score(means), excess, variance, means, variances))
        return found

    def _followed(self, number: int, outcomes: Outcomes) -> Estimate:
        task, people = self._tasks[number], []
        for index, tally in zip(
            task.layout.conditions, self._tallies(number, outcomes), strict=True
        ):
            condition = task.experiment.conditions[index]
            trials = condition.positions(condition.phase(task.measure.phase))
            people.append(joined(tally.sums, task.sequences[index][trials.start : trials.stop]))
        means = task.layout.apply(np.concatenate([each.means for each in people], axis=1))
        variances = task.layout.apply(np.concatenate([each.variances for each in people], axis=1))
        shortfall = np.sum([each.shortfall for each in people], axis=0)
        variance = np.sum([each.log_variance for each in people], axis=0)
        return Estimate(task.score(means), shortfall, variance, means, variances)


def _scores(task: Task, means: Floats, replicates: Floats) -> Floats:
    """The jackknife magnifies small changes, which makes nonsense of a step.

    For such a fitness the predictions are magnified instead, to vary as other cohorts' would.
    """
    if not task.fitness.moves_in_steps:
        return task.score(replicates)
    gain = max(replicates.shape[1] - 1, 1) ** 0.5
    return np.asarray(task.score(means[:, None] + gain * (replicates - means[:, None])) / gain)


MOST_PARTICLES = 2_000
# An error needs several filters, but a few large ones estimate better than many small.
FILTERS_FOR_AN_ERROR, FEWEST_PARTICLES = (2, 10), 250


def filter_bounds(participants: int, *, with_error: bool) -> Ints:
    """Return where each filter's particles start, and where the last one's end."""
    wanted = int(np.clip(participants // FEWEST_PARTICLES, *FILTERS_FOR_AN_ERROR)) * with_error
    filters = min(max(-(-participants // MOST_PARTICLES), wanted), participants)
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
