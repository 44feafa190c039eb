"""Learning curves of real people, and of simulated ones who meet their trials but answer freely."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from chrest_sim.core.draws import REPORTING_COHORT
from chrest_sim.core.engine.choice_of_engine import run_cohort
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats
from chrest_sim.studies.inference.simulated_data import left_free
from chrest_sim.studies.results.discoveries import CurvePoint
from chrest_sim.tasks.task import Task

MODELS_PER_SESSION, POINTS = 20, 8
LEAST_SHARE_LEFT = 0.8
"""A curve ends where fewer sessions go on. If good learners stop first, the rest would mislead."""


def _wanted(plan: Plan) -> np.ndarray:
    """Return each trial's right category or, where none is right, the first."""
    answers = plan.steps["answer"]
    return answers if (answers >= 0).any() else np.zeros_like(answers)


def what_is_measured(task: Task) -> str:
    condition = task.experiment.conditions[0]
    has_answers = any(item.answer for phase in condition.phases for item in phase.distinct_items)
    return "P(correct)" if has_answers else f"P({condition.design.categories[0]})"


def simulated_accuracy(people: ModelSet, task: Task, seed: int) -> Floats:
    """Return the chance of the right answer in each scored trial, for some of these people."""
    rng, found = np.random.default_rng([20, seed]), []
    for index, said in task.sequences.items():
        condition = left_free(task.experiment.conditions[index], rng)
        free = Experiment(task.experiment.name, [condition], first_place=index)
        plan = Plan(free, [task.measure.phase])
        models = people[rng.choice(len(people), MODELS_PER_SESSION, replace=False)]
        models = models.for_condition(free.name, condition.group)
        schedule = Schedule(plan, seed=seed, cohort=REPORTING_COHORT, participants=range(1))
        chances, trials = run_cohort(models, schedule).probabilities, np.flatnonzero(said >= 0)
        found.append(np.nanmean(chances[:, 0, plan.column[trials], _wanted(plan)[trials]], axis=0))
    return np.concatenate(found)


def learning_curves(task: Task, accuracy: Mapping[str, Sequence[float]]) -> list[CurvePoint]:
    """Take each theory's :func:`simulated_accuracy`. The errors are over people."""
    sessions = []
    for index, said in task.sequences.items():
        plan = Plan(task.experiment.only(index), [])
        condition, wanted = plan.condition, _wanted(plan)
        columns = {"condition": condition.group, "who": condition.participant, "session": index}
        trials = {"trial": np.arange(len(said)) + 1, "wanted": wanted, "right": said == wanted}
        sessions.append(pd.DataFrame(columns | trials).assign(length=len(said))[said >= 0])
    table = pd.concat(sessions, ignore_index=True)
    predicted, points = pd.DataFrame(accuracy), []
    for name, own in table[table["wanted"] >= 0].groupby("condition"):
        last = own.groupby("session")["length"].first().quantile(1 - LEAST_SHARE_LEFT, "lower")
        shown = own[own["trial"] <= last]
        parts = pd.qcut(shown["trial"], POINTS, labels=False, duplicates="drop")
        for _, rows in shown.groupby(parts):
            people = rows.groupby("who")["right"].mean()
            means = predicted.loc[rows.index].groupby(rows["who"]).mean().mean()
            se = float(np.nan_to_num(people.sem()))
            theories = {str(theory): float(mean) for theory, mean in means.items()}
            points.append(CurvePoint(str(name), rows["trial"].mean(), people.mean(), se, theories))
    return points
