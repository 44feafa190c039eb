"""Fits a population to thousands of people at once, and says what a few of them would have given.

These people all met the same design, so one sample of models from the population serves everyone,
and their likelihoods are one product of matrices.
"""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from chrest_sim.core.types import Floats, Ints
from chrest_sim.optimiser.population import prior
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.scales import Scales
from chrest_sim.optimiser.population.step import best_step

FIRST_ROUNDS, LATER_ROUNDS = (4, 4, 4, 4, 4), (4, 4, 2, 2, 1)
"""A round takes one in so many of the people, and as many draws, unless that leaves too few."""
FEWEST_IN_A_ROUND = 400
FIRST_SD = 0.5
DAMPING = 4
"""Of a step. It is fixed, as everyone shares the draws and so their noise."""
LAST_BATCHES = 4
LEAST_CHANCE, LEAST_LOG = 1e-12, -60

Chances = Callable[[Floats], Floats]
"""Turns [model, coordinate] into probabilities as [model, simulated participant, cell]."""


@attrs.frozen(eq=False)
class PoolFit:
    """Each person's log marginal likelihood and its gradient, as an ``Estimate`` has them.

    ``information`` is one person's, and ``prior`` the prior's.
    """

    evidence: Floats
    scores: Floats
    information: Floats
    prior: Floats

    def among(self, people: Ints) -> tuple[Floats, Floats]:
        """Return these people's evidence and its optimism, had the population been theirs alone.

        One step of Newton's method from the whole pool's population stands in for that fit.
        """
        scores, expected = self.scores[people], len(people) * self.information
        step = np.linalg.solve(expected + self.prior, scores.sum(axis=0))
        spent = self.information @ step
        evidence = self.evidence[people] + (scores - spent / 2) @ step
        scores = scores - spent
        covariance = np.linalg.inv((expected + scores.T @ scores) / 2 + self.prior)
        return evidence, ((scores @ covariance) * scores).sum(axis=1)


def fit_pool(
    counts: Floats, chances: Chances, scales: Scales, starts: Sequence[Floats], seed: int
) -> PoolFit:
    """Take responses as [person, cell]. Try each of the ``starts``, and carry on from the best."""
    rng = np.random.default_rng([11, seed])

    def batch(population: Normal, share: int) -> tuple[Floats, Floats, Floats]:
        people = counts[:: min(share, len(counts) // FEWEST_IN_A_ROUND or 1)]
        half = rng.standard_normal((len(people) // 2, scales.size))
        units = np.vstack([half, -half])
        return units, *_likelihoods(people, chances(population.mean + population.sd * units))

    def climbed(population: Normal, rounds: Sequence[int]) -> Normal:
        for share in rounds if scales.size else ():
            population = _climb(*batch(population, share)[:2], population, scales)
        return population

    def total(population: Normal) -> float:
        _, ratios, tops = batch(population, 1)
        return float((tops + np.log(ratios.mean(axis=1))).sum())

    best = max((climbed(scales.population(at, FIRST_SD), FIRST_ROUNDS) for at in starts), key=total)
    population = climbed(best, LATER_ROUNDS)
    logs, gradients = [], []
    for _ in range(LAST_BATCHES):
        units, ratios, tops = batch(population, 1)
        terms = np.hstack([units, (units**2 - 1) * ~scales.is_choice])
        totals = ratios.sum(axis=1)
        logs.append(tops + np.log(totals / len(units)))
        gradients.append(ratios @ (terms - terms.mean(axis=0)).astype("f4") / totals[:, None])
    evidence = np.logaddexp.reduce(logs, axis=0)
    scores = (np.exp(logs - evidence)[..., None] * gradients).sum(axis=0)
    # A mean that rests on a bound has a gradient, which no sample could follow.
    scores = scores - scores.mean(axis=0)
    information = scores.T @ scores / len(scores)
    return PoolFit(
        evidence - np.log(LAST_BATCHES), scores, information, prior.information(population)
    )


def evidence_under(counts: Floats, chances: Floats) -> Floats:
    """Return each person's log marginal likelihood, given a sample of a population's models."""
    ratios, tops = _likelihoods(counts, chances)
    return np.asarray(tops + np.log(ratios.mean(axis=1)))


def _likelihoods(counts: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Return [person, model] as a ratio to each person's greatest, and the logarithm of that.

    Single precision is ample, and halves the time.
    """
    cells = np.log(np.fmax(chances, LEAST_CHANCE), dtype="f4").transpose(1, 2, 0)
    ratios, tops = np.empty((len(counts), len(chances)), "f4"), np.empty(len(counts))
    for people in np.array_split(np.arange(len(counts)), len(counts) // 50 + 1):
        logs = counts[people].astype("f4") @ cells
        top = logs.max(axis=(0, 2), keepdims=True)
        ratios[people] = np.exp(np.maximum(logs - top, LEAST_LOG)).mean(axis=0)
        tops[people] = top.ravel()
    return ratios, tops


def _climb(units: Floats, ratios: Floats, now: Normal, scales: Scales) -> Normal:
    """Reweigh the draws for populations near this one, and return the best.

    The weights are scaled to sum to 1, or the draws' luck would count once for every person.
    """

    def evidence_after(shift: Floats, rescaling: Floats) -> tuple[float, Floats]:
        offsets = (units - shift) / np.exp(rescaling)
        logs = (units**2 - offsets**2).sum(axis=1) / 2
        weights = np.exp(np.maximum(logs - logs.max(), LEAST_LOG / 4))
        weights = (weights / weights.sum()).astype("f4")
        marginals = ratios @ weights
        gained = weights * ((1 / marginals) @ ratios - len(ratios))
        slope = gained @ np.hstack([offsets / np.exp(rescaling), offsets**2])
        return np.log(marginals, dtype=float).sum(), slope

    return best_step(evidence_after, now, scales, DAMPING)
