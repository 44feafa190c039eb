"""Competitive attentional gating: model 4 of Paskewitz & Jones (2020)."""

from typing import Any, ClassVar

from chrest_sim.core.draws import Moment
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import PASKEWITZ_JONES_2020
from chrest_sim.theories.associative.attention import SalienceModel


@theory
class Gating(SalienceModel):
    """Cues compete for attention, and their saliences descend the gradient of the error."""

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (PASKEWITZ_JONES_2020,)

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        self.find_slopes(person, seen, answer, person.as_catlearn)
        for place in range(person.live):
            self.change_salience(person, seen, place, person.slopes[place])
        self.associate(person, seen, answer)
