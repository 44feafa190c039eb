"""Scores a search's most promising models on a fresh cohort, to pick the best of them."""

import attrs
import numpy as np

from chrest_sim.core.draws import PICKING_COHORT, Cohort
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.archive import Archive
from chrest_sim.optimiser.history import History, Scored
from chrest_sim.optimiser.problem import Problem
from chrest_sim.studies.probing import raise_failure
from chrest_sim.studies.rival import Rival
from chrest_sim.studies.scoring import Scorer

FINALISTS_PER_GOAL = 8
FINALISTS_FROM_POPULATION = 50


@attrs.frozen(eq=False)
class Picking:
    """A theory's finalists on the picking cohort. ``early`` marks those of the first half."""

    finalists: Scored
    se: Floats
    values: Floats
    early: Bools
    search_fitness: Floats

    @property
    def rows(self) -> Ints:
        """Each goal's best."""
        return np.asarray(self.values.argmin(axis=0))


def _nominees(problem: Problem, models: Scored, per_goal: int) -> list[int]:
    """Each goal's best scores, at each size of cohort."""
    ids, sizes = [], np.unique(models.participants)
    for size in sizes:
        peers = models[models.participants == size]
        order = np.argsort(problem.goal_values(peers.fitness), axis=0, kind="stable")
        ids += peers.ids[order[: -(-per_goal // len(sizes))]].ravel().tolist()
    return ids


def pick(
    scorer: Scorer, rival: Rival, archive: Archive, history: History, generation: int
) -> Picking:
    """What the search favoured halfway is scored too, to show what the second half added."""
    name, problem, halfway = rival.name, scorer.problem, max(generation // 2, 1)
    models, last_early = history.of(name), archive.standing(halfway)["evaluations"]
    population, favourites = archive.members(generation)
    ids = [*favourites[name], *population[name][:FINALISTS_FROM_POPULATION]]
    ids += _nominees(problem, models, 1 if name in problem.exact else FINALISTS_PER_GOAL)
    early = [] if name in problem.exact else archive.members(halfway)[1][name]
    ids += early or _nominees(problem, models[models.ids <= last_early], 1)
    chosen = history.find(name, sorted(set(ids)))
    chosen = chosen[chosen.succeeded]
    chosen = chosen[np.sort(np.unique(chosen.points, axis=0, return_index=True)[1])]
    fitness = se = chosen.fitness
    cohort = Cohort(PICKING_COHORT, scorer.fresh_participants(rival.name))
    if len(chosen):
        picked = scorer.assess(scorer.models(name, chosen.points), cohort)
        fitness, se = picked.fitness, picked.se
    fitness = np.where(np.isfinite(fitness).all(axis=1, keepdims=True), fitness, np.inf)
    if not np.isfinite(fitness).any():
        raise_failure(scorer, name, (chosen or models).points[:1], cohort)
    finalists = attrs.evolve(chosen, fitness=fitness)
    return Picking(
        finalists, se, problem.goal_values(fitness), chosen.ids <= last_early, chosen.fitness
    )
