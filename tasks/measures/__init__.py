"""The built-in measures. Any measure defined in a module of this package is found by name."""

from chrest_sim.core.catalogue import subclasses_in
from chrest_sim.tasks.measure import Measure


def built_in_measures() -> dict[str, type[Measure]]:
    return subclasses_in(__name__, Measure)
