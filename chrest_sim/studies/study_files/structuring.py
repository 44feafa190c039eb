"""Turns what TOML gives into typed objects, forgiving spelling but never an unknown key."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import attrs

from chrest_sim.core.errors import InputError, as_spelt, look_up, plain
from chrest_sim.tasks.data.filters import Filter
from chrest_sim.tasks.data.spelling import number
from chrest_sim.tasks.data.stimuli import Declared


class LocatedError(InputError):
    """An error with the keys that lead to it."""

    def __init__(self, message: str, keys: tuple[str | int, ...]) -> None:
        super().__init__(message)
        self.keys = keys


@contextmanager
def located(*keys: str | int) -> Iterator[None]:
    """Give these keys to any error that has none yet."""
    try:
        yield
    except LocatedError:
        raise
    except InputError as error:
        raise LocatedError(str(error), keys) from None


def structured(value: Any, kind: Any, keys: tuple[str | int, ...] = ()) -> Any:
    """Return a value as this type. One value may stand for a list of one."""
    with located(*keys):
        return _structured(value, kind, keys)


def _structured(value: Any, kind: Any, keys: tuple[str | int, ...]) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        options = [each for each in inner if each is not NoneType]
        other = type(value) if type(value) in options else options[-1]
        return structured(value, options[0] if isinstance(value, dict) else other, keys)
    if origin is list:
        if not isinstance(value, list):
            return [structured(value, inner[0], keys)]
        return [structured(each, inner[0], (*keys, n)) for n, each in enumerate(value, start=1)]
    if origin is dict:
        entries = _table(value).items()
        return {key.strip(): structured(each, inner[1], (*keys, key)) for key, each in entries}
    if origin is Literal:
        return as_spelt(_text(value), inner, "value")
    if attrs.has(kind):
        return _object(_in_full(value, kind), kind, keys)
    return value if kind is Any else _SCALARS[kind](value)


def _in_full(value: Any, kind: type) -> dict[str, Any]:
    """Expand the short ways of writing a filter or an attribute."""
    if kind is Filter and not isinstance(value, dict):
        return {"one_of": value}
    if kind is Declared and not isinstance(value, dict):
        return {"values" if isinstance(value, list) else "kind": value}
    return _table(value)


def _object(entries: dict[str, Any], kind: type, keys: tuple[str | int, ...]) -> Any:
    hints, found = get_type_hints(kind), {}
    for key, value in entries.items():
        with located(*keys, key):
            name = as_spelt(key, hints, "key")
        if name in found:
            raise LocatedError(f"{name} is given twice. Give it once.", (*keys, key))
        found[name] = structured(value, hints[name], (*keys, key))
    for field in attrs.fields(kind):
        if field.default is attrs.NOTHING and field.name not in found:
            raise InputError(f"{field.name!r} is missing. 'chrest-sim init' writes an example.")
    return kind(**found)


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{value!r:.60} should be a table of keys, like {{ key = 'value' }}.")
    return value


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"{value!r:.60} should be one value.")
    # Only a table's own text may keep its first lines, by which the others are numbered.
    return str(value) if "\n" in str(value) else str(value).strip()


def as_number(value: Any) -> float:
    if isinstance(value, bool) or (isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"{value} is not a number.")
    return float(value) if isinstance(value, float) else number(_text(value))


def _whole(value: Any) -> int:
    if not as_number(value).is_integer():
        raise InputError(f"{value} is a fraction. Use a whole number.")
    return int(as_number(value))


def _truth(value: Any) -> bool:
    return look_up(plain(_text(value)), {"true": True, "false": False}, "truth value")


_SCALARS: dict[Any, Any] = {str: _text, float: as_number, int: _whole, bool: _truth}
