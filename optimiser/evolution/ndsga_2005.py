"""The non-dominated sorting genetic algorithm of Lane & Gobet (2005), Fig. 2."""

from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.references import LANE_GOBET_2005
from chrest_sim.core.types import Floats, Ints, Json
from chrest_sim.optimiser.analysis.predictive import bias_targets
from chrest_sim.optimiser.evolution.operators import cross, mutate, pooled_ranks
from chrest_sim.optimiser.problem import Batch, Problem
from chrest_sim.optimiser.search import Algorithm, History, Search

# The correlations read the whole history, so they are renewed only when it has grown by 1 in 20.
RENEWAL = 20


@attrs.frozen(kw_only=True)
class Ndsga2005(Algorithm):
    """The non-dominated sorting genetic algorithm, as Lane & Gobet (2005) published it.

    Each theory has a ``population`` of models, which are scored on so many simulated
    ``participants``, and every generation replaces the last. With ``bias``, mutation is steered
    towards the best value of any parameter that predicts a task's fitness.
    """

    name: ClassVar[str] = "ndsga-2005"
    references: ClassVar[tuple[str, ...]] = (LANE_GOBET_2005,)

    bias: bool = True
    mutation_probability: float = attrs.field(default=1.0, converter=float)

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.mutation_probability <= 1:
            raise InputError(
                f"mutation_probability cannot be {self.mutation_probability:g}. Use 0 to 1."
            )

    def summary(self) -> str:
        return f"as in Lane & Gobet (2005), {'biased' if self.bias else 'unbiased'} mutation"

    def start(self, problem: Problem, history: History) -> "Evolution":
        return Evolution(self, problem, history)


class Evolution(Search[Ndsga2005]):
    """Each theory has a population, and all their models are ranked in one pool."""

    def __init__(self, settings: Ndsga2005, problem: Problem, history: History) -> None:
        super().__init__(settings, problem, history)
        self._targets: dict[str, list[float | None]] = {
            theory: [None] * len(space.genes) for theory, space in problem.spaces.items()
        }
        self._next_renewal = 2

    def step(self, generation: int, rng: np.random.Generator) -> None:
        self.renew_bias(generation)
        theories, ranks = self.problem.spaces, self.ranks()
        scored = self.evaluate([self.breed(each, ranks, generation, rng) for each in theories])
        self.population = dict(zip(theories, scored, strict=True))

    def offspring(self, theory: str, ranks: Ints, rng: np.random.Generator) -> Floats:
        """Retain members of the first set, each task's best first, and breed the rest.

        With many tasks nearly all are in the first set, so ours is to retain at most half.
        """
        parents = self.population[theory]
        front, tasks = parents[ranks == 0], list(self.problem.tasks_of(theory))
        champions = front.fitness[:, tasks].argmin(axis=0).tolist() if front else []
        order = list(dict.fromkeys([*champions, *rng.permutation(len(front)).tolist()]))
        retained = front.points[order[: len(parents) // 2]]
        children = cross(parents.points, ranks, len(parents) - len(retained), rng)
        return self.mutated(theory, np.vstack([retained, children]), rng)

    def mutated(self, theory: str, points: Floats, rng: np.random.Generator) -> Floats:
        space, chance = self.problem.spaces[theory], self.settings.mutation_probability
        return mutate(space, space.repair(points), chance, self._targets[theory], rng)

    def cohort(self, generation: int) -> Cohort:
        """Each generation meets new participants. Even ids are left for the restarts."""
        return Cohort(2 * generation - 1, self.settings.participants)

    def renew_bias(self, generation: int) -> None:
        if self.settings.bias and generation >= self._next_renewal:
            self._next_renewal = generation + max(1, generation // RENEWAL)
            for theory, space in self.problem.spaces.items():
                self._targets[theory] = bias_targets(space, self.history.of(theory))

    def breed(
        self, theory: str, ranks: dict[str, Ints], generation: int, rng: np.random.Generator
    ) -> Batch:
        """Return a theory's new models. The first generation has no ranks."""
        space, cohort = self.problem.spaces[theory], self.cohort(generation)
        if not ranks:
            return Batch(theory, space.sample(self.settings.population, rng), cohort, "random")
        return Batch(theory, self.offspring(theory, ranks[theory], rng), cohort, "bred")

    def ranks(self) -> dict[str, Ints]:
        return pooled_ranks(self.population) if self.population else {}

    def save(self) -> Json:
        return {**super().save(), "bias_targets": self._targets, "next_renewal": self._next_renewal}

    def restore(self, state: Json) -> None:
        super().restore(state)
        self._targets, self._next_renewal = state["bias_targets"], state["next_renewal"]
