"""The 5-4 experiment and its tasks, with other settings than its study file's."""

import attrs

from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.studies.definition.load import find_experiment, find_study
from chrest_sim.tasks.task import Task


def five_four(
    *, blocks: int = 16, interval_ms: float = 10_000, deadline_ms: float | None = None
) -> Experiment:
    """Return the experiment with this many training blocks, and this timing throughout."""
    experiment = find_experiment("five-four")
    (condition,) = experiment.conditions
    training, test = (
        attrs.evolve(phase, interval_ms=interval_ms, deadline_ms=deadline_ms)
        for phase in condition.phases
    )
    changed = attrs.evolve(condition, phases=[attrs.evolve(training, blocks=blocks), test])
    return attrs.evolve(experiment, conditions=[changed])


def five_four_tasks(experiment: Experiment | None = None) -> tuple[Task, ...]:
    """Return the eight tasks, on the usual experiment or on this one."""
    tasks = find_study("five-four").tasks
    return tuple(attrs.evolve(task, experiment=experiment or task.experiment) for task in tasks)
