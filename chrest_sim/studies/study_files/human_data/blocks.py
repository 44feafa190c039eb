"""Finds which block of a planned phase each row is of, however the table numbers them."""

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment, Phase
from chrest_sim.core.names import plain
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.human_data.matching import conditions_of
from chrest_sim.studies.study_files.spec import TaskSpec
from chrest_sim.tasks.data import columns
from chrest_sim.tasks.data.entries import categorised, text_of
from chrest_sim.tasks.data.spelling import label_key, ordinal
from chrest_sim.tasks.measure import Measure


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
