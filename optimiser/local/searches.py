"""Runs a theory's local searches beside its population, a few rounds in each generation."""

import weakref
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT, Cohort
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.local.convergence import FEWEST_RESTARTS
from chrest_sim.optimiser.local.descent import (
    CHECKING_SHARE,
    STEPS_PER_GENERATION,
    End,
    Objective,
    Running,
    Steps,
    descent,
    polish,
)
from chrest_sim.optimiser.local.marquardt import SmoothObjective, marquardt, marquardt_polish
from chrest_sim.optimiser.local.surface import NUMBERS_AT_ONCE
from chrest_sim.optimiser.problem import COMPROMISE, Batch
from chrest_sim.optimiser.search import Algorithm, Scored, Search

MEMBERS_PER_SEARCH = 3
"""One local search runs for so many members of the population, but at least a batch of them."""
MOST_ROUNDS, NOISY_ROUNDS = 12, 6
"""How often in a generation a search by Gauss-Newton steps has its models scored."""


@attrs.frozen
class LocalSearch:
    """All that decides a local search, whose course then follows from the scores that it is sent.

    It goes ``by_slopes``, which is by Gauss-Newton steps, or else by CMA-ES. One with a ``start``
    goes on from that evaluation, and so is no evidence of convergence. Under noise, one by slopes
    ends early if it stays above any ``bar``. Where not all can run, the lowest ``turn`` is first.
    """

    goal: str
    seed: int
    by_slopes: bool
    effort: int = 0
    start: int | None = None
    bar: float | None = None
    is_polish: bool = False
    turn: int = 0

    @property
    def origin(self) -> str:
        restart, from_best = ("sprint", "descent") if self.by_slopes else ("attempt", "polish")
        return f"{from_best if self.start else restart} for {self.goal}"

    def steps(self, objective: Objective, start: Floats | None) -> Steps[End]:
        if self.by_slopes and isinstance(objective, SmoothObjective):
            if self.is_polish and start is not None:
                return marquardt_polish(objective, start)
            return marquardt(objective, self.seed, start, self.bar)
        if start is None:
            return descent(objective, self.seed, self.effort)
        return polish(objective, self.seed, start)


class _Underway(Running[End]):
    """A local search that can be replayed. It scores its end last.

    ``rounds`` holds the cohort and the first evaluation of each of its batches so far, and
    ``leader`` the best evaluation of the last.
    """

    def __init__(self, search: LocalSearch, steps: Steps[End]) -> None:
        super().__init__(steps)
        self.search, self.rounds, self.leader = search, list[tuple[int, int]](), 0

    def step(self, cohort: int, first: int, values: Floats, predictions: Sequence[Floats]) -> None:
        self.rounds.append((cohort, first))
        self.leader = first + int(values.argmin())
        self.tell(np.column_stack([values, *predictions]) if self.search.by_slopes else values)
        if self.is_over:
            self.points = self.result.point[None]


class LocalSearches:
    """Those of one theory that are under way or waiting, within the search's present ranges."""

    def __init__(self, search: Search[Algorithm], theory: str) -> None:
        problem, most = search.problem, search.settings.restart_participants
        # A cycle would keep a finished search's history in memory.
        self._search: Search[Algorithm] = weakref.proxy(search)
        self._theory, self._problem = theory, problem
        self._deterministic = theory in problem.deterministic
        self._sizes = min(search.settings.participants, most), most
        self._objectives = {goal: self._objective(goal) for goal in problem.goals_of(theory)}
        self._queue: list[_Underway] = []
        # Each search holds every prediction of a model for each gene, and all must fit in memory.
        cells = sum(len(each.data) for (name, _), each in problem.smooth.items() if name == theory)
        numbers = cells * len(problem.spaces[theory].genes) + 1
        usual = max(search.settings.population // MEMBERS_PER_SEARCH, FEWEST_RESTARTS)
        self._room = min(usual, max(FEWEST_RESTARTS * NUMBERS_AT_ONCE // numbers, 1))

    def _objective(self, goal: str) -> Objective:
        problem, theory = self._problem, self._theory
        plain = Objective.of(problem, theory, goal, self._sizes)
        tasks = problem.tasks_of(theory, goal)
        parts = [problem.smooth.get((theory, problem.tasks[task])) for task in tasks]
        has_reals = plain.space.of_kind("real", "weight").any()
        if not (all(parts) and has_reals) or (goal == COMPROMISE and problem.targets):
            return plain
        scales = problem.scales[list(tasks)] * len(tasks) if goal == COMPROMISE else np.ones(1)
        fields = attrs.asdict(plain, recurse=False)
        return SmoothObjective(**fields, parts=list(filter(None, parts)), scales=scales.tolist())

    def is_smooth(self, goal: str) -> bool:
        return isinstance(self._objectives[goal], SmoothObjective)

    @property
    def unfinished(self) -> list[LocalSearch]:
        return [each.search for each in self._queue]

    @property
    def leaders(self) -> list[int]:
        """The latest best evaluation of each that is under way."""
        return [each.leader for each in self._queue if each.leader]

    def add(self, search: LocalSearch) -> None:
        start = None
        if search.start:
            (start,) = self._search.history.find(self._theory, [search.start]).points
        self._queue.append(_Underway(search, search.steps(self._objectives[search.goal], start)))

    def round(
        self, number: int, cohort: int, found: list[tuple[LocalSearch | None, Scored]]
    ) -> Iterator[None]:
        """Begin to score the next models of each search that is due, and yield. Then tell each.

        What is ``found`` is the end of a search or, with None, a deterministic theory's best of a
        step. A stochastic one's would be the best only by luck.
        """
        running = sorted(self._queue, key=lambda each: (not each.rounds, each.search.turn))
        due = [each for each in running[: self._room] if number < self._pace(each.search)]
        if not (batches := [self._batch(each, cohort) for each in due]):
            return
        scores = self._search.evaluate(batches, unbiased=True)
        yield
        for each, batch, scored in zip(due, batches, scores, strict=True):
            if each.is_over:
                self._queue.remove(each)
                found.append((each.search, scored))
                continue
            predictions = self._search.predictions.pop(batch, {})
            self._tell(each, cohort, int(scored.ids[0]), scored.fitness, predictions)
            if self._deterministic:
                found.append((None, scored[scored.ids == each.leader]))

    def _pace(self, search: LocalSearch) -> int:
        """Return how many rounds it takes in a generation."""
        if search.by_slopes:
            return MOST_ROUNDS if self._deterministic else NOISY_ROUNDS
        # One that runs beside searches by slopes must not keep them waiting for long.
        return STEPS_PER_GENERATION if self._deterministic or self.is_smooth(search.goal) else 1

    def _batch(self, each: _Underway, cohort: int) -> Batch:
        search, theory, points = each.search, self._theory, each.points
        tasks = self._problem.scored_for(theory, search.goal)
        if not each.is_over:
            people = Cohort(cohort, each.size)
            return Batch(theory, points, people, search.origin, tasks, search.by_slopes)
        people = Cohort(cohort, self._sizes[0])
        if not self._deterministic:
            people = Cohort(CHECKING_COHORT, CHECKING_SHARE * self._sizes[1])
            # The population's best comes with the last, to show how far short of it they fall.
            if [other for other in self._queue if other.search.goal == search.goal] == [each]:
                points = np.vstack([points, self._search.champion(theory, search.goal).points])
        return Batch(theory, points, people, f"check of {search.goal}", tasks)

    def _tell(
        self, each: _Underway, cohort: int, first: int, fitness: Floats, found: Mapping[int, Floats]
    ) -> None:
        goal = each.search.goal
        predictions = [found[task] for task in self._problem.tasks_of(self._theory, goal) if found]
        each.step(cohort, first, self._problem.goal_value(self._theory, fitness, goal), predictions)

    def save(self) -> list[Json]:
        return [{"search": attrs.asdict(e.search), "rounds": e.rounds} for e in self._queue]

    def restore(self, saved: list[Json]) -> None:
        for own in saved:
            self.add(LocalSearch(**own["search"]))
            for cohort, first in own["rounds"]:
                # On another machine the last digits differ, and it may end sooner.
                if not self._queue[-1].is_over:
                    self._replay(self._queue[-1], cohort, first)

    def _replay(self, each: _Underway, cohort: int, first: int) -> None:
        """The archive keeps no predictions, so those that a search was sent are made again."""
        if each.search.by_slopes:
            batch = self._batch(each, cohort)
            (scores,) = self._problem.score([batch])
            fitness = self._problem.with_failures(batch, scores.unbiased())
            self._tell(each, cohort, first, fitness, scores.predictions)
        else:
            models = self._search.history.find(self._theory, range(first, first + len(each.points)))
            self._tell(each, cohort, first, models.fitness, {})
