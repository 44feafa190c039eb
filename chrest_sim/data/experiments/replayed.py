"""An experiment that replays each real participant's own trials, in their order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError, require_distinct, within
from chrest_sim.core.experiment.experiment import Condition, Item, Phase
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.names import as_spelt, look_up
from chrest_sim.core.types import Ints
from chrest_sim.data.experiments import sessions
from chrest_sim.data.experiments.designs import Answers, Materials, timing
from chrest_sim.data.experiments.sessions import trial_order
from chrest_sim.data.spec import ConditionSpec, ExperimentSpec, Where
from chrest_sim.data.spelling import coded
from chrest_sim.data.tidy import columns
from chrest_sim.data.tidy.columns import NONE, combinations
from chrest_sim.data.tidy.datasets import Dataset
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
    table = dataset.table
    materials, stimulus, answers = _trials(spec, dataset, catalogue or dataset)
    right, kinds = answers.codes, sessions.kinds_of(spec, table)
    unfit = (kinds == sessions.STUDY) & (right == NONE)
    columns.refuse(table, unfit, lambda _: "a study trial has no category.")
    people, groups = dataset.participants(), dataset.conditions()
    starts = [people, *(columns.required_labels(table, name) for name in spec.fresh_start)]
    session, first = combinations((each.codes for each in starts), len(table))
    columns.refuse(
        table,
        groups.codes != groups.codes[first][session],
        lambda _: (
            "the condition changes within a session. If that is a new problem, name its "
            "column in fresh_start."
        ),
    )
    order = trial_order(spec, dataset, session, stimulus)
    sessions.require_stated(spec, dataset, order[right[order] != NONE], session, kinds, filters)
    bounds = np.searchsorted(session[order], np.arange(len(first) + 1))
    trial = np.empty(len(table), dtype=int)
    trial[order] = np.arange(len(table)) - bounds[session[order]] + 1

    names, options = materials.shown.names, [*answers.options, None]
    item, examples = combinations([stimulus, right, kinds], len(table))
    items = [
        Item(names[stimulus[row]], options[right[row]], sessions.KINDS[kinds[row]])
        for row in examples
    ]
    own = {as_spelt(name, groups.categories, "condition"): c for name, c in spec.conditions.items()}
    designs: dict[object, Design] = {}
    conditions = []
    for row, (start, stop) in zip(first, pairwise(bounds), strict=True):
        name, stated = " ".join(each[row] for each in starts), own.get(groups[row], ConditionSpec())
        seen = tuple(np.unique(stimulus[order[start:stop]]).tolist())
        if (key := (groups[row], seen)) not in designs:
            prototypes = stated.prototypes or spec.prototypes
            designs[key] = materials.design(seen, spec.categories, prototypes)
        times: dict[str, Any] = timing(stated, spec)
        shown = [items[each] for each in item[order[start:stop]].tolist()]
        phase = Phase(PHASE, shown, shuffled=False, **times)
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
    spec: ExperimentSpec, dataset: Dataset, catalogue: Dataset
) -> tuple[Materials, Ints, Answers]:
    """Return the stimuli, each row's position among them, and each row's right answer."""
    answering = dataset if dataset.spec.category or dataset.spec.associate else catalogue
    if not answering.spec.associate:
        if not spec.categories:
            raise InputError("List its categories, or else name an associate column.")
        answering.spec.named("category")
    answers, materials = Answers.of(answering, spec), Materials.of(catalogue, spec)
    if catalogue is dataset:
        return materials, materials.shown.codes, answers
    listed = _rows_in(materials, dataset)
    if answering is catalogue:
        answers = attrs.evolve(answers, codes=answers.codes[listed])
    return materials, materials.shown.codes[listed], answers


def _rows_in(materials: Materials, dataset: Dataset) -> Ints:
    """Find the catalogue's row for each trial."""
    catalogue, shown, table = materials.dataset, materials.shown, dataset.table
    known: dict[str, dict[str, int]] = {}
    for row, (group, code) in enumerate(zip(catalogue.conditions(), shown.codes, strict=True)):
        if known.setdefault(group, {}).setdefault(shown.names[code], row) != row:
            columns.refuse_row(catalogue.table, row, f"{shown.names[code]!r} is listed twice.")
    names = columns.required_labels(table, dataset.spec.named("stimulus"))
    groups = dataset.conditions()
    codes, first = combinations([names.codes, groups.codes], len(table))
    found = []
    for row in first:
        with within(columns.place(table, row)):
            group = groups[row] if catalogue.spec.condition else next(iter(known))
            found.append(look_up(names[row], look_up(group, known, "condition"), "stimulus"))
    return np.array(found)[codes]
