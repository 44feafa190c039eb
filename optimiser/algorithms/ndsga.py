"""The default search: NDSGA made elitist, with each goal's best model refined by CMA-ES."""

from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.errors import counts
from chrest_sim.core.limits import MAX_PARTICIPANTS
from chrest_sim.core.references import DEB_2002, HANSEN_2016, LANE_GOBET_2005
from chrest_sim.core.types import Floats, Ints, Json
from chrest_sim.optimiser.dominance import crowding_distances, pooled_ranks
from chrest_sim.optimiser.evaluator import Evaluator, Request
from chrest_sim.optimiser.evolution import Evolution, NonDominatedSorting
from chrest_sim.optimiser.history import Scored
from chrest_sim.optimiser.refinement import Refinement
from chrest_sim.optimiser.variation import cross


@attrs.frozen(kw_only=True)
class Ndsga(NonDominatedSorting):
    """NDSGA with elitism, and refinement by CMA-ES on larger cohorts."""

    name: ClassVar[str] = "ndsga"
    references: ClassVar[tuple[str, ...]] = (
        LANE_GOBET_2005,
        DEB_2002,
        HANSEN_2016,
    )

    refine: bool = True
    refine_participants: int = attrs.field(default=1_000, validator=counts(2, MAX_PARTICIPANTS))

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
        self._refinements = {
            theory: Refinement(theory, self.problem, evaluator.history)
            for theory in (self.problem.spaces if settings.refine else ())
        }

    def offspring(self, parents: Scored, ranks: Ints, rng: np.random.Generator) -> Floats:
        return cross(parents.points, ranks, len(parents), rng)

    def step(self, generation: int, rng: np.random.Generator) -> None:
        bred = self.breed(generation, rng)
        # A noisy champion may owe its place to luck, so it faces each new cohort again.
        champions = {
            theory: self._champions(models)
            for theory, models in self.population.items()
            if theory not in self.problem.exact
        }
        again = [
            Request(theory, self.population[theory].points[rows], self.cohort(generation), "again")
            for theory, rows in champions.items()
        ]
        large = Cohort(2 * generation, self._refine_participants)
        proposals = [
            (refiner, Request(theory, refiner.ask(), large, f"refined for {refiner.goal}"))
            for theory, refinement in self._refinements.items()
            for refiner in refinement.due(generation, self.population.get(theory), rng)
        ]
        requests = [*bred, *again, *(request for _, request in proposals)]
        results = iter(self.evaluator.evaluate(requests, less_noise=True))

        pools = {request.theory: [next(results)] for request in bred}
        for theory, rows in champions.items():
            self.population[theory] = self.population[theory].averaged_with(rows, next(results))
        for (refiner, request), scored in zip(proposals, results, strict=True):
            refiner.tell(generation, scored)
            pools[request.theory].append(scored[refiner.best_rows(scored)])
        for theory, parents in self.population.items():
            pools[theory].insert(0, parents)
        contenders = {theory: Scored.join(parts) for theory, parts in pools.items()}
        self.population = {
            theory: self._survivors(contenders[theory], ranks)
            for theory, ranks in pooled_ranks(contenders).items()
        }

    def _champions(self, models: Scored) -> Ints:
        return np.unique(self.problem.goal_values(models.fitness).argmin(axis=0))

    def _survivors(self, models: Scored, ranks: Ints) -> Scored:
        """Keep each goal's best, even if another theory dominates it; then go by rank and room."""
        ranks = ranks.copy()
        ranks[self._champions(models)] = -1
        order = np.lexsort((-crowding_distances(models.fitness), ranks))
        return models[order[: self.settings.population]]

    def best_so_far(self, theory: str) -> Floats:
        """For a noisy theory, go by the refinement's centres: they were not picked for luck."""
        models = self.population[theory]
        centres = self._centres(theory)
        if theory not in self.problem.exact and len(centres) >= len(self.problem.goals):
            models = self.evaluator.history.find(theory, centres)
        return np.asarray(models.fitness.min(axis=0))

    def favourites(self, theory: str) -> list[int]:
        champions = self.population[theory].ids[self._champions(self.population[theory])]
        return [*champions.tolist(), *self._centres(theory)]

    def _centres(self, theory: str) -> list[int]:
        return self._refinements[theory].centres() if self._refinements else []

    def save(self) -> Json:
        return {
            **super().save(),
            "refinements": {theory: each.save() for theory, each in self._refinements.items()},
        }

    def restore(self, state: Json) -> None:
        super().restore(state)
        for theory, saved in state["refinements"].items():
            self._refinements[theory].restore(saved)
