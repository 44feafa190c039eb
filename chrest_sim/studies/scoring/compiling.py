"""Compiles a study's theories side by side. numba takes one at a time, so that needs processes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import loky
from numba.core import event

from chrest_sim.studies.scoring.jobs import Job
from chrest_sim.studies.scoring.workers import follow_parent

Jobs = Callable[[], Sequence[Sequence[Job]]]
"""Returns some small jobs of each theory, in the order in which this process will need them."""


class _Helpers(event.Listener):  # type: ignore[misc]
    """They start only when something proves not to be in the cache, and work from the far end."""

    def __init__(self, jobs: Jobs, count: int) -> None:
        self._jobs, self._count = jobs, count
        self._pool: Any = None

    def on_start(self, compiling: object) -> None:
        if not self._count:
            return
        count, self._count = self._count, 0
        if later := self._jobs()[:0:-1]:
            self._pool = loky.ProcessPoolExecutor(
                min(count, len(later)), initializer=follow_parent, initargs=(os.getpid(),)
            )
            for jobs in later:
                self._pool.submit(_run, jobs)

    def on_end(self, compiling: object) -> None:
        """Whatever they compile reaches this process through the cache on disk."""

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)


def _run(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job.run()


@contextmanager
def compiled_side_by_side(jobs: Jobs, workers: int) -> Iterator[None]:
    """While this process tries each theory in turn, let the other workers compile the last ones."""
    helpers = _Helpers(jobs, workers - 1)
    try:
        with event.install_listener("numba:compile", helpers):
            yield
    finally:
        helpers.stop()
