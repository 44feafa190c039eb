"""How alike two stimuli are, and the choice rule of the context and prototype theories."""

import math
from abc import abstractmethod
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel, Steps
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    PROBABILITY,
    attribute_weights,
    category_weights,
    declare,
    real,
    response_time,
)
from chrest_sim.core.model.response_stage import Guessing, to_probabilities
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import raised
from chrest_sim.theories.input_units import exemplar_table

UNSEEN = -math.inf
"""The log similarity of a category that has not been seen yet."""

UNDECIDED_DIFFERENCE = 0.5


def attention() -> Any:
    return attribute_weights(
        doc="Attention to each attribute.",
        scale=lambda model, sizes: sizes.per_difference(model.distance_exponent),
    )


def steepness() -> Any:
    return real(
        5.0,
        valid=NOT_NEGATIVE,
        search=(0, 20),
        doc="How fast similarity falls with distance.",
        scale=lambda model, sizes: sizes.per_difference(model.similarity_exponent),
    )


def exponent(doc: str) -> Any:
    return real(1.0, valid=(0.1, 10), search=(1, 2), free=False, doc=doc)


OF_DISTANCE = "1 is city-block, and 2 Euclidean."
OF_SIMILARITY = "1 is exponential, and 2 Gaussian."


class Similarity(Steps):
    """Similarity is exp(-c d^p), with c the sensitivity and d = (Σ w |difference|^r)^(1/r).

    That is Nosofsky's (1986). It is handled as its logarithm, which stays finite at any c.
    """

    weights: Any
    sensitivity: float
    distance_exponent: float
    similarity_exponent: float

    def state(self, design: Design) -> dict[str, Any]:
        return {"counts": np.zeros((len(design.categories), len(design.exemplars)))}

    def workspace(self, design: Design) -> dict[str, Any]:
        return exemplar_table(design)

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        return {"exemplar": design.exemplars.get(design.encode(stimulus), -1)}

    @abstractmethod
    def compare(self, person: Any, seen: Any, logs: Floats) -> None:
        """Fill in log S for each category."""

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


@attrs.frozen(kw_only=True, repr=False, slots=False)
class SimilarityModel(Similarity, ArrayModel):
    """Chooses a category in proportion to how similar the stimulus is to it."""

    weights: Any = attention()  # noqa: RUF009
    sensitivity: float = steepness()
    guessing: float = declare(
        Guessing(
            default=0.0,
            valid=PROBABILITY,
            search=(0, 1),
            free=True,
            doc="Probability of answering at random.",
        )
    )
    response_ms: float = response_time()
    response_scaling: float = real(
        1.0,
        valid=(0, 1e6),
        search=(0, 10),
        free=False,
        doc="Power to which each category's similarity is raised.",
    )
    distance_exponent: float = exponent(OF_DISTANCE)
    similarity_exponent: float = exponent(OF_SIMILARITY)
    category_bias: Any = category_weights(  # noqa: RUF009
        free=False, doc="Readiness to give each category."
    )

    def choose(self, logs: Floats) -> None:
        """Turn each log S into P(K) = g / categories + (1 - g) b_K S_K^γ / Σ b S^γ."""
        nearest = UNSEEN
        for category in range(len(logs)):
            logs[category] = logs[category] if self.category_bias[category] else UNSEEN
            nearest = max(nearest, logs[category])
        for category in range(len(logs)):
            behind = self.response_scaling * (logs[category] - nearest)
            strength = math.exp(behind) if behind else 1.0
            logs[category] = 0.0 if logs[category] == UNSEEN else strength
        # The scaling was done on the logarithms, where no similarity underflows.
        if nearest != UNSEEN:
            to_probabilities(logs, 1.0, self.category_bias, self.guessing)
