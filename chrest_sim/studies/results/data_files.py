"""The files that a study's data came from, and whether they are still what they were."""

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

DISCOVERY = "discovery"
OTHER_KINDS = {
    "plans": "a plan's search for a design. Repeat that plan to see it.",
    DISCOVERY: "a discovery. See it with 'chrest-sim results' or 'report', or in Python with "
    "read_discovery.",
}
"""Archives that hold no study's results, by the key that marks their description."""


def record_sources(archive: Archive, sources: Iterable[Source]) -> None:
    """Keep where a study's data now lie, as seen from its archive, so that the two can be moved."""
    here, found = archive.path.resolve().parent, list[Json]()
    for each in sources:
        folder = path_from(here, each.folder)
        entry = {"folder": folder, "pattern": each.pattern, "inline": each.inline}
        if (entry := entry | {"digests": each.digests}) not in found:
            found.append(entry)
    if found:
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
def open_archive(path: str | Path, *, also: str = "") -> Iterator[Archive]:
    """Open a study's archive, or ``also`` one of another kind. Warn if its data have changed."""
    with Archive(path) as archive:
        for kind, what in OTHER_KINDS.items():
            if kind in archive.header.description and kind != also:
                raise InputError(f"{path} holds {what}")
        if news := changes_since(archive):
            warnings.warn(news, DataWarning, stacklevel=4)
        yield archive
