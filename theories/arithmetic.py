"""Arithmetic that rounds alike in Python and in a kernel.

A network that learns fast is chaotic: a difference in the last digit grows until it shows. Its two
engines agree only if they do the very same sums.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

LARGEST = 1e6
"""Only a diverging network reaches a number this large, which is held there to stay finite."""

_LN_2_HIGH, _LN_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple((1 / math.factorial(n), 1 / math.factorial(n + 1)) for n in (10, 8, 6, 4, 2, 0))


def decay(x: float) -> float:
    """Return exp(-x) for x of 0 or more, to 13 digits, by steps that a processor can vectorise.

    Beyond 700 it stays at 1e-304.
    """
    x = min(x, 700.0)
    halvings = int(x * 1.4426950408889634 + 0.5)
    rest, series = (halvings * _LN_2_HIGH - x) + halvings * _LN_2_LOW, 0.0
    for even, odd in _TAYLOR:
        series = series * (rest * rest) + (even + odd * rest)
    return series * float(np.int64((1023 - halvings) << 52).view(np.float64))


def raised(x: float, power: float) -> float:
    if power == 1:
        return x
    return x * x if power == 2 else math.sqrt(x) if power == 0.5 else math.pow(x, power)


def bounded(x: float) -> float:
    return min(max(x, -LARGEST), LARGEST)


def added(numbers: Iterable[float]) -> float:
    """Add in order. From Python 3.12, sum() does not."""
    total = 0.0
    for number in numbers:
        total += number
    return total


def softmax(outputs: Sequence[float], scale: float) -> list[float]:
    strengths = [math.exp(scale * (output - max(outputs))) for output in outputs]
    return [strength / added(strengths) for strength in strengths]
