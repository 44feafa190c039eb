"""Writes a command so that the user's shell runs it as it stands."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path


def command_line(words: Iterable[object], purpose: str = "") -> str:
    """Take the words after ``chrest-sim``. Any purpose follows them as a comment."""
    texts = ["chrest-sim", *map(_text, words)]
    if sys.platform == "win32":
        # Its Command Prompt knows neither single quotes nor comments.
        return " ".join(t if re.fullmatch(r"[\w./\\:-]+", t) else f'"{t}"' for t in texts)
    return f"{shlex.join(texts)}  # {purpose}" if purpose else shlex.join(texts)


def _text(word: object) -> str:
    if isinstance(word, Path) and str(word).startswith("-"):  # It would pass for an option.
        return f".{os.sep}{word}"
    return str(word)
