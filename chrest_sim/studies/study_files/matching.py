"""Finds the condition and cell of a planned experiment that each row of data is about."""

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, look_up, within
from chrest_sim.core.experiment import Condition, Experiment
from chrest_sim.core.stimuli import Design
from chrest_sim.core.types import Ints
from chrest_sim.studies.study_files.spec import TaskSpec
from chrest_sim.tasks.data.roles import Rows
from chrest_sim.tasks.data.stimuli import Declared, Features, attribute_names, shown_in
from chrest_sim.tasks.data.table import Column, combinations
from chrest_sim.tasks.measure import Measure


@attrs.frozen(eq=False)
class Groups:
    """Each row's position among some (condition, cell) labels."""

    codes: Ints
    labels: list[tuple[str, str]]


def planned_groups(rows: Rows, experiment: Experiment, measure: Measure, task: TaskSpec) -> Groups:
    conditions = conditions_of(rows, experiment, task)
    by = getattr(measure, "by", "all")
    if by != "item":
        cells = Column.constant("all", len(rows)) if by == "all" else rows.required("block")
    elif task.match == "position":
        cells = _by_position(rows, experiment, conditions)
    elif rows.roles.stimulus_columns:
        cells = stimuli_of(rows, experiment, conditions)
    else:
        raise InputError(
            f"Nothing says which stimulus each row of {rows.table.name} is about. Name its "
            "stimulus or features or, if it is in the stimuli's order, say match = 'position'."
        )
    codes, first = combinations([conditions, cells.codes], len(rows))
    known: dict[int, dict[str, str]] = {}
    labels: dict[tuple[str, str], int] = {}
    merged = []
    for row in first:
        condition = experiment.conditions[conditions[row]]
        if conditions[row] not in known:
            measure.check(condition)
            known[conditions[row]] = {each: each for each in measure.groups(condition)}
        with within(rows.table.place(row)):
            name = cells[row].lstrip("0") or "0" if by == "block" else cells[row]
            cell = look_up(
                name, known[conditions[row]], f"{by} for {measure.name} in {measure.phase}:"
            )
        merged.append(labels.setdefault((condition.name, cell), len(labels)))
    return Groups(np.array(merged)[codes], list(labels))


def conditions_of(rows: Rows, experiment: Experiment, task: TaskSpec) -> Ints:
    if rows.roles.condition is None:
        return np.full(len(rows), experiment.condition_index(task.condition))
    column, positions = rows.conditions, []
    for code, name in enumerate(column.texts):
        with within(rows.table.place(int(np.argmax(column.codes == code)))):
            positions.append(experiment.condition_index(name))
    return np.array(positions)[column.codes]


def _by_position(rows: Rows, experiment: Experiment, conditions: Ints) -> Column:
    codes, names = np.zeros(len(rows), dtype=int), list[str]()
    for index in np.unique(conditions):
        stimuli, own = experiment.conditions[index].design.positions, conditions == index
        if own.sum() != len(stimuli):
            raise InputError(
                f"{rows.table.name} has {own.sum()} rows for {len(stimuli)} stimuli, so they "
                "cannot be matched by position. Write NA where a value is missing."
            )
        codes[own] = len(names) + np.arange(len(stimuli))
        names += stimuli
    return Column(codes, names)


def stimuli_of(rows: Rows, experiment: Experiment, conditions: Ints) -> Column:
    codes, names = np.zeros(len(rows), dtype=int), list[str]()
    for index in np.unique(conditions):
        own, condition = conditions == index, experiment.conditions[index]
        part = rows.only(own)
        shown = shown_in(part, _declared(part, condition.design))
        codes[own] = len(names) + shown.codes
        for row, name, features in zip(shown.first_rows, shown.names, shown.features, strict=True):
            with within(part.table.place(row)):
                names.append(_stimulus(condition, name if rows.roles.stimulus else None, features))
    return Column(codes, names)


def _declared(rows: Rows, design: Design) -> dict[str, Declared] | None:
    """Read the features as the design's attributes: by name if they share theirs, else in order."""
    if not design.attributes:
        return None
    names, by_name = attribute_names(rows), {each.name: each for each in design.attributes}
    if names and not by_name.keys() <= set(names) and len(names) != len(by_name):
        raise InputError(f"{rows.table.name} has {len(names)} features, not {len(by_name)}.")
    if by_name.keys() <= set(names) and [n for n in names if n in by_name] != list(by_name):
        raise InputError(f"List the features of {rows.table.name} as {', '.join(by_name)}.")
    shared = (
        by_name
        if by_name.keys() <= set(names)
        else dict(zip(names, by_name.values(), strict=False))
    )
    return {
        name: Declared(
            kind="continuous" if a.continuous else "nominal", values=[*map(str, a.values)]
        )
        for name, a in shared.items()
    }


def _stimulus(condition: Condition, name: str | None, features: Features) -> str:
    design, given = condition.design, tuple(each for each in features if each is not None)
    if name is not None:
        stimulus = design.stimuli[look_up(name, design.positions, "stimulus")]
        if given not in ((), stimulus.features):
            raise InputError(f"{name!r} has the features {stimulus.features} in the experiment.")
        return stimulus.name
    alike = design.names_by_features.get(given, ())
    if len(alike) != 1:
        raise InputError(f"{len(alike)} stimuli have the features {given}. Exactly one must.")
    return alike[0]
