"""Finds the files that a pattern such as ``sub-{participant}/*.tsv`` names."""

import glob
import re
from pathlib import Path

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.tasks.data.name_patterns import WILD, fields_in, is_pattern, natural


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
    if not is_pattern(pattern):
        return [(whole, {})]
    fixed = Path(*whole.parts[: len(whole.parts) - _wild_depth(pattern)])
    varying = whole.relative_to(fixed).as_posix()
    wildcards = re.sub(r"\*+", "*", "*".join(map(glob.escape, WILD.split(varying)[::2])))
    names = sorted((Path(n).as_posix() for n in glob.glob(wildcards, root_dir=fixed)), key=natural)  # noqa: PTH207
    found = [
        (fixed / name, fields)
        for name in names
        # Excel keeps a lock file beside an open workbook.
        if (fields := fields_in(name, varying)) is not None and not Path(name).name.startswith("~$")
    ]
    if not found:
        raise InputError(f"No file matches {str(whole)!r}. Paths start at the study file's folder.")
    return found


def _wild_depth(pattern: str) -> int:
    """Count the parts of a path from the first that varies."""
    parts = Path(pattern.replace("\\", "/")).parts
    return len(parts) - next(place for place, part in enumerate(parts) if is_pattern(part))
