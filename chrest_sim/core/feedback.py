"""What follows a response: the right answer, only whether it was right, or a reward."""

import math
from typing import Any, Literal, NamedTuple

import attrs

from chrest_sim.core.errors import InputError

FeedbackKind = Literal["answer", "right-or-wrong", "reward"]
OWN_RESPONSE = "response"
"""A theory that learns from answers lists this too, if it reads what its participant said."""
IN_WORDS = {
    "answer": "the right answer",
    "right-or-wrong": "being told only right or wrong",
    "reward": "rewards",
}
NO_CATEGORY = -1_000_000
"""The number of an answer or a response that there was not. Unlike -1, it indexes no array."""


@attrs.frozen
class Reward:
    """What choosing an option pays, such as ``Reward(1, chance=0.8, otherwise=-1)``.

    It pays ``amount`` with the probability ``chance``, and else the amount ``otherwise``.
    """

    amount: float = attrs.field(converter=float)
    chance: float = attrs.field(default=1.0, converter=float)
    otherwise: float = attrs.field(default=0.0, converter=float)

    def __attrs_post_init__(self) -> None:
        if not (0 <= self.chance <= 1 and math.isfinite(self.amount + self.otherwise)):
            raise InputError(f"{self} needs finite amounts, and a chance from 0 to 1.")

    @property
    def expected(self) -> float:
        """The mean amount that it pays."""
        return self.chance * self.amount + (1 - self.chance) * self.otherwise


class Feedback(NamedTuple):
    """The ``answer`` that was shown or follows, the response ``given``, and its ``reward``.

    Without rewards, that is 1 for a response that the feedback called right, and else 0.
    """

    answer: Any
    given: Any
    reward: float

    @property
    def correct(self) -> bool:
        return self.reward > 0
