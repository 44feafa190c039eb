"""Runs an algorithm against an archive, from wherever the archive has got to."""

from collections.abc import Iterator

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT
from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.operators import pooled_ranks
from chrest_sim.optimiser.local.bounds import limiting_bounds, movable, widened
from chrest_sim.optimiser.local.descent import Objective, side_by_side
from chrest_sim.optimiser.problem import Problem
from chrest_sim.optimiser.search import Algorithm, Evaluator, History, Search

WIDENING_EVERY, THOROUGH_EVERY = 5, 25
WIDENING_SHARE = 10
"""Under noise, a model is tried beyond its range on this many times the usual participants."""


@attrs.frozen
class Standing:
    """Where a search stands, by theory: its own best score on each task that has one so far, and
    how many of its models no other dominates. ``attempts`` holds the ends of its restarts, and
    ``widened`` the genes whose ranges are no longer those that it began with."""

    generation: int
    evaluations: int
    best: dict[str, dict[str, float]]
    front: dict[str, int]
    attempts: dict[str, dict[str, list[int]]]
    widened: dict[str, list[Gene]]

    def spaces(self, first: dict[str, Space]) -> dict[str, Space]:
        """Return the spaces as they now are."""
        now = {(name, gene.name): gene for name, genes in self.widened.items() for gene in genes}
        return {
            name: attrs.evolve(space, genes=tuple(now.get((name, g.name), g) for g in space.genes))
            for name, space in first.items()
        }

    def leaders(self) -> dict[str, tuple[str, float]]:
        """Return each task's leading theory and its search score."""
        leaders: dict[str, tuple[str, float]] = {}
        for theory, scores in self.best.items():
            for task, score in scores.items():
                if task not in leaders or score < leaders[task][1]:
                    leaders[task] = theory, score
        return leaders


def standing_at(archive: Archive, generation: int) -> Standing:
    return converter.structure(archive.standing(generation), Standing)


def _step(search: Search, generation: int, seed: int) -> None:
    # Seeded afresh, so that a resumed run needs no generator's state.
    search.step(generation, np.random.default_rng([generation, seed]))


def unarchived(
    algorithm: Algorithm, problem: Problem, seed: int, generations: int
) -> Iterator[Search]:
    """Yield a search after each generation and keep nothing, to study the algorithm itself."""
    search = algorithm.start(Evaluator(problem, History(problem.spaces, len(problem.tasks))))
    for generation in range(1, generations + 1):
        _step(search, generation, seed)
        yield search


class Driver:
    """Steps a search and stores each generation. It begins where the archive has got to."""

    def __init__(self, algorithm: Algorithm, problem: Problem, archive: Archive) -> None:
        self.archive = archive
        self.generation = archive.generations
        self._participants = algorithm.participants
        if self.generation:
            standing = standing_at(archive, self.generation)
            problem = problem.with_spaces(standing.spaces(archive.header.spaces))
        self.history = archive.history()
        self._evaluator = Evaluator(problem, self.history)
        self.search = algorithm.start(self._evaluator)
        if state := archive.state():
            self.search.restore(state)

    @property
    def problem(self) -> Problem:
        """The problem with its ranges as they now are. The one that was given never changes."""
        return self.search.problem

    def run(self, generations: int) -> Iterator[Standing]:
        """Carry on until this many generations are finished."""
        while self.generation < generations:
            self.generation += 1
            _step(self.search, self.generation, self.archive.header.seed)
            if self.generation % WIDENING_EVERY == 0:
                for theory in self.problem.limits:
                    self._widen(theory)
            standing = self._standing()
            unsaved = self._evaluator.unsaved
            self.archive.add_generation(
                self.generation, unsaved, self.search, attrs.asdict(standing)
            )
            unsaved.clear()
            yield standing

    def _widen(self, theory: str) -> None:
        """Make room wherever a bound that may move limits a task's best model."""
        problem, models = self.problem, self.search.population[theory]
        space, size = problem.spaces[theory], self._participants
        limits = movable(space, problem.limits[theory])
        thorough = self.generation % THOROUGH_EVERY == 0
        searches = []
        for task, best in zip(problem.tasks, models.points[models.fitness.argmin(0)], strict=True):
            objective = Objective.of(problem, theory, task, (size, WIDENING_SHARE * size))
            searches.append((task, limiting_bounds(objective, limits, best, thorough=thorough)))
        found = side_by_side(problem, theory, searches, CHECKING_COHORT + self.generation)
        if any(found):
            self.search.widen(theory, widened(space, (one for each in found for one in each)))

    def _standing(self) -> Standing:
        population = self.search.population
        best = {}
        for theory in population:
            scores = zip(self.problem.tasks, self.search.best_so_far(theory).tolist(), strict=True)
            best[theory] = {task: score for task, score in scores if np.isfinite(score)}
        front = {name: int((rank == 0).sum()) for name, rank in pooled_ranks(population).items()}
        ends = {theory: self.search.restart_ends(theory) for theory in population}
        changed = {
            theory: [gene for gene in self.problem.spaces[theory].genes if gene not in first.genes]
            for theory, first in self.archive.header.spaces.items()
        }
        return Standing(self.generation, len(self.history), best, front, ends, changed)
