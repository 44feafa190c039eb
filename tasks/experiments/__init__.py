"""The built-in experiments. Any experiment defined in a module of this package is found by name."""

from chrest_sim.core.catalogue import instances_in
from chrest_sim.core.errors import look_up
from chrest_sim.core.experiment import Experiment


def built_in_experiments() -> dict[str, Experiment]:
    return instances_in(__name__, Experiment)


def find_experiment(experiment: str | Experiment) -> Experiment:
    """Return the built-in experiment of that name, or the experiment itself."""
    if isinstance(experiment, Experiment):
        return experiment
    return look_up(experiment, built_in_experiments(), "experiment")
