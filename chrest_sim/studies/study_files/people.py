"""The participants of a study file, and its tasks with only some of their data."""

from collections.abc import Callable, Collection, Iterable

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.names import listed
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.tasks.data import columns
from chrest_sim.tasks.data.entries import text_of
from chrest_sim.tasks.data.spelling import is_missing, label_text
from chrest_sim.tasks.task import Task

TasksWithRows = list[tuple[Task, Dataset | None]]
TaskMaker = Callable[[Collection[str] | None, str | None], tuple[Task, Dataset | None]]
"""Takes the people whose data to use, and the one to whom to cut a replay. None is everyone."""


def participants_in(scored: TasksWithRows) -> dict[str, str]:
    """Return each person with their first condition. All must have data in every task."""
    each = []
    for task, dataset in scored:
        with within(f"Task {task.name!r}"):
            each += [_first_conditions(dataset)] if dataset else []
    everyone = {person: condition for people in each for person, condition in people.items()}
    lacking = [person for person in everyone if not all(person in people for people in each)]
    if lacking or not everyone:
        raise InputError(
            f"Some task has no data for {listed(lacking) or 'any participant'}. "
            "Leave them out by the table's where."
        )
    return everyone


def left_out_of(scored: TasksWithRows) -> list[str]:
    """Return those whom a task's table names, but of whom no task has any data."""
    seen, found = participants_in(scored), list[str]()
    for dataset in (each for _, each in scored if each):
        name = str(dataset.spec.participant)
        key = columns.key_for(dataset.table, name)
        keys = set(map(key, [*seen, *found]))
        for text in map(text_of, columns.column(dataset.table, name).categories):
            if not is_missing(text) and key(text) not in keys:
                found.append(label_text(text))
                keys.add(key(text))
    return found


def _first_conditions(dataset: Dataset) -> dict[str, str]:
    people, conditions = dataset.participants(), dataset.conditions()
    first = np.unique(people.codes, return_index=True)[1]
    return dict(zip(people[first], conditions[first], strict=True))


@attrs.frozen(eq=False)
class FilePeople:
    makers: dict[str, TaskMaker]

    def participants(self, tasks: Iterable[str]) -> dict[str, str]:
        return participants_in([self.makers[name](None, None) for name in tasks])

    def task_among(self, task: str, participants: Collection[str]) -> Task:
        return self.makers[task](participants, None)[0]
