"""Sees that people and a planned experiment are measured over the same trials."""

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import as_spelt, plain, within
from chrest_sim.core.experiment import Experiment
from chrest_sim.core.types import Bools
from chrest_sim.studies.study_files.matching import conditions_of, stimuli_of
from chrest_sim.studies.study_files.spec import TaskSpec
from chrest_sim.tasks.data.roles import Rows
from chrest_sim.tasks.data.table import combinations
from chrest_sim.tasks.measure import Measure, TrialMeasure


def require_planned_length(
    rows: Rows, experiment: Experiment, measure: Measure, task: TaskSpec
) -> None:
    """Refuse real trials that cannot be those of the measure's phase, going by their number."""
    people, conditions = rows.required("participant"), conditions_of(rows, experiment, task)
    codes, first = combinations([conditions, people.codes], len(rows))
    for count, row in zip(np.bincount(codes), first, strict=True):
        phase = experiment.conditions[conditions[row]].phase(measure.phase)
        has = f"participant {people[row]} has {count:,} trials"
        if count > phase.trials:
            rows.table.refuse_row(
                row,
                f"{has}, but the phase {phase.name!r} only {phase.trials:,}. Choose its rows by "
                "the task's where, or give it more blocks.",
            )
        stopped = count + len(phase.items) <= phase.trials
        if stopped and phase.criterion and task.filled:
            rows.table.refuse_row(
                row, f"{has}, so the spared ones are not in the table. Set filled = false."
            )


def before_criterion(rows: Rows, experiment: Experiment, measure: Measure, task: TaskSpec) -> Bools:
    """Mark the trials up to each person's meeting of the criterion, as far as the rows tell."""
    roles, conditions = rows.roles, conditions_of(rows, experiment, task)
    phases = [
        experiment.conditions[each].phase(measure.phase) for each in range(conditions.max() + 1)
    ]
    scorable = roles.correct or (roles.response and roles.category)
    if not (roles.participant and roles.block and scorable and any(p.criterion for p in phases)):
        return np.ones(len(rows), dtype=bool)
    people, _ = combinations([conditions, rows.required("participant").codes], len(rows))
    trials = pd.DataFrame(
        {"who": people, "block": rows.table.numbers(roles.block), "wrong": rows.correct() == 0}
    ).assign(condition=conditions)
    blocks = trials.groupby(["who", "condition", "block"])["wrong"].agg(["any", "size"])
    last, in_a_row = np.full(people.max() + 1, np.inf), np.zeros(people.max() + 1)
    for who, condition, block, wrong, size in blocks.reset_index().to_numpy().tolist():
        phase = phases[condition]
        # A block of which a filter has left a part may have had errors in the rest.
        in_a_row[who] = 0 if wrong or size < len(phase.items) else in_a_row[who] + 1
        if in_a_row[who] == phase.criterion:
            last[who] = min(last[who], block)
    return np.asarray(~(trials["block"] > last[people]))


def narrowed(rows: Rows, experiment: Experiment, measure: Measure, task: TaskSpec) -> Measure:
    """Return the measure without those items and blocks of its phase that the rows lack."""
    if not isinstance(measure, TrialMeasure):
        return measure
    roles, conditions = rows.roles, conditions_of(rows, experiment, task)
    pools_items = measure.by != "item" and roles.stimulus_columns
    stimuli = stimuli_of(rows, experiment, conditions) if pools_items else None
    filtered = [name for name in task.where if plain(name) == plain(roles.block or "block")]
    column = (roles.block or next(iter(filtered), None)) if measure.by != "block" else None
    items: list[tuple[str, str]] = []
    blocks: list[tuple[str, str]] = []
    for index in np.unique(conditions):
        condition, own = experiment.conditions[index], conditions == index
        phase = condition.phase(measure.phase)
        if stimuli:
            seen = {stimuli.texts[code] for code in np.unique(stimuli.codes[own])}
            items += [(condition.name, name) for name in phase.stimuli if name not in seen]
        # Blocks without feedback are all alike. After a criterion, the last may just be empty.
        if column and phase.shows_answers and (filtered or not phase.criterion):
            planned = [str(number) for number in range(1, phase.blocks + 1)]
            with within(f"{rows.table.name}, phase {phase.name!r}"):
                texts = rows.table.rows(own).required_labels(column).texts
                seen = {as_spelt(text.lstrip("0") or text, planned, "block") for text in texts}
            blocks += [(condition.name, name) for name in planned if name not in seen]
    return attrs.evolve(measure, without_items=items, without_blocks=blocks)
