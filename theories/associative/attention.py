"""Cues that compete for a limited attention: EXIT and its two simpler relatives."""

import math
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design, Stimulus
from chrest_sim.core.model.parameters import choice, integer, real
from chrest_sim.core.model.participant import State
from chrest_sim.core.model.sizes import per_difference
from chrest_sim.core.model.theory import theory
from chrest_sim.core.types import Floats
from chrest_sim.theories.arithmetic import LARGEST, bounded, distance, dot, highest, share_raised
from chrest_sim.theories.associative.cues import CueModel, attention_rate, first_salience
from chrest_sim.theories.input_units import (
    activities_of,
    exemplar_positions,
    is_kept,
    kept_activities,
)

PASKEWITZ_JONES_2020 = (
    "Paskewitz, S. & Jones, M. (2020). Dissecting EXIT. Journal of Mathematical Psychology, 97, "
    "102371."
)

SHIFTS = 10
LARGEST_EXPONENT = math.log(LARGEST)
NO_GAIN = 1e-12
LEAST_GAIN = 0.01
"""The floor of catlearn's gating and shifting networks."""


def shift_size() -> Any:
    return real(1.0, valid=(0, 1e3), search=(0, 10), doc="Size of a shift of attention.")


@attrs.frozen(kw_only=True, repr=False, slots=False)
class AttentionModel(CueModel):
    """Gains g give the attention a = g / G, with G = (Σ g^P)^(1/P). An output is Σ w a x.

    Gains are in the order of the cues seen, and only the first ``live`` of them count.
    """

    attention_learning_rate: float = attention_rate()
    attention_power: float = real(
        2.5, valid=(1, 30), search=(1.1, 10), doc="The lower it is, the more cues compete."
    )
    salience: Any = first_salience(2)  # noqa: RUF009
    variant: str = choice(
        "paper", "catlearn", free=False, doc="Whose equations, where they differ."
    )

    def workspace(self, design: Design) -> dict[str, Any]:
        """Each of ``shares``, times ``per_total``, is a^P, and ``per_norm`` is 1 / G.

        Each shift waits for the last, and a product is ready sooner than a quotient.
        """
        count = len(self.names(design))
        by_cue = {name: np.zeros(count) for name in ("first_gains", "gains", "shares", "slopes")}
        others = {"per_norm": 0.0, "per_total": 1.0, "live": 0}
        others["as_catlearn"] = self.variant == "catlearn"
        return super().workspace(design) | by_cue | others

    def attend(self, person: Any, seen: Any) -> None:
        """Work out the outputs from the gains."""
        gains, total = person.gains[: person.live], 0.0
        top = max(highest(gains), NO_GAIN)
        for place in range(len(gains)):
            person.shares[place] = share_raised(gains[place] / top, self.attention_power)
            total += person.shares[place]
        if top == NO_GAIN:
            person.per_norm, person.outputs[:] = 0.0, 0.0
            return
        person.per_norm = share_raised(total, -1 / self.attention_power) * (1 / top)
        person.per_total = 1 / total
        for category in range(len(person.outputs)):
            output = 0.0
            for place in range(seen.present):
                weight = person.weights[category, seen.cues[place]]
                output += weight * gains[place] * seen.values[place]
            person.outputs[category] = output * person.per_norm

    def find_slopes(self, person: Any, seen: Any, answer: int, of_gains: bool) -> None:
        """Fill in how the squared error falls with each gain: D(a), or catlearn's D(g)."""
        outputs, common = person.outputs, 0.0
        for category in range(len(outputs)):
            common += ((category == answer) - outputs[category]) * outputs[category]
        common *= person.per_total
        if of_gains and common:
            common *= math.pow(person.per_norm, 1 - self.attention_power)
        for place in range(person.live):
            own, gain = 0.0, person.gains[place]
            for category in range(len(outputs)):
                error = (category == answer) - outputs[category]
                own += error * person.weights[category, seen.cues[place]]
            crowding = common * (person.shares[place] / gain) if gain > NO_GAIN else 0.0
            person.slopes[place] = own * (seen.values[place] * person.per_norm) - crowding

    def shift(self, person: Any, seen: Any, rate: float, least: float) -> bool:
        """Return whether any gain moved. If none did, no further shift will move one."""
        moved = False
        for place in range(person.live):
            gain = bounded(max(person.gains[place] + rate * person.slopes[place], least))
            moved, person.gains[place] = moved or gain != person.gains[place], gain
        if moved:
            self.attend(person, seen)
        return moved

    def associate(self, person: Any, seen: Any, answer: int) -> None:
        for category in range(len(person.outputs)):
            weights = person.weights[category]
            error = (category == answer) - person.outputs[category]
            step = self.learning_rate * error * person.per_norm
            for place in range(seen.present):
                cue, change = seen.cues[place], step * person.gains[place] * seen.values[place]
                weights[cue] = bounded(weights[cue] + change)


class SalienceModel(AttentionModel):
    """Each cue's gain comes from a salience of its own, which is learnt."""

    def state(self, design: Design) -> dict[str, Any]:
        return super().state(design) | {"salience": np.zeros(len(self.names(design)))}

    def start(self, person: Any, now: Moment) -> None:
        for cue in range(len(person.owners)):
            person.salience[cue] = self.salience[person.owners[cue]]

    def look(self, person: Any, seen: Any) -> None:
        person.live = len(seen.cues)
        for place in range(person.live):
            gain = max(seen.values[place] * person.salience[seen.cues[place]], LEAST_GAIN)
            person.first_gains[place] = person.gains[place] = gain
        self.attend(person, seen)

    def change_salience(self, person: Any, seen: Any, place: int, step: float) -> None:
        cue = seen.cues[place]
        moved = person.salience[cue] + self.attention_learning_rate * seen.values[place] * step
        person.salience[cue] = bounded(max(moved, LEAST_GAIN))

    def describe(self, design: Design, person: Any) -> State:
        columns = *design.categories, "salience"
        values = np.vstack([person.weights, person.salience])
        return (self.by_cue(design, "Cues, their weights and their salience", columns, values),)


@theory
class Gating(SalienceModel):
    """Cues compete for attention, and their saliences descend the gradient of the error.

    This is model 4 of Paskewitz & Jones (2020).
    """

    deterministic = True
    published_name = "the attentional gating model"
    references = (PASKEWITZ_JONES_2020,)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        self.find_slopes(person, seen, answer, person.as_catlearn)
        for place in range(person.live):
            self.change_salience(person, seen, place, person.slopes[place])
        self.associate(person, seen, answer)


@theory
class Shifting(SalienceModel):
    """Attention shifts to lessen the error before anything is learnt, and saliences follow it.

    This is model 5 of Paskewitz & Jones (2020).
    """

    deterministic = True
    published_name = "the rapid attention shift model"
    references = (PASKEWITZ_JONES_2020,)

    shift_rate: float = shift_size()

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        for _ in range(SHIFTS):
            self.find_slopes(person, seen, answer, person.as_catlearn)
            if not self.shift(person, seen, self.shift_rate, LEAST_GAIN):
                break
        for place in range(person.live):
            shifted = person.gains[place] - person.first_gains[place]
            self.change_salience(person, seen, place, shifted)
        self.associate(person, seen, answer)


@theory
class Exit(AttentionModel):
    """Attention shifts away from cues that mislead, and exemplars learn where to send it.

    The last cue is a bias, which is always present.
    """

    deterministic = True
    published_name = "EXIT"
    references = (
        "Kruschke, J. K. (2001). The inverse base-rate effect is not explained by eliminative "
        "inference. Journal of Experimental Psychology: Learning, Memory, and Cognition, 27, "
        "1385-1400.",
    )

    specificity: float = real(
        2.0, valid=(0, 1e6), search=(0, 10), doc="How narrow an exemplar is.", scale=per_difference
    )
    shift_rate: float = shift_size()
    bias_salience: float = real(0.4, valid=(0, 1e3), search=(0, 1), doc="The bias cue's salience.")
    shifts: int = integer(
        10, valid=(0, 1_000), search=(1, 20), free=False, doc="Shifts in a trial."
    )

    def names(self, design: Design) -> list[str]:
        return [*super().names(design), "bias"]

    def cues(self, design: Design, stimulus: Stimulus) -> Floats:
        return np.append(super().cues(design, stimulus), 1.0)

    def state(self, design: Design) -> dict[str, Any]:
        shape = len(self.names(design)), len(design.exemplars)
        return super().state(design) | {"gain_weights": np.zeros(shape)}

    def workspace(self, design: Design) -> dict[str, Any]:
        stimuli = np.array([self.cues(design, each) for each in design.stimuli])
        return super().workspace(design) | {
            "exemplars": stimuli[exemplar_positions(design)],
            "stimuli": stimuli,
            **kept_activities(design),
            "saliences": np.zeros(stimuli.shape[1]),
        }

    def compare(self, person: Any, number: int) -> None:
        for cue in range(len(person.owners)):
            person.saliences[cue] = self.salience[person.owners[cue]]
        person.saliences[-1], activities = self.bias_salience, activities_of(person, number)
        for node in range(len(person.exemplars)):
            gap = distance(person.exemplars[node], person.stimuli[number], person.saliences, 1.0)
            activities[node] = math.exp(-self.specificity * gap)

    def look(self, person: Any, seen: Any) -> None:
        if not is_kept(person, seen.number):
            self.compare(person, seen.number)
        person.live = seen.present
        for place in range(seen.present):
            cue = seen.cues[place]
            learnt = dot(person.gain_weights[cue], activities_of(person, seen.number))
            boost = math.exp(min(learnt, LARGEST_EXPONENT))
            gain = seen.values[place] * person.saliences[cue] * boost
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
                own = step * activities_of(person, seen.number)[node]
                own *= person.exemplars[node, cue] if person.as_catlearn else 1.0
                person.gain_weights[cue, node] = bounded(person.gain_weights[cue, node] + own)
        self.associate(person, seen, answer)

    def describe(self, design: Design, person: Any) -> State:
        names = [design.stimuli[each].name for each in exemplar_positions(design)]
        gains = self.by_cue(design, "What exemplars add to log gains", names, person.gain_weights.T)
        return *super().describe(design, person), gains
