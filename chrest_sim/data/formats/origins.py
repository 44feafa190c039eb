"""Finds the files that a pattern such as ``sub-{participant}/*.tsv`` names, and digests them."""

import glob
import hashlib
import os
import re
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import Any

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.text_files import Source, read_bytes, read_text
from chrest_sim.data import toml_text
from chrest_sim.data.column_names import WILD, fields_in, is_pattern, natural


def matching_files(folder: Path, pattern: str) -> list[tuple[Path, dict[str, str]]]:
    """Return each file with the fields in its name. Numbers in names sort as numbers."""
    path = Path(pattern.replace("\\", "/"))
    whole = folder / path.expanduser()
    if not is_pattern(pattern):
        return [(whole, {})]
    varying = "/".join(dropwhile(lambda part: not is_pattern(part), path.parts))
    fixed = whole.parents[varying.count("/")]
    wildcards = re.sub(r"\*+", "*", "*".join(map(glob.escape, WILD.split(varying)[::2])))
    names = sorted((Path(n).as_posix() for n in glob.glob(wildcards, root_dir=fixed)), key=natural)  # noqa: PTH207
    found = []
    for name in names:
        fields = fields_in(name, varying)
        # Excel keeps a lock file beside an open workbook.
        if fields is not None and not Path(name).name.startswith("~$"):
            found.append((fixed / name, fields))
    if not found:
        raise InputError(f"No file matches {str(whole)!r}. Paths start at the study file's folder.")
    return found


def source_of(folder: Path, pattern: str, *, inline: bool = False) -> Source:
    """Take the digests of the files as they are now."""
    folder = folder.resolve()
    digests = {}
    with suppress(InputError):
        paths = [folder / pattern] if inline else [p for p, _ in matching_files(folder, pattern)]
        for path in filter(os.path.isfile, paths):
            name = path.relative_to(folder) if path.is_relative_to(folder) else path
            if inline:
                content = "\0".join(_texts_in(toml_text.parsed(read_text(path), ""))).encode()
            else:
                content = read_bytes(path)
            digests[name.as_posix()] = hashlib.sha256(content).hexdigest()
    return Source(folder, pattern, inline, digests)


def _texts_in(value: Any, key: str = "") -> list[str]:
    """Find the tables that are written out in a study file."""
    if isinstance(value, dict):
        return [text for name, each in value.items() for text in _texts_in(each, name)]
    if isinstance(value, list):
        return [text for each in value for text in _texts_in(each, key)]
    return [str(value)] if plain(key) == "text" else []


def path_from(folder: Path, target: Path) -> str:
    """Return the way from a folder to a target, which is relative where it can be."""
    try:
        return Path(os.path.relpath(target.resolve(), folder.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return target.resolve().as_posix()
