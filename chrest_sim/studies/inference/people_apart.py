"""Divides a replay's people, so that some can be held out of a fit to the others."""

from collections.abc import Collection, Iterable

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


def in_sessions(task: Task, sessions: Iterable[Condition]) -> Task:
    """Return a task that knows nothing of its other sessions."""
    experiment = attrs.evolve(task.experiment, conditions=list(sessions))
    names = {each.name for each in experiment.conditions}
    pairs = zip(task.labels, task.observed.tolist(), strict=True)
    human = {label: count for label, count in pairs if label[0] in names}
    return attrs.evolve(task, experiment=experiment, human=human, sampler=None, counter=None)


def among(task: Task, people: Collection[str]) -> Task:
    return in_sessions(task, (each for each in sessions_of(task) if each.participant in people))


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


def sampled(task: Task, most_trials: int, rng: np.random.Generator) -> Task:
    """Return about so many trials at most, in whole sessions, from as many people as can be."""
    sessions, turns = sessions_of(task), dict[str, int]()
    places = {}
    for index in rng.permutation(len(sessions)).tolist():
        who = sessions[index].participant
        places[index] = turns[who] = turns.get(who, 0) + 1
    order = sorted(places, key=places.__getitem__)
    count = int(np.cumsum([sessions[n].trials for n in order]).searchsorted(most_trials)) + 1
    count = max(count, min(len(turns), FEWEST_SAMPLED))
    return (
        task
        if count >= len(order)
        else in_sessions(task, (sessions[n] for n in sorted(order[:count])))
    )
