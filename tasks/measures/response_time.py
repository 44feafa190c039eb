"""How long each stimulus takes to answer."""

import math
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Floats
from chrest_sim.tasks.measure import TrialMeasure
from chrest_sim.tasks.plausible_times import require_milliseconds


@attrs.frozen
class ResponseTime(TrialMeasure):
    """The mean time of all responses, right or wrong."""

    name: ClassVar[str] = "response-time"
    unit: ClassVar[str] = "ms"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)
    reads: ClassVar[tuple[str, ...]] = ("time_ms",)
    needs: ClassVar[str] = "a time"

    def check_human(self, values: Floats) -> None:
        super().check_human(values)
        require_milliseconds(values)

    def lacking(self, predicted: Floats) -> str:
        # Relative to 0, a time is NaN.
        timed = np.nan_to_num(predicted).any()
        return "" if timed else "it gives no times. Give it a parameter response_ms."

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return trials["time_ms"].to_numpy()

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.response_ms

    def worst(self, condition: Condition) -> float:
        phase = condition.phase(self.phase)
        return phase.deadline_ms or phase.interval_ms
