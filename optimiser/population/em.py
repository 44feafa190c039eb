"""Finds the normal population under which people's data are most likely, by Monte Carlo EM.

In each round people get a batch of draws, and the population moves to where all the draws so far
make everyone most likely. A *pass* is a few rounds, and begins by trying other people's values on
each person. Draws that have shaped the population flatter it, and those that have shaped later
proposals get too little weight. So the results come from a final sample, which shapes nothing.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population import prior
from chrest_sim.optimiser.population.distributions import Mixture, Normal
from chrest_sim.optimiser.population.estimate import LEAST_GAIN, Estimate
from chrest_sim.optimiser.population.importance import PersonSample
from chrest_sim.optimiser.population.proposals import PersonSearch
from chrest_sim.optimiser.population.scales import Scales
from chrest_sim.optimiser.population.step import climb

WIDE, NARROW = (0.8, 0.6, 0.5, 0.4, 0.3), (0.15, 0.1)
"""The first SD, and then the least in each of the first passes. A mean moves by a share of its
SD, so from a rough start a narrow population would crawl."""
FEWEST_FREE_PASSES, ROUNDS = 2, 4
STILL_RISING = 20
"""If two passes add this much evidence, people's proposals have yet to find their peaks."""
LEAST_PEAK = 1.0
"""New draws that add this much to one person's evidence have met a peak that the others missed."""
BATCHES_IN_THE_DRAWS = 12
ENOUGH_IN_A_PASS, ENOUGH_AT_LAST = 1 / 4, 1 / 8
"""A person gets no further batch once their effective draws are this share of ``draws``."""
FEWEST_BATCHES, MOST_BATCHES = 2, 4
"""Of the final sample."""

Likelihoods = Callable[[Mapping[int, Floats], int], Mapping[int, Floats]]
"""Takes some people's draws and a number that no other call has. Returns each draw's ln L."""


class Fitting:
    """A fit under way. ``draws``, a multiple of 240, is the most that a person finally gets.

    In its first passes, no SD falls below the ``least_sds``. ``evidence`` has the sum over people
    after each pass.
    """

    def __init__(
        self,
        start: Normal,
        people: int,
        scales: Scales,
        draws: int,
        seed: int,
        least_sds: Sequence[float] = (),
    ) -> None:
        self.population = start
        self.people = [PersonSearch(self.population) for _ in range(people)]
        self.evidence: list[float] = []
        self._gains: list[float] = []
        self._peaks: list[float] = []
        self._scales, self._draws, self._least_sds, self._calls = scales, draws, least_sds, 0
        self._rng = np.random.default_rng([7, seed])

    @property
    def passes(self) -> int:
        return len(self.evidence)

    @property
    def is_settled(self) -> bool:
        """People who are alike make a narrow population, which is slow to follow a ridge."""
        if self.passes < len(self._least_sds) + FEWEST_FREE_PASSES:
            return not self._scales.size
        is_rising = self.evidence[-1] - self.evidence[-3] > STILL_RISING
        return not is_rising and self._recent_gain < LEAST_GAIN

    @property
    def _recent_gain(self) -> float:
        """What the population's moves in the last two passes were worth."""
        return float(np.abs(self._gains[-2:]).sum())

    def _evidence_of_each(self, population: Normal) -> Floats:
        return np.array([each.evidence(population) for each in self.people])

    def log_posterior(self, population: Normal) -> float:
        evidence = sum(each.evidence(population) for each in self.people)
        return evidence + prior.log_density(population, self._scales, population.sd)[0]

    def explore(self, likelihoods: Likelihoods, *, moves: bool = True) -> None:
        """Make a pass. Unless the population ``moves``, only people's proposals change."""
        batch, everyone = self._draws // BATCHES_IN_THE_DRAWS, dict(enumerate(self.people))
        least_sd = self._least_sds[self.passes] if self.passes < len(self._least_sds) else 0
        known = self._evidence_of_each(self.population) if self.passes else np.inf
        if self.passes:
            self._share(likelihoods, batch)
        else:
            blind = dict.fromkeys(everyone, Mixture.of(self.population))
            self._sample(likelihoods, everyone, blind, 2 * batch)
        wanting, before = everyone, self.population
        for _ in range(ROUNDS):
            own = {n: each.proposal(self.population, self._rng) for n, each in wanting.items()}
            self._sample(likelihoods, wanting, own, batch)
            if moves:
                self.population = climb(self.people, self.population, self._scales, least_sd)
            evidence = sum(each.weigh(self.population) for each in self.people)
            enough = ENOUGH_IN_A_PASS * self._draws
            wanting = {n: each for n, each in everyone.items() if each.effective_size < enough}
        self.evidence.append(evidence)
        self._gains.append(self.log_posterior(self.population) - self.log_posterior(before))
        rises = self._evidence_of_each(before) - known
        self._peaks.append(float(rises[rises > LEAST_PEAK].sum()))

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
        recent_gain = 0.0 if self.is_settled else self._recent_gain
        new_peaks = sum(self._peaks[-2:])
        return Estimate(self.population, people, evidence, self._scales, recent_gain, new_peaks)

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
