"""Searches for a design with the usual optimiser, archive and workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import attrs
import numpy as np

from chrest_sim.optimiser.algorithms.ndsga import Ndsga
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.driver import Driver, Standing
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.planning.designs import Roles
from chrest_sim.studies.planning.mimicry import Judge
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand

DESIGN, GOAL = "design", "participants"
ALGORITHM = Ndsga(population=24, bias=False, refine=False)
FINALISTS = 8


@attrs.frozen(eq=False)
class Panel:
    """Shares out designs to be judged, and judges none twice."""

    judge: Judge
    laboratory: Executor
    _known: dict[Roles, float] = attrs.field(factory=dict, init=False)

    def scores(self, designs: Sequence[Roles]) -> list[float]:
        new = [each for each in dict.fromkeys(designs) if each not in self._known]
        count = min(2 * self.laboratory.workers, len(new))
        parts, classes = [new[first::count] for first in range(count)], self.judge.duel.study.parts
        found = self.laboratory.run([Errand(partial(self.judge.scores, p), classes) for p in parts])
        for part, scores in zip(parts, found, strict=True):
            self._known.update(zip(part, scores, strict=True))
        return [self._known[each] for each in designs]


def finalists(
    panel: Panel, archive: Archive, generations: int, advanced: Callable[[Standing], None]
) -> list[Roles]:
    """Carry on from where the archive has got to, and return the best designs so far."""
    blueprint = panel.judge.blueprint

    def score(batches: Sequence[Batch]) -> Iterator[Scores]:
        for batch in batches:
            fitness = np.array(panel.scores(list(map(blueprint.roles_at, batch.points))))[:, None]
            yield Scores(fitness, 0 * fitness)

    problem = Problem({DESIGN: blueprint.space}, (GOAL,), np.ones(1), score, frozenset([DESIGN]))
    driver = Driver(ALGORITHM, problem, archive)
    for standing in driver.run(generations):
        advanced(standing)
    tried = driver.history.of(DESIGN)
    ranked = map(blueprint.roles_at, tried.points[np.argsort(tried.fitness[:, 0], kind="stable")])
    return list(dict.fromkeys(ranked))[:FINALISTS]
