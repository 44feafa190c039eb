"""The one way in which this project compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a serial function that releases the GIL, and cache it on disk.

    The cache notices changes to the function's own file only, so compiled functions call no
    compiled function of another file: they are handed their random draws as arrays. For the one
    exception, see :func:`inlined`.
    """
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def lean(function: F) -> F:
    """Compile a function that makes no array, and so need not count references to those it gets.

    The counting can take a third of the time of a kernel that calls helpers on every trial.
    """
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def inlined(function: F) -> F:
    """Let a kernel call a plain function that its object model uses too, so both round alike.

    After changing that function, delete the kernels' ``__pycache__``.
    """
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))
