"""Writes users' files: whole or not at all, and never over something that is not ours."""

import csv
import hashlib
import io
import os
import re
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import attrs

from chrest_sim.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGN_OR_NUMBER = re.compile(r"[+-]|-[0-9]+(\.[0-9]+)?")
_LONGEST_HEADER = 100_000
_SEAL = re.compile(rb"chrest-sim ([a-z0-9 -]{1,80}) [0-9a-f]{16}")
_TAIL = 300


@attrs.frozen
class Kind:
    """A kind of output. A subclass tells its own files, which may be replaced."""

    name: str
    endings: tuple[str, ...]

    def recognises(self, path: Path) -> bool:
        return False

    def marked(self, content: bytes, ending: str) -> bytes:
        return content


@attrs.frozen
class Sealed(Kind):
    """Its files carry a seal with its name, and with any ``detail``."""

    detail: str = ""

    def recognises(self, path: Path) -> bool:
        return label_of(path.read_bytes(), path.suffix.lower()).startswith(self.name)

    def marked(self, content: bytes, ending: str) -> bytes:
        return _sealed(content, ending, f"{self.name} {self.detail}".strip())


@attrs.frozen
class Beginning(Kind):
    """Its files begin alike."""

    start: bytes

    def recognises(self, path: Path) -> bool:
        return _head(path, len(self.start)) == self.start


@attrs.frozen
class Columns(Kind):
    """A CSV file can hold no seal. It is told by its ``first`` columns and the ``others``."""

    first: tuple[str, ...]
    others: str
    last: str = ""

    def recognises(self, path: Path) -> bool:
        text = _head(path, _LONGEST_HEADER).decode(errors="replace")
        header, count = next(csv.reader(io.StringIO(text, newline=""))), len(self.first)
        others = (re.fullmatch(self.others, name, re.DOTALL) for name in header[count:])
        return (
            tuple(header[:count]) == self.first and all(others) and header[-1].startswith(self.last)
        )


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _expanded(name: str | Path) -> Path:
    return Path(name).expanduser()


@attrs.frozen
class Output:
    """A place to write. Make it before the work: it refuses a file that it must not replace."""

    path: Path = attrs.field(converter=_expanded)
    kind: Kind
    force: bool = False

    def __attrs_post_init__(self) -> None:
        path = self.path
        ending_of(path, *self.kind.endings)
        with self._errors():
            if not path.parent.is_dir():
                raise InputError(f"There is no folder {path.parent}. Make it, or name another.")
            self._require_free()
            self._try_writing()

    def _require_free(self) -> None:
        path = self.path
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name one.")
        if path.exists() and path.stat().st_size and not (self.force or self.kind.recognises(path)):
            raise InputError(
                f"{path} exists and holds something else than a {self.kind.name} as chrest-sim "
                "wrote it. Name another file, or replace it by --force (in Python, force=True)."
            )

    def _try_writing(self) -> None:
        """Try the file's own name if that is free, as the system may not allow it."""
        trial = self._draft() if os.path.lexists(self.path) else self.path
        trial.touch(exist_ok=False)
        trial.unlink()
        # Windows replaces no file that is read-only, or open in a spreadsheet.
        if sys.platform == "win32" and self.path.exists():
            self.path.open("r+b").close()

    def _draft(self) -> Path:
        """Not by tempfile: its files are private, and on Windows it retries a refusal for hours."""
        return self.path.with_name(f"{uuid4().hex[:16]}.tmp")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror or error}.") from None

    def write(self, content: bytes) -> None:
        draft = self._draft()
        with self._errors():
            # The work may have taken hours, in which a file can come to be there.
            self._require_free()
            try:
                draft.write_bytes(self.kind.marked(content, self.path.suffix.lower()))
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)

    def write_table(self, table: "pd.DataFrame") -> None:
        self.write(as_csv(table).encode())


def ending_of(path: Path, *endings: str) -> str:
    if path.suffix.lower() not in endings:
        raise InputError(
            f"{path} names no format that can be written. End it in {', '.join(endings)}."
        )
    return path.suffix.lower()


def output_folder(name: str | Path) -> Path:
    """Return a folder, which is made if need be."""
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    return folder


def is_formula(text: str) -> bool:
    """Whether a spreadsheet might calculate it."""
    return text.startswith(_FORMULA_STARTS) and not _SIGN_OR_NUMBER.fullmatch(text)


def as_csv(table: "pd.DataFrame") -> str:
    """Return a table as CSV in which no spreadsheet takes a name for a formula."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and is_formula(cell) else cell

    table = table.copy()
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].map(guarded)
    return table.rename(columns=guarded).to_csv(index=False, lineterminator="\n")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _comment(ending: str, text: bytes) -> bytes:
    if ending == ".png":
        chunk = b"tEXtComment\0" + text
        return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    forms = {".pdf": b"%% %b\n", ".dot": b"// %b\n", ".toml": b"# %b\n", ".py": b"# %b\n"}
    return forms.get(ending, b"<!-- %b -->\n") % text


def _sealed(content: bytes, ending: str, label: str) -> bytes:
    """Add a comment that says what a file is, and shows whether anybody has changed it."""
    # The ends of these two formats are fixed, so the comment goes just before.
    places = {".png": len(content) - 12, ".pdf": content.rfind(b"startxref")}
    place = places.get(ending, len(content))
    comment = _comment(ending, f"chrest-sim {label} {digest(content)}".encode())
    return content[:place] + comment + content[place:]


def label_of(content: bytes, ending: str) -> str:
    """Return the label with which a file was sealed, or nothing if it was not or has changed."""
    for found in _SEAL.finditer(content[-_TAIL:]):
        before, _, after = content.rpartition(_comment(ending, found[0]))
        if _sealed(before + after, ending, label := found[1].decode()) == content:
            return label
    return ""
