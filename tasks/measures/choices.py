"""How often each category is given, and how likely a choice is at its time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Floats, Ints
from chrest_sim.tasks.measure import TrialMeasure

# No time is known to within less than a millisecond.
GREATEST_DENSITY = 1.0


@attrs.frozen
class ChoiceProportion(TrialMeasure):
    """The mean probability of answering ``category``, so no noise comes from sampling answers.

    Like every measure, it reads the trials of one ``phase``. Those of single trials are averaged
    ``by`` "item", "block" or "trial", or over "all".
    """

    name: ClassVar[str] = "choice-proportion"
    possible: ClassVar[tuple[float, float]] = (0, 1)
    reads: ClassVar[tuple[str, ...]] = ("response",)

    category: str

    @property
    def label(self) -> str:
        return f"P({self.category})"

    @property
    def in_words(self) -> str:
        return f"the proportion of “{self.category}” responses"

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if condition.design.response == "rating":
            raise InputError("A rating task has no choices. Measure its quantity.")
        if self.category not in condition.design.categories:
            known = ", ".join(condition.design.categories)
            raise InputError(f"{self.category!r} is not a category. Choose from: {known}.")

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.probabilities[..., condition.design.categories.index(self.category)]

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return np.asarray(trials["response"] == self.category, dtype=float)

    def chance(self, condition: Condition) -> float | None:
        return condition.design.chance


class Choices(TrialMeasure):
    """The mean probability of every category. Its cells are named like ``E1: A``."""

    name: ClassVar[str] = "choices"
    in_words: ClassVar[str] = "the choices"
    label: ClassVar[str] = "P(category)"
    possible: ClassVar[tuple[float, float]] = (0, 1)
    by_category: ClassVar[bool] = True
    reads: ClassVar[tuple[str, ...]] = ("response",)

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if (kind := condition.design.response) != "choice":
            instead = "errors" if kind == "recall" else "quantity"
            raise InputError(f"A {kind} task has no choices. Measure its {instead}.")

    def variants(self, categories: Sequence[str]) -> Sequence[str]:
        return categories

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return np.asarray(trials["response"].cat.codes, dtype=float)

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        """Return counts, as [group, category]."""
        responses = trials["response"].cat
        counts = np.zeros((groups.max() + 1, len(responses.categories)))
        np.add.at(counts, (groups, responses.codes), 1)
        return counts

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.probabilities

    def chance(self, condition: Condition) -> float | None:
        return condition.design.chance


def _times(stated: Mapping[str, Iterable[float]]) -> dict[str, tuple[float, ...]]:
    return {condition: tuple(map(float, each)) for condition, each in stated.items()}


@attrs.frozen
class ChoicesAndTimes(Choices):
    """For a likelihood: the density, per ms, of each choice at the time that its trial took.

    ``times_ms`` has each condition's trials, with 0 for one that is not scored. In a lapse, any
    time up to the ``longest_ms`` is as likely as any other.
    """

    name: ClassVar[str] = "choices-and-times"
    in_words: ClassVar[str] = "the choices and response times"
    label: ClassVar[str] = "density of choice and time"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)
    reads: ClassVar[tuple[str, ...]] = ("response", "time_ms")
    needs: ClassVar[str] = "a time"
    reads_distribution: ClassVar[bool] = True
    is_density: ClassVar[bool] = True
    keeps_trials_apart: ClassVar[bool] = False

    times_ms: Mapping[str, tuple[float, ...]] = attrs.field(
        factory=dict, converter=_times, kw_only=True, hash=False, repr=False
    )
    longest_ms: float = attrs.field(
        default=attrs.Factory(lambda self: max(map(max, self.times_ms.values()), default=0), True),
        kw_only=True,
    )

    @property
    def mean_ms(self) -> float:
        scored = [time for each in self.times_ms.values() for time in each if time]
        return sum(scored) / max(len(scored), 1)

    def check(self, condition: Condition) -> None:
        super().check(condition)
        trials = condition.phase(self.phase).trials
        if self.by != "trial" or len(self.times_ms.get(condition.name, ())) != trials:
            raise InputError(f"{self.name} needs a replay with a time column, scored by trial.")
        if condition.design.offers:
            raise InputError(f"{self.name} needs all the categories on offer in every trial.")

    def lacking(self, predicted: Floats) -> str:
        words = "it gives a time but no distribution of times. Fit it by choice-time instead."
        return words if np.isnan(predicted).all() else ""

    def with_trials(self, trials: pd.DataFrame, lengths: Mapping[str, int]) -> "ChoicesAndTimes":
        times = {name: np.zeros(length) for name, length in lengths.items()}
        for name, own in trials.groupby("session", observed=True):
            times[str(name)][own["trial"] - 1] = own["time_ms"]
        return type(self)(self.phase, by=self.by, times_ms=times)

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return np.where(trials["time_ms"].isna(), np.nan, super().of_trials(trials))

    def values(self, responses: Responses, condition: Condition) -> Floats:
        densities = responses.time_densities(np.array(self.times_ms[condition.name])[:, None])
        if densities is None:
            return np.full(responses.probabilities.shape, np.nan)
        return self.joint(responses, densities)[..., 0]

    def joint(self, responses: Responses, densities: Floats) -> Floats:
        guess = responses.models.lapses.reshape(-1, 1, 1, 1, 1) / responses.probabilities.shape[3]
        own = np.maximum(responses.probabilities[..., None] - guess, 0)
        return np.asarray(own * np.minimum(densities, GREATEST_DENSITY) + guess / self.longest_ms)

    def chance(self, condition: Condition) -> float:
        return 1 / len(condition.design.categories) / self.longest_ms
