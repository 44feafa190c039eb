"""The error for bad input, and the checks that word it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the cure."""


def look_up(name: str, known: Mapping[str, T], what: str) -> T:
    """Return ``known[name]``, forgiving letter case and ``-`` for ``_``."""
    if name in known:
        return known[name]
    alike = [key for key in known if _plain(key) == _plain(name)]
    if len(alike) == 1:
        return known[alike[0]]
    close = get_close_matches(_plain(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    choices = f" Choose from: {', '.join(known)}." if known else " There are none."
    raise InputError(f"Unknown {what} {name!r}.{hint}{choices}")


def as_spelt(name: str, known: Iterable[str], what: str) -> str:
    """Return the known name that :func:`look_up` takes ``name`` for."""
    return look_up(name, {each: each for each in known}, what)


def _plain(name: str) -> str:
    return str(name).strip().casefold().replace("_", "-")


def require_distinct(names: Iterable[object], what: str) -> None:
    """Refuse names that are blank or that occur twice."""
    for name, count in Counter(names).items():
        if not str(name).strip():
            raise InputError(f"One of the {what} is empty. Give it a name.")
        if count > 1:
            raise InputError(f"{name!r} occurs {count} times among the {what}. Use it once.")


def require_kind(what: str, value: object, kind: type, example: str) -> None:
    """Refuse anything but an instance of ``kind``."""
    if not isinstance(value, kind):
        raise InputError(f"{what} cannot be {value!r:.80}. Give one like {example}.")


def require_count(name: str, value: object, low: int, high: int) -> None:
    """Refuse anything but a whole number from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} cannot be {value!r}. Use a whole number from {low} to {high:,}.")


def counts(low: int, high: int) -> Callable[[Any, Any, Any], None]:
    """Return :func:`require_count` as an attrs validator."""
    return lambda _, field, value: require_count(field.name, value, low, high)
