"""The default search: NDSGA made elitist, with independent restarts of CMA-ES for each goal."""

import math
from collections.abc import Callable, Iterator
from itertools import compress
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.errors import MAX_PARTICIPANTS, counts
from chrest_sim.core.model.space import Space
from chrest_sim.core.references import HANSEN_2016, LANE_GOBET_2005
from chrest_sim.core.types import Floats, Ints, Json
from chrest_sim.optimiser.evolution.ndsga_2005 import Evolution, Ndsga2005
from chrest_sim.optimiser.evolution.operators import blend, by_trade_off, cross, pooled_ranks
from chrest_sim.optimiser.local.descent import STEPS_PER_GENERATION
from chrest_sim.optimiser.local.restarts import Restarts
from chrest_sim.optimiser.problem import COMPROMISE, Batch, Problem
from chrest_sim.optimiser.search import History, Scored, keys_of

BLENDED_SHARE = 0.6
LEAST_BRED_SHARE = 0.25
FIRST_RESTARTS_AT = 5
MOST_GENERATIONS = 1_000
CONTESTED = 1.25
"""A theory is in the running for a task while its score is within this factor of the best."""


@attrs.frozen(kw_only=True)
class Ndsga(Ndsga2005):
    """NDSGA with elitism, and refinement by restarts of CMA-ES on larger cohorts."""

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
        refined = f"refined by CMA-ES on {self.refine_participants:,} participants"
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

    def widen(self, theory: str, space: Space) -> None:
        """Restarts that agreed within the old ranges show nothing of the new."""
        super().widen(theory, space)
        if self._restarts:
            self._restarts[theory] = Restarts(self, theory)

    def offspring(self, theory: str, ranks: Ints, rng: np.random.Generator) -> Floats:
        parents, size = self.population[theory].points, self.settings.population
        if self._restarts and theory in self.problem.deterministic:
            # Restarts' models cost the same as children here, so they take most of their places.
            taken = sum(len(each.points) for each in self._restarts[theory].running)
            size = max(size - taken, math.ceil(size * LEAST_BRED_SHARE))
        blends = int(BLENDED_SHARE * size)
        mutants = self.mutated(theory, cross(parents, ranks, size - blends, rng), rng)
        return np.vstack([mutants, blend(self.problem.spaces[theory], parents, ranks, blends, rng)])

    def step(self, generation: int, rng: np.random.Generator) -> None:
        """Deterministic theories take mostly Python, so they go on while others are simulated."""
        ranks, theories = self.ranks(), self.problem.spaces
        deterministic = [theory for theory in theories if theory in self.problem.deterministic]
        stochastic = [theory for theory in theories if theory not in deterministic]
        simulated = [self._begin([theory], ranks, generation, rng) for theory in stochastic]
        self.renew_bias(generation)
        newcomers = self._begin(deterministic, ranks, generation, rng)()
        for theory, restarts in self._restarts.items():
            newcomers += [(theory, ends) for ends in restarts.solve(rng)]
        for _ in range(STEPS_PER_GENERATION - 1 if self._restarts else 0):
            in_doubt = [theory for theory in deterministic if self._restarts[theory].in_doubt]
            if batches := self._ask_restarts(in_doubt, generation, rng):
                newcomers += self._tell_restarts(batches, self.evaluate(batches))
        newcomers += [each for finish in simulated for each in finish()]
        everyone = [*self.population.items(), *newcomers]
        contenders = {
            theory: Scored.join(models for name, models in everyone if name == theory)
            for theory in theories
        }
        self.population = {
            theory: self._survivors(contenders[theory], ranks, rng)
            for theory, ranks in pooled_ranks(contenders).items()
        }

    def _begin(
        self, theories: list[str], ranks: dict[str, Ints], generation: int, rng: np.random.Generator
    ) -> Callable[[], list[tuple[str, Scored]]]:
        """Start to score some theories' new models. Return what waits for their scores."""
        restarts = self._ask_restarts(theories, generation, rng)
        children = [self._unseen(self.breed(each, ranks, generation, rng)) for each in theories]
        bred = [each for each in children if len(each.points)]
        # A stochastic champion may owe its place to luck, so it faces each new cohort again.
        champions = {
            theory: self._champions(self.population[theory])
            for theory in theories
            if ranks and theory not in self.problem.deterministic
        }
        again = [
            Batch(theory, self.population[theory].points[rows], self.cohort(generation), "again")
            for theory, rows in champions.items()
        ]
        results = self.evaluate([*bred, *again, *restarts], unbiased=True)

        def finish() -> list[tuple[str, Scored]]:
            newcomers = [(batch.theory, next(results)) for batch in bred]
            for theory, rows in champions.items():
                self.population[theory] = self.population[theory].averaged_with(rows, next(results))
            return newcomers + self._tell_restarts(restarts, results)

        return finish

    def _unseen(self, batch: Batch) -> Batch:
        """Leave out repeats: within the batch and, if deterministic, of any earlier model."""
        is_deterministic = batch.theory in self.problem.deterministic
        seen = self.history.tried(batch.theory) if is_deterministic else ()
        rows = {key: row for row, key in enumerate(keys_of(batch.points))}
        new = [row for key, row in rows.items() if key not in seen]
        return attrs.evolve(batch, points=batch.points[new])

    def _ask_restarts(
        self, theories: list[str], generation: int, rng: np.random.Generator
    ) -> list[Batch]:
        if not (theories and self._restarts) or generation < FIRST_RESTARTS_AT:
            return []
        lowest = {theory: self.best_so_far(theory) for theory in self.population}
        close = CONTESTED * np.min([*lowest.values()], axis=0)
        batches: list[Batch] = []
        for theory in theories:
            if not self.history.covers(self.problem, theory):
                contested = [*compress(self.problem.tasks, lowest[theory] <= close), COMPROMISE]
                batches += self._restarts[theory].ask(2 * generation, contested, rng)
        return batches

    def _tell_restarts(
        self, batches: list[Batch], scores: Iterator[Scored]
    ) -> list[tuple[str, Scored]]:
        theories = dict.fromkeys(batch.theory for batch in batches)
        return [(name, each) for name in theories for each in self._restarts[name].tell(scores)]

    def _champions(self, models: Scored) -> Ints:
        return np.unique(self.problem.goal_values(models.fitness).argmin(axis=0))

    def _survivors(self, models: Scored, ranks: Ints, rng: np.random.Generator) -> Scored:
        """Keep each goal's best, even if another theory dominates it, and then go by rank.

        Within the rank that only partly fits, choose a spread of trade-offs.
        """
        ranks, size = ranks.copy(), self.settings.population
        ranks[self._champions(models)] = -1
        order = np.argsort(ranks, kind="stable")
        last = ranks[order[:size][-1]]
        sure, level = order[ranks[order] < last], np.flatnonzero(ranks == last)
        if models.succeeded[level].all():
            level = level[by_trade_off(models.fitness[level], size - len(sure), rng)]
        return models[np.concatenate([sure, level])[:size]]

    def best_so_far(self, theory: str) -> Floats:
        """For a stochastic theory, go by any restarts' ends: they were not picked for luck."""
        best = self.population[theory].fitness.min(axis=0)
        if self._restarts and theory not in self.problem.deterministic:
            restarts = self._restarts[theory]
            for index, task in enumerate(self.problem.tasks):
                if restarts.ends[task]:
                    best[index] = restarts.values(restarts.ends[task], task)[0]
        return np.asarray(best)

    def restart_ends(self, theory: str) -> dict[str, list[int]]:
        return dict(self._restarts[theory].ends) if self._restarts else {}

    def favourites(self, theory: str) -> list[int]:
        """Each goal's best and, as they never join the population, stochastic restarts' leaders."""
        models = self.population[theory]
        ids: list[int] = models.ids[self._champions(models)].tolist()
        if self._restarts and theory not in self.problem.deterministic:
            ids += [each.leader for each in self._restarts[theory].running]
        return ids

    def save(self) -> Json:
        restarts = {theory: each.save() for theory, each in self._restarts.items()}
        return {**super().save(), "restarts": restarts}

    def restore(self, state: Json) -> None:
        super().restore(state)
        for theory, saved in state["restarts"].items():
            self._restarts[theory].restore(saved)
