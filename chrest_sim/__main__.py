"""Lets ``python -m chrest_sim`` stand for the ``chrest-sim`` command."""

from chrest_sim.cli import main

if __name__ == "__main__":
    main()
