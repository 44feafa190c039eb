"""EXIT (Kruschke, 2001)."""

import math
from typing import Any, ClassVar

import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Feature
from chrest_sim.core.model.parameters import integer, real
from chrest_sim.core.model.participant import State
from chrest_sim.core.model.sizes import per_difference
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import KRUSCHKE_2001
from chrest_sim.theories.arithmetic import LARGEST, bounded, distance, dot
from chrest_sim.theories.associative import attention

LARGEST_EXPONENT = math.log(LARGEST)


@theory
class Exit(attention.AttentionModel):
    """Attention shifts away from cues that mislead, and exemplars learn where to send it.

    The last cue is a bias, which is always present.
    """

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (KRUSCHKE_2001,)

    specificity: float = real(
        2.0, valid=(0, 1e6), search=(0, 10), doc="How narrow an exemplar is.", scale=per_difference
    )
    shift_rate: float = attention.shift_rate()
    bias_salience: float = real(0.4, valid=(0, 1e3), search=(0, 1), doc="The bias cue's salience.")
    shifts: int = integer(
        10, valid=(0, 1_000), search=(1, 20), free=False, doc="Shifts in a trial."
    )

    def names(self, design: Design) -> list[str]:
        return [*super().names(design), "bias"]

    def cues(self, design: Design, features: tuple[Feature, ...]) -> list[float]:
        return [*super().cues(design, features), 1.0]

    def state(self, design: Design) -> dict[str, Any]:
        shape = len(self.names(design)), len(design.exemplars)
        return super().state(design) | {"gain_weights": np.zeros(shape)}

    def workspace(self, design: Design) -> dict[str, Any]:
        """An exemplar's activity for a stimulus never changes, so it is kept once ``compared``."""
        nodes = [self.cues(design, design.decode(each)) for each in design.exemplars]
        stimuli, count = len(design.stimuli), len(self.names(design))
        return super().workspace(design) | {
            "exemplars": np.reshape(nodes, (len(nodes), count)),
            "stimuli": np.array([self.cues(design, each.features) for each in design.stimuli]),
            "activities": np.zeros((stimuli, len(nodes))),
            "compared": np.zeros(stimuli, bool),
            "saliences": np.zeros(count),
        }

    def compare(self, person: Any, number: int) -> None:
        for cue in range(len(person.owners)):
            person.saliences[cue] = self.salience[person.owners[cue]]
        person.saliences[-1], person.compared[number] = self.bias_salience, True
        for node in range(len(person.exemplars)):
            gap = distance(person.exemplars[node], person.stimuli[number], person.saliences, 1.0)
            person.activities[number, node] = math.exp(-self.specificity * gap)

    def look(self, person: Any, seen: Any) -> None:
        if not person.compared[seen.number]:
            self.compare(person, seen.number)
        person.live = seen.present
        for place in range(seen.present):
            cue = seen.cues[place]
            learnt = dot(person.gain_weights[cue], person.activities[seen.number])
            gain = (
                seen.values[place] * person.saliences[cue] * math.exp(min(learnt, LARGEST_EXPONENT))
            )
            person.first_gains[place] = person.gains[place] = max(gain, 0.0)
        self.attend(person, seen)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        for _ in range(self.shifts):
            self.find_slopes(person, seen, answer, False)
            if not self.shift(person, seen, self.shift_rate, 0.0):
                break
        for place in range(seen.present):
            cue, first = seen.cues[place], person.first_gains[place]
            step = self.attention_learning_rate * (person.gains[place] - first) * first
            for node in range(len(person.exemplars)):
                own = step * person.activities[seen.number, node]
                own *= person.exemplars[node, cue] if person.as_catlearn else 1.0
                person.gain_weights[cue, node] = bounded(person.gain_weights[cue, node] + own)
        self.associate(person, seen, answer)

    def describe(self, design: Design, person: Any) -> State:
        names = [design.names_by_features[design.decode(each)][0] for each in design.exemplars]
        gains = self.by_cue(design, "What exemplars add to log gains", names, person.gain_weights.T)
        return *super().describe(design, person), gains
