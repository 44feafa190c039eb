"""Are the data like those that a fitted theory gives? Checks each item and each block."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.types import Floats, Ints
from chrest_sim.studies.results.verdicts import (
    MEAN_RATING,
    SIGNIFICANCE,
    CheckedCell,
    PredictiveCheck,
)
from chrest_sim.studies.scoring.by_person import ModelsOf, PersonScorer
from chrest_sim.tasks.measures.ratings import scale_of
from chrest_sim.tasks.responses import NO_ANSWER, ResponseCounts
from chrest_sim.tasks.task import Task

REPLICATES, PARTICIPANTS = 400, 40
PLAIN_PARTICIPANTS = 4
MOST_MISSES, MOST_BLOCKS = 20, 400
CHECKING_CALL = 100
TAILS = (0.025, 0.975)
LEAST_VARIANCE = 0.25
"""Counts are whole numbers, so one response, or one step of a rating, is never far out."""


def simulated_check(people: PersonScorer, models_of: ModelsOf) -> tuple[PredictiveCheck, Floats]:
    """Simulate the experiment again and again, with each person drawn from their own models.

    Return the check, and the mean probabilities, or ratings, as [row, response].
    """
    counts, seed = people.counts, people.scorer.executor.seed
    cells, places, scored = _cells(counts)
    # The first row of the totals is the real one.
    totals, means = np.zeros((1 + REPLICATES, len(cells))), np.zeros(counts.counts.shape)
    participants = PARTICIPANTS if people.is_compiled else PLAIN_PARTICIPANTS
    simulated = people.chances(models_of, participants, CHECKING_CALL)
    for number, (session, chances) in enumerate(zip(counts.sessions, simulated, strict=True)):
        rows, chances = session.rows, chances.reshape(-1, *chances.shape[2:])
        means[rows] = chances.mean(axis=0)
        if counts.people == [""]:  # Nobody is named, so the responses count as independent.
            chances = means[rows][None]
        # A person keeps their model and their luck throughout one replicate.
        of_person = np.random.default_rng([8, session.person, seed])
        picks = of_person.integers(0, len(chances), REPLICATES)
        rng, real = np.random.default_rng([9, number, seed]), counts.counts[rows]
        if counts.ratings is None:
            replicates = _responses(real.sum(axis=1), chances, picks, rng)
        else:
            condition, models = counts.experiment.conditions[session.condition], models_of(session)
            assert models is not None
            scale, real = scale_of(condition), counts.ratings[rows, None]
            theirs = models.for_condition(counts.experiment.name, condition.group)
            _, _, noises = theirs.rating_stages()
            noises = np.repeat(noises, max(len(chances) // len(noises), 1))[:, None, None]
            means[rows] = scale.expected(chances, noises).mean(axis=0)
            normals = rng.standard_normal((REPLICATES, *real.shape))
            replicates = scale.drawn(chances[picks], noises[picks], normals)
        both = np.concatenate([real[None], replicates])
        for place, response in zip(places[rows].T, scored[rows].T, strict=True):
            own, members = np.unique(place, return_inverse=True)
            belongs = csr_array((np.ones(len(rows)), (members, np.arange(len(rows)))))
            totals[:, own] += np.asarray(belongs @ both[:, np.arange(len(rows)), response].T).T
    step = 1.0 if counts.ratings is None else scale_of(counts.experiment.conditions[0]).step
    return _judged(cells, totals, step), means


def _responses(trials: Floats, chances: Floats, picks: Ints, rng: np.random.Generator) -> Floats:
    """Draw so many responses in each row, from each of the ``picks`` among the ``chances``."""
    shares = chances / chances.sum(axis=-1, keepdims=True)
    if trials.max() > 1:
        return np.asarray(rng.multinomial(trials.astype(int), shares[picks]), float)
    # This is the same for single trials, and far quicker.
    is_below = rng.random((len(picks), len(trials), 1)) < shares.cumsum(axis=-1)[picks]
    return np.asarray(np.diff(is_below, axis=-1, prepend=False) * trials[:, None])


def _cells(counts: ResponseCounts) -> tuple[pd.DataFrame, Ints, Ints]:
    """Return the cells and, as [row, way of pooling], each row's cell and the response counted.

    An item has a cell for each category, or for the first of two. A block has one, of its right
    answers. Ratings have one cell for each.
    """
    labels, options = counts.labels, counts.counts.shape[1]
    labels, names = labels.assign(responses=counts.counts.sum(axis=1)), counts.response_names
    if counts.ratings is not None:
        labels, names = labels.assign(answer=NO_ANSWER), [MEAN_RATING]
    ways = [
        labels.assign(block=0, counted=n, is_right=False)
        for n in range(options if options > 2 else 1)
    ]
    if labels["block"].nunique() > 1:
        is_right = labels["answer"] != NO_ANSWER
        counted = labels["answer"].where(is_right, 0)
        ways.append(
            labels.assign(item=labels["stretch"], answer=0, counted=counted, is_right=is_right)
        )
    every = pd.concat(ways, ignore_index=True)
    every["response"] = np.where(every["is_right"], "", np.take(names, every["counted"]))
    grouped = every.groupby(["condition", "item", "answer", "block", "response"])
    cells = grouped["responses"].sum().reset_index()
    places, scored = grouped.ngroup().to_numpy(), every["counted"].to_numpy()
    return cells, places.reshape(len(ways), -1).T, scored.reshape(len(ways), -1).T


def _judged(cells: pd.DataFrame, totals: Floats, step: float) -> PredictiveCheck:
    """Rank the real data among the replicates: by their worst cell, and by all cells together."""
    residuals = abs(totals - totals.mean(axis=0)) / np.sqrt(
        totals.var(axis=0) + LEAST_VARIANCE * step**2
    )
    worst, summed = residuals.max(axis=1), (residuals**2).sum(axis=1)
    p = min(1.0, 2 * min((each >= each[0]).mean() for each in (worst, summed)))
    missed = (residuals[0] > np.quantile(worst, 1 - SIGNIFICANCE / 2)).sum()
    shares = totals / cells["responses"].to_numpy()
    low, high = np.quantile(shares[1:], TAILS, axis=0)
    table = cells.drop(columns="answer").rename(columns={"item": "name"}).astype({"responses": int})
    table = table.assign(people=shares[0], model=shares[1:].mean(axis=0), low=low, high=high)
    return _check(table, residuals[0], float(p), int(missed))


def _check(table: pd.DataFrame, residuals: Floats, p: float, missed: int) -> PredictiveCheck:
    """If only all the cells together are too far out, the worst one is named."""
    missed = max(missed, 1) if p <= SIGNIFICANCE else 0
    worst = table.iloc[np.argsort(-residuals, kind="stable")[: min(missed, MOST_MISSES)]]
    blocks = (
        table[table["block"] > 0]
        .sort_values(["condition", "block"], kind="stable")
        .head(MOST_BLOCKS)
    )
    misses, curve = (
        tuple(converter.structure(each.to_dict("records"), list[CheckedCell]))
        for each in (worst, blocks)
    )
    return PredictiveCheck(p, len(table), missed, misses, curve)


def residual_check(task: Task, predicted: Floats, simulation_se: Floats) -> PredictiveCheck | None:
    """Hold a fit to the sampling errors of means, by t tests with Bonferroni's correction."""
    sample, observed = task.sample, task.observed
    if sample is None:
        return None
    variance = sample.changes(observed, REPLICATES, np.random.default_rng(0)).var(axis=0)
    if task.is_of_shares and task.participants and not task.experiment.is_replay:
        # People who all agree show no variance, though the model expects some.
        binomial = predicted * (1 - predicted) / (task.participants * task.trials_each)
        variance = np.maximum(variance, binomial)
    se, degrees = np.sqrt(variance + simulation_se**2), max(sample.count - 1, 1)
    residuals = np.divide(abs(observed - predicted), se, out=np.zeros(len(se)), where=variance > 0)
    chances = np.minimum(2 * len(se) * stdtr(degrees, -residuals), 1)
    margin = se * stdtrit(degrees, TAILS[1])
    table = pd.DataFrame(task.labels, columns=["condition", "name"]).assign(
        block=0,
        response="",
        responses=0,
        people=observed,
        model=predicted,
        low=predicted - margin,
        high=predicted + margin,
    )
    return _check(table, residuals, float(chances.min()), int((chances <= SIGNIFICANCE).sum()))
