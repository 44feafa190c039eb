"""Theories that learn a weight from each cue, present or absent, to each category."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import attribute_amounts, real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.sizes import Sizes, per_reward, with_rewards
from chrest_sim.core.model.theory import theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import bounded, softmax, softmax_among
from chrest_sim.theories.input_units import has_named_values, input_names, inputs, owners

LEAST_SALIENCE = 0.1


def per_squared_cue(model: object, sizes: Sizes) -> list[float]:
    """A step moves an output by the square of each cue."""
    return [1, *(each**-2 for each in sizes.magnitudes.values() if each > 1)]


def first_salience(most: float) -> Any:
    return attribute_amounts(
        1.0, valid=(0, 1e3), search=(0.01, most), doc="Salience of each cue, at first."
    )


def attention_rate() -> Any:
    return real(0.5, valid=(0, 1e3), search=(0, 5), doc="Size of a lasting step in attention.")


def sum_cues(person: Any, seen: Any) -> None:
    """Give each category the output o = Σ w x, over the cues that are present."""
    for category in range(len(person.outputs)):
        output = 0.0
        for place in range(seen.present):
            output += person.weights[category, seen.cues[place]] * seen.values[place]
        person.outputs[category] = output


def on_offer(design: Design, stimulus: Stimulus) -> dict[str, Any]:
    offered = design.offered(stimulus.name)
    return {"offered": np.array(offered), "offers_all": all(offered)}


def choose(person: Any, seen: Any, scale: float, strengths: Floats) -> None:
    if seen.offers_all:
        softmax(person.outputs, scale, strengths)
    else:
        softmax_among(person.outputs, seen.offered, scale, strengths)


def delta_rule(person: Any, seen: Any, category: int, target: float, rate: float) -> None:
    """Δw = λ (t - o) x."""
    step = rate * (target - person.outputs[category])
    for place in range(seen.present):
        cue, change = seen.cues[place], step * seen.values[place]
        person.weights[category, cue] = bounded(person.weights[category, cue] + change)


@attrs.frozen(kw_only=True, repr=False, slots=False)
class Reinforced(ArrayModel):
    """Each category's weights move towards a target t, from an answer or from a reward.

    An answer makes t 1 for the right category and 0 for the others. A reward is the t of the
    chosen category, and the others learn nothing.
    """

    learns_from = ("answer", "reward")

    initial_value: float = real(
        0.0,
        valid=(-1e6, 1e6),
        search=(-1, 1),
        free=False,
        doc="Rewards: what each option is expected to give at first.",
        scale=with_rewards,
    )

    @classmethod
    def idle_in(cls, design: Design) -> Collection[str]:
        return () if cls.acts_in(design) else ("initial_value",)

    @abstractmethod
    def move(self, person: Any, seen: Any, category: int, target: float) -> None:
        """Change one category's weights."""

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        if answer < 0:
            self.move(person, seen, now.given, now.reward - self.initial_value)
            return
        for category in range(len(person.outputs)):
            self.move(person, seen, category, 1.0 if category == answer else 0.0)


@attrs.frozen(kw_only=True, repr=False, slots=False)
class CueModel(ArrayModel):
    """Category k's output is o = Σ w x, and it is chosen in proportion to exp(φ o).

    An attribute that is continuous, or 0 or 1, is one cue. Each value of any other is one. The
    quantity ``strength`` is the first category's output.
    """

    quantities = ("strength",)

    learning_rate: float = real(
        0.2, valid=(0, 10), search=(0, 1), doc="Size of a step in a weight.", scale=per_squared_cue
    )
    choice_scale: float = real(
        4.0, valid=(0, 1e6), search=(0, 20), doc="Decisiveness of a choice.", scale=per_reward
    )
    response_ms: float = response_time()

    def names(self, design: Design) -> list[str]:
        return input_names(design, has_named_values)

    def cues(self, design: Design, stimulus: Stimulus) -> Floats:
        return inputs(design, stimulus, has_named_values)

    def state(self, design: Design) -> dict[str, Any]:
        return {"weights": np.zeros((len(design.categories), len(self.names(design))))}

    def workspace(self, design: Design) -> dict[str, Any]:
        outputs = np.zeros(len(design.categories))
        return {"outputs": outputs, "owners": owners(design, has_named_values)}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        """``cues`` lists the ``present`` ones first, and ``values`` is in that order."""
        values = self.cues(design, stimulus)
        order = np.argsort(values == 0, kind="stable").astype(np.uint32)
        cues = {"cues": order, "values": values[order], "present": int(np.count_nonzero(values))}
        return cues | on_offer(design, stimulus)

    def look(self, person: Any, seen: Any) -> None:
        sum_cues(person, seen)

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        response.strength = person.outputs[0]
        choose(person, seen, self.choice_scale, response.strengths)

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        steps = zip(self.names(design), (person.weights - before.weights)[answer], strict=True)
        changes = ", ".join(f"{name} {step:+.3g}" for name, step in steps if step)
        return f"changed the weights to {design.categories[answer]}: {changes or 'none'}"

    def by_cue(self, design: Design, title: str, columns: Any, values: Floats) -> StateTable:
        rows = zip(self.names(design), *values.tolist(), strict=True)
        return StateTable(title, ("cue", *columns), rows)

    def describe(self, design: Design, person: Any) -> State:
        return (self.by_cue(design, "Cues and their weights", design.categories, person.weights),)


@theory
class RescorlaWagner(Reinforced, CueModel):
    """Cues share one error, and so compete: Δw = λ (t - o) x."""

    deterministic = True
    published_name = "the Rescorla-Wagner model"
    references = (
        "Rescorla, R. A. & Wagner, A. R. (1972). A theory of Pavlovian conditioning: Variations in "
        "the effectiveness of reinforcement and nonreinforcement. In A. H. Black & W. F. Prokasy "
        "(Eds.), Classical Conditioning II (pp. 64-99). New York: Appleton-Century-Crofts.",
    )

    def move(self, person: Any, seen: Any, category: int, target: float) -> None:
        delta_rule(person, seen, category, target, self.learning_rate)


@theory
class BushMosteller(Reinforced, CueModel):
    """Each cue has an error of its own, so none competes: Δw = λ (t - w x) x."""

    deterministic = True
    published_name = "the Bush-Mosteller model"
    references = (
        "Bush, R. R. & Mosteller, F. (1951). A mathematical model for simple learning. "
        "Psychological Review, 58, 313-323.",
    )

    def move(self, person: Any, seen: Any, category: int, target: float) -> None:
        weights = person.weights
        for place in range(seen.present):
            cue, value = seen.cues[place], seen.values[place]
            step = self.learning_rate * (target - weights[category, cue] * value)
            weights[category, cue] = bounded(weights[category, cue] + step * value)


@theory
class Mackintosh(CueModel):
    """A cue that predicts better than the others together gains attention, and learns faster.

    This is Mackintosh's (1975) model in the form of Le Pelley et al. (2016).
    """

    deterministic = True
    published_name = "the Mackintosh model"
    references = (
        "Mackintosh, N. J. (1975). A theory of attention: Variations in the associability of "
        "stimuli with reinforcement. Psychological Review, 82, 276-298.",
    )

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
                step = self.learning_rate * salience[cue] * own * value
                weights[cue] = bounded(weights[cue] + step)
                gain = self.attention_learning_rate * value * (abs(others) - abs(own))
                salience[cue] = min(max(salience[cue] + gain, LEAST_SALIENCE), 1.0)

    def describe(self, design: Design, person: Any) -> State:
        salience = self.by_cue(design, "Their salience", design.categories, person.salience)
        return *super().describe(design, person), salience
