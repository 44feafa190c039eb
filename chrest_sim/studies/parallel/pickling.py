"""Packs jobs for other processes, together with any code of the user's own that they need.

Parcels travel between a user's own processes, and are never stored.
"""

import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from typing import Any

import cloudpickle

from chrest_sim.core.errors import InputError
from chrest_sim.core.own_code import own_modules
from chrest_sim.studies.parallel.jobs import Work

# Fewer would leave workers idle at the end, and more would cost more to send than they save.
PARCELS_PER_WORKER = 12
TRIALS_PER_PARCEL = 500

Parcel = tuple[str, bytes]


@cache
def _version() -> str:
    return version("chrest-sim")


class Parcels:
    def __init__(self, jobs: Sequence[Work], workers: int) -> None:
        worth = sum(job.trials for job in jobs) // TRIALS_PER_PARCEL + 1
        count = min(len(jobs), workers * PARCELS_PER_WORKER, worth)
        largest_first = sorted(range(len(jobs)), key=lambda number: -jobs[number].trials)
        self._numbers = [largest_first[first::count] for first in range(count)]
        kinds = frozenset(each for job in jobs for each in job.parts_used)
        with ExitStack() as stack:
            names = own_modules(kinds) - cloudpickle.list_registry_pickle_by_value()
            for module in filter(None, map(sys.modules.get, names)):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                self.packed: list[Parcel] = [
                    (_version(), cloudpickle.dumps([jobs[number] for number in numbers]))
                    for numbers in self._numbers
                ]
            except (TypeError, pickle.PicklingError) as error:
                raise InputError(
                    f"A theory of yours cannot be sent to other processes: {error}. "
                    "Keep open files, locks and the like out of it."
                ) from None

    def in_order(self, done: Sequence[Sequence[Any]]) -> list[Any]:
        """Turn what each parcel gave into what each job gave."""
        pairs = (zip(*pair, strict=True) for pair in zip(self._numbers, done, strict=True))
        found = {number: outcomes for each in pairs for number, outcomes in each}
        return [found[number] for number in range(len(found))]


def run_parcel(parcel: Parcel) -> list[Any]:
    sender, packed = parcel
    if sender != _version():
        raise InputError(f"A worker has chrest-sim {_version()}, not {sender}. Install the same.")
    return [job.run() for job in pickle.loads(packed)]
