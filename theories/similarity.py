"""What the context and prototype theories share: distance, and the choice rule."""

import math
from collections.abc import Iterable, Sequence

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.model import Model
from chrest_sim.core.parameters import NOT_NEGATIVE, PROBABILITY, attribute_weights, real
from chrest_sim.core.participant import Response
from chrest_sim.core.stimuli import Design

UNSEEN = -math.inf
"""The log similarity of a category that has not been seen yet."""

UNDECIDED_DIFFERENCE = 0.5


@attrs.frozen(kw_only=True, repr=False, slots=False)
class SimilarityModel(Model):
    """Chooses a category in proportion to how similar the stimulus is to it.

    Similarity is exp(-c d), with c the sensitivity and d the weighted city-block distance
    (Nosofsky, 1986). It is handled as its logarithm, which stays finite at any sensitivity.
    """

    weights: tuple[float, ...] | None = attribute_weights(doc="Attention to each attribute.")
    sensitivity: float = real(
        5.0, valid=(0, 1e6), search=(0, 20), doc="How fast similarity falls with distance."
    )
    guessing: float = real(0.0, valid=PROBABILITY, search=(0, 1), doc="Chance of an even guess.")
    response_ms: float = real(
        1_000.0, valid=NOT_NEGATIVE, search=(0, 3_000), unit="ms", doc="Time to answer."
    )
    response_scaling: float = real(
        1.0,
        valid=(0, 1e6),
        search=(0, 10),
        free=False,
        doc="Power to which each category's similarity is raised.",
    )

    def check(self, design: Design) -> None:
        if not design.attributes or not design.categories:
            raise InputError(f"{self.name} needs stimuli with attributes, and categories.")
        super().check(design)

    def attention(self, design: Design) -> tuple[float, ...]:
        return self.weights or (1 / len(design.attributes),) * len(design.attributes)

    def log_similarity(
        self, design: Design, seen: Sequence[float], remembered: Sequence[float | None]
    ) -> float:
        """Return -c d between two encoded stimuli. None marks an undecided attribute."""
        distance = 0.0
        for attribute, weight, one, other in zip(
            design.attributes, self.attention(design), seen, remembered, strict=True
        ):
            if other is None:
                distance += weight * UNDECIDED_DIFFERENCE
            else:
                distance += weight * (abs(one - other) if attribute.continuous else one != other)
        return -self.sensitivity * distance

    def choose(self, design: Design, log_similarities: Iterable[float]) -> Response:
        """Return P(K) = g / categories + (1 - g) S_K^γ / Σ S^γ, given each log S."""
        logs = list(log_similarities)
        largest = max(logs)
        if largest == UNSEEN:
            return Response.naming(None, design, self.response_ms)
        strengths = [
            0.0 if log == UNSEEN else math.exp(self.response_scaling * (log - largest))
            for log in logs
        ]
        share = (1 - self.guessing) / sum(strengths)
        return Response(
            probabilities=[self.guessing / len(logs) + share * each for each in strengths],
            time_ms=self.response_ms,
        )
