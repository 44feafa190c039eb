"""The ``chrest-sim`` command."""

import sys

from chrest_sim.cli.commands import app
from chrest_sim.core.errors import InputError


def main() -> None:
    try:
        app(prog_name="chrest-sim")
    except InputError as error:
        sys.stderr.write(f"Error: {error}\n")
        sys.exit(2)
