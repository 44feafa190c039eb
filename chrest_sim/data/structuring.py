"""Turns what TOML gives into typed objects, forgiving spelling but never an unknown key."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt, look_up, plain
from chrest_sim.data.spec import (
    PRESENTED,
    RECORDED,
    UNANSWERED,
    Declared,
    Filter,
    TableSpec,
    TaskSpec,
)
from chrest_sim.data.spelling import number

Keys = tuple[str | int, ...]
"""The way to a value in a study file. Lists are counted from 1."""


@contextmanager
def located(*keys: str | int) -> Iterator[None]:
    """Give these keys to any error that has none yet."""
    try:
        yield
    except InputError as error:
        error.keys = keys if error.keys is None else error.keys
        raise


def structured(value: Any, kind: Any, keys: Keys = ()) -> Any:
    """Return a value as this type. One value may stand for a list of one."""
    origin, inner = get_origin(kind), get_args(kind)
    with located(*keys):
        if value == UNANSWERED:
            raise InputError(f"Put the answer to the question there in place of {value!r}.")
        if attrs.has(kind):
            return _object(value, kind, keys)
        if origin is list and not isinstance(value, list):
            return [structured(value, inner[0], keys)]
        if origin is list:
            return [structured(each, inner[0], (*keys, n)) for n, each in enumerate(value, 1)]
        if origin is dict:
            return {_text(k): structured(v, inner[1], (*keys, k)) for k, v in _table(value).items()}
        if origin in (Union, UnionType):
            # A table of keys is the first option, and any other value its own type or the last.
            options = [each for each in inner if each is not NoneType]
            other = type(value) if type(value) in options else options[-1]
            return structured(value, options[0] if isinstance(value, dict) else other, keys)
        if origin is Literal:
            return as_spelt(_text(value), inner, "value")
        readers = {str: _text, float: as_number, int: _whole, bool: _truth}
        return value if kind is Any else readers[kind](value)


def _object(entries: Any, kind: Any, keys: Keys) -> Any:
    # A filter and an attribute have short forms.
    if kind is Filter and not isinstance(entries, dict):
        entries = {"one_of": entries}
    if kind is Declared and not isinstance(entries, dict):
        entries = {"values" if isinstance(entries, list) else "kind": entries}
    fields = attrs.fields_dict(kind)
    names = [name for name, field in fields.items() if field.metadata.get("is_key", True)]
    given = {}
    for key, value in _table(entries).items():
        with located(*keys, key):
            if (name := as_spelt(key, names, "key")) in given:
                raise InputError(f"{name} is given twice. Give it once.")
        given[name] = value
    if kind is TaskSpec and isinstance(given.get("values"), dict):
        cells = structured(given["values"], dict[str, str], (*keys, "values"))
        given |= {"cells": cells, "values": list(cells.values())}
    if kind is TableSpec:
        given |= _named_lists(given, keys)
    found = {k: structured(each, fields[k].type, (*keys, k)) for k, each in given.items()}
    for name, field in fields.items():
        if name not in found and field.default is attrs.NOTHING:
            raise InputError(f"{name!r} is missing. 'chrest-sim init' writes an example.")
    return kind(**found)


def name_for(columns: list[str]) -> str:
    return columns[0] if len(columns) == 1 else f"{columns[0]} to {columns[-1]}"


def _named_lists(given: dict[str, Any], keys: Keys) -> dict[str, Any]:
    """Give one name to each list of columns that a table has for one role."""
    found: dict[str, Any] = {"lists": {}}
    for role in (*PRESENTED, *RECORDED):
        if given.get(role) and isinstance(given[role], list):
            columns = structured(given[role], list[str], (*keys, role))
            found[role] = name_for(columns)
            if len(columns) > 1:
                found["lists"][found[role]] = columns
    for role in ("condition", "participant"):
        if isinstance(given.get(role), list):
            columns = structured(given[role], list[str], (*keys, role))
            found[role] = " and ".join(columns)
            if len(columns) > 1:
                merged = _table((given | found).get("merged", {}))
                found["merged"] = merged | {found[role]: columns}
    return found


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{value!r:.60} should be a table of keys, like {{ key = 'value' }}.")
    return value


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"{value!r:.60} should be one value.")
    # Only a table's own text may keep its first lines, by which the others are numbered.
    return str(value) if "\n" in str(value) else str(value).strip() or str(value)[:1]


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
