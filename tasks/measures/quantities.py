"""Numbers that a theory gives beside its answer: a rating, or how well a position is rebuilt."""

import math
from typing import ClassVar

import attrs

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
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


class BoardMeasure(TrialMeasure):
    """Reads the quantity of its own name."""

    unit: ClassVar[str] = "pieces"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)

    @property
    def quantities(self) -> tuple[str, ...]:
        return (self.name.replace("-", "_"),)

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if condition.design.response != "board":
            raise InputError(f"{self.name} is a measure of boards. Choose another.")

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.quantities[self.quantities[0]]


class Recall(BoardMeasure):
    """The percentage of a position's pieces that are put back rightly."""

    name: ClassVar[str] = "recall"
    in_words: ClassVar[str] = "the percentage of pieces recalled"
    unit: ClassVar[str] = "%"
    possible: ClassVar[tuple[float, float]] = (0, 100)

    def check_human(self, values: Floats) -> None:
        super().check_human(values)
        if 0 < values.max() <= 1:
            raise InputError("recall is a percentage, and none is above 1. Multiply them by 100.")


class Omissions(BoardMeasure):
    """How many of a position's pieces are not put back rightly."""

    name: ClassVar[str] = "omissions"
    in_words: ClassVar[str] = "the number of pieces omitted"


class Commissions(BoardMeasure):
    """How many pieces are put where they were not."""

    name: ClassVar[str] = "commissions"
    in_words: ClassVar[str] = "the number of pieces misplaced"


class LargestChunk(BoardMeasure):
    """The most pieces in one chunk of short-term memory, when a position is rebuilt."""

    name: ClassVar[str] = "largest-chunk"
    in_words: ClassVar[str] = "the size of the largest chunk"


class MeanChunk(BoardMeasure):
    """The mean number of pieces in those chunks that have any."""

    name: ClassVar[str] = "mean-chunk"
    in_words: ClassVar[str] = "the mean size of the chunks"
