"""Scores models on tasks. An experiment is simulated once per model, however many tasks read it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby

import attrs
import numpy as np

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.engine.choice_of_engine import obstacle
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import AnyModel, ModelSet
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.results.results import Fit
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import (
    Outcome,
    Site,
    rehearse_at,
    sharing_obstacles,
    together_at,
)
from chrest_sim.studies.scoring.simulation_plan import Survey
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

    def __init__(self, study: Study, laboratory: Executor) -> None:
        self.study, self.laboratory = study, laboratory
        self._theories = {rival.name: rival.theory for rival in study.theories}
        self.survey = Survey(study.tasks, follows=False)

    @cached_property
    def _following(self) -> Survey:
        if not any(task.sequences for task in self.study.tasks):
            return self.survey
        following = Survey(self.study.tasks, follows=True)
        sharing_obstacles([*self.survey.sites, *following.sites])
        return following

    @cached_property
    def problem(self) -> Problem:
        """The study as the optimiser sees it."""
        designs = (site.plan.condition.design for site in self.survey.sites)
        distinct = list({id(design): design for design in designs}.values())
        return Problem(
            spaces=dict(self.study.spaces),
            tasks=tuple(task.name for task in self.study.tasks),
            scales=np.array([task.scale() for task in self.study.tasks]),
            score=self._score,
            targets=self.study.targets,
            exact=frozenset(name for name, each in self._theories.items() if self.is_exact(each)),
            likelihoods=frozenset(t.name for t in self.study.tasks if t.fitness.is_likelihood),
            limits={
                r.name: r.limits(self.study.spaces[r.name], distinct) for r in self.study.theories
            },
        )

    def is_exact(self, theory: type[Model]) -> bool:
        """Whether one participant stands for a whole cohort."""
        return theory.deterministic and self.survey.same_experience[theory.ignores_order]

    def survey_of(self, theory: type[Model]) -> Survey:
        """Without chance, a response tells nothing of the next, so nobody need be followed."""
        return self.survey if theory.deterministic else self._following

    def predict(self, theory: str, points: Floats, cohort: Cohort, task: int) -> Floats:
        """Return one task's predictions as [model, cell], with NaN for a model that raises."""
        kind = self._theories[theory]
        survey, cohort = self.survey_of(kind), Cohort(0, 1) if self.is_exact(kind) else cohort
        step = SUMS_AT_ONCE // survey.sums(cohort.size, False) + 1
        parts = (points[first : first + step] for first in range(0, len(points), step))
        models = (self.models(theory, part) for part in parts)
        return np.concatenate(
            [survey.predictions(task, m, cohort, self.laboratory) for m in models]
        )

    def fresh_participants(self, theory: str | type[Model], *, to_report: bool = False) -> int:
        theory = self._theories[theory] if isinstance(theory, str) else theory
        survey, most = self.survey_of(theory), self.study.fresh_participants
        size = affordable(most, theory, [] if self.is_exact(theory) else survey.sites)
        if to_report and survey.follows:
            return max(size, min(most, REPORTED_PLAIN_TRIALS // survey.trials))
        return size

    def models(self, theory: str, points: Floats) -> ModelSet:
        return ModelSet.at(self._theories[theory], self.study.spaces[theory], points)

    def rehearse(self, models: ModelSet, *, may_change_engine: bool = False) -> None:
        """Hold the compiled code of a user's theory to plain Python, for these very models."""
        rehearse_at(self.survey.sites, models, may_change_engine=may_change_engine)

    def assess(
        self,
        models: Sequence[AnyModel] | ModelSet,
        cohort: Cohort,
        *,
        tolerant: bool = True,
        cells: int | None = None,
    ) -> Assessment:
        """Score models of one theory, with standard errors. One that raises may get NaN.

        To save memory, only so many ``cells`` of each prediction may be kept.
        """
        models, parts = ModelSet.of(models), []
        if cohort.id == REPORTING_COHORT:
            self.rehearse(models)
        for _, outcomes in self._start([(models, cohort)], tolerant=tolerant, with_errors=True):
            found = self.survey_of(models.theory).estimates(outcomes, fresh=True)
            parts.append([(*each[:3], *(a[:, :cells].copy() for a in each[3:])) for each in found])
        fitness, excess, variance, means, variances = (
            [np.concatenate([part[task][field] for part in parts]) for task in range(len(parts[0]))]
            for field in range(5)
        )
        fair, se = (
            np.column_stack(fitness) - np.column_stack(excess),
            np.column_stack(variance) ** 0.5,
        )
        return Assessment(fair, se, means, list(map(np.sqrt, variances)))

    def for_report(self, theory: str, models: Sequence[AnyModel] | ModelSet) -> Assessment:
        """Score chosen models on the reporting cohort, where none may fail."""
        cohort = Cohort(REPORTING_COHORT, self.fresh_participants(theory, to_report=True))
        found = self.assess(models, cohort, tolerant=False)
        if not np.isfinite(found.fitness).all():
            raise InputError(f"A {theory} model fails for a few people. Check its responses.")
        return found

    def run_by_run(self, model: AnyModel, cohort: Cohort) -> Floats:
        """Return each participant's own fitness: [participant, task]."""
        own = self._one_model(model, cohort.id, np.arange(cohort.size + 1), answers_only=False)
        return np.column_stack(list(map(Task.score, self.study.tasks, own)))

    def as_observed(self, model: AnyModel, cohort: Cohort) -> list[Floats]:
        """Return each task's values as an experimenter would have them, from the answers given."""
        found = self._one_model(model, cohort.id, np.array([0, cohort.size]), answers_only=True)
        return [cells[0] for cells in found]

    def answers(self, models: ModelSet, cohorts: Sequence[int], bounds: Ints) -> Floats:
        """Give each model a cohort of its own. Return the first task's [model, group, cell]."""
        survey, seed = self.survey, self.laboratory.seed
        self.rehearse(models[:1])
        done = self.laboratory.start(
            [
                survey.job(models[row : row + 1], site, seed, cohort, bounds, answers_only=True)
                for row, cohort in enumerate(cohorts)
                for site in survey.sites
            ]
        )
        each = ([next(done) for _ in survey.sites] for _ in cohorts)
        return np.concatenate([survey.group_means(outcomes)[0] for outcomes in each])

    def _one_model(self, model: AnyModel, cohort: int, bounds: Ints, **how: bool) -> list[Floats]:
        models, seed = ModelSet.of([model]), self.laboratory.seed
        self.rehearse(models)
        jobs = [
            self.survey.job(models, site, seed, cohort, bounds, **how) for site in self.survey.sites
        ]
        return [cells[0] for cells in self.survey.group_means(list(self.laboratory.start(jobs)))]

    def _score(self, batches: Sequence[Batch]) -> Iterator[Scores]:
        wanted = [(self.models(batch.theory, batch.points), batch.cohort) for batch in batches]
        started = self._start(wanted, tolerant=True, with_errors=False)

        def scores(index: int, parts: Iterator[tuple[int, list[Outcome]]]) -> Scores:
            survey, numbers, done = self.survey_of(wanted[index][0].theory), [], 0
            reasons: dict[int, str] = {}
            for _, outcomes in parts:
                numbers.append(
                    np.array([each[:2] for each in survey.estimates(outcomes, fresh=False)])
                )
                reasons |= {
                    done + row: why for o in outcomes[::-1] for row, why in o.failures.items()
                }
                done += numbers[-1].shape[2]
            fitness, excess = np.concatenate(numbers, axis=2).transpose(1, 2, 0)
            return Scores(fitness, excess, reasons)

        return (scores(*each) for each in groupby(started, lambda part: part[0]))

    def _start(
        self, wanted: Sequence[tuple[ModelSet, Cohort]], *, tolerant: bool, with_errors: bool
    ) -> Iterator[tuple[int, list[Outcome]]]:
        """Return the position of each set of models with each site's outcome, in parts if large.

        As many as memory allows are begun at once, and the rest when those have been read.
        """
        rounds: list[list[tuple[int, ModelSet, Cohort]]] = [[]]
        load = 0
        for index, (models, asked) in enumerate(wanted):
            cohort = Cohort(0, 1) if self.is_exact(models.theory) else asked
            each = self.survey_of(models.theory).sums(cohort.size, with_errors)
            step = max(SUMS_AT_ONCE // each, 1)
            for part in (models[first : first + step] for first in range(0, len(models), step)):
                load += each * len(part)
                if load > SUMS_AT_ONCE and rounds[-1]:
                    rounds.append([])
                    load = each * len(part)
                rounds[-1].append((index, part, cohort))

        def begin(parts: list[tuple[int, ModelSet, Cohort]]) -> Iterator[tuple[int, list[Outcome]]]:
            seed = self.laboratory.seed
            jobs = [
                self.survey_of(part.theory).jobs(part, seed, cohort, tolerant, with_errors)
                for _, part, cohort in parts
            ]
            done = self.laboratory.start(list(chain(*jobs)))
            return (
                (part[0], [next(done) for _ in own]) for part, own in zip(parts, jobs, strict=True)
            )

        return chain(begin(rounds[0]), chain.from_iterable(map(begin, rounds[1:])))
