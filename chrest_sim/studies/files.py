"""Writes users' files: whole or not at all, and never over something that is not ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from chrest_sim.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_DATABASE = b"SQLite format"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def output_path(output: str | Path, *endings: str) -> Path:
    """Return where to write, or refuse it before any work is done."""
    path = Path(output).expanduser()
    if path.suffix.lower() not in endings:
        raise InputError(
            f"{path} names no format that can be written. End it in {', '.join(endings)}."
        )
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it, or name another.")
    return path


def output_folder(name: str | Path) -> Path:
    """Return a folder, which is made if need be."""
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    return folder


@contextmanager
def writing(path: Path, *, replaces: str = "") -> Iterator[Path]:
    """Give a draft to write, which then becomes ``path``.

    Where users' own data could have the same name, ``replaces`` holds how our files begin.
    """
    try:
        if path.exists():
            with path.open("rb") as file:
                start = file.read(len(replaces.encode()) + len(_DATABASE))
            if start.startswith(_DATABASE) or (start and not start.startswith(replaces.encode())):
                raise InputError(f"{path} exists and holds something else. Name another file.")
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / path.name
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def as_csv(table: "pd.DataFrame") -> str:
    """Return a table as CSV in which no spreadsheet takes a name for a formula."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    table = table.copy()
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].map(guarded)
    return table.rename(columns=guarded).to_csv(index=False, lineterminator="\n")


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Write a table. It replaces only a file that has the very same header."""
    with writing(path, replaces=as_csv(table.iloc[:0])) as draft:
        draft.write_bytes(as_csv(table).encode())
