"""Random walks towards one of two answers, driven by the similarity to each category."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import NOT_NEGATIVE, integer, real
from chrest_sim.core.model.theory import theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.similarity import comparison
from chrest_sim.theories.similarity.comparison import UNSEEN, Similarity
from chrest_sim.theories.similarity.context import Exemplars
from chrest_sim.theories.similarity.prototype import Prototypes

FURTHEST = 30
# These keep a time finite, however unlike all else a stimulus is.
LEAST_SIMILARITY, GREATEST_ODDS = 1e-12, 700.0


def share_of_ends(odds: float, near: int, far: int) -> float:
    """Return how often a walk ends ``near`` steps away, given the log odds of a step that way."""
    if odds == 0:
        return far / (near + far)
    share = math.expm1(-abs(odds) * far) / math.expm1(-abs(odds) * (near + far))
    return share if odds > 0 else share * math.exp(odds * near)


def _langevin(x: float) -> float:
    """Return coth x - 1/x, which near 0 needs its series."""
    if abs(x) < 0.05:
        return x / 3 - x**3 / 45 + 2 * x**5 / 945
    return 1 / math.tanh(x) - 1 / x


def mean_steps(odds: float, near: int, far: int) -> float:
    """Return the mean length of the walks that end at that near end."""
    if abs(odds) < 1e-100:
        return near * (near + 2 * far) / 3
    whole = near + far
    lengths = whole * _langevin(whole * odds / 2) - far * _langevin(far * odds / 2)
    return lengths / math.tanh(odds / 2)


@attrs.frozen(kw_only=True, repr=False, slots=False)
class Walk(Similarity, ArrayModel):
    """A counter steps up with the probability S_A / S, and else down, until it meets a threshold.

    A step takes ``step_ms``, and a wait whose mean is ``retrieval_ms`` / S.
    """

    quantities = ("log_odds", "similarity")
    time_quantities = quantities

    weights: Any = comparison.attention()  # noqa: RUF009
    sensitivity: float = comparison.steepness()
    threshold: int = integer(
        3, valid=(1, FURTHEST), search=(1, 10), doc="Steps that the first category needs."
    )
    second_threshold: int = integer(
        0, valid=(0, FURTHEST), search=(1, 10), free=False, doc="The second's steps; 0 is equal."
    )
    residual_ms: float = real(
        400.0, valid=NOT_NEGATIVE, search=(0, 1_500), unit="ms", doc="Time outside the walk."
    )
    step_ms: float = real(
        50.0, valid=NOT_NEGATIVE, search=(0, 1_500), unit="ms", doc="Fixed time of a step."
    )
    retrieval_ms: float = real(
        500.0, valid=NOT_NEGATIVE, search=(0, 20_000), unit="ms", doc="Wait at a similarity of 1."
    )
    background: float = real(
        0.0, valid=(0, 1e9), search=(0, 32), free=False, doc="Added to each summed similarity."
    )
    distance_exponent: float = comparison.exponent(comparison.OF_DISTANCE)
    similarity_exponent: float = comparison.exponent(comparison.OF_SIMILARITY)

    def check(self, design: Design) -> None:
        super().check(design)
        if len(design.categories) != 2:
            raise InputError(f"{self.name} needs exactly two categories.")

    def ends(self, choice: int) -> tuple[int, int]:
        """Return the steps that a choice needs, and those that the other does."""
        second = self.second_threshold or self.threshold
        return (second, self.threshold) if choice else (self.threshold, second)

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        logs = response.strengths
        self.compare(person, seen, logs)
        if self.background:
            for choice in range(2):
                logs[choice] = math.log(math.exp(logs[choice]) + self.background)
        if max(logs[0], logs[1]) == UNSEEN:
            response.log_odds = response.similarity = 0.0
            logs[:], response.choice_ms[:] = 1.0, self.residual_ms
            return
        odds = response.log_odds = min(max(logs[0] - logs[1], -GREATEST_ODDS), GREATEST_ODDS)
        response.similarity = max(math.exp(logs[0]) + math.exp(logs[1]), LEAST_SIMILARITY)
        each_ms = self.step_ms + self.retrieval_ms / response.similarity
        for choice in range(2):
            near, far = self.ends(choice)
            response.strengths[choice] = share_of_ends(-odds if choice else odds, near, far)
            response.choice_ms[choice] = self.residual_ms + mean_steps(odds, near, far) * each_ms

    @property
    def choices_take_equal_times(self) -> bool:
        """A variant may have distributions of its own."""
        return is_built_in(type(self)) and self.ends(0) == self.ends(1)

    def time_density(self, quantities: Mapping[str, Floats], choice: int, at_ms: Floats) -> Floats:
        return self._distribution(quantities, choice, at_ms, cumulative=False)

    def time_cdf(self, quantities: Mapping[str, Floats], choice: int, at_ms: Floats) -> Floats:
        return self._distribution(quantities, choice, at_ms, cumulative=True)

    def _distribution(
        self, quantities: Mapping[str, Floats], choice: int, at_ms: Floats, *, cumulative: bool
    ) -> Floats:
        from chrest_sim.theories.similarity.walk_times import fair_lengths, mixture

        walked = quantities["log_odds"], quantities["similarity"], at_ms - self.residual_ms
        rows = np.empty((*np.broadcast(*walked).shape, 3))
        rows[..., 0], rows[..., 1], rows[..., 2] = walked
        ends, times_ms = self.ends(choice), (self.step_ms, self.retrieval_ms)
        found = mixture(fair_lengths(*ends), *ends, *times_ms, rows.reshape(-1, 3), cumulative)
        return found.reshape(rows.shape[:-1])


@theory
class ExemplarWalk(Exemplars, Walk):
    """Remembered trials race to be retrieved, and each winner moves a counter to its category."""

    ignores_order = True
    published_name = "the exemplar-based random walk model"
    references = (
        "Nosofsky, R. M. & Palmeri, T. J. (1997). An exemplar-based random walk model of speeded "
        "classification. Psychological Review, 104, 266-300.",
    )


@theory
class PrototypeWalk(Prototypes, Walk):
    """Two prototypes race to be retrieved, and each winner moves a counter to its category."""

    ignores_order = True
    published_name = "the prototype-based random walk model"
    references = (
        "Nosofsky, R. M. & Stanton, R. D. (2005). Speeded classification in a probabilistic "
        "category structure: Contrasting exemplar-retrieval, decision-boundary, and prototype "
        "models. Journal of Experimental Psychology: Human Perception and Performance, 31, "
        "608-629.",
    )
