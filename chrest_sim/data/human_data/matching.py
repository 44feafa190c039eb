"""Finds the condition and cell of a planned experiment that each row of data is about."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.experiment import Condition, Experiment, Phase
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.names import as_spelt, look_up, plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.spec import Declared, Roles, TaskSpec
from chrest_sim.data.spelling import Column, categorised, coded, label_key, ordinal, text_of
from chrest_sim.data.tidy import columns
from chrest_sim.data.tidy.columns import NONE, combinations
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.stimuli import Features, attribute_names, cues_shown_in, shown_in
from chrest_sim.data.tidy.trials import as_known
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.measure import GROUPINGS, Measure


@attrs.frozen(eq=False)
class HumanData:
    """``dataset`` keeps the rows that were scored, and ``of_rows`` gives the values of some.

    Single trials have their cells' ``groups``. Shares made of counts have their ``responses``.
    """

    values: dict[Cell, float]
    dataset: Dataset
    pools: dict[Cell, list[Cell]] = attrs.field(factory=dict)
    of_rows: Callable[[Bools], dict[Cell, float]] | None = None
    groups: Ints | None = None
    responses: dict[Cell, float] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class Wanted:
    """What a task wants of a table."""

    task: TaskSpec
    experiment: Experiment
    measure: Measure
    fitness: Fitness
    stimuli: Dataset | None

    @property
    def categories(self) -> tuple[str, ...]:
        """The responses as the data name them."""
        return tuple(self.task.responses) or self.experiment.conditions[0].design.categories

    @property
    def pools_items(self) -> bool:
        return names_columns(self.task.by)

    def cells_of(self, group: str) -> list[str]:
        return self.measure.cells_of(group, self.categories)

    def by_cell(
        self,
        labels: Sequence[tuple[str, str]],
        values: Floats,
        *,
        sparse: bool = False,
        are_counts: bool = True,
    ) -> dict[Cell, float]:
        """Name the values. Counts become shares but for a likelihood, which may skip its zeros."""
        if are_counts and self.measure.by_category and not self.fitness.is_likelihood:
            values = shares(values)
        values = values.reshape(len(labels), -1)
        wanted = values > 0 if sparse and self.fitness.is_likelihood else ~np.isnan(values)
        rows, places = map(np.ndarray.tolist, np.nonzero(wanted))
        cells = {group: self.cells_of(group) for group in {group for _, group in labels}}
        return {
            (labels[row][0], cells[labels[row][1]][place]): value
            for row, place, value in zip(rows, places, values[wanted].tolist(), strict=True)
        }


def names_columns(by: Sequence[str]) -> bool:
    return bool(by) and plain(" ".join(by)) not in GROUPINGS


def shares(counts: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals, totals, np.nan))


@attrs.frozen(eq=False)
class Groups:
    """Each row's position among some (condition, cell) labels."""

    codes: Ints
    labels: list[tuple[str, str]]


def planned_groups(
    dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec
) -> Groups:
    table, conditions = dataset.table, conditions_of(dataset, experiment, task)
    by = getattr(measure, "by", "all")
    if by == "all":
        cells = columns.constant("all", len(table))
    elif by == "block":
        cells = blocks_of(dataset, dataset.spec.named("block"))
    elif task.match == "position":
        cells = _by_position(dataset, experiment, conditions)
    elif dataset.spec.stimulus_columns:
        cells = stimuli_of(dataset, experiment, conditions)
    else:
        raise InputError(
            f"Nothing says which stimulus each row of {columns.title(table)} is about. Name its "
            "stimulus or features or, if it is in the stimuli's order, say match = 'position'."
        )
    codes, first = combinations([conditions, cells.codes], len(table))
    known: dict[int, dict[str, str]] = {}
    labels: dict[tuple[str, str], int] = {}
    merged = []
    for row in first:
        condition = experiment.conditions[conditions[row]]
        if conditions[row] not in known:
            measure.check(condition)
            known[conditions[row]] = {each: each for each in measure.groups(condition)}
        with within(columns.place(table, row)):
            what = f"{by} for {measure.name} in {measure.phase}:"
            cell = look_up(cells[row], known[conditions[row]], what)
        merged.append(labels.setdefault((condition.name, cell), len(labels)))
    return Groups(np.array(merged)[codes], list(labels))


def conditions_of(dataset: Dataset, experiment: Experiment, task: TaskSpec) -> Ints:
    if dataset.spec.condition is None:
        return np.full(len(dataset), experiment.condition_index(task.condition))
    column, positions = dataset.conditions(), []
    for code, name in enumerate(column.categories):
        with within(columns.place(dataset.table, int(np.argmax(column.codes == code)))):
            positions.append(experiment.condition_index(name))
    return np.take(positions, column.codes)


def blocks_of(dataset: Dataset, name: str) -> Column:
    """Name each row's block as a phase does, from 1."""
    numbers, first = columns.ordinals(dataset.table, name), dataset.spec.first_block
    columns.refuse(
        dataset.table, np.isnan(numbers), lambda _: f"column {name!r} is empty. Fill it in."
    )
    distinct, codes = np.unique(numbers + (0 if first is None else 1 - first), return_inverse=True)
    return coded(codes, [f"{each:.15g}" for each in distinct])


def _by_position(dataset: Dataset, experiment: Experiment, conditions: Ints) -> Column:
    people = [dataset.participants().codes] if dataset.spec.participant else []
    lists, first = combinations([conditions, *people], len(dataset))
    names = np.empty(len(dataset), dtype=object)
    for rows, row in zip(pd.Series(lists).groupby(lists).indices.values(), first, strict=True):
        stimuli = list(experiment.conditions[conditions[row]].design.positions)
        if len(rows) != len(stimuli):
            raise InputError(
                f"{columns.title(dataset.table)} has {len(rows)} rows for {len(stimuli)} stimuli, "
                "so they cannot be matched by position. Write NA where a value is missing."
            )
        names[rows] = stimuli
    return pd.Categorical(names)


def stimuli_of(dataset: Dataset, experiment: Experiment, conditions: Ints) -> Column:
    codes, names, roles = np.zeros(len(dataset), dtype=int), list[str](), dataset.spec
    for index in np.unique(conditions):
        own, condition = conditions == index, experiment.conditions[index]
        part = dataset.table[own]
        attributes = condition.design.attributes
        if attributes and all(each.cue for each in attributes) and roles.has_features:
            shown = cues_shown_in(part, roles, [each.name for each in attributes])
        else:
            shown = shown_in(part, roles, _declared(part, roles, condition.design))
        codes[own] = len(names) + shown.codes
        for row, name, features in zip(shown.first_rows, shown.names, shown.features, strict=True):
            with within(columns.place(part, row)):
                names.append(_stimulus(condition, name, features, named=bool(roles.stimulus)))
    return pd.Categorical(names)[codes]


def with_answers(
    dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec
) -> Dataset:
    """Take the right answers from the experiment, if the table has responses and nothing more."""
    roles = dataset.spec
    if (
        roles.category
        or roles.associate
        or roles.score
        or not (roles.response and roles.stimulus_columns)
    ):
        return dataset
    conditions = conditions_of(dataset, experiment, task)
    stimuli = stimuli_of(dataset, experiment, conditions)
    codes, first = combinations([conditions, stimuli.codes], len(dataset))
    right = {
        index: {
            item.stimulus: item.answer
            for item in experiment.conditions[index].phase(measure.phase).items
        }
        for index in np.unique(conditions)
    }
    answers = [right[conditions[row]].get(stimuli[row]) for row in first]
    return dataset.knowing(
        answer=as_known(answers, experiment.conditions[0].design.categories)[codes]
    )


def _declared(table: pd.DataFrame, roles: Roles, design: Design) -> dict[str, Declared] | None:
    """Read the features as the design's attributes: by name if they share theirs, else in order."""
    if not design.attributes:
        return None
    names, by_name = attribute_names(table, roles), {each.name: each for each in design.attributes}
    if names and not by_name.keys() <= set(names) and len(names) != len(by_name):
        raise InputError(f"{columns.title(table)} has {len(names)} features, not {len(by_name)}.")
    if by_name.keys() <= set(names) and [n for n in names if n in by_name] != list(by_name):
        raise InputError(f"List the features of {columns.title(table)} as {', '.join(by_name)}.")
    shared = (
        by_name
        if by_name.keys() <= set(names)
        else dict(zip(names, by_name.values(), strict=False))
    )
    return {
        name: Declared(
            kind="cue" if a.cue else "continuous" if a.continuous else "nominal",
            values=[*map(str, a.values)],
        )
        for name, a in shared.items()
    }


def _stimulus(condition: Condition, name: str, features: Features, *, named: bool) -> str:
    design, given = condition.design, tuple(each for each in features if each is not None)
    if named:
        stimulus = design.stimuli[look_up(name, design.positions, "stimulus")]
        if given not in ((), stimulus.features):
            raise InputError(f"{name!r} has the features {stimulus.features} in the experiment.")
        return stimulus.name
    # Taken alone, the cue "itch" is split into letters, but its name is the same.
    alike = design.names_by_features.get(
        given, [name] * (name in design.positions and not design.attributes)
    )
    if len(alike) != 1:
        raise InputError(f"{len(alike)} stimuli have the features {given}. Exactly one must.")
    return alike[0]


def block_column(dataset: Dataset, task: TaskSpec) -> str | None:
    return dataset.spec.block or next((n for n in task.where if plain(n) == "block"), None)


def with_blocks(
    dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec
) -> Dataset:
    """Settle where the count of blocks starts. A wide table's trials are counted off in blocks."""
    phases = [p for each in experiment.conditions for p in each.phases if p.name == measure.phase]
    table, name = dataset.table, block_column(dataset, task)
    if name is None and columns.conventions(table).spread and "trial" in table:
        return _counted_off(dataset, experiment, measure, task)
    by_block = getattr(measure, "by", None) == "block"
    if name is None or dataset.spec.first_block is not None:
        return dataset
    if not (by_block or any(each.shows_answers for each in phases)):
        return dataset
    texts = map(text_of, columns.column(table, name).categories)
    if 0 not in (ordinal(label_key(text)) for text in texts):
        return dataset
    return dataset.with_roles(first_block=_first(dataset, name, phases, task))


def _first(dataset: Dataset, name: str, phases: list[Phase], task: TaskSpec) -> int:
    """The table has a block 0, which may be the first, or a practice that came before it."""
    table = dataset.filtered(task.where, "task").table
    used, planned = columns.ordinals(table, name), max(each.blocks for each in phases)
    low, high = np.nanmin(used), np.nanmax(used)
    chosen = plain(name) in map(plain, (*task.where, *dataset.spec.where))
    if low == 0 and high < planned:
        return 0
    if low > 0 and (high >= planned or not chosen):
        return 1
    cure = "leave it out by where" if low == 0 else "first_block = 1"
    raise InputError(
        f"{columns.title(table)}: {name} has a 0, and the task has {low:g} to {high:g} of a phase "
        f"of {planned}. If 0 is the phase's first, give the table first_block = 0, and if not, "
        f"{cure}."
    )


def _counted_off(
    dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec
) -> Dataset:
    if (
        "block" in map(plain, dataset.table.columns)
        or dataset.spec.stimulus in columns.conventions(dataset.table).spread
    ):
        return dataset
    trials = columns.ordinals(dataset.table, "trial")
    sizes = np.array([len(each.phase(measure.phase).items) for each in experiment.conditions])
    chosen = columns.ordinals(dataset.filtered(task.where, "task").table, "trial")
    if chosen.min() > 1:  # These may be later blocks, or a later phase.
        return dataset
    blocks = (trials - chosen.min()) // sizes[conditions_of(dataset, experiment, task)] + 1
    table = dataset.table.assign(block=categorised(pd.Series(blocks)))
    return attrs.evolve(dataset, table=table).with_roles(block="block")


def groups_of(wanted: Wanted, dataset: Dataset) -> tuple[Groups, dict[Cell, list[Cell]]]:
    """Return each row's group in a planned experiment, and the cells that any pool.

    A row that is empty in a column by which it pools is about all of that column's values.
    """
    task, table = wanted.task, dataset.table
    if not wanted.pools_items:
        if task.responses:
            raise InputError("responses needs by to name the columns by which stimuli are pooled.")
        return planned_groups(dataset, wanted.experiment, wanted.measure, task), {}
    conditions = conditions_of(dataset, wanted.experiment, task)
    keys = [columns.labels(table, name) for name in task.by]
    codes, first = combinations([conditions, *(each.codes for each in keys)], len(table))
    labels, pools = [], dict[Cell, list[Cell]]()
    for row in first:
        pairs = zip(task.by, keys, strict=True)
        values = {name: key[row] for name, key in pairs if key.codes[row] != NONE}
        label = (
            wanted.experiment.conditions[conditions[row]].name,
            " ".join(values.values()) or "all",
        )
        with within(columns.place(table, row)):
            members = _members(wanted, int(conditions[row]), values)
        if label in labels:
            columns.refuse_row(table, row, f"{label[1]!r} could mean two things. Rename a value.")
        labels.append(label)
        for place, cell in enumerate(wanted.cells_of(label[1])):
            pools[label[0], cell] = [(label[0], each[place]) for each in members]
    return Groups(codes, labels), pools


def _members(wanted: Wanted, index: int, values: dict[str, str]) -> list[list[str]]:
    """Return each stimulus's cells, as often beside the others as the phase shows it."""
    condition, stimuli, measure = (
        wanted.experiment.conditions[index],
        wanted.stimuli,
        wanted.measure,
    )
    if stimuli is None or not measure.averages_trials:
        raise InputError(f"{measure.name} cannot be pooled here. Use by = item, block or all.")
    table, phase = stimuli.table, condition.phase(measure.phase)
    chosen = np.ones(len(table), bool)
    if stimuli.spec.condition:
        chosen &= np.asarray(stimuli.conditions() == condition.name)
    for name, value in values.items():
        column = columns.labels(table, name)
        chosen &= np.asarray(column == as_spelt(value, column.categories, f"{name} of a stimulus"))
    shown = Counter(item.stimulus for item in phase.items)
    own = stimuli.keeping(chosen, "of other kinds") if chosen.any() else None
    names = list(stimuli_of(own, wanted.experiment, np.full(len(own), index))) if own else []
    rows = {name: row for row, name in enumerate(names) if name in shown}
    if not (own and rows):
        raise InputError(f"The phase {phase.name!r} shows no stimulus of this kind.")
    categories, common = condition.design.categories, math.gcd(*(shown[name] for name in rows))
    members = []
    for name, row in rows.items():
        meant = [columns.text_at(own.table, each, row) for each in wanted.task.responses]
        with within(columns.place(own.table, row)):
            meant = [look_up(each, {c: c for c in categories}, "category") for each in meant]
        members += [measure.cells_of(name, meant or categories)] * (shown[name] // common)
    return members
