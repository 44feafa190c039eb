"""Whether a search has finished with a theory's best model for a task, and what it may lack."""

import math
from typing import Literal

import attrs
import numpy as np

from chrest_sim.core.types import Floats

FEWEST_ATTEMPTS, AGREEING = 4, 3
LACK_PER_GAP = 3


@attrs.frozen
class Convergence:
    """A fit has *converged* if independent attempts agree with it, or if every model was tried.

    Otherwise it is *improving* if its ``gain`` in the second half of the run was more than is
    allowed, and else has only *stalled*. ``lack`` is how much lower the theory's true best may
    lie, or None if nothing bounds that.
    """

    verdict: Literal["converged", "improving", "stalled"]
    gain: float | None
    lack: float | None


def convergence(
    best: float, halfway: float, ends: Floats, allowance: float, *, complete: bool
) -> Convergence:
    """Judge the best fitness by that at halfway, and by those at which attempts have ended."""
    gain = halfway - best if math.isfinite(halfway) else None
    if complete:
        return Convergence("converged", gain, 0.0)
    gap = float(np.sort(ends)[AGREEING - 1]) - best if len(ends) >= FEWEST_ATTEMPTS else math.inf
    lack = LACK_PER_GAP * gap if math.isfinite(gap) else None
    if gap <= allowance:
        return Convergence("converged", gain, lack)
    return Convergence("improving" if halfway - best > allowance else "stalled", gain, lack)
