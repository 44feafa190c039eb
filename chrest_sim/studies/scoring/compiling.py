"""Compiles a study's theories side by side. numba takes one at a time, so that needs processes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

import loky

from chrest_sim.core.compiler.cache import whenever_compiling
from chrest_sim.studies.scoring.jobs import Job
from chrest_sim.studies.scoring.workers import follow_parent


@contextmanager
def compiled_side_by_side(jobs: Callable[[], list[list[Job]]], workers: int) -> Iterator[None]:
    """While this process tries each theory in turn, let the other workers compile the last ones.

    ``jobs`` returns some small ones for each theory. The workers start only if anything has to be
    compiled, and what they make reaches this process through the cache on disk.
    """

    @cache
    def start() -> None:
        later = [own for own in jobs()[:0:-1] if own]
        if count := min(workers - 1, len(later)):
            pool = loky.ProcessPoolExecutor(
                count, initializer=follow_parent, initargs=(os.getpid(),)
            )
            stack.callback(pool.shutdown, kill_workers=True)
            for own in later:
                pool.submit(_run, own)

    with ExitStack() as stack, whenever_compiling(start):
        yield


def _run(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job.run()
