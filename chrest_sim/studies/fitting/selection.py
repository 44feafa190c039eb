"""Judges each theory's fits on the selection sample, and decides whether a search may stop."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT
from chrest_sim.optimiser.local.bounds import LimitingBound, limiting_bounds
from chrest_sim.optimiser.local.convergence import FEWEST_RESTARTS, Convergence, convergence
from chrest_sim.optimiser.local.descent import CHECKING_SHARE, Objective, side_by_side
from chrest_sim.optimiser.search import Standing
from chrest_sim.studies.fitting.finalists import HEAT_SHARE, Selector, Shortlist
from chrest_sim.studies.results.verdicts import TheoryFit, compare

FIRST_REVIEW, USUAL_INTERVAL, SHORTEST_INTERVAL = 25, 25, 5
# The verdict comes from other participants, so a search stops only with this many errors to spare.
STOPPING_MARGIN = 2
ONLY_A_START = Convergence("improving", None, None)


@attrs.frozen(eq=False)
class Review:
    """By theory: its finalists, and its fit on the selection sample for each of its goals."""

    shortlists: dict[str, Shortlist]
    fits: dict[str, dict[str, TheoryFit]]
    stopping_rule_met: bool


def is_review_due(generation: int, *, is_settled: bool, hurries: bool = False) -> bool:
    """Reviews come ever less often, but sooner if the search ``is_settled`` by its own scores."""
    if generation < FIRST_REVIEW:
        return hurries and is_settled
    if is_settled and generation < 4 * USUAL_INTERVAL:
        return generation % SHORTEST_INTERVAL == 0
    interval: int = USUAL_INTERVAL * 2 ** (generation // 200).bit_length()
    return generation % interval == 0 and generation > FIRST_REVIEW


def final_review(selector: Selector, standing: Standing) -> Review | None:
    """Return a review only if the search may stop. Cheap signs that it may not come first."""
    problem = selector.scorer.problem
    for theory, restarts in standing.attempts.items():
        own = set(selector.judged).intersection(problem.goals_of(theory))
        imperfect = (task for task in own if standing.best[theory].get(task) != 0)
        few = any(len(restarts.get(task, ())) < FEWEST_RESTARTS for task in imperfect)
        if few and not selector.history.covers(problem, theory):
            return None
    for select in (selector.champions, selector.shortlist) if selector.judged else ():
        shortlists = {theory: select(theory, standing) for theory in problem.spaces}
        fits = {theory: _fits(selector, theory, each) for theory, each in shortlists.items()}
        if not _is_rule_met(selector, fits):
            return None
    whole = review(selector, standing)
    return whole if whole.stopping_rule_met else None


def review(
    selector: Selector, standing: Standing, tell: Callable[[str], None] = lambda news: None
) -> Review:
    shortlists, fits = {}, {}
    select = selector.shortlist if selector.judged else selector.champions
    for theory in selector.scorer.problem.spaces:
        tell(f"Selecting the best {theory} models on fresh participants")
        shortlist = shortlists[theory] = select(theory, standing)
        fits[theory] = _fits(selector, theory, shortlist)
        for task, bounds in _limiting_bounds(selector, theory, shortlist).items():
            fits[theory][task] = _limited(selector, fits[theory][task], bounds)
    return Review(shortlists, fits, _is_rule_met(selector, fits))


def _is_rule_met(selector: Selector, fits: dict[str, dict[str, TheoryFit]]) -> bool:
    """Every fit must have converged for a search to stop, or else be beaten and not improving."""
    for task in selector.judged:
        own = [each[task] for each in fits.values() if task in each]
        cautious = [attrs.evolve(fit, se=STOPPING_MARGIN * fit.se) for fit in own]
        tolerance = selector.scorer.problem.tolerance(task, min(fit.fitness for fit in own))
        for fit in compare(cautious, None, tolerance).ranking:
            enough = ("converged", "stalled") if fit.verdict == "beaten" else ("converged",)
            if fit.convergence.verdict not in enough:
                return False
    return True


def _fits(selector: Selector, theory: str, shortlist: Shortlist) -> dict[str, TheoryFit]:
    problem, fits = selector.scorer.problem, {}
    complete = selector.history.covers(problem, theory)
    share = (
        selector.scorer.fresh_participants(theory)
        / selector.scorer.study.algorithm.restart_participants
    )
    for goal in problem.goals_of(theory):
        index = problem.goals.index(goal)
        row, values = shortlist.rows[index], shortlist.values[:, index]
        fitness, se = float(values[row]), float(shortlist.se[row, index])
        # One that met only a part of the sample cannot have been the better.
        values = np.maximum(values, fitness)
        found = convergence(
            fitness,
            float(values[shortlist.early].min(initial=math.inf)),
            values[shortlist.ends.get(goal, [])],
            tolerance=2 * se + problem.tolerance(goal, fitness),
            noise=se * math.sqrt(share),
            complete=complete or fitness == 0,
        )
        is_judged = goal in selector.judged or goal not in problem.tasks
        fits[goal] = TheoryFit(
            goal, theory, fitness, se, convergence=found if is_judged else ONLY_A_START
        )
    return fits


def _limiting_bounds(
    selector: Selector, theory: str, shortlist: Shortlist
) -> dict[str, list[LimitingBound]]:
    """Models on either side of a bound meet the same participants, so fewer of them will do."""
    problem, algorithm = selector.scorer.problem, selector.scorer.study.algorithm
    whole = selector.scorer.fresh_participants(theory)
    size = min(whole, max(whole // HEAT_SHARE, CHECKING_SHARE * algorithm.restart_participants))
    sizes, probes = (min(algorithm.participants, size), size), {}
    for task in (each for each in selector.judged if each in problem.goals_of(theory)):
        index = problem.tasks.index(task)
        row, objective = shortlist.rows[index], Objective.of(problem, theory, task, sizes)
        point, margin = shortlist.finalists.points[row], 2 * shortlist.se[row, index]
        probes[task] = limiting_bounds(objective, problem.limits[theory], point, margin)
    found = side_by_side(problem, theory, list(probes.items()), SELECTION_COHORT)
    return dict(zip(probes, found, strict=True))


def _limited(selector: Selector, fit: TheoryFit, bounds: list[LimitingBound]) -> TheoryFit:
    """A fit whose range is still to be widened is improving. A range that is kept holds it back."""
    found, held_back = fit.convergence, {}
    for each in bounds:
        gene = selector.scorer.problem.spaces[fit.theory].genes[each.column]
        if gene.widens[each.side]:
            found = Convergence("improving", found.gain, None)
        else:
            held_back[gene.name] = (gene.low, gene.high)[each.side]
    return attrs.evolve(fit, convergence=found, held_back=held_back)
