"""The response times that a person could have."""

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats

PLAUSIBLE_MS = (50, 200_000)


def require_milliseconds(times: Floats) -> None:
    """Refuse times whose median no person could have, as those are in another unit."""
    median, (least, most) = np.median(times), PLAUSIBLE_MS
    if not least <= median <= most:
        likely = "seconds, read as ms" if median < least else "ms, read as seconds"
        raise InputError(f"The median time is {median:,g} ms. Are they {likely}? Give their unit.")
