"""The configural-cue network (Gluck & Bower, 1988)."""

import math
from itertools import combinations
from typing import ClassVar

from chrest_sim.core.engine.clock import Moment
from chrest_sim.core.engine.draws import Draws
from chrest_sim.core.errors import require_at_most, within
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.parameters import integer, lapse_rate, real, response_time
from chrest_sim.core.model.participant import Participant, Response, StateTable
from chrest_sim.core.model.sizes import Sizes
from chrest_sim.core.model.theory import Kernel, Model, theory
from chrest_sim.core.references import GLUCK_BOWER_1988
from chrest_sim.core.types import Json
from chrest_sim.theories.arithmetic import added, bounded, softmax

MOST_ACTIVE_CUES = 2_000


def _per_squared_cue(model: object, sizes: Sizes) -> list[float]:
    """A step moves an output by the square of each cue, the constant one among them."""
    return [1, *(each**-2 for each in sizes.magnitudes.values() if each > 1)]


@theory
class ConfiguralCue(Model):
    """A linear network with a cue for every feature, and for every combination of a few.

    Category k's output is o = Σ w u over the cues u. It learns by the delta rule,
    w += learning_rate (t - o) u, where t is 1 for the right category and 0 for the others.
    """

    deterministic: ClassVar[bool] = True
    needs_attributes: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (GLUCK_BOWER_1988,)

    learning_rate: float = real(
        0.02, valid=(0, 10), search=(0, 0.3), doc="Size of a step.", scale=_per_squared_cue
    )
    choice_scale: float = real(4.0, valid=(0, 1e6), search=(0, 20), doc="θ in exp(θ output).")
    largest_cue: int = integer(
        3, valid=(1, 200), search=(1, 4), free=False, doc="Most features in one cue."
    )
    response_ms: float = response_time()
    lapse: float = lapse_rate()

    def check(self, design: Design) -> None:
        super().check(design)
        nominal = sum(not attribute.continuous for attribute in design.attributes)
        count = sum(math.comb(nominal, size + 1) for size in range(self.largest_cue))
        with within(f"{self.name} with largest_cue = {self.largest_cue}"):
            require_at_most(MOST_ACTIVE_CUES, count, "cues in a stimulus")

    def participant(self, design: Design, draws: Draws) -> "ConfiguralCueParticipant":
        return ConfiguralCueParticipant(self, design)

    @classmethod
    def kernel(cls, design: Design) -> Kernel:
        from chrest_sim.theories.kernels.configural_cue import simulate

        return simulate


Cue = tuple[tuple[int, float | None], ...]
"""Attributes by position, with their values' codes. A continuous one has None; () is a constant."""


def cues(design: Design, stimulus: Stimulus, largest: int) -> list[tuple[Cue, float]]:
    """Return a stimulus's cues with their strengths. Continuous attributes join no combination."""
    codes = list(enumerate(design.encode(stimulus)))
    nominal = [pair for pair in codes if not design.attributes[pair[0]].continuous]
    found: list[tuple[Cue, float]] = [
        (each, 1.0) for size in range(largest) for each in combinations(nominal, size + 1)
    ]
    found += [(((index, None),), code) for index, code in codes if (index, code) not in nominal]
    return found if len(nominal) == len(codes) else [*found, ((), 1.0)]


class ConfiguralCueParticipant(Participant):
    """Only the cues that have come with feedback have weights."""

    def __init__(self, model: ConfiguralCue, design: Design) -> None:
        self.model, self.design = model, design
        self.weights: dict[Cue, list[float]] = {}

    def outputs(self, stimulus: Stimulus) -> list[float]:
        active = cues(self.design, stimulus, self.model.largest_cue)
        known = [(self.weights[cue], strength) for cue, strength in active if cue in self.weights]
        return [
            added(weights[category] * strength for weights, strength in known)
            for category in range(len(self.design.categories))
        ]

    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        chances = softmax(self.outputs(stimulus), self.model.choice_scale)
        return Response(probabilities=chances, time_ms=self.model.response_ms)

    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        pairs = zip(self.design.categories, self.outputs(stimulus), strict=True)
        steps = [self.model.learning_rate * ((name == answer) - output) for name, output in pairs]
        active = cues(self.design, stimulus, self.model.largest_cue)
        for cue, strength in active:
            weights = self.weights.get(cue, [0.0] * len(steps))
            self.weights[cue] = [
                bounded(w + s * strength) for w, s in zip(weights, steps, strict=True)
            ]
        step = steps[self.design.categories.index(str(answer))]
        return f"changed the weights from {len(active)} cues to {answer} by {step:+.3g}"

    def _name(self, cue: Cue) -> str:
        parts = ((self.design.attributes[index], code) for index, code in cue)
        names = (a.name if code is None else f"{a.name}={a.values[int(code)]}" for a, code in parts)
        return " & ".join(names) or "constant"

    def describe(self) -> tuple[StateTable, ...]:
        rows = [
            (self._name(cue), *self.weights[cue])
            for cue in sorted(self.weights, key=lambda cue: (len(cue), cue))
        ]
        return (StateTable("Cues and their weights", ("cue", *self.design.categories), rows),)

    def save(self) -> Json:
        return {
            "weights": [[list(map(list, cue)), list(each)] for cue, each in self.weights.items()]
        }

    def restore(self, state: Json) -> None:
        self.weights = {tuple(map(tuple, cue)): list(each) for cue, each in state["weights"]}
