"""Shares out jobs, with results that do not depend on how many workers do them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from chrest_sim.core.errors import MAX_SEED, require_count
from chrest_sim.studies.scoring.jobs import Errand, Job, Outcome
from chrest_sim.studies.scoring.workers import Cluster, LocalWorkers, Scheduler

# Fewer compiled trials than this are done sooner than they are handed to a second worker.
WORTH_SHARING = 300_000
# Plain Python varies in its speed, so small jobs keep the workers equally busy.
PLAIN_JOBS_PER_WORKER = 12

_pools = cache(ThreadpoolController)


class Executor:
    """A seed, and workers here or on a Dask cluster. Use it in a ``with`` block."""

    def __init__(self, seed: int, workers: int | None = None, scheduler: Scheduler = None) -> None:
        require_count("seed", seed, 0, MAX_SEED)
        self.seed = seed
        self.is_local = scheduler is None
        self._workers = LocalWorkers(workers) if scheduler is None else Cluster(scheduler)
        # Having once freed a block this large, glibc keeps smaller ones for reuse. Otherwise it
        # returns each job's arrays to the system, and a tenth of a search goes on page faults.
        np.empty(30_000_000, dtype=np.uint8)

    def __enter__(self) -> Self:
        # The matrices are small, so BLAS's threads would only spin, and their number change digits.
        self._threads = _pools().limit(limits=1, user_api="blas")
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.restore_original_limits()
        self._workers.close()

    @property
    def workers(self) -> int:
        return self._workers.count()

    def run(self, errands: Sequence[Errand]) -> list[Any]:
        return list(self._workers.start(errands))

    def start(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Set the workers going, and return at once. Each outcome is waited for when it is read."""
        workers, parts = self._workers.count(), []
        total = {
            kind: sum(j.trials for j in jobs if j.is_compiled is kind) for kind in (True, False)
        }
        sizes = {
            True: max(total[True] // workers, WORTH_SHARING),
            False: total[False] // (workers * PLAIN_JOBS_PER_WORKER) + 1,
        }
        for job in jobs:
            count = -(-job.trials // sizes[job.is_compiled]) if workers > 1 else 1
            parts.append(job.parts(count) if count > 1 else [(slice(0), slice(0), job)])
        done = self._workers.start([part for each in parts for _, _, part in each])
        return (_joined(job, each, done) for job, each in zip(jobs, parts, strict=True))


def _joined(job: Job, parts: list[tuple[slice, slice, Job]], done: Iterator[Outcome]) -> Outcome:
    if len(parts) == 1:
        return next(done)
    whole = job.blank()
    for (rows, groups, _), part in zip(parts, done, strict=False):
        for tally, piece in zip(whole.tallies, part.tallies, strict=True):
            tally.sums[rows, groups], tally.counts[rows, groups] = piece.sums, piece.counts
        for row, reason in part.failures.items():
            whole.failures.setdefault(rows.start + row, reason)
    return whole
