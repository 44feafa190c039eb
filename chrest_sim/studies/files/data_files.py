"""The files that a study's data came from, and whether they are still what they were."""

import hashlib
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from chrest_sim.core.errors import DataWarning, InputError
from chrest_sim.core.names import listed, plain
from chrest_sim.core.types import Json
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.studies.study_files import toml_text
from chrest_sim.tasks.data.formats.file_patterns import Source, matching_files
from chrest_sim.tasks.data.formats.text_files import read_bytes, read_text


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


def record_sources(archive: Archive, sources: Iterable[Source]) -> None:
    """Keep where a study's data now lie, as seen from its archive, so that the two can be moved."""
    here, found = archive.path.resolve().parent, list[Json]()
    for each in sources:
        folder = path_from(here, each.folder)
        entry = {"folder": folder, "pattern": each.pattern, "inline": each.inline}
        if (entry := entry | {"digests": each.digests}) not in found:
            found.append(entry)
    writable = all(os.access(each, os.W_OK) for each in (here, archive.path))
    if found and found != archive.header.wording["sources"] and writable:
        archive.reword({"sources": found})


def changes_since(archive: Archive) -> str:
    """Say which of an archive's data files are no longer as they were, if any."""
    changed, missing = list[str](), list[str]()
    for each in archive.header.wording["sources"]:
        folder, then = archive.path.resolve().parent / each["folder"], each["digests"]
        now = source_of(folder, each["pattern"], inline=each["inline"]).digests
        (changed if now else missing).extend(n for n in then | now if then.get(n) != now.get(n))
    news = []
    if changed:
        news.append(
            f"The data in {listed(dict.fromkeys(changed))} have changed since {archive.path.name} "
            "was made, and its results are of the earlier data."
        )
    if missing:
        news.append(
            f"{listed(dict.fromkeys(missing))} cannot be read where {archive.path.name} found its "
            "data, so they may have changed since."
        )
    return " ".join(news)


def open_archive(path: str | Path) -> Archive:
    """Open an archive to read its results, with a warning if its data files have changed."""
    archive = Archive(path)
    try:
        if "plans" in archive.header.description:
            raise InputError(
                f"{path} holds a plan's search for a design. Repeat that plan to see it."
            )
        if news := changes_since(archive):
            warnings.warn(news, DataWarning, stacklevel=3)
    except BaseException:
        archive.__exit__(None, None, None)
        raise
    return archive
