"""The single-unit perceptron, Lane & Gobet's (2005) connectionist model."""

from typing import Any

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.array_model import ArrayModel
from chrest_sim.core.model.parameters import PROBABILITY, real, response_time
from chrest_sim.core.model.participant import State, StateTable
from chrest_sim.core.model.theory import Engine, theory
from chrest_sim.core.references import LANE_GOBET_2005
from chrest_sim.theories.arithmetic import dot
from chrest_sim.theories.input_units import inputs


@theory
class Perceptron(ArrayModel):
    """One threshold unit that corrects its weights after errors.

    It answers the first category when w·x > theta, and learns by w += eta (target - output) x.
    That weights start uniform in ±0.5 is this project's choice.
    """

    published_name = "the perceptron"
    references = (LANE_GOBET_2005,)
    responding_leaves_no_trace = True

    theta: float = real(0.3, valid=(0, 1), search=(0, 1), doc="Threshold of the output unit.")
    eta: float = real(0.1, valid=(0, 1), search=(0, 1), doc="Learning rate.")
    learning_probability: float = real(
        1.0, valid=PROBABILITY, search=(0, 1), doc="Chance of learning on a trial."
    )
    response_ms: float = response_time()

    def check(self, design: Design) -> None:
        if len(design.categories) != 2:
            raise InputError(f"{self.name} needs two categories, not {len(design.categories)}.")
        if not design.attributes or any(len(a.values) not in (1, 2) for a in design.attributes):
            raise InputError(f"{self.name} needs nominal attributes with at most two values each.")
        super().check(design)

    def state(self, design: Design) -> dict[str, Any]:
        return {"weights": np.zeros(len(design.attributes))}

    def perceive(self, design: Design, stimulus: Stimulus) -> dict[str, Any]:
        return {"inputs": inputs(design, stimulus)}

    def start(self, person: Any, now: Moment) -> None:
        for index in range(len(person.weights)):
            person.weights[index] = now.uniform(index) - 0.5

    def respond(self, person: Any, seen: Any, response: Any, now: Moment) -> None:
        response.strengths[0 if dot(person.weights, seen.inputs) > self.theta else 1] = 1

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> str:
        error = int(answer == 0) - int(dot(person.weights, seen.inputs) > self.theta)
        if error == 0:
            return "nothing: the weights already give the right answer"
        if now.uniform() >= self.learning_probability:
            return "nothing: the learning probability said no"
        for index in range(len(person.weights)):
            person.weights[index] += self.eta * error * seen.inputs[index]
        return ""

    def explain(
        self, design: Design, before: Any, person: Any, stimulus: Stimulus, answer: int
    ) -> str:
        active = zip(design.attributes, inputs(design, stimulus), strict=True)
        if names := ", ".join(attribute.name for attribute, is_on in active if is_on):
            return f"changed the weights of {names} by {self.eta * (1 - 2 * answer):+g}"
        return "nothing: no input is on"

    def describe(self, design: Design, person: Any) -> State:
        rows = zip((a.name for a in design.attributes), person.weights.tolist(), strict=True)
        return (StateTable("Weights", ("attribute", "weight"), rows),)

    @classmethod
    def own_engine(cls, plan: Any) -> Engine | None:
        from chrest_sim.core.engine.cohort import kernel_engine
        from chrest_sim.theories.kernels import simulate_perceptron

        return kernel_engine(simulate_perceptron, plan) if cls is Perceptron else None
