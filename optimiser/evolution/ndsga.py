"""The default search: NDSGA made elitist, with each goal's best model refined by CMA-ES."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import compress
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import MAX_PARTICIPANTS, counts
from chrest_sim.core.model.space import Space
from chrest_sim.core.references import HANSEN_2016, LANE_GOBET_2005
from chrest_sim.core.types import Floats, Ints, Json
from chrest_sim.optimiser.evolution.ndsga_2005 import Evolution, NonDominatedSorting
from chrest_sim.optimiser.evolution.operators import blend, by_trade_off, cross, pooled_ranks
from chrest_sim.optimiser.local.descent import EXACT_STEPS
from chrest_sim.optimiser.local.refinement import FIRST_GENERATION, Refinement, Refiner
from chrest_sim.optimiser.local.restarts import Restart, Restarts, Standpoint
from chrest_sim.optimiser.problem import COMPROMISE, Batch
from chrest_sim.optimiser.search import Evaluator, Scored

BLENDED_SHARE = 0.6
LEAST_BRED_SHARE = 0.25
GENERATIONS_PER_DOUBLING = 30
GOALS_PER_TURN = 9
MOST_GENERATIONS = 1_000
CONTESTED = 1.25
"""A theory is in the running for a task while its score is within this factor of the best."""


@attrs.frozen(kw_only=True)
class Ndsga(NonDominatedSorting):
    """NDSGA with elitism, and refinement by CMA-ES on larger cohorts."""

    name: ClassVar[str] = "ndsga"
    references: ClassVar[tuple[str, ...]] = (LANE_GOBET_2005, HANSEN_2016)

    refine: bool = True
    refine_participants: int = attrs.field(default=1_000, validator=counts(2, MAX_PARTICIPANTS))

    @property
    def usual_generations(self) -> int:
        return MOST_GENERATIONS if self.refine else super().usual_generations

    @property
    def makes_attempts(self) -> bool:
        return self.refine

    def summary(self) -> str:
        refined = f"refined by CMA-ES on {self.refine_participants:,} participants"
        return (
            f"elitist, {'biased' if self.bias else 'unbiased'} mutation, "
            f"{refined if self.refine else 'not refined'}"
        )

    def start(self, evaluator: Evaluator) -> "ElitistSearch":
        return ElitistSearch(self, evaluator)


class ElitistSearch(Evolution):
    """Parents, children and refined models compete for each theory's places."""

    def __init__(self, settings: Ndsga, evaluator: Evaluator) -> None:
        super().__init__(settings, evaluator)
        self._refine_participants = settings.refine_participants
        self._seen = {theory: (set[int](), 0) for theory in self.problem.exact}
        self._refining = Counter[str]()
        self._refinements: dict[str, Refinement] = {}
        self._restarts: dict[str, Restarts] = {}
        for theory in self.problem.spaces if settings.refine else ():
            self._refine_afresh(theory)

    def _refine_afresh(self, theory: str) -> None:
        history, most = self.evaluator.history, self._refine_participants
        self._refinements[theory] = Refinement(theory, self.problem, history)
        sizes = min(self.settings.participants, most), most
        self._restarts[theory] = Restarts(theory, self.problem, history, sizes)

    def widen(self, theory: str, space: Space) -> None:
        """Attempts that agreed within the old ranges show nothing of the new."""
        super().widen(theory, space)
        if self._refinements:
            self._refine_afresh(theory)

    def offspring(self, theory: str, ranks: Ints, rng: np.random.Generator) -> Floats:
        parents, size = self.population[theory].points, self.settings.population
        if theory in self.problem.exact:
            # Refined models cost the same as children here, so they take most of their places.
            size = max(size - self._refining[theory], math.ceil(size * LEAST_BRED_SHARE))
        blends = int(BLENDED_SHARE * size)
        mutants = self.mutated(theory, cross(parents, ranks, size - blends, rng), rng)
        return np.vstack([mutants, blend(self.problem.spaces[theory], parents, ranks, blends, rng)])

    def step(self, generation: int, rng: np.random.Generator) -> None:
        """Exact theories take mostly Python, so they go on while the others are simulated."""
        ranks, exact = self.ranks(), [t for t in self.problem.spaces if t in self.problem.exact]
        noisy = [theory for theory in self.problem.spaces if theory not in exact]
        simulated = [self._begin([theory], ranks, generation, rng) for theory in noisy]
        self.renew_bias(generation)
        newcomers = self._begin(exact, ranks, generation, rng)()
        for theory, each in self._restarts.items():
            newcomers += [(theory, ends) for ends in each.sprints(self.evaluator, rng)]
        for _ in range(EXACT_STEPS - 1):
            hurried = [
                t for t, each in self._restarts.items() if t in self.problem.exact and each.doubts
            ]
            if restarts := self._restarting(hurried, generation, rng):
                batches = [batch for _, batch in restarts]
                newcomers += self._told(restarts, self.evaluator.evaluate(batches))
        newcomers += [each for finish in simulated for each in finish()]
        everyone = [*self.population.items(), *newcomers]
        contenders = {
            theory: Scored.join(models for name, models in everyone if name == theory)
            for theory in self.problem.spaces
        }
        self.population = {
            theory: self._survivors(contenders[theory], ranks, rng)
            for theory, ranks in pooled_ranks(contenders).items()
        }

    def _begin(
        self, theories: list[str], ranks: dict[str, Ints], generation: int, rng: np.random.Generator
    ) -> Callable[[], list[tuple[str, Scored]]]:
        """Start to score some theories' new models. Return what waits for their scores."""
        proposals = self._proposals(theories, generation, rng)
        restarts = self._restarting([t for t in theories if t in self._restarts], generation, rng)
        local = [batch for _, batch in (*proposals, *restarts)]
        self._refining.clear()
        for batch in local:
            self._refining[batch.theory] += len(batch.points)
        children = map(self._unseen, self.breed(theories, ranks, generation, rng))
        bred = [each for each in children if len(each.points)]
        # A noisy champion may owe its place to luck, so it faces each new cohort again.
        champions = {
            theory: self._champions(self.population[theory])
            for theory in theories
            if ranks and theory not in self.problem.exact
        }
        again = [
            Batch(theory, self.population[theory].points[rows], self.cohort(generation), "again")
            for theory, rows in champions.items()
        ]
        results = self.evaluator.evaluate([*bred, *again, *local], less_noise=True)

        def finish() -> list[tuple[str, Scored]]:
            newcomers = [(batch.theory, next(results)) for batch in bred]
            for theory, rows in champions.items():
                self.population[theory] = self.population[theory].averaged_with(rows, next(results))
            for (refiner, batch), scored in zip(proposals, results, strict=False):
                refiner.tell(generation, scored, self.population[batch.theory])
                newcomers.append((batch.theory, scored))
            return newcomers + self._told(restarts, results)

        return finish

    def _unseen(self, batch: Batch) -> Batch:
        """Leave out repeats: within the batch and, if scores are exact, of any earlier model."""
        seen = self._tried(batch.theory) if batch.theory in self.problem.exact else set()
        keys = {hash(point.tobytes()): point for point in batch.points + 0.0}
        new = [point for key, point in keys.items() if key not in seen]
        return attrs.evolve(batch, points=np.reshape(new, (len(new), batch.points.shape[1])))

    def _tried(self, theory: str) -> set[int]:
        (seen, known), models = self._seen[theory], self.evaluator.history.of(theory)
        seen.update(hash(point.tobytes()) for point in models.points[known:] + 0.0)
        self._seen[theory] = seen, len(models)
        return seen

    def _proposals(
        self, theories: list[str], generation: int, rng: np.random.Generator
    ) -> list[tuple[Refiner, Batch]]:
        """Cohorts grow as the search closes in. While they are small, more goals take a turn."""
        size = self.settings.participants * 2 ** min(generation // GENERATIONS_PER_DOUBLING + 1, 20)
        cohort = Cohort(2 * generation, min(size, self._refine_participants))
        turns = self._refine_participants // cohort.size
        turns *= math.ceil(len(self.problem.goals) / GOALS_PER_TURN)
        return [
            (each, Batch(theory, each.ask(models, rng), cohort, f"refined for {each.goal}"))
            for theory, models in self.population.items()
            if theory in self._refinements and theory in theories
            for each in self._refinements[theory].due(generation, turns)
        ]

    def _restarting(
        self, theories: Iterable[str], generation: int, rng: np.random.Generator
    ) -> list[tuple[Restart, Batch]]:
        return [
            pair
            for theory in theories
            if generation >= FIRST_GENERATION and not self._exhausted(theory)
            for pair in self._restarts[theory].batches(
                2 * generation, self._standpoint(theory), rng
            )
        ]

    def _standpoint(self, theory: str) -> Standpoint:
        models, tasks = self.population[theory], self.problem.tasks

        def favourite(task: str) -> Floats:
            centres = self._refinements[theory].centres(task)[-1:]
            best = self.evaluator.history.find(theory, centres) if centres else models
            return np.asarray(best.points[self.problem.goal_value(best.fitness, task).argmin()])

        lowest = {name: self.best_so_far(name) for name in self.population}
        close = lowest[theory] <= CONTESTED * np.min([*lowest.values()], axis=0)
        return Standpoint(models, favourite, [*compress(tasks, close), COMPROMISE])

    def _told(
        self, restarts: list[tuple[Restart, Batch]], scores: Iterable[Scored]
    ) -> list[tuple[str, Scored]]:
        """Return what competes for places. Samples on small cohorts would get theirs by luck."""
        newcomers = []
        for (restart, batch), scored in zip(restarts, scores, strict=True):
            if restart.ending:
                newcomers.append((batch.theory, scored))
            elif batch.theory in self.problem.exact:
                best = self.problem.goal_value(scored.fitness, restart.task).argmin()
                newcomers.append((batch.theory, scored[best : best + 1]))
            self._restarts[batch.theory].tell(restart, scored)
        return newcomers

    def _exhausted(self, theory: str) -> bool:
        size = self.problem.spaces[theory].size
        if size == 1 or theory not in self.problem.exact:
            return size == 1
        return size < math.inf and len(self._tried(theory)) >= size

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
        """For a noisy theory, go by the refinement's centres: they were not picked for luck."""
        models = self.population[theory]
        centres = self._centres(theory)
        if theory not in self.problem.exact and len(centres) >= len(self.problem.goals):
            models = self.evaluator.history.find(theory, centres)
        return np.asarray(models.fitness.min(axis=0))

    def attempts(self, theory: str) -> dict[str, list[int]]:
        return dict(self._restarts[theory].ends) if self._restarts else {}

    def favourites(self, theory: str) -> list[int]:
        champions = self.population[theory].ids[self._champions(self.population[theory])]
        return [*champions.tolist(), *self._centres(theory)]

    def _centres(self, theory: str) -> list[int]:
        return self._refinements[theory].centres() if self._refinements else []

    def save(self) -> Json:
        return {
            **super().save(),
            "refinements": {theory: each.save() for theory, each in self._refinements.items()},
            "restarts": {theory: each.save() for theory, each in self._restarts.items()},
        }

    def restore(self, state: Json) -> None:
        super().restore(state)
        for theory, saved in state["refinements"].items():
            self._refinements[theory].restore(saved)
        for theory, saved in state["restarts"].items():
            self._restarts[theory].restore(saved)
