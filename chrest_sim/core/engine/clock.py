"""The simulated clock, as a participant sees it."""

import math

import attrs

from chrest_sim.core.engine.draws import Draws


@attrs.frozen
class Moment:
    """A trial's start, the time until the next one, and the draws for what happens now."""

    time_ms: float
    interval_ms: float
    draws: Draws

    def uniform(self, index: int = 0) -> float:
        """Return a number in [0, 1). The same index gives the same number."""
        return self.draws.uniform(index)

    def normal(self, index: int = 0) -> float:
        """Return a standard normal number, which is independent of the uniform ones."""
        radius = math.sqrt(-2 * math.log(1 - self.uniform(-2 - 2 * index)))
        return radius * math.cos(2 * math.pi * self.uniform(-3 - 2 * index))


def in_seconds(time_ms: float) -> str:
    """Word a time on the clock, such as ``42 s``."""
    return f"{round(time_ms / 1000, 3):,.12g} s"
