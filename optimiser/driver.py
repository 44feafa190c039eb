"""Runs an algorithm against an archive, from wherever the archive has got to."""

from collections.abc import Iterator

import attrs
import numpy as np

from chrest_sim.optimiser.algorithm import Algorithm, Search
from chrest_sim.optimiser.archive import Archive
from chrest_sim.optimiser.dominance import pooled_ranks
from chrest_sim.optimiser.evaluator import Evaluator
from chrest_sim.optimiser.history import History
from chrest_sim.optimiser.problem import Problem


@attrs.frozen
class Standing:
    """Where a search stands, by theory: its own best score on each task that has one so far, and
    how many of its models no other dominates. ``refined`` is as a search gives it."""

    generation: int
    evaluations: int
    best: dict[str, dict[str, float]]
    front: dict[str, int]
    refined: dict[str, list[int]]

    def leaders(self) -> dict[str, tuple[str, float]]:
        """Return each task's leading theory and its search score."""
        leaders: dict[str, tuple[str, float]] = {}
        for theory, scores in self.best.items():
            for task, score in scores.items():
                if task not in leaders or score < leaders[task][1]:
                    leaders[task] = theory, score
        return leaders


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
        self.problem, self.archive = problem, archive
        self.generation = archive.generations
        self.history = archive.history()
        self._evaluator = Evaluator(problem, self.history)
        self.search = algorithm.start(self._evaluator)
        if state := archive.state():
            self.search.restore(state)

    def run(self, generations: int) -> Iterator[Standing]:
        """Carry on until this many generations are finished."""
        while self.generation < generations:
            self.generation += 1
            _step(self.search, self.generation, self.archive.header.seed)
            standing = self._standing()
            self.archive.add_generation(
                self.generation,
                self._evaluator.unsaved,
                self.search,
                attrs.asdict(standing),
            )
            self._evaluator.unsaved.clear()
            yield standing

    def _standing(self) -> Standing:
        population = self.search.population
        best = {}
        for theory in population:
            scores = zip(self.problem.tasks, self.search.best_so_far(theory).tolist(), strict=True)
            best[theory] = {task: score for task, score in scores if np.isfinite(score)}
        front = {name: int((rank == 0).sum()) for name, rank in pooled_ranks(population).items()}
        refined = {theory: self.search.refined(theory) for theory in population}
        return Standing(self.generation, len(self.history), best, front, refined)
