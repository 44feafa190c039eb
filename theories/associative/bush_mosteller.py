"""The Bush-Mosteller (1951) model."""

from typing import Any, ClassVar

from chrest_sim.core.draws import Moment
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import BUSH_MOSTELLER_1951
from chrest_sim.theories.arithmetic import bounded
from chrest_sim.theories.associative.cues import CueModel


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
