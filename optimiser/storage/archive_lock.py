"""Keeps a second search out of an archive. Readers take no notice of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from chrest_sim.core.errors import InputError
from chrest_sim.optimiser.storage.archive import IN_USE


@contextmanager
def sole_writer(archive: str | Path) -> Iterator[None]:
    """Hold a lock on a file beside the archive. The system frees it if the process is killed."""
    path = Path(archive).expanduser().resolve()
    if not os.access(path.parent, os.W_OK):
        # Nobody can write an archive there, so a finished one may as well be shown.
        yield
        return
    lock = FileLock(f"{path}-lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{archive} {IN_USE}") from None
    except OSError as error:
        raise InputError(f"{archive} cannot be locked: {error.strerror}.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
