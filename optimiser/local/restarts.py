"""The local searches that run beside a population: first to find each best fit, then to confirm."""

import math
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT, Cohort
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.local.convergence import AGREEING, FEWEST_RESTARTS, GAP_PER_DISAGREEMENT
from chrest_sim.optimiser.local.descent import (
    CHECKING_SHARE,
    STEPS_PER_GENERATION,
    Coordinates,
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

MEMBERS_PER_RESTART = 3
"""One local search runs for so many members of the population, but at least a batch of them."""
MOST_EFFORT = 2
MOST_ROUNDS, NOISY_ROUNDS = 12, 6
"""How often in a generation a search by Gauss-Newton steps has its models scored."""
CONTESTED_TOLERANCES, OTHER_TOLERANCES = 2, 4
"""Under noise, how far off an end may lie, by whether the theory is in the race for the task."""
RACE, FAR = 25, 60
"""In tolerances: a theory is in the race while it may be within the first of the leader."""
WORTH_POLISHING = 0.01
"""A share of the tolerance, by which a deterministic theory's best has gained since it last was."""
JOINT_BATCHES = 2
"""The most that a compromise among several experiments gets."""


@attrs.frozen
class LocalSearch:
    """All that decides a local search, whose course then follows from the scores that it is sent.

    One with a ``start`` goes on from that evaluation, and so is no evidence of convergence.
    Under noise, one by Gauss-Newton steps ends early if it stays above any ``bar``. Where not all
    can run at once, the lowest ``turn`` begins first.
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
        ways = ("attempt", "polish") if not self.by_slopes else ("sprint", "descent")
        return f"{ways[self.start is not None]} for {self.goal}"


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


class Restarts:
    """A theory's local searches. The population learns from them, and restarts nothing from it.

    ``ends`` holds the evaluations at which each goal's best restarts ended, the best first. Under
    noise, ``checked`` holds each goal's best of those on the cohort that compares ends.
    """

    def __init__(self, search: Search[Algorithm], theory: str) -> None:
        problem, most = search.problem, search.settings.restart_participants
        # A cycle would keep a finished search's history in memory.
        self._search: Search[Algorithm] = weakref.proxy(search)
        self._theory, self._problem, self._goals = theory, problem, problem.goals_of(theory)
        self._deterministic = theory in problem.deterministic
        self._sizes = min(search.settings.participants, most), most
        self._objectives = {goal: self._objective(goal) for goal in self._goals}
        self._is_joint = len(set(problem.experiments.values())) > 1
        self._begun = dict.fromkeys(self._goals, 0)
        self.checked: dict[str, int] = {}
        self._polished: dict[str, int] = {}
        self._followed: list[str] = []
        self._queue: list[_Underway] = []
        self.ends: dict[str, list[int]] = {goal: [] for goal in self._goals}

    def _objective(self, goal: str) -> Objective:
        problem, theory = self._problem, self._theory
        plain, tasks = (
            Objective.of(problem, theory, goal, self._sizes),
            problem.tasks_of(theory, goal),
        )
        parts = [problem.smooth.get((theory, problem.tasks[task])) for task in tasks]
        has_reals = plain.space.of_kind("real", "weight").any()
        if not (all(parts) and has_reals) or (goal == COMPROMISE and problem.targets):
            return plain
        scales = problem.scales[list(tasks)] * len(tasks) if goal == COMPROMISE else np.ones(1)
        fields = attrs.asdict(plain, recurse=False)
        return SmoothObjective(**fields, parts=list(filter(None, parts)), scales=scales.tolist())

    def is_smooth(self, goal: str) -> bool:
        return isinstance(self._objectives[goal], SmoothObjective)

    def values(self, ids: Sequence[int], goal: str) -> Floats:
        fitness = self._search.history.find(self._theory, ids).fitness
        return self._problem.goal_value(self._theory, fitness, goal)

    def best(self, goal: str) -> int:
        """Return a goal's best evaluation. Under noise, one that was checked owes less to luck."""
        return self.checked.get(goal) or self._champion(goal)

    def _champion(self, goal: str) -> int:
        models = self._search.population[self._theory]
        values = self._problem.goal_value(self._theory, models.fitness, goal)
        return int(models.ids[values.argmin()])

    def _least(self, goal: str) -> float:
        return float(self.values([self.best(goal)], goal)[0])

    @property
    def leaders(self) -> list[int]:
        """The latest best model of each local search that is under way."""
        return [each.leader for each in self._queue if each.leader]

    def is_still_finding(self, goal: str) -> bool:
        is_descending = any(e.search.goal == goal and e.search.start for e in self._queue)
        return self.is_smooth(goal) and (is_descending or goal not in self._followed)

    def is_settled(self, leading: Mapping[str, float]) -> bool:
        """Take each task's best score of any theory. Say whether no goal needs anything more."""
        is_busy = any(e.search.start or e.search.goal == COMPROMISE for e in self._queue)
        return not is_busy and not any(self._need(goal, leading) for goal in self._goals)

    def plan(self, leading: Mapping[str, float], rng: np.random.Generator, *, spare: bool) -> None:
        """Give each goal that is not being searched what it needs next.

        With time to ``spare``, a stochastic theory's least certain goal gets one more restart.
        """
        busy = {each.search.goal for each in self._queue}
        for goal in (each for each in self._goals if each not in busy):
            need, bar = self._need(goal, leading), self._bar(goal, leading)
            if need == "restarts":
                for _ in range(self._batch(goal)):
                    self._restart(goal, bar, rng)
            elif need:
                self._followed += [goal] if need == "descent" else []
                seed, is_smooth, start = (
                    int(rng.integers(2**32)),
                    self.is_smooth(goal),
                    self.best(goal),
                )
                self._add(LocalSearch(goal, seed, is_smooth, 0, start, bar, need == "polish"))
        if spare and not self._queue and not self._deterministic:
            goals = [goal for goal in self._goals if goal != COMPROMISE]
            doubts = {goal: self._doubt(goal, leading) for goal in goals}
            goal = max(doubts, key=lambda each: (0.1 + doubts[each]) / (1 + self._begun[each]))
            self._restart(goal, None, rng)

    def widen(self, limited: Collection[str]) -> None:
        """Take up the search's new ranges, and begin again all that is under way.

        Where a bound limited a task, restarts that agreed show nothing of the room beyond it.
        """
        self._problem, under_way, self._queue = self._search.problem, self._queue, []
        self._objectives = {goal: self._objective(goal) for goal in self._goals}
        afresh = [goal for goal in self._goals if goal in (*limited, COMPROMISE)]
        self._followed = [goal for goal in self._followed if goal not in afresh]
        for goal in afresh:
            self.ends[goal], self._begun[goal] = [], 0
            self._polished.pop(goal, None)
        for each in under_way:
            if each.search.goal not in afresh:
                self._add(each.search)

    def _need(self, goal: str, leading: Mapping[str, float]) -> str:
        """A descent from the population's best comes first, then restarts, and last a polish."""
        if self.is_smooth(goal) and goal not in self._followed:
            return "descent"
        if self._doubt(goal, leading) > 1 and not self._has_had_enough(goal, leading):
            return "restarts"
        can_polish = self._deterministic and Coordinates(self._problem.spaces[self._theory]).size
        if not (can_polish or self.is_smooth(goal)):
            return ""
        if goal not in self._polished:
            return "polish"
        (then,), now = self.values([self._polished[goal]], goal), self._least(goal)
        share = WORTH_POLISHING if self._deterministic else CONTESTED_TOLERANCES
        return "polish" if then - now > share * self._problem.tolerance(goal, now) else ""

    def _batch(self, goal: str) -> int:
        """Gauss-Newton steps on a deterministic theory's only task are cheap, so it gets more."""
        if goal == COMPROMISE and not (self._is_joint or self._problem.targets):
            return 1 if self.is_smooth(goal) else FEWEST_RESTARTS
        is_cheap = self._deterministic and self.is_smooth(goal) and len(self._goals) == 1
        return 2 * FEWEST_RESTARTS if is_cheap and not self._begun[goal] else FEWEST_RESTARTS

    def _has_had_enough(self, goal: str, leading: Mapping[str, float]) -> bool:
        """Whether no verdict depends on more restarts, though those so far disagree."""
        batches, problem = self._begun[goal] // FEWEST_RESTARTS, self._problem
        if goal == COMPROMISE and not problem.targets:
            return batches >= JOINT_BATCHES if self._is_joint else self._begun[goal] > 0
        if goal == COMPROMISE or len(self.ends[goal]) < FEWEST_RESTARTS:
            return False
        hope = self._least(goal) - GAP_PER_DISAGREEMENT * self._apart(goal)
        return batches > 1 and hope > self._in_the_race(goal, leading)

    def _in_the_race(self, goal: str, leading: Mapping[str, float]) -> float:
        """Return the worst value that is in the race."""
        lead = leading.get(goal, math.inf)
        return lead + RACE * self._problem.tolerance(goal, lead)

    def _bar(self, goal: str, leading: Mapping[str, float]) -> float | None:
        """Return a value that is well behind the theory's own best, or far behind the leader.

        The second no longer counts once two batches have failed to put the theory out of the race.
        """
        if goal not in self.checked:
            return None
        own = self._in_the_race(goal, {goal: self._least(goal)})
        if goal not in leading or self._begun[goal] >= 2 * FEWEST_RESTARTS:
            return own
        return min(own, leading[goal] + FAR * self._problem.tolerance(goal, leading[goal]))

    def _apart(self, goal: str) -> float:
        return float(self.values(self.ends[goal], goal)[AGREEING - 1]) - self._least(goal)

    def _doubt(self, goal: str, leading: Mapping[str, float]) -> float:
        """Return how far the restarts are from agreeing with the best, where 1 is just enough.

        One that strays shows that there are several valleys, of which a lone batch may have missed
        the best. That could cost a theory which trails its verdict, so there all must agree.
        """
        if len(self.ends[goal]) < FEWEST_RESTARTS:
            return math.inf
        least, tolerances = self._least(goal), 1
        if not self._deterministic:
            is_contested = least <= self._in_the_race(goal, leading)
            tolerances = CONTESTED_TOLERANCES if is_contested else OTHER_TOLERANCES
        apart, tolerance = self._apart(goal), self._problem.tolerance(goal, least)
        if self._begun[goal] <= FEWEST_RESTARTS and least > leading.get(goal, least) + tolerance:
            apart = float(self.values(self.ends[goal], goal)[-1]) - least
        return apart / (tolerances * tolerance)

    def _restart(self, goal: str, bar: float | None, rng: np.random.Generator) -> None:
        """Where Gauss-Newton steps keep disagreeing, every other restart is by CMA-ES."""
        number, is_smooth = self._begun[goal], self.is_smooth(goal)
        self._begun[goal] += 1
        before = FEWEST_RESTARTS * (1 if self._deterministic else 2)
        has_failed = number >= before and bool(self.ends[goal])
        by_slopes = is_smooth and not (has_failed and number % 2)
        effort = min(max(number - before * is_smooth, 0) // FEWEST_RESTARTS, MOST_EFFORT)
        # Those by CMA-ES are long, so a short run had better finish one goal's than begin all.
        turn = number if is_smooth else number - number % FEWEST_RESTARTS
        self._add(
            LocalSearch(goal, int(rng.integers(2**32)), by_slopes, effort, bar=bar, turn=turn)
        )

    def _add(self, search: LocalSearch) -> _Underway:
        objective, start = self._objectives[search.goal], None
        if search.start:
            (start,) = self._search.history.find(self._theory, [search.start]).points
        if not (search.by_slopes and isinstance(objective, SmoothObjective)):
            seed = search.seed
            steps = (
                descent(objective, seed, search.effort)
                if start is None
                else polish(objective, seed, start)
            )
        elif search.is_polish and start is not None:
            steps = marquardt_polish(objective, start)
        else:
            steps = marquardt(objective, search.seed, start, search.bar)
        self._queue.append(_Underway(search, steps))
        return self._queue[-1]

    def _due(self, number: int) -> list[_Underway]:
        """Return the searches that take part in this round of a generation."""
        room = max(self._search.settings.population // MEMBERS_PER_RESTART, FEWEST_RESTARTS)
        cells = sum(len(v.data) for k, v in self._problem.smooth.items() if k[0] == self._theory)
        numbers = cells * len(self._problem.spaces[self._theory].genes)
        room = min(room, max(FEWEST_RESTARTS * NUMBERS_AT_ONCE // (numbers + 1), 1))
        by_slopes, without = (
            (MOST_ROUNDS, STEPS_PER_GENERATION) if self._deterministic else (NOISY_ROUNDS, 1)
        )
        running = sorted(self._queue, key=lambda each: (not each.rounds, each.search.turn))[:room]
        return [e for e in running if number < (by_slopes if e.search.by_slopes else without)]

    def _batch_of(self, each: _Underway, cohort: int) -> Batch:
        goal, points = each.search.goal, each.points
        tasks = self._problem.scored_for(self._theory, goal)
        if not each.is_over:
            people = Cohort(cohort, each.size)
            return Batch(
                self._theory, points, people, each.search.origin, tasks, each.search.by_slopes
            )
        people = Cohort(cohort, self._sizes[0])
        if not self._deterministic:
            people = Cohort(CHECKING_COHORT, CHECKING_SHARE * self._sizes[1])
            # The population's best comes with the last, to show how far short of it they fall.
            if [other for other in self._queue if other.search.goal == goal] == [each]:
                champion = self._search.history.find(self._theory, [self._champion(goal)])
                points = np.vstack([points, champion.points])
        return Batch(self._theory, points, people, f"check of {goal}", tasks)

    def round(self, number: int, cohort: int, newcomers: list[Scored]) -> Iterator[None]:
        """Begin to score each search's next models, and yield. Then tell each its scores.

        The models that may join the population go to the ``newcomers``. Samples on small cohorts
        would get their places by luck.
        """
        due = self._due(number)
        batches = [self._batch_of(each, cohort) for each in due]
        if not batches:
            return
        scores = self._search.evaluate(batches, unbiased=True)
        yield
        for each, batch, scored in zip(due, batches, scores, strict=True):
            if each.is_over:
                self._queue.remove(each)
                newcomers.append(self._ended(each.search, scored))
                continue
            predictions = self._search.predictions.pop(batch, {})
            self._tell(each, cohort, int(scored.ids[0]), scored.fitness, predictions)
            if self._deterministic:
                newcomers.append(scored[scored.ids == each.leader])

    def _tell(
        self, each: _Underway, cohort: int, first: int, fitness: Floats, found: Mapping[int, Floats]
    ) -> None:
        goal = each.search.goal
        predictions = [found[task] for task in self._problem.tasks_of(self._theory, goal) if found]
        each.step(cohort, first, self._problem.goal_value(self._theory, fitness, goal), predictions)

    def _ended(self, search: LocalSearch, scored: Scored) -> Scored:
        goal, ids = search.goal, scored.ids[scored.succeeded].tolist()
        if scored.succeeded[0] and not search.start:
            self.ends[goal] = self._in_order([*self.ends[goal], ids[0]], goal)[:FEWEST_RESTARTS]
        if ids and not self._deterministic:
            # An end may be the best yet for another task of its experiment.
            for other in self._goals:
                best = self._in_order([*filter(None, [self.checked.get(other)]), *ids], other)[0]
                if other == goal or (other in self.checked and best in ids):
                    self.checked[other] = best
        if search.is_polish:
            self._polished[goal] = self._in_order([self.best(goal), *ids], goal)[0]
        return scored

    def _in_order(self, ids: list[int], goal: str) -> list[int]:
        return [ids[row] for row in np.argsort(self.values(ids, goal), kind="stable")]

    def save(self) -> Json:
        return {
            "queue": [[attrs.asdict(each.search), each.rounds] for each in self._queue],
            "begun": self._begun,
            "followed": self._followed,
            "checked": self.checked,
            "polished": self._polished,
            "ends": self.ends,
        }

    def restore(self, state: Json) -> None:
        """The archive keeps no predictions, so those that a search was sent are made again."""
        self._begun |= state["begun"]
        self.ends |= state["ends"]
        self._followed, self.checked = state["followed"], state["checked"]
        self._polished = state["polished"]
        for search, rounds in state["queue"]:
            each = self._add(LocalSearch(**search))
            for cohort, first in rounds:
                # On another machine the last digits differ, and it may end sooner.
                if each.is_over:
                    break
                if each.search.by_slopes:
                    batch = self._batch_of(each, cohort)
                    (scores,) = self._problem.score([batch])
                    fitness = self._problem.with_failures(batch, scores.unbiased())
                    self._tell(each, cohort, first, fitness, scores.predictions)
                else:
                    ids = range(first, first + len(each.points))
                    self._tell(
                        each,
                        cohort,
                        first,
                        self._search.history.find(self._theory, ids).fitness,
                        {},
                    )
