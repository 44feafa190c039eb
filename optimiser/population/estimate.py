"""A fitted population, with its people's evidence and how far each can be trusted."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats
from chrest_sim.optimiser.population import prior
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.importance import PersonSample
from chrest_sim.optimiser.population.scales import Scales

LEAST_GAIN = 1.0  # In log posterior. A fit that gains less has stopped moving.


@attrs.frozen(eq=False, slots=False)
class Estimate:
    """A population, and each person's posterior and log marginal likelihood (``evidence``).

    Gradients and information are with respect to the means, in units of their SDs, and then the
    logarithms of the SDs. ``recent_gain`` is what the last two passes added by moving the
    population, if it had not settled, and ``new_peaks`` what they added by meeting narrow peaks of
    people's likelihoods. More such peaks may be left, of which the final sample shows nothing.
    """

    population: Normal
    people: Sequence[PersonSample]
    evidence: Floats
    scales: Scales
    recent_gain: float
    new_peaks: float

    @cached_property
    def _halves(self) -> tuple[Floats, Floats]:
        """From each half of the draws: the evidence, and its gradient, as [half, person]."""
        evidence, scores = [], []
        for person, whole in zip(self.people, self.evidence, strict=True):
            logs = person.log_weights(self.population)
            units = (person.draws - self.population.mean) / self.population.sd
            terms = np.hstack([units, (units**2 - 1) * ~self.scales.is_choice])
            for half in (person.halves, ~person.halves):
                total = np.logaddexp.reduce(logs[half])
                evidence.append(max(total + np.log(2), whole - 20))
                scores.append(np.exp(logs[half] - total) @ terms[half])
        shape = len(self.people), 2, -1
        return np.reshape(evidence, shape)[..., 0].T, np.reshape(scores, shape).swapaxes(0, 1)

    @property
    def se(self) -> float:
        """The Monte Carlo error of the summed evidence, as the final sample shows it."""
        first, second = self._halves[0]
        return float(np.linalg.norm(first - second) / 2)

    @property
    def negligible_gain(self) -> float:
        return max(LEAST_GAIN, self.se / 2)

    @property
    def _is_free(self) -> Bools:
        """A mean at the end of its range stays there, as does the SD of a choice."""
        is_at_bound = np.isclose(self.population.mean, self.scales.range_of_means).any(axis=0)
        return ~np.append(is_at_bound, self.scales.is_choice)

    @property
    def _slopes(self) -> Floats:
        """The gradient of the log posterior, from each half of the draws."""
        _, of_prior = prior.log_density(self.population, self.scales, self.population.sd)
        return np.asarray((self._halves[1].sum(axis=1) + of_prior) * self._is_free)

    @property
    def gain(self) -> float:
        """What a Newton step would add to the log posterior, or the recent gain if that is more.

        One half of the draws chooses the step and the other values it, so that noise adds nothing.
        """
        free = self._is_free
        first, second = self._slopes[:, free]
        information = (self.information + prior.information(self.population))[np.ix_(free, free)]
        return max(float(first @ np.linalg.solve(information, second)) / 2, self.recent_gain, 0.0)

    @property
    def shortfall(self) -> float:
        """The logarithm of an estimate is too low. This is what doubling the draws has added."""
        return float((self.evidence - self._halves[0].mean(axis=0)).sum())

    @cached_property
    def _posterior_covariances(self) -> Floats:
        """Each person's, in units of the population's SDs."""
        found = []
        for person in self.people:
            units = (person.draws - person.weights @ person.draws) / self.population.sd
            found.append((units.T * person.weights) @ units)
        return np.array(found)

    @property
    def covariance_of_means(self) -> Floats:
        """The inverse of the information in people's gradients, plus the prior's.

        The whole outer product of a few people's gradients is nearly singular, so it is measured
        only along the principal axes of their posteriors. Noise would add to a gradient's square,
        so the product is of one half's with the other's.
        """
        sd, axes = self.population.sd, np.linalg.eigh(self._posterior_covariances.sum(axis=0))[1]
        first, second = self._halves[1][..., : len(sd)] @ axes
        information = (axes * np.maximum((first * second).sum(axis=0), 0)) @ axes.T
        of_prior = prior.information(self.population)[: len(sd), : len(sd)]
        covariance = np.linalg.inv(information + of_prior)
        # On a flat ridge the fit may stop short of the mode, by about one Newton step.
        squared_step = np.outer(*self._slopes[:, : len(sd)] @ covariance)
        covariance += _not_negative((squared_step + squared_step.T) / 2)
        return np.asarray(covariance * np.outer(sd, sd))

    @cached_property
    def scores(self) -> Floats:
        """The gradient of each person's evidence."""
        return np.asarray(self._halves[1].mean(axis=0))

    @cached_property
    def information(self) -> Floats:
        """The mean of two estimates, without the prior's.

        The outer product is too small for few people, and the normal approximation too small for
        a posterior with several peaks.
        """
        size = len(self.population.sd)
        normal = np.zeros((2 * size, 2 * size))
        for covariance in self._posterior_covariances:
            learnt = _not_negative(np.eye(size) - covariance)
            normal[:size, :size] += learnt
            normal[size:, size:] += 2 * learnt**2
        return np.asarray((normal + self.scores.T @ self.scores) / 2)

    @cached_property
    def optimism(self) -> Floats:
        """About how much lower each person's evidence would be, had they been left out."""
        covariance = np.linalg.inv(self.information + prior.information(self.population))
        return np.asarray(((self.scores @ covariance) * self.scores).sum(axis=1))


def _not_negative(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.maximum(values, 0)) @ vectors.T)
