"""Chooses where one person's next draws should come from.

After hundreds of trials, a theory that makes all-or-none decisions can have a posterior with
several narrow peaks. So a proposal mixes the population, the whole posterior, and parts of it.
"""

import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population.distributions import Mixture, Normal
from chrest_sim.optimiser.population.importance import PersonSample, evenly_chosen, finite

FROM_POPULATION, FROM_WHOLE, FROM_EACH_PART = 0.1, 0.4, 0.25
ENOUGH_WITHOUT_PARTS = 60
"""Effective draws. A part takes weight from the draws that shaped it, so a region that has been
sampled seems worse than one that has not. On flat ground the population would then wander."""
POWERS = (1, 0.4)
"""Of the likelihood, in choosing each part. The lower gives a lesser peak its chance."""
CAPPED_IN_WHOLE, CAPPED_IN_PART, CAPPED_AT_LAST = 20, 3, 5
"""So many of the best draws are treated alike, so that no single one decides."""
FEWEST_NEIGHBOURS, NEIGHBOURS_PER_COORDINATE, CANDIDATES_PER_NEIGHBOUR = 20, 3, 5
BORROWED = 20
WIDTH_IF_BORROWED = 1 / 3
"""A peak that only other people's draws have met is narrower than its neighbours show."""
REFITS, DRAWS_FOR_REFITS, NEGLIGIBLE_SHARE = 5, 600, 0.002


class PersonSearch(PersonSample):
    """A sample whose draws shape its next proposals. ``centre`` is about its posterior's mean."""

    def __init__(self, population: Normal) -> None:
        super().__init__(len(population.mean))
        self.centre, self._covariance = population.mean, np.diag(population.sd**2)
        self._borrowed, self._of_borrowed = self.draws, np.empty(0)

    def borrow(self, draws: Floats, log_likelihoods: Floats) -> None:
        """Other people's draws have no known density, so they only guide the proposals."""
        logs = finite(log_likelihoods)
        best = np.argsort(-logs, kind="stable")[:BORROWED]
        self._borrowed, self._of_borrowed = draws[best], logs[best]

    def proposal(self, population: Normal, rng: np.random.Generator) -> Mixture:
        self._adapt(population)
        draws = np.vstack([self.draws, self._borrowed])
        likelihoods = np.append(self.log_likelihoods, self._of_borrowed)
        densities = np.append(self.densities, self.proposals.density(self._borrowed))
        without_data = population.log_density(draws) - np.log(densities)
        weights = _capped(without_data + likelihoods, 1)
        if 1 / (weights @ weights) > ENOUGH_WITHOUT_PARTS:
            return _guarded(self._whole, population)
        mixture = self._whole.scaled(FROM_WHOLE)
        for power in POWERS:
            part = self._part(draws, without_data + power * likelihoods, rng)
            mixture = mixture.plus(part, FROM_EACH_PART)
        return _guarded(mixture, population)

    def final_proposal(self, population: Normal) -> Mixture:
        """Share the draws among all the distributions so far, as they suit the posterior."""
        if not len(self.draws):
            return Mixture.of(population)
        self._adapt(population)
        pool = self.proposals.plus(self._whole, len(self.draws) / 2)
        weights = _capped(self.log_weights(population), CAPPED_AT_LAST)
        densities = pool.densities(self.draws[evenly_chosen(weights, DRAWS_FOR_REFITS, 0.5)])
        shares = pool.shares
        for _ in range(REFITS):
            shares = shares * (densities / (shares @ densities)).mean(axis=1)
        is_kept = shares > NEGLIGIBLE_SHARE
        return _guarded(pool.only(is_kept, shares[is_kept]), population)

    @property
    def _whole(self) -> Mixture:
        return Mixture.around(self.centre, self._covariance)

    def _adapt(self, population: Normal) -> None:
        """Few draws give a poor covariance, so the last one counts as a draw per coordinate."""
        weights = _capped(self.log_weights(population), min(CAPPED_IN_WHOLE, len(self.draws) // 4))
        self.centre = weights @ self.draws
        offsets, size = self.draws - self.centre, len(self.centre)
        share = size / (size + 1 / (weights @ weights))
        self._covariance = share * self._covariance + (1 - share) * (offsets.T * weights) @ offsets

    def _part(self, draws: Floats, log_weights: Floats, rng: np.random.Generator) -> Mixture:
        """Centre on one of the best draws, and take the shape of its neighbours among them."""
        neighbours = max(FEWEST_NEIGHBOURS, NEIGHBOURS_PER_COORDINATE * len(self.centre))
        count = min(CANDIDATES_PER_NEIGHBOUR * neighbours, len(draws) // 3)
        rows = np.argsort(-log_weights, kind="stable")[:count]
        row = rng.choice(rows, p=_capped(log_weights[rows], CAPPED_IN_PART))
        centre = draws[row]
        offsets = draws[rows] - centre
        precision = np.linalg.pinv(np.atleast_2d(np.cov(offsets.T)), hermitian=True)
        distances = (offsets @ precision * offsets).sum(axis=1)
        near = offsets[np.argsort(distances, kind="stable")[:neighbours]]
        covariance = (near.T @ near + self._covariance) / (len(near) + 1)
        is_borrowed = row >= len(self.draws)
        return Mixture.around(centre, covariance * (WIDTH_IF_BORROWED**2 if is_borrowed else 1))


def _guarded(own: Mixture, population: Normal) -> Mixture:
    """Return a proposal whose shares sum to 1, of which the population has some."""
    own = own.scaled((1 - FROM_POPULATION) / own.shares.sum())
    return own.plus(Mixture.of(population), FROM_POPULATION)


def _capped(log_weights: Floats, count: int) -> Floats:
    """Return weights that sum to 1, of which the greatest ``count`` are equal."""
    cap = np.partition(log_weights, -count)[-count]
    weights = np.exp(np.clip(log_weights - cap, -200, 0))
    return np.asarray(weights / weights.sum())
