"""Decides which local searches a theory needs: first to find each best fit, then to confirm it."""

import math
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.local.convergence import AGREEING, FEWEST_RESTARTS, GAP_PER_DISAGREEMENT
from chrest_sim.optimiser.local.descent import Coordinates
from chrest_sim.optimiser.local.searches import MOST_ROUNDS, LocalSearch, LocalSearches
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.optimiser.search import Algorithm, Scored, Search

MOST_EFFORT = 2
CONTESTED_TOLERANCES, OTHER_TOLERANCES = 2, 4
"""Under noise, how far off an end may lie, by whether the theory is in the race for the task."""
RACE, FAR = 25, 60
"""In tolerances: a theory is in the race while it may be within the first of the leader."""
WORTH_POLISHING = 0.01
"""A share of the tolerance, by which a deterministic theory's best has gained since it last was."""
JOINT_BATCHES = 2
"""The most that a compromise among several experiments gets."""


class Restarts:
    """What a theory's local searches have found. Restarts learn nothing from the population.

    ``ends`` holds the evaluations at which each goal's best restarts ended, the best first. Under
    noise, ``checked`` holds each goal's best of those on the cohort that compares ends.
    """

    def __init__(self, search: Search[Algorithm], theory: str) -> None:
        problem = search.problem
        # A cycle would keep a finished search's history in memory.
        self._search: Search[Algorithm] = weakref.proxy(search)
        self._theory, self._problem, self._goals = theory, problem, problem.goals_of(theory)
        self._deterministic = theory in problem.deterministic
        self._is_joint = len(set(problem.experiments.values())) > 1
        self._begun = dict.fromkeys(self._goals, 0)
        self._descended: list[str] = []
        self._polished: dict[str, int] = {}
        self.searches = LocalSearches(search, theory)
        self.checked: dict[str, int] = {}
        self.ends: dict[str, list[int]] = {goal: [] for goal in self._goals}

    def values(self, ids: Sequence[int], goal: str) -> Floats:
        fitness = self._search.history.find(self._theory, ids).fitness
        return self._problem.goal_value(self._theory, fitness, goal)

    def best(self, goal: str) -> int:
        """Return a goal's best evaluation. Under noise, one that was checked owes less to luck."""
        return self.checked.get(goal) or int(self._search.champion(self._theory, goal).ids[0])

    def _least(self, goal: str) -> float:
        return float(self.values([self.best(goal)], goal)[0])

    def is_still_finding(self, goal: str) -> bool:
        is_descending = any(each.goal == goal and each.start for each in self.searches.unfinished)
        return self.searches.is_smooth(goal) and (is_descending or goal not in self._descended)

    def is_settled(self, leading: Mapping[str, float]) -> bool:
        """Take each task's best score of any theory. Say whether no goal needs anything more."""
        is_busy = any(each.start or each.goal == COMPROMISE for each in self.searches.unfinished)
        return not is_busy and not any(self._need(goal, leading) for goal in self._goals)

    def plan(self, leading: Mapping[str, float], rng: np.random.Generator, *, spare: bool) -> None:
        """Give each goal that is not being searched what it needs next.

        With time to ``spare``, the least certain task gets one more restart.
        """
        busy = {each.goal for each in self.searches.unfinished}
        for goal in (each for each in self._goals if each not in busy):
            need, bar = self._need(goal, leading), self._bar(goal, leading)
            if need == "descent":
                self._descended.append(goal)
            if need == "restarts":
                for _ in range(self._batch(goal)):
                    self._restart(goal, bar, rng)
            elif need:
                seed, is_smooth = int(rng.integers(2**32)), self.searches.is_smooth(goal)
                start, is_polish = self.best(goal), need == "polish"
                self.searches.add(LocalSearch(goal, seed, is_smooth, 0, start, bar, is_polish))
        if spare and not self.searches.unfinished:
            self._one_more(leading, rng)

    def _one_more(self, leading: Mapping[str, float], rng: np.random.Generator) -> None:
        """Fresh participants may doubt a stochastic theory's fit, though its restarts agree."""
        doubts = {task: self._doubt(task, leading) for task in self._goals if task != COMPROMISE}
        if tasks := [task for task in doubts if doubts[task] > 1 or not self._deterministic]:
            task = max(tasks, key=lambda each: (0.1 + doubts[each]) / (1 + self._begun[each]))
            self._restart(task, None, rng)

    def widen(self, search: Search[Algorithm], limited: Collection[str]) -> None:
        """Take up the search's new ranges, and begin again all that is under way.

        Where a bound limited a task, restarts that agreed show nothing of the room beyond it.
        """
        unfinished = self.searches.unfinished
        self.searches = LocalSearches(search, self._theory)
        afresh = [goal for goal in self._goals if goal in (*limited, COMPROMISE)]
        self._descended = [goal for goal in self._descended if goal not in afresh]
        for goal in afresh:
            self.ends[goal], self._begun[goal] = [], 0
            self._polished.pop(goal, None)
        for each in unfinished:
            if each.goal not in afresh:
                self.searches.add(each)

    def _need(self, goal: str, leading: Mapping[str, float]) -> str:
        """A descent from the population's best comes first, then restarts, and last a polish."""
        if self.searches.is_smooth(goal) and goal not in self._descended:
            return "descent"
        if self._doubt(goal, leading) > 1 and not self._has_had_enough(goal, leading):
            return "restarts"
        can_polish = self._deterministic and Coordinates(self._problem.spaces[self._theory]).size
        if not (can_polish or self.searches.is_smooth(goal)):
            return ""
        if goal not in self._polished:
            return "polish"
        (then,), now = self.values([self._polished[goal]], goal), self._least(goal)
        share = WORTH_POLISHING if self._deterministic else CONTESTED_TOLERANCES
        return "polish" if then - now > share * self._problem.tolerance(goal, now) else ""

    def _batch(self, goal: str) -> int:
        """Gauss-Newton steps on a deterministic theory's only task are cheap, so it gets more."""
        if goal == COMPROMISE and not (self._is_joint or self._problem.targets):
            return 1 if self.searches.is_smooth(goal) else FEWEST_RESTARTS
        is_cheap = self._deterministic and self.searches.is_smooth(goal) and len(self._goals) == 1
        return 2 * FEWEST_RESTARTS if is_cheap and not self._begun[goal] else FEWEST_RESTARTS

    def _has_had_enough(self, goal: str, leading: Mapping[str, float]) -> bool:
        """Whether no verdict depends on more restarts, though those so far disagree."""
        batches, problem = self._begun[goal] // FEWEST_RESTARTS, self._problem
        if goal == COMPROMISE and not problem.targets:
            return batches >= JOINT_BATCHES if self._is_joint else self._begun[goal] > 0
        if goal == COMPROMISE or len(self.ends[goal]) < FEWEST_RESTARTS:
            return False
        # The verdict's gap is of other participants, so this one errs wide.
        hope = self._least(goal) - (GAP_PER_DISAGREEMENT + 1) * self._apart(goal)
        return batches > 1 and hope > self._in_the_race(goal, leading)

    def _in_the_race(self, goal: str, leading: Mapping[str, float]) -> float:
        """Return the worst value that is in the race."""
        lead = leading.get(goal, math.inf)
        return lead + RACE * self._problem.tolerance(goal, lead)

    def _bar(self, goal: str, leading: Mapping[str, float]) -> float | None:
        """Return a value that is far behind the leader, if the theory is, or else behind its best.

        On small cohorts a close fit can seem that far behind, so later batches have no bar.
        """
        if self._deterministic or self._begun[goal] >= 2 * FEWEST_RESTARTS:
            return None
        least, lead = self._least(goal), leading.get(goal, math.inf)
        if least > (far := lead + FAR * self._problem.tolerance(goal, lead)):
            return far
        return self._in_the_race(goal, {goal: least}) if goal in self.checked else None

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
        number, is_smooth = self._begun[goal], self.searches.is_smooth(goal)
        self._begun[goal] += 1
        before = FEWEST_RESTARTS * (1 if self._deterministic else 2)
        has_failed = number >= before and bool(self.ends[goal])
        by_slopes = is_smooth and not (has_failed and number % 2)
        effort = min(max(number - before * is_smooth, 0) // FEWEST_RESTARTS, MOST_EFFORT)
        # Those by CMA-ES are long, so a short run had better finish one goal's than begin all.
        turn = number if is_smooth else number - number % FEWEST_RESTARTS
        seed = int(rng.integers(2**32))
        self.searches.add(LocalSearch(goal, seed, by_slopes, effort, bar=bar, turn=turn))

    def rounds(self, generation: int, newcomers: list[Scored]) -> Iterator[None]:
        """Take a generation's steps, and yield whenever models are being scored.

        Those that may join the population go to the ``newcomers``.
        """
        for number in range(MOST_ROUNDS):
            # Odd ids are left for the cohorts of the population.
            cohort = 2 * (generation * MOST_ROUNDS + number)
            found: list[tuple[LocalSearch | None, Scored]] = []
            yield from self.searches.round(number, cohort, found)
            for search, scored in found:
                newcomers.append(scored)
                if search:
                    self._ended(search, scored)

    def _ended(self, search: LocalSearch, scored: Scored) -> None:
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

    def _in_order(self, ids: list[int], goal: str) -> list[int]:
        return [ids[row] for row in np.argsort(self.values(ids, goal), kind="stable")]

    def save(self) -> Json:
        return {
            "searches": self.searches.save(),
            "begun": self._begun,
            "descended": self._descended,
            "checked": self.checked,
            "polished": self._polished,
            "ends": self.ends,
        }

    def restore(self, state: Json) -> None:
        self._begun |= state["begun"]
        self.ends |= state["ends"]
        self._descended, self._polished = state["descended"], state["polished"]
        self.checked = state["checked"]
        self.searches.restore(state["searches"])
