"""Scores what an algorithm asks for, and sees that all of it is recorded."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.engine.draws import Cohort
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.history import History, Scored
from chrest_sim.optimiser.problem import Batch, Problem

NOT_FINITE = "a fitness was not a finite number"


@attrs.frozen(eq=False)
class Request:
    """Points to score. ``origin`` says how they came about, such as "bred"."""

    theory: str
    points: Floats
    cohort: Cohort
    origin: str


@attrs.frozen(eq=False)
class Answered:
    """A request with its scores and, for each model that failed, the reason."""

    request: Request
    scored: Scored
    failures: list[str | None]


@attrs.define
class Evaluator:
    """The only way in which an algorithm gets a score."""

    problem: Problem
    history: History
    unsaved: list[Answered] = attrs.field(factory=list)

    def evaluate(self, requests: Sequence[Request], *, less_noise: bool = False) -> list[Scored]:
        """Score each request. ``less_noise`` subtracts the estimated sampling variance."""
        merged: dict[tuple[str, Cohort], list[int]] = {}
        for index, request in enumerate(requests):
            merged.setdefault((request.theory, request.cohort), []).append(index)
        batches = [
            Batch(theory, np.concatenate([requests[index].points for index in indices]), cohort)
            for (theory, cohort), indices in merged.items()
        ]
        results: dict[int, Scored] = {}
        for indices, scores in zip(merged.values(), self.problem.score(batches), strict=True):
            fitness = scores.fitness - scores.sampling_excess * less_noise
            fitness[~np.isfinite(fitness).all(axis=1)] = np.inf
            reasons = scores.reasons or [None] * len(fitness)
            for index in indices:
                count = len(requests[index].points)
                results[index] = self._record(requests[index], fitness[:count], reasons[:count])
                fitness, reasons = fitness[count:], reasons[count:]
        return [results[index] for index in range(len(requests))]

    def _record(self, request: Request, fitness: Floats, reasons: Sequence[str | None]) -> Scored:
        ids = len(self.history) + 1 + np.arange(len(fitness))
        scored = Scored(ids, request.points, fitness, np.full(len(ids), request.cohort.size))
        self.history.add(request.theory, scored)
        pairs = zip(scored.succeeded.tolist(), reasons, strict=True)
        failures = [None if succeeded else reason or NOT_FINITE for succeeded, reason in pairs]
        self.unsaved.append(Answered(request, scored, failures))
        return scored
