"""The built-in theories. Any theory defined in a module of this package is found by name."""

from chrest_sim.core.catalogue import subclasses_in
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import look_up


def built_in_theories() -> dict[str, type[Model]]:
    return subclasses_in(__name__, Model)


def find_theory(name: str) -> type[Model]:
    return look_up(name, built_in_theories(), "theory")
