"""The one way in which this project compiles a function."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

F = TypeVar("F", bound=Callable[..., Any])
# A kernel may take constants and inlined functions from these packages, and from its own file.
FROZEN_PACKAGES = ("chrest_sim.core", "chrest_sim.theories")


def compiled(function: F) -> F:
    """Compile a serial function that releases the GIL, and cache it on disk."""
    return _compile(function)


def lean(function: F) -> F:
    """Compile a function that makes no array, and so need not count references to those it gets.

    The counting can take a third of the time of a kernel that calls helpers on every trial.
    """
    return _compile(function, _nrt=False)


def inlined(function: F) -> F:
    """Let a kernel call a plain function that its object model uses too, so both round alike."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _compile(function: F, **options: bool) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Where neither the package's folder nor the home folder can be written, each run compiles.
    with suppress(OSError, RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


@cache
def _frozen_digest() -> bytes:
    specs = filter(None, map(find_spec, FROZEN_PACKAGES))
    files = (file for spec in specs for file in sorted(Path(str(spec.origin)).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own notices changes to one file only, and raises if it cannot write.

    The digest is in the files' names, so that a write which fails halfway leaves nothing stale.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        own = Path(function.__code__.co_filename)
        self._digest = hashlib.sha256(_frozen_digest() + own.read_bytes()).hexdigest()[:12]
        self._prefix = f"{own.stem}.{function.__name__}.{sys.implementation.cache_tag}-"
        name = self._prefix + self._digest
        self._cache_file = IndexDataCacheFile(self.cache_path, name, self._digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
            for file in Path(self.cache_path).glob(f"{self._prefix}*"):
                if self._digest not in file.name:
                    file.unlink()
