"""Finds the files that a pattern such as ``sub-{participant}/*.tsv`` names."""

import glob
import re
from pathlib import Path

import attrs

from chrest_sim.core.errors import InputError

_WILD = re.compile(r"(\{\w+\}|\*)")


@attrs.frozen
class Source:
    """The files that a pattern named in a folder, each with a digest of what it then held.

    An ``inline`` one is a study file, of which only the tables' texts count.
    """

    folder: Path
    pattern: str
    inline: bool
    digests: dict[str, str]


def matching_files(folder: Path, pattern: str) -> list[tuple[Path, dict[str, str]]]:
    """Return each file with the fields in its name. Numbers in names sort as numbers."""
    whole = folder / Path(pattern.replace("\\", "/")).expanduser()
    if not _WILD.search(pattern):
        return [(whole, {})]
    fixed = Path(*whole.parts[: len(whole.parts) - _wild_depth(pattern)])
    parts = _WILD.split(whole.relative_to(fixed).as_posix())
    fields = list(dict.fromkeys(part[1:-1] for part in parts[1::2] if part != "*"))
    wildcards, expression, seen = "", "", set()
    for number, part in enumerate(parts):
        if number % 2 == 0:
            wildcards, expression = wildcards + glob.escape(part), expression + re.escape(part)
            continue
        wildcards += "" if wildcards.endswith("*") else "*"
        group = f"g{fields.index(part[1:-1])}" if part != "*" else ""
        expression += (
            f"(?P={group})" if group in seen else f"(?P<{group}>[^/]+)" if group else "[^/]*"
        )
        seen |= {group} - {""}
    names = sorted((Path(n).as_posix() for n in glob.glob(wildcards, root_dir=fixed)), key=_natural)  # noqa: PTH207
    found = [
        (fixed / name, dict(zip(fields, match.groups(), strict=True)))
        for name in names
        # Excel keeps a lock file beside an open workbook.
        if (match := re.fullmatch(expression, name)) and not Path(name).name.startswith("~$")
    ]
    if not found:
        raise InputError(f"No file matches {str(whole)!r}. Paths start at the study file's folder.")
    return found


def _wild_depth(pattern: str) -> int:
    """Count the parts of a path from the first that varies."""
    parts = Path(pattern.replace("\\", "/")).parts
    return len(parts) - next(place for place, part in enumerate(parts) if _WILD.search(part))


def _natural(name: str) -> list[str | int]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]
