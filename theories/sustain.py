"""Supervised SUSTAIN (Love, Medin & Gureckis, 2004)."""

import math
from typing import ClassVar

import attrs

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.parameters import (
    attribute_amounts,
    choice,
    lapse_rate,
    real,
    response_time,
)
from chrest_sim.core.model.participant import Participant, Response, StateTable
from chrest_sim.core.model.sizes import per_difference
from chrest_sim.core.model.theory import Kernel, Model, theory
from chrest_sim.core.references import LOVE_2004
from chrest_sim.core.types import Json
from chrest_sim.theories.arithmetic import added, softmax
from chrest_sim.theories.input_units import input_names, inputs, unit_spans

TIE = 1e-12
"""Of the clusters whose activations are this close to the highest, the oldest wins."""
LEAST_TUNING = 1e-6
"""Only attributes that differ by much more than 1 can push a tuning down to this."""


@theory
class Sustain(Model):
    """Gathers stimuli into clusters, and makes a new one whenever it is surprised.

    A cluster's activation is H = Σ λ^r exp(-λ μ) / Σ λ^r, with μ its distance on each attribute
    and λ the tunings. The winner alone gives an output, H · H^β / Σ H^β.
    """

    deterministic: ClassVar[bool] = True
    needs_attributes: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (LOVE_2004,)

    attentional_focus: float = real(
        2.8, valid=(0, 1_000), search=(0, 20), doc="How much the sharpest tunings dominate."
    )
    cluster_competition: float = real(
        2.4, valid=(0, 1_000), search=(0, 10), doc="How little the losers hold the winner back."
    )
    decision_consistency: float = real(
        12.0, valid=(0, 1e6), search=(0, 40), doc="d in exp(d output)."
    )
    learning_rate: float = real(0.09, valid=(0, 1), search=(0.001, 1), doc="Size of every step.")
    initial_tuning: tuple[float, ...] | None = attribute_amounts(
        valid=(0, 1e6),
        search=(0.1, 5),
        doc="By default 1 for each attribute.",
        scale=per_difference,
    )
    variant: str = choice("paper", "catlearn", free=False, doc="Whose rules make a new cluster.")
    response_ms: float = response_time()
    lapse: float = lapse_rate()

    def first_tuning(self, design: Design) -> list[float]:
        return [
            max(each, LEAST_TUNING)
            for each in self.initial_tuning or [1.0] * len(design.attributes)
        ]

    def participant(self, design: Design, draws: Draws) -> "SustainParticipant":
        return SustainParticipant(self, design)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.sustain import simulate

        return simulate


@attrs.define
class Cluster:
    """``position`` has a number for each input unit, and ``weights`` one for each category."""

    position: list[float]
    category: str
    weights: list[float]


class SustainParticipant(Participant):
    def __init__(self, model: Sustain, design: Design) -> None:
        self.model, self.design, self._spans = model, design, unit_spans(design)
        self.tuning = model.first_tuning(design)
        self.clusters: list[Cluster] = []

    def _distances(self, cluster: Cluster, seen: list[float]) -> list[float]:
        """An attribute with a unit for each value differs by half their summed differences."""
        return [
            added(abs(seen[unit] - cluster.position[unit]) for unit in span) / min(len(span), 2)
            for span in self._spans
        ]

    def _activations(self, seen: list[float]) -> list[float]:
        # Taken relative to the sharpest tuning, so that no power overflows.
        focus = [math.pow(t / max(self.tuning), self.model.attentional_focus) for t in self.tuning]
        return [
            added(
                weight * math.exp(-tuning * distance)
                for weight, tuning, distance in zip(
                    focus, self.tuning, self._distances(cluster, seen), strict=True
                )
            )
            / added(focus)
            for cluster in self.clusters
        ]

    def _compete(self, seen: list[float], winner: int | None = None) -> tuple[int, float]:
        """Return the winner, unless that is given, and its output."""
        activations = self._activations(seen)
        top = max(activations)
        if winner is None:
            winner = next(n for n, each in enumerate(activations) if each >= top - TIE)
        if not top:
            return winner, 0.0
        strengths = [math.pow(each / top, self.model.cluster_competition) for each in activations]
        return winner, activations[winner] * strengths[winner] / added(strengths)

    def _outputs(self, seen: list[float]) -> list[float]:
        if not self.clusters:
            return [0.0] * len(self.design.categories)
        winner, output = self._compete(seen)
        return [weight * output for weight in self.clusters[winner].weights]

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        outputs = self._outputs(inputs(self.design, stimulus))
        chances = softmax(outputs, self.model.decision_consistency)
        return Response(probabilities=chances, time_ms=self.model.response_ms)

    def _recruits(self, seen: list[float], answer: str, outputs: list[float]) -> bool:
        right = self.design.categories.index(answer)
        if self.model.variant == "paper":
            rivals = outputs[:right] + outputs[right + 1 :]
            return not self.clusters or any(each >= outputs[right] for each in rivals)
        if any((each.position, each.category) == (seen, answer) for each in self.clusters):
            return False
        weakest_tie = outputs.count(min(outputs)) > 1
        return not self.clusters or outputs.index(max(outputs)) != right or weakest_tie

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        seen, rate = inputs(self.design, stimulus), self.model.learning_rate
        outputs = self._outputs(seen)
        if recruits := self._recruits(seen, str(answer), outputs):
            self.clusters.append(Cluster(list(seen), str(answer), [0.0] * len(outputs)))
            # catlearn teaches the new cluster by the errors of the one that has just failed.
            outputs = outputs if self.model.variant == "catlearn" else [0.0] * len(outputs)
        winner, strength = self._compete(seen, len(self.clusters) - 1 if recruits else None)
        cluster = self.clusters[winner]
        for index, distance in enumerate(self._distances(cluster, seen)):
            spread = self.tuning[index] * distance
            moved = self.tuning[index] + rate * math.exp(-spread) * (1 - spread)
            self.tuning[index] = max(moved, LEAST_TUNING)
        cluster.position = [h + rate * (x - h) for h, x in zip(cluster.position, seen, strict=True)]
        for index, (category, output) in enumerate(
            zip(self.design.categories, outputs, strict=True)
        ):
            error = max(1 - output, 0.0) if category == answer else min(-output, 0.0)
            cluster.weights[index] += rate * error * strength
        if recruits:
            return f"made cluster {winner + 1} at {stimulus.name}, for {answer}"
        return (
            f"moved cluster {winner + 1} towards {stimulus.name}, and its weights towards {answer}"
        )

    def describe(self) -> tuple[StateTable, ...]:
        names = (attribute.name for attribute in self.design.attributes)
        rows = [
            (number, each.category, *each.position, *each.weights)
            for number, each in enumerate(self.clusters, start=1)
        ]
        weights = (f"weight to {category}" for category in self.design.categories)
        return (
            StateTable(
                "Tunings", ("attribute", "tuning"), list(zip(names, self.tuning, strict=True))
            ),
            StateTable(
                "Clusters", ("cluster", "made for", *input_names(self.design), *weights), rows
            ),
        )

    def save(self) -> Json:
        return {"tuning": list(self.tuning), "clusters": list(map(attrs.asdict, self.clusters))}

    def restore(self, state: Json) -> None:
        self.tuning = list(state["tuning"])
        self.clusters = [
            Cluster(list(each["position"]), each["category"], list(each["weights"]))
            for each in state["clusters"]
        ]
