"""Rapid attention shifts: model 5 of Paskewitz & Jones (2020)."""

from typing import Any, ClassVar

from chrest_sim.core.draws import Moment
from chrest_sim.core.model.theory import theory
from chrest_sim.core.references import PASKEWITZ_JONES_2020
from chrest_sim.theories.associative import attention

SHIFTS = 10


@theory
class Shifting(attention.SalienceModel):
    """Attention shifts to lessen the error before anything is learnt, and saliences follow it."""

    deterministic: ClassVar[bool] = True
    references: ClassVar[tuple[str, ...]] = (PASKEWITZ_JONES_2020,)

    shift_rate: float = attention.shift_rate()

    def learn(self, person: Any, seen: Any, answer: int, now: Moment) -> None:
        for _ in range(SHIFTS):
            self.find_slopes(person, seen, answer, person.as_catlearn)
            self.shift(person, seen, self.shift_rate, attention.LEAST_GAIN)
        for place in range(person.live):
            self.change_salience(
                person, seen, place, person.gains[place] - person.first_gains[place]
            )
        self.associate(person, seen, answer)
