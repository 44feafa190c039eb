"""Checks that are compiled into a user's steps, wherever numba and Python could part ways."""

import math
from typing import Any

import numpy as np

from chrest_sim.core.compiler.cache import inlined

LARGEST_WHOLE = 2.0**63


class OnlyPythonError(Exception):
    """Compiled code has met a case for which Python has other rules, so Python must run it."""


@inlined
def was_given_a_value(is_set: bool) -> None:
    if not is_set:
        raise OnlyPythonError("it reads a variable that has not been given a value")


@inlined
def divisor_is_not_zero(divisor: float) -> None:
    """Python's numbers raise an error where numpy's give inf, and numba cannot tell them apart."""
    if divisor == 0:
        raise OnlyPythonError("it divides by 0")


@inlined
def power_is_finite(result: float, base: float, exponent: float) -> None:
    if not math.isfinite(result) and math.isfinite(base) and math.isfinite(exponent):
        raise OnlyPythonError("a power is not a finite real number")


@inlined
def fits_a_whole_number(value: float) -> None:
    if not abs(value) < LARGEST_WHOLE:
        raise OnlyPythonError("a whole number would need more than 64 bits")


@inlined
def sum_fits(one: int, other: int) -> None:
    fits_a_whole_number(abs(1.0 * one) + abs(1.0 * other))


@inlined
def product_fits(one: int, other: int) -> None:
    fits_a_whole_number(1.0 * one * other)


@inlined
def whole_power_fits(base: int, exponent: int) -> None:
    fits_a_whole_number((1.0 * base) ** exponent)


@inlined
def shift_fits(bits: int, places: int) -> None:
    if not 0 <= places < 64:
        raise OnlyPythonError("it shifts bits by less than 0 or more than 63 places")
    fits_a_whole_number(bits * 2.0**places)


@inlined
def stays_within(result: int, low: float, high: float) -> None:
    if not low <= result <= high or result >= LARGEST_WHOLE:
        raise OnlyPythonError("a small or unsigned integer overflows")


@inlined
def as_math_would(result: float, one: float, other: float = 0.0) -> None:
    """Raise what Python's ``math`` does, where numba's gives inf or NaN."""
    if math.isnan(result) and not (math.isnan(one) or math.isnan(other)):
        raise ValueError("math domain error")
    if math.isinf(result) and math.isfinite(one) and math.isfinite(other):
        raise OverflowError("math range error, or the logarithm of 0")


@inlined
def mask_fits(array: Any, mask: Any) -> None:
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[axis]:
            raise IndexError("a mask has another shape than its array")


@inlined
def apart_from(target: Any, source: Any) -> Any:
    """Return what is to be read while a target is written: as in numpy, a copy if they overlap."""
    if source.ndim > target.ndim:
        raise ValueError("an array is changed by one of more dimensions")
    for axis in range(1, source.ndim + 1):
        if source.shape[-axis] != 1 and source.shape[-axis] != target.shape[-axis]:
            raise ValueError("an array is changed by one of another shape")
    return np.copy(source) if _overlap(target, source) else source


@inlined
def index_is_apart(target: Any, index: Any) -> None:
    if _overlap(target, index):
        raise OnlyPythonError("an array is written at places that it holds itself")


@inlined
def is_a_shape(lengths: tuple[int, ...]) -> None:
    """numba makes ``np.array([... for i in range(n)])`` n long, even if that is below 0."""
    if min(lengths) < 0:
        raise OnlyPythonError("an array is made from a range that ends before it starts")


@inlined
def _overlap(one: Any, other: Any) -> bool:
    (first, last), (other_first, other_last) = _addresses(one), _addresses(other)
    return first <= other_last and other_first <= last


@inlined
def _addresses(array: Any) -> tuple[int, int]:
    first = last = np.int64(array.ctypes.data)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        first, last = first + min(reach, 0), last + max(reach, 0)
    return first, last  # type: ignore[return-value]
