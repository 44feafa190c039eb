"""The one way in which this project compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a serial function that releases the GIL, and cache it on disk.

    The cache notices changes to the function's own file only, so compiled functions call no
    compiled function of another file: they are handed their random draws as arrays. For the one
    exception, see :func:`inlined`.
    """
    return _compile(function)


def lean(function: F) -> F:
    """Compile a function that makes no array, and so need not count references to those it gets.

    The counting can take a third of the time of a kernel that calls helpers on every trial.
    """
    return _compile(function, _nrt=False)


def inlined(function: F) -> F:
    """Let a kernel call a plain function that its object model uses too, so both round alike.

    After changing that function, delete the kernels' ``__pycache__``.
    """
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def _compile(function: F, **options: bool) -> F:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Where neither the package's folder nor the home folder can be written, each run compiles.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(F, dispatcher)
