"""Tries a theory on a study with a few random models: can it do the tasks, and through what?"""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.engine.choice_of_engine import require_same_again
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import AnyModel, ModelSet
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.problem import Batch
from chrest_sim.optimiser.search import Scored
from chrest_sim.studies.populations.theory_on_task import TheoryOnTask
from chrest_sim.studies.scoring.compiling import compiled_side_by_side
from chrest_sim.studies.scoring.jobs import Job
from chrest_sim.studies.scoring.scorer import Scorer

MODELS, MODELS_BEFORE_GIVING_UP = 8, 50
MODELS_SCORED_AGAIN = 2
COHORT = Cohort(SELECTION_COHORT, 10)

Effective = dict[str, tuple[str, ...]]
"""For each task that a theory can do, the searched parameters that change its predictions."""


def require_all_able(scorer: Scorer, tell: Callable[[Rival], None] = lambda rival: None) -> None:
    """Try each theory in turn, which on a first run compiles it."""
    executor, rivals = scorer.executor, scorer.study.theories

    def jobs(rival: Rival) -> list[Job]:
        models, bounds = _random_models(scorer, rival, MODELS), np.array([0, COHORT.size])
        sites = {each.plan.experiment.name: each for each in scorer.plan_of(rival.theory).sites}
        own = sites.values() if is_built_in(rival.theory) else ()
        return [site.job(models, executor.seed, COHORT.id, bounds, tolerant=True) for site in own]

    workers = executor.workers if executor.is_local else 1
    with compiled_side_by_side(lambda: list(map(jobs, rivals)), workers):
        for rival in rivals:
            tell(rival)
            require_able(scorer, rival)
            require_contrasts(scorer, rival)


def _random_models(scorer: Scorer, rival: Rival, count: int) -> ModelSet:
    points = scorer.study.spaces[rival.name].sample(count, np.random.default_rng(0))
    return scorer.models(rival.name, points)


def require_able(scorer: Scorer, rival: Rival) -> None:
    """Refuse a theory of which no model tried can do a task."""
    tasks = scorer.problem.tasks_of(rival.name)
    for count in (MODELS, MODELS_BEFORE_GIVING_UP):
        models = _random_models(scorer, rival, count)
        tried = scorer.evaluate(models, COHORT, tasks)
        if (succeeded := np.isfinite(tried.fitness).all(axis=1)).any():
            break
    else:
        scorer.evaluate(models[:1], COHORT, tolerant=False)
    for index, task in enumerate(scorer.study.tasks_of(rival.name)):
        predicted = tried.predictions[index]
        lacking = task.measure.lacking(predicted)
        if not lacking and not np.isfinite(tried.fitness[:, index]).any():
            lacking = task.fitness.lacking(predicted)
        if lacking:
            raise InputError(f"{rival.name} cannot do the task {task.name!r}: {lacking}")
    if not is_built_in(rival.theory):
        _require_repeatable(scorer, rival, list(models[np.flatnonzero(succeeded)]))


def require_contrasts(scorer: Scorer, rival: Rival) -> None:
    """Refuse a contrast that cannot be fitted, before an archive is bound to it."""
    if not rival.by:
        return
    study = scorer.study
    (point,) = study.spaces[rival.name].sample(1, np.random.default_rng(0))
    effective = effective_parameters(scorer, rival.name)
    for task in study.populations:
        if task.name in effective:
            counts, free = task.response_counts_by(study.factors), effective[task.name]
            TheoryOnTask.of(scorer, rival, task, counts, free, point)


def require_some_success(scorer: Scorer, theory: str, tried: Scored) -> None:
    """Stop a search in which a theory only fails, with its own error if it raises one."""
    if len(tried) >= MODELS_BEFORE_GIVING_UP and not tried.succeeded.any():
        raise_failure(scorer, theory, tried.points[:1], Cohort(1, int(tried.participants[0])))


def raise_failure(scorer: Scorer, theory: str, points: Floats, cohort: Cohort) -> NoReturn:
    if len(points):
        scorer.evaluate(scorer.models(theory, points), cohort, tolerant=False)
    raise InputError(f"No {theory} model had a finite fitness. Check its responses.")


def require_same_scores(scorer: Scorer, archive: Archive) -> None:
    """Score each theory's first models again, to notice a change that its code does not show."""
    for theory, space in scorer.study.spaces.items():
        for cohort, numbers in archive.first_successes(theory, MODELS_SCORED_AGAIN):
            batch = Batch(theory, numbers[None, : len(space.genes)], cohort)
            (now,) = scorer.problem.score([batch])
            then, either = numbers[archive.header.width :], (now.fitness, now.unbiased())
            if not any(np.allclose(each, then, 1e-6, 1e-12, equal_nan=True) for each in either):
                raise InputError(
                    f"{archive.path} holds a different run: {theory} no longer gives the scores "
                    "that it gave. Name another archive, or undo the change to it."
                )


def _require_repeatable(scorer: Scorer, rival: Rival, models: list[AnyModel]) -> None:
    for model in models[:3]:
        first, again = (scorer.run_by_run(model, Cohort(SELECTION_COHORT, 3)) for _ in range(2))
        require_same_again(rival.name, first, again)
        are_alike = np.allclose(first, first[0], equal_nan=True)
        if scorer.is_deterministic(rival.theory) and not are_alike:
            raise InputError(
                f"The participants of {rival.name} differ, so it must not claim to be "
                "deterministic or to ignore order."
            )


def effective_parameters(scorer: Scorer, theory: str) -> Effective:
    """Only these count as free. A response time, for one, costs a fit to choices nothing."""
    tasks = scorer.problem.tasks_of(theory)
    space, rng = scorer.problem.spaces[theory], np.random.default_rng(0)
    for count in (MODELS, MODELS_BEFORE_GIVING_UP):
        points, others = space.sample(count, rng), space.sample(count, rng)
        before = scorer.evaluate(scorer.models(theory, points), COHORT, tasks)
        if np.isfinite(before.fitness).all():
            break
    choices = space.of_kind("choice")
    others[:, choices] = (points[:, choices] + 1) % (space.high[choices] + 1)

    changed = np.tile(points, (len(space.columns), 1, 1))
    for own, columns in zip(changed, space.columns.values(), strict=True):
        own[:, columns] = others[:, columns]
    after: dict[str, list[Floats]] = {}
    if space.genes:
        found = scorer.evaluate(
            scorer.models(theory, np.concatenate(changed)), COHORT, tasks, detail="predictions"
        )
        parts = (np.split(each, len(changed)) for each in found.predictions)
        after = dict(zip(space.columns, map(list, zip(*parts, strict=True)), strict=True))
    return {
        scorer.problem.tasks[task]: tuple(
            k for k, own in after.items() if _differ(own[n], unchanged)
        )
        for n, (task, unchanged) in enumerate(zip(tasks, before.predictions, strict=True))
    }


def _differ(one: Floats, other: Floats) -> bool:
    """Making a model fail is no effect on its predictions. If all fail, nothing is known."""
    both = np.isfinite(one) & np.isfinite(other)
    return not both.any() or not np.allclose(one[both], other[both], rtol=1e-11, atol=0)
