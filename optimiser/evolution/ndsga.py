"""The default search: NDSGA made elitist, with local searches for each goal."""

import math
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import MAX_PARTICIPANTS, counts
from chrest_sim.core.model.space import Space
from chrest_sim.core.references import HANSEN_2016, LANE_GOBET_2005
from chrest_sim.core.types import Floats, Ints, Json
from chrest_sim.optimiser.evolution.ndsga_2005 import Evolution, Ndsga2005
from chrest_sim.optimiser.evolution.operators import blend, by_trade_off, cross, pooled_ranks
from chrest_sim.optimiser.local.restarts import Restarts
from chrest_sim.optimiser.problem import Batch, Problem
from chrest_sim.optimiser.search import History, Scored, keys_of

BLENDED_SHARE = 0.6  # Of the children. The others are crossed and mutated.
LEAST_BRED_SHARE = 0.25
FIRST_REFINEMENT = 5  # The generation in which local searches begin.
MOST_AT_ONCE = 30
"""A theory that is refined at once gets the local searches of up to so many generations."""
MOST_GENERATIONS = 1_000


@attrs.frozen(kw_only=True)
class Ndsga(Ndsga2005):
    """The default search: :class:`Ndsga2005` made elitist, and with local searches.

    With ``refine``, Gauss-Newton steps or CMA-ES find each task's best fit, and restarts show
    whether it has converged. They score a stochastic theory on up to ``refine_participants``.
    """

    name: ClassVar[str] = "ndsga"
    references: ClassVar[tuple[str, ...]] = (LANE_GOBET_2005, HANSEN_2016)

    refine: bool = True
    refine_participants: int = attrs.field(default=1_000, validator=counts(2, MAX_PARTICIPANTS))

    @property
    def usual_generations(self) -> int:
        return MOST_GENERATIONS if self.refine else super().usual_generations

    @property
    def makes_restarts(self) -> bool:
        return self.refine

    @property
    def restart_participants(self) -> int:
        return self.refine_participants

    def summary(self) -> str:
        refined = f"refined on up to {self.refine_participants:,} participants"
        return (
            f"elitist, {'biased' if self.bias else 'unbiased'} mutation, "
            f"{refined if self.refine else 'not refined'}"
        )

    def start(self, problem: Problem, history: History) -> "ElitistSearch":
        return ElitistSearch(self, problem, history)


class ElitistSearch(Evolution):
    """Parents, children and what the restarts find compete for each theory's places."""

    def __init__(self, settings: Ndsga, problem: Problem, history: History) -> None:
        super().__init__(settings, problem, history)
        refined = problem.spaces if settings.refine else ()
        self._restarts = {theory: Restarts(self, theory) for theory in refined}
        self._is_refining = False

    def widen(self, theory: str, space: Space, tasks: Collection[str]) -> None:
        super().widen(theory, space, tasks)
        if self._restarts:
            self._restarts[theory].widen(self, tasks)

    def offspring(self, theory: str, ranks: Ints, rng: np.random.Generator) -> Floats:
        parents, size = self.population[theory].points, self.settings.population
        # While fits are still to be found or confirmed, simulations are better spent on that.
        if (
            self._is_refining
            and self._is_smooth(theory)
            and theory not in self.problem.deterministic
        ):
            size = math.ceil(size * LEAST_BRED_SHARE)
        blends = int(BLENDED_SHARE * size)
        mutants = self.mutated(theory, cross(parents, ranks, size - blends, rng), rng)
        return np.vstack([mutants, blend(self.problem.spaces[theory], parents, ranks, blends, rng)])

    def step(self, generation: int, rng: np.random.Generator) -> None:
        """The theories take turns, so that some are simulated while another's scores are read."""
        ranks, theories = self.ranks(), self.problem.spaces
        self.renew_bias(generation)
        may_refine = bool(self._restarts) and generation >= FIRST_REFINEMENT
        self._is_refining = may_refine and not self.is_settled
        leading = self._leading() if may_refine else {}
        for theory in self._unexhausted() if may_refine else ():
            self._restarts[theory].plan(leading, rng, spare=not self._is_refining)
        newcomers: dict[str, list[Scored]] = {theory: [] for theory in theories}
        turns = deque(
            self._turns(theory, ranks, generation, rng, newcomers[theory])
            for theory in sorted(theories, key=self.problem.deterministic.__contains__)
        )
        while turns:
            with suppress(StopIteration):
                next(turn := turns.popleft())
                turns.append(turn)
        contenders = {
            theory: Scored.join([self.population[theory], *own] if ranks else own)
            for theory, own in newcomers.items()
        }
        self.population = {
            theory: self._survivors(theory, contenders[theory], ranks, rng)
            for theory, ranks in pooled_ranks(contenders).items()
        }
        for theory in self._unexhausted() if generation == 1 else ():
            if theory in self.problem.at_once and self._is_smooth(theory):
                self._refine_at_once(theory, rng)

    def _refine_at_once(self, theory: str, rng: np.random.Generator) -> None:
        restarts = self._restarts[theory]
        for _ in range(MOST_AT_ONCE):
            restarts.plan(self._leading(), rng, spare=False)
            if not restarts.searches.unfinished:
                return
            found = [self.population[theory]]
            for _scoring in restarts.rounds(1, found):
                pass
            models = Scored.join(found)
            (ranks,) = pooled_ranks({theory: models}).values()
            self.population[theory] = self._survivors(theory, models, ranks, rng)

    def _is_smooth(self, theory: str) -> bool:
        return any(name == theory for name, _ in self.problem.smooth)

    def _turns(
        self,
        theory: str,
        ranks: dict[str, Ints],
        generation: int,
        rng: np.random.Generator,
        newcomers: list[Scored],
    ) -> Iterator[None]:
        """Make a theory's newcomers, and yield whenever some of its models are being scored."""
        children = self._unseen(self.breed(theory, ranks, generation, rng))
        cohort = self.cohort(generation)
        batches = [children] if len(children.points) else []
        # A stochastic champion may owe its place to luck, so it faces each new cohort again.
        if meets_again := ranks and theory not in self.problem.deterministic:
            rows = self._champions(theory, self.population[theory])
            batches.append(Batch(theory, self.population[theory].points[rows], cohort, "again"))
        bred, found = self.evaluate(batches, unbiased=True), list[Scored]()
        yield
        if self._restarts:
            yield from self._restarts[theory].rounds(generation, found)
        newcomers += list(bred)
        if meets_again:
            self.population[theory] = self.population[theory].averaged_with(rows, newcomers.pop())
        yield from self._admit(theory, found, cohort, newcomers)

    def _admit(
        self, theory: str, found: list[Scored], cohort: Cohort, newcomers: list[Scored]
    ) -> Iterator[None]:
        """A goal's best must meet the other experiments too, before it can join the population."""
        if not found:
            return
        models, restarts = Scored.join(found), self._restarts[theory]
        is_partial = np.isnan(models.fitness[:, self.problem.tasks_of(theory)].sum(axis=1))
        newcomers.append(models[~is_partial])
        best = np.isin(models.ids, list(map(restarts.best, self.problem.goals_of(theory))))
        if entrants := models[is_partial & best]:
            scores = self.evaluate([Batch(theory, entrants.points, cohort, "again")], unbiased=True)
            yield
            newcomers += scores

    def _unexhausted(self) -> list[str]:
        return [each for each in self._restarts if not self.history.covers(self.problem, each)]

    def _leading(self) -> dict[str, float]:
        """Return each task's best score of any theory."""
        lowest = np.fmin.reduce([self.best_so_far(theory) for theory in self.population])
        return dict(zip(self.problem.tasks, lowest.tolist(), strict=True))

    @property
    def is_settled(self) -> bool:
        leading = self._leading()
        own = (self._restarts[theory].is_settled(leading) for theory in self._unexhausted())
        return bool(self._restarts) and all(own)

    def _unseen(self, batch: Batch) -> Batch:
        """Leave out repeats: within the batch and, if deterministic, of any earlier model."""
        is_deterministic = batch.theory in self.problem.deterministic
        seen = self.history.tried(batch.theory) if is_deterministic else ()
        rows = {key: row for row, key in enumerate(keys_of(batch.points))}
        new = [row for key, row in rows.items() if key not in seen]
        return attrs.evolve(batch, points=batch.points[new])

    def _champions(self, theory: str, models: Scored) -> Ints:
        return np.unique(self.problem.champions(theory, models.fitness))

    def _survivors(
        self, theory: str, models: Scored, ranks: Ints, rng: np.random.Generator
    ) -> Scored:
        """Keep each goal's best, even if another theory dominates it, and then go by rank.

        Within the rank that only partly fits, choose a spread of trade-offs.
        """
        ranks, size = ranks.copy(), self.settings.population
        ranks[self._champions(theory, models)] = -1
        order = np.argsort(ranks, kind="stable")
        last = ranks[order[:size][-1]]
        sure, level = order[ranks[order] < last], np.flatnonzero(ranks == last)
        if models.succeeded[level].all():
            level = level[by_trade_off(models.fitness[level], size - len(sure), rng)]
        return models[np.concatenate([sure, level])[:size]]

    def best_so_far(self, theory: str) -> Floats:
        """For a stochastic theory, go by any model that was checked: it owes less to luck."""
        best = np.fmin.reduce(self.population[theory].fitness)
        if self._restarts and theory not in self.problem.deterministic:
            for task in self.problem.tasks_of(theory):
                if checked := self._restarts[theory].checked.get(self.problem.tasks[task]):
                    best[task] = self.history.find(theory, [checked]).fitness[0, task]
        return np.asarray(best)

    def best_point(self, theory: str, goal: str) -> Floats | None:
        if theory not in self._unexhausted():
            return super().best_point(theory, goal)
        if self._restarts[theory].is_still_finding(goal):
            return None
        return np.asarray(self.history.find(theory, [self._restarts[theory].best(goal)]).points[0])

    def restart_ends(self, theory: str) -> dict[str, list[int]]:
        return dict(self._restarts[theory].ends) if self._restarts else {}

    def favourites(self, theory: str) -> list[int]:
        """Each goal's best and, as they never join the population, stochastic searches' leaders."""
        models = self.population[theory]
        ids: list[int] = models.ids[self._champions(theory, models)].tolist()
        if not self._restarts or theory in self.problem.deterministic:
            return ids
        restarts = self._restarts[theory]
        return [
            *map(restarts.best, self.problem.goals_of(theory)),
            *ids,
            *restarts.searches.leaders,
        ]

    def save(self) -> Json:
        restarts = {theory: each.save() for theory, each in self._restarts.items()}
        return {**super().save(), "restarts": restarts}

    def restore(self, state: Json) -> None:
        super().restore(state)
        for theory, saved in state["restarts"].items():
            self._restarts[theory].restore(saved)
