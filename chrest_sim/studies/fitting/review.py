"""Whether a search has settled: what each fit may still lack, and whether that could matter."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT
from chrest_sim.optimiser.evolution.driver import WIDENING_EVERY, Standing
from chrest_sim.optimiser.local.bounds import pressures
from chrest_sim.optimiser.local.descent import Terrain, side_by_side
from chrest_sim.optimiser.local.restarts import FEWEST_ATTEMPTS, Convergence, convergence
from chrest_sim.studies.fitting.finalists import Picker, Picking
from chrest_sim.studies.fitting.verdicts import Contender, not_ruled_out

FIRST_LOOK = 50
# The verdict comes from other participants, so a search stops only with this many errors to spare.
STOPPING_MARGIN = 2


@attrs.frozen
class Reviewed:
    """A theory's best fit to a task on the picking cohort.

    ``held_back`` holds the ends of ranges that are kept, though a model beyond them fits better.
    """

    fitness: float
    se: float
    convergence: Convergence
    held_back: dict[str, float]

    @property
    def lack(self) -> float | None:
        return None if self.held_back else self.convergence.lack


@attrs.frozen(eq=False)
class Review:
    """By theory: its finalists, and its best fit to each task."""

    pickings: dict[str, Picking]
    fits: dict[str, list[Reviewed]]
    settled: bool


def is_look(generation: int, *, hurries: bool = False) -> bool:
    """A search is looked at every 25 generations at first, and then ever less often."""
    if hurries and generation < FIRST_LOOK:
        return generation % WIDENING_EVERY == 1
    return generation >= FIRST_LOOK and generation % (25 << (generation // 200).bit_length()) == 0


def settled_review(picker: Picker, standing: Standing) -> Review | None:
    """Return the review of a search that has settled. Cheap signs that it has not come first."""
    problem = picker.scorer.problem
    for theory, attempts in standing.attempts.items():
        wanted = (t for t in problem.tasks if standing.best[theory].get(t) != 0)
        few = any(len(attempts.get(task, ())) < FEWEST_ATTEMPTS for task in wanted)
        if few and not _tried_every_model(picker, theory):
            return None
    if not _review(picker, standing, picker.glance).settled:
        return None
    whole = review(picker, standing)
    return whole if whole.settled else None


def review(picker: Picker, standing: Standing) -> Review:
    return _review(picker, standing, picker.pick)


def _review(picker: Picker, standing: Standing, pick: Callable[[str, Standing], Picking]) -> Review:
    problem = picker.scorer.problem
    pickings = {theory: pick(theory, standing) for theory in problem.spaces}
    fits = {theory: _fits(picker, theory, picking) for theory, picking in pickings.items()}
    settled = True
    for index, task in enumerate(problem.tasks):
        own = {theory: each[index] for theory, each in fits.items()}
        leader = min(own, key=lambda theory: own[theory].fitness)
        contenders = {
            k: Contender(f.fitness, STOPPING_MARGIN * f.se, f.lack) for k, f in own.items()
        }
        close = not_ruled_out(leader, contenders, problem.allowance(task, own[leader].fitness))
        for theory, fit in own.items():
            enough = {"converged"} if theory in (leader, *close) else {"converged", "stalled"}
            settled &= fit.convergence.verdict in enough
    return Review(pickings, fits, settled)


def _tried_every_model(picker: Picker, theory: str) -> bool:
    problem, searched = picker.scorer.problem, picker.history.of(theory)
    size = problem.spaces[theory].size
    if theory not in problem.exact or size > len(searched):
        return size == 1
    return size == len(np.unique(searched.points, axis=0))


def _fits(picker: Picker, theory: str, picking: Picking) -> list[Reviewed]:
    problem, complete = picker.scorer.problem, _tried_every_model(picker, theory)
    genes, size = problem.spaces[theory].genes, picker.scorer.fresh_participants(theory)
    least = min(picker.scorer.study.algorithm.participants, size)
    best = list(zip(problem.tasks, picking.rows, range(len(problem.tasks)), strict=False))
    probes = [
        (task, pressures(terrain, problem.limits[theory], point, 2 * picking.se[row, index]))
        for task, row, index in best
        for terrain, point in [
            (
                Terrain.of(problem, theory, task, (least, size)),
                picking.finalists.points[row],
            )
        ]
    ]
    fits = []
    for (task, row, index), pressed in zip(
        best, side_by_side(problem, theory, probes, SELECTION_COHORT), strict=True
    ):
        values, se = picking.values[:, index], float(picking.se[row, index])
        fitness = float(values[row])
        found = convergence(
            fitness,
            float(values[picking.early].min(initial=math.inf)),
            values[picking.ends.get(task, [])],
            2 * se + problem.allowance(task, fitness),
            complete=complete or fitness == 0,
        )
        if any(genes[each.column].widens[each.side] for each in pressed):
            found = Convergence("improving", found.gain, None)
        held_back = {
            gene.name: (gene.low, gene.high)[each.side]
            for each in pressed
            for gene in [genes[each.column]]
            if not gene.widens[each.side]
        }
        fits.append(Reviewed(fitness, se, found, held_back))
    return fits
