"""The papers that can be reproduced. Any defined in a module of this package is found by name."""

from chrest_sim.core.catalogue import instances_in
from chrest_sim.core.names import look_up
from chrest_sim.studies.papers.reproduction import Paper


def built_in_papers() -> dict[str, Paper]:
    return instances_in(__name__, Paper)


def find_paper(name: str) -> Paper:
    return look_up(name, built_in_papers(), "paper")
