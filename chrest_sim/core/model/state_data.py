"""A participant's everyday Python values as data that JSON can hold, and back."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.stimuli import Stimulus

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
