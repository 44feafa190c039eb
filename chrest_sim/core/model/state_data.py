"""A participant's everyday Python values as data that JSON can hold, and as tables."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Stimulus
from chrest_sim.core.model.participant import StateTable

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
        details = [key for key, blank in _BLANKS.items() if blank is _blank_of(value)]
    if kind not in _BUILDERS or (kind == "defaultdict" and not details):
        raise InputError(
            f"person.{name} holds a {kind}, which cannot be saved. "
            "Use numbers, text, stimuli, lists, tuples, sets, dicts or numpy arrays."
        )
    return [kind, [to_data(part, name) for part in parts], *details]


def _blank_of(mapping: dict[Any, Any]) -> object:
    return getattr(mapping, "default_factory", None)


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
