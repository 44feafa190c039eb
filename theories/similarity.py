"""What the context and prototype theories share: distance, and the choice rule."""

import math
from collections.abc import Iterable, Sequence
from typing import ClassVar

import attrs

from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    PROBABILITY,
    attribute_weights,
    category_weights,
    real,
    response_time,
)
from chrest_sim.core.model.participant import Response
from chrest_sim.core.model.theory import Model

UNSEEN = -math.inf
"""The log similarity of a category that has not been seen yet."""

UNDECIDED_DIFFERENCE = 0.5
LEAST_SHARED = 1e-12
"""An additive similarity below this is only rounding, and counts as none."""


@attrs.frozen(kw_only=True, repr=False, slots=False)
class SimilarityModel(Model):
    """Chooses a category in proportion to how similar the stimulus is to it.

    Similarity is exp(-c d^p), with c the sensitivity and d = (Σ w |difference|^r)^(1/r)
    (Nosofsky, 1986). It is handled as its logarithm, which stays finite at any sensitivity.
    """

    needs_attributes: ClassVar[bool] = True

    weights: tuple[float, ...] | None = attribute_weights(
        doc="Attention to each attribute.",
        scale=lambda model, sizes: sizes.per_difference(model.distance_exponent),
    )
    sensitivity: float = real(
        5.0,
        valid=NOT_NEGATIVE,
        search=(0, 20),
        doc="How fast similarity falls with distance.",
        scale=lambda model, sizes: sizes.per_difference(model.similarity_exponent),
    )
    guessing: float = real(0.0, valid=PROBABILITY, search=(0, 1), doc="Chance of an even guess.")
    response_ms: float = response_time()
    response_scaling: float = real(
        1.0,
        valid=(0, 1e6),
        search=(0, 10),
        free=False,
        doc="Power to which each category's similarity is raised.",
    )
    distance_exponent: float = real(
        1.0, valid=(0.1, 10), search=(1, 2), free=False, doc="1 is city-block, and 2 Euclidean."
    )
    similarity_exponent: float = real(
        1.0, valid=(0.1, 10), search=(1, 2), free=False, doc="1 is exponential, and 2 Gaussian."
    )
    category_bias: tuple[float, ...] | None = category_weights(
        free=False, doc="Readiness to give each category."
    )

    def attention(self, design: Design) -> tuple[float, ...]:
        return self.weights or (1 / len(design.attributes),) * len(design.attributes)

    def log_bias(self, design: Design) -> list[float]:
        biases = self.category_bias or (1.0,) * len(design.categories)
        return [math.log(bias) if bias else -math.inf for bias in biases]

    def log_similarity(
        self, design: Design, seen: Sequence[float], remembered: Sequence[float | None]
    ) -> float:
        """Return -c d^p between two encoded stimuli. None marks an undecided attribute."""
        power = self.similarity_exponent / self.distance_exponent
        return -self.sensitivity * math.pow(
            self.summed_differences(design, seen, remembered), power
        )

    def summed_differences(
        self, design: Design, seen: Sequence[float], remembered: Sequence[float | None]
    ) -> float:
        """Return d^r."""
        total = 0.0
        for attribute, weight, one, other in zip(
            design.attributes, self.attention(design), seen, remembered, strict=True
        ):
            if other is None:
                difference = UNDECIDED_DIFFERENCE
            else:
                difference = abs(one - other) if attribute.continuous else float(one != other)
            total += weight * difference**self.distance_exponent
        return total

    def choose(self, design: Design, log_similarities: Iterable[float]) -> Response:
        """Return P(K) = g / categories + (1 - g) b_K S_K^γ / Σ b S^γ, given each log S."""
        logs = list(log_similarities)
        # Measured from the nearest first, or a large power would swamp the bias.
        nearest = max(logs)
        logs = [
            UNSEEN if log == UNSEEN else self.response_scaling * (log - nearest) + bias
            for log, bias in zip(logs, self.log_bias(design), strict=True)
        ]
        largest = max(logs)
        if largest == UNSEEN:
            return Response.naming(None, design, self.response_ms)
        strengths = [math.exp(log - largest) for log in logs]
        share = (1 - self.guessing) / sum(strengths)
        return Response(
            probabilities=[self.guessing / len(logs) + share * each for each in strengths],
            time_ms=self.response_ms,
        )
