"""What every search has: scored models, their history, and the base class of algorithms."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, Generic, Self, TypeVar

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_PARTICIPANTS, MAX_POPULATION, counts
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.types import Bools, Floats, Ints, Json
from chrest_sim.optimiser.problem import Batch, Problem, Scores

NOT_FINITE = "a fitness was not a finite number"


@attrs.frozen(eq=False)
class Scored:
    """Models of one theory, a row each.

    A model that failed has infinite fitness on every task. Any other's is NaN where it was not
    scored.
    """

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
        return np.asarray(self.fitness[:, 0] != np.inf)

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
        self._tried = {name: (set[int](), 0) for name in spaces}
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
        self.lowest[theory] = np.fmin.reduce(np.vstack([self.lowest[theory], scored.fitness]))

    def of(self, theory: str) -> Scored:
        return self._stores[theory][: self._used[theory]]

    def find(self, theory: str, ids: Sequence[int]) -> Scored:
        scored = self.of(theory)
        return scored[np.searchsorted(scored.ids, ids)]

    def tried(self, theory: str) -> set[int]:
        """Return the :func:`keys_of` a theory's models."""
        (keys, known), models = self._tried[theory], self.of(theory)
        keys.update(keys_of(models.points[known:]))
        self._tried[theory] = keys, len(models)
        return keys

    def covers(self, problem: Problem, theory: str) -> bool:
        """Whether a theory has no model left to try."""
        size = problem.spaces[theory].size
        if theory not in problem.deterministic or size > self._used[theory]:
            return size == 1
        return size <= len(self.tried(theory))


def keys_of(points: Floats) -> list[int]:
    """Return a key for each point, which equal ones share. Adding 0 makes -0.0 into 0.0."""
    return [hash(point.tobytes()) for point in points + 0.0]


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


A = TypeVar("A", bound="Algorithm", covariant=True)


class Search(ABC, Generic[A]):
    """A search in progress. Its steps depend on its settings, not on the run's length.

    ``unsaved`` holds each batch of this generation with its scores, and ``failures`` why any of
    those models failed, by id. ``predictions`` holds those that batches need, until they are taken.
    """

    def __init__(self, settings: A, problem: Problem, history: History) -> None:
        self.settings, self.problem, self.history = settings, problem, history
        self.population: dict[str, Scored] = {}
        self.unsaved: dict[Batch, Scored] = {}
        self.failures: dict[int, str] = {}
        self.predictions: dict[Batch, dict[int, Floats]] = {}

    @abstractmethod
    def step(self, generation: int, rng: np.random.Generator) -> None:
        """Make and score a generation. The first is number 1."""

    def advance(self, generation: int, seed: int) -> None:
        """Each step is seeded afresh, so that a resumed run needs no generator's state."""
        self.unsaved, self.failures = {}, {}
        self.step(generation, np.random.default_rng([generation, seed]))

    def evaluate(self, batches: Sequence[Batch], *, unbiased: bool = False) -> Iterator[Scored]:
        """Begin to score the batches. They are waited for, and recorded, when the first is read.

        An ``unbiased`` fitness has its estimated sampling variance subtracted.
        """
        alike: dict[object, list[Batch]] = {}
        for batch in batches:
            tasks = batch.tasks or self.problem.tasks_of(batch.theory)
            alike.setdefault((batch.theory, batch.cohort, tasks), []).append(batch)
        merged = [
            attrs.evolve(
                parts[0],
                points=np.concatenate([batch.points for batch in parts]),
                needs_predictions=any(batch.needs_predictions for batch in parts),
            )
            for parts in alike.values()
        ]
        begun = self.problem.score(merged)

        def recorded() -> Iterator[Scored]:
            for whole, parts, scores in zip(merged, alike.values(), begun, strict=True):
                scored, first = self._record(whole, scores, unbiased), 0
                for part in parts:
                    rows = slice(first, first := first + len(part.points))
                    self.unsaved[part] = scored[rows]
                    if part.needs_predictions:
                        self.predictions[part] = {k: v[rows] for k, v in scores.predictions.items()}
            yield from (self.unsaved[batch] for batch in batches)

        return recorded()

    def _record(self, batch: Batch, scores: Scores, unbiased: bool) -> Scored:
        fitness = self.problem.with_failures(
            batch, scores.unbiased() if unbiased else scores.fitness
        )
        ids = len(self.history) + 1 + np.arange(len(fitness))
        for row in np.flatnonzero(fitness[:, 0] == np.inf).tolist():
            self.failures[int(ids[row])] = scores.reasons.get(row, NOT_FINITE)
        scored = Scored(ids, batch.points, fitness, np.full(len(ids), batch.cohort.size))
        self.history.add(batch.theory, scored)
        return scored

    def save(self) -> Json:
        """Return what, with the history, it takes to carry on exactly.

        Of the population, that is the ids and any scores that have since been averaged.
        """
        population = {}
        for theory, now in self.population.items():
            first = self.history.find(theory, now.ids.tolist())
            rows = np.flatnonzero(now.participants != first.participants).tolist()
            fitness = np.where(np.isnan(now.fitness), np.array(None), now.fitness).tolist()
            averages = [[n, int(now.participants[n]), fitness[n]] for n in rows]
            population[theory] = {"ids": now.ids.tolist(), "averages": averages}
        return {"population": population}

    def restore(self, state: Json) -> None:
        """Carry on from a saved state."""
        for theory, saved in state["population"].items():
            models = self.population[theory] = self.history.find(theory, saved["ids"])
            for row, participants, fitness in saved["averages"]:
                models.participants[row], models.fitness[row] = participants, fitness

    def best_so_far(self, theory: str) -> Floats:
        """Return the search's own best score on each task."""
        return self.history.lowest[theory]

    def champion(self, theory: str, goal: str) -> Scored:
        """Return the member of a theory's population that scores best for a goal."""
        models = self.population[theory]
        row = self.problem.goal_value(theory, models.fitness, goal).argmin()
        return models[row : row + 1]

    def best_point(self, theory: str, goal: str) -> Floats | None:
        """Return a theory's best model for a goal, unless a better one is about to be found."""
        return np.asarray(self.champion(theory, goal).points[0])

    def restart_ends(self, theory: str) -> dict[str, list[int]]:
        """Return, by goal, the best evaluations at which independent restarts have ended."""
        return {}

    @property
    def is_settled(self) -> bool:
        """Whether, by its own scores, it has nothing left to find or to confirm."""
        return False

    def widen(self, theory: str, space: Space, tasks: Collection[str]) -> None:
        """Search a theory in wider ranges from now on, as the old limited its fit to some tasks."""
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
    def start(self, problem: Problem, history: History) -> "Search[Algorithm]": ...
