"""How well each theory fits each of several experiments alone, and with one model for them all."""

import math

import attrs

from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.results import Fit, Results, TaskResult

ERRORS = 2
MUCH = 0.03
"""A share of the baseline."""


@attrs.frozen
class LeagueRow:
    """A theory's fitness by task: that of its best model for it ``alone``, and of its compromise.

    ``unconverged`` names the tasks, and perhaps the compromise, at which a longer search might gain
    much.
    """

    theory: str
    alone: dict[str, float]
    together: dict[str, float]
    dominated_by: tuple[str, ...]
    unconverged: tuple[str, ...]


def league(results: Results) -> list[LeagueRow]:
    """Return how well each theory fits each task, alone and with one model for all tasks.

    There is a row for each theory, or none unless the study has several experiments.
    Those that do most tasks come first, and among them the best compromise.
    """
    if len(set(results.experiments.values())) < 2:
        return []
    together = {theory: results.best(theory).fits for theory in results.searched}
    states = {(fit.theory, fit.task): fit.convergence for fit in results.explanations}
    states |= {(theory, results.best(theory).goal): s for theory, s in results.compromises.items()}
    rows = [
        LeagueRow(
            theory,
            {task: results.best(theory, task).shared_fit(task).fitness for task in own},
            {task: fit.fitness for task, fit in own.items()},
            tuple(k for k, other in together.items() if _dominates(results, other, own)),
            tuple(
                goal
                for (name, goal), state in states.items()
                if name == theory and _may_gain_much(results, goal, state)
            ),
        )
        for theory, own in together.items()
    ]

    def order(row: LeagueRow) -> tuple[int, float]:
        ratios = (value / baseline(results.task(task)) for task, value in row.together.items())
        return -len(row.together), sum(ratios)

    return sorted(rows, key=order)


def baseline(task: TaskResult) -> float:
    """Return the fitness of the best constant or else of chance, or 1 where there is neither."""
    return task.constant or task.chance or 1.0


def _may_gain_much(results: Results, goal: str, state: Convergence) -> bool:
    scale = 1.0 if goal == COMPROMISE else baseline(results.task(goal))
    return state.verdict != "converged" and (state.lack is None or state.lack > MUCH * scale)


def _dominates(results: Results, one: dict[str, Fit], other: dict[str, Fit]) -> bool:
    """Whether a model is nowhere clearly worse, and somewhere clearly better.

    To do a task is clearly better than to skip it.
    """
    if not one.keys() >= other.keys():
        return False
    leads = []
    for task, fit in other.items():
        margin = ERRORS * math.hypot(fit.se, one[task].se) + results.task(task).allowance
        lead = fit.fitness - one[task].fitness
        leads.append(lead if abs(lead) > margin else 0)
    return min(leads) >= 0 and (max(leads) > 0 or len(one) > len(other))
