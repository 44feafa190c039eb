"""The one rule by which a theory is declared beaten."""

import math
from collections.abc import Mapping

import attrs


@attrs.frozen
class Contender:
    """A theory's fitness, its error, and how much lower its true best may lie, if that is known."""

    fitness: float
    se: float
    lack: float | None


def not_ruled_out(
    leader: str, contenders: Mapping[str, Contender], allowance: float
) -> tuple[str, ...]:
    """Return the rivals that trail by no more than two errors, the allowance and their lack."""
    first = contenders[leader]
    return tuple(
        name
        for name, each in contenders.items()
        if name != leader
        if each.lack is None
        or each.fitness - each.lack - first.fitness <= 2 * math.hypot(each.se, first.se) + allowance
    )
