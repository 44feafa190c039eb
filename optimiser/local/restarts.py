"""Independent restarts: running them beside a search, and judging a fit by whether they agree."""

import math
import weakref
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT, Cohort
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.local.bounds import limiting_bounds, widened
from chrest_sim.optimiser.local.descent import (
    STEPS_PER_GENERATION,
    Coordinates,
    End,
    Objective,
    Running,
    Steps,
    descent,
    polish,
    shared_out,
)
from chrest_sim.optimiser.problem import Batch, Limits
from chrest_sim.optimiser.search import Algorithm, Scored, Search

FEWEST_RESTARTS, AGREEING = 4, 3
GAP_PER_DISAGREEMENT = 3
MEMBERS_PER_RESTART = 3
"""One restart runs for so many members of the population, but at least a batch of them."""
MOST_EFFORT = 2
GAUSS_NEWTON_STARTS = 8
CHECKING_SHARE = 4
"""Under noise, ends are compared on one cohort, this many times as large as a restart's largest."""
CONTESTED_TOLERANCES, OTHER_TOLERANCES = 2, 4
"""How far off such an end may lie, by whether the theory is in the running for the task."""
MOST_WIDENINGS = 4


@attrs.frozen
class Convergence:
    """A fit has *converged* if independent restarts agree with it, or if every model was tried.

    Otherwise it is *improving* if its ``gain`` in the second half of the run was more than the
    tolerance, and else has only *stalled*. ``lack`` is the optimisation gap: how much lower the
    theory's true best may lie, or None if nothing bounds that.
    """

    verdict: Literal["converged", "improving", "stalled"]
    gain: float | None
    lack: float | None

    @property
    def has_little_to_gain(self) -> bool:
        """Whether the gap is known, and the search no longer improves."""
        return self.lack is not None and self.verdict != "improving"


def convergence(
    best: float, halfway: float, ends: Floats, tolerance: float, noise: float, *, complete: bool
) -> Convergence:
    """Judge the best fitness by that at halfway, and by those at which restarts have ended.

    ``noise`` is the standard error of the scores that the restarts went by. They may all stop short
    on a slope that it hides, and still agree, so it is part of the gap.
    """
    gain = halfway - best if math.isfinite(halfway) else None
    if complete:
        return Convergence("converged", gain, 0.0)
    apart = float(np.sort(ends)[AGREEING - 1]) - best if len(ends) >= FEWEST_RESTARTS else math.inf
    gap = GAP_PER_DISAGREEMENT * apart + noise if math.isfinite(apart) else None
    if apart <= tolerance:
        return Convergence("converged", gain, gap)
    return Convergence("improving" if halfway - best > tolerance else "stalled", gain, gap)


class Restart(Running[End]):
    """A restart in progress, which can be replayed from the history. It scores its end last.

    ``steps`` holds the id of each step's first evaluation, and ``leader`` that of the last's best.
    One with a ``start`` only polishes that model, and so is no evidence of convergence.
    """

    def __init__(
        self, objective: Objective, goal: str, seed: int, effort: int, start: Sequence[float]
    ) -> None:
        super().__init__(
            polish(objective, seed, np.array(start)) if start else descent(objective, seed, effort)
        )
        self.goal, self.seed, self.effort, self.start = goal, seed, effort, start
        self.steps: list[int] = []
        self.leader = 0

    def step(self, first: int, values: Floats) -> None:
        self.steps.append(first)
        self.leader = first + int(values.argmin())
        self.tell(values)
        if self.is_over:
            self.points = self.result.point[None]


class Restarts:
    """A theory's restarts. The search learns from them, but they learn nothing from it.

    ``ends`` holds the evaluations at which each goal's best restarts ended, the best first.
    ``in_doubt`` says whether, when last asked, they disagreed on any goal.
    """

    def __init__(self, search: Search[Algorithm], theory: str) -> None:
        problem, most = search.problem, search.settings.restart_participants
        # A cycle would keep a finished search's history in memory.
        self._search: Search[Algorithm] = weakref.proxy(search)
        self._theory, self._problem = theory, problem
        self._deterministic = theory in problem.deterministic
        self._sizes = min(search.settings.participants, most), most
        self._begun = dict.fromkeys(problem.goals, 0)
        self._checked: dict[str, float] = {}
        can_polish = self._deterministic and Coordinates(problem.spaces[theory]).size
        self._unpolished = list(problem.goals) if can_polish else []
        self.running: list[Restart] = []
        self.ends: dict[str, list[int]] = {goal: [] for goal in problem.goals}
        self.in_doubt = True

    def values(self, ids: Sequence[int], goal: str) -> Floats:
        fitness = self._search.history.find(self._theory, ids).fitness
        return self._problem.goal_value(fitness, goal)

    def solve(self, rng: np.random.Generator) -> Iterator[Scored]:
        """Make the Gauss-Newton starts of each task that has a solver, and yield their ends."""
        for task in self._problem.tasks:
            solver = self._problem.solvers.get((self._theory, task))
            if solver is None or self._begun[task]:
                continue
            ends = solver(self._problem.spaces[self._theory], GAUSS_NEWTON_STARTS, rng)
            batch = Batch(self._theory, ends, Cohort(0, 1), f"sprint for {task}")
            (scored,) = self._search.evaluate([batch])
            self._begun[task] = GAUSS_NEWTON_STARTS
            self._keep_best_ends(task, scored.ids[scored.succeeded].tolist())
            yield scored

    def ask(
        self, cohort: int, contested: Collection[str], rng: np.random.Generator
    ) -> Iterator[Batch]:
        """Yield each restart's next models. The population decides only where effort is spent."""
        self._begin_more(contested, rng)
        for each in self.running:
            points, people = each.points, Cohort(cohort, each.size)
            if each.is_over and not self._deterministic:
                # The search's own best comes too, to show how far short of it the restarts fall.
                points = np.vstack([points, self._best(each.goal)])
                people = Cohort(CHECKING_COHORT, CHECKING_SHARE * self._sizes[1])
            origin = f"{'check of' if each.is_over else 'attempt for'} {each.goal}"
            yield Batch(self._theory, points, people, origin)

    def tell(self, scores: Iterator[Scored]) -> list[Scored]:
        """Take the scores of what was asked, and return the models that may join the population.

        Samples on small cohorts would get their places by luck.
        """
        newcomers = []
        for restart in list(self.running):
            scored, goal = next(scores), restart.goal
            first, values = int(scored.ids[0]), self._problem.goal_value(scored.fitness, goal)
            if not restart.is_over:
                restart.step(first, values)
                if self._deterministic:
                    newcomers.append(scored[scored.ids == restart.leader])
                continue
            self.running.remove(restart)
            newcomers.append(scored)
            if scored.succeeded[0] and not restart.start:
                self._checked[goal] = min(self._checked.get(goal, np.inf), float(values.min()))
                self._keep_best_ends(goal, [*self.ends[goal], first])
        return newcomers

    @property
    def _population(self) -> Scored:
        return self._search.population[self._theory]

    def _best(self, goal: str) -> Floats:
        best = self._problem.goal_value(self._population.fitness, goal).argmin()
        return np.asarray(self._population.points[best])

    def _keep_best_ends(self, goal: str, ends: list[int]) -> None:
        order = np.argsort(self.values(ends, goal), kind="stable")
        self.ends[goal] = [ends[row] for row in order[:FEWEST_RESTARTS]]

    def _begin_more(self, contested: Collection[str], rng: np.random.Generator) -> None:
        """Goals in doubt take turns, a batch at a time. Without any, the least certain gets one.

        No verdict rests on a compromise without targets, so it has a single restart of its own.
        Restarts end as soon as they could agree, so the best model is polished once they do.
        """
        problem, begun = self._problem, self._begun
        judged = problem.goals if problem.targets else problem.tasks
        doubts = {goal: self._doubt(goal, goal in contested) for goal in judged}
        self.in_doubt = max(doubts.values()) > 1
        for goal in set(problem.goals) - {*judged, *(each.goal for each in self.running)}:
            self._begin(goal, rng)
        for goal in [each for each in self._unpolished if doubts.get(each, np.inf) <= 1]:
            self._unpolished.remove(goal)
            self._add(goal, int(rng.integers(2**32)), 0, self._best(goal).tolist())
        room = max(len(self._population) // MEMBERS_PER_RESTART, FEWEST_RESTARTS)
        running = Counter(
            each.goal for each in self.running if each.goal in judged and not each.start
        )
        while running.total() < room:
            wanting = [
                goal
                for goal, doubt in doubts.items()
                if doubt > 1 and running[goal] < FEWEST_RESTARTS
                if not running[goal] or begun[goal] % FEWEST_RESTARTS
            ]
            if wanting:
                goal = min(wanting, key=begun.__getitem__)
            elif not running:
                goal = max(doubts, key=lambda each: (0.1 + doubts[each]) / begun[each])
            else:
                return
            self._begin(goal, rng)
            running[goal] += 1

    def _begin(self, goal: str, rng: np.random.Generator) -> None:
        effort = min(self._begun[goal] // FEWEST_RESTARTS, MOST_EFFORT)
        self._begun[goal] += 1
        self._add(goal, int(rng.integers(2**32)), effort)

    def _add(self, goal: str, seed: int, effort: int, start: Sequence[float] = ()) -> Restart:
        objective = Objective.of(self._problem, self._theory, goal, self._sizes)
        self.running.append(Restart(objective, goal, seed, effort, start))
        return self.running[-1]

    def _doubt(self, goal: str, is_contested: bool) -> float:
        """Return how far the restarts are from agreeing with the best, where 1 is just enough."""
        if len(self.ends[goal]) < FEWEST_RESTARTS:
            return np.inf
        if self._deterministic:
            best, tolerances = self._problem.goal_value(self._population.fitness, goal).min(), 1
        else:
            best = self._checked[goal]
            tolerances = CONTESTED_TOLERANCES if is_contested else OTHER_TOLERANCES
        apart = self.values(self.ends[goal], goal)[AGREEING - 1] - best
        return float(apart / (tolerances * self._problem.tolerance(goal, best)))

    def save(self) -> Json:
        return {
            "running": [[r.goal, r.seed, r.effort, r.steps, *r.start] for r in self.running],
            "unpolished": self._unpolished,
            "begun": self._begun,
            "checked": self._checked,
            "ends": self.ends,
        }

    def restore(self, state: Json) -> None:
        self._begun |= state["begun"]
        self._checked |= state["checked"]
        self.ends |= state["ends"]
        self._unpolished = state.get("unpolished", self._unpolished)
        for goal, seed, effort, steps, *start in state["running"]:
            restart = self._add(goal, seed, effort, start)
            for first in steps:
                restart.step(first, self.values(range(first, first + len(restart.points)), goal))


@attrs.frozen(eq=False)
class Refit:
    """The best model found. It is ``complete`` unless it was cut short, or limited by a bound."""

    point: Floats
    value: float
    complete: bool


def best_of_restarts(
    objective: Objective, limits: Limits, rng: np.random.Generator, generations: int, count: int
) -> Steps[Refit]:
    """A whole fit, small enough to repeat for many data sets. It begins again if a range widens."""
    steps = generations * STEPS_PER_GENERATION if objective.deterministic else generations
    ends: list[End] = []
    for _ in range(1 + MOST_WIDENINGS):
        seeds = rng.integers(2**32, size=count).tolist()
        ends += yield from _together([descent(objective, seed, 1, steps) for seed in seeds])
        values = yield np.array([end.point for end in ends]), CHECKING_SHARE * objective.sizes[1]
        best = ends[values.argmin()]
        bounds = yield from limiting_bounds(objective, limits, best.point)
        wider = widened(objective.space, bounds)
        if wider == objective.space:
            break
        objective, ends = attrs.evolve(objective, space=wider), [best]
    return Refit(best.point, float(values.min()), best.finished and not bounds)


def _together(restarts: Sequence[Steps[End]]) -> Steps[list[End]]:
    """Step restarts at once. Each step takes the largest cohort that any of them wants."""
    going, ends = [Running(each) for each in restarts], []
    while going:
        values = yield np.vstack([each.points for each in going]), max(each.size for each in going)
        for restart, own in shared_out(going, values):
            restart.tell(own)
        ends += [each.result for each in going if each.is_over]
        going = [each for each in going if not each.is_over]
    return ends
