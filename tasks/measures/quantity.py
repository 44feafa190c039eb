"""A number that a theory gives beside its answer, such as a strength or a rating."""

from typing import ClassVar

import attrs

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Floats
from chrest_sim.tasks.measure import TrialMeasure


@attrs.frozen
class Quantity(TrialMeasure):
    """The mean of the responses' quantity of this name."""

    name: ClassVar[str] = "quantity"

    quantity: str

    @property
    def label(self) -> str:
        return self.quantity

    @property
    def quantities(self) -> tuple[str, ...]:
        return (self.quantity,)

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.quantities[self.quantity]
