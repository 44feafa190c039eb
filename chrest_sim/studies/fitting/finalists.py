"""Selects each theory's best models on a fresh sample, most of which only the best few meet."""

from collections.abc import Iterable

import attrs
import numpy as np

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.problem import Problem
from chrest_sim.optimiser.search import History, Scored, Standing
from chrest_sim.studies.fitting.preflight import raise_failure
from chrest_sim.studies.results.snapshot import populations_in
from chrest_sim.studies.scoring.scorer import Scorer

FINALISTS_PER_GOAL = 8
FINALISTS_FROM_POPULATION = 50
HEAT_SHARE, SMALLEST_HEAT = 8, 100
"""All finalists first meet one in so many of the participants, if those are enough."""
HEAT_ERRORS, QUALIFYING = 3, 3
"""A goal's best few go on, and the ends of its restarts, unless they trail by so many errors."""


@attrs.frozen(eq=False)
class Shortlist:
    """A theory's finalists on the selection sample. ``early`` marks those of the first half.

    ``values`` and their errors are [model, goal]. One that is not ``final`` is of a part of the
    sample. ``ends`` holds, by goal, the row at which each restart ended.
    """

    finalists: Scored
    values: Floats
    se: Floats
    final: Bools
    early: Bools
    ends: dict[str, Ints]
    search_fitness: Floats

    @property
    def rows(self) -> Ints:
        """Each goal's best. That of a task which the theory skips means nothing."""
        return np.asarray(np.where(self.final, self.values, np.inf).argmin(axis=0))


def _nominees(problem: Problem, theory: str, models: Scored, per_goal: int) -> list[int]:
    """Each goal's best scores, at each size of cohort."""
    ids, sizes = [], np.unique(models.participants)
    for size in sizes:
        peers = models[models.participants == size]
        values = problem.goal_values(theory, peers.fitness)
        order = np.argsort(values, axis=0, kind="stable")[: -(-per_goal // len(sizes))]
        ids += peers.ids[order[np.take_along_axis(values, order, axis=0) < np.inf]].tolist()
    return ids


@attrs.frozen(eq=False)
class Selector:
    """Selects from a search at any stage of it, and scores no model twice."""

    scorer: Scorer
    archive: Archive
    history: History
    _scored: dict[tuple[int, int, int], Floats] = attrs.field(factory=dict, alias="scored")

    @property
    def judged(self) -> list[str]:
        """The tasks whose verdicts rest on the search. It only starts a population's fit."""
        populations = populations_in(self.archive.header)
        return [task for task in self.scorer.problem.tasks if task not in populations]

    def at(self, standing: Standing) -> "Selector":
        """Return a selector with the ranges that the search then had."""
        spaces = standing.spaces(self.archive.header.spaces)
        return attrs.evolve(self, scorer=self.scorer.with_spaces(spaces))

    def champions(self, theory: str, standing: Standing) -> Shortlist:
        """Score the fewest models that can show a search to be unfinished."""
        problem = self.scorer.problem
        favourites = self.archive.members(standing.generation)[1][theory]
        champions = favourites[: len(problem.goals_of(theory))] or _nominees(
            problem, theory, self.history.of(theory), 1
        )
        return self._shortlist(theory, standing, champions, standing.evaluations)

    def shortlist(self, theory: str, standing: Standing) -> Shortlist:
        """What the search favoured halfway is scored too, to show what the second half added."""
        problem, halfway = self.scorer.problem, max(standing.generation // 2, 1)
        models, last_early = self.history.of(theory), self.archive.standing(halfway).evaluations
        population, favourites = self.archive.members(standing.generation)
        ids = [*favourites[theory], *population[theory][:FINALISTS_FROM_POPULATION]]
        is_deterministic = theory in problem.deterministic
        ids += _nominees(problem, theory, models, 1 if is_deterministic else FINALISTS_PER_GOAL)
        early = [] if is_deterministic else self.archive.members(halfway)[1][theory]
        ids += early or _nominees(problem, theory, models[models.ids <= last_early], 1)
        return self._shortlist(theory, standing, ids, last_early)

    def _shortlist(
        self, theory: str, standing: Standing, ids: Iterable[int], last_early: int
    ) -> Shortlist:
        problem, restarts = self.scorer.problem, standing.attempts[theory]
        named = self.history.find(theory, sorted(set(ids).union(*restarts.values())))
        named = named[named.succeeded]
        _, first, alike = np.unique(named.points, axis=0, return_index=True, return_inverse=True)
        chosen = named[np.sort(first)]
        rows = np.sort(first).searchsorted(first[alike.ravel()])
        ends: dict[str, Ints] = {
            goal: rows[named.ids.searchsorted(own)] for goal, own in restarts.items()
        }
        # A model is scored on those tasks on which the search scored it, at any time.
        searched = np.full(chosen.fitness.shape, np.nan)
        for row, fitness in zip(rows[::-1], named.fitness[::-1], strict=True):
            searched[row] = np.where(np.isnan(fitness), searched[row], fitness)
        early, wanted = chosen.ids <= last_early, ~np.isnan(searched)
        size, scores = self.scorer.fresh_participants(theory), np.full((2, *wanted.shape), np.nan)
        if theory not in problem.deterministic and size // HEAT_SHARE >= SMALLEST_HEAT:
            scores = self._evaluate(theory, chosen, wanted, size // HEAT_SHARE)
            wanted = self._qualified(theory, scores, ends, early)
        fitness, se = np.where(wanted, self._evaluate(theory, chosen, wanted, size), scores)
        fitness[np.isinf(fitness).any(axis=1)] = np.inf
        values = problem.goal_values(theory, fitness)
        final = problem.goal_values(theory, np.where(wanted, fitness, np.nan)) < np.inf
        if final.any(axis=0).sum() < len(problem.goals_of(theory)):
            points = (chosen or self.history.of(theory)).points[:1]
            raise_failure(self.scorer, theory, points, Cohort(SELECTION_COHORT, size))
        errors = problem.goal_errors(theory, se)
        finalists = attrs.evolve(chosen, fitness=fitness)
        return Shortlist(finalists, values, errors, final, early, ends, searched)

    def _qualified(self, theory: str, scores: Floats, ends: dict[str, Ints], early: Bools) -> Bools:
        """Take the scores on a part of the sample, and mark each [model, task] that goes on."""
        problem, wanted = self.scorer.problem, np.zeros(scores.shape[1:], bool)
        by_goal = problem.goal_values(theory, scores[0]).T, problem.goal_errors(theory, scores[1]).T
        for goal, values, se in zip(problem.goals, *by_goal, strict=True):
            if not len(order := np.argsort(values, kind="stable")[: (values < np.inf).sum()]):
                continue
            least = values[order[0]]
            margins = HEAT_ERRORS * np.hypot(se, se[order[0]]) + problem.tolerance(goal, least)
            rows = [*order[:QUALIFYING], *order[early[order]][:1], *ends.get(goal, ())]
            close = [row for row in rows if values[row] <= least + margins[row]]
            wanted[np.ix_(close, problem.scored_for(theory, goal))] = True
        return wanted

    def _evaluate(self, theory: str, models: Scored, wanted: Bools, size: int) -> Floats:
        """Return the fitness and its error, each as [model, task], and NaN where not wanted."""
        scorer, known, new = self.scorer, self._scored, dict[tuple[int, ...], list[int]]()
        ids = models.ids.tolist()
        for row, own in enumerate(wanted):
            unknown = (t for t in np.flatnonzero(own).tolist() if (ids[row], size, t) not in known)
            new.setdefault(tuple(unknown), []).append(row)
        new.pop((), None)
        parts = {tasks: scorer.models(theory, models.points[rows]) for tasks, rows in new.items()}
        for some in list(parts.values())[:1]:
            scorer.rehearse(some[:1])
        found = scorer.evaluate_each(parts, Cohort(SELECTION_COHORT, size), "errors")
        for (tasks, rows), each in zip(new.items(), found, strict=True):
            both = np.stack([np.where(np.isfinite(each.fitness), each.fitness, np.inf), each.se], 2)
            for row, own in zip(rows, both, strict=True):
                known.update(zip(((ids[row], size, task) for task in tasks), own, strict=True))
        scores = np.full((2, *wanted.shape), np.nan)
        for row, task in np.argwhere(wanted).tolist():
            scores[:, row, task] = known[ids[row], size, task]
        return scores
