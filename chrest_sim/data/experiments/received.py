"""Reads what each person said on each trial of a replay, and the feedback that they then got."""

import attrs
import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.data.issues import Issue, Reply
from chrest_sim.data.spec import ExperimentSpec
from chrest_sim.data.spelling import label_key
from chrest_sim.data.tidy.rewards import rewards_in
from chrest_sim.data.tidy.table import NONE, DataTable
from chrest_sim.data.tidy.trials import RIGHT, WRONG, categories_in, scores_in_column, tidied


@attrs.frozen(eq=False)
class Received:
    """Whether each row ``had`` feedback, the answer that this ``called`` right, and any reward."""

    had: Bools
    called: Ints
    rewards: Floats | None = None


def responses_in(table: DataTable, spec: ExperimentSpec, responds: Bools) -> Ints | None:
    """Return each row's category. If they cannot be read, only feedback on them is refused."""
    given = np.full(len(table), NONE)
    try:
        own = tidied(table.only(responds), ["response"], spec.categories)
    except InputError:
        if spec.feedback_type == "answer":
            return None
        raise
    given[responds] = own.known["response"].codes
    return given


def received_in(
    table: DataTable, spec: ExperimentSpec, given: Ints | None, right: Ints, taught: Bools
) -> Received:
    """Only the ``taught`` rows are read. No reward, and no right or wrong, follows no response."""
    roles, called = table.spec, right.copy()
    if spec.feedback_type == "answer" or given is None:
        if not roles.shown:
            return Received(taught, called)
        called[taught] = shown_answers(table.only(taught), spec.categories)
        return Received(taught & (called != NONE), np.where(called == NONE, right, called))
    rows, values = taught & (given != NONE), np.full(len(table), np.nan)
    if spec.feedback_type == "reward":
        values[rows] = rewards_in(table.only(rows))
        return Received(~np.isnan(values), called, np.nan_to_num(values))
    if not roles.shown:
        return Received(rows, called)
    values[rows] = scores_in_column(table.only(rows), roles.shown)
    count = len(spec.categories)
    table.refuse(
        (values == 0) & (right == NONE) & (count > 2),
        f"{roles.shown} says wrong, and no category says what was right. If that is unknown, name "
        "a column of 1 and 0 as the reward instead.",
    )
    # Which other answer a false "wrong" stands for does not matter, as only two can show it.
    other = np.where((right == given) | (right == NONE), (given + 1) % count, right)
    return Received(~np.isnan(values), np.select([values == 1, values == 0], [given, other], right))


def shown_answers(table: DataTable, categories: list[str]) -> Ints:
    name = table.spec.named("shown")
    words = set(map(label_key, table.values(name))) - set(map(label_key, categories))
    if words & {*RIGHT, *WRONG}:
        reply = Reply("it says right or wrong", {"feedback_type": "right-or-wrong"})
        raise Issue(f"{table.title}: {name} holds no categories.", reply, support="confirmed")
    return categories_in(table, "shown", categories)
