"""What a plan is about: two theories, and one task with or without data."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import as_spelt, listed, plain
from chrest_sim.data.study_file.load import open_study_file
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.studies.validation.made_up_data import with_every_category
from chrest_sim.tasks.task import Task

Named = str | Rival | type[Model]


def question_of(
    source: str | Path | Study, between: Sequence[Named], task: str | None
) -> tuple[Study, bool]:
    """Return the study with just these theories and that task, and whether it has data."""
    if isinstance(between, str) or len(between) != 2:
        raise InputError("Name two theories, as in --between context --between prototype.")
    if isinstance(source, Study):
        study, has_data = source, True
    else:
        file = open_study_file(source, theories=[c for c in between if isinstance(c, type)])
        has_data = file.has_data()
        file.rivals = file.rivals or [_rival(between[0], ())]
        study = file.study() if has_data else file.study_of(file.tasks_without_data())
    first, second = (_rival(each, study.theories) for each in between)
    if first.name == second.name:
        second = attrs.evolve(second, name=f"{second.name}-2")
    chosen = attrs.evolve(_task(study, task), target=None)
    return attrs.evolve(
        study, theories=[first, second], tasks=[chosen], given_spaces=None
    ), has_data


def _rival(named: Named, known: Sequence[Rival]) -> Rival:
    """The study's own variant comes before the plain theory."""
    if isinstance(named, Rival):
        return named
    for rival in known:
        if rival.theory is named or (isinstance(named, str) and plain(rival.name) == plain(named)):
            return rival
    return Rival(find_any_theory(named) if isinstance(named, str) else named)


def _task(study: Study, name: str | None) -> Task:
    tasks = study.with_tasks(name and [name]).tasks
    for task in (t for t in tasks if t.is_of_shares and t.human and t.fitness.power is not None):
        return task
    raise InputError(
        "A plan needs a task of choices or errors, fitted by a likelihood or a sum of errors, and "
        f"{listed(task.name for task in tasks)} will not do. People's other measures vary in ways "
        "that no theory here simulates."
    )


def for_new_people(study: Study, condition: str | None) -> Task:
    """Return the task for further people. In a replay, they meet its first person's trials."""
    task = study.tasks[0]
    conditions = [task.experiment.conditions[index] for index in task.layout.conditions]
    groups = list(dict.fromkeys(each.group for each in conditions))
    wanted = groups if condition is None else [as_spelt(condition, groups, "condition")]
    firsts = {next(c.participant for c in conditions if c.group == group) for group in wanted}
    if conditions[0].participant and study.people:
        task = study.people.task_among(task.name, firsts)
    kept = {c.name for c in conditions if c.group in wanted and c.participant in firsts} | {*wanted}
    pairs = zip(task.human.items(), task.labels, strict=True)
    human = dict(
        pair for pair, (name, _) in pairs if name in kept or (condition is None and task.pools)
    )
    return with_every_category(attrs.evolve(task, human=human, target=None, account=""))
