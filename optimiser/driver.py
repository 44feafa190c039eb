"""Runs an algorithm against an archive, from wherever the archive has got to."""

from collections.abc import Iterator

import attrs
import numpy as np

from chrest_sim.optimiser.algorithm import Algorithm
from chrest_sim.optimiser.archive import Archive
from chrest_sim.optimiser.dominance import pooled_ranks
from chrest_sim.optimiser.evaluator import Evaluator
from chrest_sim.optimiser.problem import Problem


@attrs.frozen
class Leader:
    """A task's best so far, by the search's own score."""

    theory: str
    search_fitness: float


@attrs.frozen
class Standing:
    """Where a search stands. ``front`` counts each theory's non-dominated models."""

    generation: int
    evaluations: int
    leaders: dict[str, Leader]
    front: dict[str, int]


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
            # Seeded afresh, so that a resumed run needs no generator's state.
            rng = np.random.default_rng([self.generation, self.archive.header.seed])
            self.search.step(self.generation, rng)
            standing = self._standing()
            self.archive.add_generation(
                self.generation,
                self._evaluator.unsaved,
                self.search.population,
                attrs.asdict(standing),
                self.search.save(),
            )
            self._evaluator.unsaved.clear()
            yield standing

    def _standing(self) -> Standing:
        population = self.search.population
        theories = list(population)
        best = np.array([self.search.best_so_far(theory) for theory in theories])
        leaders = {
            task: Leader(theories[column.argmin()], float(column.min()))
            for task, column in zip(self.problem.tasks, best.T, strict=True)
            if np.isfinite(column.min())
        }
        front = {name: int((rank == 0).sum()) for name, rank in pooled_ranks(population).items()}
        return Standing(self.generation, len(self.history), leaders, front)
