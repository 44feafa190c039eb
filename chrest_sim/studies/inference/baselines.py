"""What the data can be fitted by without any theory, and whether a theory does better."""

import attrs
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import chdtri, gammaln, softmax, xlogy

from chrest_sim.core.engine.rating_chances import SMALLEST_CHANCE, chances_of_points
from chrest_sim.core.types import Floats, Ints
from chrest_sim.optimiser.problem import tolerance_of
from chrest_sim.studies.inference.weighing import weigh_sample
from chrest_sim.studies.results.verdicts import SIGNIFICANCE, TheoryFit, compare
from chrest_sim.tasks.measures.ratings import scale_of
from chrest_sim.tasks.responses import NO_ANSWER, ResponseCounts
from chrest_sim.tasks.task import Task

CHANCE, CELL_PROPORTIONS = "chance", "cell proportions"
CONCENTRATIONS = np.geomspace(0.1, 1e6, 100)
FEWEST_VALUES = 3
"""A constant fits fewer values than this so well that it is no baseline."""
MEANS, LOG_NOISES = np.linspace(-0.5, 1.5, 201), np.linspace(np.log(0.005), np.log(2), 49)
"""People's own mean ratings and noises are summed out over this grid, in shares of the scale."""


def likelihood_baselines(task: Task) -> dict[str, float]:
    """Return the −ln L of guessing, of the best constants, and of the cells' own proportions."""
    own = task.response_counts
    if own is not None and own.ratings is not None:
        scale = scale_of(task.experiment.conditions[0])
        return _rating_baselines(scale.point_of(own.ratings).astype(int), own.owners, scale.points)
    if own is None or task.measure.is_density:
        return {}
    answers, options = own.labels["answer"].to_numpy(), own.offered.sum(axis=1)
    # No constant can favour what is not on offer, so each set of options has its own.
    has_offers = any(each.design.offers for each in task.experiment.conditions)
    sets = np.unique(own.offered & has_offers, axis=0, return_inverse=True)[1].ravel()
    parts = [
        constant_baselines(own.counts[rows], own.owners[rows], answers[rows], options[rows])
        for rows in (sets == each for each in range(sets.max() + 1))
    ]
    found = {
        name: sum(p[name] for p in parts) for name in parts[0] if all(name in p for p in parts)
    }
    if len(own.people) > 1:
        found[CELL_PROPORTIONS] = min(_held_out(own, keys) for keys in ([], ["block"]))
    return found


def constant_baselines(
    counts: Floats, owners: Ints, answers: Ints, options: Ints
) -> dict[str, float]:
    """Take counts as [row, response], and each row's person, right answer and number of options."""
    totals = counts.sum(axis=0)
    found = {
        CHANCE: counts.sum(axis=1) @ np.log(options),
        "constant choice": -xlogy(totals, totals / totals.sum()).sum(),
    }
    if (answers != NO_ANSWER).any():
        found["constant accuracy"] = _constant_accuracy(counts, answers, options)
    if owners.any():
        found["each person's constant choice"] = _personal_constants(counts, owners)
    return {name: float(value) for name, value in found.items()}


def _constant_accuracy(counts: Floats, answers: Ints, options: Ints) -> float:
    """Errors are spread evenly, and so are the responses to an item that has no right answer."""
    given, known = counts.sum(axis=1), answers != NO_ANSWER
    right = counts[np.arange(len(answers)), answers] * known
    shares = np.array([right.sum(), given @ known - right.sum()])
    among_others = (given - right) @ np.log(np.maximum(options - known, 1))
    return float(among_others - xlogy(shares, shares / shares.sum()).sum())


def _personal_constants(rows: Floats, owners: Ints) -> float:
    """Each person's shares come from the best Dirichlet distribution about the group's."""
    counts = np.column_stack([np.bincount(owners, each) for each in rows.T if each.any()])
    priors = CONCENTRATIONS[:, None, None] * counts.sum(axis=0) / counts.sum()
    logs = (gammaln(priors + counts) - gammaln(priors)).sum(axis=2)
    sizes = CONCENTRATIONS[:, None]
    logs += gammaln(sizes) - gammaln(sizes + counts.sum(axis=1))
    return float(-logs.sum(axis=1).max())


def _held_out(own: ResponseCounts, keys: list[str]) -> float:
    """Predict each person by the others' proportions for each item, with half a response added."""
    cells = own.labels.groupby(["condition", "item", "answer", *keys]).ngroup()
    table = pd.DataFrame(own.counts)
    theirs = table.groupby([cells, own.owners]).transform("sum")
    others = (table.groupby(cells).transform("sum") - theirs).to_numpy()
    totals = others.sum(axis=1) + own.offered.sum(axis=1) / 2
    return float(-(own.counts * np.log((others + 0.5) / totals[:, None])).sum())


def best_constant(task: Task, baselines: dict[str, float]) -> float | None:
    """Return the lowest −ln L of guessing or a constant, if the data leave room to beat it."""
    if len(set(task.groups)) < FEWEST_VALUES:
        return None
    constants = (value for name, value in baselines.items() if name != CELL_PROPORTIONS)
    return min(constants, default=task.chance_fitness())


def beats_constant(
    task: Task, fit: TheoryFit, constant: float | None, predictions: Floats, slopes: Floats | None
) -> bool | None:
    """Whether a model with shared parameters fits clearly better than the best constant.

    A likelihood takes the likelihood-ratio test, and any other fitness the usual verdict.
    """
    if constant is None or len(task.observed) < FEWEST_VALUES:
        return None
    if task.fitness.is_likelihood:
        gain = constant - fit.fitness - 2 * fit.se
        return bool(2 * gain > chdtri(max(fit.free_parameters, 1), SIGNIFICANCE))
    flat, weighing = _constant_predictions(task), None
    rival = TheoryFit(task.name, "", float(task.score(flat)))
    if task.sample:
        free = {fit.theory: fit.free_parameters, "": 1}
        known = {} if slopes is None else {fit.theory: slopes}
        values, rng = {fit.theory: predictions, "": flat}, np.random.default_rng(0)
        weighing = weigh_sample(task.fitness, task.observed, task.sample, free, values, known, rng)
    own = attrs.evolve(fit, beats_constant=None)
    tolerance = tolerance_of(fit.fitness, task.scale(), is_likelihood=False)
    return compare([rival, own], weighing, tolerance).leaders == (fit.theory,)


def _constant_predictions(task: Task) -> Floats:
    """Shares of choices may have a constant for each category."""
    layout = task.layout
    kinds = layout.members[layout.starts] % layout.variants * task.measure.by_category
    constants = [
        task.fitness.best_constant(task.observed[kinds == each]) for each in np.unique(kinds)
    ]
    return np.array(constants, float)[np.unique(kinds, return_inverse=True)[1]]


def _rating_baselines(given: Ints, owners: Ints, points: int) -> dict[str, float]:
    """Take each rating's point of the scale, and its person. Return the −ln L of each baseline."""
    counts, every = np.zeros((owners.max() + 1, points)), np.arange(float(points))
    np.add.at(counts, (owners, given), 1)

    def shared(values: Floats) -> float:
        chances = chances_of_points(every, values[0], np.exp(values[1]), points)
        return float(-counts.sum(axis=0) @ np.log(chances))

    shares = given / (points - 1)
    start = [shares.mean(), np.log(shares.std() + 0.01)]
    limits = [(-np.inf, np.inf), (float(LOG_NOISES[0]), float(LOG_NOISES[-1]))]
    best = minimize(shared, start, method="Nelder-Mead", bounds=limits)
    found = {CHANCE: len(given) * np.log(points), "constant rating": best.fun}
    if owners.any():
        found["each person's constant rating"] = _personal_ratings(counts, best.x)
    return {name: float(value) for name, value in found.items()}


def _personal_ratings(counts: Floats, shared: Floats) -> float:
    """Each person's mean and log noise come from the best two normal distributions."""
    points = counts.shape[1]
    grid = MEANS[:, None, None], np.exp(LOG_NOISES)[:, None]
    logs = np.log(chances_of_points(np.arange(float(points)), *grid, points)) @ counts.T
    peaks = logs.max(axis=(0, 1))
    likelihoods = np.exp(logs - peaks)

    def marginal(values: Floats) -> float:
        of_means = softmax(-(((MEANS - values[0]) / np.exp(values[2])) ** 2) / 2)
        of_noises = softmax(-(((LOG_NOISES - values[1]) / np.exp(values[3])) ** 2) / 2)
        each = of_noises @ np.tensordot(of_means, likelihoods, 1)
        return float(-(np.log(np.maximum(each, SMALLEST_CHANCE)) + peaks).sum())

    return float(minimize(marginal, [*shared, np.log(0.2), np.log(0.5)], method="Nelder-Mead").fun)
