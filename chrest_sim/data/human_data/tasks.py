"""Makes a task of what a study file says, and finds its sample by a jackknife of its rows."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.names import as_spelt, look_up, plain
from chrest_sim.core.types import Ints
from chrest_sim.data.entries import holding
from chrest_sim.data.human_data.by_person import counts_in
from chrest_sim.data.human_data.item_values import from_items, with_a_row_for_each_value
from chrest_sim.data.human_data.matching import (
    HumanData,
    Wanted,
    names_columns,
    narrowed,
    with_blocks,
)
from chrest_sim.data.human_data.single_trials import blocks_in, from_replay, from_trials
from chrest_sim.data.spec import TaskSpec, stated_in
from chrest_sim.data.spelling import label_text
from chrest_sim.data.tidy.filters import filtered
from chrest_sim.data.tidy.table import DataTable
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.fitness import Mean, built_in_fitnesses
from chrest_sim.tasks.measure import GROUPINGS, Measure
from chrest_sim.tasks.measures import built_in_measures
from chrest_sim.tasks.sampling import Sample, Unit, positions
from chrest_sim.tasks.task import Task

# The jackknife leaves out one part at a time. The first and last of these are for each condition.
MOST_PARTS, MOST_PARTS_IN_ALL, FEWEST_PARTS = 50, 200, 4
Subset = Collection[str] | None
"""The names of some participants, or None for everyone."""
Built = tuple[Experiment, DataTable | None]
"""An experiment, and any rows that it was made of."""


def name_of(spec: TaskSpec) -> str:
    fitness = as_spelt(spec.fitness, built_in_fitnesses(), "fitness")
    return spec.name or f"{fitness}-{as_spelt(spec.measure, built_in_measures(), 'measure')}"


def task_of(
    spec: TaskSpec, built: Built, read: Callable[[], DataTable], who: Subset, **cited: Any
) -> tuple[Task, DataTable | None]:
    """Return the task of the participants ``who``, and the rows that it scores.

    ``read`` is called only if it needs rows. ``cited`` are its references and sources.
    """
    experiment, stimuli = built
    fitness = _built(look_up(spec.fitness, built_in_fitnesses(), "fitness"), spec, "margin")
    from_table = fitness.needs_data and not spec.order
    _refuse_idle_keys(spec, from_table=from_table)
    replay = experiment.is_replay
    if replay and (spec.values or spec.counts):
        raise InputError("A replay is fitted to its own trials. Leave out values and counts.")
    table = with_a_row_for_each_value(read(), spec, experiment) if from_table else None
    measure = _measure(spec, experiment, table, replay=replay)
    make = partial(Task, name_of(spec), experiment, fitness=fitness, assumed=spec.assumed, **cited)
    if table is None:
        ranks = _ranks(spec, experiment) if spec.order else None
        if spec.order and fitness.on_measures_scale:
            raise InputError("An order needs fitness = 'ordinal'.")
        source, reference = spec.source or "", _reference(spec.relative_to, ranks or {})
        return make(measure=measure, human=ranks, source=source, relative_to=reference), None
    wanted = Wanted(spec, experiment, measure, fitness, stimuli)
    found = _collected(wanted, table, who)
    scored, lengths = found.table, {each.name: each.trials for each in experiment.conditions}
    is_stated = spec.participants is not None or spec.assumed
    task = make(
        measure=measure.with_trials(scored.trials, lengths) if replay else narrowed(wanted, scored),
        human=found.values,
        source=spec.source or scored.spec.source,
        pools=found.pools,
        relative_to=_reference(spec.relative_to, found.values),
        account=scored.account(),
        blocks=blocks_in(scored) if replay else {},
        sampler=partial(_sample_in, found),
        counter=partial(counts_in, found, wanted.categories),
        participants=spec.participants if is_stated else _people_per_condition(scored),
    )
    return task, scored


def blank_task_of(spec: TaskSpec | None, experiment: Experiment) -> Task:
    """Return a task whose data are yet to be collected."""
    last = [phase.name for phase in experiment.conditions[0].phases if phase.takes_responses][-1:]
    spec = spec or TaskSpec(measure="choices", fitness="log-likelihood", phase="".join(last))
    fitness = look_up(spec.fitness, built_in_fitnesses(), "fitness")()
    measure = _measure(attrs.evolve(spec, by=spec.by or ["item"]), experiment, None, replay=False)
    if measure.possible != (0, 1) or fitness.power is None:
        return Task(spec.name or measure.name, experiment, measure, None, Mean())
    return Task.blank(name_of(spec), experiment, measure, fitness)


def _people_per_condition(table: DataTable) -> int | None:
    if not table.spec.participant:
        return None
    conditions = table.conditions
    return round(table.distinct(conditions, table.participants) / table.distinct(conditions))


def _refuse_idle_keys(spec: TaskSpec, *, from_table: bool) -> None:
    """A key that changes nothing would leave its writer believing that it had."""
    of_items = ["values", "counts", "unit", "out_of", "match", "of", "responses"]
    idle, why = ["unanswered"], "its table has no single trials"
    if not from_table:
        idle = ["table", "where", "participants", *idle, *of_items]
        idle += [] if spec.order else ["condition"]
        why = "it reads no table"
    elif not (spec.values or spec.counts):
        idle, why = of_items, "it names no values or counts"
    elif spec.counts:
        idle, why = [*idle, "values", "unit"], "it reads counts"
    stated = stated_in(spec)
    for key in idle:
        if key in stated and (key, stated[key]) != ("unanswered", "left out"):
            raise InputError(f"Leave out {key}, which does nothing here: {why}.")


def _collected(wanted: Wanted, table: DataTable, people: Subset) -> HumanData:
    spec, replay = wanted.task, wanted.experiment.is_replay
    if not replay:
        table = with_blocks(wanted, table)
    table = filtered(table, spec.where, "task").well_formed()
    if people is not None:
        theirs = holding(table.participants, people.__contains__)
        table = table.keeping(theirs, "of other participants")
    if spec.condition is not None and table.spec.condition is not None:
        column = table.conditions
        name = as_spelt(label_text(spec.condition), column.categories, "condition")
        table = table.keeping(holding(column, name.__eq__), "of other conditions")
    if spec.values or spec.counts:
        return from_items(wanted, table)
    return from_replay(wanted, table) if replay else from_trials(wanted, table)


def _built(kind: type, spec: TaskSpec, *keys: str, **settings: Any) -> Any:
    """Make a measure or a fitness with those of its settings that the study gives."""
    settings |= {key: getattr(spec, key) for key in keys if getattr(spec, key) is not None}
    fields = attrs.fields_dict(kind)
    for key in settings.keys() - fields.keys():
        raise InputError(f"{vars(kind)['name']} takes no {key}. Leave that out.")
    for key, field in fields.items():
        if field.default is attrs.NOTHING and key not in settings:
            raise InputError(f"{vars(kind)['name']} needs a {key}. Give it one.")
    return kind(**settings)


def _measure(
    spec: TaskSpec, experiment: Experiment, table: DataTable | None, *, replay: bool
) -> Measure:
    kind = look_up(spec.measure, built_in_measures(), "measure")
    condition = experiment.conditions[0]
    phases = [phase.name for phase in condition.phases if phase.takes_responses]
    if spec.phase is None and len(phases) != 1:
        raise InputError(f"Say in which phase it is measured: {', '.join(phases)}.")
    everywhere = [phase.name for each in experiment.conditions for phase in each.phases]
    settings: dict[str, Any] = {"phase": as_spelt(spec.phase or phases[0], everywhere, "phase")}
    if spec.category is not None and not (kind.by_category and spec.out_of):
        settings["category"] = as_spelt(spec.category, condition.design.categories, "category")
    if spec.by or "by" in attrs.fields_dict(kind):
        settings["by"] = "trial" if replay else _grouping(spec, experiment, table)
    measure: Measure = _built(kind, spec, "filled", "quantity", "split", "quantiles", **settings)
    stops = condition.phase(measure.phase).criterion
    if stops and table and spec.filled is None and measure.depends_on_filling:
        raise InputError(
            "Its phase has a criterion. Say whether the data count the trials after it as right "
            "answers: filled = true, or false."
        )
    return measure


def _grouping(spec: TaskSpec, experiment: Experiment, table: DataTable | None) -> str:
    """Unless the study says, go by what the data distinguish."""
    if table is not None and names_columns(spec.by):
        return "item"
    if spec.by:
        return as_spelt(" ".join(spec.by), [each for each in GROUPINGS if each != "trial"], "by")
    if table is None:
        return "item" if spec.order and not _orders_conditions(spec, experiment) else "all"
    roles = table.spec
    if "trial" in table.spread and not roles.stimulus_columns:
        return "block"
    if roles.stimulus_columns or spec.match or not (roles.block or roles.condition):
        return "item"
    return "block" if roles.block else "all"


def _orders_conditions(spec: TaskSpec, experiment: Experiment) -> bool:
    return len(experiment.conditions) > 1 and spec.condition is None


def _ranks(spec: TaskSpec, experiment: Experiment) -> dict[Cell, float]:
    """Rank conditions or, within one, its cells."""
    ranks, across = dict[Cell, float](), _orders_conditions(spec, experiment)
    for rank, names in enumerate(spec.order, start=1):
        for name in names:
            index = experiment.condition_index(name if across else spec.condition)
            condition = experiment.conditions[index]
            if ranks.setdefault((condition.name, "all" if across else name), rank) != rank:
                raise InputError(f"{name!r} is in the order twice.")
    return ranks


def _reference(name: str | None, human: dict[Cell, float]) -> Cell | None:
    """Find a value by its cell or by its condition, whichever names just one."""
    if name is None:
        return None
    found = [key for key in human if plain(name) in map(plain, (*key, " ".join(key)))]
    if len(found) != 1:
        raise InputError(f"relative_to = {name!r} names {len(found)} values. It must name one.")
    return found[0]


def _sample_in(found: HumanData, task: Task) -> Sample | None:
    """Return None if the rows tell nothing of it, or if the task has been given other data."""
    table, of_rows, are_sums = found.table, found.of_rows, task.fitness.is_likelihood
    if task.human != found.values or of_rows is None:
        return None

    def jackknifed(unit: Unit, count: int, parts: Ints, strata: Ints) -> Sample:
        absent = dict.fromkeys(task.human, 0.0) if are_sums else task.human
        rests = (of_rows(parts != part) for part in range(len(strata)))
        without = np.array([[rest.get(k, absent[k]) for k in absent] for rest in rests], float)
        if (reference := task.layout.reference) is not None:
            without *= 100 / np.maximum(without[:, [reference]], 1e-12)
        return Sample.of_parts(unit, count, without, strata, are_sums=are_sums)

    if table.spec.participant:
        person, first = table.groups(table.participants)
        conditions = positions(list(table.conditions[first]))
        if min(map(len, conditions)) > 1:
            parts, strata = _dealt(conditions)
            return jackknifed("people", len(first), parts[person], strata)
    if are_sums:
        return None
    if found.responses:
        return task.sample_of_responses(np.array([found.responses[key] for key in task.human]))
    groups = found.groups
    if groups is None or not task.measure.averages_trials or np.median(np.bincount(groups)) < 2:
        return None
    order = np.lexsort((np.random.default_rng(0).random(len(table)), groups))
    count = min(MOST_PARTS, len(table))
    return jackknifed("responses", len(table), np.argsort(order) % count, np.zeros(count, int))


def _dealt(conditions: list[list[int]]) -> tuple[Ints, Ints]:
    """Return each person's part, and each part's condition."""
    most = min(max(MOST_PARTS_IN_ALL // len(conditions), FEWEST_PARTS), MOST_PARTS)
    parts, strata = np.zeros(sum(map(len, conditions)), int), list[int]()
    for number, people in enumerate(conditions):
        parts[people] = len(strata) + np.random.default_rng(0).permutation(len(people)) % most
        strata += [number] * min(len(people), most)
    return parts, np.array(strata)
