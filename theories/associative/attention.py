"""Cues that compete for a limited attention, as in EXIT and its two simpler relatives."""

import math
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.draws import Moment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.parameters import choice, real
from chrest_sim.core.model.participant import State
from chrest_sim.theories.arithmetic import bounded, highest, share_raised
from chrest_sim.theories.associative import cues

NO_GAIN = 1e-12
LEAST_GAIN = 0.01
"""The floor of catlearn's gating and shifting networks."""


def shift_rate() -> Any:
    return real(1.0, valid=(0, 1e3), search=(0, 10), doc="Size of a shift of attention.")


@attrs.frozen(kw_only=True, repr=False, slots=False)
class AttentionModel(cues.CueModel):
    """Gains g give the attention a = g / G, with G = (Σ g^P)^(1/P). An output is Σ w a x.

    Gains are in the order of the cues seen, and only the first ``live`` of them count.
    """

    attention_learning_rate: float = cues.attention_rate()
    attention_power: float = real(
        2.5, valid=(1, 30), search=(1.1, 10), doc="P: the lower, the more cues compete."
    )
    salience: Any = cues.salience(2)  # noqa: RUF009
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
                output += (
                    person.weights[category, seen.cues[place]] * gains[place] * seen.values[place]
                )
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
                cue = seen.cues[place]
                weights[cue] = bounded(
                    weights[cue] + step * person.gains[place] * seen.values[place]
                )


@attrs.frozen(kw_only=True, repr=False, slots=False)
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
        columns, values = (
            (*design.categories, "salience"),
            np.vstack([person.weights, person.salience]),
        )
        return (self.by_cue(design, "Cues, their weights and their salience", columns, values),)
