"""CHREST (Gobet et al., 2001): a discrimination network that grows one timed act at a time."""

from chrest_sim.theories.chrest.model import Chrest

__all__ = ["Chrest"]
