"""A task's human data, from a table with a row for each trial."""

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.names import as_spelt, plain
from chrest_sim.core.types import Bools, Ints
from chrest_sim.data.human_data.matching import (
    Groups,
    HumanData,
    Wanted,
    block_column,
    blocks_of,
    conditions_of,
    groups_of,
    stimuli_of,
    with_answers,
)
from chrest_sim.data.spec import TaskSpec
from chrest_sim.data.spelling import Column, label_key
from chrest_sim.data.tidy import columns
from chrest_sim.data.tidy.columns import NONE, combinations
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.trials import score_meanings
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.measure import Measure, TrialMeasure


def from_trials(wanted: Wanted, dataset: Dataset) -> HumanData:
    """Pool single trials into the cells of a planned experiment."""
    about = wanted.experiment, wanted.measure, wanted.task
    if dataset.spec.participant:
        require_planned_length(dataset, *about)
    if "correct" in wanted.measure.reads:
        dataset = with_answers(dataset, *about)
    dataset = _scorable(wanted, with_spared_settled(dataset, *about))
    if wanted.task.responses:
        raise InputError("responses is for a table of values or counts. Leave it out.")
    return _in_groups(wanted, dataset, *groups_of(wanted, dataset))


def _in_groups(
    wanted: Wanted, dataset: Dataset, groups: Groups, pools: dict[Cell, list[Cell]]
) -> HumanData:
    def of_rows(rows: Bools) -> dict[Cell, float]:
        kept = np.bincount(groups.codes[rows]) > 0
        labels = [groups.labels[each] for each in np.flatnonzero(kept)]
        trials = dataset.known[rows].reset_index(drop=True)
        codes = (kept.cumsum() - 1)[groups.codes[rows]]
        return wanted.by_cell(labels, wanted.measure.observed(trials, codes))

    values = wanted.by_cell(groups.labels, wanted.measure.observed(dataset.known, groups.codes))
    return HumanData(values, dataset, pools, of_rows, groups.codes)


def from_replay(wanted: Wanted, dataset: Dataset) -> HumanData:
    """Pool trials by any columns. Each is predicted by its own place in the replay."""
    task, measure = wanted.task, wanted.measure
    if not measure.averages_trials:
        raise InputError(f"A replay cannot give {measure.name}. Use phases instead.")
    dataset = _scorable(
        wanted, dataset.keeping(dataset.known["responds"].to_numpy(), "for study only")
    )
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
    members: list[list[tuple[str, str]]] = [[] for _ in groups.labels]
    for code, trial in zip(groups.codes.tolist(), trials, strict=True):
        members[code].append(trial)
    cells = {number: wanted.cells_of(number) for number in numbers}
    pools: dict[Cell, list[Cell]] = {
        (group, name): [(session, cells[trial][place]) for session, trial in each]
        for (group, label), each in zip(groups.labels, members, strict=True)
        for place, name in enumerate(wanted.cells_of(label))
    }
    return _in_groups(wanted, dataset, groups, pools)


def blocks_in(dataset: Dataset) -> dict[str, Ints]:
    """Count the blocks of each replayed session in their order, as a table may number them anew."""
    if not dataset.spec.block:
        return {}
    labels, found = pd.factorize(dataset.table[dataset.spec.block])[0], {}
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
    table, conditions = dataset.table, dataset.conditions()

    def labels(name: str) -> Column:
        if plain(name) == "item":
            return pd.Categorical(dataset.known["stimulus"])
        if plain(name) == "all":
            return columns.constant("all", len(table))
        own = dataset.spec.block if plain(name) == "block" else None
        return columns.required_labels(table, own or name)

    found = list(map(labels, by))
    codes, first = combinations([each.codes for each in (conditions, *found)], len(table))
    if list(map(plain, by)) == ["item"] and wanted.measure.names_categories:
        right = dataset.known["answer"].cat.codes
        own = right.groupby([codes, dataset.known["session"].cat.codes]).transform("max")
        columns.refuse(
            table,
            ((own != NONE) & (own != right.groupby(codes).transform("max"))).to_numpy(),
            lambda row: (
                f"{found[0][row]!r} is in another category for other people, so pooling "
                "it would mix items. Pool by another column, or fit each participant."
            ),
        )
    return Groups(
        codes, [(conditions[row], " ".join(each[row] for each in found)) for row in first]
    )


def with_spared_settled(
    dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec
) -> Dataset:
    """Leave the spared trials out or, if they are ``filled``, make the blank ones right."""
    roles, conditions = dataset.spec, conditions_of(dataset, experiment, task)
    phases = {n: experiment.conditions[n].phase(measure.phase) for n in np.unique(conditions)}
    stops = any(phase.criterion for phase in phases.values())
    teaches = any(phase.shows_answers for phase in phases.values())
    knows = roles.category or roles.associate or "answer" in dataset.known
    if not (roles.score or (roles.response and knows)):
        return dataset
    if not (stops or (measure.depends_on_filling and teaches and task.filled is not False)):
        return dataset
    dataset = dataset.reading(["answered", "correct"], experiment.conditions[0].design.categories)
    known = dataset.known
    blank = (~known["answered"] | (known["correct"].isna() & (roles.response is None))).to_numpy()
    if roles.participant is None:
        if task.filled and blank.any() and task.unanswered is None:
            raise InputError(
                "To tell the filled-in trials from the unanswered, name the participant column."
            )
        return dataset
    if not (stops or blank.any()):
        return dataset
    trials = pd.DataFrame(
        {
            "who": columns.combinations([conditions, dataset.participants().codes], len(dataset))[
                0
            ],
            "block": columns.ordinals(dataset.table, roles.block) if roles.block else np.nan,
            "size": pd.Series(conditions).map({n: len(each.items) for n, each in phases.items()}),
            "criterion": pd.Series(conditions).map(
                {n: p.criterion or 0 for n, p in phases.items()}
            ),
            "wrong": (known["correct"] == 0) | blank,
            "blank": blank,
            "logged_right": _logged_right(dataset),
        }
    )
    last, spared = _blank_to_the_end(trials), _after_criterion(trials)
    earned = last["met"] | last["logged_right"] | (task.unanswered == "filled")
    lasting = last["count"] >= trials["size"]
    if not stops and task.filled is None and task.unanswered != "filled":
        if task.unanswered is None:
            cause = (
                "there is no response from here on. If these trials were spared, and count as "
                "right, give filled = true, and if not, filled = false."
            )
            columns.refuse(dataset.table, (earned & lasting).to_numpy(), lambda _: cause)
        return dataset
    spared |= (earned & (last["count"] > 0)).to_numpy()
    if task.filled is False or (task.filled is None and stops):
        return dataset.keeping(~spared, "after the criterion")
    if task.unanswered is None:
        cause = (
            "there is no response from here on, though the criterion was not met. If these trials "
            'were spared, give unanswered = "filled", and if not, "left out" or "wrong".'
        )
        columns.refuse(dataset.table, lasting.to_numpy() & ~spared, lambda _: cause)
    right = spared & (blank | known["correct"].isna())
    return dataset.knowing(
        answered=known["answered"] | right, correct=known["correct"].mask(right, 1)
    )


def _logged_right(dataset: Dataset) -> Bools:
    if dataset.spec.score is None:
        return np.zeros(len(dataset), dtype=bool)
    meanings, scores = (
        score_meanings(dataset.spec),
        columns.column(dataset.table, dataset.spec.score),
    )
    return columns.holding(scores, lambda text: meanings.get(label_key(text)) == 1)


def _after_criterion(trials: pd.DataFrame) -> Bools:
    """Mark the blocks after each person met the criterion."""
    keys = ["who", "block", "size", "criterion"]
    blocks = trials[trials["criterion"] > 0].groupby(keys)["wrong"].agg(["any", "count"])
    people = trials["who"].max() + 1
    last, in_a_row = np.full(people, np.inf), np.zeros(people)
    for who, block, size, criterion, wrong, count in blocks.reset_index().itertuples(index=False):
        # A block of which a filter has left a part may have had errors in the rest.
        in_a_row[who] = 0 if wrong or count < size else in_a_row[who] + 1
        if in_a_row[who] == criterion:
            last[who] = min(last[who], block)
    return np.asarray(trials["block"] > last[trials["who"]]).copy()


def _blank_to_the_end(trials: pd.DataFrame) -> pd.DataFrame:
    """Describe each person's last rows, if they are blank, beside each of those rows.

    A criterion may have been met in the middle of a block, so here it is counted in trials.
    """
    back = trials.sort_values(["who", "block"], kind="stable")[::-1]
    who = back["who"]
    ending = back["blank"].groupby(who).cummin()
    faultless = (ending | ~back["wrong"]).groupby(who).cummin() & ~ending
    needed = back["size"] * back["criterion"].clip(lower=1)
    found = {
        "count": ending.groupby(who).transform("sum") * ending,
        "met": ending & (faultless.groupby(who).transform("sum") >= needed),
        "logged_right": ending & (back["logged_right"] | ~ending).groupby(who).transform("all"),
    }
    return pd.DataFrame(found).sort_index()


def require_planned_length(
    dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec
) -> None:
    """Refuse real trials that cannot be those of the measure's phase, going by their number."""
    people, conditions = dataset.participants(), conditions_of(dataset, experiment, task)
    codes, first = columns.combinations([conditions, people.codes], len(dataset))
    for count, row in zip(np.bincount(codes), first, strict=True):
        phase = experiment.conditions[conditions[row]].phase(measure.phase)
        has = f"participant {people[row]} has {count:,} trials"
        if count > phase.trials:
            raise InputError(
                f"{columns.place(dataset.table, row)}: {has}, but the phase {phase.name!r} only "
                f"{phase.trials:,}. Choose its rows by the task's where, or give it more blocks."
            )
        if count + len(phase.items) <= phase.trials and phase.criterion and task.filled:
            raise InputError(
                f"{columns.place(dataset.table, row)}: {has}, so the spared ones are not in the "
                "table. Set filled = false."
            )


def narrowed(dataset: Dataset, experiment: Experiment, measure: Measure, task: TaskSpec) -> Measure:
    """Return the measure without those items and blocks of its phase that the rows lack."""
    if not isinstance(measure, TrialMeasure):
        return measure
    roles, conditions = dataset.spec, conditions_of(dataset, experiment, task)
    pools_items = measure.by != "item" and roles.stimulus_columns
    stimuli = stimuli_of(dataset, experiment, conditions) if pools_items else None
    filtered = plain(roles.block or "block") in map(plain, task.where)
    column = block_column(dataset, task) if measure.by != "block" else None
    items: list[tuple[str, str]] = []
    blocks: list[tuple[str, str]] = []
    for index in np.unique(conditions):
        condition, own = experiment.conditions[index], conditions == index
        phase = condition.phase(measure.phase)
        if stimuli is not None:
            seen = set(stimuli[own].unique())
            items += [(condition.name, name) for name in phase.stimuli if name not in seen]
        # Blocks without feedback are all alike. After a criterion, the last may just be empty.
        if column and phase.shows_answers and (filtered or not phase.criterion):
            planned = [str(number) for number in range(1, phase.blocks + 1)]
            texts = blocks_of(dataset.keeping(own, "of other conditions"), column).categories
            with within(f"{columns.title(dataset.table)}, phase {phase.name!r}"):
                seen = {as_spelt(text, planned, "block") for text in texts}
            blocks += [(condition.name, name) for name in planned if name not in seen]
    return attrs.evolve(measure, without_items=items, without_blocks=blocks)
