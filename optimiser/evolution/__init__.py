"""The built-in algorithms. Any algorithm defined in a module of this package is found by name."""

from chrest_sim.core.catalogue import subclasses_in
from chrest_sim.core.names import look_up
from chrest_sim.optimiser.search import Algorithm


def built_in_algorithms() -> dict[str, type[Algorithm]]:
    return subclasses_in(__name__, Algorithm)


def find_algorithm(name: str) -> type[Algorithm]:
    return look_up(name, built_in_algorithms(), "algorithm")
