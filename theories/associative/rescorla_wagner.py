"""The Rescorla-Wagner (1972) model."""

from typing import Any, ClassVar

from chrest_sim.core.draws import Moment
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import RESCORLA_WAGNER_1972
from chrest_sim.theories.arithmetic import bounded
from chrest_sim.theories.associative.cues import CueModel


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
