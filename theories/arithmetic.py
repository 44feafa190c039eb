"""Arithmetic for a theory's steps. It makes no arrays, and rounds alike in Python and compiled.

A network that learns fast is chaotic: a difference in the last digit grows until it shows.
"""

import math

import numpy as np

from chrest_sim.core.types import Bools, Floats

LARGEST = 1e6
"""Only a diverging network reaches a number this large, which is held there to stay finite."""

_LN_2_HIGH, _LN_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52
_TAYLOR = tuple((1 / math.factorial(n), 1 / math.factorial(n + 1)) for n in (10, 8, 6, 4, 2, 0))


def decay(x: float) -> float:
    """Return exp(-x) for x of 0 or more, to 13 digits, by steps that a processor can vectorise.

    Beyond 700 it stays at 1e-304.
    """
    x = min(x, 700.0)
    # Adding this leaves the nearest whole number in the lowest bits, with no slow conversion.
    rounded = x * 1.4426950408889634 + _ROUNDER
    halvings, bits = rounded - _ROUNDER, np.float64(rounded).view(np.int64) & 2047
    rest, series = (halvings * _LN_2_HIGH - x) + halvings * _LN_2_LOW, 0.0
    for even, odd in _TAYLOR:
        series = series * (rest * rest) + (even + odd * rest)
    return series * float(np.int64((1023 - bits) << 52).view(np.float64))


def raised(x: float, power: float) -> float:
    if power == 1:
        return x
    if power == 2:
        return x * x
    # Like compiled code, numpy overflows to inf, where math.pow would raise an error.
    return math.sqrt(x) if power == 0.5 else float(np.float64(x) ** power)


def share_raised(share: float, power: float) -> float:
    """Return a power of a small number of 0 or more, in less time than pow takes."""
    if share == 1 or power == 0:
        return 1.0
    return math.exp(power * math.log(share)) if share else 0.0


def bounded(x: float) -> float:
    return min(max(x, -LARGEST), LARGEST)


def dot(one: Floats, other: Floats) -> float:
    """Return the sum of the products, added in order."""
    if len(one) != len(other):
        raise ValueError("dot needs two arrays of one length")
    total = 0.0
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


def distance(one: Floats, other: Floats, weights: Floats, exponent: float = 1.0) -> float:
    """Return ``(Σ w |difference|^r)^(1/r)``: the city-block distance, or with r = 2 Euclidean."""
    if not len(one) == len(other) == len(weights):
        raise ValueError("distance needs three arrays of one length")
    total = 0.0
    for index in range(len(one)):
        total += weights[index] * raised(abs(one[index] - other[index]), exponent)
    return raised(total, 1 / exponent)


def softmax(outputs: Floats, scale: float, strengths: Floats) -> None:
    """Fill ``strengths`` in proportion to exp(scale · output), without overflow."""
    if len(outputs) != len(strengths):
        raise ValueError("softmax needs two arrays of one length")
    top = highest(outputs)
    for index in range(len(outputs)):
        behind = outputs[index] - top
        strengths[index] = math.exp(scale * behind) if behind else 1.0


def softmax_among(outputs: Floats, offered: Bools, scale: float, strengths: Floats) -> None:
    """Leave out the others first: beside one far better, all on offer would round to 0."""
    top = -math.inf
    for index in range(len(outputs)):
        if offered[index]:
            top = max(top, outputs[index])
    for index in range(len(outputs)):
        behind = outputs[index] - top
        strengths[index] = 1.0 if behind >= 0 else math.exp(scale * behind)


def highest(values: Floats) -> float:
    top = -math.inf
    for index in range(len(values)):
        top = max(top, values[index])
    return top


def normalise(values: Floats) -> None:
    """Scale numbers to sum to 1. If all are 0, they become equal."""
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    for index in range(len(values)):
        values[index] = values[index] / total if total else 1 / len(values)


def logistic(net: float) -> float:
    # Further below 0 the exponential would overflow, and the result is 0 anyway.
    return 1 / (1 + math.exp(-max(net, -700.0)))


def in_proportion(amounts: Floats, draw: float) -> int:
    """Return the place into whose share of the total a draw falls. If all are 0, they are even."""
    total = 0.0
    for index in range(len(amounts)):
        total += amounts[index]
    reach, chosen = draw * total, int(draw * len(amounts))
    for index in range(len(amounts)):
        if amounts[index] > 0 and reach >= 0:
            reach, chosen = reach - amounts[index], index
    return chosen
