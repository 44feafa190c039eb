"""The simulated clock, as a participant sees it."""

import attrs

from chrest_sim.core.engine.draws import Draws


@attrs.frozen
class Moment:
    """A trial's start, the time until the next one, and the draws for what happens now."""

    time_ms: float
    interval_ms: float
    draws: Draws


def in_seconds(time_ms: float) -> str:
    """Word a time on the clock, such as ``42 s``."""
    return f"{round(time_ms / 1000, 3):,.12g} s"
