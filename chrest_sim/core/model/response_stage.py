"""The response stage, which turns any theory's strengths into choices and ratings."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs

from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.parameters import (
    LEAST_LAPSE,
    PROBABILITY,
    Lapse,
    Parameter,
    Real,
    Unread,
    Unscaled,
    Weights,
    declare,
)
from chrest_sim.core.model.response_history import OF_HISTORY
from chrest_sim.core.names import look_up
from chrest_sim.core.types import Bools, Floats

SCALING, BIAS, LAPSE = "response_scaling", "category_bias", "lapse"
OF_RATINGS = "rating_intercept", "rating_slope", "rating_noise"
LEAST_TOTAL = 1e-300
"""Below this, numbers have too few digits left for their shares to sum to 1."""
STRENGTH = "strength"
"""The quantity that is rated, in a theory that has it."""


def to_probabilities(strengths: Any, scaling: float, bias: Any, lapse: float) -> None:
    """Turn the strengths s of K categories into P(k) = lapse / K + (1 - lapse) b_k s_k^γ / Σ b s^γ.

    γ is the ``scaling``. Strengths that are all 0 count as equal, so a guess is biased too.
    """
    count, total, biased_total = len(strengths), 0.0, 0.0
    if scaling != 1:
        raise_to(strengths, scaling)
    for choice in range(count):
        total += strengths[choice]
    for choice in range(count):
        if not total:
            strengths[choice] = 1.0
        biased_total += bias[choice] * strengths[choice]
    for choice in range(count):
        if not biased_total < LEAST_TOTAL:
            share = (1 - lapse) * (bias[choice] * strengths[choice]) / biased_total
        else:
            # However small its bias, a category wins if no other has any strength.
            share = (1 - lapse) * strengths[choice] / total
        strengths[choice] = lapse / count + share


def among_offered(strengths: Any, offered: Any, scaling: float, bias: Any, lapse: float) -> None:
    """Do the same as if only the ``offered`` categories existed."""
    count, total = 0, 0.0
    for choice in range(len(strengths)):
        strengths[choice] = strengths[choice] if offered[choice] else 0.0
        count, total = count + offered[choice], total + strengths[choice]
    for choice in range(0 if total else len(strengths)):
        strengths[choice] = 1.0 if offered[choice] else 0.0
    to_probabilities(strengths, scaling, bias, 0.0)
    for choice in range(len(strengths)):
        if offered[choice]:
            strengths[choice] = lapse / count + (1 - lapse) * strengths[choice]


def raise_to(strengths: Any, power: float) -> None:
    """Raise strengths to a power, as shares of the greatest so that none overflows. 0 stays 0."""
    top = 0.0
    for choice in range(len(strengths)):
        top = max(top, strengths[choice])
    for choice in range(len(strengths) if top else 0):
        share = strengths[choice] / top
        strengths[choice] = math.exp(power * math.log(share)) if 0 < share < 1 else share


class StageValues(NamedTuple):
    """Several models' values, and whether those change nothing. ``bias`` adds [category]."""

    scaling: Floats
    bias: Floats
    lapse: Floats
    is_neutral: Bools


@attrs.frozen(kw_only=True)
class Scaling(Unscaled):
    """The stage's γ."""


@attrs.frozen(kw_only=True)
class Bias(Weights):
    """The stage's b."""

    def as_numbers(self, value: Any, design: Design) -> None:
        """A theory's steps never read it."""


@attrs.frozen(kw_only=True)
class OfRatings(Unread):
    """A share of the scale."""

    free: bool = True


@attrs.frozen(kw_only=True)
class SuppliedLapse(Lapse):
    """The lapse of a theory that declares none."""


@attrs.frozen(kw_only=True)
class Guessing(Real):
    """A chance of an even guess that a theory applies itself, and so is given no lapse."""


SUPPLIED: dict[str, Parameter] = {
    LAPSE: SuppliedLapse(
        default=0.0,
        valid=PROBABILITY,
        search=(LEAST_LAPSE, 1),
        free=False,
        doc="Response stage: probability of answering at random.",
    ),
    SCALING: Scaling(
        default=1.0,
        valid=(0, 1e6),
        search=(0, 10),
        free=False,
        doc="Response stage: power to which each category's strength is raised.",
    ),
    BIAS: Bias(
        default=None,
        per="category",
        free=False,
        doc="Response stage: readiness to give each category.",
    ),
    "rating_intercept": OfRatings(
        default=0.0,
        valid=(-100, 100),
        search=(-0.5, 1),
        doc="Ratings: where a strength of 0 lies, from 0 to 1 along the scale.",
    ),
    "rating_slope": OfRatings(
        default=1.0, valid=(0, 1e6), search=(0, 2), doc="Ratings: what a strength of 1 adds."
    ),
    "rating_noise": OfRatings(
        default=0.1,
        valid=(0.005, 10),
        search=(0.02, 0.5),
        doc="Ratings: their SD, as a share of the scale.",
    ),
    **OF_HISTORY,
}
"""What every theory is given, unless it has its own. These values change nothing."""


def from_stage(name: str, default: Any) -> Any:
    """Give a parameter of the response stage another default, and have it searched.

    Declare it under its own name, as in ``habit: float = from_stage("habit", 1.0)``.
    """
    parameter = look_up(name, SUPPLIED, "parameter of the response stage")
    return declare(attrs.evolve(parameter, default=default, free=True))


def applied_names(parameters: Mapping[str, Parameter]) -> dict[str, str]:
    """Return, by their usual names, those of a theory's parameters that the stage applies."""
    kinds = {SCALING: Scaling, BIAS: Bias, LAPSE: Lapse}
    return {
        usual: name
        for name, parameter in reversed(list(parameters.items()))
        for usual, kind in kinds.items()
        if isinstance(parameter, kind)
    }
