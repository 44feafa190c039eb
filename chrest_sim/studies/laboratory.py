"""Spreads simulations over the workers, with results that do not depend on how many there are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import Self

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.engines import run_cohort
from chrest_sim.core.errors import require_count
from chrest_sim.core.experiment import Experiment
from chrest_sim.core.limits import MAX_SEED, MAX_WORKERS
from chrest_sim.core.model import Model
from chrest_sim.core.schedule import Schedule
from chrest_sim.core.types import Ints
from chrest_sim.studies.tallies import Tally, group_bounds
from chrest_sim.tasks.measure import Measure

# These bound a worker's memory, and keep its arrays in the processor's cache.
TRIALS_AT_ONCE = 100_000
RESPONSES_AT_ONCE = 500_000
# Fewer trials than this are done sooner than they are handed to a second worker.
WORTH_SHARING = 200_000


@attrs.frozen(eq=False)
class Simulation:
    """Models of one theory, each to be run on the same cohort in one condition.

    Participants are tallied in groups or, if ``individually``, each in a group of their own.
    With ``answers_only`` the measures see the answer that was given, and not its probability.
    """

    models: Sequence[Model]
    experiment: Experiment
    condition: int
    cohort: Cohort
    measures: tuple[Measure, ...]
    individually: bool = False
    answers_only: bool = False

    @property
    def bounds(self) -> Ints:
        size = self.cohort.size
        return np.arange(size + 1) if self.individually else group_bounds(size)


Tallies = dict[Measure, Tally]


class Laboratory:
    """A seed and a pool of threads. Use it in a ``with`` block."""

    def __init__(self, seed: int, workers: int | None = None) -> None:
        if workers is None:
            workers = _available_cores()
        require_count("seed", seed, 0, MAX_SEED)
        require_count("workers", workers, 1, MAX_WORKERS)
        self.seed, self.workers = seed, workers
        self._pool = ThreadPoolExecutor(workers)
        # Having once freed a block this large, glibc keeps smaller ones for reuse. Otherwise it
        # returns each job's arrays to the system, and a tenth of a search goes on page faults.
        np.empty(30_000_000, dtype=np.uint8)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(self, simulations: Sequence[Simulation]) -> list[Tallies]:
        """Return each simulation's tally for each of its measures."""
        tallies = [_blank_tallies(simulation) for simulation in simulations]
        # Simulations that meet the same participants share the work of laying out their trials.
        alike: dict[object, list[tuple[Simulation, Tallies]]] = {}
        for each, tally in zip(simulations, tallies, strict=True):
            key = (
                id(each.experiment),
                each.condition,
                each.cohort,
                each.measures,
                each.individually,
            )
            alike.setdefault(key, []).append((each, tally))
        jobs = [job for together in alike.values() for job in self._jobs(together)]
        jobs.sort(key=lambda job: -job[0])
        for future in [self._pool.submit(work) for _, work in jobs]:
            future.result()
        return tallies

    def _jobs(
        self, together: list[tuple[Simulation, Tallies]]
    ) -> list[tuple[int, Callable[[], None]]]:
        """Split a cohort into runs of whole groups. Return each one's size and work."""
        first = together[0][0]
        bounds = first.bounds
        trials = first.cohort.size * first.experiment.conditions[first.condition].trials
        size = trials * sum(len(simulation.models) for simulation, _ in together)
        parts = max(-(-trials // TRIALS_AT_ONCE), min(self.workers, size // WORTH_SHARING))
        parts = min(parts, len(bounds) - 1)
        cuts = np.arange(parts + 1) * (len(bounds) - 1) // parts
        return [
            (size // parts, partial(self._simulate, together, range(start, stop)))
            for start, stop in pairwise(cuts.tolist())
        ]

    def _simulate(self, together: list[tuple[Simulation, Tallies]], groups: range) -> None:
        first = together[0][0]
        bounds = first.bounds[groups.start : groups.stop + 1]
        group_of = np.repeat(np.arange(groups.start, groups.stop), np.diff(bounds))
        condition = first.experiment.conditions[first.condition]

        @cache
        def schedule_for(shuffles: bool) -> Schedule:
            return Schedule(
                first.experiment,
                first.condition,
                seed=self.seed,
                cohort=first.cohort.id,
                participants=range(bounds[0], bounds[-1]),
                record={measure.phase for measure in first.measures},
                shuffles=shuffles,
            )

        order_is_open = any(phase.shuffled is None for phase in condition.phases)
        for simulation, tallies in together:
            models = simulation.models
            choices = np.array([order_is_open and model.shuffles for model in models])
            for shuffles in set(choices.tolist()):
                schedule, alike = schedule_for(shuffles), np.flatnonzero(choices == shuffles)
                step = max(1, RESPONSES_AT_ONCE // (len(group_of) * schedule.columns))
                for rows in np.split(alike, range(step, len(alike), step)):
                    responses = run_cohort([models[row] for row in rows], schedule)
                    if simulation.answers_only:
                        responses = responses.as_answered(schedule)
                    for measure, tally in tallies.items():
                        part = responses.part(schedule.recorded[measure.phase])
                        tally.add(measure.read(part, condition), rows, group_of)


def _blank_tallies(simulation: Simulation) -> Tallies:
    condition = simulation.experiment.conditions[simulation.condition]
    groups = len(simulation.bounds) - 1
    return {
        measure: Tally.blank(len(simulation.models), groups, len(measure.cells(condition)))
        for measure in simulation.measures
    }


def _available_cores() -> int:
    # On a cluster a job is given only some of the machine's cores.
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
