"""What the context and prototype theories share: distance, and the choice rule."""

import math
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    PROBABILITY,
    attribute_weights,
    category_weights,
    real,
    response_time,
)
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import raised
from chrest_sim.theories.input_units import exemplar_table

UNSEEN = -math.inf
"""The log similarity of a category that has not been seen yet."""

UNDECIDED_DIFFERENCE = 0.5


@attrs.frozen(kw_only=True, repr=False, slots=False)
class SimilarityModel(ArrayModel):
    """Chooses a category in proportion to how similar the stimulus is to it.

    Similarity is exp(-c d^p), with c the sensitivity and d = (Σ w |difference|^r)^(1/r)
    (Nosofsky, 1986). It is handled as its logarithm, which stays finite at any sensitivity.
    """

    weights: Any = attribute_weights(  # noqa: RUF009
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
    category_bias: Any = category_weights(  # noqa: RUF009
        free=False, doc="Readiness to give each category."
    )

    def state(self, design: Design) -> dict[str, Any]:
        return {"counts": np.zeros((len(design.categories), len(design.exemplars)))}

    def workspace(self, design: Design) -> dict[str, Any]:
        return exemplar_table(design)

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        return {"exemplar": design.exemplars.get(design.encode(stimulus), -1)}

    def differences(self, seen: Floats, remembered: Floats, widest: Floats) -> float:
        """Return d^r. NaN marks an undecided attribute."""
        total = 0.0
        for index in range(len(seen)):
            gap = abs(seen[index] - remembered[index])
            gap = UNDECIDED_DIFFERENCE if math.isnan(gap) else min(gap, widest[index])
            total += self.weights[index] * raised(gap, self.distance_exponent)
        return total

    def log_similarity(self, differences: float) -> float:
        power = self.similarity_exponent / self.distance_exponent
        return -self.sensitivity * raised(differences, power)

    def choose(self, logs: Floats) -> None:
        """Turn each log S into P(K) = g / categories + (1 - g) b_K S_K^γ / Σ b S^γ."""
        nearest, total = UNSEEN, 0.0
        for category in range(len(logs)):
            logs[category] = logs[category] if self.category_bias[category] else UNSEEN
            nearest = max(nearest, logs[category])
        for category in range(len(logs)):
            behind = self.response_scaling * (logs[category] - nearest)
            strength = 0.0 if logs[category] == UNSEEN else math.exp(behind) if behind else 1.0
            logs[category] = self.category_bias[category] * strength
            total += logs[category]
        for category in range(len(logs) if total else 0):
            logs[category] = (
                self.guessing / len(logs) + (1 - self.guessing) * logs[category] / total
            )
