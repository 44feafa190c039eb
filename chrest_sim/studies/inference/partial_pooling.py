"""Partially pooled estimates, in which the group's distribution informs each person's.

Each person has a posterior under a normal distribution for the group, which is fitted too. A Gibbs
sampler runs on importance samples of each person, which are adapted over some rounds. It needs only
likelihoods, which may be noisy.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

import attrs
import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from chrest_sim.core.draws import Cohort
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import Batch
from chrest_sim.studies.inference.refitting import FIRST_COHORT
from chrest_sim.studies.results.results import Interval, PooledEstimates, Results
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import CONFIDENCE

ROUNDS, DRAWS = 6, 250
SWEEPS, LAST_SWEEPS = 60, 600
FURTHEST, USUAL_WIDTH = 2.5, 0.75
FEWEST_EFFECTIVE = 25
WIDER, FIRST_SPREAD, LEAST_VARIANCE = 1.3, 0.4, 1e-4
PRIOR_PEOPLE, PRIOR_VARIANCE = 1.0, 0.1
"""The prior of a variance is worth so many people with this one. That of a mean is standard."""

Likelihoods = Callable[[Sequence[Floats]], Sequence[Floats]]
"""Takes [draw, dimension] for each person, and returns each draw's log-likelihood."""


@attrs.frozen(eq=False)
class Normal:
    mean: Floats
    covariance: Floats

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        root = np.linalg.cholesky(self.covariance)
        return np.asarray(self.mean + rng.normal(size=(count, len(self.mean))) @ root.T)

    def log_density(self, at: Floats) -> Floats:
        root = np.linalg.cholesky(self.covariance)
        scores = (at - self.mean) @ np.linalg.inv(root).T
        return np.asarray(-(scores**2).sum(axis=-1) / 2 - np.log(root.diagonal()).sum())


def posteriors(
    likelihoods: Likelihoods, separate: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Begin from a standard normal group, and from each person's ``separate`` estimate.

    Return draws, as [person, draw, dimension], and their weights, which sum to 1 for each person.
    """
    people, size = separate.shape
    group, history = Normal(np.zeros(size), np.eye(size)), list[list[Normal]]()
    own = [Normal(each, FIRST_SPREAD**2 * np.eye(size)) for each in separate]
    draws, logs = np.zeros((people, 0, size)), np.zeros((people, 0))
    for number in range(ROUNDS):
        # A fifth come from the group, which bounds the weights.
        history += [[group] * people, own]
        new = [np.vstack([group.draws(DRAWS // 5, rng), n.draws(DRAWS * 4 // 5, rng)]) for n in own]
        draws = np.hstack([draws, np.array(new)])
        logs = np.hstack([logs, np.nan_to_num(np.array(likelihoods(new)), nan=-1e12, neginf=-1e12)])
        shares = np.log(np.resize([1, 4], len(history)))[:, None]
        proposed = [
            logsumexp(shares + [each[n].log_density(draws[n]) for each in history], axis=0)
            for n in range(people)
        ]
        sweeps = LAST_SWEEPS if number == ROUNDS - 1 else SWEEPS
        weights = _sampled(draws, logs - proposed, group, sweeps, rng)
        mean = np.einsum("pn,pnd->d", weights, draws) / people
        squares = np.einsum("pn,pnd->d", weights, (draws - mean) ** 2)
        group = Normal(mean, np.diag((squares + PRIOR_VARIANCE) / people))
        own = list(map(_proposal, draws, np.log(weights + 1e-300)))
    return draws, weights


def _sampled(
    draws: Floats, logs: Floats, start: Normal, sweeps: int, rng: np.random.Generator
) -> Floats:
    """Alternate between each person's draw and the group's distribution. Return mean weights."""
    mean, variance, squares = start.mean, start.covariance.diagonal(), draws**2
    people, total = len(draws), np.zeros(logs.shape)
    for sweep in range(sweeps):
        weights = softmax(logs + draws @ (mean / variance) - squares @ (0.5 / variance), axis=1)
        if sweep >= sweeps // 4:
            total += weights
        chosen = (weights.cumsum(axis=1) >= rng.uniform(0, 1 - 1e-9, (people, 1))).argmax(axis=1)
        own, precision = draws[np.arange(people), chosen], 1 + people / variance
        mean = rng.normal(own.sum(axis=0) / variance / precision, precision**-0.5)
        scatter = PRIOR_PEOPLE * PRIOR_VARIANCE + ((own - mean) ** 2).sum(axis=0)
        variance = scatter / rng.chisquare(PRIOR_PEOPLE + people, len(mean))
    return np.asarray(total / total.sum(axis=1, keepdims=True))


def _proposal(draws: Floats, log_weights: Floats) -> Normal:
    """While few draws count, their weights are flattened, so that the next are spread out."""
    while 1 / (softmax(log_weights) ** 2).sum() < FEWEST_EFFECTIVE and np.ptp(log_weights) > 1:
        log_weights = 0.8 * log_weights
    weights = softmax(log_weights)
    mean = weights @ draws
    covariance = (draws - mean).T * weights @ (draws - mean)
    return Normal(mean, WIDER**2 * covariance + LEAST_VARIANCE * np.eye(len(mean)))


def partially_pooled(
    scorers: Sequence[Scorer],
    people: Sequence[Results],
    theory: str,
    task: int,
    tell: Callable[[str], None],
) -> list[PooledEstimates]:
    """Each gene is normal over people, as the probit of its place in its range.

    Each person's scorer has the ranges that their own search came to.
    """
    name, seed = people[0].tasks[task].name, people[0].seed
    space = _common_space([scorer.study.spaces[theory] for scorer in scorers])
    fitted = [results.best(theory, name) for results in people]
    moving = [n for n, g in enumerate(space.genes) if any(g.name in m.estimates for m in fitted)]
    cohorts = count(1)

    def points(draws: Floats) -> Floats:
        shares = np.full((len(draws), len(space.genes)), 0.5)
        shares[:, moving] = np.minimum(ndtr(draws), 1 - 1e-12)
        return space.at_quantiles(shares)

    def likelihoods(draws: Sequence[Floats]) -> list[Floats]:
        number = next(cohorts)
        tell(f"Hierarchical estimates of {theory}: round {number} of {ROUNDS}")
        cohort = Cohort(FIRST_COHORT + number, 4 * scorers[0].study.algorithm.participants)
        found = []
        for scorer, own in zip(scorers, draws, strict=True):
            (scores,) = scorer.problem.score([Batch(theory, points(own), cohort)])
            found.append(-scores.unbiased()[:, task])
        return found

    separate = np.array([_probits(space, model.estimates)[moving] for model in fitted])
    found = posteriors(likelihoods, separate, np.random.default_rng([4, seed]))
    return [
        _summary(name, theory, space, moving, points(draws), weights)
        for draws, weights in zip(*found, strict=True)
    ]


def _common_space(spaces: Sequence[Space]) -> Space:
    """Take ranges that suffice for most people. One odd fit may have widened its own far."""
    genes = [
        sorted(each, key=lambda gene: gene.high - gene.low)[int(USUAL_WIDTH * len(spaces))]
        for each in zip(*(space.genes for space in spaces), strict=True)
    ]
    return attrs.evolve(spaces[0], genes=tuple(genes))


def _probits(space: Space, estimates: Mapping[str, float | str]) -> Floats:
    """Roughly undo ``at_quantiles``, for a place to start."""
    values = [estimates.get(gene.name, "") for gene in space.genes]
    point = np.array([np.nan if isinstance(value, str) else value for value in values])
    for own in space.weight_sets:
        point[own] = -np.expm1(-point[own] * space.typical[own].sum() / space.typical[own])
    shares = np.nan_to_num(space.to_unit(point, space.spread - 1), nan=0.5)
    return np.asarray(np.clip(ndtri(shares), -FURTHEST, FURTHEST))


def _summary(
    task: str, theory: str, space: Space, moving: list[int], points: Floats, weights: Floats
) -> PooledEstimates:
    estimates, intervals = dict[str, float | str](), {}
    for gene, values in ((space.genes[n], points[:, n]) for n in moving):
        if gene.kind == "choice":
            estimates[gene.name] = gene.options[np.bincount(values.astype(int), weights).argmax()]
            continue
        order, tails = np.argsort(values), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
        estimates[gene.name] = float(weights @ values)
        intervals[gene.name] = Interval(
            *values[order][weights[order].cumsum().searchsorted(tails)].tolist()
        )
    return PooledEstimates(task, theory, estimates, intervals)
