"""A replay as the theories will meet it, so that a wrong study can be seen at a glance."""

import math

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.data.human_data.single_trials import blocks_in
from chrest_sim.data.study_file.study_file import StudyFile
from chrest_sim.data.tidy.ratings import ratings_in
from chrest_sim.data.tidy.stimuli import name_by_features
from chrest_sim.data.tidy.table import DataTable

AT_EACH_END, MOST_BLOCKS, PARTS = 3, 12, 4


@attrs.frozen
class ShownTrial:
    """``feedback`` is what the theories are told, and ``response`` the person's."""

    trial: int
    kind: str
    stimulus: str
    features: str
    response: str
    feedback: str


@attrs.frozen
class Preview:
    """One person's first and last trials, and the share of everyone's responses that were right.

    Without a block column, ``accuracy`` is ``by`` quarters of each person's responses.
    """

    experiment: str
    participant: str
    trials: tuple[ShownTrial, ...]
    by: str
    accuracy: dict[str, float]


def previews_of(file: StudyFile) -> tuple[Preview, ...]:
    return tuple(
        Preview(each.name, each.conditions[0].name, _ends(each, table), *_accuracy(table))
        for each, table in file.experiments()
        if table and each.is_replay
    )


def _ends(experiment: Experiment, table: DataTable) -> tuple[ShownTrial, ...]:
    condition = experiment.conditions[0]
    design, items = condition.design, condition.phases[0].items
    own = table.only(np.asarray(table.known["session"] == condition.name) & table.known["responds"])
    responses = dict(zip(own.known["trial"], own.known.get("response", ()), strict=False))
    ratings = dict(
        zip(own.known["trial"], ratings_in(own) if own.spec.rating else (), strict=False)
    )
    numbers = range(1, len(items) + 1)
    found = []
    for number in dict.fromkeys([*numbers[:AT_EACH_END], *numbers[-AT_EACH_END:]]):
        item, response = items[number - 1], responses.get(number)
        features = " ".join(map(str, design.stimuli[design.positions[item.stimulus]].features))
        has_feedback = condition.has_feedback(item, condition.phases[0])
        kind = item.kind or ("training" if has_feedback else "test")
        rating = ratings.get(number, math.nan)
        said = [] if pd.isna(response) else [str(response)]
        said += [] if math.isnan(rating) else [f"rated {rating:g}"]
        feedback = _feedback(condition, number - 1) if has_feedback else ""
        found.append(ShownTrial(number, kind, item.stimulus, features, ", ".join(said), feedback))
    return tuple(found)


def _feedback(condition: Condition, position: int) -> str:
    item = condition.phases[0].items[position]
    answer = item.shown or item.answer or ""
    if condition.rewards:
        return f"reward {condition.rewards[position]:g}"
    if condition.design.feedback == "right-or-wrong" and item.kind != "study":
        return "right" if condition.responses[position] == answer else "wrong"
    return name_by_features(answer) if isinstance(answer, tuple) else answer


def _accuracy(table: DataTable) -> tuple[str, dict[str, float]]:
    """Many blocks are shown in groups, like 1-2."""
    if "correct" not in table.known or "answered" not in table.known:
        return "block", {}
    trials = table.trials
    trials = trials[trials["responds"] & trials["answered"] & trials["correct"].notna()]
    if trials.empty:
        return "block", {}
    sessions = trials.groupby("session", observed=True)["trial"]
    place = (sessions.rank() - 1) * PARTS // sessions.transform("size") + 1
    if blocks := blocks_in(table):
        place = pd.concat(pd.Series(blocks[str(name)][own], own.index) for name, own in sessions)
    step = math.ceil(place.max() / MOST_BLOCKS)
    groups = trials.assign(place=place).groupby((place - 1) // step)
    shares = {}
    for _, own in groups:
        low, high = int(own["place"].min()), int(own["place"].max())
        shares[str(low) if low == high else f"{low}-{high}"] = float(own["correct"].mean())
    return "block" if blocks else "quarter", shares
