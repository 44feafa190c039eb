"""What every search has: scored models, their history, and the base class of algorithms."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import MAX_PARTICIPANTS, MAX_POPULATION, counts
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats, Ints, Json
from chrest_sim.optimiser.problem import Batch, Problem


@attrs.frozen(eq=False)
class Scored:
    """Models of one theory, a row each. A model that failed has infinite fitness on every task."""

    ids: Ints
    points: Floats
    fitness: Floats
    participants: Ints

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Scored":
        return Scored(
            self.ids[rows], self.points[rows], self.fitness[rows], self.participants[rows]
        )

    @property
    def succeeded(self) -> Bools:
        return np.isfinite(self.fitness[:, 0])

    def columns(self) -> tuple[Ints, Floats, Floats, Ints]:
        return self.ids, self.points, self.fitness, self.participants

    def averaged_with(self, rows: Ints, again: "Scored") -> "Scored":
        """Return the models with a further score of some of them averaged in."""
        usable = again.succeeded & self.succeeded[rows]
        rows, again = rows[usable], again[usable]
        fitness, participants = self.fitness.copy(), self.participants.copy()
        participants[rows] += again.participants
        share = again.participants / participants[rows]
        fitness[rows] += (again.fitness - fitness[rows]) * share[:, None]
        return Scored(self.ids, self.points, fitness, participants)

    @classmethod
    def join(cls, parts: Iterable["Scored"]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.columns() for part in parts), strict=True)))

    @classmethod
    def blank(cls, rows: int, genes: int, tasks: int) -> Self:
        counts = np.zeros(rows, dtype=np.int64)
        return cls(counts, np.zeros((rows, genes)), np.zeros((rows, tasks)), counts.copy())


class History:
    """Every evaluation so far, by theory. Ids count from 1 across the theories.

    ``lowest`` holds each theory's lowest fitness on each task.
    """

    def __init__(self, spaces: Mapping[str, Space], tasks: int) -> None:
        self._stores = {name: Scored.blank(0, len(s.genes), tasks) for name, s in spaces.items()}
        self._used = dict.fromkeys(spaces, 0)
        self.lowest: dict[str, Floats] = {name: np.full(tasks, np.inf) for name in spaces}

    def __len__(self) -> int:
        return sum(self._used.values())

    def add(self, theory: str, scored: Scored) -> None:
        store, first = self._stores[theory], self._used[theory]
        last = self._used[theory] = first + len(scored)
        if last > len(store):
            # Doubling keeps the cost of a generation constant, however long the run.
            room = Scored.blank(last, store.points.shape[1], store.fitness.shape[1])
            store = self._stores[theory] = Scored.join([store, room])
        for column, values in zip(store.columns(), scored.columns(), strict=True):
            column[first:last] = values
        self.lowest[theory] = np.vstack([self.lowest[theory], scored.fitness]).min(axis=0)

    def of(self, theory: str) -> Scored:
        return self._stores[theory][: self._used[theory]]

    def find(self, theory: str, ids: Sequence[int]) -> Scored:
        scored = self.of(theory)
        return scored[np.searchsorted(scored.ids, ids)]

    def save(self, theory: str, models: Scored) -> Json:
        """Return the models' ids, and those of their scores that have since been averaged."""
        first = self.find(theory, models.ids.tolist())
        rows = np.flatnonzero(models.participants != first.participants).tolist()
        averages = [[n, int(models.participants[n]), models.fitness[n].tolist()] for n in rows]
        return {"ids": models.ids.tolist(), "averages": averages}

    def restore(self, theory: str, saved: Json) -> Scored:
        models = self.find(theory, saved["ids"])
        for row, participants, fitness in saved["averages"]:
            models.participants[row], models.fitness[row] = participants, fitness
        return models


NOT_FINITE = "a fitness was not a finite number"


@attrs.define
class Evaluator:
    """The only way in which an algorithm gets a score.

    ``unsaved`` holds each batch with its scores, and the reasons for any failures by row.
    """

    problem: Problem
    history: History
    unsaved: list[tuple[Batch, Scored, dict[int, str]]] = attrs.field(factory=list)

    def evaluate(self, batches: Sequence[Batch], *, unbiased: bool = False) -> Iterator[Scored]:
        """Begin to score the batches. They are waited for, and recorded, when the first is read.

        An ``unbiased`` fitness has its estimated sampling variance subtracted.
        """
        alike: dict[tuple[str, Cohort], list[Batch]] = {}
        for batch in batches:
            alike.setdefault((batch.theory, batch.cohort), []).append(batch)
        merged = [
            Batch(theory, np.concatenate([batch.points for batch in each]), cohort)
            for (theory, cohort), each in alike.items()
        ]
        begun = self.problem.score(merged)

        def recorded() -> Iterator[Scored]:
            results = {}
            for each, scores in zip(alike.values(), begun, strict=True):
                fitness, first = scores.unbiased() if unbiased else scores.fitness.copy(), 0
                fitness[~np.isfinite(fitness).all(axis=1)] = np.inf
                for batch in each:
                    own = fitness[first : first + len(batch.points)]
                    failed = np.flatnonzero(own[:, 0] == np.inf).tolist()
                    reasons = {row: scores.reasons.get(first + row, NOT_FINITE) for row in failed}
                    results[batch], first = self._record(batch, own, reasons), first + len(own)
            yield from map(results.__getitem__, batches)

        return recorded()

    def _record(self, batch: Batch, fitness: Floats, reasons: dict[int, str]) -> Scored:
        ids = len(self.history) + 1 + np.arange(len(fitness))
        scored = Scored(ids, batch.points, fitness, np.full(len(ids), batch.cohort.size))
        self.history.add(batch.theory, scored)
        self.unsaved.append((batch, scored, reasons))
        return scored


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

    def restart_ends(self, theory: str) -> dict[str, list[int]]:
        """Return, by goal, the best evaluations at which independent restarts have ended."""
        return {}

    def widen(self, theory: str, space: Space) -> None:
        """Search a theory in wider ranges from now on."""
        self.problem = self.problem.with_spaces({theory: space})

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
    def makes_restarts(self) -> bool:
        """Whether it makes the independent restarts that can show a search to have converged."""
        return False

    @property
    def restart_participants(self) -> int:
        """The largest cohort by which a stochastic theory's restarts find their way."""
        return self.participants

    def lasting(self, generations: int) -> "Algorithm":
        """Return the algorithm for a run of this length. Unless that is itself, none can extend."""
        return self

    @abstractmethod
    def summary(self) -> str:
        """Say in a line what it does with these settings."""

    @abstractmethod
    def start(self, evaluator: Evaluator) -> Search: ...
