"""The files that a study's data came from, and whether they are still what they were."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chrest_sim.core.errors import DataWarning, InputError
from chrest_sim.core.names import listed
from chrest_sim.core.text_files import Source
from chrest_sim.core.types import Json
from chrest_sim.data.formats.origins import path_from, source_of
from chrest_sim.optimiser.archive.archive import Archive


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


@contextmanager
def open_archive(path: str | Path, *, any_search: bool = False) -> Iterator[Archive]:
    """Open an archive to read its results, with a warning if its data files have changed."""
    with Archive(path) as archive:
        if "plans" in archive.header.description:
            raise InputError(
                f"{path} holds a plan's search for a design. Repeat that plan to see it."
            )
        if "discovery" in archive.header.description and not any_search:
            raise InputError(
                f"{path} holds a discovery. See it with 'chrest-sim results' or 'report', "
                "or in Python with read_discovery."
            )
        if news := changes_since(archive):
            warnings.warn(news, DataWarning, stacklevel=4)
        yield archive
