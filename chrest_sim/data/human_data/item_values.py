"""A task's human data, from a table with a value or some counts for each item or block."""

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.names import as_spelt, listed, look_up, plain
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.entries import text_of
from chrest_sim.data.human_data.matching import Groups, HumanData, Wanted, groups_of, shares
from chrest_sim.data.spec import TaskSpec
from chrest_sim.data.spelling import is_number, number
from chrest_sim.data.structuring import name_for
from chrest_sim.data.tidy.long_form import COLUMN, lengthened
from chrest_sim.data.tidy.table import DataTable, joined
from chrest_sim.data.tidy.times import times_ms
from chrest_sim.tasks.cells import Cell


def with_a_row_for_each_value(
    table: DataTable, task: TaskSpec, experiment: Experiment
) -> DataTable:
    """Lengthen a table that has a column for each block, item or condition."""
    names = [*task.counts.values(), *filter(None, [task.out_of])]
    if len(task.values) < 2 or task.cells:
        return lengthened(table, [*names, *task.values], {})
    stimuli = {plain(name) for each in experiment.conditions for name in each.design.positions}
    of_items = task.match or set(map(plain, task.values)) <= stimuli
    by = plain(" ".join(task.by)) or ("item" if of_items else "")
    if by not in ("item", "block"):
        raise InputError('Say what the columns of values are: by = "block", or by = "item".')
    name = name_for(task.values)
    numbered = "block" if by == "block" else "place"
    long = lengthened(table, [*names, name], {name: task.values}, numbered)
    return long.with_roles(stimulus=COLUMN) if by == "item" and not task.match else long


def from_items(wanted: Wanted, table: DataTable) -> HumanData:
    """Read a value or some counts from each row. Only participants may share a cell."""
    task, measure = wanted.task, wanted.measure
    of_choices = measure.names_categories and measure.unit != "ms"
    if (task.counts and not of_choices) or (task.out_of and measure.unit == "ms"):
        raise InputError("counts are for the measures of choices, and out_of for shares.")
    counts = _counts(wanted, table) if of_choices and (task.counts or task.out_of) else None
    values = _by_variant(wanted, table) if counts is None else counts.sum(axis=1, keepdims=True)
    has_value = ~np.isnan(values) if counts is None else values > 0
    present = np.asarray(has_value.any(axis=1))
    scored = table.keeping(present, "without a value")
    # Matching by position needs every row; matching by name need not know an empty one.
    by_position = task.match == "position"
    groups = groups_of(wanted, table if by_position else scored)
    groups = attrs.evolve(groups, codes=groups.codes[present]) if by_position else groups
    # Where stimuli are drawn, a person's rows of one name are so many draws.
    if not (wanted.experiment.conditions[0].design.is_drawn and scored.spec.participant):
        variants = [has_value[present].argmax(axis=1)] if task.of else []
        _require_one_each(wanted, scored, groups, *variants)

    def summed(numbers: Floats | Bools, rows: Bools) -> Floats:
        sums = np.zeros((len(groups.labels), numbers.shape[1]))
        np.add.at(sums, groups.codes[rows], numbers[present][rows])
        return sums

    def of_rows(rows: Bools) -> dict[Cell, float]:
        if counts is None:
            given = summed(has_value, rows)
            means = summed(np.nan_to_num(values), rows) / np.where(given, given, np.nan)
            return wanted.by_cell(groups.labels, means)
        totals = summed(counts, rows)
        if not measure.by_category:
            totals = shares(totals)[:, wanted.categories.index(_category(wanted))]
        return wanted.by_cell(groups.labels, wanted.as_fitted(totals))

    every, responses = np.ones(len(scored), bool), {}
    if counts is not None:
        totals = summed(values, every).repeat(len(wanted.cells_of("")), axis=1)
        responses = wanted.by_cell(groups.labels, totals)
    return HumanData(of_rows(every), scored, groups.pools, of_rows, responses=responses)


def _require_one_each(wanted: Wanted, table: DataTable, groups: Groups, *variants: Ints) -> None:
    same, first = table.groups_by_person(groups.codes, *variants)
    cure = "Name the column that tells them apart, as the condition or the participant"
    if table.spec.participant:
        cure = "If these are two people, give them two names; if two conditions, name that column"

    def cause(row: int) -> str:
        cell = groups.labels[groups.codes[row]][1]
        what = {"block": f"block {cell}", "item": f"item {cell!r}"}.get(wanted.by, "a value")
        return f"it has {what} twice, first in {table.place(first[same[row]])}. {cure}."

    table.refuse(first[same] != np.arange(len(table)), cause)


def _category(wanted: Wanted) -> str:
    if wanted.task.category is None:
        raise InputError("Say of which category these are the proportions: category = '...'.")
    return as_spelt(wanted.task.category, wanted.categories, "category")


def _by_variant(wanted: Wanted, table: DataTable) -> Floats:
    """Return [row, cell of its group]. The cells have a column each, or each row is ``of`` one."""
    task, variants = wanted.task, wanted.measure.variants(wanted.categories)
    places = {_variant(name): place for place, name in enumerate(variants)}

    def place_of(name: str) -> int:
        return look_up(_variant(name), places, "cell")

    is_single = list(variants) == [""]
    if is_single and (task.cells or task.of):
        raise InputError(f"{wanted.measure.name} has one value for each. Name its one column.")
    if is_single:
        return _values(wanted, table)[:, None]
    if not (task.cells or task.of):
        other = " Or give counts, or out_of." if wanted.measure.by_category else ""
        raise InputError(
            f"{wanted.measure.name} has the cells {listed(variants)}. Give values a column for "
            f"each, like {{ A = 'column' }}, or name the column that a row is of.{other}"
        )
    found = np.full((len(table), len(variants)), np.nan)
    for name, column in task.cells.items():
        found[:, place_of(name)] = _values(wanted, table, column)
    if task.of:
        parts = [table.required_labels(name) for name in task.of]
        own = table.by_group(parts, lambda row: place_of(joined(parts, row)))
        found[np.arange(len(table)), own] = _values(wanted, table)
    return found


def _variant(name: str) -> str:
    """A quantile may be written as .10 or as 0,1."""
    return " ".join(f"{number(word):g}" if is_number(word) else word for word in name.split())


def _values(wanted: Wanted, table: DataTable, column: str = "") -> Floats:
    task, measure = wanted.task, wanted.measure
    name, unit = column or name_for(task.values), task.unit
    share = measure.possible == (0, 1)
    if measure.unit == "%" and unit in (None, "%"):
        return np.round(100 * table.numbers(name, percentages=True), 10)
    if unit is not None and not (share if unit == "%" else measure.unit == "ms"):
        raise InputError(f"{measure.name} cannot be in {unit}. Leave out the unit.")
    absolute = wanted.fitness.on_measures_scale and not task.relative_to
    if measure.unit == "ms":
        values = times_ms(table, name, unit or table.spec.time_unit)
        if absolute and not np.isnan(values).all():
            with table.in_column(name):
                measure.check_human(values[~np.isnan(values)])
        return values
    values = table.numbers(name, percentages=(unit == "%") if share else None)
    if task.out_of and not measure.names_categories:
        values /= _totals(table, task.out_of)
    if (share and absolute) or task.out_of:
        table.refuse(
            (values < 0) | (values > 1),
            lambda row: (
                f"{name} is {table.text_at(name, row)}, which is no proportion. "
                "For percentages, give the task unit = '%'."
            ),
        )
    signs = any(text_of(each).endswith("%") for each in table.column(name).categories)
    if unit == "%" and not signs and not (values > 0.01).any():
        raise InputError(f"{table.title}: {name} is never above 1, so leave out unit = '%'.")
    return values


def _totals(table: DataTable, out_of: str) -> Floats | float:
    return float(out_of) if out_of.isdecimal() else table.numbers(out_of)


def _counts(wanted: Wanted, table: DataTable) -> Floats:
    """Return [row, category]. ``out_of`` gives the count of the one category not named."""
    task, categories = wanted.task, wanted.categories
    known = {as_spelt(k, categories, "category"): table.numbers(c) for k, c in task.counts.items()}
    if task.out_of:
        total = _totals(table, task.out_of)
        if task.values:
            known = {_category(wanted): (_values(wanted, table) * total).round()}
        rest = total - np.sum(list(known.values()), axis=0)
        others = [each for each in categories if each not in known]
        if not others:
            table.refuse(np.abs(rest) > 0, f"the counts do not sum to {task.out_of}.")
        elif len(others) == 1:
            known[others[0]] = rest
    if set(categories) - set(known):
        raise InputError("Give the counts of every category, or of all but one with out_of.")
    counts = np.column_stack([known[each] for each in categories])
    wrong = ((counts < 0) | (counts != counts.round())).any(axis=1)
    empty = np.isnan(counts).all(axis=1)
    table.refuse(wrong & ~empty, "each count must be a whole number of 0 or more.")
    return np.nan_to_num(counts)
