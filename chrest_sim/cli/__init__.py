"""The ``chrest-sim`` command."""

import signal
import sys

from chrest_sim.cli.commands import app
from chrest_sim.cli.streams import plain_streams
from chrest_sim.core.errors import InputError


def main() -> None:
    # A cluster ends a job by SIGTERM, which then does what Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with plain_streams():
        try:
            app(prog_name="chrest-sim")
        except InputError as error:
            sys.stderr.write(f"Error: {error}\n")
            sys.exit(2)
