"""Finds the normal population under which people's data are most likely, by Monte Carlo EM.

In each round people get a batch of draws, and the population moves to where all the draws so far
make everyone most likely. A *pass* is a few rounds, and begins by trying other people's values on
each person. Draws that have shaped the population flatter it, and those that have shaped later
proposals get too little weight. So the results come from a final sample, which shapes nothing.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.optimize import Bounds, minimize

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population import prior
from chrest_sim.optimiser.population.distributions import Mixture, Normal
from chrest_sim.optimiser.population.estimate import Estimate
from chrest_sim.optimiser.population.importance import PersonSample
from chrest_sim.optimiser.population.proposals import PersonSearch
from chrest_sim.optimiser.population.scales import Scales

FIRST_SD = 0.8
LEAST_SDS = (0.6, 0.5, 0.4, 0.3)
"""In the first passes. A mean moves by a share of its SD, so a narrow population would crawl."""
FEWEST_PASSES, MOST_PASSES, ROUNDS = 6, 9, 4
STILL_RISING = 20
"""If two passes add this much evidence, people's proposals have yet to find their peaks."""
BATCHES_IN_THE_DRAWS = 12
ENOUGH_IN_A_PASS, ENOUGH_AT_LAST = 1 / 4, 1 / 8
"""A person gets no further batch once their effective draws are this share of ``draws``."""
FEWEST_BATCHES, MOST_BATCHES = 2, 4
"""Of the final sample."""
LONGEST_STEP, LARGEST_RESCALING = 0.8, 0.4
"""In a round, a mean moves by at most so many SDs, and the logarithm of an SD by so much."""
DAMPING = 3
"""A step is resisted in proportion to its Monte Carlo noise, which it would otherwise chase."""
NEGLIGIBLE_WEIGHT = 1e-6

Likelihoods = Callable[[Mapping[int, Floats], int], Mapping[int, Floats]]
"""Takes some people's draws and a number that no other call has. Returns each draw's ln L."""


class Fitting:
    """A fit under way. ``draws``, a multiple of 240, is the most that a person finally gets."""

    def __init__(self, start: Floats, people: int, scales: Scales, draws: int, seed: int) -> None:
        self.population = Normal(start, np.where(scales.is_choice, 1, FIRST_SD))
        self.people = [PersonSearch(self.population) for _ in range(people)]
        self._evidence: list[float] = []
        self._scales, self._draws, self._calls = scales, draws, 0
        self._rng = np.random.default_rng([7, seed])

    @property
    def passes(self) -> int:
        return len(self._evidence)

    @property
    def is_ready(self) -> bool:
        """Whether only the final sample remains."""
        if self.passes < FEWEST_PASSES:
            return not self._scales.size
        return self.passes == MOST_PASSES or self._evidence[-1] - self._evidence[-3] < STILL_RISING

    def explore(self, likelihoods: Likelihoods) -> None:
        """Make a pass."""
        batch, everyone = self._draws // BATCHES_IN_THE_DRAWS, dict(enumerate(self.people))
        least_sd = LEAST_SDS[self.passes] if self.passes < len(LEAST_SDS) else 0
        if self.passes:
            self._share(likelihoods, batch)
        else:
            blind = dict.fromkeys(everyone, Mixture.of(self.population))
            self._sample(likelihoods, everyone, blind, 2 * batch)
        wanting = everyone
        for _ in range(ROUNDS):
            proposals = {
                n: each.proposal(self.population, self._rng) for n, each in wanting.items()
            }
            self._sample(likelihoods, wanting, proposals, batch)
            self.population = _climb(self.people, self.population, self._scales, least_sd)
            evidence = sum(each.weigh(self.population) for each in self.people)
            enough = ENOUGH_IN_A_PASS * self._draws
            wanting = {n: each for n, each in everyone.items() if each.effective_size < enough}
        self._evidence.append(evidence)

    def finish(self, likelihoods: Likelihoods) -> Estimate:
        """Draw the final sample."""
        people = [PersonSample(self._scales.size) for _ in self.people]
        proposals = [each.final_proposal(self.population) for each in self.people]
        wanting = dict(enumerate(people))
        for done in range(1, MOST_BATCHES + 1):
            own = {n: proposals[n] for n in wanting}
            self._sample(likelihoods, wanting, own, self._draws // MOST_BATCHES)
            if done >= FEWEST_BATCHES:
                enough = ENOUGH_AT_LAST * self._draws
                wanting = {n: each for n, each in wanting.items() if each.effective_size < enough}
        evidence = np.array([each.weigh(self.population) for each in people])
        return Estimate(self.population, people, evidence, self._scales)

    def _sample(
        self,
        likelihoods: Likelihoods,
        people: Mapping[int, PersonSample],
        proposals: Mapping[int, Mixture],
        count: int,
    ) -> None:
        draws = {who: each.draw(count // 2, self._rng) for who, each in proposals.items()}
        for who, logs in self._tried(likelihoods, draws).items():
            people[who].add(draws[who], logs, proposals[who])
            people[who].weigh(self.population)

    def _share(self, likelihoods: Likelihoods, count: int) -> None:
        """A narrow peak that one person's draws have found often suits others too."""
        pool = np.vstack([each.resampled(count, self._rng) for each in self.people])
        draws = {who: self._rng.choice(pool, count) for who in range(len(self.people))}
        for who, logs in self._tried(likelihoods, draws).items():
            self.people[who].borrow(draws[who], logs)

    def _tried(self, likelihoods: Likelihoods, draws: Mapping[int, Floats]) -> Mapping[int, Floats]:
        self._calls += 1
        return likelihoods(draws, self._calls) if draws else {}


def _climb(people: Sequence[PersonSample], now: Normal, scales: Scales, least_sd: float) -> Normal:
    """Reweigh the draws for populations near this one, and return the best."""
    kept = [(each, each.weights > NEGLIGIBLE_WEIGHT) for each in people]
    sizes, count = [rows.sum() for _, rows in kept], len(people)
    starts = np.cumsum([0, *sizes[:-1]])
    units = (np.vstack([person.draws[rows] for person, rows in kept]) - now.mean) / now.sd
    powers = np.hstack([units, units**2])
    ratios = np.concatenate([person.log_ratios[rows] for person, rows in kept])

    def weighed(shift: Floats, precision: Floats) -> tuple[float, Floats]:
        logs = ratios + powers @ np.append(shift * precision, -precision / 2)
        tops = np.maximum.reduceat(logs, starts)
        weights = np.exp(np.maximum(logs - tops.repeat(sizes), -200))
        totals = np.add.reduceat(weights, starts)
        return (tops + np.log(totals)).sum(), weights / totals.repeat(sizes)

    unmoved = weighed(0 * now.sd, np.ones(len(now.sd)))[1]
    damping = DAMPING * np.minimum(np.add.reduceat(unmoved**2, starts), 0.1).sum()

    def evidence_after(shift: Floats, rescaling: Floats) -> tuple[float, Floats]:
        precision = np.exp(-2 * rescaling)
        evidence, weights = weighed(shift, precision)
        evidence -= count * (shift**2 * precision / 2 + rescaling).sum()
        sums, squares = np.split(weights @ powers, 2)
        scatter = squares - 2 * shift * sums + count * shift**2
        return evidence, np.append((sums - count * shift) * precision, scatter * precision - count)

    return best_step(evidence_after, now, scales, damping, least_sd)


def best_step(
    evidence_after: Callable[[Floats, Floats], tuple[float, Floats]],
    now: Normal,
    scales: Scales,
    damping: float,
    least_sd: float = 0,
) -> Normal:
    """Return the most probable population within one round's reach.

    The function takes a shift of the means, in SDs, and one of the SDs' logarithms. It returns the
    summed evidence and its gradient.
    """

    def moved(step: Floats) -> Normal:
        shift, rescaling = step.reshape(2, -1)
        return Normal(now.mean + now.sd * shift, now.sd * np.exp(rescaling))

    def loss(step: Floats) -> tuple[float, Floats]:
        evidence, slope = evidence_after(*step.reshape(2, -1))
        log_prior, of_prior = prior.log_density(moved(step), scales, now.sd)
        resistance = damping * float(step @ step) / 2
        return resistance - evidence - log_prior, damping * step - slope - of_prior

    shifts = np.clip((scales.range_of_means - now.mean) / now.sd, -LONGEST_STEP, LONGEST_STEP)
    shrinking = np.log(np.clip(least_sd / now.sd, np.exp(-LARGEST_RESCALING), 1))
    rescalings = np.array([shrinking, np.full(scales.size, LARGEST_RESCALING)]) * ~scales.is_choice
    bounds, none = Bounds(*np.hstack([shifts, rescalings])), np.zeros(2 * scales.size)
    best = minimize(loss, none, method="L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": 10})
    return moved(best.x)
