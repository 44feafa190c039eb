"""Divides a replay's people, so that some can be held out of a fit to the others."""

from collections import Counter
from collections.abc import Collection

import attrs
import numpy as np

from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.tasks.measures.choices import Choices
from chrest_sim.tasks.task import Task

FEWEST_SAMPLED = 10
"""A sample has this many people, however long their sessions are."""


def is_likelihood_of_choices(task: Task) -> bool:
    """Whether it scores each choice in a replay of people's own trials."""
    return type(task.measure) is Choices and task.is_of_single_trials and bool(task.sequences)


def sessions_of(task: Task) -> list[Condition]:
    """Return the replayed sessions that a task scores."""
    return [task.experiment.conditions[index] for index in task.layout.conditions]


def people_of(task: Task) -> list[str]:
    return list(dict.fromkeys(each.participant for each in sessions_of(task)))


def among(task: Task, people: Collection[str]) -> Task:
    """Return a task that knows nothing of its other people."""
    sessions = [each for each in sessions_of(task) if each.participant in people]
    names, pairs = {each.name for each in sessions}, zip(task.labels, task.observed, strict=True)
    human = {label: float(count) for label, count in pairs if label[0] in names}
    experiment = attrs.evolve(task.experiment, conditions=sessions)
    return attrs.evolve(task, experiment=experiment, human=human, sampler=None, counter=None)


def as_strangers(task: Task) -> Task:
    """Return the task as if each of its sessions were another person's."""
    sessions = [attrs.evolve(each, participant=each.name) for each in task.experiment.conditions]
    return attrs.evolve(task, experiment=attrs.evolve(task.experiment, conditions=sessions))


def dealt(task: Task, count: int) -> list[set[str]]:
    """Deal the people into so many parts, each with its share of those who began in a condition.

    No seed changes the parts, so a second try cannot search on people whom the first held out.
    """
    began: dict[str, str] = {}
    for session in sessions_of(task):
        began.setdefault(session.participant, session.group)
    shuffled = np.random.default_rng(0).permutation(sorted(began)).tolist()
    ordered = sorted(shuffled, key=began.__getitem__)
    return [set(ordered[first::count]) for first in range(count)]


def sampled(task: Task, trials: int, rng: np.random.Generator) -> Task:
    """Return the task of just enough of its people to have so many trials."""
    lengths = Counter[str]()
    for session in sessions_of(task):
        lengths[session.participant] += session.trials
    people = rng.permutation(sorted(lengths)).tolist()
    count = int(np.cumsum([lengths[each] for each in people]).searchsorted(trials)) + 1
    return among(task, people[: max(count, FEWEST_SAMPLED)])
