"""The options of the response stage by which a person's earlier responses sway the next one."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import attrs

from chrest_sim.core.feedback import NO_CATEGORY, Feedback
from chrest_sim.core.model.parameters import PROBABILITY, Parameter, Range, Unread


@attrs.frozen(kw_only=True)
class OfHistory(Unread):
    """A parameter of one of these options."""

    free: bool = False


class HistoryValues(NamedTuple):
    """A model's values of the options' parameters."""

    habit: Any
    habit_rate: Any
    confidence: Any
    confidence_rate: Any
    perseveration: Any


def _option(default: float, valid: Range, search: Range, doc: str) -> Parameter:
    return OfHistory(default=default, valid=valid, search=search, doc=f"Response stage: {doc}")


OF_HISTORY = HistoryValues(
    _option(0.0, (0, 50), (0, 5), "pull of one's own earlier answers to a stimulus."),
    _option(0.3, PROBABILITY, PROBABILITY, "weight of the latest answer in a habit."),
    _option(0.0, (0, 10), (0, 5), "how much recent success sharpens a choice."),
    _option(0.1, PROBABILITY, PROBABILITY, "weight of the latest feedback in recent success."),
    _option(0.0, (-50, 50), (-2, 2), "pull of one's last answer to any stimulus."),
)._asdict()

OPTIONS = {
    "habit": ("habit", "habit_rate"),
    "confidence": ("confidence", "confidence_rate"),
    "perseveration": ("perseveration",),
}
"""Each option's parameters. It is off while the first is 0."""


def options_of(parameters: Mapping[str, Parameter]) -> list[str]:
    """Name the options that a theory has not replaced by parameters of its own."""
    return [name for name in OPTIONS if isinstance(parameters.get(name), OfHistory)]


def unmentioned(parameters: Mapping[str, Parameter], given: Collection[str]) -> set[str]:
    """Name the parameters of options that neither a theory declares nor a study has ``given``."""
    supplied = {name for name, each in OF_HISTORY.items() if parameters.get(name) is each}
    unused = (names for option, names in OPTIONS.items() if option not in given)
    return {name for names in unused for name in names if name in supplied and name not in given}


@attrs.frozen
class ResponseHistory:
    """One participant's ``habits`` by stimulus, recent ``success``, and ``last`` response."""

    habits: Mapping[str, tuple[float, ...]] = attrs.field(factory=dict)
    success: float = 0.0
    last: int = NO_CATEGORY

    def swayed(
        self, values: HistoryValues, stimulus: str, scaling: float, bias: list[float]
    ) -> tuple[float, list[float]]:
        """Return the scaling and the bias for a response to this stimulus."""
        habits = self.habits.get(stimulus, [0.0] * len(bias))
        lean(bias, values.habit, habits, values.perseveration, self.last)
        return scaling * math.exp(values.confidence * self.success), bias

    def after(
        self, values: HistoryValues, stimulus: str, given: int, count: int, told: Feedback | None
    ) -> "ResponseHistory":
        """Return the history once one of ``count`` categories was ``given``, with any feedback."""
        habits, success = list(self.habits.get(stimulus, [0.0] * count)), self.success
        reinforce(habits, given, values.habit_rate)
        if told:
            success = succeeded(success, told.correct, values.confidence_rate)
        return ResponseHistory({**self.habits, stimulus: tuple(habits)}, success, given)


def lean(bias: Any, habit: float, habits: Any, perseveration: float, last: int) -> None:
    """Multiply each category's bias by exp(habit · h), and the last one's by exp(perseveration)."""
    for choice in range(len(bias)):
        pull = habit * habits[choice] + (perseveration if choice == last else 0.0)
        if pull:
            bias[choice] *= math.exp(pull)


def reinforce(habits: Any, given: int, rate: float) -> None:
    """Each category's h is a running mean of how often it was given to this stimulus."""
    for choice in range(len(habits)):
        habits[choice] += rate * ((1.0 if choice == given else 0.0) - habits[choice])


def succeeded(success: float, correct: bool, rate: float) -> float:
    """Success is a running mean of 1 for each right response, and −1 for each wrong one."""
    return success + rate * ((1.0 if correct else -1.0) - success)
