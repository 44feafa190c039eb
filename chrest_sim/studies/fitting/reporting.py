"""Turns a search into results. Models are selected on one fresh sample and reported from another.

The best of thousands of noisy scores is a lucky one, and so, a little, is the best of the
finalists. Only a sample that had no part in any choice gives a fair figure.
"""

import math
from collections.abc import Callable, Iterable

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.model.model_set import SEPARATOR, AnyModel
from chrest_sim.core.types import Floats, Json
from chrest_sim.definition.rival import Rival
from chrest_sim.optimiser.analysis.predictive import correlations, predictive_variables
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.fitting.finalists import Selector, Shortlist
from chrest_sim.studies.fitting.preflight import Effective, effective_parameters
from chrest_sim.studies.fitting.selection import Review
from chrest_sim.studies.fitting.trial_summaries import time_densities, trial_fit
from chrest_sim.studies.inference.weighing import weigh_sample
from chrest_sim.studies.results.results import (
    Failed,
    Finalist,
    FittedModel,
    Results,
    TaskResult,
)
from chrest_sim.studies.results.verdicts import TheoryFit, Weighing, ranked
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task

NO_SAMPLE = "the data give no sample size"
NO_RULE = "its fitness is neither a likelihood nor a sum of errors"
UNFINISHED = "the run has not finished"

Tell = Callable[[str], None]


def ranking(selector: Selector, review: Review, generation: int, tell: Tell) -> Results:
    """Return the results of a search up to this generation, without the slow analyses."""
    scorer, archive, history = selector.scorer, selector.archive, selector.history
    study, problem = scorer.study, scorer.problem
    effective, models, failed, finalists = {}, list[FittedModel](), {}, []
    for rival in study.theories:
        name, searched = rival.name, history.of(rival.name)
        tell(f"Scoring the best {name} models on fresh participants")
        effective[name], shortlist = effective_parameters(scorer, name), review.shortlists[name]
        models += _best_models(scorer, rival, shortlist, effective[name])
        if len(ids := searched.ids[~searched.succeeded]):
            failed[name] = Failed(len(ids), archive.failure(int(ids[0])))
        scored = shortlist.finalists
        for number, row, finite in zip(scored.ids, scored.fitness, scored.succeeded, strict=True):
            fitness = tuple(None if math.isnan(each) else each for each in row.tolist())
            finalists.append(Finalist(name, int(number), fitness if finite else None))
    return Results(
        study=study.name,
        seed=archive.header.seed,
        algorithm=f"{study.algorithm.name} ({study.algorithm.summary()})",
        generations=generation,
        evaluations=len(history),
        failed=failed,
        searched={theory: tuple(space.columns) for theory, space in problem.spaces.items()},
        tasks=tuple(_task_result(scorer, task, review, models, effective) for task in study.tasks),
        skipped=study.skipped,
        experiments={task.name: task.experiment.name for task in study.tasks},
        compromises={
            theory: own[COMPROMISE].convergence
            for theory, own in review.fits.items()
            if COMPROMISE in own
        },
        models=tuple(models),
        predictive=tuple(
            variable
            for theory, space in problem.spaces.items()
            for variable in predictive_variables(
                theory, space, problem.tasks, *correlations(space, history.of(theory))
            )
        ),
        settled=review.stopping_rule_met,
        complete=False,
        makes_attempts=study.algorithm.makes_restarts,
        finalists=tuple(finalists),
    )


def _best_models(
    scorer: Scorer, rival: Rival, shortlist: Shortlist, effective: Effective
) -> list[FittedModel]:
    """Return a model for each goal. ``effective`` holds the parameters that matter to each task."""
    problem, space = scorer.problem, scorer.problem.spaces[rival.name]
    goals = problem.goals_of(rival.name)
    columns = list(map(problem.goals.index, goals))
    rows, of_tasks = shortlist.rows[columns], list(effective.values())
    points = shortlist.finalists.points[rows]
    anywhere = tuple(name for name in space.columns if any(name in each for each in of_tasks))
    defaults = {
        name: rival.theory.parameters[name.partition(SEPARATOR)[0]].default
        for name in space.columns
        if name not in anywhere
    }
    models = list(scorer.models(rival.name, points))
    models = _with_idle_values(scorer, rival.name, models, [defaults] * len(models))
    shared = [{k: models[-1].values()[k] for k in anywhere if k not in each} for each in of_tasks]
    models[: len(shared)] = _with_idle_values(scorer, rival.name, models[: len(shared)], shared)
    report, stated = scorer.for_report(rival.name, models, goals), {*space.columns, *space.fixed}
    search_values = problem.goal_values(rival.name, shortlist.search_fitness)[:, columns]
    reasons = [*map(_why_no_intervals, scorer.study.tasks_of(rival.name)), ""]
    estimated = [*of_tasks, anywhere]
    return [
        FittedModel(
            theory=rival.name,
            goal=goals[index],
            parameters={k: v for k, v in models[index].values().items() if k in stated},
            fits=report.fits(index, scorer.study.tasks),
            search_fitness=float(search_values[row, index]),
            evaluation=int(shortlist.finalists.ids[row]),
            participants=scorer.fresh_participants(rival.name, to_report=True),
            exact=rival.name in problem.deterministic,
            estimates=space.named(points[index], estimated[index]),
            at_bounds=space.at_bounds(points[index], estimated[index]),
            no_intervals=reasons[index],
        )
        for index, row in enumerate(rows)
    ]


def _why_no_intervals(task: Task) -> str:
    if task.sample:
        return UNFINISHED
    return NO_RULE if task.fitness.power is None else NO_SAMPLE


def _with_idle_values(
    scorer: Scorer, theory: str, models: list[AnyModel], values: list[Json]
) -> list[AnyModel]:
    """Give each goal's model other values of the parameters that its goal ignores.

    The search leaves such a parameter anywhere, which would make the model look needlessly
    bad on the other tasks. A change that does touch the goal's fitness is not made.
    """
    if not any(values):
        return models
    tried = [model.with_values(each) for model, each in zip(models, values, strict=True)]
    problem, size = scorer.problem, scorer.fresh_participants(theory)
    cohort = Cohort(SELECTION_COHORT, min(size, scorer.study.algorithm.restart_participants))
    fitness = scorer.evaluate([*models, *tried], cohort, detail="errors").fitness
    own = np.isin(problem.goals, problem.goals_of(theory))
    before, after = np.split(problem.goal_values(theory, fitness)[:, own], 2)
    same = np.isclose(before.diagonal(), after.diagonal(), rtol=1e-11, atol=0)
    same &= (np.isfinite(after) >= np.isfinite(before)).all(axis=1)
    return [new if ok else old for new, old, ok in zip(tried, models, same, strict=True)]


def _task_result(
    scorer: Scorer,
    task: Task,
    review: Review,
    models: list[FittedModel],
    by_theory: dict[str, Effective],
) -> TaskResult:
    best = {model.theory: model for model in models if model.goal == task.name}
    effective, fits = {theory: by_theory[theory][task.name] for theory in best}, []
    responses = int(task.observed.sum()) if task.fitness.is_likelihood else None
    for theory, model in best.items():
        fit, free = model.fits[task.name], scorer.study.spaces[theory].free_count(effective[theory])
        reported = attrs.evolve(
            review.fits[theory][task.name],
            fitness=fit.fitness,
            se=fit.se,
            free_parameters=free,
            aic=2 * fit.fitness + 2 * free if responses else None,
            bic=2 * fit.fitness + free * math.log(responses) if responses else None,
            at_bounds=model.at_bounds,
        )
        fits.append(reported)
    weighing = weighing_of(scorer, task, fits, best, {})
    return TaskResult(
        name=task.name,
        unit=task.unit,
        fitness_function=task.fitness.name,
        chance=task.chance_fitness(),
        constant=task.constant_fitness(),
        theory_fits=tuple(fits),
        allowance=scorer.problem.tolerance(task.name, ranked(fits, weighing)[0].fitness),
        effective=effective,
        responses=responses,
        whole_sequence=bool(task.sequences),
        target=task.target,
        can_be_planned=task.is_of_shares and not scorer.study.learns_from_people(task.experiment),
        times=time_densities(scorer, task, best),
        weighing=weighing,
        trials=trial_fit(scorer, task, best),
    )


def weighing_of(
    scorer: Scorer,
    task: Task,
    fits: Iterable[TheoryFit],
    best: dict[str, FittedModel],
    slopes: dict[str, Floats],
) -> Weighing | None:
    if not task.sample:
        return None
    free = {fit.theory: fit.free_parameters for fit in fits}
    predictions = {k: np.array(model.fits[task.name].predictions) for k, model in best.items()}
    rng = np.random.default_rng([3, scorer.executor.seed])
    return weigh_sample(task.fitness, task.observed, task.sample, free, predictions, slopes, rng)
