"""Reads TOML as people type it, and writes it as the manual does."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tomli

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain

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
    """Only a line that TOML refuses is read more kindly."""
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


def as_toml(value: Any) -> str:
    """Write a value on one line. A label that is a whole number needs no quotes."""
    import tomlkit

    if isinstance(value, Mapping):
        pairs = [toml_pair(key, each) for key, each in value.items() if each is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,14}", value):
        return value
    item = tomlkit.item(value.item() if isinstance(value, np.generic) else value)
    return str(item.as_string()).removesuffix(".0")


def toml_key(name: str) -> str:
    import tomlkit

    return tomlkit.key(name).as_string()


def toml_pair(key: str, value: Any) -> str:
    return f"{toml_key(key)} = {as_toml(value)}"


def lone_or_list(values: list[str]) -> str | list[str]:
    """In a study file, one value may stand for a list of one."""
    return values[0] if len(values) == 1 else values


def toml_section(heading: str, entries: Mapping[str, Any]) -> str:
    """Write a line for each entry that is not None. The ``text`` of a table keeps its lines."""
    import tomlkit

    lines = [heading]
    for key, value in entries.items():
        if key == "text" and value[:1] != "\n" and value.replace("\n", "").isprintable():
            rows = tomlkit.string(value, multiline=True).as_string()
            lines.append('text = """\n' + rows.removeprefix('"""'))
        elif value is not None:
            lines.append(toml_pair(key, value))
    return "\n".join(lines).strip()
