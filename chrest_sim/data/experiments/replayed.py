"""An experiment that replays each real participant's own trials, in their order."""

from collections.abc import Sequence
from itertools import pairwise

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.experiment.experiment import Condition, Item, Phase
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Ints
from chrest_sim.data.entries import coded
from chrest_sim.data.experiments import sessions
from chrest_sim.data.experiments.designs import Answers, answers_in, design_of, stimuli_in, timing
from chrest_sim.data.experiments.sessions import trial_order
from chrest_sim.data.spec import ConditionSpec, ExperimentSpec, Where
from chrest_sim.data.tidy.datasets import Dataset
from chrest_sim.data.tidy.stimuli import Shown
from chrest_sim.data.tidy.table import NONE, DataTable, joined
from chrest_sim.data.tidy.trials import as_known

PHASE = "trials"


def replay_of(
    spec: ExperimentSpec, dataset: Dataset, catalogue: Dataset | None, filters: Sequence[Where]
) -> tuple[list[Condition], Dataset]:
    """Make a condition of each person's each fresh start. A ``catalogue`` gives the features.

    ``filters`` are the tasks'. The dataset comes back knowing each row's ``session`` (its
    condition's name), ``trial`` (from 1), ``stimulus``, ``answer`` and whether it ``responds``.
    """
    if spec.phases or spec.members or any(c.phases or c.members for c in spec.conditions.values()):
        raise InputError("A replay takes its trials from the table. Leave out phases and members.")
    shown, stimulus, answers = _trials(spec, dataset, catalogue or dataset)
    right, kinds = answers.codes, sessions.kinds_of(spec, dataset)
    unfit = (kinds == sessions.STUDY) & (right == NONE)
    dataset.refuse(unfit, "a study trial has no category.")
    people, groups = dataset.participants, dataset.conditions
    starts = [people, *(dataset.required_labels(name) for name in spec.fresh_start)]
    session, first = dataset.groups(*starts)
    dataset.refuse(
        groups.codes != groups.codes[first][session],
        "the condition changes within a session. If that is a new problem, name its column in "
        "fresh_start.",
    )
    order = trial_order(spec, dataset, session, stimulus)
    if not (spec.test_trials or spec.feedback):
        taught = order[right[order] != NONE]
        responds = kinds[taught] != sessions.STUDY
        sessions.require_stated(dataset.only(taught), session[taught], responds, filters)
    bounds = np.searchsorted(session[order], np.arange(len(first) + 1))
    trial = np.empty(len(dataset), dtype=int)
    trial[order] = np.arange(len(dataset)) - bounds[session[order]] + 1

    names, options = shown.names, [*answers.options, None]
    item, examples = dataset.groups(stimulus, right, kinds)
    items = [
        Item(names[stimulus[row]], options[right[row]], sessions.KINDS[kinds[row]])
        for row in examples
    ]
    own = {as_spelt(name, groups.categories, "condition"): c for name, c in spec.conditions.items()}
    designs: dict[object, Design] = {}
    conditions = []
    for row, (start, stop) in zip(first, pairwise(bounds), strict=True):
        name, stated = joined(starts, row), own.get(groups[row], ConditionSpec())
        seen = tuple(np.unique(stimulus[order[start:stop]]).tolist())
        if (key := (groups[row], seen)) not in designs:
            designs[key] = design_of(shown, seen, spec.categories, spec, stated)
        trials = [items[each] for each in item[order[start:stop]].tolist()]
        phase = Phase(PHASE, trials, shuffled=False, **timing(stated, spec))
        conditions.append(Condition(name, designs[key], [phase], groups[row], people[row]))
    require_distinct((each.name for each in conditions), "conditions")
    return conditions, dataset.knowing(
        session=coded(session, [each.name for each in conditions]),
        trial=trial,
        stimulus=pd.Categorical(names)[stimulus],
        answer=as_known(options, spec.categories)[right],
        responds=kinds != sessions.STUDY,
    )


def _trials(
    spec: ExperimentSpec, table: DataTable, catalogue: DataTable
) -> tuple[Shown, Ints, Answers]:
    """Return the stimuli, each row's position among them, and each row's right answer."""
    answering = table if table.spec.answer else catalogue
    if not answering.spec.associate:
        if not spec.categories:
            raise InputError("List its categories, or else name an associate column.")
        answering.spec.named("category")
    answers, shown = answers_in(answering, spec.categories), stimuli_in(catalogue, spec)
    if catalogue is table:
        return shown, shown.codes, answers
    listed = _rows_in(shown, table)
    if answering is catalogue:
        answers = attrs.evolve(answers, codes=answers.codes[listed])
    return shown, shown.codes[listed], answers


def _rows_in(shown: Shown, table: DataTable) -> Ints:
    """Find the catalogue's row for each trial."""
    catalogue, known = shown.table, dict[str, dict[str, int]]()
    for row, (group, code) in enumerate(zip(catalogue.conditions, shown.codes, strict=True)):
        if known.setdefault(group, {}).setdefault(shown.names[code], row) != row:
            catalogue.refuse_row(row, f"{shown.names[code]!r} is listed twice.")
    names, groups = table.required_labels(table.spec.named("stimulus")), table.conditions

    def listed(row: int) -> int:
        group = str(groups[row]) if catalogue.spec.condition else next(iter(known))
        return look_up(str(names[row]), look_up(group, known, "condition"), "stimulus")

    codes, found = table.by_group([names, groups], listed)
    return np.take(found, codes)
