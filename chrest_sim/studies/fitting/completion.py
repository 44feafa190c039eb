"""Adds the slow analyses to a ranking: populations, intervals, checks and final penalties."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.model.model_set import ModelSet, model_of
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.optimiser.analysis.sensitivity import NearBest, importance, near_best
from chrest_sim.optimiser.search import Scored
from chrest_sim.studies.fitting.finalists import Selector, Shortlist
from chrest_sim.studies.fitting.reporting import Tell, weighing_of
from chrest_sim.studies.fitting.selection import Review
from chrest_sim.studies.fitting.trial_summaries import time_densities, trial_fit
from chrest_sim.studies.inference.baselines import (
    CHANCE,
    beats_constant,
    best_constant,
    likelihood_baselines,
)
from chrest_sim.studies.inference.intervals import surroundings
from chrest_sim.studies.inference.predictive_check import residual_check, simulated_check
from chrest_sim.studies.populations.comparing import (
    FittedPopulation,
    fitted_population,
    weigh_people,
)
from chrest_sim.studies.populations.theory_on_task import TheoryOnTask
from chrest_sim.studies.results.results import (
    FittedModel,
    Results,
    TaskResult,
)
from chrest_sim.studies.results.verdicts import LEAST_LEAD, PredictiveCheck, TheoryFit, ranked
from chrest_sim.studies.scoring.by_person import PersonScorer
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task

DESIGN_SHARE = 5
"""A stochastic theory's sensitivity analysis costs at most one part in this many of its search."""
SCAN_SHARE = 10
UNCONVERGED = "the search has not converged"
IMPROVABLE = "the search has not converged: a model near its best fits clearly better"

Best = dict[str, FittedModel]
"""Each theory's model for one task."""


def completed(selector: Selector, review: Review, results: Results, tell: Tell) -> Results:
    scorer, explained = selector.scorer, {}
    for theory, shortlist in review.shortlists.items() if selector.judged else ():
        tell(f"Finding which {theory} parameters matter")
        fits = [fit for task in results.tasks for fit in task.theory_fits if fit.theory == theory]
        for fit in _explained(scorer, fits, shortlist, selector.history.of(theory)):
            explained[theory, fit.task] = fit
    models, tasks = {(model.theory, model.goal): model for model in results.models}, []
    failed = dict(results.failed) if selector.judged else {}
    for task, result in zip(scorer.study.tasks, results.tasks, strict=True):
        if baselines := likelihood_baselines(task):
            constant = best_constant(task, baselines)
            chance = baselines[CHANCE] if result.chance is None else result.chance
            result = attrs.evolve(result, baselines=baselines, constant=constant, chance=chance)
        if task.name in selector.judged:
            result = attrs.evolve(
                result, theory_fits=tuple(explained[f.theory, f.task] for f in result.theory_fits)
            )
            result, best = _with_shared_parameters(selector, review, results, result, tell)
        else:
            result, found = _as_populations(selector, results, result, tell)
            best = {theory: each.model for theory, each in found.items()}
            failed |= {theory: each.failed for theory, each in found.items() if each.failed}
        models |= {(theory, task.name): model for theory, model in best.items()}
        tasks.append(result)
    return attrs.evolve(
        results, tasks=tuple(tasks), models=tuple(models.values()), failed=failed, complete=True
    )


def _as_populations(
    selector: Selector, results: Results, result: TaskResult, tell: Tell
) -> tuple[TaskResult, dict[str, FittedPopulation]]:
    """The scales follow from the ranges that the search began with, so they owe it no luck."""
    archive = selector.archive
    scorer = selector.scorer.with_spaces(archive.header.spaces)
    task = scorer.study.tasks[scorer.problem.tasks.index(result.name)]
    counts, found = task.response_counts_by(scorer.study.factors), {}
    for rival in scorer.study.rivals_on(task):
        searched = results.best(rival.name, task.name)
        point = archive.point(rival.name, searched.evaluation)
        own = TheoryOnTask.of(scorer, rival, task, counts, result.effective[rival.name], point)
        found[rival.name] = fitted_population(own, searched, point, archive, tell)
    best = {theory: each.model for theory, each in found.items()}
    scores = {theory: np.array(each.scores) for theory, each in found.items()}
    weighing = weigh_people({theory: each.fit.fitness for theory, each in found.items()}, scores)
    constant, fits = best_constant(task, result.baselines), []
    for theory, each in found.items():
        beats = None if constant is None else bool(constant + scores[theory].sum() > LEAST_LEAD)
        fits.append(attrs.evolve(each.fit, beats_constant=beats))
    chances = {theory: np.ravel(each.chances) for theory, each in found.items()}
    return attrs.evolve(
        result,
        theory_fits=tuple(fits),
        weighing=weighing,
        times=time_densities(scorer, task, best),
        trials=trial_fit(scorer, task, best, chances),
        as_populations=True,
    ), found


def _with_shared_parameters(
    selector: Selector, review: Review, results: Results, result: TaskResult, tell: Tell
) -> tuple[TaskResult, Best]:
    scorer, weighing, fits = selector.scorer, result.weighing, []
    task = scorer.study.tasks[index := scorer.problem.tasks.index(result.name)]
    best = {theory: results.best(theory, task.name) for theory in result.free}
    slopes: dict[str, Floats] = {}
    if task.sample:
        best, slopes = _with_intervals(selector, review, results, index, tell)
        if not task.fitness.is_likelihood:
            weighing = weighing_of(scorer, task, result.theory_fits, best, slopes)
    constant = (
        best_constant(task, result.baselines) if task.fitness.is_likelihood else result.constant
    )
    for rival, fit in zip(scorer.study.rivals_on(task), result.theory_fits, strict=True):
        model = best[rival.name]
        predictions = np.array(model.fits[task.name].predictions)
        beats = beats_constant(task, fit, constant, predictions, slopes.get(rival.name))
        fits.append(
            attrs.evolve(fit, beats_constant=beats, check=_check(scorer, task, rival, model))
        )
    tolerance = scorer.problem.tolerance(task.name, ranked(fits, weighing)[0].fitness)
    return attrs.evolve(
        result, theory_fits=tuple(fits), weighing=weighing, allowance=tolerance
    ), best


def _check(scorer: Scorer, task: Task, rival: Rival, model: FittedModel) -> PredictiveCheck | None:
    if not task.fitness.is_likelihood:
        fit = model.fits[task.name]
        return residual_check(task, np.array(fit.predictions), np.array(fit.prediction_se))
    if task.response_counts is None:
        return None
    everyone = ModelSet.of([model_of(rival.theory, model.parameters)])
    people = PersonScorer(scorer, task, task.response_counts, rival.theory)
    return simulated_check(people, lambda session: everyone)[0]


def _with_intervals(
    selector: Selector, review: Review, results: Results, index: int, tell: Tell
) -> tuple[dict[str, FittedModel], dict[str, Floats]]:
    """Return each theory's best model for a task, and the slopes of its predictions."""
    task, best, slopes = results.tasks[index], {}, {}
    # Emulating a stochastic theory is slow, so it is done only for intervals or for a penalty.
    knows_a_gap = any(fit.convergence.lack is not None for fit in task.theory_fits)
    needs_slopes = len(task.theory_fits) > 1 and not task.responses
    for fit in task.theory_fits:
        theory, shortlist, around = fit.theory, review.shortlists[fit.theory], None
        model = results.best(theory, task.name)
        if model.exact or knows_a_gap or needs_slopes:
            tell(f"Finding the intervals of {theory} on {task.name}")
            searched = selector.history.of(theory) if model.exact else shortlist.finalists
            values = searched.fitness[:, index]
            in_order = searched.points[np.argsort(values, kind="stable")]
            point = shortlist.finalists.points[shortlist.rows[index]]
            known = np.vstack([point, in_order[: np.isfinite(values).sum() // 2]])
            free, predicted = task.effective[theory], model.fits[task.name]
            around = surroundings(selector.scorer, theory, index, free, known, predicted)
        if around and (around.gain < 1 if model.exact else fit.convergence.has_little_to_gain):
            best[theory] = attrs.evolve(model, intervals=around.intervals, no_intervals="")
        else:
            reason = IMPROVABLE if around and model.exact else UNCONVERGED
            best[theory] = attrs.evolve(model, no_intervals=reason)
        if around:
            slopes[theory] = around.slopes
    return best, slopes


def _explained(
    scorer: Scorer, fits: list[TheoryFit], shortlist: Shortlist, searched: Scored
) -> list[TheoryFit]:
    """Add to a theory's fit to each task which parameters matter, and how exactly."""
    theory, study, usual = fits[0].theory, scorer.study, scorer.study.algorithm.participants
    space, is_deterministic = scorer.problem.spaces[theory], theory in scorer.problem.deterministic

    tasks = scorer.problem.tasks_of(theory)

    def fitness(points: Floats, participants: int, wanted: Sequence[int]) -> Floats:
        # Every model meets the same participants, so that noise is not taken for an effect.
        models, cohort = scorer.models(theory, points), Cohort(SELECTION_COHORT, participants)
        return scorer.evaluate(models, cohort, wanted, detail="fitness").fitness

    def near(index: int) -> NearBest:
        fair = plenty = searched
        if not is_deterministic:
            fair = shortlist.finalists[shortlist.final[:, index]]
            plenty = searched[searched.participants == _largest_usual(searched)]
        size = max(scorer.fresh_participants(theory) // SCAN_SHARE, usual)
        # Intervals take the place of these ranges wherever the sample is known.
        budget = len(searched) // (2 * len(tasks) if study.tasks[index].sample else 1)
        return near_best(
            space,
            shortlist.finalists.points[shortlist.rows[index]],
            (fair.points, fair.fitness[:, index]),
            (plenty.points, plenty.fitness[:, index]),
            lambda points: fitness(points, size, [index])[:, 0],
            is_likelihood=study.tasks[index].fitness.is_likelihood,
            budget=budget if is_deterministic else 0,
        )

    shares = np.mean(~np.isnan(searched.fitness[:, tasks]), axis=1)
    spent = len(searched) if is_deterministic else int(searched.participants @ shares) // usual
    budget, seed = spent // (1 if is_deterministic else DESIGN_SHARE), scorer.executor.seed
    indices = importance(space, lambda points: fitness(points, usual, tasks), budget, seed)
    return [
        attrs.evolve(
            fit,
            near_best=near(index) if fit.convergence.verdict == "converged" else None,
            importance=indices[tasks.index(index)] if indices else None,
        )
        for index, fit in zip(tasks, fits, strict=True)
    ]


def _largest_usual(searched: Scored) -> int:
    """Only the ends of restarts are scored on the very largest cohort."""
    sizes, counts = np.unique(searched.participants, return_counts=True)
    return int(sizes[counts >= counts.max() / 10].max())
