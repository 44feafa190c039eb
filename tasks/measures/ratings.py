"""Ratings on a scale: their mean, and how likely each single one was."""

import math
from collections.abc import Iterable, Mapping
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.engine.rating_chances import chances_of_points
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.experiment.rating_scale import RatingScale
from chrest_sim.core.model.response_stage import STRENGTH
from chrest_sim.core.types import Floats, Ints
from chrest_sim.tasks.measure import TrialMeasure


def scale_of(condition: Condition) -> RatingScale:
    if condition.design.scale is None:
        raise InputError("Ratings need the ends of their scale, like scale = [0, 100].")
    return condition.design.scale


class MeanRating(TrialMeasure):
    """The mean of the ratings, in the units of their scale."""

    name: ClassVar[str] = "mean-rating"
    in_words: ClassVar[str] = "the mean rating"
    label: ClassVar[str] = "rating"
    reads: ClassVar[tuple[str, ...]] = ("rating",)
    needs: ClassVar[str] = "a rating"

    @property
    def quantities(self) -> tuple[str, ...]:
        return (STRENGTH,)

    def check(self, condition: Condition) -> None:
        super().check(condition)
        scale_of(condition)

    def lacking(self, predicted: Floats) -> str:
        return ""

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return trials["rating"].to_numpy()

    def values(self, responses: Responses, condition: Condition) -> Floats:
        scale, intended = scale_of(condition), responses.intended_ratings()
        if responses.normals is None:
            return scale.expected(*intended)
        return np.asarray(scale.drawn(*intended, responses.normals))


class _Intended(MeanRating):
    """A share of the scale, before noise and its ends."""

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.intended_ratings()[0]


def _by_condition(
    stated: Mapping[str, Iterable[float | None]],
) -> dict[str, tuple[float | None, ...]]:
    return {
        condition: tuple(None if each is None or math.isnan(each) else float(each) for each in own)
        for condition, own in stated.items()
    }


@attrs.frozen
class Ratings(MeanRating):
    """For a likelihood: the probability of the rating that was given in each trial.

    ``given`` has each condition's trials, with None for one that is not scored.
    """

    name: ClassVar[str] = "ratings"
    in_words: ClassVar[str] = "the ratings"
    label: ClassVar[str] = "probability of the rating"
    is_density: ClassVar[bool] = True

    given: Mapping[str, tuple[float | None, ...]] = attrs.field(
        factory=dict, converter=_by_condition, kw_only=True, hash=False, repr=False
    )

    def check(self, condition: Condition) -> None:
        super().check(condition)
        trials = condition.phase(self.phase).trials
        if self.by != "trial" or len(self.given.get(condition.name, ())) != trials:
            raise InputError(f"{self.name} needs a replay with a rating column. Use mean-rating.")

    def with_trials(self, trials: pd.DataFrame, lengths: Mapping[str, int]) -> "Ratings":
        given = {name: np.full(length, np.nan) for name, length in lengths.items()}
        for name, own in trials.groupby("session", observed=True):
            given[str(name)][own["trial"] - 1] = own["rating"]
        return attrs.evolve(self, given=given)

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        return np.bincount(groups).astype(float)

    def ratings_in(self, condition: Condition) -> Floats:
        return np.array(self.given[condition.name], float)

    def points_in(self, condition: Condition) -> Floats:
        """Return each trial's point of the scale. One that is not scored may have any."""
        return np.nan_to_num(scale_of(condition).point_of(self.ratings_in(condition)))

    def values(self, responses: Responses, condition: Condition) -> Floats:
        points = scale_of(condition).points
        return chances_of_points(self.points_in(condition), *responses.intended_ratings(), points)

    def chance(self, condition: Condition) -> float:
        return 1 / scale_of(condition).points

    def intended(self) -> TrialMeasure:
        """Return the measure from which, with a model's noise, ratings can be drawn."""
        return _Intended(self.phase, by="trial")
