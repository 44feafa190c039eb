"""Sees that people and a planned experiment are measured over the same trials."""

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.names import as_spelt, plain
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.human_data.blocks import block_column
from chrest_sim.studies.study_files.human_data.matching import blocks_of, conditions_of, stimuli_of
from chrest_sim.studies.study_files.spec import TaskSpec
from chrest_sim.tasks.data import columns
from chrest_sim.tasks.measure import Measure, TrialMeasure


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
