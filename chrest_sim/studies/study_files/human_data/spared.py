"""Finds the rows for trials that a criterion spared, which a table may fill in or leave blank."""

import numpy as np
import pandas as pd

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.types import Bools
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.human_data.matching import conditions_of
from chrest_sim.studies.study_files.spec import TaskSpec
from chrest_sim.tasks.data import columns
from chrest_sim.tasks.data.answers import score_meanings
from chrest_sim.tasks.data.spelling import label_key
from chrest_sim.tasks.measure import Measure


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
