"""What a search algorithm must provide."""

from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_PARTICIPANTS, MAX_POPULATION, counts
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.evaluator import Evaluator
from chrest_sim.optimiser.history import Scored


class Search(ABC):
    """A search in progress. Its steps depend on its settings, not on the run's length."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.problem = evaluator, evaluator.problem
        self.population: dict[str, Scored] = {}

    @abstractmethod
    def step(self, generation: int, rng: np.random.Generator) -> None:
        """Make and score a generation. The first is number 1."""

    def save(self) -> Json:
        """Return what, with the history, it takes to carry on exactly."""
        history = self.evaluator.history
        return {"population": {k: history.save(k, each) for k, each in self.population.items()}}

    def restore(self, state: Json) -> None:
        """Carry on from a saved state."""
        history = self.evaluator.history
        self.population = {k: history.restore(k, each) for k, each in state["population"].items()}

    def best_so_far(self, theory: str) -> Floats:
        """Return the search's own best score on each task."""
        return self.evaluator.history.lowest[theory]

    def attempts(self, theory: str) -> dict[str, list[int]]:
        """Return, by goal, the best evaluations at which independent attempts have ended."""
        return {}

    def widen(self, theory: str, space: Space) -> None:
        """Search a theory in wider ranges from now on."""
        self.problem.spaces[theory] = space

    def favourites(self, theory: str) -> list[int]:
        """Return evaluations that deserve a fresh look, whatever their own score."""
        return []


@attrs.frozen(kw_only=True)
class Algorithm(ABC):
    """An algorithm with its settings: models per theory, and participants per model."""

    name: ClassVar[str]
    references: ClassVar[tuple[str, ...]] = ()

    population: int = attrs.field(default=50, validator=counts(2, MAX_POPULATION))
    participants: int = attrs.field(default=100, validator=counts(2, MAX_PARTICIPANTS))

    @property
    def usual_generations(self) -> int:
        return 500

    @property
    def makes_attempts(self) -> bool:
        """Whether it makes the independent attempts that can show a search to have converged."""
        return False

    def lasting(self, generations: int) -> "Algorithm":
        """Return the algorithm for a run of this length. Unless that is itself, none can extend."""
        return self

    @abstractmethod
    def summary(self) -> str:
        """Say in a line what it does with these settings."""

    @abstractmethod
    def start(self, evaluator: Evaluator) -> Search: ...
