"""Finds the condition, block and cell of a planned experiment that each row of data is about."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.experiment import Condition, Experiment, Phase
from chrest_sim.core.experiment.stimuli import Attribute
from chrest_sim.core.names import as_spelt, look_up, plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.entries import Column, categorised, coded, text_of
from chrest_sim.data.spec import Declared, TaskSpec
from chrest_sim.data.spelling import label_key, ordinal
from chrest_sim.data.tidy.filters import filtered
from chrest_sim.data.tidy.stimuli import Features, attribute_names, cues_shown_in, shown_in
from chrest_sim.data.tidy.table import NONE, DataTable
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.measure import GROUPINGS, Measure, TrialMeasure
from chrest_sim.tasks.sampling import positions


@attrs.frozen(eq=False)
class Groups:
    """Each row's position among some (condition, group) labels, and the cells that any pool."""

    codes: Ints
    labels: list[tuple[str, str]]
    pools: dict[Cell, list[Cell]] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class HumanData:
    """``table`` keeps the rows that were scored, and ``of_rows`` gives the values of some.

    Single trials have their cells' ``groups``. Shares made of counts have their ``responses``.
    """

    values: dict[Cell, float]
    table: DataTable
    pools: dict[Cell, list[Cell]] = attrs.field(factory=dict)
    of_rows: Callable[[Bools], dict[Cell, float]] | None = None
    groups: Ints | None = None
    responses: dict[Cell, float] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class Wanted:
    """What a task wants of a table. ``stimuli`` is the table that its experiment was made of."""

    task: TaskSpec
    experiment: Experiment
    measure: Measure
    fitness: Fitness
    stimuli: DataTable | None

    @property
    def categories(self) -> tuple[str, ...]:
        """The responses as the data name them."""
        return tuple(self.task.responses) or self.experiment.conditions[0].design.categories

    @property
    def by(self) -> str:
        return getattr(self.measure, "by", "all")

    def phase(self, condition: int) -> Phase:
        return self.experiment.conditions[condition].phase(self.measure.phase)

    def cells_of(self, group: str) -> list[str]:
        return self.measure.cells_of(group, self.categories)

    def conditions_of(self, table: DataTable) -> Ints:
        """Return the position of each row's condition in the experiment."""
        index = self.experiment.condition_index
        if table.spec.condition is None:
            return np.full(len(table), index(self.task.condition))
        return table.by_group([table.conditions], lambda row: index(str(table.conditions[row])))

    def as_fitted(self, observed: Floats) -> Floats:
        """Counts of choices become shares, but for a likelihood."""
        needs_shares = self.measure.by_category and not self.fitness.is_likelihood
        return shares(observed) if needs_shares else observed

    def by_cell(self, labels: list[tuple[str, str]], values: Floats) -> dict[Cell, float]:
        """Name the values of each (condition, group), but for those that are NaN."""
        values = values.reshape(len(labels), -1)
        given = ~np.isnan(values)
        rows, places = map(np.ndarray.tolist, np.nonzero(given))
        cells = {group: self.cells_of(group) for group in {group for _, group in labels}}
        return {
            (labels[row][0], cells[labels[row][1]][place]): value
            for row, place, value in zip(rows, places, values[given].tolist(), strict=True)
        }


def names_columns(by: Sequence[str]) -> bool:
    return bool(by) and plain(" ".join(by)) not in GROUPINGS


def shares(counts: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals, totals, np.nan))


def groups_of(wanted: Wanted, table: DataTable) -> Groups:
    if names_columns(wanted.task.by):
        return _pooled_items(wanted, table)
    if wanted.task.responses:
        raise InputError("responses needs by to name the columns by which stimuli are pooled.")
    measure, conditions = wanted.measure, wanted.conditions_of(table)
    names, known = _group_names(wanted, table, conditions), {}
    for index in pd.unique(conditions):
        measure.check(wanted.experiment.conditions[index])
        known[index] = {each: each for each in measure.groups(wanted.experiment.conditions[index])}
    labels: dict[tuple[str, str], int] = {}

    def group_of(row: int) -> int:
        what = f"{wanted.by} for {measure.name} in {measure.phase}:"
        name = look_up(str(names[row]), known[conditions[row]], what)
        label = wanted.experiment.conditions[conditions[row]].name, name
        return labels.setdefault(label, len(labels))

    codes = table.by_group([conditions, names], group_of)
    return Groups(codes, list(labels))


def _group_names(wanted: Wanted, table: DataTable, conditions: Ints) -> Column:
    if wanted.by == "all":
        return table.constant("all")
    if wanted.by == "block" and (table.spec.block or not wanted.task.match):
        return blocks_of(table, table.spec.named("block"))
    if wanted.task.match:
        return _by_position(wanted, table, conditions)
    if not table.spec.stimulus_columns:
        raise InputError(
            f"Nothing says which stimulus each row of {table.title} is about. Name its stimulus "
            "or features or, if it is in the stimuli's order, say match = 'position'."
        )
    return stimuli_of(table, wanted.experiment, conditions)


def blocks_of(table: DataTable, name: str) -> Column:
    """Name each row's block as a phase does, from 1."""
    numbers, first = table.ordinals(name), table.spec.first_block
    table.refuse_empty(np.isnan(numbers), name)
    distinct, codes = np.unique(numbers + (0 if first is None else 1 - first), return_inverse=True)
    return coded(codes, [f"{each:.15g}" for each in distinct])


def _by_position(wanted: Wanted, table: DataTable, conditions: Ints) -> Column:
    lists, names = table.groups_by_person(conditions)[0], np.empty(len(table), dtype=object)
    for rows in positions(lists.tolist()):
        index = conditions[rows[0]]
        cells, what = list(wanted.experiment.conditions[index].design.positions), "stimuli"
        if wanted.by == "block":
            cells, what = [str(n + 1) for n in range(wanted.phase(index).blocks)], "blocks"
        if len(rows) != len(cells):
            raise InputError(
                f"{table.title} has {len(rows)} rows for {len(cells)} {what}, so they cannot be "
                "matched by position. Write NA where a value is missing."
            )
        names[rows] = cells
    return pd.Categorical(names)


def stimuli_of(table: DataTable, experiment: Experiment, conditions: Ints) -> Column:
    """Return each row's stimulus, as the experiment names it."""
    codes, names = np.zeros(len(table), dtype=int), list[str]()
    for index in np.unique(conditions):
        own, condition = conditions == index, experiment.conditions[index]
        part, attributes = table.only(own), condition.design.attributes
        if attributes and all(each.cue for each in attributes) and table.spec.has_features:
            shown = cues_shown_in(part, [each.name for each in attributes])
        else:
            shown = shown_in(part, _declared(part, attributes) if attributes else None)
        codes[own] = len(names) + shown.codes
        for row, name, features in zip(shown.first_rows, shown.names, shown.features, strict=True):
            with within(part.place(row)):
                names.append(_stimulus(condition, name, features, named=bool(table.spec.stimulus)))
    return pd.Categorical(names)[codes]


def _declared(table: DataTable, attributes: Sequence[Attribute]) -> dict[str, Declared]:
    """Read the features as the design's attributes: by name if they share theirs, else in order."""
    names, own = attribute_names(table), [each.name for each in attributes]
    if set(own) <= set(names):
        if [name for name in names if name in own] != own:
            raise InputError(f"List the features of {table.title} as {', '.join(own)}.")
        names = own
    elif names and len(names) != len(own):
        raise InputError(f"{table.title} has {len(names)} features, not {len(own)}.")
    return {
        name: Declared(
            kind="cue" if each.cue else "continuous" if each.continuous else "nominal",
            values=[*map(str, each.values)],
        )
        for name, each in zip(names, attributes, strict=False)
    }


def _stimulus(condition: Condition, name: str, features: Features, *, named: bool) -> str:
    design, given = condition.design, tuple(each for each in features if each is not None)
    if named:
        stimulus = design.stimuli[look_up(name, design.positions, "stimulus")]
        if given not in ((), stimulus.features):
            raise InputError(f"{name!r} has the features {stimulus.features} in the experiment.")
        return stimulus.name
    # Taken alone, the cue "itch" is split into letters, but its name is the same.
    by_name = [name] if name in design.positions and not design.attributes else []
    alike = design.names_by_features.get(given, by_name)
    if len(alike) != 1:
        raise InputError(f"{len(alike)} stimuli have the features {given}. Exactly one must.")
    return alike[0]


def _pooled_items(wanted: Wanted, table: DataTable) -> Groups:
    """Each cell pools the stimuli that agree in some columns of their own table.

    A row that is empty in such a column is about all of that column's values.
    """
    conditions = wanted.conditions_of(table)
    keys = {name: table.labels(name) for name in wanted.task.by}
    codes, first = table.groups(conditions, *keys.values())
    labels, pools = [], dict[Cell, list[Cell]]()
    for row in first:
        values = {name: key[row] for name, key in keys.items() if key.codes[row] != NONE}
        condition = wanted.experiment.conditions[conditions[row]].name
        group = " ".join(values.values()) or "all"
        with within(table.place(row)):
            members = _members(wanted, int(conditions[row]), values)
        if (condition, group) in labels:
            table.refuse_row(row, f"{group!r} could mean two things. Rename a value.")
        labels.append((condition, group))
        for place, cell in enumerate(wanted.cells_of(group)):
            pools[condition, cell] = [(condition, each[place]) for each in members]
    return Groups(codes, labels, pools)


def _members(wanted: Wanted, index: int, values: dict[str, str]) -> list[list[str]]:
    """Return each stimulus's cells, as often beside the others as the phase shows it."""
    condition, table, measure = wanted.experiment.conditions[index], wanted.stimuli, wanted.measure
    if table is None or not measure.averages_trials:
        raise InputError(f"{measure.name} cannot be pooled here. Use by = item, block or all.")
    phase, chosen = wanted.phase(index), np.ones(len(table), bool)
    if table.spec.condition:
        chosen &= np.asarray(table.conditions == condition.name)
    for name, value in values.items():
        column = table.labels(name)
        chosen &= np.asarray(column == as_spelt(value, column.categories, f"{name} of a stimulus"))
    own, shown = table.only(chosen), Counter(item.stimulus for item in phase.items)
    names = list(stimuli_of(own, wanted.experiment, np.full(len(own), index)))
    rows = {name: row for row, name in enumerate(names) if name in shown}
    if not rows:
        raise InputError(f"The phase {phase.name!r} shows no stimulus of this kind.")
    categories, common = condition.design.categories, math.gcd(*(shown[name] for name in rows))
    members = []
    for name, row in rows.items():
        meant = [own.text_at(each, row) for each in wanted.task.responses]
        with within(own.place(row)):
            meant = [as_spelt(each, categories, "category") for each in meant]
        members += [measure.cells_of(name, meant or categories)] * (shown[name] // common)
    return members


def _block_column(table: DataTable, task: TaskSpec) -> str | None:
    return table.spec.block or next((n for n in task.where if plain(n) == "block"), None)


def with_blocks(wanted: Wanted, table: DataTable) -> DataTable:
    """Find where the count of blocks starts. A wide table's trials are counted off in blocks."""
    everywhere = (phase for each in wanted.experiment.conditions for phase in each.phases)
    phases = [phase for phase in everywhere if phase.name == wanted.measure.phase]
    name = _block_column(table, wanted.task)
    if name is None and table.spread and "trial" in table.names:
        return _counted_off(wanted, table)
    if name is None or table.spec.first_block is not None:
        return table
    if not (wanted.by == "block" or any(each.shows_answers for each in phases)):
        return table
    if 0 not in (ordinal(label_key(text_of(each))) for each in table.column(name).categories):
        return table
    return table.with_roles(first_block=_first_block(table, name, phases, wanted.task))


def _first_block(table: DataTable, name: str, phases: list[Phase], task: TaskSpec) -> int:
    """The table has a block 0, which may be the first, or a practice that came before it."""
    used = filtered(table, task.where, "task").ordinals(name)
    low, high, planned = np.nanmin(used), np.nanmax(used), max(each.blocks for each in phases)
    chosen = plain(name) in map(plain, (*task.where, *table.spec.where))
    if low == 0 and high < planned:
        return 0
    if low > 0 and (high >= planned or not chosen):
        return 1
    cure = "leave it out by where" if low == 0 else "first_block = 1"
    raise InputError(
        f"{table.title}: {name} has a 0, and the task has {low:g} to {high:g} of a phase of "
        f"{planned}. If 0 is the phase's first, give the table first_block = 0, and if not, {cure}."
    )


def _counted_off(wanted: Wanted, table: DataTable) -> DataTable:
    if "block" in map(plain, table.names) or table.spec.stimulus in table.spread:
        return table
    trials = table.ordinals("trial")
    sizes = [len(wanted.phase(n).items) for n in range(len(wanted.experiment.conditions))]
    first = filtered(table, wanted.task.where, "task").ordinals("trial").min()
    if first > 1:  # These may be later blocks, or a later phase.
        return table
    blocks = (trials - first) // np.take(sizes, wanted.conditions_of(table)) + 1
    return table.with_column("block", categorised(blocks)).with_roles(block="block")


def narrowed(wanted: Wanted, table: DataTable) -> Measure:
    """Return the measure without those items and blocks of its phase that the rows lack."""
    measure, task, roles = wanted.measure, wanted.task, table.spec
    if not isinstance(measure, TrialMeasure):
        return measure
    conditions = wanted.conditions_of(table)
    pools_items = measure.by != "item" and roles.stimulus_columns
    stimuli = stimuli_of(table, wanted.experiment, conditions) if pools_items else None
    is_filtered = plain(roles.block or "block") in map(plain, task.where)
    column = _block_column(table, task) if measure.by != "block" else None
    items, blocks = [], []
    for index in np.unique(conditions):
        condition, phase = wanted.experiment.conditions[index].name, wanted.phase(index)
        if stimuli is not None:
            seen = set(stimuli[conditions == index].unique())
            items += [(condition, name) for name in phase.stimuli if name not in seen]
        # Blocks without feedback are all alike. After a criterion, the last may just be empty.
        if column and phase.shows_answers and (is_filtered or not phase.criterion):
            planned = [str(number) for number in range(1, phase.blocks + 1)]
            texts = blocks_of(table.only(conditions == index), column).categories
            with within(f"{table.title}, phase {phase.name!r}"):
                seen = {as_spelt(text, planned, "block") for text in texts}
            blocks += [(condition, name) for name in planned if name not in seen]
    return attrs.evolve(measure, without_items=items, without_blocks=blocks)
