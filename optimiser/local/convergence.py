"""Judges a fit by whether independent restarts agree with it."""

import math
from typing import Literal

import attrs
import numpy as np

from chrest_sim.core.types import Floats

FEWEST_RESTARTS, AGREEING = 4, 3  # So many must have ended, and so many must agree.
GAP_PER_DISAGREEMENT = 3  # The gap is so many times the distance to the last of those.


@attrs.frozen
class Convergence:
    """A fit has *converged* if independent restarts agree with it, or if every model was tried.

    Otherwise it is *improving* if its ``gain`` in the second half of the run was more than the
    tolerance, and else has only *stalled*. ``lack`` is the optimisation gap: how much lower the
    theory's true best may lie, or None if nothing bounds that.
    """

    verdict: Literal["converged", "improving", "stalled"]
    gain: float | None
    lack: float | None

    @property
    def has_little_to_gain(self) -> bool:
        """Whether the gap is known, and the search no longer improves."""
        return self.lack is not None and self.verdict != "improving"


def convergence(
    best: float, halfway: float, ends: Floats, tolerance: float, noise: float, *, complete: bool
) -> Convergence:
    """Judge the best fitness by that at halfway, and by those at which restarts have ended.

    ``noise`` is the standard error of the scores that the restarts went by. They may all stop short
    on a slope that it hides, and still agree, so it is part of the gap.
    """
    gain = halfway - best if math.isfinite(halfway) else None
    if complete:
        return Convergence("converged", gain, 0.0)
    apart = float(np.sort(ends)[AGREEING - 1]) - best if len(ends) >= FEWEST_RESTARTS else math.inf
    gap = GAP_PER_DISAGREEMENT * apart + noise if math.isfinite(apart) else None
    if apart <= tolerance:
        return Convergence("converged", gain, gap)
    return Convergence("improving" if halfway - best > tolerance else "stalled", gain, gap)
