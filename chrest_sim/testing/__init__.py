"""The tests that every theory must pass. They need pytest and hypothesis (the ``test`` extra)."""

from chrest_sim.testing.contract import ModelContract

__all__ = ["ModelContract"]
