"""One simulated person: what they must do, what they give back, and their state as data."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from operator import mul
from typing import Any, Self

import attrs
import numpy as np

from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import Moment
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Answer, Design, Stimulus
from chrest_sim.core.model.response_stage import among_offered, to_probabilities
from chrest_sim.core.types import Json, as_tuple

_BLANKS: dict[str, Callable[[], Any]] = {
    kind.__name__: kind for kind in (int, float, list, dict, set, Counter)
}
_BUILDERS: dict[str, Callable[..., Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": deque,
    "dict": dict,
    "Counter": lambda pairs: Counter(dict(pairs)),
    "defaultdict": lambda pairs, blank: defaultdict(_BLANKS[blank], pairs),
    "ndarray": lambda values, kind, shape: np.array(values, kind).reshape(shape),
    "Stimulus": lambda features, name: Stimulus(name, features),
}


def _mean_time(response: "Response") -> float:
    return float(sum(map(mul, response.probabilities, response.choice_ms)))


@attrs.frozen(kw_only=True)
class Response:
    """What a participant gives on one trial, before the response stage is applied.

    :param probabilities: The probability of each of the design's categories. They must sum to 1.
    :param choice_ms: The response time for each category, if those differ.
    :param time_ms: The response time. With ``choice_ms``, it is by default their expected value.
    :param items: The sequence that is recalled. The theory must set ``recalls = True``.
    :param outputs: A network's outputs, which a phase with a tolerance compares with the targets.
    :param quantities: Further numbers for measures to read, such as familiarity. The theory must
        list their names in its own ``quantities``.
    """

    probabilities: tuple[float, ...] = attrs.field(default=(), converter=as_tuple)
    choice_ms: tuple[float, ...] = attrs.field(default=(), converter=as_tuple, repr=False)
    time_ms: float = attrs.Factory(_mean_time, takes_self=True)
    items: tuple[str, ...] = ()
    outputs: tuple[float, ...] = attrs.field(default=(), converter=as_tuple)
    quantities: Mapping[str, float] = attrs.field(factory=dict, hash=False, repr=False)

    @classmethod
    def naming(cls, category: str | None, design: Design, time_ms: float) -> "Response":
        """Return a response that is surely this category or, for None, a guess among them all."""
        chances = [
            1 / len(design.categories) if category is None else float(each == category)
            for each in design.categories
        ]
        return cls(probabilities=chances, time_ms=time_ms)

    def staged(
        self,
        scaling: float,
        bias: Sequence[float] | None,
        lapse: float,
        offered: Sequence[bool] = (),
    ) -> "Response":
        """Return the response as it leaves the response stage."""
        chances, times = list(self.probabilities), self.choice_ms
        if offered:
            among_offered(chances, offered, scaling, bias or [1.0] * len(chances), lapse)
        elif chances and (scaling, bias, lapse) != (1, None, 0):
            to_probabilities(chances, scaling, bias or [1.0] * len(chances), lapse)
        else:
            return self
        time_ms = sum(map(mul, chances, times)) if times else self.time_ms
        return attrs.evolve(self, probabilities=chances, time_ms=time_ms)

    def by_deadline(self, deadline_ms: float) -> "Response":
        """Return the response of someone who guesses evenly at a deadline."""
        chances, times = list(self.probabilities), list(self.choice_ms)
        if not max(times or [self.time_ms]) > deadline_ms:
            return self
        if not times:
            guess = [1 / len(chances) for _ in chances]
            return Response(probabilities=guess, time_ms=deadline_ms, quantities=self.quantities)
        time_ms = cut_off(chances, times, deadline_ms)
        return attrs.evolve(self, probabilities=chances, choice_ms=times, time_ms=time_ms)

    def squared_error(self, answer: Answer, design: Design) -> float:
        """Compare the outputs with the answer's target. Without any, use their expected value."""
        patterns = design.target_patterns
        outputs = self.outputs or [
            sum(chance * unit for chance, unit in zip(self.probabilities, units, strict=True))
            for units in zip(*patterns, strict=True)
        ]
        target = patterns[design.categories.index(str(answer))]
        return sum((wanted - output) ** 2 for wanted, output in zip(target, outputs, strict=True))


def shares(strengths: Sequence[float]) -> list[float]:
    """Scale strengths to sum to 1. If all are 0, they become equal."""
    total = sum(strengths)
    return [each / total if total else 1 / len(strengths) for each in strengths]


def cut_off(chances: Any, choice_ms: Any, deadline_ms: float) -> float:
    """Turn the choices that are too slow into guesses at the deadline. Return the mean time."""
    late, mean = 0.0, 0.0
    for choice in range(len(chances)):
        if choice_ms[choice] > deadline_ms:
            late += chances[choice] / len(chances)
            chances[choice], choice_ms[choice] = 0.0, deadline_ms
    for choice in range(len(chances)):
        if late:
            chances[choice] += late
            choice_ms[choice] += (deadline_ms - choice_ms[choice]) * late / chances[choice]
        mean += chances[choice] * choice_ms[choice]
    return mean


@attrs.frozen
class StateTable:
    """A part of a participant's state as a table, with a value for each column in each row."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str | float, ...], ...] = attrs.field(converter=as_tuple)


@attrs.frozen
class Branch:
    """A line of a :class:`StateTree`, at a ``depth`` that is 0 for a root.

    It is marked if it was ``visited`` in the latest trial, or was ``new`` in it.
    """

    depth: int
    label: str
    visited: bool = False
    new: bool = False


@attrs.frozen
class StateTree:
    """A part of a participant's state as a tree. Each branch is listed after its parent."""

    title: str
    branches: tuple[Branch, ...] = attrs.field(converter=as_tuple)


State = tuple[StateTable | StateTree, ...]


class Participant(ABC, Displayable):
    """One simulated person. Subclass it for full control over a theory's state.

    Return one from the method ``participant`` of a :class:`Model`. It runs as plain Python, and
    must take all its random numbers from the :class:`Draws` that it is given: when it is made, and
    in each :class:`Moment`.
    """

    @abstractmethod
    def respond(self, stimulus: Stimulus, now: Moment) -> Response:
        """Answer a stimulus."""

    @abstractmethod
    def learn(self, stimulus: Stimulus, answer: Answer, now: Moment) -> str:
        """Learn from the right answer. Say in plain words what was learnt, or why nothing was.

        A theory that ``learns_from`` other feedback gets None where no answer was shown.
        """

    def moments(self) -> Sequence[tuple[str, State]]:
        """Return the states that the latest trial went through, each with a heading."""
        return ()

    def finish_block(self) -> str:
        """Do whatever is done between blocks, and say what it was, if anything."""
        return ""

    def fork(self) -> Self:
        """Return an independent person in the same state. By default it is a deep copy."""
        return deepcopy(self)

    @abstractmethod
    def describe(self) -> State:
        """Return the state for people to read, as a tuple of tables and trees."""

    @abstractmethod
    def save(self) -> Json:
        """Return the present state as data that JSON can hold."""

    @abstractmethod
    def restore(self, state: Json) -> None:
        """Take on a state that a participant of the same model and design has saved."""


def to_data(value: Any, name: str) -> Any:
    """Return a number or text as it is, and anything else as [kind, parts, details...]."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    kind, parts = type(value).__name__, value
    details: list[Any] = []
    if isinstance(value, Stimulus):
        parts, details = value.features, [value.name]
    elif isinstance(value, np.ndarray):
        parts, details = value.ravel(), [value.dtype.str, list(value.shape)]
    elif isinstance(value, deque):
        details = [value.maxlen]
    elif isinstance(value, set | frozenset):
        parts = sorted(value, key=str)
    elif isinstance(value, dict):
        parts = value.items()
        factory = getattr(value, "default_factory", None)
        details = [key for key, blank in _BLANKS.items() if blank is factory]
    if kind not in _BUILDERS or (kind == "defaultdict" and not details):
        raise InputError(
            f"person.{name} holds a {kind}, which cannot be saved. "
            "Use numbers, text, stimuli, lists, tuples, sets, dicts or numpy arrays."
        )
    return [kind, [to_data(part, name) for part in parts], *details]


def from_data(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind, parts, *details = data
    return _BUILDERS[kind]([from_data(part) for part in parts], *details)


def as_table(name: str, value: Any) -> StateTable:
    """Return a value for people to read."""
    if isinstance(value, np.ndarray) and value.ndim == 2:
        rows = [(str(n), *map(_cell, row)) for n, row in enumerate(value.tolist(), start=1)]
        return StateTable(name, ("", *map(str, range(1, value.shape[1] + 1))), rows)
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | np.ndarray):
        value = dict(enumerate(value, start=1))
    if not isinstance(value, Mapping):
        value = {"": value}
    return StateTable(name, ("", ""), [(_cell(key), _cell(each)) for key, each in value.items()])


def _cell(value: Any) -> str | float:
    if isinstance(value, Stimulus):
        return value.name
    if isinstance(value, Mapping):
        value = [f"{_cell(key)}: {_text(each)}" for key, each in value.items()]
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(_text, value))
    return float(value) if isinstance(value, float) else str(value)


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(_cell(value))
