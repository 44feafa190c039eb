"""Fitness functions: how far predictions lie from the human data. Lower is better."""

from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.catalogue import subclasses_in
from chrest_sim.core.errors import InputError, require_at_most
from chrest_sim.core.types import Floats
from chrest_sim.tasks.measure import Measure

MOST_RANKED = 200


@attrs.frozen
class Fitness(ABC):
    """Compares predictions, whose last axis runs over the cells, with one human value per cell."""

    name: ClassVar[str]
    needs_data: ClassVar[bool] = True
    on_measures_scale: ClassVar[bool] = True
    is_likelihood: ClassVar[bool] = False
    grows_with_cells: ClassVar[bool] = False
    moves_in_steps: ClassVar[bool] = False
    power: ClassVar[int | None] = None
    """It is lowest where Σ |error|^power is, or for 0 where −Σ n ln p is. Intervals need that."""

    @abstractmethod
    def __call__(self, predicted: Floats, human: Floats) -> Floats: ...

    def check(self, human: Floats, measure: Measure) -> None:  # noqa: B027
        """Refuse data or a measure that this cannot score."""

    def lacking(self, predicted: Floats) -> str:
        """Say why no model with these predictions had a finite fitness."""
        return "its predictions are not finite numbers. Check its responses."

    def best_constant(self, human: Floats) -> float | None:
        """Return the one value for all cells that fits best, if that is a baseline."""
        if self.power == 2:
            return float(human.mean())
        return float(np.median(human)) if self.power == 1 else None

    def sampling_excess(self, predicted: Floats, variance: Floats, human: Floats) -> Floats:
        """Return what predictions with this sampling variance add to the fitness, if known."""
        return np.zeros(variance.shape[:-1])

    def unit(self, measure_unit: str) -> str:
        return measure_unit


def built_in_fitnesses() -> dict[str, type[Fitness]]:
    return subclasses_in("chrest_sim.tasks", Fitness)


class SSE(Fitness):
    """The sum of squared errors."""

    name: ClassVar[str] = "sse"
    power: ClassVar[int | None] = 2
    grows_with_cells: ClassVar[bool] = True

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(((predicted - human) ** 2).sum(axis=-1))

    def sampling_excess(self, predicted: Floats, variance: Floats, human: Floats) -> Floats:
        return np.asarray(variance.sum(axis=-1))

    def unit(self, measure_unit: str) -> str:
        return f"{measure_unit}²" if measure_unit else ""


class AAD(Fitness):
    """The average absolute deviation."""

    name: ClassVar[str] = "aad"
    power: ClassVar[int | None] = 1

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(np.abs(predicted - human).mean(axis=-1))


class RMSD(Fitness):
    """The root of the mean squared deviation."""

    name: ClassVar[str] = "rmsd"
    power: ClassVar[int | None] = 2

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(np.sqrt(((predicted - human) ** 2).mean(axis=-1)))

    def sampling_excess(self, predicted: Floats, variance: Floats, human: Floats) -> Floats:
        fitness = self(predicted, human)
        return np.asarray(fitness - np.sqrt(np.maximum(fitness**2 - variance.mean(axis=-1), 0)))


class LogLikelihood(Fitness):
    """-Σ n ln p over counts of choices, without the multinomial coefficients, and with no floor."""

    name: ClassVar[str] = "log-likelihood"
    power: ClassVar[int | None] = 0
    on_measures_scale: ClassVar[bool] = False
    is_likelihood: ClassVar[bool] = True

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(-(np.log(predicted[..., human > 0]) * human[human > 0]).sum(axis=-1))

    def check(self, human: Floats, measure: Measure) -> None:
        if not (measure.by_category or measure.is_density):
            raise InputError(
                "A likelihood needs the measure choices, with a count per category, or ratings."
            )
        if (human < 0).any() or (human != human.round()).any() or not human.any():
            raise InputError("A likelihood needs counts: whole numbers of 0 or more, not all 0.")

    def lacking(self, predicted: Floats) -> str:
        if np.isnan(predicted).any():
            return super().lacking(predicted)
        return (
            "it gives probability 0 to an answer that someone gave. Let its lapse or guessing be "
            "searched."
        )

    def sampling_excess(self, predicted: Floats, variance: Floats, human: Floats) -> Floats:
        """The logarithm of a sample mean is too low by variance / 2p², to second order."""
        squares = 2 * predicted**2
        shares = np.divide(variance, squares, out=np.zeros(variance.shape), where=squares > 0)
        return np.asarray((shares * human).sum(axis=-1))

    def unit(self, measure_unit: str) -> str:
        return "−ln L"


@attrs.frozen
class Ordinal(Fitness):
    """How many pairs of cells with different human values the model does not order likewise.

    The values may be mere ranks. Predictions within ``margin`` of each other count as equal.
    """

    name: ClassVar[str] = "ordinal"
    moves_in_steps: ClassVar[bool] = True
    on_measures_scale: ClassVar[bool] = False

    margin: float = attrs.field(default=1e-9, converter=float)

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        lower, higher = np.nonzero(human[:, None] < human)
        wrong = predicted[..., higher] - predicted[..., lower] <= self.margin
        return np.where(np.isfinite(predicted).all(axis=-1), wrong.sum(axis=-1), np.nan)

    def check(self, human: Floats, measure: Measure) -> None:
        require_at_most(MOST_RANKED, len(human), "cells in an ordinal task")
        if not np.ptp(human) or not self.margin >= 0:
            raise InputError("An ordinal task needs values that differ, and a margin of 0 or more.")

    def best_constant(self, human: Floats) -> float:
        return 0.0

    def unit(self, measure_unit: str) -> str:
        return "pairs"


class Mean(Fitness):
    """The mean prediction itself, for a measure such as learning time of which less is better."""

    name: ClassVar[str] = "mean"
    needs_data: ClassVar[bool] = False

    def __call__(self, predicted: Floats, human: Floats) -> Floats:
        return np.asarray(predicted.mean(axis=-1))
