"""Theories that learn a weight from each cue, present or absent, to each category."""

from typing import Any, ClassVar

import attrs
import numpy as np

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.experiment.stimuli import Attribute, Design, Feature, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import attribute_amounts, lapse_rate, real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.sizes import Sizes
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import BUSH_MOSTELLER_1951, MACKINTOSH_1975, RESCORLA_WAGNER_1972
from chrest_sim.core.types import Floats, Ints
from chrest_sim.theories.arithmetic import bounded, softmax


def per_squared_cue(model: object, sizes: Sizes) -> list[float]:
    """A step moves an output by the square of each cue."""
    return [1, *(each**-2 for each in sizes.magnitudes.values() if each > 1)]


def first_salience(most: float) -> Any:
    return attribute_amounts(1.0, valid=(0, 1e3), search=(0.01, most), doc="Of each cue, at first.")


def attention_rate() -> Any:
    return real(0.5, valid=(0, 1e3), search=(0, 5), doc="Size of a lasting step in attention.")


def _is_one_cue(attribute: Attribute) -> bool:
    return set(attribute.values) <= {0, 1, "0", "1"}


def cue_names(design: Design) -> list[str]:
    """An attribute that is continuous, or 0 or 1, is one cue. Each value of any other is one."""
    return [
        name
        for each in design.attributes
        for name in (
            [each.name] if _is_one_cue(each) else [f"{each.name}={v}" for v in each.values]
        )
    ]


def owners(design: Design) -> Ints:
    """Return each cue's attribute."""
    counts = [1 if _is_one_cue(each) else len(each.values) for each in design.attributes]
    return np.repeat(np.arange(len(counts)), counts)


def cue_values(design: Design, features: tuple[Feature, ...]) -> list[float]:
    return [
        float(value)
        for each, own in zip(design.attributes, features, strict=True)
        for value in ([own] if _is_one_cue(each) else [own == v for v in each.values])
    ]


@attrs.frozen(kw_only=True, repr=False, slots=False)
class CueModel(ArrayModel):
    """Category k's output is o = Σ w x, and it is chosen in proportion to exp(φ o).

    The quantity ``strength`` is the first category's output.
    """

    quantities: ClassVar[tuple[str, ...]] = ("strength",)

    learning_rate: float = real(
        0.2, valid=(0, 10), search=(0, 1), doc="Size of a step in a weight.", scale=per_squared_cue
    )
    choice_scale: float = real(4.0, valid=(0, 1e6), search=(0, 20), doc="φ in exp(φ output).")
    response_ms: float = response_time()
    lapse: float = lapse_rate()

    def names(self, design: Design) -> list[str]:
        return cue_names(design)

    def cues(self, design: Design, features: tuple[Feature, ...]) -> list[float]:
        return cue_values(design, features)

    def state(self, design: Design) -> dict[str, Any]:
        return {"weights": np.zeros((len(design.categories), len(self.names(design))))}

    def workspace(self, design: Design) -> dict[str, Any]:
        return {"outputs": np.zeros(len(design.categories)), "owners": owners(design)}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        """``cues`` lists the ``present`` ones first, and ``values`` is in that order."""
        values = np.array(self.cues(design, stimulus.features))
        order = np.argsort(values == 0, kind="stable").astype(np.uint32)
        return {"cues": order, "values": values[order], "present": int(np.count_nonzero(values))}

    def look(self, person: Any, seen: Any) -> None:
        for category in range(len(person.outputs)):
            output = 0.0
            for place in range(seen.present):
                output += person.weights[category, seen.cues[place]] * seen.values[place]
            person.outputs[category] = output

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        response.strength = person.outputs[0]
        softmax(person.outputs, self.choice_scale, response.strengths)

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        steps = zip(self.names(design), (person.weights - before.weights)[answer], strict=True)
        changes = ", ".join(f"{name} {step:+.3g}" for name, step in steps if step)
        return f"changed the weights to {design.categories[answer]}: {changes or 'none'}"

    def by_cue(self, design: Design, title: str, columns: Any, values: Floats) -> StateTable:
        return StateTable(
            title, ("cue", *columns), zip(self.names(design), *values.tolist(), strict=True)
        )

    def describe(self, design: Design, person: Any) -> State:
        return (self.by_cue(design, "Cues and their weights", design.categories, person.weights),)


@theory
class RescorlaWagner(CueModel):
    """Cues share one error, and so compete: Δw = λ (t - o) x."""

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (RESCORLA_WAGNER_1972,)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        weights, rate = person.weights, self.learning_rate
        for place in range(seen.present):
            cue, value = seen.cues[place], seen.values[place]
            for category in range(len(person.outputs)):
                step = rate * ((category == answer) - person.outputs[category]) * value
                weights[category, cue] = bounded(weights[category, cue] + step)


@theory
class BushMosteller(CueModel):
    """Each cue has an error of its own, so none competes: Δw = λ (t - w x) x."""

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (BUSH_MOSTELLER_1951,)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        weights = person.weights
        for category in range(len(person.outputs)):
            for place in range(seen.present):
                cue, value = seen.cues[place], seen.values[place]
                step = self.learning_rate * ((category == answer) - weights[category, cue] * value)
                weights[category, cue] = bounded(weights[category, cue] + step * value)


LEAST_SALIENCE = 0.1


@theory
class Mackintosh(CueModel):
    """A cue that predicts better than the others together gains attention, and learns faster."""

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (MACKINTOSH_1975,)

    attention_learning_rate: float = attention_rate()
    salience: Any = first_salience(1)

    def state(self, design: Design) -> dict[str, Any]:
        state = super().state(design)
        return state | {"salience": np.zeros_like(state["weights"])}

    def start(self, person: Any, now: Moment) -> None:
        for cue in range(len(person.owners)):
            person.salience[:, cue] = self.salience[person.owners[cue]]

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        for category in range(len(person.outputs)):
            weights, salience = person.weights[category], person.salience[category]
            for place in range(len(seen.cues)):
                cue, value = seen.cues[place], seen.values[place]
                own = (category == answer) - weights[cue] * value
                others = (category == answer) - person.outputs[category] + weights[cue] * value
                weights[cue] = bounded(
                    weights[cue] + self.learning_rate * salience[cue] * own * value
                )
                moved = salience[cue] + self.attention_learning_rate * value * (
                    abs(others) - abs(own)
                )
                salience[cue] = min(max(moved, LEAST_SALIENCE), 1.0)

    def describe(self, design: Design, person: Any) -> State:
        salience = self.by_cue(design, "Their salience", design.categories, person.salience)
        return *super().describe(design, person), salience
