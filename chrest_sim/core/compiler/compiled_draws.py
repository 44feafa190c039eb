"""The draws of :mod:`chrest_sim.core.draws`, as compiled code makes them."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from chrest_sim.core import draws
from chrest_sim.core.compiler.cache import inlined
from chrest_sim.core.feedback import NO_CATEGORY

_GOLDEN = np.uint64(draws.GOLDEN)
_FIRST = np.uint64(draws.FIRST_MULTIPLIER)
_SECOND = np.uint64(draws.SECOND_MULTIPLIER)
START, ORDER, RESPOND, CHOOSE, LEARN, RESAMPLE, SHOW, OUTCOME, TIME = map(int, draws.Purpose)

inlined(draws.box_muller)
inlined(draws.drawn)


@inlined
def at(key: Any, coordinate: Any) -> Any:
    bits = key + _GOLDEN * np.uint64(coordinate + 1)
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: Any, index: int) -> float:
    return float(np.int64(at(key, index) >> np.uint64(11)) * 2.0**-53)


class Now(NamedTuple):
    """A :class:`Moment` in compiled code. Its first two draws are at hand."""

    time_ms: float
    interval_ms: float
    key: Any
    first: float
    second: float
    given: Any
    correct: bool
    reward: float

    def uniform(self, index: int = 0) -> float:
        return self.first if index == 0 else self.second if index == 1 else uniform(self.key, index)

    def normal(self, index: int = 0) -> float:
        return draws.box_muller(self.uniform(-2 - 2 * index), self.uniform(-3 - 2 * index))


@inlined
def moment(time_ms: float, interval_ms: float, key: Any) -> Now:
    """A draw that no step reads is never made."""
    now: Now = lesson(time_ms, interval_ms, key, uniform(key, 0), uniform(key, 1))
    return now


@inlined
def lesson(time_ms: float, interval_ms: float, key: Any, first: float, second: float) -> Now:
    """Return a moment whose first draws have been made, and that tells of no response."""
    return Now(time_ms, interval_ms, key, first, second, np.int64(NO_CATEGORY), False, 0.0)


@overload_method(types.BaseNamedTuple, "uniform", strict=False, jit_options={"forceinline": True})
def _uniform(self, index=0):  # type: ignore[no-untyped-def]
    return Now.uniform if self.instance_class is Now else None


@overload_method(types.BaseNamedTuple, "normal", strict=False)
def _normal(self, index=0):  # type: ignore[no-untyped-def]
    return Now.normal if self.instance_class is Now else None
