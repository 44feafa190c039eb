"""Whether a search has finished with a theory's best model for a task."""

import math
from typing import Literal

import attrs


@attrs.frozen
class Convergence:
    """``gain`` is how much the fitness fell in the second half of the run, on fresh participants.

    It is *improving* if that is more than is allowed. Otherwise it has *converged* if a local
    search has run its course or every model was tried, and else has only *stalled*.
    """

    verdict: Literal["converged", "improving", "stalled"]
    gain: float | None


def convergence(gain: float, allowance: float, *, thorough: bool, complete: bool) -> Convergence:
    """``gain`` is infinite if no model had succeeded by halfway, and is then kept as None."""
    kept = gain if math.isfinite(gain) else None
    if gain > allowance and not complete:
        return Convergence("improving", kept)
    return Convergence("converged" if thorough or complete else "stalled", kept)
