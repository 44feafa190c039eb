"""Each person's responses in the rows of a likelihood, with their levels in some columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.data.column_names import natural
from chrest_sim.data.entries import Column
from chrest_sim.data.human_data.matching import HumanData
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.tasks.responses import ENTRY, Pooling, ResponseCounts, cells_in
from chrest_sim.tasks.task import Task

MOST_LEVELS = 8  # of a column by which a parameter varies


def counts_in(
    found: HumanData, responses: Sequence[str], task: Task, columns: Sequence[str]
) -> ResponseCounts | None:
    """``responses`` are as the data name them. Return None if the task now has other data."""
    if task.human != found.values:
        return None
    table, cells, poolings = found.table, cells_in(task.layout), {}
    factors = pd.DataFrame({name: _levels(table, name) for name in columns}, range(len(table)))
    people = table.participants if table.spec.participant else table.constant("")
    if task.experiment.is_replay:
        trials, places = table.trials, table.trials["trial"] - 1
        if task.measure.by_category:
            places = places * len(responses) + trials["response"].cat.codes
        numbers = {each.name: n for n, each in enumerate(task.experiment.conditions)}
        conditions = np.asarray(trials["session"].map(numbers), int)
        own = {"person": np.asarray(people), "condition": conditions, "cell": places, "count": 1}
        entries = pd.DataFrame(own)
    else:
        if task.pools:
            poolings = _poolings(task, cells, responses)
            cells = cells.drop_duplicates("value")
            cells = cells.assign(cell=cells.groupby("condition").cumcount())
        parts, first = table.groups(people, *(pd.Categorical(factors[name]) for name in factors))
        assert found.of_rows is not None
        each = (found.of_rows(parts == part) for part in range(len(first)))
        counts = np.array([[own.get(key, 0) for key in task.human] for own in each])
        part, value = np.nonzero(counts)
        entries = cells.iloc[value].reset_index(drop=True)
        entries = entries.assign(person=np.asarray(people)[first[part]], count=counts[part, value])
        factors = factors.iloc[first[part]].reset_index(drop=True)
    return ResponseCounts.of(
        task.experiment, task.measure, entries[ENTRY], factors, cells, poolings, task.blocks
    )


def _levels(table: DataTable, name: str) -> Column:
    labels, spec = table.required_labels(name).remove_unused_categories(), table.spec
    outcomes = filter(None, (spec.response, spec.score, spec.rating))
    if plain(name) in map(plain, outcomes):
        raise InputError(
            f"{name!r} holds the responses that are to be predicted, so no parameter can vary by "
            "it. Leave out by."
        )
    if not 2 <= (count := len(labels.categories)) <= MOST_LEVELS:
        raise InputError(
            f"A parameter can vary by a column with 2 to {MOST_LEVELS} values, but {name!r} has "
            f"{count:,} in the rows that are scored."
        )
    return labels.reorder_categories(sorted(labels.categories, key=natural))


def _poolings(task: Task, cells: pd.DataFrame, responses: Sequence[str]) -> dict[int, Pooling]:
    found = {}
    for index in task.layout.conditions:
        own = cells[cells["condition"] == index]
        values, starts = np.unique(own["value"], return_index=True)
        names = [task.labels[value][1].rpartition(": ")[0] for value in values[:: len(responses)]]
        found[index] = Pooling(names, responses, own["cell"].to_numpy(), starts)
    return found
