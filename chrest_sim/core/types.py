"""Names for the types that cross between the layers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Json = dict[str, Any]


def as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    """``tuple`` as an attrs converter that type checkers understand."""
    return tuple(items)
