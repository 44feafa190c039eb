"""Divides simulations into jobs, with results that do not depend on how many workers do them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import attrs
import numpy as np

from chrest_sim.core.engine.draws import Cohort
from chrest_sim.core.errors import require_count
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.limits import MAX_SEED
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Ints
from chrest_sim.studies.parallel.jobs import Job, Outcome
from chrest_sim.studies.parallel.workers import Cluster, LocalWorkers, Scheduler, Workers
from chrest_sim.studies.simulation.tallies import group_bounds
from chrest_sim.tasks.measure import Measure

# This bounds a worker's memory, and keeps its arrays in the processor's cache.
TRIALS_AT_ONCE = 100_000
# Fewer of a kernel's trials than this are done sooner than they are handed to a second worker.
WORTH_SHARING = 200_000
# Object models differ in speed, so small jobs keep the workers equally busy.
JOBS_PER_WORKER = 12


@attrs.frozen(eq=False)
class Simulation:
    """Models of one theory, each to be run on the same cohort in one condition.

    Participants are tallied in groups or, if ``individually``, each in a group of their own. The
    last two settings are those of a :class:`Job`.
    """

    models: Sequence[Model]
    experiment: Experiment
    condition: int
    cohort: Cohort
    measures: tuple[Measure, ...]
    individually: bool = False
    answers_only: bool = False
    tolerant: bool = False

    @property
    def bounds(self) -> Ints:
        size = self.cohort.size
        return np.arange(size + 1) if self.individually else group_bounds(size)

    @property
    def trials_each(self) -> int:
        return self.cohort.size * self.experiment.conditions[self.condition].trials

    @property
    def has_kernel(self) -> bool:
        return self.models[0].kernel(self.experiment.conditions[self.condition].design) is not None

    @property
    def setting(self) -> object:
        """Equal for simulations that differ only in their models."""
        return id(self.experiment), *attrs.astuple(self, recurse=False)[2:]

    def blank(self) -> Outcome:
        condition = self.experiment.conditions[self.condition]
        return Outcome.blank(len(self.models), len(self.bounds) - 1, self.measures, condition)


@attrs.frozen(eq=False)
class _Piece:
    """A job, and where its outcomes belong: each set's simulation and rows, and the groups."""

    job: Job
    places: list[tuple[Simulation, slice]]
    groups: slice


class Laboratory:
    """A seed, and workers here or on a Dask cluster. Use it in a ``with`` block."""

    def __init__(self, seed: int, workers: int | None = None, scheduler: Scheduler = None) -> None:
        require_count("seed", seed, 0, MAX_SEED)
        self.seed = seed
        self._workers: Workers = LocalWorkers(workers) if scheduler is None else Cluster(scheduler)
        # Having once freed a block this large, glibc keeps smaller ones for reuse. Otherwise it
        # returns each job's arrays to the system, and a tenth of a search goes on page faults.
        np.empty(30_000_000, dtype=np.uint8)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._workers.close()

    def run(self, simulations: Sequence[Simulation]) -> list[Outcome]:
        workers, plain = self._workers.count(), list[Simulation]()
        # Simulations that meet the same participants share the work of laying out their trials.
        alike: dict[object, list[Simulation]] = {}
        for each in simulations:
            (alike.setdefault(each.setting, []) if each.has_kernel else plain).append(each)
        fast = [piece for each in alike.values() for piece in self._for_kernels(each, workers)]
        total = sum(each.trials_each * len(each.models) for each in plain)
        size = min(-(-total // (workers * JOBS_PER_WORKER)), TRIALS_AT_ONCE)
        slow = [piece for each in plain for piece in self._for_object_models(each, size)]
        done = self._workers.run([piece.job for piece in fast], [piece.job for piece in slow])
        outcomes = {each: each.blank() for each in simulations}
        for piece, parts in zip(fast + slow, done, strict=True):
            for (simulation, rows), part in zip(piece.places, parts, strict=True):
                outcomes[simulation].fill(part, rows, piece.groups)
        return list(outcomes.values())

    def _for_kernels(self, together: list[Simulation], workers: int) -> Iterator[_Piece]:
        trials = together[0].trials_each
        size = trials * sum(len(each.models) for each in together)
        parts = max(-(-trials // TRIALS_AT_ONCE), min(workers, size // WORTH_SHARING))
        return self._pieces([(each, slice(0, len(each.models))) for each in together], parts)

    def _for_object_models(self, simulation: Simulation, size: int) -> Iterator[_Piece]:
        step, parts = max(size // simulation.trials_each, 1), -(-simulation.trials_each // size)
        for first in range(0, len(simulation.models), step):
            yield from self._pieces([(simulation, slice(first, first + step))], parts)

    def _pieces(self, places: list[tuple[Simulation, slice]], parts: int) -> Iterator[_Piece]:
        """Split a cohort into runs of whole groups."""
        first, bounds = places[0][0], places[0][0].bounds
        parts = min(parts, len(bounds) - 1)
        for start, stop in pairwise((np.arange(parts + 1) * (len(bounds) - 1) // parts).tolist()):
            job = Job(
                [simulation.models[rows] for simulation, rows in places],
                first.experiment.only(first.condition),
                self.seed,
                first.cohort.id,
                bounds[start : stop + 1],
                first.measures,
                first.answers_only,
                first.tolerant,
            )
            yield _Piece(job, places, slice(start, stop))
