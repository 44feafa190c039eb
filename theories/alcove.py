"""ALCOVE (Kruschke, 1992)."""

from collections.abc import Mapping
from typing import ClassVar

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    attribute_amounts,
    choice,
    lapse_rate,
    real,
    response_time,
)
from chrest_sim.core.model.participant import Participant, Response, StateTable
from chrest_sim.core.model.sizes import Sizes
from chrest_sim.core.model.theory import Kernel, Model, theory
from chrest_sim.core.references import KRUSCHKE_1992, NOSOFSKY_1994
from chrest_sim.core.types import Json
from chrest_sim.theories.arithmetic import added, bounded, decay, raised, softmax


def _against_the_finest(model: "Alcove", sizes: Sizes) -> list[float]:
    factors = sizes.per_difference(model.distance_exponent)
    return [each / max(factors) for each in factors]


@theory
class Alcove(Model):
    """A network of exemplars that learns from its errors what to attend to.

    Node j's activity is a = exp(-c d^q), with d = (Σ α |difference|^r)^(1/r), and category k's
    output is o = Σ w a. The step in attention α is the gradient for r = q = 1, whatever they are.
    """

    deterministic: ClassVar[bool] = True
    needs_attributes: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (KRUSCHKE_1992, NOSOFSKY_1994)
    only_with: ClassVar[Mapping[str, tuple[str, str]]] = {
        "choice_scale": ("choice_rule", "softmax"),
        "background_noise": ("choice_rule", "background_noise"),
    }

    specificity: float = real(
        6.5,
        valid=NOT_NEGATIVE,
        search=(0.1, 20),
        doc="How fast activity falls with distance.",
        scale=lambda model, sizes: sizes.per_difference(model.similarity_exponent),
    )
    association_learning_rate: float = real(
        0.03, valid=(0, 10), search=(0, 1), doc="Size of a step in the weights."
    )
    attention_learning_rate: float = real(
        0.0033, valid=(0, 100), search=(0, 1), doc="Size of a step in attention."
    )
    choice_rule: str = choice(
        "softmax", "background_noise", free=False, doc="How outputs become probabilities."
    )
    choice_scale: float = real(2.0, valid=(0, 1e6), search=(0, 10), doc="φ in exp(φ output).")
    background_noise: float = real(
        0.01, valid=(0, 1e6), search=(0, 1), doc="Added to each output above 0."
    )
    absent_target: float = real(
        -1.0, valid=(-1, 0), search=(-1, 0), free=False, doc="Teacher for a wrong category."
    )
    normalise_attention: str = choice("false", "true", free=False, doc="Keep its sum at 1.")
    initial_attention: tuple[float, ...] | None = attribute_amounts(
        valid=(0, 1e6),
        search=(0.001, 1),
        doc="By default equal, and summing to 1.",
        scale=_against_the_finest,
    )
    distance_exponent: float = real(
        1.0, valid=(0.1, 10), search=(1, 2), free=False, doc="1 is city-block, and 2 Euclidean."
    )
    similarity_exponent: float = real(
        1.0, valid=(0.1, 10), search=(1, 2), free=False, doc="1 is exponential, and 2 Gaussian."
    )
    response_ms: float = response_time()
    lapse: float = lapse_rate()

    def first_attention(self, design: Design) -> list[float]:
        count = len(design.attributes)
        attention = list(self.initial_attention or [1 / count] * count)
        return _normalised(attention) if self.normalise_attention == "true" else attention

    def participant(self, design: Design, draws: Draws) -> "AlcoveParticipant":
        return AlcoveParticipant(self, design)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.alcove import simulate

        return simulate


def _normalised(attention: list[float]) -> list[float]:
    total = added(attention)
    return [each / total if total else 1 / len(attention) for each in attention]


class AlcoveParticipant(Participant):
    """There is a node for each stimulus that will be taught, from the first trial."""

    def __init__(self, model: Alcove, design: Design) -> None:
        self.model, self.design, self.nodes = model, design, design.taught_codes()
        self.attention = model.first_attention(design)
        self.weights = [[0.0] * len(self.nodes) for _ in design.categories]

    def _differences(self, stimulus: Stimulus) -> list[list[float]]:
        """Return [node][attribute]."""
        seen, attributes = self.design.encode(stimulus), self.design.attributes
        return [
            [
                abs(h - x) if a.continuous else float(h != x)
                for a, h, x in zip(attributes, node, seen, strict=True)
            ]
            for node in self.nodes
        ]

    def _activity(self, differences: list[float]) -> float:
        r, q = self.model.distance_exponent, self.model.similarity_exponent
        total = added(a * raised(d, r) for a, d in zip(self.attention, differences, strict=True))
        return decay(self.model.specificity * raised(total, q / r))

    def _outputs(self, activities: list[float]) -> list[float]:
        return [added(w * a for w, a in zip(row, activities, strict=True)) for row in self.weights]

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        model = self.model
        outputs = self._outputs(list(map(self._activity, self._differences(stimulus))))
        if model.choice_rule == "softmax":
            chances = softmax(outputs, model.choice_scale)
        else:
            chances = _normalised([max(each, 0.0) + model.background_noise for each in outputs])
        return Response(probabilities=chances, time_ms=model.response_ms)

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        model, differences = self.model, self._differences(stimulus)
        activities = list(map(self._activity, differences))
        # A humble teacher does not mind an output that overshoots.
        errors = [
            bounded(
                max(1 - output, 0.0)
                if category == answer
                else min(model.absent_target - output, 0.0)
            )
            for category, output in zip(
                self.design.categories, self._outputs(activities), strict=True
            )
        ]
        blames = [
            added(error * row[node] for error, row in zip(errors, self.weights, strict=True))
            * activity
            for node, activity in enumerate(activities)
        ]
        for row, error in zip(self.weights, errors, strict=True):
            step = model.association_learning_rate * error
            row[:] = [w + step * a for w, a in zip(row, activities, strict=True)]
        self._attend(
            [
                -model.attention_learning_rate
                * model.specificity
                * added(
                    blame * node[index] for blame, node in zip(blames, differences, strict=True)
                )
                for index in range(len(self.attention))
            ]
        )
        if not any(errors):
            return "nothing: every output is already at its target or beyond"
        return (
            f"moved the weights towards {answer}, from a squared error of "
            f"{added(e * e for e in errors):.3g}; attention is "
            + ", ".join(f"{each:.3g}" for each in self.attention)
        )

    def _attend(self, steps: list[float]) -> None:
        normalises = self.model.normalise_attention == "true"
        mean = added(steps) / len(steps) if normalises else 0.0
        moved = [
            bounded(max(a + (s - mean), 0.0)) for a, s in zip(self.attention, steps, strict=True)
        ]
        self.attention = _normalised(moved) if normalises else moved

    def describe(self) -> tuple[StateTable, ...]:
        names = [attribute.name for attribute in self.design.attributes]
        rows = [
            (*self.design.decode(node), *weights)
            for node, *weights in zip(self.nodes, *self.weights, strict=True)
        ]
        return (
            StateTable(
                "Attention",
                ("attribute", "attention"),
                list(zip(names, self.attention, strict=True)),
            ),
            StateTable("Exemplars and their weights", (*names, *self.design.categories), rows),
        )

    def save(self) -> Json:
        return {"attention": list(self.attention), "weights": list(map(list, self.weights))}

    def restore(self, state: Json) -> None:
        self.attention, self.weights = list(state["attention"]), list(map(list, state["weights"]))
