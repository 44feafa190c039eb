"""Describes what a person had met and done before each trial, for a predictor without a theory."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from chrest_sim.core.experiment.schedule import Plan
from chrest_sim.core.types import Floats, Ints
from chrest_sim.tasks.task import Task

WINDOW = 400
"""Earlier trials than these are forgotten."""
RETENTIONS = np.array([0.6, 0.93, 0.99])
SHARPNESSES = 0.0, 1.0, 2.5, 50.0
"""Of the similarity between stimuli, from all being alike to none."""
SETS_KEPT = 3, 2, 1
"""Of the single features, pairs and triples, the most predictive so far are described."""
MOST_SETS, SET_SHARPNESS, PRIOR_WEIGHT = 30, 4.0, 0.3


class Rows(NamedTuple):
    """A row for each option of each scored trial. Trials and people are numbered from 0."""

    features: Floats
    chosen: Ints
    trial: Ints
    person: Ints

    def where(self, wanted: np.ndarray) -> "Rows":
        return Rows(*(each[wanted] for each in self))


def rows_of(task: Task) -> Rows:
    """People are numbered as they first appear."""
    parts, trials = [], 0
    earlier: dict[str, list[Floats]] = {}
    for index, said in task.sequences.items():
        plan = Plan(task.experiment.only(index), [])
        own = earlier.setdefault(plan.condition.participant, [np.zeros(0)])
        features, outcomes = _of_session(plan, said, np.concatenate(own))
        own.append(outcomes)
        possible = np.ones(features.shape[:2], bool)
        if plan.offered.size:
            possible = plan.offered[plan.steps["stimulus"]]
        places, options = np.nonzero(possible & (said >= 0)[:, None])
        numbers = trials + np.unique(places, return_inverse=True)[1]
        person = np.full(len(places), list(earlier).index(plan.condition.participant))
        parts.append((features[places, options], options == said[places], numbers, person))
        trials += int((said >= 0).sum())
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _of_session(plan: Plan, said: Ints, earlier: Floats) -> tuple[Floats, Floats]:
    """Return [trial, option, feature], and the outcome of each response that had feedback."""
    design, steps, actions = plan.design, plan.steps, plan.actions
    options, given = np.arange(len(design.categories)), actions.responses
    given = given if len(given) else said
    responses, was_taught = given[:, None] == options, steps["feedback"] >= 0
    was_judged = was_taught & (given >= 0)
    rewards = actions.rewards if len(actions.rewards) else 2.0 * (given == steps["feedback"]) - 1
    outcomes = np.where(was_judged, rewards, 0.0)
    lessons = responses * outcomes[:, None]
    if design.shows_answers:
        lessons = steps["feedback"][:, None] == options

    gaps = _gaps(plan)
    by_option = [
        *_evidence(gaps, lessons, was_taught),
        *_evidence(gaps, responses, given >= 0),
        np.broadcast_to(options, responses.shape),
    ]
    counted: Ints = np.cumsum(was_judged) - was_judged
    lifelong = (earlier.sum() + np.cumsum(outcomes) - outcomes) / (len(earlier) + counted + 5)
    shared = [
        *(_running_mean(outcomes, retention) for retention in (0.0, 0.8, *RETENTIONS)),
        _running_mean(was_taught, 0.6),
        np.log1p(np.arange(plan.trials)),
        np.log1p(len(earlier) + counted),
        lifelong,
    ]
    columns = [*by_option, *(np.broadcast_to(each[:, None], responses.shape) for each in shared)]
    return np.stack(columns, axis=-1).astype("f4"), outcomes[was_judged]


def _running_mean(values: np.ndarray, retention: float) -> Floats:
    """Return it as it stood before each trial."""
    return np.asarray(lfilter([0, 1 - retention], [1, -retention], values.astype(float)))


def _lagged(values: np.ndarray) -> np.ndarray:
    """Return [trial, lag, ...], with 0 before the first trial. The first lag is 1."""
    count, lags = len(values), np.arange(1, min(len(values), WINDOW) + 1)
    padded = np.concatenate([values, np.zeros_like(values[:1])])
    return np.asarray(padded[np.maximum(np.arange(count)[:, None] - lags, -1)])


def _gaps(plan: Plan) -> Floats:
    """Return how each stimulus differs from the earlier ones: [attribute, trial, lag]."""
    design, shown = plan.design, plan.steps["stimulus"]
    if not design.attributes:
        return np.asarray(_lagged(shown) != shown[:, None], "f4")[None]
    codes = design.codes / np.where(design.continuous, 2 * design.codes.std(axis=0) + 1e-300, 1)
    gaps = abs(_lagged(codes[shown]) - codes[shown, None]).transpose(2, 0, 1)
    return np.asarray(np.minimum(gaps, np.where(design.continuous, np.inf, 1)[:, None, None]), "f4")


def _evidence(gaps: Floats, events: np.ndarray, happened: np.ndarray) -> list[Floats]:
    """Return several summaries, as [trial, option], of earlier feedback or earlier responses."""
    centred = events - events.mean(axis=1, keepdims=True)
    past = _lagged(np.column_stack([centred, happened]).astype("f4"))
    fading = (RETENTIONS[:, None] ** np.arange(past.shape[1])).astype("f4")

    def estimates(distances: Floats) -> tuple[Floats, Floats]:
        """Return each retention's mean among similar trials, and how much that rests on."""
        sums = ((np.exp(-distances)[:, None] * fading) @ past).transpose(1, 0, 2)
        return sums[..., :-1] / (sums[..., -1:] + PRIOR_WEIGHT), sums[..., -1:] + 0 * centred

    found, whole = [past[:, lag, :-1] for lag in (0, min(1, len(events) - 1))], gaps.sum(axis=0)
    for sharpness in SHARPNESSES:
        means, weights = estimates(sharpness * whole * min(3 / len(gaps), 1))
        found += list(means)
    found += list(np.log1p(weights))
    for size, kept in enumerate(SETS_KEPT, start=1):
        sets = list(combinations(range(len(gaps)), size)) if size < len(gaps) else []
        sets = sets if size == 1 or len(sets) <= MOST_SETS else []
        own = [estimates(SET_SHARPNESS * gaps[list(each)].sum(axis=0))[0] for each in sets]
        own += [np.zeros_like(means)] * (kept - len(own))
        validity = np.array([_running_mean((each[-1] * centred).sum(axis=1), 0.97) for each in own])
        order, trials = np.argsort(-validity, axis=0, kind="stable"), np.arange(len(events))
        for rank in order[:kept]:
            best = np.array(own)[rank, :, trials]
            found += [best[:, 0], best[:, -1], validity[rank, trials][:, None] + 0 * centred]
        found.append(np.mean(own, axis=0)[-1])
    return found
