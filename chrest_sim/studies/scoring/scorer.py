"""Scores models on tasks. An experiment is simulated once per model, however many tasks read it."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, groupby, islice
from operator import itemgetter

import attrs
import numpy as np

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import AnyModel, ModelSet
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import (
    Outcome,
    Site,
    rehearse_at,
    sharing_obstacles,
    together_at,
)
from chrest_sim.studies.scoring.simulation_plan import Detail, Evaluation, SimulationPlan
from chrest_sim.studies.scoring.tallies import Tally
from chrest_sim.tasks.task import Task

# Plain Python is a thousand times slower than compiled code.
SLOW_THEORY_SHARE = 20
FEWEST_FRESH_PARTICIPANTS = 100
FEWEST_PRACTICES = 2
# A likelihood needs more than that, so a reported one gets about ten seconds of plain Python.
REPORTED_PLAIN_TRIALS = 300_000
# Bounds the memory of a task with a cell for every trial.
SUMS_AT_ONCE = 4_000_000


def affordable(participants: int, theory: type[Model], sites: Sequence[Site]) -> int:
    """Return a cohort's size, made smaller for boards, drawn patterns and plain Python."""
    if (together := together_at(sites)) > 1:
        return max(participants // SLOW_THEORY_SHARE // together, FEWEST_PRACTICES) * together
    if all(obstacle(theory, s.plan) is None and not s.plan.design.patterns for s in sites):
        return participants
    return max(participants // SLOW_THEORY_SHARE, FEWEST_FRESH_PARTICIPANTS)


@attrs.frozen(eq=False)
class _Share:
    """As many of one request's models as memory allows, and the groups at each site."""

    request: int
    models: ModelSet
    cohort: int
    groups: dict[int, Ints]


class Scorer:
    """Scores models on a study's tasks."""

    def __init__(self, study: Study, executor: Executor) -> None:
        self.study, self.executor = study, executor
        self._theories = {rival.name: rival.theory for rival in study.theories}
        self.plan = SimulationPlan(study.tasks, follows=False)

    @cached_property
    def _following(self) -> SimulationPlan:
        if not any(task.sequences for task in self.study.tasks):
            return self.plan
        following = SimulationPlan(self.study.tasks, follows=True)
        sharing_obstacles([*self.plan.sites, *following.sites])
        return following

    def plan_of(self, theory: type[Model]) -> SimulationPlan:
        """A deterministic theory's response tells nothing of its next, so it follows nobody."""
        if any(map(theory.acts_in, self.plan.lacking_responses)):
            raise InputError(
                f"{theory.name} learns from its own responses, so it needs the person's on every "
                "trial. Name a response column whose values are all categories, keys or blank."
            )
        return self.plan if theory.deterministic else self._following

    @cached_property
    def problem(self) -> Problem:
        """The study as the optimiser sees it."""
        designs = (site.plan.condition.design for site in self.plan.sites)
        distinct = list({id(design): design for design in designs}.values())
        return Problem(
            spaces=dict(self.study.spaces),
            tasks=tuple(task.name for task in self.study.tasks),
            scales=np.array([task.scale() for task in self.study.tasks]),
            score=self._score,
            targets=self.study.targets,
            deterministic=frozenset(
                k for k, t in self._theories.items() if self.is_deterministic(t)
            ),
            likelihoods=frozenset(t.name for t in self.study.tasks if t.fitness.is_likelihood),
            limits={
                r.name: r.limits(self.study.spaces[r.name], distinct) for r in self.study.theories
            },
        )

    def with_spaces(self, spaces: dict[str, Space]) -> "Scorer":
        """Return a scorer with the ranges that a search has come to, which shares these plans."""
        other = copy(self)
        other.study = self.study.with_spaces(spaces)
        other.problem = self.problem.with_spaces(spaces)
        return other

    def on(self, *tasks: Task) -> "Scorer":
        """Return a scorer of the same theories and ranges, for other tasks."""
        return Scorer(self.study.with_data(tasks), self.executor)

    def is_deterministic(self, theory: type[Model]) -> bool:
        """Whether one participant stands for a whole cohort."""
        is_alike = theory.deterministic and self.plan.same_experience[theory.ignores_order]
        return is_alike and not any(map(theory.acts_in, self.plan.left_free))

    def fresh_participants(self, theory: str | type[Model], *, to_report: bool = False) -> int:
        theory = self._theories[theory] if isinstance(theory, str) else theory
        plan, most = self.plan_of(theory), self.study.fresh_participants
        size = affordable(most, theory, [] if self.is_deterministic(theory) else plan.sites)
        if to_report and plan.follows:
            return max(size, min(most, REPORTED_PLAIN_TRIALS // plan.trials))
        return size

    def models(self, theory: str, points: Floats) -> ModelSet:
        return ModelSet.at(self._theories[theory], self.study.spaces[theory], points)

    def rehearse(self, models: ModelSet, *, may_change_engine: bool = False) -> None:
        """Hold the compiled code of a user's theory to plain Python, for these very models."""
        rehearse_at(self.plan.sites, models, may_change_engine=may_change_engine)

    def evaluate(
        self,
        models: Sequence[AnyModel] | ModelSet,
        cohort: Cohort,
        tasks: Sequence[int] | None = None,
        *,
        detail: Detail = "all",
        tolerant: bool = True,
    ) -> Evaluation:
        """Simulate models of one theory for some tasks, by default all.

        If ``tolerant``, a model that raises gets NaN.
        """
        models = ModelSet.of(models)
        if cohort.id == REPORTING_COHORT:
            self.rehearse(models)
        (found,) = self._evaluations([(models, cohort)], tasks, detail, tolerant)
        return found

    def for_report(self, theory: str, models: Sequence[AnyModel] | ModelSet) -> Evaluation:
        """Evaluate chosen models on the reporting sample, where none may fail."""
        cohort = Cohort(REPORTING_COHORT, self.fresh_participants(theory, to_report=True))
        found = self.evaluate(models, cohort, tolerant=False)
        if not np.isfinite(found.fitness).all():
            raise InputError(f"A {theory} model fails for a few people. Check its responses.")
        return found

    def group_means(
        self, models: ModelSet, cohorts: Sequence[int], bounds: Ints, **how: bool
    ) -> list[Floats]:
        """Share the models among the cohorts, and return each task's values: [model, group, cell].

        ``how`` is as for a job: with ``answers_only`` the values come from the answers given, as
        an experimenter's would.
        """
        self.rehearse(models[:1])
        sites, seed = self.plan.sites, self.executor.seed
        shares = np.array_split(np.arange(len(models)), len(cohorts))
        done = self.executor.start(
            [
                site.job(models[rows], seed, cohort, bounds, **how)
                for rows, cohort in zip(shares, cohorts, strict=True)
                for site in sites
            ]
        )
        outcomes = [dict(enumerate(islice(done, len(sites)))) for _ in cohorts]
        return [
            np.concatenate([self.plan.values(task, each, Tally.group_means) for each in outcomes])
            for task in range(len(self.study.tasks))
        ]

    def run_by_run(self, model: AnyModel, cohort: Cohort) -> Floats:
        """Return each participant's own fitness: [participant, task]."""
        alone = np.arange(cohort.size + 1)
        values = self.group_means(ModelSet.of([model]), [cohort.id], alone, answers_only=False)
        pairs = zip(self.study.tasks, values, strict=True)
        return np.column_stack([task.score(own[0]) for task, own in pairs])

    def _score(self, batches: Sequence[Batch]) -> Iterator[Scores]:
        requests = [(self.models(batch.theory, batch.points), batch.cohort) for batch in batches]
        found = self._evaluations(requests, None, "fitness", tolerant=True)
        return (Scores(each.simulated, each.excess, each.failures) for each in found)

    def _evaluations(
        self,
        requests: Sequence[tuple[ModelSet, Cohort]],
        tasks: Sequence[int] | None,
        detail: Detail,
        tolerant: bool,
    ) -> Iterator[Evaluation]:
        """Begin as much as memory allows at once, and the rest when that has been read."""
        numbers = range(len(self.study.tasks)) if tasks is None else tasks

        def begin(shares: list[_Share]) -> Iterator[tuple[int, Evaluation]]:
            jobs, seed = [], self.executor.seed
            for share in shares:
                sites = self.plan_of(share.models.theory).sites
                jobs += [
                    sites[number].job(share.models, seed, share.cohort, bounds, tolerant=tolerant)
                    for number, bounds in share.groups.items()
                ]
            done = self.executor.start(jobs)
            return (read(share, done) for share in shares)

        def read(share: _Share, done: Iterator[Outcome]) -> tuple[int, Evaluation]:
            outcomes = {site: next(done) for site in share.groups}
            plan = self.plan_of(share.models.theory)
            return share.request, plan.evaluation(numbers, outcomes, detail)

        first, *later = self._rounds(requests, numbers, detail)
        parts = chain(begin(first), chain.from_iterable(map(begin, later)))
        return (
            Evaluation.joined([part for _, part in own]) for _, own in groupby(parts, itemgetter(0))
        )

    def _rounds(
        self, requests: Sequence[tuple[ModelSet, Cohort]], tasks: Sequence[int], detail: Detail
    ) -> list[list[_Share]]:
        rounds: list[list[_Share]] = [[]]
        load = 0
        for request, (models, asked) in enumerate(requests):
            cohort = Cohort(0, 1) if self.is_deterministic(models.theory) else asked
            plan = self.plan_of(models.theory)
            groups = plan.groups(tasks, cohort.size, detail)
            each = plan.sums(groups)
            step = max(SUMS_AT_ONCE // each, 1)
            for part in (models[first : first + step] for first in range(0, len(models), step)):
                load += each * len(part)
                if load > SUMS_AT_ONCE and rounds[-1]:
                    rounds.append([])
                    load = each * len(part)
                rounds[-1].append(_Share(request, part, cohort.id, groups))
        return rounds
