"""Keeps independent restarts going on each goal, until enough of them agree."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Literal

import attrs
import numpy as np

from chrest_sim.core.draws import CHECKING_COHORT, Cohort
from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.local.descent import Terrain, descent
from chrest_sim.optimiser.local.gauss_newton import from_scratch
from chrest_sim.optimiser.problem import Batch, Problem
from chrest_sim.optimiser.search import Evaluator, History, Scored

FEWEST_ATTEMPTS, AGREEING = 4, 3
LACK_PER_GAP = 3


@attrs.frozen
class Convergence:
    """A fit has *converged* if independent attempts agree with it, or if every model was tried.

    Otherwise it is *improving* if its ``gain`` in the second half of the run was more than is
    allowed, and else has only *stalled*. ``lack`` is how much lower the theory's true best may
    lie, or None if nothing bounds that.
    """

    verdict: Literal["converged", "improving", "stalled"]
    gain: float | None
    lack: float | None


def convergence(
    best: float, halfway: float, ends: Floats, allowance: float, *, complete: bool
) -> Convergence:
    """Judge the best fitness by that at halfway, and by those at which attempts have ended."""
    gain = halfway - best if math.isfinite(halfway) else None
    if complete:
        return Convergence("converged", gain, 0.0)
    gap = float(np.sort(ends)[AGREEING - 1]) - best if len(ends) >= FEWEST_ATTEMPTS else math.inf
    lack = LACK_PER_GAP * gap if math.isfinite(gap) else None
    if gap <= allowance:
        return Convergence("converged", gain, lack)
    return Convergence("improving" if halfway - best > allowance else "stalled", gain, lack)


MEMBERS_PER_ATTEMPT = 3
"""One attempt runs for so many members of the population, but at least a batch of them."""
MOST_EFFORT = 2
SPRINTS = 8
CHECKING_SHARE = 4
"""Noisy ends are compared on one cohort, this many times as large as an attempt's largest."""
NOISY_ALLOWANCES = {True: 2, False: 4}
"""How far off a noisy end may lie, by whether the theory is in the running for the task."""


@attrs.frozen(eq=False)
class Standpoint:
    """What the rest of the search knows, which decides where attempts are spent and no more."""

    population: Scored
    favourite: Callable[[str], Floats]
    contested: Collection[str]


class Restart:
    """An attempt in progress, which can be replayed from the history. It scores its end last."""

    def __init__(self, terrain: Terrain, task: str, seed: int, effort: int) -> None:
        self.task, self.seed, self.effort, self.steps = task, seed, effort, list[int]()
        self._descent = descent(terrain, seed, effort)
        self.points, self.size = next(self._descent)
        self.ending = False

    def tell(self, first: int, values: Floats) -> None:
        self.steps.append(first)
        try:
            self.points, self.size = self._descent.send(values)
        except StopIteration as stop:
            self.points, self.ending = stop.value.point[None], True


class Restarts:
    """The search learns from the attempts, but they learn nothing from it or from each other.

    ``ends`` holds the evaluations at which each task's best attempts ended, in order of merit.
    ``doubts`` says whether, at the latest batch, they disagreed on any task.
    """

    def __init__(
        self, theory: str, problem: Problem, history: History, sizes: tuple[int, int]
    ) -> None:
        self._theory, self._problem, self._history = theory, problem, history
        self._exact, self._sizes = theory in problem.exact, sizes
        self._running: list[Restart] = []
        self._begun = dict.fromkeys(problem.attempted, 0)
        self._checked: dict[str, float] = {}
        self.doubts = True
        self.ends: dict[str, list[int]] = {task: [] for task in problem.attempted}

    def _restart(self, task: str, seed: int, effort: int) -> Restart:
        terrain = Terrain.of(self._problem, self._theory, task, self._sizes)
        return Restart(terrain, task, seed, effort)

    def _values(self, ids: range | list[int], task: str) -> Floats:
        return self._problem.goal_value(self._history.find(self._theory, ids).fitness, task)

    def sprints(self, evaluator: Evaluator, rng: np.random.Generator) -> Iterator[Scored]:
        """Make a task's first attempts at once, if it has a surface. Yield their ends."""
        for task in self._problem.tasks:
            make = self._problem.surfaces.get((self._theory, task))
            if make is None or self._begun[task]:
                continue
            ends = from_scratch(*make(), SPRINTS, rng).points
            (scored,) = evaluator.evaluate(
                [Batch(self._theory, ends, Cohort(0, 1), f"sprint for {task}")]
            )
            good, self._begun[task] = scored[scored.succeeded], SPRINTS
            order = np.argsort(self._problem.goal_value(good.fitness, task), kind="stable")
            self.ends[task] = good.ids[order][:FEWEST_ATTEMPTS].tolist()
            yield scored

    def batches(
        self, cohort: int, rest: Standpoint, rng: np.random.Generator
    ) -> Iterator[tuple[Restart, Batch]]:
        self._begin_more(rest, rng)
        for each in self._running:
            points, people = each.points, Cohort(cohort, each.size)
            if each.ending and not self._exact:
                # The search's own best comes too, to show how far short of it the attempts fall.
                points = np.vstack([points, rest.favourite(each.task)])
                people = Cohort(CHECKING_COHORT, CHECKING_SHARE * self._sizes[1])
            origin = f"{'check of' if each.ending else 'attempt for'} {each.task}"
            yield each, Batch(self._theory, points, people, origin)

    def _begin_more(self, rest: Standpoint, rng: np.random.Generator) -> None:
        """Tasks in doubt get a batch at a time. Without any, the least certain gets one attempt."""
        doubts = {task: self._doubt(task, rest) for task in self.ends}
        self.doubts = max(doubts.values()) > 1
        room = len(rest.population) // MEMBERS_PER_ATTEMPT
        while len(self._running) < max(room, FEWEST_ATTEMPTS):
            running = Counter(each.task for each in self._running)
            wanting = [
                task
                for task, doubt in doubts.items()
                if doubt > 1 and running[task] < FEWEST_ATTEMPTS
                if not running[task] or self._begun[task] % FEWEST_ATTEMPTS
            ]
            if wanting:
                task = min(wanting, key=lambda each: self._begun[each] // FEWEST_ATTEMPTS)
            elif not self._running:
                task = max(doubts, key=lambda each: (0.1 + doubts[each]) / self._begun[each])
            else:
                return
            effort = min(self._begun[task] // FEWEST_ATTEMPTS, MOST_EFFORT)
            self._begun[task] += 1
            self._running.append(self._restart(task, int(rng.integers(2**32)), effort))

    def _doubt(self, task: str, rest: Standpoint) -> float:
        """Return how far the attempts are from agreeing with the best, where 1 is just enough."""
        if len(self.ends[task]) < FEWEST_ATTEMPTS:
            return np.inf
        best = self._problem.goal_value(rest.population.fitness, task).min()
        leniency = NOISY_ALLOWANCES[task in rest.contested]
        best, allowances = (best, 1) if self._exact else (self._checked[task], leniency)
        gap = self._values(self.ends[task], task)[AGREEING - 1] - best
        return float(gap / (allowances * self._problem.allowance(task, best)))

    def tell(self, restart: Restart, scored: Scored) -> None:
        task, first = restart.task, int(scored.ids[0])
        values = self._problem.goal_value(scored.fitness, task)
        if not restart.ending:
            restart.tell(first, values)
            return
        self._running.remove(restart)
        if scored.succeeded[0]:
            self._checked[task] = min(self._checked.get(task, np.inf), float(values.min()))
            ends = [*self.ends[task], first]
            order = np.argsort(self._values(ends, task), kind="stable")
            self.ends[task] = [ends[row] for row in order[:FEWEST_ATTEMPTS]]

    def save(self) -> Json:
        return {
            "running": [[each.task, each.seed, each.effort, each.steps] for each in self._running],
            "begun": self._begun,
            "checked": self._checked,
            "ends": self.ends,
        }

    def restore(self, state: Json) -> None:
        self._begun, self._checked, self.ends = state["begun"], state["checked"], state["ends"]
        for task, seed, effort, steps in state["running"]:
            self._running.append(restart := self._restart(task, seed, effort))
            for first in steps:
                restart.tell(first, self._values(range(first, first + len(restart.points)), task))
