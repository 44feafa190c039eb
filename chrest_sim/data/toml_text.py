"""Reads TOML as people type it, forgiving spelling but never an unknown key."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import attrs
import cattrs
import tomli
from cattrs.cols import list_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import as_spelt, look_up, plain
from chrest_sim.data.spec import UNANSWERED, Declared, Filter, TableSpec, TaskSpec
from chrest_sim.data.spelling import number

MOST_REPAIRS = 1_000
_DECIMAL_COMMA = r"(?<![\w.\"'])-?\d+,\d+(?![\w.\"'])"
_REPAIRS: tuple[Callable[[str], str], ...] = (
    lambda line: re.sub(r"[\u00a0\u202f\u200b]", " ", line),
    lambda line: re.sub(r"[,;\s]+(#.*)?$", "", line),
    lambda line: re.sub(r"(?i)\b(true|false)\b(?![\"'])", lambda found: found[0].lower(), line),
    # Quoted, it is read as a table's numbers are, so that 1,000 is refused as ambiguous.
    lambda line: re.sub(rf"(?<==)(\s*)({_DECIMAL_COMMA})", r'\1"\2"', line),
    lambda line: (
        re.sub(_DECIMAL_COMMA, r'"\g<0>"', line).replace(";", ",") if ";" in line else line
    ),
)


def parsed(text: str, name: str) -> dict[str, Any]:
    lines = text.split("\n")
    for _ in range(MOST_REPAIRS):
        try:
            return tomli.loads("\n".join(lines))
        except tomli.TOMLDecodeError as error:
            at, cause = min(error.lineno, len(lines)) - 1, error.msg
        repaired = _repaired(lines, at)
        if repaired == lines[at]:
            break
        lines[at] = repaired
    line = text.split("\n")[at].strip()
    raise InputError(f"{name}, line {at + 1}: {cause}, in {line!r:.80}. Text needs quotes.")


def _repaired(lines: list[str], at: int) -> str:
    above = (line for line in lines[: at + 1] if not line.lstrip().startswith("#"))
    if not re.search(r"[=\[]", "".join(above)):
        return f"# {lines[at]}"  # a title
    return next((new for fix in _REPAIRS if (new := fix(lines[at])) != lines[at]), lines[at])


def line_of(text: str, keys: Sequence[str | int]) -> int | None:
    """Return the line of the last of these keys that can be found, each below the one before."""
    lines, found = text.split("\n"), None
    for place, key in enumerate(keys):
        if isinstance(key, int):
            continue
        words = (re.findall(r"[\w-]+", re.split(r"[=#]", line)[0]) for line in lines)
        rows = [n for n, each in enumerate(words) if plain(key) in map(plain, each)]
        rows = [row for row in rows if row >= (found or 0)]
        nth = next(iter(keys[place + 1 :]), None)
        headers = [row for row in rows if re.search(rf"(?i){re.escape(key)}\s*\]\]", lines[row])]
        rows = headers[nth - 1 :] if isinstance(nth, int) and headers else rows
        found = rows[0] if rows else found
    return None if found is None else found + 1


Hook = Callable[[Any, Any], Any]
_MAY_BE_SEVERAL = (
    "stimulus",
    "feature_string",
    "category",
    "associate",
    "response",
    "correct",
    "error",
    "time",
)
_converter = cattrs.Converter()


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
    try:
        return _converter.structure(value, kind)
    except (InputError, cattrs.BaseValidationError) as error:
        raise _first_of(error, keys) from None


def _first_of(error: BaseException, keys: tuple[str | int, ...]) -> BaseException:
    """Follow the notes that cattrs leaves on its groups of errors."""
    for note in getattr(error, "__notes__", ()):
        if isinstance(note, cattrs.AttributeValidationNote):
            keys = (*keys, note.name)
        elif isinstance(note, cattrs.IterableValidationNote):
            keys = (*keys, note.index + 1 if isinstance(note.index, int) else note.index)
    if isinstance(error, cattrs.BaseValidationError):
        return _first_of(error.exceptions[0], keys)
    if isinstance(error, KeyError):
        return LocatedError(f"{error} is missing. 'chrest-sim init' writes an example.", keys[:-1])
    own = getattr(error, "keys", ())
    return LocatedError(str(error), (*keys, *own)) if isinstance(error, InputError) else error


def require_answers(value: Any, keys: tuple[str | int, ...] = ()) -> None:
    """Refuse a draft that still has a question."""
    if value == UNANSWERED:
        raise LocatedError(f"Put the answer to the question there in place of {value!r}.", keys)
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value, start=1):
            require_answers(each, (*keys, key))


def _object(kind: type, converter: cattrs.Converter) -> Hook:
    keys = [field.name for field in attrs.fields(kind) if field.metadata.get("is_key", True)]
    from_fields: Hook = make_dict_structure_fn(kind, converter)

    def hook(value: Any, _: Any) -> Any:
        fields = {}
        for key, each in _in_full(value, kind).items():
            with located(key):
                if (name := as_spelt(key, keys, "key")) in fields:
                    raise InputError(f"{name} is given twice. Give it once.")
            fields[name] = each
        if kind is TaskSpec and isinstance(fields.get("values"), dict):
            cells = structured(fields["values"], dict[str, str], ("values",))
            fields |= {"cells": cells, "values": list(cells.values())}
        return from_fields(_with_lists_named(fields) if kind is TableSpec else fields, kind)

    return hook


def _in_full(value: Any, kind: type) -> dict[str, Any]:
    """Expand the short ways of writing a filter or an attribute."""
    if kind is Filter and not isinstance(value, dict):
        return {"one_of": value}
    if kind is Declared and not isinstance(value, dict):
        return {"values" if isinstance(value, list) else "kind": value}
    return _table(value)


def name_for(columns: list[str]) -> str:
    return columns[0] if len(columns) == 1 else f"{columns[0]} to {columns[-1]}"


def _with_lists_named(fields: dict[str, Any]) -> dict[str, Any]:
    given = {role: fields.get(role) for role in _MAY_BE_SEVERAL}
    lists = {
        k: structured(v, list[str], (k,)) for k, v in given.items() if v and isinstance(v, list)
    }
    several = {name_for(each): each for each in lists.values() if each[1:]}
    if isinstance(factors := fields.get("condition"), list):
        factors = structured(factors, list[str], ("condition",))
        fields = fields | {
            "condition": " and ".join(factors),
            "factors": factors * bool(factors[1:]),
        }
    return fields | {role: name_for(each) for role, each in lists.items()} | {"lists": several}


def _list(kind: Any, converter: cattrs.Converter) -> Hook:
    many, (inner,) = list_structure_factory(kind, converter), get_args(kind)
    return lambda v, _: many(v, kind) if isinstance(v, list) else [converter.structure(v, inner)]


def _mapping(kind: Any, converter: cattrs.Converter) -> Hook:
    hook = mapping_structure_factory(kind, converter)
    return lambda value, _: hook(_table(value), kind)


def _either(value: Any, kind: Any) -> Any:
    """A table of keys is the first option, and any other value its own type or else the last."""
    options = [each for each in get_args(kind) if each is not NoneType]
    other = type(value) if type(value) in options else options[-1]
    return _converter.structure(value, options[0] if isinstance(value, dict) else other)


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


def _having_origin(*origins: Any) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) in origins


_converter.register_structure_hook(str, lambda value, _: _text(value))
_converter.register_structure_hook(float, lambda value, _: as_number(value))
_converter.register_structure_hook(int, lambda value, _: _whole(value))
_converter.register_structure_hook(bool, lambda value, _: _truth(value))
_converter.register_structure_hook_func(_having_origin(Union, UnionType), _either)
_converter.register_structure_hook_func(
    _having_origin(Literal), lambda value, kind: as_spelt(_text(value), get_args(kind), "value")
)
_converter.register_structure_hook_factory(_having_origin(list), _list)
_converter.register_structure_hook_factory(_having_origin(dict), _mapping)
_converter.register_structure_hook_factory(attrs.has, _object)
