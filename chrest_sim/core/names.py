"""Finds names as people type them, and lists them in messages."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from inspect import getdoc
from itertools import accumulate, islice
from typing import TypeVar
from unicodedata import normalize

from chrest_sim.core.errors import InputError

T = TypeVar("T")
MOST_LISTED = 30
LONGEST_NAME = 80
LONGEST_LIST = 240


def gist(documented: type) -> str:
    """Return the first line of a class's documentation."""
    return (getdoc(documented) or "").partition("\n")[0].replace("``", "")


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
    return ", ".join(first[:count]) + (", ..." if len(first) > count else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 trial" or "1,200 trials". Give the ``plural`` where it is irregular."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_NAME else f"{line[: LONGEST_NAME - 3]}..."


def printable(text: str, instead: str = " ") -> str:
    """Replace line ends and control characters, which would break out of a line of output."""
    return "".join(each if each.isprintable() else instead for each in text)
