"""A user's file as bytes, or as text."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

from chrest_sim.core.errors import MAX_TABLE_BYTES, InputError, require_at_most

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_bytes(path: Path) -> bytes:
    try:
        require_at_most(MAX_TABLE_BYTES, path.stat().st_size, f"bytes in {path}")
        if path.suffix.lower() not in _OPENERS:
            return path.read_bytes()
        with _OPENERS[path.suffix.lower()](path) as file:
            data: bytes = file.read(MAX_TABLE_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{str(path)!r} cannot be read: {cause}.") from None
    require_at_most(MAX_TABLE_BYTES, len(data), f"bytes or more in {path}")
    return data


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read Unicode, or else Western Windows text, unless told the encoding. Lines end in LF."""
    data = read_bytes(path) or b"\n"
    if encoding is None:
        from bs4.dammit import UnicodeDammit

        encoding = UnicodeDammit(
            data, user_encodings=["utf-8", "windows-1252", "latin-1"]
        ).original_encoding
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Write it like 'cp1251'.") from None
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text: {error}. Give its encoding, like 'utf-16-be'."
        ) from None


@attrs.frozen
class Source:
    """The files that a pattern named in a folder, each with a digest of what it then held.

    An ``inline`` one is a study file, of which only the tables' texts count.
    """

    folder: Path
    pattern: str
    inline: bool
    digests: dict[str, str]
