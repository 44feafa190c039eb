"""The single-unit perceptron, Lane & Gobet's (2005) connectionist model."""

from typing import ClassVar

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.parameters import PROBABILITY, lapse_rate, real, response_time
from chrest_sim.core.model.participant import Participant, Response, StateTable
from chrest_sim.core.model.theory import Kernel, Model, theory
from chrest_sim.core.references import LANE_GOBET_2005
from chrest_sim.core.types import Json
from chrest_sim.theories.input_units import inputs


@theory
class Perceptron(Model):
    """One threshold unit that corrects its weights after errors.

    It answers the first category when w·x > theta, and learns by w += eta (target - output) x.
    That weights start uniform in ±0.5 is this project's choice.
    """

    references: ClassVar[tuple[str, ...]] = (LANE_GOBET_2005,)

    theta: float = real(0.3, valid=(0, 1), search=(0, 1), doc="Threshold of the output unit.")
    eta: float = real(0.1, valid=(0, 1), search=(0, 1), doc="Learning rate.")
    learning_probability: float = real(
        1.0, valid=PROBABILITY, search=(0, 1), doc="Chance of learning on a trial."
    )
    response_ms: float = response_time()
    lapse: float = lapse_rate()

    def check(self, design: Design) -> None:
        if len(design.categories) != 2:
            raise InputError(f"{self.name} needs two categories, not {len(design.categories)}.")
        if not design.attributes or any(len(a.values) not in (1, 2) for a in design.attributes):
            raise InputError(f"{self.name} needs nominal attributes with at most two values each.")
        super().check(design)

    def participant(self, design: Design, draws: Draws) -> "PerceptronParticipant":
        return PerceptronParticipant(self, design, draws)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.perceptron import simulate

        return simulate


class PerceptronParticipant(Participant):
    def __init__(self, model: Perceptron, design: Design, draws: Draws) -> None:
        self.model, self.design = model, design
        self.weights = [draws.uniform(index) - 0.5 for index in range(len(design.attributes))]

    def _fires(self, active: list[float]) -> bool:
        # Not sum(): from Python 3.12 it rounds differently from the kernel.
        total = 0.0
        for weight, value in zip(self.weights, active, strict=True):
            total += weight * value
        return total > self.model.theta

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        first, second = self.design.categories
        category = first if self._fires(inputs(self.design, stimulus)) else second
        return Response.naming(category, self.design, self.model.response_ms)

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        active = inputs(self.design, stimulus)
        error = (answer == self.design.categories[0]) - self._fires(active)
        if error == 0:
            return "nothing: the weights already give the right answer"
        if now.draws.uniform() >= self.model.learning_probability:
            return "nothing: the learning probability said no"
        if not any(active):
            return "nothing: no input is on"
        step = self.model.eta * error
        self.weights = [w + step * x for w, x in zip(self.weights, active, strict=True)]
        names = ", ".join(a.name for a, x in zip(self.design.attributes, active, strict=True) if x)
        return f"changed the weights of {names} by {step:+g}"

    def describe(self) -> tuple[StateTable, ...]:
        rows = [(a.name, w) for a, w in zip(self.design.attributes, self.weights, strict=True)]
        return (StateTable("Weights", ("attribute", "weight"), rows),)

    def save(self) -> Json:
        return {"weights": list(self.weights)}

    def restore(self, state: Json) -> None:
        self.weights = list(state["weights"])
