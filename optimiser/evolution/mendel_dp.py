"""Mendel-DP, the genetic algorithm of Ritter (1991)."""

from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import MAX_GENERATIONS, MAX_PARTICIPANTS, MAX_POPULATION, counts
from chrest_sim.core.model.space import Space
from chrest_sim.core.references import RITTER_1991
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import Batch, Problem
from chrest_sim.optimiser.search import Algorithm, History, Scored, Search

SURVIVING = 0.2  # The best share of a population, which lives on.
CREEP = 0.05  # The share of itself by which a number creeps.
SCHEDULE = {
    "crossover": (0.3, 0.1),
    "mutation": (0.1, 0.01),
    "creep": (0.01, 0.1),
    "average": (0.3, 0.1),
    "pass-through": (0.29, 0.69),
}
"""Each operator's probability at the first breeding and at the last."""


@attrs.frozen(kw_only=True)
class MendelDp(Algorithm):
    """Ritter's (1991) genetic algorithm, which evolves a ``population`` of models for each task.

    Each model is scored on so many simulated ``participants``. The operators' probabilities follow
    a schedule over the ``generations``, so a run can be resumed but not extended.
    """

    name: ClassVar[str] = "mendel-dp"
    references: ClassVar[tuple[str, ...]] = (RITTER_1991,)

    population: int = attrs.field(default=30, validator=counts(2, MAX_POPULATION))
    participants: int = attrs.field(default=10, validator=counts(2, MAX_PARTICIPANTS))
    generations: int = attrs.field(default=15, validator=counts(1, MAX_GENERATIONS))

    def summary(self) -> str:
        return f"as in Ritter (1991), {self.population} members scored on {self.participants} runs"

    @property
    def usual_generations(self) -> int:
        return self.generations

    def lasting(self, generations: int) -> "MendelDp":
        return attrs.evolve(self, generations=generations)

    def operator_probabilities(self, generation: int) -> Floats:
        """Return the chance of each operator in ``SCHEDULE`` when a generation is bred."""
        first, last = np.array(list(SCHEDULE.values())).T
        return np.asarray(first + (last - first) * (generation - 2) / max(self.generations - 2, 1))

    def start(self, problem: Problem, history: History) -> "MendelSearch":
        return MendelSearch(self, problem, history)


class MendelSearch(Search[MendelDp]):
    """A theory's population holds its members for each goal in turn, each lot best first."""

    def step(self, generation: int, rng: np.random.Generator) -> None:
        cohort = Cohort(generation, self.settings.participants)
        lots = [(t, goal) for t in self.problem.spaces for goal in self.problem.goals_of(t)]
        batches = [self._batches(*lot, generation, cohort, rng) for lot in lots]
        scores = self.evaluate([each for lot in batches for each in lot])
        members: dict[str, list[Scored]] = {theory: [] for theory in self.problem.spaces}
        for (theory, goal), asked in zip(lots, batches, strict=True):
            parts = [next(scores) for _ in asked]
            if self.population:
                rows = np.arange(len(parts[0]))
                parts[0] = self._members(theory, goal)[rows].averaged_with(rows, parts[0])
            lot = Scored.join(parts)
            members[theory].append(lot[np.argsort(self._values(theory, lot, goal), kind="stable")])
        self.population = {theory: Scored.join(parts) for theory, parts in members.items()}

    def _members(self, theory: str, goal: str) -> Scored:
        size, lot = self.settings.population, self.problem.goals_of(theory).index(goal)
        return self.population[theory][lot * size : (lot + 1) * size]

    def _values(self, theory: str, models: Scored, goal: str) -> Floats:
        return self.problem.goal_value(theory, models.fitness, goal)

    def _batches(
        self, theory: str, goal: str, generation: int, cohort: Cohort, rng: np.random.Generator
    ) -> list[Batch]:
        """Return a random lot, or else the survivors and then each operator's children."""
        space, size = self.problem.spaces[theory], self.settings.population
        if not self.population:
            return [Batch(theory, space.sample(size, rng), cohort, "random")]
        members, survivors = self._members(theory, goal), max(1, round(SURVIVING * size))
        batches = [Batch(theory, members.points[:survivors], cohort, "again")]
        shares = rng.multinomial(size - survivors, self.settings.operator_probabilities(generation))
        chances = parent_probabilities(self._values(theory, members, goal))
        for operator, count in zip(SCHEDULE, shares, strict=True):
            if count:
                mothers, fathers = members.points[rng.choice(size, (2, count), p=chances)]
                children = breed(operator, space, mothers, fathers, rng)
                batches.append(Batch(theory, children, cohort, operator))
        return batches

    def best_so_far(self, theory: str) -> Floats:
        return np.asarray(self.population[theory].fitness.min(axis=0))

    def favourites(self, theory: str) -> list[int]:
        """Each lot's members by rank, so that the first is the algorithm's own choice."""
        ids = self.population[theory].ids.reshape(-1, self.settings.population)
        return [int(each) for each in ids[:, : max(1, round(SURVIVING * ids.shape[1]))].ravel()]


def parent_probabilities(fitness: Floats) -> Floats:
    """Members drawn evenly and accepted by min-fitness / fitness become parents this often."""
    least = fitness.min()
    accepted = np.divide(least, fitness, out=np.ones(len(fitness)), where=fitness > least)
    return np.asarray(accepted / accepted.sum())


def breed(
    operator: str, space: Space, mothers: Floats, fathers: Floats, rng: np.random.Generator
) -> Floats:
    """Return a child of each mother. Only crossover and average need the father."""
    children, rows = mothers.copy(), np.arange(len(mothers))
    interval, whole = ~space.of_kind("choice"), space.of_kind("integer")
    if operator == "crossover":
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
    elif operator == "average":
        children = np.where(interval, (mothers + fathers) / 2, mothers)
    elif operator == "mutation" and space.genes:
        genes = rng.integers(len(space.genes), size=len(rows))
        children[rows, genes] = space.sample(len(rows), rng)[rows, genes]
    elif operator == "creep" and interval.any():
        genes = rng.choice(np.flatnonzero(interval), len(rows))
        steps = np.maximum(CREEP * np.abs(children[rows, genes]), whole[genes])
        children[rows, genes] += rng.choice([-1, 1], len(rows)) * steps
    return space.repair(children)
