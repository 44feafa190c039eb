"""Turns a search into honest results: picks on one fresh cohort, and reports from another.

The best of thousands of noisy scores is a lucky one, and so, a little, is the best of the
finalists. Only a cohort that had no part in any choice gives a fair figure.
"""

import attrs
import numpy as np

from chrest_sim.core.draws import PICKING_COHORT, REPORTING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model import Model
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.archive import Archive
from chrest_sim.optimiser.history import History, Scored
from chrest_sim.optimiser.predictive import predictive_variables
from chrest_sim.optimiser.problem import COMPROMISE, Problem
from chrest_sim.studies.results import Finalist, FittedModel, Results, TaskResult
from chrest_sim.studies.scoring import Scorer
from chrest_sim.studies.study import Rival
from chrest_sim.tasks.task import Task

FINALISTS_PER_GOAL = 8
FINALISTS_FROM_POPULATION = 50
SETTLING_PARTICIPANTS = 2_000


@attrs.frozen(eq=False)
class _TheoryFinal:
    """A theory's model for each goal, and its fitness for that goal on the picking cohort."""

    models: list[FittedModel]
    picked_fitness: Floats
    finalists: list[Finalist]


def final_results(scorer: Scorer, archive: Archive, history: History, generation: int) -> Results:
    """Return the results of a search whose ``history`` ends with this generation."""
    study, problem = scorer.study, scorer.problem()
    population, favourites = archive.members(generation)
    finals = {}
    for rival in study.theories:
        name = rival.name
        nominated = [*favourites[name], *population[name][:FINALISTS_FROM_POPULATION]]
        finalists = _finalists(problem, history, name, nominated)
        finals[name] = _final(scorer, problem, rival, finalists)
    return Results(
        study=study.name,
        seed=archive.header.seed,
        algorithm=f"{study.algorithm.name} ({study.algorithm.summary()})",
        generations=generation,
        evaluations=len(history),
        failures=sum(int((~history.of(theory).succeeded).sum()) for theory in finals),
        searched={theory: tuple(space.columns) for theory, space in problem.spaces.items()},
        tasks=tuple(_task_result(task, index, finals) for index, task in enumerate(study.tasks)),
        models=tuple(model for final in finals.values() for model in final.models),
        predictive=tuple(
            variable
            for theory, space in problem.spaces.items()
            for variable in predictive_variables(theory, space, problem.tasks, history.of(theory))
        ),
        finalists=tuple(finalist for final in finals.values() for finalist in final.finalists),
    )


def _finalists(problem: Problem, history: History, theory: str, nominated: list[int]) -> Scored:
    """The nominated evaluations, and each goal's best scores at each size of cohort."""
    models = history.of(theory)
    ids = list(nominated)
    per_goal = 1 if theory in problem.exact else FINALISTS_PER_GOAL
    sizes = np.unique(models.participants)
    for size in sizes:
        peers = models[models.participants == size]
        order = np.argsort(problem.goal_values(peers.fitness), axis=0, kind="stable")
        ids += peers.ids[order[: -(-per_goal // len(sizes))]].ravel().tolist()
    chosen = history.find(theory, sorted(set(ids)))
    chosen = chosen[chosen.succeeded]
    return chosen[np.sort(np.unique(chosen.points, axis=0, return_index=True)[1])]


def _final(scorer: Scorer, problem: Problem, rival: Rival, finalists: Scored) -> _TheoryFinal:
    size = scorer.fresh_participants(rival.theory)
    picking, reporting = Cohort(PICKING_COHORT, size), Cohort(REPORTING_COHORT, size)
    candidates = scorer.models(rival.name, finalists.points)
    fitness = scorer.assess(candidates, picking).fitness if candidates else finalists.fitness
    succeeded = np.isfinite(fitness.sum(axis=1))
    if not succeeded.any():
        raise InputError(f"No {rival.name} model had a finite fitness. Check its responses.")
    values = np.where(succeeded[:, None], problem.goal_values(fitness), np.inf)
    rows = values.argmin(axis=0)
    shown, picked = [candidates[row] for row in rows], values.min(axis=0)
    if COMPROMISE in problem.goals:
        shown[:-1] = _settled(scorer, rival.name, shown[:-1], shown[-1], size)
    report = scorer.assess(shown, reporting)
    search_values = problem.goal_values(finalists.fitness)
    return _TheoryFinal(
        models=[
            FittedModel(
                theory=rival.name,
                goal=goal,
                parameters=model.values(),
                fits=report.fits(index, scorer.study.tasks),
                search_fitness=float(search_values[rows[index], index]),
                evaluation=int(finalists.ids[rows[index]]),
                participants=size,
                exact=rival.name in problem.exact,
            )
            for index, (goal, model) in enumerate(zip(problem.goals, shown, strict=True))
        ],
        picked_fitness=picked,
        finalists=[
            Finalist(rival.name, int(number), tuple(row.tolist()) if finite else None)
            for number, row, finite in zip(finalists.ids, fitness, succeeded, strict=True)
        ],
    )


def _settled(
    scorer: Scorer, theory: str, champions: list[Model], compromise: Model, size: int
) -> list[Model]:
    """Give each task's champion the compromise's value of any parameter that its task ignores.

    The search leaves such a parameter anywhere, which would make the champion look needlessly
    bad on the other tasks. On one cohort, an ignored parameter leaves the fitness just as it was.
    """
    cohort = Cohort(PICKING_COHORT, min(size, SETTLING_PARTICIPANTS))
    fitness = scorer.assess(champions, cohort).fitness.diagonal()
    for name in scorer.study.spaces[theory].columns:
        tried = [model.with_values({name: getattr(compromise, name)}) for model in champions]
        scores = scorer.assess(tried, cohort).fitness
        champions = [
            new if scores[task, task] == fitness[task] and np.isfinite(scores[task]).all() else old
            for task, (new, old) in enumerate(zip(tried, champions, strict=True))
        ]
    return champions


def _task_result(task: Task, index: int, finals: dict[str, _TheoryFinal]) -> TaskResult:
    winner = min(finals, key=lambda theory: finals[theory].picked_fitness[index])
    fits = {theory: final.models[index].fits[task.name] for theory, final in finals.items()}
    best = fits.pop(winner)
    level = [theory for theory, fit in fits.items() if fit.is_level_with(best)]
    return TaskResult(
        task.name, task.unit, task.chance_fitness(), task.constant_fitness(), winner, tuple(level)
    )
