"""Turns a search into honest results: picks on one fresh cohort, and reports from another.

The best of thousands of noisy scores is a lucky one, and so, a little, is the best of the
finalists. Only a cohort that had no part in any choice gives a fair figure.
"""

import attrs
import numpy as np

from chrest_sim.core.draws import PICKING_COHORT, REPORTING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.per_condition import SEPARATOR, AnyModel
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.archive import Archive
from chrest_sim.optimiser.history import History, Scored
from chrest_sim.optimiser.predictive import predictive_variables
from chrest_sim.optimiser.problem import Problem
from chrest_sim.studies.probing import effective_parameters
from chrest_sim.studies.results import (
    LIKELIHOOD_ALLOWANCE,
    Finalist,
    FittedModel,
    Results,
    TaskResult,
)
from chrest_sim.studies.rival import Rival
from chrest_sim.studies.scoring import Scorer
from chrest_sim.studies.study import Study

FINALISTS_PER_GOAL = 8
FINALISTS_FROM_POPULATION = 50
SETTLING_PARTICIPANTS = 2_000


@attrs.frozen(eq=False)
class _TheoryFinal:
    """A theory's model for each goal, and its fitness for that goal on the picking cohort."""

    models: list[FittedModel]
    picked_fitness: Floats
    finalists: list[Finalist]
    effective: list[tuple[str, ...]]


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
        tasks=tuple(_task_result(study, index, finals) for index in range(len(study.tasks))),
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
    space, effective = problem.spaces[rival.name], effective_parameters(scorer, rival.name)
    anywhere = tuple(name for name in space.columns if any(name in each for each in effective))
    usual = {
        name: rival.theory.parameters[name.partition(SEPARATOR)[0]].default
        for name in space.columns
        if name not in anywhere
    }
    shown = _settled(scorer, shown, [usual] * len(shown), size)
    shared = [{k: shown[-1].values()[k] for k in anywhere if k not in each} for each in effective]
    shown[: len(shared)] = _settled(scorer, shown[: len(shared)], shared, size)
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
                at_bounds=space.at_bounds(
                    finalists.points[rows[index]], [*effective, anywhere][index]
                ),
            )
            for index, (goal, model) in enumerate(zip(problem.goals, shown, strict=True))
        ],
        picked_fitness=picked,
        effective=effective,
        finalists=[
            Finalist(rival.name, int(number), tuple(row.tolist()) if finite else None)
            for number, row, finite in zip(finalists.ids, fitness, succeeded, strict=True)
        ],
    )


def _settled(
    scorer: Scorer, champions: list[AnyModel], values: list[Json], size: int
) -> list[AnyModel]:
    """Give each goal's champion other values of parameters that its goal ignores.

    The search leaves such a parameter anywhere, which would make the champion look needlessly
    bad on the other tasks. A change that does touch the goal's fitness is not made.
    """
    if not any(values):
        return champions
    tried = [model.with_values(each) for model, each in zip(champions, values, strict=True)]
    cohort = Cohort(PICKING_COHORT, min(size, SETTLING_PARTICIPANTS))
    fitness = scorer.assess([*champions, *tried], cohort).fitness
    before, after = np.split(scorer.problem().goal_values(fitness), 2)
    same = np.isclose(before.diagonal(), after.diagonal(), rtol=1e-11, atol=0)
    same &= np.isfinite(after).all(axis=1)
    return [new if ok else old for new, old, ok in zip(tried, champions, same, strict=True)]


def _task_result(study: Study, index: int, finals: dict[str, _TheoryFinal]) -> TaskResult:
    task = study.tasks[index]
    winner = min(finals, key=lambda theory: finals[theory].picked_fitness[index])
    fits = {theory: final.models[index].fits[task.name] for theory, final in finals.items()}
    best = fits.pop(winner)
    allowance = LIKELIHOOD_ALLOWANCE if task.fitness.is_likelihood else None
    effective = {theory: final.effective[index] for theory, final in finals.items()}
    return TaskResult(
        name=task.name,
        unit=task.unit,
        chance=task.chance_fitness(),
        constant=task.constant_fitness(),
        winner=winner,
        level_with=tuple(name for name, fit in fits.items() if fit.is_level_with(best, allowance)),
        effective=effective,
        free={name: study.spaces[name].free_count(each) for name, each in effective.items()},
        responses=int(task.observed.sum()) if task.fitness.is_likelihood else None,
    )
