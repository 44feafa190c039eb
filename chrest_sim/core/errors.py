"""The error for bad input, and the checks that word it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import accumulate, islice
from numbers import Integral
from typing import Any, TypeVar
from unicodedata import normalize

T = TypeVar("T")
MOST_LISTED = 30
LONGEST_NAME = 80
LONGEST_LIST = 240


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the cure."""


class DataWarning(UserWarning):
    """An archive's data files are no longer those that it was fitted to."""


def look_up(name: str, known: Mapping[str, T], what: str) -> T:
    """Return ``known[name]``, forgiving what :func:`plain` does."""
    if name in known:
        return known[name]
    alike = [key for key in known if plain(key) == plain(name)]
    if len(alike) == 1:
        return known[alike[0]]
    spellings = {plain(key): key for key in islice(known, 5_000)}
    close = get_close_matches(plain(name), spellings, n=1)
    hint = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    choices = f" Choose from: {listed(known)}." if known else " There are none."
    raise InputError(f"Unknown {what} {name!r}.{hint}{choices}")


def as_spelt(name: str, known: Iterable[str], what: str) -> str:
    """Return the known name that :func:`look_up` takes ``name`` for."""
    return look_up(name, {each: each for each in known}, what)


def plain(name: str) -> str:
    """Return a name without what people vary: letter case, and ``_``, ``-`` or spaces."""
    return "-".join(normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def listed(names: Iterable[object]) -> str:
    """Name as many as fit in a few lines."""
    first = [shortened(str(name)) for name in islice(names, MOST_LISTED + 1)]
    lengths = accumulate(len(name) + 2 for name in first[:MOST_LISTED])
    count = sum(length <= LONGEST_LIST for length in lengths)
    return ", ".join(first[:count]) + ", ..." * (len(first) > count)


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_NAME else f"{line[: LONGEST_NAME - 3]}..."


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


def require_at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. Use fewer.")


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put the place where it arose before the message of any :class:`InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def counts(low: int, high: int) -> Callable[[Any, Any, Any], None]:
    """Return :func:`require_count` as an attrs validator."""
    return lambda _, field, value: require_count(field.name, value, low, high)
