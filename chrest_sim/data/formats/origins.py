"""Finds the files that a pattern such as ``sub-{participant}/*.tsv`` names, and digests them."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.text_files import Source, read_bytes, read_text
from chrest_sim.data import toml_text
from chrest_sim.data.column_names import WILD, fields_in, is_pattern, natural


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


def source_of(folder: Path, pattern: str, *, inline: bool = False) -> Source:
    """Take the digests of the files as they are now."""
    folder, digests = folder.resolve(), {}
    with suppress(InputError):
        paths = [folder / pattern] if inline else [p for p, _ in matching_files(folder, pattern)]
        for path in filter(os.path.isfile, paths):
            name = path.relative_to(folder) if path.is_relative_to(folder) else path
            content = _tables_in(path) if inline else read_bytes(path)
            digests[name.as_posix()] = hashlib.sha256(content).hexdigest()
    return Source(folder, pattern, inline, digests)


def _tables_in(study_file: Path) -> bytes:
    def texts(value: Any, key: str = "") -> Iterator[str]:
        if isinstance(value, dict):
            for name, each in value.items():
                yield from texts(each, name)
        elif isinstance(value, list):
            for each in value:
                yield from texts(each, key)
        elif plain(key) == "text":
            yield str(value)

    return "\0".join(texts(toml_text.parsed(read_text(study_file), ""))).encode()


def path_from(folder: Path, target: Path) -> str:
    """Return the way from a folder to a target, which is relative where it can be."""
    try:
        return Path(os.path.relpath(target.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return target.resolve().as_posix()
