"""Who does the jobs: threads for compiled code, processes for plain Python, or a Dask cluster."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

import cloudpickle
import loky

from chrest_sim.core.errors import MAX_WORKERS, InputError, require_count
from chrest_sim.core.own_code import own_modules
from chrest_sim.studies.scoring.jobs import Work

Scheduler = Any
"""A Dask scheduler's address, a ``distributed.Client``, or None."""

# Plain Python does about this many trials in the time that a process takes to start.
WORTH_PROCESSES = 60_000
# Compiled code does about this many in the time that threads lose to each other over small jobs.
WORTH_THREADS = 200_000
MOST_DEATHS = 3
CONNECTION_SECONDS = 10


class LocalWorkers:
    """They talk through pipes, so nothing listens on a port."""

    def __init__(self, count: int | None) -> None:
        self._count = loky.cpu_count() if count is None else count
        require_count("workers", self._count, 1, MAX_WORKERS)
        self._threads = ThreadPoolExecutor(self._count)
        self._processes: Any = None
        self._plain_trials = 0

    def count(self) -> int:
        return self._count

    def start(self, jobs: Sequence[Work]) -> Iterator[Any]:
        """Begin the jobs, and return what each will give."""
        compiled = sorted((job for job in jobs if job.is_compiled), key=lambda job: -job.trials)
        shared = self._count > 1 and sum(job.trials for job in compiled) >= WORTH_THREADS
        futures = {job: self._threads.submit(job.run) for job in compiled if shared}

        def outcomes() -> Iterator[Any]:
            plain = iter(self._run_plain([job for job in jobs if not job.is_compiled]))
            for job in jobs:
                if job in futures:
                    yield futures.pop(job).result()
                else:
                    yield job.run() if job.is_compiled else next(plain)

        return outcomes()

    def _run_plain(self, jobs: Sequence[Work]) -> list[Any]:
        self._plain_trials += sum(job.trials for job in jobs)
        if not jobs or self._count == 1 or self._plain_trials < WORTH_PROCESSES:
            return [job.run() for job in jobs]
        try:
            parcels = Parcels(jobs, self._count)
        except InputError:
            # A theory that cannot be sent gives the same numbers here, only more slowly.
            return [job.run() for job in jobs]
        for _ in range(MOST_DEATHS):
            # loky starts fresh processes without running the user's script again, on every system.
            self._processes = self._processes or loky.ProcessPoolExecutor(
                self._count, initializer=follow_parent, initargs=(os.getpid(),)
            )
            try:
                futures = [self._processes.submit(run_parcel, each) for each in parcels.packed]
                return parcels.in_order([future.result() for future in futures])
            except BrokenExecutor:
                self._close_processes()
        raise InputError(
            f"A worker process died {MOST_DEATHS} times over, perhaps for want of memory. "
            "Try fewer workers; a search resumes where it stopped."
        )

    def _close_processes(self) -> None:
        if self._processes:
            self._processes.shutdown(kill_workers=True)
        self._processes = None

    def close(self) -> None:
        self._close_processes()
        self._threads.shutdown(cancel_futures=True)


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


class Cluster:
    """Dask does the work of a lost worker again, and waits while there is none."""

    def __init__(self, scheduler: Scheduler) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A scheduler needs Dask. Install 'chrest-sim[cluster]'.") from None
        self._is_ours = not isinstance(scheduler, Client)
        # Without an address, Dask would start a cluster of its own and listen on ports.
        if self._is_ours and not (isinstance(scheduler, str) and scheduler.strip()):
            raise InputError(f"The scheduler cannot be {scheduler!r}. Give an address or a Client.")
        try:
            self._client: Any = (
                Client(scheduler, timeout=CONNECTION_SECONDS, set_as_default=False)
                if self._is_ours
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler} ({error}). Give one like tcp://HOST:8786."
            ) from None

    def count(self) -> int:
        with self._connected():
            return max(sum(self._client.nthreads().values()), 1)

    def start(self, jobs: Sequence[Work]) -> Iterator[Any]:
        parcels = Parcels(jobs, self.count())
        with self._connected():
            futures = self._client.map(run_parcel, parcels.packed, pure=False)

        def outcomes() -> Iterator[Any]:
            with self._connected():
                done = self._client.gather(futures)
            yield from parcels.in_order(done)

        return outcomes()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except (CancelledError, CommClosedError, KilledWorker) as error:
            raise InputError(
                f"The cluster stopped working ({error}). A search resumes where it stopped."
            ) from None

    def close(self) -> None:
        if self._is_ours:
            self._client.close()


# Fewer would leave workers idle at the end, and more would cost more to send than they save.
PARCELS_PER_WORKER = 12
TRIALS_PER_PARCEL = 500

Parcel = tuple[str, bytes]
"""The sender's version and the pickled jobs, which pass between a user's own processes only."""


VERSION = version("chrest-sim")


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
                    (VERSION, cloudpickle.dumps([jobs[number] for number in numbers]))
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
    if sender != VERSION:
        raise InputError(f"A worker has chrest-sim {VERSION}, not {sender}. Install the same.")
    return [job.run() for job in pickle.loads(packed)]
