"""Runs an algorithm against an archive, from wherever the archive has got to."""

from collections.abc import Iterator

import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.operators import pooled_ranks
from chrest_sim.optimiser.local.bounds import limiting_bounds, movable, widened
from chrest_sim.optimiser.local.descent import Objective, side_by_side
from chrest_sim.optimiser.problem import Problem
from chrest_sim.optimiser.search import Algorithm, History, Search, Standing

WIDENING_EVERY, THOROUGH_EVERY = 5, 25  # Generations between tests of the bounds.
WIDENING_SHARE = 10
"""Under noise, a model is tried beyond its range on this many times the usual participants."""


def unarchived(
    algorithm: Algorithm, problem: Problem, seed: int, generations: int
) -> Iterator[Search[Algorithm]]:
    """Yield a search after each generation and keep nothing, to study the algorithm itself."""
    search = algorithm.start(problem, History(problem.spaces, len(problem.tasks)))
    for generation in range(1, generations + 1):
        search.advance(generation, seed)
        yield search


class Driver:
    """Steps a search and stores each generation. It begins where the archive has got to."""

    def __init__(self, algorithm: Algorithm, problem: Problem, archive: Archive) -> None:
        self.archive, self.generation = archive, archive.generations
        self.history = archive.history()
        if self.generation:
            spaces = archive.standing(self.generation).spaces(archive.header.spaces)
            problem = problem.with_spaces(spaces)
        self.search = algorithm.start(problem, self.history)
        if state := archive.state():
            self.search.restore(state)

    def run(self, generations: int) -> Iterator[Standing]:
        """Carry on until this many generations are finished."""
        while self.generation < generations:
            self.generation += 1
            self.search.advance(self.generation, self.archive.header.seed)
            if self.generation % WIDENING_EVERY == 0:
                for theory in self.search.problem.limits:
                    self._widen(theory)
            standing = self._standing()
            self.archive.add_generation(self.search, standing)
            yield standing

    def _widen(self, theory: str) -> None:
        """Make room wherever a bound that may move limits a task's best model."""
        problem = self.search.problem
        space, size = problem.spaces[theory], self.search.settings.participants
        limits = movable(space, problem.limits[theory])
        thorough = self.generation % THOROUGH_EVERY == 0
        searches = []
        for task in (problem.tasks[each] for each in problem.tasks_of(theory)):
            if (best := self.search.best_point(theory, task)) is None:
                continue
            objective = Objective.of(problem, theory, task, (size, WIDENING_SHARE * size))
            searches.append((task, limiting_bounds(objective, limits, best, thorough=thorough)))
        found = side_by_side(problem, theory, searches, CHECKING_COHORT + self.generation)
        if limited := [task for (task, _), own in zip(searches, found, strict=True) if own]:
            wider = widened(space, (one for each in found for one in each))
            self.search.widen(theory, wider, limited)

    def _standing(self) -> Standing:
        search, ranks = self.search, pooled_ranks(self.search.population)
        best, front, ends, changed = {}, {}, {}, {}
        for theory, space in search.problem.spaces.items():
            scores = zip(search.problem.tasks, search.best_so_far(theory).tolist(), strict=True)
            best[theory] = {task: score for task, score in scores if np.isfinite(score)}
            front[theory] = int((ranks[theory] == 0).sum())
            ends[theory] = search.restart_ends(theory)
            first = self.archive.header.spaces[theory].genes
            changed[theory] = [gene for gene in space.genes if gene not in first]
        return Standing(self.generation, len(self.history), best, front, ends, changed)
