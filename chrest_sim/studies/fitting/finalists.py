"""Scores a search's most promising models on a fresh cohort, to pick the best of them."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.driver import Standing
from chrest_sim.optimiser.problem import Problem
from chrest_sim.optimiser.search import History, Scored
from chrest_sim.studies.fitting.preflight import raise_failure
from chrest_sim.studies.scoring.scorer import Scorer

FINALISTS_PER_GOAL = 8
FINALISTS_FROM_POPULATION = 50


@attrs.frozen(eq=False)
class Picking:
    """A theory's finalists on the picking cohort. ``early`` marks those of the first half.

    ``ends`` holds, by goal, the row at which each independent attempt ended.
    """

    finalists: Scored
    se: Floats
    values: Floats
    early: Bools
    ends: dict[str, Ints]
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


@attrs.frozen(eq=False)
class Picker:
    """Picks from a search at any stage of it, and scores no model twice."""

    scorer: Scorer
    archive: Archive
    history: History
    _scored: dict[int, tuple[Floats, Floats]] = attrs.field(factory=dict, init=False)

    def glance(self, theory: str, standing: Standing) -> Picking:
        """Pick among the fewest models that can show a search to be unfinished."""
        favourites = self.archive.members(standing.generation)[1][theory]
        champions = favourites[: len(self.scorer.problem.goals)]
        return self._pick(theory, standing, champions, standing.evaluations)

    def pick(self, theory: str, standing: Standing) -> Picking:
        """What the search favoured halfway is scored too, to show what the second half added."""
        problem, halfway = self.scorer.problem, max(standing.generation // 2, 1)
        models, last_early = self.history.of(theory), self.archive.standing(halfway)["evaluations"]
        population, favourites = self.archive.members(standing.generation)
        ids = [*favourites[theory], *population[theory][:FINALISTS_FROM_POPULATION]]
        ids += _nominees(problem, models, 1 if theory in problem.exact else FINALISTS_PER_GOAL)
        early = [] if theory in problem.exact else self.archive.members(halfway)[1][theory]
        ids += early or _nominees(problem, models[models.ids <= last_early], 1)
        return self._pick(theory, standing, ids, last_early)

    def _pick(
        self, theory: str, standing: Standing, ids: Iterable[int], last_early: int
    ) -> Picking:
        attempts = standing.attempts[theory]
        named = self.history.find(theory, sorted(set(ids).union(*attempts.values())))
        named = named[named.succeeded]
        _, first, alike = np.unique(named.points, axis=0, return_index=True, return_inverse=True)
        chosen = named[np.sort(first)]
        rows = np.sort(first).searchsorted(first[alike.ravel()])
        fitness, se = self._assess(theory, chosen)
        return Picking(
            attrs.evolve(chosen, fitness=fitness),
            se,
            self.scorer.problem.goal_values(fitness),
            chosen.ids <= last_early,
            {goal: rows[named.ids.searchsorted(ends)] for goal, ends in attempts.items()},
            chosen.fitness,
        )

    def _assess(self, theory: str, models: Scored) -> Sequence[Floats]:
        scorer = self.scorer
        cohort = Cohort(SELECTION_COHORT, scorer.fresh_participants(theory))
        if new := models[~np.isin(models.ids, list(self._scored))]:
            finalists = scorer.models(theory, new.points)
            scorer.rehearse(finalists[:1])
            found = scorer.assess(finalists, cohort, cells=0)
            whole = np.isfinite(found.fitness).all(axis=1, keepdims=True)
            scores = zip(np.where(whole, found.fitness, np.inf), found.se, strict=True)
            self._scored.update(zip(new.ids.tolist(), scores, strict=True))
        both = np.array([self._scored[each] for each in models.ids.tolist()])
        if not models or not np.isfinite(both[:, 0]).any():
            raise_failure(scorer, theory, (models or self.history.of(theory)).points[:1], cohort)
        return both[:, 0], both[:, 1]
