"""Turns a search into honest results: picks on one fresh cohort, and reports from another.

The best of thousands of noisy scores is a lucky one, and so, a little, is the best of the
finalists. Only a cohort that had no part in any choice gives a fair figure.
"""

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.model.model_set import SEPARATOR, AnyModel
from chrest_sim.core.types import Json
from chrest_sim.definition.rival import Rival
from chrest_sim.optimiser.analysis.predictive import predictive_variables
from chrest_sim.studies.fitting.explaining import explanations_of
from chrest_sim.studies.fitting.finalists import Picker, Picking
from chrest_sim.studies.fitting.preflight import effective_parameters
from chrest_sim.studies.fitting.review import Review
from chrest_sim.studies.fitting.trial_summaries import time_densities, trial_fit
from chrest_sim.studies.fitting.verdicts import Contender, not_ruled_out, with_costs
from chrest_sim.studies.inference.intervals import surroundings
from chrest_sim.studies.inference.weighing import Claim, weigh
from chrest_sim.studies.results.results import (
    Explanation,
    Failed,
    Finalist,
    FittedModel,
    Results,
    TaskResult,
)
from chrest_sim.studies.results.uncertainty import Weighing
from chrest_sim.studies.scoring.scorer import Scorer

SETTLING_PARTICIPANTS = 2_000
NO_SAMPLE = "the data give no sample size"
NO_RULE = "its fitness is neither a likelihood nor a sum of errors"
UNFINISHED = "the search has not converged"


@attrs.frozen(eq=False)
class _TheoryFinal:
    """A theory's model for each goal, and the parameters that change each task's predictions."""

    picking: Picking
    models: list[FittedModel]
    effective: list[tuple[str, ...]]


def final_results(picker: Picker, review: Review, generation: int) -> Results:
    """Return the results of a search whose history ends with this generation."""
    scorer, archive, history = picker.scorer, picker.archive, picker.history
    study, problem = scorer.study, scorer.problem
    finals, explanations = {}, list[Explanation]()
    for rival in study.theories:
        finals[rival.name] = _final(scorer, rival, review.pickings[rival.name])
        searched, seed = history.of(rival.name), archive.header.seed
        explanations += explanations_of(scorer, rival.name, review, searched, seed)
    weighings = [_with_evidence(picker, review, finals, n) for n in range(len(study.tasks))]
    return Results(
        study=study.name,
        seed=archive.header.seed,
        algorithm=f"{study.algorithm.name} ({study.algorithm.summary()})",
        generations=generation,
        evaluations=len(history),
        failed={
            theory: Failed(len(ids), archive.failure(int(ids[0])))
            for theory, models in zip(finals, map(history.of, finals), strict=True)
            if len(ids := models.ids[~models.succeeded])
        },
        searched={theory: tuple(space.columns) for theory, space in problem.spaces.items()},
        tasks=tuple(
            _task_result(scorer, index, finals, review, each)
            for index, each in enumerate(weighings)
        ),
        models=tuple(model for final in finals.values() for model in final.models),
        predictive=tuple(
            variable
            for theory, space in problem.spaces.items()
            for variable in predictive_variables(theory, space, problem.tasks, history.of(theory))
        ),
        explanations=tuple(explanations),
        settled=review.settled,
        makes_attempts=study.algorithm.makes_attempts,
        finalists=tuple(
            Finalist(theory, int(number), tuple(row.tolist()) if finite else None)
            for theory, final in finals.items()
            for each in [final.picking.finalists]
            for number, row, finite in zip(each.ids, each.fitness, each.succeeded, strict=True)
        ),
    )


def _final(scorer: Scorer, rival: Rival, picking: Picking) -> _TheoryFinal:
    problem, size = scorer.problem, scorer.fresh_participants(rival.name)
    finalists, rows = picking.finalists, picking.rows
    shown = list(scorer.models(rival.name, finalists.points[rows]))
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
    report = scorer.for_report(rival.name, shown)
    stated = {*space.columns, *space.fixed}
    search_values = problem.goal_values(picking.search_fitness)
    return _TheoryFinal(
        models=[
            FittedModel(
                theory=rival.name,
                goal=goal,
                parameters={k: v for k, v in model.values().items() if k in stated},
                fits=report.fits(index, scorer.study.tasks),
                search_fitness=float(search_values[rows[index], index]),
                evaluation=int(finalists.ids[rows[index]]),
                participants=scorer.fresh_participants(rival.name, to_report=True),
                exact=rival.name in problem.exact,
                estimates=space.named(finalists.points[rows[index]], [*effective, anywhere][index]),
                at_bounds=space.at_bounds(
                    finalists.points[rows[index]], [*effective, anywhere][index]
                ),
            )
            for index, (goal, model) in enumerate(zip(problem.goals, shown, strict=True))
        ],
        picking=picking,
        effective=effective,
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
    cohort = Cohort(SELECTION_COHORT, min(size, SETTLING_PARTICIPANTS))
    fitness = scorer.assess([*champions, *tried], cohort).fitness
    before, after = np.split(scorer.problem.goal_values(fitness), 2)
    same = np.isclose(before.diagonal(), after.diagonal(), rtol=1e-11, atol=0)
    same &= np.isfinite(after).all(axis=1)
    return [new if ok else old for new, old, ok in zip(tried, champions, same, strict=True)]


def _with_evidence(
    picker: Picker, review: Review, finals: dict[str, _TheoryFinal], index: int
) -> Weighing | None:
    """Give a task's best models their intervals, and weigh them against each other."""
    scorer, task, claims = picker.scorer, picker.scorer.study.tasks[index], {}
    # Emulating a stochastic theory is slow, so it is done only for intervals or for a penalty.
    is_ripe = any(each[index].convergence.lack is not None for each in review.fits.values())
    needs_slopes = len(finals) > 1 and not task.fitness.is_likelihood
    for theory, final in finals.items():
        model, free, around = final.models[index], final.effective[index], None
        fit, state = model.fits[task.name], review.fits[theory][index].convergence
        if task.sample and (model.exact or is_ripe or needs_slopes):
            searched = picker.history.of(theory) if model.exact else final.picking.finalists
            ranked = searched.points[np.argsort(searched.fitness[:, index], kind="stable")]
            best = final.picking.finalists.points[final.picking.rows[index]]
            models = np.vstack([best, ranked[: searched.succeeded.sum() // 2]])
            around = surroundings(scorer, theory, index, free, models, fit)
        is_found = state.lack is not None and state.verdict != "improving"
        if around and (around.gain < 1 if model.exact else is_found):
            final.models[index] = attrs.evolve(model, intervals=around.intervals)
        else:
            reason = (
                UNFINISHED
                if task.sample
                else NO_SAMPLE
                if task.fitness.power is not None
                else NO_RULE
            )
            final.models[index] = attrs.evolve(model, no_intervals=reason)
        slopes = around.slopes if around else np.zeros((0, len(fit.predictions)))
        count = scorer.study.spaces[theory].free_count(free)
        claims[theory] = Claim(np.array(fit.predictions), slopes, count)
    rng = np.random.default_rng([3, scorer.laboratory.seed])
    return weigh(task.fitness, task.observed, task.sample, claims, rng) if task.sample else None


def _task_result(
    scorer: Scorer,
    index: int,
    finals: dict[str, _TheoryFinal],
    review: Review,
    weighing: Weighing | None,
) -> TaskResult:
    study, task = scorer.study, scorer.study.tasks[index]
    best = {theory: final.models[index] for theory, final in finals.items()}
    contenders = {
        theory: Contender(fit.fitness, fit.se, review.fits[theory][index].lack)
        for theory, final in finals.items()
        for fit in [final.models[index].fits[task.name]]
    }
    # The leader comes from the figures that are shown, so that it never contradicts them.
    penalised = with_costs(contenders, weighing)
    winner = min(penalised, key=lambda theory: penalised[theory].fitness)
    allowance = scorer.problem.allowance(task.name, contenders[winner].fitness)
    effective = {theory: final.effective[index] for theory, final in finals.items()}
    return TaskResult(
        name=task.name,
        unit=task.unit,
        chance=task.chance_fitness(),
        constant=task.constant_fitness(),
        winner=winner,
        level_with=not_ruled_out(
            winner,
            penalised,
            allowance,
            weighing.margins(winner) if weighing else None,
        ),
        allowance=allowance,
        effective=effective,
        free={name: study.spaces[name].free_count(each) for name, each in effective.items()},
        responses=int(task.observed.sum()) if task.fitness.is_likelihood else None,
        whole_sequence=bool(task.sequences),
        target=task.target,
        times=time_densities(scorer, task, best),
        weighing=weighing,
        trials=trial_fit(scorer, task, best),
    )
