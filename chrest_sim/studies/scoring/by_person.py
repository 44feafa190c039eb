"""Scores each person's responses under models of their own."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import attrs
import numpy as np

from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints
from chrest_sim.studies.scoring.jobs import Errand, Job, Site, sharing_obstacles
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.tallies import Tally
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.choices import Choices
from chrest_sim.tasks.measures.ratings import Ratings
from chrest_sim.tasks.responses import Pooling, ResponseCounts, Session
from chrest_sim.tasks.task import Task

FIRST_PERSONAL_COHORT = 10**10
MODELS_PER_COHORT = 10
"""Models that meet the same simulated participants share their luck, so only a few may."""
MOST_COHORTS = 2**14

ModelsOf = Callable[[Session], ModelSet | None]
"""Returns the models to try on a session, as many for each of a person's, or None to skip it."""


class _Answered(NamedTuple):
    """The cells in which a session has responses, and how many."""

    cells: Ints
    counts: Floats
    pooling: Pooling | None


class PersonScorer:
    """Simulates one theory on the sessions of a task's people. ``counts`` holds their responses.

    ``failures`` gathers what models raised. Their likelihood counts as 0.
    """

    def __init__(
        self, scorer: Scorer, task: Task, counts: ResponseCounts, theory: type[Model]
    ) -> None:
        self.scorer, self.task, self.counts, self.theory = scorer, task, counts, theory
        own = self.scorer_of_task = scorer if scorer.study.tasks == (task,) else scorer.on(task)
        self.is_deterministic = own.is_deterministic(theory)
        self._sites = dict(zip(task.layout.conditions, own.plan_of(theory).sites, strict=True))
        self._free_sites = dict(zip(task.layout.conditions, own.plan.sites, strict=True))
        self.failures: list[str] = []
        self.follows = any(site.said is not None for site in self._sites.values())
        self.trials = sum(self._sites[each.condition].plan.trials for each in counts.sessions)
        self.is_compiled = obstacle(theory, next(iter(self._sites.values())).plan) is None

    @cached_property
    def _scored(self) -> list[_Answered]:
        found = []
        for session in self.counts.sessions:
            groups, options = self.counts.places[session.rows].T
            rows, responses = np.nonzero(counts := self.counts.counts[session.rows])
            pooling = self.counts.poolings.get(session.condition)
            cells = groups[rows] * options[rows] + responses
            found.append(_Answered(cells, counts[rows, responses], pooling))
        return found

    def _cohort(self, number: int, session: Session) -> int:
        """Return the first of a person's cohorts in the call of this number."""
        place = number * len(self.counts.people) + session.person
        return FIRST_PERSONAL_COHORT + place * MOST_COHORTS

    def log_likelihoods(
        self, models_of: ModelsOf, participants: int, number: int
    ) -> dict[int, Floats]:
        """Return, by person, each model's ln L, or the logarithm of an unbiased estimate of L.

        Calls with another ``number`` meet other simulated ``participants``.
        """
        size, sessions, errands = 1 if self.is_deterministic else participants, [], []
        bounds = np.array([0, size]) if self.follows else np.arange(size + 1)
        for session, scored in zip(self.counts.sessions, self._scored, strict=True):
            if (models := models_of(session)) is None:
                continue
            site, first = self._sites[session.condition], self._cohort(number, session)
            job = site.job(models, self.scorer.executor.seed, first, bounds, tolerant=True)
            step = len(models) if self.is_deterministic else MODELS_PER_COHORT
            work = partial(_log_likelihoods, job, step, scored)
            errands.append(Errand(work, job.parts_used, job.trials, job.is_compiled))
            sessions.append(session)
        # A simulated participant goes through the whole of a run, at all its levels.
        runs: dict[tuple[int, int], Floats] = {}
        for session, (logs, raised) in zip(
            sessions, self.scorer.executor.run(errands), strict=True
        ):
            self.failures += raised
            run = session.person, session.condition
            runs[run] = runs.get(run, 0) + logs
        found: dict[int, Floats] = {}
        for (person, _), logs in runs.items():
            mean = np.logaddexp.reduce(logs, axis=1) - np.log(logs.shape[1])
            found[person] = found.get(person, 0) + mean
        return found

    def chances(
        self, models_of: ModelsOf, participants: int, number: int, **how: bool
    ) -> Iterator[Floats]:
        """Yield each session's probabilities as [model, participant, row, response].

        The simulated participants go their own way, whatever the real person did. ``how`` is as for
        a job. For ratings there is one number: what is intended, as a share of the scale.
        """
        bounds = np.arange((1 if self.is_deterministic else participants) + 1)
        seed, sessions = self.scorer.executor.seed, self.counts.sessions
        step = max(len(sessions) * 10_000 // self.trials, self.scorer.executor.workers)
        for part in (sessions[first : first + step] for first in range(0, len(sessions), step)):
            jobs = []
            for session in part:
                models, site = models_of(session), self._choice_sites[session.condition]
                assert models is not None
                jobs.append(site.job(models, seed, self._cohort(number, session), bounds, **how))
            for session, outcome in zip(part, self.scorer.executor.start(jobs), strict=True):
                yield self.counts.predicted(session, _cells(outcome.tallies[0]))

    @cached_property
    def _choice_sites(self) -> dict[int, Site]:
        task = self.task
        if not task.measure.is_density:
            return self._free_sites
        measure: Measure = Choices(task.measure.phase, by="trial")
        if isinstance(task.measure, Ratings):
            measure = task.measure.intended()
        sites = {index: Site.of(task.experiment, index, [measure]) for index in self._sites}
        sharing_obstacles([*self._sites.values(), *sites.values()])
        return sites


def _cells(tally: Tally) -> Floats:
    """Return [model, participant, cell]. One who never reached a cell is given the others' mean."""
    own = tally.group_means()
    return own if tally.counts.all() else np.where(tally.counts > 0, own, tally.means()[:, None])


def _log_likelihoods(job: Job, step: int, scored: _Answered) -> tuple[Floats, list[str]]:
    """Return [model, participant or filter], and what any models raised.

    Each ``step`` of the models meets a new cohort.
    """
    parts, raised = [], list[str]()
    for number, first in enumerate(range(0, len(job.models), step)):
        own = attrs.evolve(job, models=job.models[first : first + step], cohort=job.cohort + number)
        outcome = own.run()
        raised += outcome.failures.values()
        cells = _cells(outcome.tallies[0])
        cells = scored.pooling.means(cells) if scored.pooling else cells
        with np.errstate(divide="ignore"):
            parts.append((np.log(cells[..., scored.cells]) * scored.counts).sum(axis=-1))
    logs = np.concatenate(parts)
    return np.where(np.isnan(logs), -np.inf, logs), raised
