"""One person's posterior and marginal likelihood, by multiple importance sampling.

Every draw is weighed against the mixture of all the batches' proposals (Cornuet et al., 2012). The
likelihoods may be noisy, if they are unbiased (Tran et al., 2013).
"""

import numpy as np
from scipy.special import logsumexp

from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.population.distributions import Mixture, Normal

IMPOSSIBLE = -1e7
"""Stands for the logarithm of a likelihood of 0."""


def finite(log_likelihoods: Floats) -> Floats:
    return np.where(np.isfinite(log_likelihoods), log_likelihoods, IMPOSSIBLE)


class PersonSample:
    """Draws of one person's coordinates, and the ``proposals`` that they came from.

    ``weights`` sum to 1, and make the draws the posterior under the population last given to
    :meth:`weigh`. ``halves`` divides them into two independent samples. A proposal's share is its
    number of draws, and ``densities`` are those of their sum.
    """

    def __init__(self, size: int) -> None:
        self.draws = np.empty((0, size))
        self.halves: Bools = np.empty(0, bool)
        self.weights = self.log_likelihoods = self.log_ratios = self.densities = np.empty(0)
        self.proposals = Mixture.empty(size)

    def add(self, draws: Floats, log_likelihoods: Floats, proposal: Mixture) -> None:
        """Take a multiple of 4 draws."""
        count = len(draws)
        self.proposals = self.proposals.plus(proposal, count)
        of_old = self.densities + count * proposal.density(self.draws)
        self.densities = np.append(of_old, self.proposals.density(draws))
        self.draws = np.vstack([self.draws, draws])
        self.halves = np.append(self.halves, np.arange(count) < count // 2)
        self.log_likelihoods = np.append(self.log_likelihoods, finite(log_likelihoods))
        # Times a population's density, these ratios sum to the marginal likelihood under it.
        self.log_ratios = self.log_likelihoods - np.log(self.densities)

    def log_weights(self, population: Normal) -> Floats:
        return np.asarray(self.log_ratios + population.log_density(self.draws))

    def evidence(self, population: Normal) -> float:
        """Return the log marginal likelihood."""
        return float(logsumexp(self.log_weights(population)))

    def weigh(self, population: Normal) -> float:
        """Set the weights, and return the evidence."""
        logs = self.log_weights(population)
        ratios = np.exp(np.maximum(logs - logs.max(), -200))
        self.weights = ratios / ratios.sum()
        return float(logs.max() + np.log(ratios.sum()))

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def resampled(self, count: int, rng: np.random.Generator) -> Floats:
        """Return draws that are equally likely."""
        return self.draws[evenly_chosen(self.weights, count, rng.random())]


def evenly_chosen(weights: Floats, count: int, offset: float) -> Ints:
    """Return rows by systematic resampling, from an offset between 0 and 1."""
    return np.asarray(weights.cumsum()[:-1].searchsorted((np.arange(count) + offset) / count))
