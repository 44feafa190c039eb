"""Scores what an algorithm asks for, and sees that all of it is recorded."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.history import History, Scored
from chrest_sim.optimiser.problem import Batch, Problem

NOT_FINITE = "a fitness was not a finite number"


@attrs.define
class Evaluator:
    """The only way in which an algorithm gets a score.

    ``unsaved`` holds each batch with its scores, and the reasons for any failures by row.
    """

    problem: Problem
    history: History
    unsaved: list[tuple[Batch, Scored, dict[int, str]]] = attrs.field(factory=list)

    def evaluate(self, batches: Sequence[Batch], *, less_noise: bool = False) -> Iterator[Scored]:
        """Begin to score the batches. They are waited for, and recorded, when the first is read.

        ``less_noise`` subtracts the estimated sampling variance.
        """
        alike: dict[tuple[str, Cohort], list[Batch]] = {}
        for batch in batches:
            alike.setdefault((batch.theory, batch.cohort), []).append(batch)
        merged = [
            Batch(theory, np.concatenate([batch.points for batch in each]), cohort)
            for (theory, cohort), each in alike.items()
        ]
        begun = self.problem.score(merged)

        def recorded() -> Iterator[Scored]:
            results = {}
            for each, scores in zip(alike.values(), begun, strict=True):
                fitness, first = scores.fitness - scores.sampling_excess * less_noise, 0
                fitness[~np.isfinite(fitness).all(axis=1)] = np.inf
                for batch in each:
                    own = fitness[first : first + len(batch.points)]
                    failed = np.flatnonzero(own[:, 0] == np.inf).tolist()
                    reasons = {row: scores.reasons.get(first + row, NOT_FINITE) for row in failed}
                    results[batch], first = self._record(batch, own, reasons), first + len(own)
            yield from map(results.__getitem__, batches)

        return recorded()

    def _record(self, batch: Batch, fitness: Floats, reasons: dict[int, str]) -> Scored:
        ids = len(self.history) + 1 + np.arange(len(fitness))
        scored = Scored(ids, batch.points, fitness, np.full(len(ids), batch.cohort.size))
        self.history.add(batch.theory, scored)
        self.unsaved.append((batch, scored, reasons))
        return scored
