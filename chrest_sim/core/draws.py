"""Random draws as a pure function of who draws, when and what for; and the simulated clock.

No draw depends on an earlier one. A participant therefore gets the same draws in either engine,
in a cohort of any size and on any number of workers. The hash is SplitMix64 (Steele, Lea &
Flood, 2014), applied once for each coordinate.
"""

import math
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.feedback import Feedback

if TYPE_CHECKING:
    from chrest_sim.core.types import Floats

GOLDEN = 0x9E3779B97F4A7C15
FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9
SECOND_MULTIPLIER = 0x94D049BB133111EB
_MASK = 2**64 - 1

DEFAULT_SEED = 1

# A search numbers its cohorts from 1, so it never meets these participants.
SIMULATION_COHORT = 0
SELECTION_COHORT = -1
REPORTING_COHORT = -2
# Restarts are compared on this one, which no search is long enough to reach.
CHECKING_COHORT = 10**9
# Simulated data sets count down from here.
FIRST_SIMULATED_DATA_COHORT = -3


class Purpose(IntEnum):
    """What a draw decides."""

    START = 0
    ORDER = 1
    RESPOND = 2
    CHOOSE = 3
    LEARN = 4
    RESAMPLE = 5
    SHOW = 6
    OUTCOME = 7
    TIME = 8


@attrs.frozen
class Cohort:
    """Participants. With the same seed and id, a smaller cohort is the start of a larger one."""

    id: int
    size: int


@attrs.frozen
class Draws:
    """The random numbers for one occasion, such as a participant's response on one trial.

    A theory must take all its random numbers from the draws that it is given, so that the seed
    decides them. They have no state: for a second number, ask for another index.
    """

    key: int = 0

    def at(self, *coordinates: int) -> "Draws":
        """Return independent draws for a part of this occasion, which whole numbers name.

        A run names its draws by seed, cohort, condition, participant, trial and purpose.
        """
        key = self.key
        for coordinate in coordinates:
            key = _absorb(key, int(coordinate))
        return Draws(key)

    def uniform(self, index: int = 0) -> float:
        """Return a number in [0, 1). The same index gives the same number."""
        return (_absorb(self.key, index) >> 11) * 2.0**-53

    def uniforms(self, count: int) -> "Floats":
        """Return the uniform numbers for the indices from 0 to ``count - 1``."""
        import numpy as np

        bits = _absorb(self.key, np.arange(count, dtype=np.uint64))  # type: ignore[arg-type]
        return np.asarray((bits >> 11) * 2.0**-53)

    def permutation(self, size: int, first: int = 0) -> list[int]:
        """Return ``range(size)`` shuffled, using ``size`` indices from ``first`` on."""
        order = list(range(size))
        for place in range(1, size):
            other = int(self.uniform(first + place) * (place + 1))
            order[place], order[other] = order[other], order[place]
        return order


def _absorb(key: int, coordinate: int) -> int:
    bits = (key + GOLDEN * (coordinate + 1)) & _MASK
    bits = ((bits ^ (bits >> 30)) * FIRST_MULTIPLIER) & _MASK
    bits = ((bits ^ (bits >> 27)) * SECOND_MULTIPLIER) & _MASK
    return bits ^ (bits >> 31)


@attrs.frozen
class Moment:
    """The ``now`` that a theory is given whenever it responds or learns.

    :param time_ms: When the trial started, on the simulated clock.
    :param interval_ms: The time until the next trial starts.
    :param draws: The random numbers for this step of this trial.
    :param feedback: What followed the response. It is given only to ``learn``, in a theory that
        learns from its own responses. Read it by ``given``, ``correct`` and ``reward``.
    """

    time_ms: float
    interval_ms: float
    draws: Draws
    feedback: Feedback | None = None

    @property
    def given(self) -> Any:
        """The response: in a replay the real person's, and else the one that was drawn."""
        return self._known.given

    @property
    def correct(self) -> bool:
        """Whether the reward is above 0."""
        return self._known.correct

    @property
    def reward(self) -> float:
        """The response's reward. Without rewards, 1 if the feedback called it right, and else 0."""
        return self._known.reward

    @property
    def _known(self) -> Feedback:
        if self.feedback is None:
            raise InputError(
                "Only learn can read now.given, now.correct and now.reward, and only if the "
                'class says so, as in learns_from = ("answer", "response").'
            )
        return self.feedback

    def uniform(self, index: int = 0) -> float:
        """Return a number in [0, 1). The same index gives the same number."""
        return self.draws.uniform(index)

    def normal(self, index: int = 0) -> float:
        """Return a standard normal number, which is independent of the uniform ones."""
        return box_muller(self.uniform(-2 - 2 * index), self.uniform(-3 - 2 * index))


def box_muller(first: float, second: float) -> float:
    """Turn two uniform numbers into a standard normal one."""
    return math.sqrt(-2 * math.log(1 - first)) * math.cos(2 * math.pi * second)


def in_seconds(time_ms: float) -> str:
    """Word a time on the clock, such as ``42 s``."""
    return f"{round(time_ms / 1000, 3):,.12g} s"


def drawn(chances: Any, draw: float) -> int:
    """Return the outcome into whose share of 0 to 1 a draw falls."""
    outcome, bound = 0, chances[0]
    while outcome < len(chances) - 1 and not draw < bound:
        outcome += 1
        bound += chances[outcome]
    return outcome
