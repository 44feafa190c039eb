"""Mackintosh's (1975) model, in the form of Le Pelley et al. (2016)."""

from typing import Any, ClassVar

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.participant import State
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import MACKINTOSH_1975
from chrest_sim.theories.arithmetic import bounded
from chrest_sim.theories.associative import cues

LEAST_SALIENCE = 0.1


@theory
class Mackintosh(cues.CueModel):
    """A cue that predicts better than the others together gains attention, and learns faster."""

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (MACKINTOSH_1975,)

    attention_learning_rate: float = cues.attention_rate()
    salience: Any = cues.salience(1)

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
