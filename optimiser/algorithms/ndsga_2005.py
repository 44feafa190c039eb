"""The non-dominated sorting genetic algorithm of Lane & Gobet (2005), Fig. 2."""

from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.references import LANE_GOBET_2005
from chrest_sim.core.types import Floats, Ints
from chrest_sim.optimiser.algorithms.evolution import Evolution, NonDominatedSorting
from chrest_sim.optimiser.algorithms.variation import cross
from chrest_sim.optimiser.evaluator import Evaluator


@attrs.frozen(kw_only=True)
class Ndsga2005(NonDominatedSorting):
    """Lane & Gobet's algorithm as published: every generation replaces the last."""

    name: ClassVar[str] = "ndsga-2005"
    references: ClassVar[tuple[str, ...]] = (LANE_GOBET_2005,)

    def summary(self) -> str:
        return f"as in Lane & Gobet (2005), {'biased' if self.bias else 'unbiased'} mutation"

    def start(self, evaluator: Evaluator) -> "GenerationalSearch":
        return GenerationalSearch(self, evaluator)


class GenerationalSearch(Evolution):
    def step(self, generation: int, rng: np.random.Generator) -> None:
        self.renew_bias(generation)
        scored = self.evaluator.evaluate(
            self.breed(self.problem.spaces, self.ranks(), generation, rng)
        )
        self.population = dict(zip(self.problem.spaces, scored, strict=True))

    def offspring(self, theory: str, ranks: Ints, rng: np.random.Generator) -> Floats:
        """Retain members of the first set, each task's best first, and breed the rest.

        With many tasks nearly all are in the first set, so ours is to retain at most half.
        """
        parents = self.population[theory]
        front = parents[ranks == 0]
        champions = front.fitness.argmin(axis=0).tolist() if front else []
        order = list(dict.fromkeys([*champions, *rng.permutation(len(front)).tolist()]))
        retained = front.points[order[: len(parents) // 2]]
        children = cross(parents.points, ranks, len(parents) - len(retained), rng)
        return self.mutated(theory, np.vstack([retained, children]), rng)
