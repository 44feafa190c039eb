"""Scores models on tasks. An experiment is simulated once per model, however many tasks read it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import chain, groupby, islice
from operator import itemgetter

import attrs
import numpy as np

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.model_set import AnyModel, ModelSet
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.problem import COMPROMISE, Batch, Problem, Scores, SmoothFitness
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
    if all(not s.plan.design.patterns and obstacle(theory, s.plan) is None for s in sites):
        return participants
    return max(participants // SLOW_THEORY_SHARE, FEWEST_FRESH_PARTICIPANTS)


@attrs.frozen(eq=False)
class _Request:
    models: ModelSet
    cohort: Cohort
    tasks: Sequence[int]
    detail: Detail


@attrs.frozen(eq=False)
class _Share:
    """As many of one request's models as memory allows, and the groups at each site."""

    request: _Request
    models: ModelSet
    cohort: int
    groups: dict[int, Ints]


class Scorer:
    """Scores models on a study's tasks."""

    def __init__(self, study: Study, executor: Executor) -> None:
        self.study, self.executor = study, executor
        self._theories = {rival.name: rival.theory for rival in study.theories}
        self._skipped = {r.theory: tuple(study.skipped.get(r.name, ())) for r in study.theories}
        self.plan = SimulationPlan(study.tasks, follows=False)
        self._plans: dict[tuple[bool, tuple[str, ...]], SimulationPlan] = {(False, ()): self.plan}

    def _plan(self, theory: type[Model], *, follows: bool = False) -> SimulationPlan:
        skipped = self._skipped.get(theory, ())
        if (follows, skipped) not in self._plans:
            plan = SimulationPlan(self.study.tasks, follows=follows, skipped=skipped)
            sharing_obstacles([*self.plan.sites, *plan.sites])
            self._plans[follows, skipped] = plan
        return self._plans[follows, skipped]

    def plan_of(self, theory: type[Model]) -> SimulationPlan:
        """A deterministic theory's response tells nothing of its next, so it follows nobody."""
        self._require_responses(theory, partial(self.study.reads_responses, theory))
        has_sequences = any(task.sequences for task in self.study.tasks)
        return self._plan(theory, follows=has_sequences and not theory.deterministic)

    def _require_responses(self, theory: type[Model], reads: Callable[[Design], bool]) -> None:
        if any(map(reads, self._plan(theory).lacking_responses)):
            raise InputError(
                f"{theory.name} learns from its own responses, so it needs the person's on every "
                "trial. Name a response column whose values are all categories, keys or blank."
            )

    @cached_property
    def problem(self) -> Problem:
        """The study as the optimiser sees it."""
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
                r.name: r.limits(self.study.spaces[r.name], self._designs(r.name))
                for r in self.study.theories
            },
            smooth={
                (name, task.name): SmoothFitness(task.score, task.observed, task.fitness.power)
                for name, theory in self._theories.items()
                for task in self.study.tasks_of(name)
                # A particle filter's estimate of each trial is too noisy to have a slope.
                if task.fitness.power is not None and (theory.deterministic or not task.sequences)
            },
            skipped=self.study.skipped,
            experiments={task.name: task.experiment.name for task in self.study.tasks},
            at_once=list(filter(self._defeats_breeding, self._theories)),
        )

    def _defeats_breeding(self, theory: str) -> bool:
        """It cannot change a whole number along with the numbers that make up for it.

        Nor does it leave the flat ground on which most models give people's times no density.
        """
        kinds = {gene.kind for gene in self.study.spaces[theory].genes}
        has_density = any(task.measure.is_density for task in self.study.tasks_of(theory))
        is_hard = has_density or {"integer", "real"} <= kinds
        return is_hard and self.is_deterministic(self._theories[theory])

    def _designs(self, theory: str) -> list[Design]:
        sites = self._plan(self._theories[theory]).sites
        return list({id(site.plan.design): site.plan.design for site in sites}.values())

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
        plan = self._plan(theory)
        is_alike = theory.deterministic and plan.same_experience[theory.ignores_order]
        return is_alike and not any(self.study.reads_responses(theory, d) for d in plan.left_free)

    def is_compiled(self, theory: str) -> bool:
        return obstacle(self._theories[theory], self.plan.sites[0].plan) is None

    def fresh_participants(self, theory: str | type[Model], *, to_report: bool = False) -> int:
        theory = self._theories[theory] if isinstance(theory, str) else theory
        plan, most = self.plan_of(theory), self.study.fresh_participants
        sites = [] if self.is_deterministic(theory) else plan.sites
        # Where some theories skip the drawn patterns, all are still measured alike.
        drawn = [site for site in self.plan.sites if site.plan.design.patterns]
        size = affordable(most, theory, sites and (drawn or sites))
        if to_report and plan.follows:
            return max(size, min(most, REPORTED_PLAIN_TRIALS // plan.trials))
        return size

    def models(self, theory: str, points: Floats) -> ModelSet:
        return ModelSet.at(self._theories[theory], self.study.spaces[theory], points)

    def rehearse(self, models: ModelSet, *, may_change_engine: bool = False) -> None:
        """Hold the compiled code of a user's theory to plain Python, for these very models."""
        rehearse_at(self._plan(models.theory).sites, models, may_change_engine=may_change_engine)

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
        wanted = range(len(self.study.tasks)) if tasks is None else tasks
        (found,) = self._evaluations([_Request(models, cohort, wanted, detail)], tolerant)
        return found

    def evaluate_each(
        self, parts: Mapping[tuple[int, ...], ModelSet], cohort: Cohort, detail: Detail
    ) -> Iterator[Evaluation]:
        """Simulate some sets of models at once, each for its own tasks."""
        requests = [_Request(models, cohort, tasks, detail) for tasks, models in parts.items()]
        return self._evaluations(requests, tolerant=True)

    def for_report(
        self, theory: str, models: Sequence[AnyModel] | ModelSet, goals: Sequence[str] = ()
    ) -> Evaluation:
        """Evaluate chosen models on the reporting sample.

        None may fail on a task of its goal, which by default is all that the theory can do.
        """
        cohort = Cohort(REPORTING_COHORT, self.fresh_participants(theory, to_report=True))
        models = ModelSet.of(models)
        found = self.evaluate(models, cohort)
        for row, goal in enumerate(goals or [COMPROMISE] * len(models)):
            tasks = list(self.problem.tasks_of(theory, goal))
            if not np.isfinite(found.fitness[row, tasks]).all():
                self.evaluate(models[row : row + 1], cohort, tasks, tolerant=False)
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
        plan, seed = self._plan(models.theory), self.executor.seed
        sites, skipped = plan.sites, self._skipped.get(models.theory, ())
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
            np.full((len(models), len(bounds) - 1, len(task.labels)), np.nan)
            if task.name in skipped
            else np.concatenate([plan.values(number, each, Tally.group_means) for each in outcomes])
            for number, task in enumerate(self.study.tasks)
        ]

    def run_by_run(self, model: AnyModel, cohort: Cohort) -> Floats:
        """Return each participant's own fitness: [participant, task]."""
        alone = np.arange(cohort.size + 1)
        values = self.group_means(ModelSet.of([model]), [cohort.id], alone, answers_only=False)
        pairs = zip(self.study.tasks, values, strict=True)
        return np.column_stack([task.score(own[0]) for task, own in pairs])

    def _score(self, batches: Sequence[Batch]) -> Iterator[Scores]:
        count = len(self.study.tasks)

        def scores(request: _Request, found: Evaluation) -> Scores:
            fitness, excess = np.full((2, len(request.models), count), np.nan)
            fitness[:, request.tasks], excess[:, request.tasks] = found.simulated, found.excess
            predictions = dict(zip(request.tasks, found.predictions, strict=False))
            return Scores(fitness, excess, found.failures, predictions)

        requests = [
            _Request(
                self.models(batch.theory, batch.points),
                batch.cohort,
                list(batch.tasks or range(count)),
                "both" if batch.needs_predictions else "fitness",
            )
            for batch in batches
        ]
        return map(scores, requests, self._evaluations(requests, tolerant=True))

    def _evaluations(self, requests: Sequence[_Request], tolerant: bool) -> Iterator[Evaluation]:
        """Begin as much as memory allows at once, and the rest when that has been read."""

        def begin(shares: list[_Share]) -> Iterator[tuple[_Request, Evaluation]]:
            jobs, seed = [], self.executor.seed
            for share in shares:
                sites = self.plan_of(share.models.theory).sites
                jobs += [
                    sites[number].job(share.models, seed, share.cohort, bounds, tolerant=tolerant)
                    for number, bounds in share.groups.items()
                ]
            done = self.executor.start(jobs)
            return (read(share, done) for share in shares)

        def read(share: _Share, done: Iterator[Outcome]) -> tuple[_Request, Evaluation]:
            outcomes, request = {site: next(done) for site in share.groups}, share.request
            plan = self.plan_of(share.models.theory)
            return request, plan.evaluation(request.tasks, outcomes, request.detail)

        first, *later = self._rounds(requests)
        parts = chain(begin(first), chain.from_iterable(map(begin, later)))
        return (
            Evaluation.joined([part for _, part in own]) for _, own in groupby(parts, itemgetter(0))
        )

    def _rounds(self, requests: Sequence[_Request]) -> list[list[_Share]]:
        rounds: list[list[_Share]] = [[]]
        load = 0
        for request in requests:
            models = request.models
            plan = self.plan_of(models.theory)
            # These models may have an option that none of the study's has.
            self._require_responses(models.theory, models.has_history_in)
            is_swayed = any(map(models.has_history_in, plan.left_free))
            is_alike = self.is_deterministic(models.theory) and not is_swayed
            cohort = Cohort(0, 1) if is_alike else request.cohort
            groups = plan.groups(request.tasks, cohort.size, request.detail)
            each = plan.sums(groups)
            step = max(SUMS_AT_ONCE // each, 1)
            for part in (models[first : first + step] for first in range(0, len(models), step)):
                load += each * len(part)
                if load > SUMS_AT_ONCE and rounds[-1]:
                    rounds.append([])
                    load = each * len(part)
                rounds[-1].append(_Share(request, part, cohort.id, groups))
        return rounds
