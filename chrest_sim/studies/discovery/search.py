"""Evolves theories by NDSGA, on their likelihood with shared parameters and their size.

Each child's parameters are fitted before it is scored, so the archive holds fitted theories.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.types import Floats, Ints
from chrest_sim.optimiser.evolution.ndsga import ElitistSearch, Ndsga
from chrest_sim.optimiser.evolution.operators import cross, mutate, ranks
from chrest_sim.optimiser.local.descent import Running, Steps, together
from chrest_sim.optimiser.local.marquardt import Descent, SmoothObjective, Stage
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.optimiser.search import History, Scored
from chrest_sim.studies.discovery.mechanisms import (
    CLASSICS,
    MECHANISMS,
    REPRESENTATIONS,
    Structure,
    in_order,
)
from chrest_sim.studies.discovery.theory_space import TheorySpace
from chrest_sim.studies.populations.comparing import error_of_sum
from chrest_sim.studies.results.discoveries import FOUND
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task

SIZE = "parameters"
POPULATION, MOST_NEIGHBOURS, RANDOM_AT_FIRST = 20, 14, 4
FEWEST_GENERATIONS, MOST_GENERATIONS = 4, 12
FOR_A_CHILD, FOR_A_FINALIST = Stage(1, 2, 5), Stage(0.1, 2, 20)
NEAREST_STARTS, RANDOM_STARTS = 3, 3
CHANGES_MEANINGS = {*REPRESENTATIONS, "delta_rule", "ratio_rule"}
"""Values that suit a theory are a poor start for one that differs in these."""


class SharedFits:
    """Fits theories to a task's people as if they were all alike."""

    def __init__(self, theories: TheorySpace, task: Task, executor: Executor) -> None:
        self.theories, self.task = theories, task
        self._scorer = Scorer(theories.study(task), executor)

    def rows(self, points: Floats) -> Floats:
        """Return each model's −ln L, followed by its probability of each response."""
        models = self._scorer.models(FOUND, points)
        found = self._scorer.evaluate(models, Cohort(0, 1), detail="both")
        return np.column_stack([np.fmin(found.fitness, np.inf), found.predictions[0]])

    def fitted(self, starts: Sequence[Floats], stage: Stage) -> Floats:
        """Take some starts for each theory, and fit all the theories side by side."""
        running = Running(together([self._descent(n, own, stage) for n, own in enumerate(starts)]))
        while not running.is_over:
            running.tell(self.rows(running.points))
        return np.array([point for _, point in sorted(running.result, key=lambda end: end[0])])

    def _descent(self, number: int, starts: Floats, stage: Stage) -> Steps[tuple[int, Floats]]:
        space = self.theories.pinned(self.theories.structure_at(starts[0]))
        smooth = self._scorer.problem.smooth[FOUND, self.task.name]
        objective = SmoothObjective(space, True, lambda value: 1.0, (1, 1), [smooth], [1.0])
        point, _ = yield from Descent(objective, size=1).down(starts, stage)
        return number, point

    def starts(self, structure: Structure, known: Scored, rng: np.random.Generator) -> Floats:
        """Return the defaults, the values of the most similar theories, and random ones."""
        theories = self.theories
        differences = (theories.structure_at(each) ^ structure for each in known.points)
        distances = [len(each) + 3 * len(each & CHANGES_MEANINGS) for each in differences]
        nearest = known.points[
            np.lexsort((known.fitness[:, 0], np.array(distances)))[:NEAREST_STARTS]
        ]
        drawn = theories.space.sample(RANDOM_STARTS, rng)
        return np.array(
            [theories.point(structure, like) for like in (None, *nearest)]
            + [theories.with_values(structure, each) for each in drawn]
        )

    @cached_property
    def problem(self) -> Problem:
        def score(batches: Sequence[Batch]) -> Iterator[Scores]:
            for batch in batches:
                fitness = self._with_sizes(batch.points, self.rows(batch.points))
                yield Scores(fitness, np.zeros(fitness.shape))

        spaces, tasks = {FOUND: self.theories.space}, (self.task.name, SIZE)
        return Problem(spaces, tasks, np.ones(2), score, frozenset(spaces))

    def _with_sizes(self, points: Floats, rows: Floats) -> Floats:
        """Return each model's −ln L and its number of parameters."""
        sizes = [self.theories.size_of(self.theories.structure_at(each)) for each in points]
        return np.column_stack([rows[:, 0], sizes])

    def penalised(self, fitness: Floats) -> Floats:
        """Turn −ln L and the number of parameters into half the BIC."""
        return np.asarray(fitness @ [1, math.log(self.task.observed.sum()) / 2])

    def best_of(self, known: Scored) -> Structure:
        return self.theories.structure_at(known.points[self.penalised(known.fitness).argmin()])

    def untried_neighbours(self, known: Scored) -> list[Structure]:
        """Return those of the best theory."""
        tried = set(map(self.theories.structure_at, known.points))
        near = self.theories.menu.neighbours(self.best_of(known))
        return [each for each in dict.fromkeys(near) if each not in tried]

    def is_finished(self, known: Scored, generation: int) -> bool:
        is_settled = generation >= FEWEST_GENERATIONS and not self.untried_neighbours(known)
        return is_settled or generation >= MOST_GENERATIONS

    def front(self, known: Scored) -> Floats:
        """Fit the non-dominated theories thoroughly, and return them from the smallest up."""
        best = known[ranks(known.fitness) == 0]
        points = best.points[np.argsort(best.fitness[:, 1], kind="stable")]
        return self.fitted(list(points[:, None]), FOR_A_FINALIST)

    def chosen(self, front: Floats) -> Floats:
        """Return the smallest theory whose BIC is within a standard error of the best."""
        rows = self.rows(front)
        values, sample = self.penalised(self._with_sizes(front, rows)), self.task.sample
        assert sample is not None and sample.owners is not None
        logs = np.log(np.maximum(rows[:, 1:], 1e-300)) * self.task.observed
        people = np.array([np.bincount(sample.owners, each) for each in logs])
        errors = [error_of_sum(each - people[values.argmin()]) for each in people]
        return np.asarray(front[np.argmax(values - values.min() <= errors)])


@attrs.frozen(kw_only=True)
class TheoryEvolution(Ndsga):
    """NDSGA, whose children are theories with fitted parameters."""

    fits: SharedFits
    population: int = POPULATION
    bias: bool = False
    refine: bool = False

    def start(self, problem: Problem, history: History) -> "TheorySearch":
        return TheorySearch(self, problem, history)


class TheorySearch(ElitistSearch):
    """Some children are bred, and the others are the untried neighbours of the best theory."""

    def __init__(self, settings: TheoryEvolution, problem: Problem, history: History) -> None:
        super().__init__(settings, problem, history)
        self._fits, self._menu = settings.fits, settings.fits.theories.menu
        kinds = self._menu.kinds.items()
        self._genome = Space(
            tuple(Gene(k, k, "choice", 0, len(v) - 1, options=v) for k, v in kinds)
        )

    def breed(
        self, theory: str, ranks: dict[str, Ints], generation: int, rng: np.random.Generator
    ) -> Batch:
        fits, known = self._fits, self.history.of(theory)
        if not ranks:
            return Batch(theory, self._founders(known, rng), self.cohort(generation), "random")
        tried = set(map(fits.theories.structure_at, known.points))
        wanted = dict.fromkeys(self._children(ranks[theory], known, rng))
        new = [each for each in wanted if each not in tried][:POPULATION]
        starts = [fits.starts(each, known, rng) for each in new]
        points = fits.fitted(starts, FOR_A_CHILD) if new else known.points[:0]
        return Batch(theory, points, self.cohort(generation), "bred")

    def _founders(self, known: Scored, rng: np.random.Generator) -> Floats:
        """Fit the classics, a plain theory of each representation, and some random ones.

        A classic that lay in a poor valley would make other theories look good, so it has restarts.
        """
        fits, legal = self._fits, self._menu.legal
        plain = (legal({name, "delta_rule"}) for name in REPRESENTATIONS)
        drawn = map(self._decoded, self._genome.sample(RANDOM_AT_FIRST, rng))
        classics = list(map(legal, CLASSICS.values()))
        wanted = dict.fromkeys((*classics, *plain, *drawn))
        starts: list[Floats] = []
        for structure in (each for each in wanted if each.intersection(REPRESENTATIONS)):
            own = fits.starts(structure, known, rng)
            if structure in classics:
                starts += [own[:1], own[1:], fits.starts(structure, known, rng)[1:]]
            else:
                starts.append(own)
        points = fits.fitted(starts, FOR_A_FINALIST)
        values, best = fits.rows(points)[:, 0], dict[Structure, int]()
        for row, structure in enumerate(map(fits.theories.structure_at, points)):
            if structure not in best or values[row] < values[best[structure]]:
                best[structure] = row
        return points[list(best.values())]

    def _children(self, ranks: Ints, known: Scored, rng: np.random.Generator) -> list[Structure]:
        near = self._fits.untried_neighbours(known)
        parents = map(self._fits.theories.structure_at, self.population[FOUND].points)
        crossed = cross(np.array(list(map(self._encoded, parents))), ranks, 10 * POPULATION, rng)
        bred = mutate(self._genome, crossed, 1.0, [None] * len(self._genome.genes), rng)
        chosen = rng.permutation(len(near))[:MOST_NEIGHBOURS]
        return [*(near[each] for each in chosen), *map(self._decoded, bred)]

    def _encoded(self, structure: Structure) -> list[float]:
        own = {MECHANISMS[name].kind: name for name in in_order(structure)}
        return [float(gene.options.index(own.get(gene.name, ""))) for gene in self._genome.genes]

    def _decoded(self, genes: Floats) -> Structure:
        return self._menu.legal(self._genome.values(genes).values())
