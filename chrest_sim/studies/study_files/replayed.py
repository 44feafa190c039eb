"""An experiment that replays each real participant's own trials, in their order."""

from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, as_spelt, look_up, within
from chrest_sim.core.experiment import Condition, Item, Kind, Phase
from chrest_sim.core.stimuli import Design
from chrest_sim.core.types import Bools, Ints
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.designs import Materials, timing
from chrest_sim.studies.study_files.spec import ConditionSpec, ExperimentSpec
from chrest_sim.tasks.data.filters import Where, chosen_rows
from chrest_sim.tasks.data.roles import Rows
from chrest_sim.tasks.data.table import NONE, Column, combinations

PHASE = "trials"
_KINDS: tuple[Kind | None, ...] = (None, "test", "study")


@attrs.frozen(eq=False)
class Replay:
    """The conditions, and where each row of the whole table went.

    ``session`` is its condition's position, ``trial`` counts from 1, and ``right`` is its category.
    """

    conditions: list[Condition]
    dataset: Dataset
    session: Ints
    trial: Ints
    stimuli: Column
    right: Ints
    responds: Bools


def replay_of(spec: ExperimentSpec, dataset: Dataset, catalogue: Rows | None) -> Replay:
    """Make a condition of each person's each fresh start. A ``catalogue`` gives the features."""
    if spec.phases or spec.members or any(c.phases or c.members for c in spec.conditions.values()):
        raise InputError("A replay takes its trials from the table. Leave out phases and members.")
    if not spec.categories:
        raise InputError("List its categories.")
    rows = dataset.rows(spec.categories)
    materials = Materials.of(rows if catalogue is None else catalogue, spec)
    stimulus, right = _stimuli_and_categories(rows, materials)
    kinds = _kinds(spec, dataset)
    rows.table.refuse((kinds == 2) & (right == NONE), lambda _: "a study trial has no category.")
    people, groups = rows.required("participant"), rows.conditions
    starts = [people, *map(rows.table.required_labels, spec.fresh_start)]
    session, first = combinations((each.codes for each in starts), len(rows))
    rows.table.refuse(
        groups.codes != groups.codes[first][session],
        lambda _: (
            "the condition changes within a session. If that is a new problem, name its "
            "column in fresh_start."
        ),
    )
    order = _order(spec, dataset, rows, session, first)
    bounds = np.searchsorted(session[order], np.arange(len(first) + 1))
    trial = np.empty(len(rows), dtype=int)
    trial[order] = np.arange(len(rows)) - bounds[session[order]] + 1

    names, answers = materials.shown.names, [*spec.categories, None]
    item, examples = combinations([stimulus, right, kinds], len(rows))
    items = [
        Item(names[stimulus[row]], answers[right[row]], _KINDS[kinds[row]]) for row in examples
    ]
    own = {as_spelt(name, groups.texts, "condition"): c for name, c in spec.conditions.items()}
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

    def whole(values: Any) -> Any:
        spread = np.zeros(len(dataset.table), dtype=values.dtype)
        spread[dataset.kept] = values
        return spread

    stimuli = Column(whole(stimulus), names)
    return Replay(
        conditions, dataset, whole(session), whole(trial), stimuli, whole(right), whole(kinds != 2)
    )


def _stimuli_and_categories(rows: Rows, materials: Materials) -> tuple[Ints, Ints]:
    catalogue, shown = materials.rows, materials.shown
    if catalogue is rows:
        return shown.codes, rows.right_categories
    known: dict[str, dict[str, int]] = {}
    for row, code in enumerate(shown.codes.tolist()):
        if (
            known.setdefault(catalogue.conditions[row], {}).setdefault(shown.names[code], row)
            != row
        ):
            catalogue.table.refuse_row(row, f"{shown.names[code]!r} is listed twice.")
    names, groups = rows.required("stimulus"), rows.conditions
    codes, first = combinations([names.codes, groups.codes], len(rows))
    found = []
    for row in first:
        with within(rows.table.place(row)):
            group = groups[row] if catalogue.roles.condition else next(iter(known))
            found.append(look_up(names[row], look_up(group, known, "condition"), "stimulus"))
    listed = np.array(found)[codes]
    right = rows.right_categories if rows.roles.category else catalogue.right_categories[listed]
    return shown.codes[listed], right


def _matching(dataset: Dataset, where: Where) -> Bools:
    return chosen_rows(dataset.table, where)[dataset.kept]


def _kinds(spec: ExperimentSpec, dataset: Dataset) -> Ints:
    """Return each trial's position in ``_KINDS``."""
    test, study = (_matching(dataset, w) & bool(w) for w in (spec.test_trials, spec.study_trials))
    dataset.rows().table.refuse(test & study, lambda _: "it is both a test and a study trial.")
    return np.asarray(test + 2 * study)


def _order(spec: ExperimentSpec, dataset: Dataset, rows: Rows, session: Ints, first: Ints) -> Ints:
    """Return the rows by session, then by run, then by the columns in ``order``, then as read."""
    table, keys = rows.table, [session]
    if spec.runs:
        runs = np.array([_matching(dataset, where) for where in spec.runs])
        table.refuse(runs.sum(axis=0) != 1, lambda _: "it must be in exactly one of the runs.")
        keys.append(runs.argmax(axis=0))
    for name in spec.order:
        numbers = table.numbers(name)
        table.refuse(np.isnan(numbers), lambda _: "a column that gives the order is empty.")
        keys.append(np.unique(numbers, return_inverse=True)[1])
    place, earliest = combinations(keys, len(rows))
    table.refuse(
        table.files.codes != table.files.codes[earliest][place],
        lambda row: (
            f"nothing says whether this comes before or after {table.files[earliest[place[row]]]}. "
            "Give the experiment's order or runs."
        ),
    )
    if spec.order:
        resumed = (earliest[place] != np.arange(len(rows))) & (place != np.roll(place, 1))
        table.refuse(
            resumed,
            lambda row: (
                f"it has the same participant and {', '.join(spec.order)} as line "
                f"{table.lines[earliest[place[row]]]}. Add a column to order or to fresh_start."
            ),
        )
    return np.lexsort(keys[::-1])
