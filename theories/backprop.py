"""Back-propagation, as in the program of McClelland & Rumelhart's (1988) handbook."""

from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import MAX_WEIGHTS, InputError
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    Integer,
    Range,
    choice,
    declare,
    real,
    response_time,
)
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.theory import theory
from chrest_sim.theories.arithmetic import dot, logistic, softmax
from chrest_sim.theories.input_units import input_names, inputs

MIDWAY = "midway"


@attrs.frozen(kw_only=True)
class LayerSizes(Integer):
    """Sizes such as ``"8,4"``, held as that text. A search varies the size of a single layer."""

    def check(self, value: Any, name: str) -> Any:
        if str(value).strip().casefold() == MIDWAY:
            return MIDWAY
        parts = value if isinstance(value, list | tuple) else str(value).split(",")
        sizes = [Integer.check(self, part, name) for part in parts]
        if 0 in sizes and len(sizes) > 1:
            raise InputError(f"{name} = {value!r} has an empty layer. Leave that one out.")
        return ",".join(map(str, sizes or [0]))

    def within(self, search: Range, name: str) -> "LayerSizes":
        whole = Integer(default=0, free=True, doc="", valid=self.valid, search=None)
        return attrs.evolve(self, given=whole.within(search, name).given)

    def legal_values(self) -> str:
        return f"{MIDWAY}, 0, or like 8,4"

    def examples(self) -> tuple[str, ...]:
        return MIDWAY, "0", "1", "3,2"


@theory
class Backprop(ArrayModel):
    """A layered network of logistic units that descends the gradient of its squared error.

    Δw = learning_rate · gradient + momentum · previous Δw. That a category's probability is in
    proportion to the likelihood of its target, given the outputs, is this project's choice.
    """

    published_name = "the backpropagation network"
    references = (
        "McClelland, J. L. & Rumelhart, D. E. (1988). Explorations in Parallel Distributed "
        "Processing: A Handbook of Models, Programs, and Exercises. Cambridge, MA: MIT Press.",
    )
    responding_leaves_no_trace = True

    learning_rate: float = real(
        0.05, valid=(0, 1e3), search=(0.05, 12), doc="Size of a step down the gradient."
    )
    momentum: float = real(
        0.9, valid=(0, 1), search=(0, 0.99), doc="Share of the last step that is repeated."
    )
    weight_range: float = real(
        1.0, valid=(0, 1e3), search=(0.1, 5), doc="Width of the range of starting weights."
    )
    grain: str = choice("pattern", "epoch", free=False, doc="What is seen before weights change.")
    order: str = choice(
        "sequential", "permuted", free=False, doc="Order of patterns, if the experiment sets none."
    )
    hidden: str = declare(
        LayerSizes(
            default=MIDWAY,
            valid=NOT_NEGATIVE,
            search=(1, 20),
            free=False,
            doc="Units in each hidden layer; midway between inputs and outputs by default.",
        )
    )
    response_ms: float = response_time()

    @property
    def shuffles(self) -> bool:
        return self.order == "permuted"

    def layer_sizes(self, design: Design) -> tuple[int, ...]:
        """Return the number of units in each layer, from the inputs to the outputs."""
        first, last = len(input_names(design)), len(design.target_patterns[0])
        if self.hidden == MIDWAY:
            return first, (first + last + 1) // 2, last
        return first, *filter(None, map(int, self.hidden.split(","))), last

    def weight_count(self, design: Design) -> int:
        return sum((senders + 1) * units for senders, units in pairwise(self.layer_sizes(design)))

    def check(self, design: Design) -> None:
        super().check(design)
        if len(design.categories) < 2:
            raise InputError(f"{self.name} needs two or more categories.")
        if (weights := self.weight_count(design)) > MAX_WEIGHTS:
            raise InputError(
                f"{self.name} would have {weights:,} weights; the limit is {MAX_WEIGHTS:,}. "
                "Use smaller hidden layers."
            )

    def state(self, design: Design) -> dict[str, Any]:
        """Weights run by layer, unit and sender, and a unit's last sender is its bias.

        ``slopes`` sums the downhill gradient of the ``pending`` patterns since the last change.
        """
        count = self.weight_count(design)
        return {name: np.zeros(count) for name in ("weights", "steps", "slopes")} | {"pending": 0}

    def workspace(self, design: Design) -> dict[str, Any]:
        """Each layer's activities are followed by a 1, for the biases."""
        sizes = self.layer_sizes(design)
        return {
            "sizes": np.array(sizes, np.uint32),
            "activities": np.ones((len(sizes), max(sizes) + 1)),
            "targets": np.array(design.target_patterns),
            "by_epoch": self.grain == "epoch",
            "errors": np.zeros((len(sizes), max(sizes) + 1)),
            "nets": np.zeros(max(sizes)),
        }

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        return {"inputs": inputs(design, stimulus)}

    def start(self, person: Any, now: Moment) -> None:
        for index in range(len(person.weights)):
            person.weights[index] = (now.uniform(index) - 0.5) * self.weight_range

    def look(self, person: Any, seen: Any) -> None:
        for unit in range(len(seen.inputs)):
            person.activities[0, unit] = seen.inputs[unit]
        first = 0
        for layer in range(len(person.sizes) - 1):
            senders = person.activities[layer, : person.sizes[layer] + 1]
            for unit in range(person.sizes[layer + 1]):
                net = 0.0
                for sender in range(len(senders)):
                    net += person.weights[np.uint32(first + sender)] * senders[sender]
                first += len(senders)
                person.activities[layer + 1, unit] = logistic(net)
                person.nets[unit] = net

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        for unit in range(len(response.outputs)):
            response.outputs[unit] = person.activities[-1, unit]
        # Π o^t (1 - o)^(1 - t) is exp(t · net), but for a factor that all categories share.
        nets = person.nets[: len(response.outputs)]
        for category in range(len(person.targets)):
            response.strengths[category] = dot(person.targets[category], nets)
        softmax(response.strengths, 1.0, response.strengths)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        errors, first = person.errors, len(person.weights)
        for unit in range(person.targets.shape[1]):
            errors[-1, unit] = person.targets[answer, unit] - person.activities[-1, unit]
        for layer in range(len(person.sizes) - 1, 0, -1):
            senders, outputs = person.activities[layer - 1], person.activities[layer]
            above, below, count = errors[layer], errors[layer - 1], person.sizes[layer - 1] + 1
            first -= count * person.sizes[layer]
            for unit in range(person.sizes[layer]):
                delta = above[unit] * outputs[unit] * (1 - outputs[unit])
                for sender in range(count):
                    at = np.uint32(first + unit * count + sender)
                    person.slopes[at] += delta * senders[sender]
                    if layer > 1:
                        so_far = below[sender] if unit else 0.0
                        below[sender] = so_far + delta * person.weights[at]
        person.pending += 1
        if not person.by_epoch:
            self.finish_block(person)

    def finish_block(self, person: Any) -> str:
        if not person.pending:
            return ""
        for index in range(len(person.weights)):
            step = self.learning_rate * person.slopes[index] + self.momentum * person.steps[index]
            person.weights[index] += step
            person.steps[index], person.slopes[index] = step, 0.0
        person.pending = 0
        return "changed the weights"

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        errors = person.errors[-1]
        change = f"changed the weights by up to {abs(person.steps).max():.3g}"
        done = "added its gradient to the epoch's" if person.by_epoch else change
        return f"squared error {dot(errors, errors):.4f}; {done}"

    def describe(self, design: Design, person: Any) -> State:
        tables, senders, weights = [], input_names(design), person.weights
        for depth, units in enumerate(person.sizes[1:].tolist(), start=1):
            last = depth == len(person.sizes) - 1
            layer, weights = np.split(weights, [units * (len(senders) + 1)])
            names = [f"out{n + 1}" if last else f"h{depth}.{n + 1}" for n in range(units)]
            title = "Weights into " + ("the outputs" if last else f"hidden layer {depth}")
            rows = zip([*senders, "bias"], *layer.reshape(units, -1).tolist(), strict=True)
            tables.append(StateTable(title, ("from", *names), rows))
            senders = names
        return tuple(tables)
