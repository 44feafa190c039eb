"""DIVA, the divergent autoencoder (Kurtz, 2007)."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import MAX_WEIGHTS, require_at_most, within
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import choice, integer, real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.theory import theory
from chrest_sim.theories.arithmetic import bounded, dot, logistic, normalise, softmax
from chrest_sim.theories.input_units import all_inputs, input_names, owners, within_range

LEAST_ERROR = 1e-7
GREATEST_FOCUS = math.log(1e7)


@theory
class Diva(ArrayModel):
    """Each category tries to rebuild the stimulus from shared hidden units, and the best is chosen.

    A unit's first weight is its bias.
    """

    published_name = "DIVA"
    references = (
        "Kurtz, K. J. (2007). The divergent autoencoder (DIVA) model of category learning. "
        "Psychonomic Bulletin & Review, 14, 560-576.",
    )
    responding_leaves_no_trace = True
    only_with = {"choice_scale": ("variant", "catlearn")}

    learning_rate: float = real(0.15, valid=(0, 100), search=(0, 1), doc="Step in a weight.")
    hidden: int = integer(3, valid=(1, 100), search=(1, 10), doc="Hidden units.")
    focus: float = real(
        5.0, valid=(0, 1e6), search=(0, 20), doc="Weight of inputs that categories rebuild apart."
    )
    variant: str = choice("paper", "catlearn", free=False, doc="Whose choice rule and focusing.")
    choice_scale: float = real(
        1.0, valid=(0, 1e6), search=(0, 5), doc="Decisiveness of a choice, in catlearn's rule."
    )
    continuous: str = choice(
        "auto", "true", "false", free=False, doc="Linear outputs; auto is for continuous inputs."
    )
    response_ms: float = response_time()

    def check(self, design: Design) -> None:
        super().check(design)
        count = len(input_names(design)) * (len(design.categories) + 1) * (self.hidden + 1)
        with within(self.name):
            require_at_most(MAX_WEIGHTS, count, "weights")

    def state(self, design: Design) -> dict[str, Any]:
        units = len(input_names(design))
        return {
            "hidden_weights": np.zeros((self.hidden, 1 + units)),
            "output_weights": np.zeros((len(design.categories), units, 1 + self.hidden)),
        }

    def workspace(self, design: Design) -> dict[str, Any]:
        """Inputs run from -1 to 1."""
        given, count = all_inputs(design), len(design.categories)
        units = np.where(design.continuous[owners(design)], within_range(given, -1), 2 * given - 1)
        as_catlearn = self.variant == "catlearn"
        linear = design.continuous.any() if self.continuous == "auto" else self.continuous == "true"
        pairs = list(combinations(range(count), 2))[: count if as_catlearn else None]
        return {
            "inputs": np.column_stack([np.ones(len(units)), units]),
            "targets": units if linear else (units + 1) / 2,
            "pairs": np.array(pairs, np.uint32).reshape(-1, 2),
            "activities": np.ones(1 + self.hidden),
            "blames": np.zeros(1 + self.hidden),
            "outputs": np.zeros((count, units.shape[1])),
            "shares": np.zeros(units.shape[1]),
            "is_linear": bool(linear),
            "as_catlearn": as_catlearn,
        }

    def start(self, person: Any, now: Moment) -> None:
        hidden, outputs = person.hidden_weights, person.output_weights
        for index in range(hidden.size):
            hidden.flat[index] = 2 * now.uniform(index) - 1
        for index in range(outputs.size):
            outputs.flat[index] = 2 * now.uniform(hidden.size + index) - 1

    def look(self, person: Any, seen: Any) -> None:
        for unit in range(len(person.hidden_weights)):
            net = dot(person.hidden_weights[unit], person.inputs[seen.number])
            person.activities[1 + unit] = logistic(net)

    def rebuild(self, person: Any, category: int) -> None:
        for unit in range(len(person.shares)):
            net = dot(person.output_weights[category, unit], person.activities)
            person.outputs[category, unit] = net if person.is_linear else logistic(net)

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        outputs, shares, pairs = person.outputs, person.shares, person.pairs
        for category in range(len(outputs)):
            self.rebuild(person, category)
        for unit in range(len(shares)):
            apart = 0.0
            for pair in range(len(pairs)):
                apart += abs(outputs[pairs[pair, 0], unit] - outputs[pairs[pair, 1], unit])
            shares[unit] = math.exp(min(self.focus * apart / max(len(pairs), 1), GREATEST_FOCUS))
        normalise(shares)
        for category in range(len(outputs)):
            error = 0.0
            for unit in range(len(shares)):
                gap = outputs[category, unit] - person.targets[seen.number, unit]
                error += shares[unit] * max(gap * gap, LEAST_ERROR)
            response.strengths[category] = 1 / error
        if person.as_catlearn:
            softmax(response.strengths, self.choice_scale, response.strengths)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        activities, blames, senders = person.activities, person.blames, person.inputs[seen.number]
        self.rebuild(person, answer)
        blames[:] = 0.0
        for unit in range(len(person.shares)):
            weights = person.output_weights[answer, unit]
            delta = 2 * (person.outputs[answer, unit] - person.targets[seen.number, unit])
            for sender in range(len(weights)):
                blames[sender] += delta * weights[sender]
                step = self.learning_rate * delta * activities[sender]
                weights[sender] = bounded(weights[sender] - step)
        for unit in range(len(person.hidden_weights)):
            weights, activity = person.hidden_weights[unit], activities[1 + unit]
            step = self.learning_rate * blames[1 + unit] * activity * (1 - activity)
            for sender in range(len(weights)):
                weights[sender] = bounded(weights[sender] - step * senders[sender])

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        number = design.positions[design.names_by_features[stimulus.features][0]]
        error = ((person.outputs[answer] - person.targets[number]) ** 2).sum()
        return (
            f"taught {design.categories[answer]} to rebuild it, from a squared error of {error:.3g}"
        )

    def describe(self, design: Design, person: Any) -> State:
        names, hidden = input_names(design), [f"h{n + 1}" for n in range(self.hidden)]
        into_hidden = zip(["bias", *names], *person.hidden_weights.tolist(), strict=True)
        into_outputs = [
            (category, name, *weights)
            for category, channel in zip(design.categories, person.output_weights, strict=True)
            for name, weights in zip(names, channel.tolist(), strict=True)
        ]
        return (
            StateTable("Weights into the hidden units", ("from", *hidden), into_hidden),
            StateTable(
                "Weights into the outputs", ("category", "to", "bias", *hidden), into_outputs
            ),
        )
