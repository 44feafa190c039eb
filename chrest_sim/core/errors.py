"""The error for bad input, the checks that word it, and the largest inputs that are accepted."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

MAX_PARTICIPANTS = 1_000_000
MAX_TRIALS = 1_000_000
MAX_TRIAL_ROWS = 1_000_000
MAX_RUNS = 100_000
MAX_WEIGHTS = 10_000
MAX_POPULATION = 5_000
MAX_GENERATIONS = 1_000_000
MAX_WORKERS = 1_024
MAX_SEED = 2**63 - 1
MAX_ATTRIBUTES = 200
MAX_STIMULI = 20_000
MAX_CATEGORIES = 200
MAX_TABLE_ROWS = 2_000_000
MAX_TABLE_CELLS = 200_000_000
MAX_TABLE_BYTES = 1_000_000_000
# moocore ranks no more objectives than this.
MAX_TASKS = 255
MAX_DATA_SETS = 1_000
MAX_NODES = 3_000_000


class InputError(ValueError):
    """Raised for any input that cannot be used. The message names the cause and the cure."""

    keys: tuple[str | int, ...] | None = None
    """The way to the value at fault, if it is in a study file."""


class DataWarning(UserWarning):
    """A doubt about the data that does not stop the work.

    It is given if a study looks wrong, an archive's data files have changed, games were left out of
    a corpus, or a model or table is taken from an unfinished search.
    """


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
        error.args = (f"{place}: {error}" if place else str(error),)
        raise


def counts(low: int, high: int) -> Callable[[Any, Any, Any], None]:
    """Return :func:`require_count` as an attrs validator."""
    return lambda _, field, value: require_count(field.name, value, low, high)
