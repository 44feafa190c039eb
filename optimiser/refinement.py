"""Refines a theory's best model for each goal by CMA-ES (Hansen, 2016)."""

from typing import Any

import attrs
import numpy as np

from chrest_sim.core.types import Floats, Ints, Json
from chrest_sim.optimiser.history import History, Scored
from chrest_sim.optimiser.problem import Problem

FIRST_GENERATION = 10
WIDE_SPREAD = 0.15
CONVERGED = 1e-5
MOST_STEPS_EXACT = 250
MOST_STEPS_NOISY = 25
PEERS = 40
LEAST_SPREAD = 0.01
CENTRES_KEPT = 4


@attrs.define
class Attempt:
    """One CMA-ES run, as the plain numbers from which ask and tell can replay it.

    ``steps`` holds the id of each step's first evaluation, which is its centre's.
    """

    start: list[float]
    covariance: list[list[float]]
    seed: int
    steps: list[int] = attrs.field(factory=list)


class Refiner:
    """Pursues one goal: makes an attempt, rests if that converges, and makes another."""

    def __init__(self, theory: str, problem: Problem, goal: str) -> None:
        self.goal = goal
        self.attempt: Attempt | None = None
        self.rests_until = FIRST_GENERATION
        self.past_centres: list[int] = []
        self._theory, self._problem, self._space = theory, problem, problem.spaces[theory]
        self._most_steps = MOST_STEPS_EXACT if theory in problem.exact else MOST_STEPS_NOISY
        # A choice has no neighbourhood to search, so it keeps the starting model's value.
        self._moving = ~self._space.of_kind("choice")
        self._low = self._space.low[self._moving]
        self._span = self._space.high[self._moving] - self._low
        self._strategy: Any = None
        self._asked: list[Floats] = []

    def values(self, models: Scored) -> Floats:
        return self._problem.goal_values(models.fitness)[:, self._problem.goals.index(self.goal)]

    def best_rows(self, models: Scored) -> Ints:
        return np.array([self.values(models).argmin()])

    def plan(self, population: Scored, history: History, seed: int) -> Attempt:
        """Start from the population's best.

        An exact theory has the steps to look widely. A noisy one has few, so it starts with the
        shape of the best models so far, which already follows any narrow valley.
        """
        start = population.points[self.best_rows(population)[0]]
        identity = np.eye(len(self._span))
        covariance = WIDE_SPREAD**2 * identity
        if self._theory not in self._problem.exact:
            models = history.of(self._theory)
            peers = models.points[np.argsort(self.values(models), kind="stable")[:PEERS]]
            covariance = np.cov(self._scaled(peers), rowvar=False) + LEAST_SPREAD**2 * identity
        return Attempt(start.tolist(), covariance.tolist(), seed)

    def _scaled(self, points: Floats) -> Floats:
        return (points[..., self._moving] - self._low) / self._span

    def begin(self, attempt: Attempt) -> None:
        from cmaes import CMA

        self.attempt = attempt
        mean, covariance = self._scaled(np.array(attempt.start)), np.array(attempt.covariance)
        self._strategy = CMA(mean, sigma=1.0, cov=covariance, seed=attempt.seed)

    def ask(self) -> Floats:
        """Return the centre of the search, and then its samples."""
        assert self.attempt is not None
        self._asked = [self._strategy.ask() for _ in range(self._strategy.population_size)]
        unbounded = np.array([self._strategy.mean, *self._asked])
        # Mirroring at the bounds leaves no flat ground outside them for the search to stray onto.
        mirrored = 1 - np.abs(unbounded % 2 - 1)
        points = np.tile(self.attempt.start, (len(mirrored), 1))
        points[:, self._moving] = self._low + mirrored * self._span
        return self._space.repair(points)

    def tell(self, generation: int, scored: Scored) -> None:
        assert self.attempt is not None
        values = self._update(scored)
        self.attempt.steps.append(int(scored.ids[0]))
        converged = values.max() <= values.min() + CONVERGED * abs(values.min())
        if converged or len(self.attempt.steps) == self._most_steps:
            self.past_centres = self.centres()
            self.attempt = None
            self.rests_until = 2 * generation if converged else generation

    def replay(self, attempt: Attempt, history: History) -> None:
        self.begin(attempt)
        for first in attempt.steps:
            self._update(history.find(self._theory, range(first, first + len(self.ask()))))

    def _update(self, scored: Scored) -> Floats:
        values = self.values(scored)[1:]
        self._strategy.tell(list(zip(self._asked, values.tolist(), strict=True)))
        return values

    def centres(self) -> list[int]:
        """The latest centres, which under noise are better bets than the best-scoring samples."""
        steps = self.attempt.steps if self.attempt else []
        return (
            steps[-CENTRES_KEPT:] + self.past_centres[: CENTRES_KEPT - len(steps[-CENTRES_KEPT:])]
        )


class Refinement:
    """A theory's refiners. An exact theory steps them all each generation; a noisy one, in turn."""

    def __init__(self, theory: str, problem: Problem, history: History) -> None:
        self._history = history
        self._exact = theory in problem.exact
        movable = not problem.spaces[theory].of_kind("choice").all()
        self._refiners = [Refiner(theory, problem, goal) for goal in problem.goals if movable]

    def due(
        self, generation: int, population: Scored | None, rng: np.random.Generator
    ) -> list[Refiner]:
        """Return the refiners that take a step in this generation."""
        awake = [refiner for refiner in self._refiners if refiner.rests_until <= generation]
        if population is None or not awake:
            return []
        due = awake if self._exact else [awake[generation % len(awake)]]
        for refiner in due:
            if refiner.attempt is None:
                refiner.begin(refiner.plan(population, self._history, int(rng.integers(2**32))))
        return due

    def centres(self) -> list[int]:
        return [centre for refiner in self._refiners for centre in refiner.centres()]

    def save(self) -> Json:
        return {
            refiner.goal: {
                "attempt": refiner.attempt and attrs.asdict(refiner.attempt, recurse=False),
                "rests_until": refiner.rests_until,
                "past_centres": refiner.past_centres,
            }
            for refiner in self._refiners
        }

    def restore(self, state: Json) -> None:
        for refiner in self._refiners:
            saved = state[refiner.goal]
            refiner.rests_until, refiner.past_centres = saved["rests_until"], saved["past_centres"]
            if saved["attempt"]:
                refiner.replay(Attempt(**saved["attempt"]), self._history)
