"""How long each stimulus takes to answer."""

import math
from typing import ClassVar

import attrs

from chrest_sim.core.engines import Responses
from chrest_sim.core.experiment import Condition
from chrest_sim.core.types import Floats
from chrest_sim.tasks.measure import ItemMeasure


@attrs.frozen
class ResponseTime(ItemMeasure):
    """The mean time of all responses, right or wrong."""

    name: ClassVar[str] = "response-time"
    unit: ClassVar[str] = "ms"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.response_ms

    def worst(self, condition: Condition) -> float:
        phase = condition.phase(self.phase)
        return phase.deadline_ms or phase.interval_ms
