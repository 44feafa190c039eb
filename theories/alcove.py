"""ALCOVE (Kruschke, 1992)."""

from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    attribute_amounts,
    choice,
    real,
    response_time,
)
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.sizes import Sizes
from chrest_sim.core.model.theory import Engine, theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import bounded, decay, dot, normalise, raised, softmax
from chrest_sim.theories.input_units import exemplar_table, exemplar_weights
from chrest_sim.theories.similarity.comparison import OF_DISTANCE, OF_SIMILARITY, exponent


def _against_the_finest(model: "Alcove", sizes: Sizes) -> list[float]:
    factors = sizes.per_difference(model.distance_exponent)
    return [each / max(factors) for each in factors]


@theory
class Alcove(ArrayModel):
    """A network of exemplars that learns from its errors what to attend to.

    Node j's activity is a = exp(-c d^q), with ``d = (Σ α |difference|^r)^(1/r)``, and category
    k's output is o = Σ w a. The step in attention α is the gradient for r = q = 1, whatever they
    are. There is a node for each stimulus that will be taught, from the first trial.
    """

    deterministic = True
    published_name = "ALCOVE"
    references = (
        "Kruschke, J. K. (1992). ALCOVE: An exemplar-based connectionist model of category "
        "learning. Psychological Review, 99, 22-44.",
        "Nosofsky, R. M., Gluck, M. A., Palmeri, T. J., McKinley, S. C. & Glauthier, P. (1994). "
        "Comparing models of rule-based classification learning: A replication and extension of "
        "Shepard, Hovland, and Jenkins (1961). Memory & Cognition, 22, 352-369.",
    )
    only_with = {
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
    choice_scale: float = real(2.0, valid=(0, 1e6), search=(0, 10), doc="Decisiveness of a choice.")
    background_noise: float = real(
        0.01, valid=(0, 1e6), search=(0, 1), doc="Constant added to each positive output."
    )
    absent_target: float = real(
        -1.0, valid=(-1, 0), search=(-1, 0), free=False, doc="Target output of a wrong category."
    )
    normalise_attention: str = choice(
        "false", "true", free=False, doc="Whether attention sums to 1."
    )
    initial_attention: Any = attribute_amounts(
        valid=(0, 1e6),
        search=(0.001, 1),
        doc="Attention at first; by default equal, and summing to 1.",
        scale=_against_the_finest,
    )
    distance_exponent: float = exponent(OF_DISTANCE)
    similarity_exponent: float = exponent(OF_SIMILARITY)
    response_ms: float = response_time()

    def state(self, design: Design) -> dict[str, Any]:
        weights = np.zeros((len(design.categories), len(design.exemplars)))
        return {"attention": np.zeros(len(design.attributes)), "weights": weights}

    def workspace(self, design: Design) -> dict[str, Any]:
        nodes, attributes = len(design.exemplars), len(design.attributes)
        return exemplar_table(design) | {
            "gaps": np.zeros((nodes, attributes)),
            "activities": np.zeros(nodes),
            "outputs": np.zeros(len(design.categories)),
            "errors": np.zeros(len(design.categories)),
            "steps": np.zeros(attributes),
            "is_softmax": self.choice_rule == "softmax",
            "normalises": self.normalise_attention == "true",
        }

    def start(self, person: Any, now: Moment) -> None:
        for index in range(len(person.attention)):
            person.attention[index] = self.initial_attention[index]
        if person.normalises:
            normalise(person.attention)

    def look(self, person: Any, seen: Any) -> None:
        r, q = self.distance_exponent, self.similarity_exponent
        for node in range(len(person.activities)):
            total = 0.0
            for index in range(len(person.attention)):
                gap = abs(person.exemplars[node, index] - seen.features[index])
                gap = person.gaps[node, index] = min(gap, person.widest[index])
                total += person.attention[index] * raised(gap, r)
            person.activities[node] = decay(self.specificity * raised(total, q / r))
        for category in range(len(person.outputs)):
            person.outputs[category] = dot(person.weights[category], person.activities)

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        if person.is_softmax:
            softmax(person.outputs, self.choice_scale, response.strengths)
        else:
            for category in range(len(person.outputs)):
                output = max(person.outputs[category], 0.0)
                response.strengths[category] = output + self.background_noise

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        errors, steps = person.errors, person.steps
        for category in range(len(errors)):
            # A humble teacher does not mind an output that overshoots.
            output = person.outputs[category]
            right, wrong = max(1 - output, 0.0), min(self.absent_target - output, 0.0)
            errors[category] = bounded(right if category == answer else wrong)
        steps[:] = 0
        for node in range(len(person.activities)):
            activity, blame = person.activities[node], 0.0
            for category in range(len(errors)):
                blame += errors[category] * person.weights[category, node]
                step = self.association_learning_rate * errors[category] * activity
                person.weights[category, node] += step
            for index in range(len(steps)):
                steps[index] += blame * activity * person.gaps[node, index]
        self.attend(person, steps)

    def attend(self, person: Any, steps: Floats) -> None:
        total = 0.0
        for index in range(len(steps)):
            steps[index] *= -self.attention_learning_rate * self.specificity
            total += steps[index] if person.normalises else 0.0
        for index in range(len(steps)):
            moved = person.attention[index] + (steps[index] - total / len(steps))
            person.attention[index] = bounded(max(moved, 0.0))
        if person.normalises:
            normalise(person.attention)

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        if not person.errors.any():
            return "nothing: every output is already at its target or beyond"
        return (
            f"moved the weights towards {design.categories[answer]}, from a squared error of "
            f"{dot(person.errors, person.errors):.3g}; attention is "
            + ", ".join(f"{each:.3g}" for each in person.attention)
        )

    def describe(self, design: Design, person: Any) -> State:
        names = [attribute.name for attribute in design.attributes]
        attention = zip(names, person.attention.tolist(), strict=True)
        return (
            StateTable("Attention", ("attribute", "attention"), attention),
            exemplar_weights("Exemplars and their weights", design, person.weights),
        )

    @classmethod
    def own_engine(cls, plan: Any) -> Engine | None:
        from chrest_sim.core.engine.cohort import kernel_engine
        from chrest_sim.theories.kernels import simulate_alcove

        return kernel_engine(simulate_alcove, plan) if cls is Alcove else None
