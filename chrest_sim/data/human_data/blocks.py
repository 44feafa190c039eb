"""Lines up people's blocks with those of a planned phase, which a criterion may cut short."""

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.experiment import Phase
from chrest_sim.core.names import as_spelt, counted, plain
from chrest_sim.core.types import Bools, Ints
from chrest_sim.data.entries import categorised, holding, text_of
from chrest_sim.data.human_data.matching import Wanted, blocks_of, stimuli_of
from chrest_sim.data.spec import TaskSpec
from chrest_sim.data.spelling import label_key, ordinal
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.data.tidy.trials import score_meanings
from chrest_sim.tasks.measure import Measure, TrialMeasure


def _block_column(table: DataTable, task: TaskSpec) -> str | None:
    return table.spec.block or next((n for n in task.where if plain(n) == "block"), None)


def with_blocks(wanted: Wanted, dataset: Dataset) -> Dataset:
    """Find where the count of blocks starts. A wide table's trials are counted off in blocks."""
    everywhere = (phase for each in wanted.experiment.conditions for phase in each.phases)
    phases = [phase for phase in everywhere if phase.name == wanted.measure.phase]
    name = _block_column(dataset, wanted.task)
    if name is None and dataset.spread and "trial" in dataset.names:
        return _counted_off(wanted, dataset)
    if name is None or dataset.spec.first_block is not None:
        return dataset
    if not (wanted.by == "block" or any(each.shows_answers for each in phases)):
        return dataset
    if 0 not in (ordinal(label_key(text_of(each))) for each in dataset.column(name).categories):
        return dataset
    return dataset.with_roles(first_block=_first(dataset, name, phases, wanted.task))


def _first(dataset: Dataset, name: str, phases: list[Phase], task: TaskSpec) -> int:
    """The table has a block 0, which may be the first, or a practice that came before it."""
    used = dataset.filtered(task.where, "task").ordinals(name)
    low, high, planned = np.nanmin(used), np.nanmax(used), max(each.blocks for each in phases)
    chosen = plain(name) in map(plain, (*task.where, *dataset.spec.where))
    if low == 0 and high < planned:
        return 0
    if low > 0 and (high >= planned or not chosen):
        return 1
    cure = "leave it out by where" if low == 0 else "first_block = 1"
    raise InputError(
        f"{dataset.title}: {name} has a 0, and the task has {low:g} to {high:g} of a phase of "
        f"{planned}. If 0 is the phase's first, give the table first_block = 0, and if not, {cure}."
    )


def _counted_off(wanted: Wanted, dataset: Dataset) -> Dataset:
    if "block" in map(plain, dataset.names) or dataset.spec.stimulus in dataset.spread:
        return dataset
    trials = dataset.ordinals("trial")
    sizes = [len(wanted.phase(n).items) for n in range(len(wanted.experiment.conditions))]
    first = dataset.filtered(wanted.task.where, "task").ordinals("trial").min()
    if first > 1:  # These may be later blocks, or a later phase.
        return dataset
    blocks = (trials - first) // np.take(sizes, wanted.conditions_of(dataset)) + 1
    return dataset.with_column("block", categorised(blocks)).with_roles(block="block")


def require_planned_length(wanted: Wanted, table: DataTable) -> None:
    """Refuse real trials that cannot be those of the measure's phase, going by their number."""
    people, conditions = table.participants, wanted.conditions_of(table)
    codes, first = table.groups(conditions, people)
    for count, row in zip(np.bincount(codes), first, strict=True):
        phase = wanted.phase(conditions[row])
        has = f"{table.place(row)}: participant {people[row]} has {counted(count, 'trial')}"
        if count > phase.trials:
            raise InputError(
                f"{has}, but the phase {phase.name!r} only {phase.trials:,}. Choose its rows by "
                "the task's where, or give it more blocks."
            )
        if count + len(phase.items) <= phase.trials and phase.criterion and wanted.task.filled:
            raise InputError(
                f"{has}, so those after the criterion are not in the table. Set filled = false."
            )


def narrowed(wanted: Wanted, table: DataTable) -> Measure:
    """Return the measure without those items and blocks of its phase that the rows lack."""
    measure, task, roles = wanted.measure, wanted.task, table.spec
    if not isinstance(measure, TrialMeasure):
        return measure
    conditions = wanted.conditions_of(table)
    pools_items = measure.by != "item" and roles.stimulus_columns
    stimuli = stimuli_of(table, wanted.experiment, conditions) if pools_items else None
    filtered = plain(roles.block or "block") in map(plain, task.where)
    column = _block_column(table, task) if measure.by != "block" else None
    items, blocks = [], []
    for index in np.unique(conditions):
        condition, phase = wanted.experiment.conditions[index].name, wanted.phase(index)
        if stimuli is not None:
            seen = set(stimuli[conditions == index].unique())
            items += [(condition, name) for name in phase.stimuli if name not in seen]
        # Blocks without feedback are all alike. After a criterion, the last may just be empty.
        if column and phase.shows_answers and (filtered or not phase.criterion):
            planned = [str(number) for number in range(1, phase.blocks + 1)]
            texts = blocks_of(table.only(conditions == index), column).categories
            with within(f"{table.title}, phase {phase.name!r}"):
                seen = {as_spelt(text, planned, "block") for text in texts}
            blocks += [(condition, name) for name in planned if name not in seen]
    return attrs.evolve(measure, without_items=items, without_blocks=blocks)


def with_criterion_applied(wanted: Wanted, dataset: Dataset) -> Dataset:
    """Leave out the trials after the criterion or, if ``filled``, make the blank ones right."""
    task, roles, conditions = wanted.task, dataset.spec, wanted.conditions_of(dataset)
    used, condition = np.unique(conditions, return_inverse=True)
    phases = list(map(wanted.phase, used))
    stops, teaches = any(p.criterion for p in phases), any(p.shows_answers for p in phases)
    if not (roles.score or (roles.response and (roles.answer or "answer" in dataset.known))):
        return dataset
    if not (stops or (wanted.measure.depends_on_filling and teaches and task.filled is not False)):
        return dataset
    categories = wanted.experiment.conditions[0].design.categories
    dataset = dataset.reading(["answered", "correct"], categories)
    answered, correct = dataset.known["answered"], dataset.known["correct"]
    blank = (~answered | (correct.isna() & (roles.response is None))).to_numpy()
    if roles.participant is None:
        if task.filled and blank.any() and task.unanswered is None:
            raise InputError(
                "To tell the filled-in trials from the unanswered, name the participant column."
            )
        return dataset
    if not (stops or blank.any()):
        return dataset
    trials = pd.DataFrame({"blank": blank, "wrong": (correct == 0) | blank}).assign(
        who=dataset.groups_by_person(conditions)[0],
        block=dataset.ordinals(roles.block) if roles.block else np.nan,
        size=np.take([len(each.items) for each in phases], condition),
        criterion=np.take([each.criterion or 0 for each in phases], condition),
        logged_right=_logged_right(dataset),
    )
    blanks, explained = _blank_to_the_end(trials)
    explained |= task.unanswered == "filled"
    lasting = blanks >= trials["size"].to_numpy()
    if not stops and task.filled is None and task.unanswered != "filled":
        if task.unanswered is None:
            dataset.refuse(
                explained & lasting,
                "there is no response from here on. If these trials came after a criterion, and "
                "count as right, give filled = true, and if not, filled = false.",
            )
        return dataset
    after = _after_criterion(trials) | (explained & (blanks > 0))
    if task.filled is False or (task.filled is None and stops):
        return dataset.keeping(~after, "after the criterion")
    if task.unanswered is None:
        dataset.refuse(
            lasting & ~after,
            "there is no response from here on, though the criterion was not met. If these trials "
            'count as right, give unanswered = "filled", and if not, "left out" or "wrong".',
        )
    right = after & (blank | correct.isna())
    return dataset.knowing(answered=answered | right, correct=correct.mask(right, 1))


def _logged_right(table: DataTable) -> Bools:
    if table.spec.score is None:
        return np.zeros(len(table), dtype=bool)
    meanings = score_meanings(table.spec)
    return holding(table.column(table.spec.score), lambda text: meanings.get(label_key(text)) == 1)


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
    return np.asarray(trials["block"] > last[trials["who"]])


def _blank_to_the_end(trials: pd.DataFrame) -> tuple[Ints, Bools]:
    """Return, beside each person's last blank rows, their number and whether they are explained.

    They are if all are logged as right, or follow the criterion. That may have been met in the
    middle of a block, so here it is counted in trials.
    """
    back = trials.sort_values(["who", "block"], kind="stable")[::-1]
    who = back["who"]
    ending = back["blank"].groupby(who).cummin()
    faultless = (ending | ~back["wrong"]).groupby(who).cummin() & ~ending
    met = faultless.groupby(who).transform("sum") >= back["size"] * back["criterion"].clip(lower=1)
    logged = (back["logged_right"] | ~ending).groupby(who).transform("all")
    count = ending.groupby(who).transform("sum").where(ending, 0)
    return np.array(count.sort_index()), np.array((ending & (met | logged)).sort_index())
