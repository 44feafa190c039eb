"""Patterns for the names of files, sheets and columns, such as ``sub-{participant}_*``."""

import re
from collections.abc import Collection

WILD = re.compile(r"(\{\w+\}|\*)")


def is_pattern(name: str) -> bool:
    return bool(WILD.search(name))


def fields_in(name: str, pattern: str, numbered: Collection[str] = ()) -> dict[str, str] | None:
    """Return what each field stands for, if the name fits. A ``numbered`` one takes digits."""
    expression, fields = "", list[str]()
    for place, part in enumerate(WILD.split(pattern)):
        field = part[1:-1]
        if place % 2 == 0 or part == "*":
            expression += "[^/]*" if place % 2 else re.escape(part)
        elif field in fields:
            expression += f"(?P=g{fields.index(field)})"
        else:
            held = "[0-9]+" if field.casefold() in numbered else "[^/]+"
            expression += f"(?P<g{len(fields)}>{held})"
            fields.append(field)
    match = re.fullmatch(expression, name, re.IGNORECASE)
    return dict(zip(fields, match.groups(), strict=True)) if match else None


def natural(name: str) -> list[str | int]:
    """A key by which the numbers in names sort as numbers."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]
