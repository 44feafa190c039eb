"""A task's human data, from a table with a row for each trial."""

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import plain
from chrest_sim.core.types import Bools, Ints
from chrest_sim.data.entries import Column
from chrest_sim.data.human_data.blocks import require_planned_length, with_criterion_applied
from chrest_sim.data.human_data.matching import (
    Groups,
    HumanData,
    Wanted,
    groups_of,
    stimuli_of,
)
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.table import NONE, joined
from chrest_sim.data.tidy.trials import as_known
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.sampling import positions


def from_trials(wanted: Wanted, dataset: Dataset) -> HumanData:
    """Pool single trials into the cells of a planned experiment."""
    if dataset.spec.participant:
        require_planned_length(wanted, dataset)
    if "correct" in wanted.measure.reads:
        dataset = _with_answers(wanted, dataset)
    dataset = _scorable(wanted, with_criterion_applied(wanted, dataset))
    if wanted.task.responses:
        raise InputError("responses is for a table of values or counts. Leave it out.")
    return _in_groups(wanted, dataset, groups_of(wanted, dataset))


def _with_answers(wanted: Wanted, dataset: Dataset) -> Dataset:
    """Take the right answers from the experiment, if the table has responses and nothing more."""
    roles, experiment = dataset.spec, wanted.experiment
    if roles.answer or roles.score or not (roles.response and roles.stimulus_columns):
        return dataset
    conditions = wanted.conditions_of(dataset)
    stimuli = stimuli_of(dataset, experiment, conditions)
    codes, first = dataset.groups(conditions, stimuli)
    right = {
        (n, i.stimulus): i.answer for n in np.unique(conditions) for i in wanted.phase(n).items
    }
    answers = [right.get((conditions[row], stimuli[row])) for row in first]
    categories = experiment.conditions[0].design.categories
    return dataset.knowing(answer=as_known(answers, categories)[codes])


def _in_groups(wanted: Wanted, dataset: Dataset, groups: Groups) -> HumanData:
    def of_rows(rows: Bools) -> dict[Cell, float]:
        kept = np.bincount(groups.codes[rows]) > 0
        labels = [groups.labels[each] for each in np.flatnonzero(kept)]
        trials = dataset.known[rows].reset_index(drop=True)
        codes = (kept.cumsum() - 1)[groups.codes[rows]]
        return wanted.by_cell(labels, wanted.measure.observed(trials, codes))

    values = wanted.by_cell(groups.labels, wanted.measure.observed(dataset.known, groups.codes))
    return HumanData(values, dataset, groups.pools, of_rows, groups.codes)


def from_replay(wanted: Wanted, dataset: Dataset) -> HumanData:
    """Pool trials by any columns. Each is predicted by its own place in the replay."""
    task, measure = wanted.task, wanted.measure
    if not measure.averages_trials:
        raise InputError(f"A replay cannot give {measure.name}. Use phases instead.")
    dataset = dataset.keeping(dataset.known["responds"].to_numpy(), "for study only")
    dataset = _scorable(wanted, dataset)
    if task.unanswered == "filled" or (task.filled and "unanswered" in dataset.left_out):
        raise InputError("A replay has no criterion, so it fills in no trial. Use phases instead.")
    known = dataset.known
    numbers = np.arange(known["trial"].max() + 1).astype(str).astype(object)
    trials = list(zip(known["session"].tolist(), numbers[known["trial"]], strict=True))
    by = task.by or ["trial" if wanted.fitness.is_likelihood else "item"]
    if list(map(plain, by)) == ["trial"]:
        values = measure.observed(known, np.arange(len(known)))
        return HumanData(wanted.by_cell(trials, values, sparse=True), dataset)
    groups = _pooled(wanted, dataset, by)
    cells = {number: wanted.cells_of(number) for number in numbers}
    for (condition, group), rows in zip(
        groups.labels, positions(groups.codes.tolist()), strict=True
    ):
        members = [trials[row] for row in rows]
        for place, name in enumerate(wanted.cells_of(group)):
            groups.pools[condition, name] = [(who, cells[trial][place]) for who, trial in members]
    return _in_groups(wanted, dataset, groups)


def blocks_in(dataset: Dataset) -> dict[str, Ints]:
    """Count the blocks of each replayed session in their order, as a table may number them anew."""
    if not dataset.spec.block:
        return {}
    labels, found = pd.factorize(dataset.frame[dataset.spec.block])[0], {}
    trials = dataset.known["trial"].to_numpy()
    for session, members in dataset.known.groupby("session", observed=True).indices.items():
        rows = np.asarray(members)[np.argsort(trials[members])]
        found[str(session)] = own = np.zeros(trials[rows[-1]] + 1, np.int64)
        own[trials[rows]] = np.cumsum(np.diff(labels[rows], prepend=-2) != 0)
    return found


def _scorable(wanted: Wanted, dataset: Dataset) -> Dataset:
    measure = wanted.measure
    if wanted.task.unanswered != "wrong":
        dataset = dataset.reading(["answered"], wanted.categories)
        dataset = dataset.keeping(dataset.known["answered"].to_numpy(), "unanswered")
    elif not measure.scores_unanswered:
        raise InputError(f"{measure.name} cannot count an unanswered trial as wrong.")
    dataset = dataset.reading(measure.reads, wanted.categories)
    return dataset.keeping(~np.isnan(measure.of_trials(dataset.known)), f"without {measure.needs}")


def _pooled(wanted: Wanted, dataset: Dataset, by: list[str]) -> Groups:
    def labels(name: str) -> Column:
        if plain(name) == "item":
            return pd.Categorical(dataset.known["stimulus"])
        if plain(name) == "all":
            return dataset.constant("all")
        own = dataset.spec.block if plain(name) == "block" else None
        return dataset.required_labels(own or name)

    conditions, found = dataset.conditions, list(map(labels, by))
    codes, first = dataset.groups(conditions, *found)
    if list(map(plain, by)) == ["item"] and wanted.measure.names_categories:
        right = dataset.known["answer"].cat.codes
        own = right.groupby([codes, dataset.known["session"].cat.codes]).transform("max")
        dataset.refuse(
            ((own != NONE) & (own != right.groupby(codes).transform("max"))).to_numpy(),
            lambda row: (
                f"{found[0][row]!r} is in another category for other people, so pooling "
                "it would mix items. Pool by another column, or fit each participant."
            ),
        )
    return Groups(codes, [(conditions[row], joined(found, row)) for row in first])
