"""The ``chrest-sim`` command, which prints in any encoding and gives errors as plain lines."""

import codecs
import io
import re
import signal
import sys
import unicodedata
import warnings
from typing import Any

from chrest_sim.cli.commands import app
from chrest_sim.core.errors import DataWarning, InputError

_LOOKALIKES = str.maketrans("−─┄│├└●◀→←·×²", "---||`*<><.x2") | str.maketrans(
    {"±": "+-", "…": "...", "Σ": "sum", "λ": "lambda", "Δ": "delta ", "⇒": "=>", "≤": "<="}
)


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_LOOKALIKES)
    text = re.sub(
        r"[\u0391-\u03c9]", lambda greek: unicodedata.name(greek[0]).split()[-1].lower(), text
    )
    return text.encode("ascii", "backslashreplace").decode(), error.end


def main() -> None:
    # A cluster ends a job by SIGTERM, which then does what Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Windows gives redirected output its legacy code page, which lacks even a minus sign.
    codecs.register_error(__name__, _spelt_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=__name__)
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if category is DataWarning:
            sys.stderr.write(f"Warning: {message}\n")
        else:
            usual(message, category, *place, **more)

    with warnings.catch_warnings():
        warnings.simplefilter("always", DataWarning)
        warnings.showwarning = show
        try:
            app(prog_name="chrest-sim")
        except InputError as error:
            sys.stderr.write(f"Error: {error}\n")
            sys.exit(2)
