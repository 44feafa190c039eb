"""Runs independent searches two at a time, so that one simulates while the other breeds."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from chrest_sim.optimiser.driver import Standing
from chrest_sim.studies.fitting.optimisation import Observer


class Stoppable(Observer):
    """Ends a search in another thread, which Ctrl-C does not reach, after its generation."""

    asked = False

    def stop_if_asked(self) -> None:
        if self.asked:
            raise CancelledError

    def advanced(self, standing: Standing) -> None:
        self.stop_if_asked()


def two_at_a_time(searches: Iterable[Callable[[Stoppable], Any]]) -> list[Any]:
    """Return each search's result, in order."""
    observer, pool = Stoppable(), ThreadPoolExecutor(2)
    try:
        return list(pool.map(lambda search: search(observer), searches))
    finally:
        observer.asked = True
        pool.shutdown(cancel_futures=True)
