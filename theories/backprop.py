"""Back-propagation, as in the program of McClelland & Rumelhart's (1988) handbook."""

import math
from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any, ClassVar

import attrs

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.limits import MAX_WEIGHTS
from chrest_sim.core.model.parameters import (
    NOT_NEGATIVE,
    Integer,
    Range,
    choice,
    declare,
    real,
    response_time,
)
from chrest_sim.core.model.participant import Participant, Response, StateTable
from chrest_sim.core.model.theory import Kernel, Model, theory
from chrest_sim.core.references import MCCLELLAND_RUMELHART_1988
from chrest_sim.core.types import Json
from chrest_sim.theories.input_units import input_names, inputs

Layers = list[list[list[float]]]
"""A number for each weight: [layer, unit, sender]. A unit's last sender is its bias."""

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
class Backprop(Model):
    """A layered network of logistic units that descends the gradient of its squared error.

    Δw = learning_rate · gradient + momentum · previous Δw. That a category's probability is in
    proportion to the likelihood of its target, given the outputs, is this project's choice.
    """

    references: ClassVar[tuple[str, ...]] = (MCCLELLAND_RUMELHART_1988,)
    needs_attributes: ClassVar[bool] = True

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

    def participant(self, design: Design, draws: Draws) -> "BackpropParticipant":
        return BackpropParticipant(self, design, draws)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.backprop import simulate

        return simulate


def logistic(net: float) -> float:
    # Further below 0 the exponential would overflow, and the result is 0 to 300 places anyway.
    return 1 / (1 + math.exp(-max(net, -700.0)))


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    # Not sum(): from Python 3.12 it rounds differently from the kernel, and learning is chaotic.
    total = 0.0
    for left, right in zip(one, other, strict=True):
        total += left * right
    return total


def _zeros_like(layers: Layers) -> Layers:
    return [[[0.0] * len(unit) for unit in layer] for layer in layers]


def _copied(layers: Layers) -> Layers:
    return [[list(unit) for unit in layer] for layer in layers]


class BackpropParticipant(Participant):
    """``slopes`` sums the downhill gradient of the ``pending`` patterns since the last change."""

    def __init__(self, model: Backprop, design: Design, draws: Draws) -> None:
        self.model, self.design = model, design
        starts = ((draws.uniform(index) - 0.5) * model.weight_range for index in count())
        self.weights: Layers = [
            [[next(starts) for _ in range(senders + 1)] for _ in range(units)]
            for senders, units in pairwise(model.layer_sizes(design))
        ]
        self.steps, self.slopes = _zeros_like(self.weights), _zeros_like(self.weights)
        self.pending = 0

    def _activate(self, stimulus: Stimulus) -> tuple[list[list[float]], list[float]]:
        """Return every layer's activities, and the net inputs of the last."""
        activities = [inputs(self.design, stimulus)]
        for layer in self.weights:
            nets = [_dot(unit, [*activities[-1], 1.0]) for unit in layer]
            activities.append([logistic(net) for net in nets])
        return activities, nets

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        activities, nets = self._activate(stimulus)
        # Π o^t (1 - o)^(1 - t) is exp(t · net), but for a factor that all categories share.
        logs = [_dot(target, nets) for target in self.design.target_patterns]
        strengths = [math.exp(log - max(logs)) for log in logs]
        return Response(
            probabilities=[strength / sum(strengths) for strength in strengths],
            outputs=activities[-1],
            time_ms=self.model.response_ms,
        )

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        activities, _ = self._activate(stimulus)
        target = self.design.target_patterns[self.design.categories.index(str(answer))]
        errors = [wanted - output for wanted, output in zip(target, activities[-1], strict=True)]
        words = f"squared error {_dot(errors, errors):.4f}"
        for depth in reversed(range(len(self.weights))):
            outputs, senders = activities[depth + 1], [*activities[depth], 1.0]
            deltas = [e * a * (1 - a) for e, a in zip(errors, outputs, strict=True)]
            for slopes, delta in zip(self.slopes[depth], deltas, strict=True):
                for index, activity in enumerate(senders):
                    slopes[index] += delta * activity
            errors = [_dot(deltas, fan) for fan in zip(*self.weights[depth], strict=True)][:-1]
        self.pending += 1
        if self.model.grain == "epoch":
            return f"{words}; added its gradient to the epoch's"
        return f"{words}; {self._change_weights()}"

    def finish_block(self) -> str:
        return self._change_weights() if self.pending else ""

    def _change_weights(self) -> str:
        rate, momentum, largest = self.model.learning_rate, self.model.momentum, 0.0
        for layers in zip(self.weights, self.steps, self.slopes, strict=True):
            for weights, steps, slopes in zip(*layers, strict=True):
                for index, slope in enumerate(slopes):
                    steps[index] = rate * slope + momentum * steps[index]
                    weights[index] += steps[index]
                largest = max(largest, *map(abs, steps))
        self.slopes, self.pending = _zeros_like(self.weights), 0
        return f"changed the weights by up to {largest:.3g}"

    def describe(self) -> tuple[StateTable, ...]:
        tables, senders = [], input_names(self.design)
        for depth, layer in enumerate(self.weights, start=1):
            last = depth == len(self.weights)
            names = [f"out{n + 1}" if last else f"h{depth}.{n + 1}" for n in range(len(layer))]
            title = "Weights into " + ("the outputs" if last else f"hidden layer {depth}")
            rows = zip([*senders, "bias"], *layer, strict=True)
            tables.append(StateTable(title, ("from", *names), rows))
            senders = names
        return tuple(tables)

    def save(self) -> Json:
        layers = {name: _copied(getattr(self, name)) for name in ("weights", "steps", "slopes")}
        return {**layers, "pending": self.pending}

    def restore(self, state: Json) -> None:
        self.weights, self.steps = _copied(state["weights"]), _copied(state["steps"])
        self.slopes, self.pending = _copied(state["slopes"]), state["pending"]
