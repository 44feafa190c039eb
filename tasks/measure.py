"""What is read off the simulated trials, to be compared with the human data."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.engines import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment import Condition
from chrest_sim.core.types import Bools, Floats, Ints


@attrs.frozen(eq=False)
class Readings:
    """Values as [model, participant, reading]. A cell's prediction is the mean of those in it.

    ``cell`` is [participant, reading]. Values that are not ``counted`` are left out.
    """

    values: Floats
    cell: Ints
    counted: Bools


@attrs.frozen
class Measure(ABC):
    """Turns the responses of one phase into a value for each of some named cells."""

    name: ClassVar[str]
    unit: ClassVar[str] = ""
    possible: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    phase: str

    @property
    def label(self) -> str:
        """What is measured, as an axis names it."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def check(self, condition: Condition) -> None:
        """Refuse a condition on which this cannot be measured."""
        if not condition.phase(self.phase).takes_responses:
            raise InputError(f"Phase {self.phase!r} takes no responses. Measure another.")

    @abstractmethod
    def cells(self, condition: Condition) -> tuple[str, ...]:
        """Name the cells, such as the items or the blocks."""

    @abstractmethod
    def read(self, responses: Responses, condition: Condition) -> Readings:
        """Read the phase's responses."""

    def chance(self, condition: Condition) -> float | None:
        """Return what guessing predicts for every cell, if it predicts anything."""
        return None

    def worst(self, condition: Condition) -> float:
        """Return the highest value that a cell can have, or else a high one."""
        return self.possible[1] if self.possible[1] < math.inf else 1.0


@attrs.frozen
class ItemMeasure(Measure):
    """A measure with a cell for each stimulus of the phase."""

    @abstractmethod
    def values(self, responses: Responses, condition: Condition) -> Floats:
        """Return each trial's value, as [model, participant, trial]."""

    def cells(self, condition: Condition) -> tuple[str, ...]:
        return condition.phase(self.phase).stimuli

    def read(self, responses: Responses, condition: Condition) -> Readings:
        shown = [condition.design.positions[name] for name in self.cells(condition)]
        cell = np.zeros(len(condition.design.stimuli), dtype=np.int32)
        cell[shown] = np.arange(len(shown))
        return Readings(
            self.values(responses, condition), cell[responses.stimulus], responses.taken
        )
