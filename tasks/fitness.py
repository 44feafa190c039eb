"""Fitness functions: how far predictions lie from the human data. Lower is better."""

from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.types import Floats


@attrs.frozen
class Fitness(ABC):
    """Compares predictions, whose last axis runs over the cells, with one human value per cell."""

    name: ClassVar[str]
    needs_data: ClassVar[bool] = True

    @abstractmethod
    def __call__(self, predicted: Floats, human: Floats) -> Floats: ...

    def best_constant(self, human: Floats) -> float | None:
        """Return the one value for all cells that fits best, if that is a baseline."""
        return None

    def sampling_excess(self, variance: Floats) -> Floats:
        """Return what predictions with this sampling variance add to the fitness, if known."""
        return np.zeros(variance.shape[:-1])

    def unit(self, measure_unit: str) -> str:
        return measure_unit


@attrs.frozen
class SSE(Fitness):
    """The sum of squared errors."""

    name: ClassVar[str] = "sse"

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(((predicted - human) ** 2).sum(axis=-1))

    def best_constant(self, human: Floats) -> float:
        return float(human.mean())

    def sampling_excess(self, variance: Floats) -> Floats:
        return np.asarray(variance.sum(axis=-1))

    def unit(self, measure_unit: str) -> str:
        return measure_unit and f"{measure_unit}²"


@attrs.frozen
class AAD(Fitness):
    """The average absolute deviation."""

    name: ClassVar[str] = "aad"

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(np.abs(predicted - human).mean(axis=-1))

    def best_constant(self, human: Floats) -> float:
        return float(np.median(human))


@attrs.frozen
class Mean(Fitness):
    """The mean prediction itself, for a measure such as learning time of which less is better."""

    name: ClassVar[str] = "mean"
    needs_data: ClassVar[bool] = False

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(predicted.mean(axis=-1))
