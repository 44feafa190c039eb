"""A task's human data, from a table with a row for each trial."""

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.names import counted, plain
from chrest_sim.core.types import Bools, Ints
from chrest_sim.data.entries import Column
from chrest_sim.data.human_data.matching import Groups, HumanData, Wanted, groups_of, stimuli_of
from chrest_sim.data.tidy.table import NONE, DataTable, joined
from chrest_sim.data.tidy.trials import as_known, as_scores, tidied
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.sampling import positions


def from_trials(wanted: Wanted, table: DataTable) -> HumanData:
    """Pool single trials into the cells of a planned experiment."""
    if table.spec.participant:
        _require_planned_length(wanted, table)
    if "correct" in wanted.measure.reads:
        table = _with_answers(wanted, table)
    table = _scorable(wanted, _with_criterion_applied(wanted, table))
    return _in_groups(wanted, table, groups_of(wanted, table))


def _with_answers(wanted: Wanted, table: DataTable) -> DataTable:
    """Take the right answers from the experiment, if the table has responses and nothing more."""
    roles = table.spec
    if roles.answer or roles.score or not (roles.response and roles.stimulus_columns):
        return table
    conditions = wanted.conditions_of(table)
    stimuli = stimuli_of(table, wanted.experiment, conditions)
    codes, first = table.groups(conditions, stimuli)
    items = ((n, item) for n in np.unique(conditions) for item in wanted.phase(n).items)
    right = {(n, item.stimulus): item.answer for n, item in items}
    answers = [right.get((conditions[row], stimuli[row])) for row in first]
    return table.knowing(answer=as_known(answers, wanted.categories)[codes])


def _in_groups(wanted: Wanted, table: DataTable, groups: Groups) -> HumanData:
    def of_rows(rows: Bools) -> dict[Cell, float]:
        kept = np.bincount(groups.codes[rows]) > 0
        labels = [groups.labels[each] for each in np.flatnonzero(kept)]
        trials = table.trials[rows].reset_index(drop=True)
        codes = (kept.cumsum() - 1)[groups.codes[rows]]
        return wanted.by_cell(labels, wanted.as_fitted(wanted.measure.observed(trials, codes)))

    values = of_rows(np.ones(len(table), bool))
    return HumanData(values, table, groups.pools, of_rows, groups.codes)


def from_replay(wanted: Wanted, table: DataTable) -> HumanData:
    """Pool trials by any columns. Each is predicted by its own place in the replay."""
    task, measure = wanted.task, wanted.measure
    if not measure.averages_trials:
        raise InputError(f"A replay cannot give {measure.name}. Use phases instead.")
    table = table.keeping(table.known["responds"], "for study only")
    table = _scorable(wanted, table)
    if task.unanswered == "filled" or (task.filled and "unanswered" in table.left_out):
        raise InputError("A replay has no criterion, so it fills in no trial. Use phases instead.")
    known = table.trials
    numbers = np.arange(known["trial"].max() + 1).astype(str).astype(object)
    trials = list(zip(known["session"].tolist(), numbers[known["trial"]], strict=True))
    by = task.by or ["trial" if wanted.fitness.is_likelihood else "item"]
    if list(map(plain, by)) == ["trial"]:
        values = wanted.as_fitted(measure.observed(known, np.arange(len(known))))
        if wanted.fitness.is_likelihood:  # It has no use for the responses that were not given.
            values = np.where(values > 0, values, np.nan)
        return HumanData(wanted.by_cell(trials, values), table)
    if measure.is_density and not wanted.fitness.is_likelihood:
        raise InputError(f"{measure.name} needs the fitness log-likelihood. Give it that.")
    if measure.is_density:
        raise InputError(f"{measure.name} scores single trials. Leave out by.")
    groups = _pooled(wanted, table, by)
    cells = {number: wanted.cells_of(number) for number in numbers}
    for code, rows in enumerate(positions(groups.codes.tolist())):
        condition, group = groups.labels[code]
        members = [trials[row] for row in rows]
        for place, name in enumerate(wanted.cells_of(group)):
            groups.pools[condition, name] = [(who, cells[trial][place]) for who, trial in members]
    return _in_groups(wanted, table, groups)


def blocks_in(table: DataTable) -> dict[str, Ints]:
    """Count the blocks of each replayed session in their order, as a table may number them anew."""
    if not table.spec.block:
        return {}
    labels, found = table.column(table.spec.block).codes, {}
    trials = table.known["trial"]
    for session, members in table.trials.groupby("session", observed=True).indices.items():
        rows = np.asarray(members)[np.argsort(trials[members])]
        found[str(session)] = own = np.zeros(trials[rows[-1]] + 1, np.int64)
        own[trials[rows]] = np.cumsum(np.diff(labels[rows], prepend=-2) != 0)
    return found


def _scorable(wanted: Wanted, table: DataTable) -> DataTable:
    measure = wanted.measure
    if wanted.task.unanswered == "wrong":
        if not measure.scores_unanswered:
            raise InputError(f"{measure.name} cannot count an unanswered trial as wrong.")
    elif "rating" not in measure.reads:
        table = tidied(table, ["answered"], wanted.categories)
        table = table.keeping(table.known["answered"], "unanswered")
    table = tidied(table, measure.reads, wanted.categories)
    return table.keeping(~np.isnan(measure.of_trials(table.trials)), f"without {measure.needs}")


def _pooled(wanted: Wanted, table: DataTable, by: list[str]) -> Groups:
    def labels(name: str) -> Column:
        if plain(name) == "item":
            return pd.Categorical(table.known["stimulus"])
        if plain(name) == "all":
            return table.constant("all")
        own = table.spec.block if plain(name) == "block" else None
        return table.required_labels(own or name)

    conditions, found = table.conditions, list(map(labels, by))
    codes, first = table.groups(conditions, *found)
    if list(map(plain, by)) == ["item"] and wanted.measure.names_categories:
        right = table.trials["answer"].cat.codes
        own = right.groupby([codes, table.known["session"].codes]).transform("max")
        table.refuse(
            ((own != NONE) & (own != right.groupby(codes).transform("max"))).to_numpy(),
            lambda row: (
                f"{found[0][row]!r} is in another category for other people, so pooling "
                "it would mix items. Pool by another column, or fit each participant."
            ),
        )
    return Groups(codes, [(conditions[row], joined(found, row)) for row in first])


def _require_planned_length(wanted: Wanted, table: DataTable) -> None:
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


def _with_criterion_applied(wanted: Wanted, table: DataTable) -> DataTable:
    """Leave out the trials after the criterion or, if ``filled``, make the blank ones right."""
    task, roles, conditions = wanted.task, table.spec, wanted.conditions_of(table)
    used, condition = np.unique(conditions, return_inverse=True)
    phases = list(map(wanted.phase, used))
    stops, teaches = any(p.criterion for p in phases), any(p.shows_answers for p in phases)
    if not (roles.score or (roles.response and (roles.answer or "answer" in table.known))):
        return table
    if not (stops or (wanted.measure.depends_on_filling and teaches and task.filled is not False)):
        return table
    table = tidied(table, ["answered", "correct"], wanted.categories)
    answered, correct = table.known["answered"], table.known["correct"]
    blank = ~answered | (np.isnan(correct) & (roles.response is None))
    if roles.participant is None:
        if task.filled and blank.any() and task.unanswered is None:
            raise InputError(
                "To tell the filled-in trials from the unanswered, name the participant column."
            )
        return table
    if not (stops or blank.any()):
        return table
    trials = pd.DataFrame({"blank": blank, "wrong": (correct == 0) | blank}).assign(
        who=table.groups_by_person(conditions)[0],
        block=table.ordinals(roles.block) if roles.block else np.nan,
        size=np.take([len(each.items) for each in phases], condition),
        criterion=np.take([each.criterion or 0 for each in phases], condition),
        logged_right=as_scores(table, roles.score) == 1,
    )
    blanks, explained = _blank_to_the_end(trials)
    explained |= task.unanswered == "filled"
    lasting = blanks >= trials["size"].to_numpy()
    if not stops and task.filled is None and task.unanswered != "filled":
        if task.unanswered is None:
            table.refuse(
                explained & lasting,
                "there is no response from here on. If these trials came after a criterion, and "
                "count as right, give filled = true, and if not, filled = false.",
            )
        return table
    after = _after_criterion(trials) | (explained & (blanks > 0))
    if task.filled is False or (task.filled is None and stops):
        return table.keeping(~after, "after the criterion")
    if task.unanswered is None:
        table.refuse(
            lasting & ~after,
            "there is no response from here on, though the criterion was not met. If these trials "
            'count as right, give unanswered = "filled", and if not, "left out" or "wrong".',
        )
    right = after & (blank | np.isnan(correct))
    return table.knowing(answered=answered | right, correct=np.where(right, 1, correct))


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
