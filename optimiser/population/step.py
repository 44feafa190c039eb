"""Moves a population to where the draws so far make everyone most likely: the M step of EM."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import Bounds, minimize

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population import prior
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.importance import PersonSample
from chrest_sim.optimiser.population.scales import Scales

LONGEST_STEP, LARGEST_RESCALING = 0.8, 0.4
"""In a round, a mean moves by at most so many SDs, and the logarithm of an SD by so much."""
DAMPING = 3
"""A step is resisted in proportion to its Monte Carlo noise, which it would otherwise chase."""
NOISE_GROWTH, NOISE_PER_PERSON = 2, 0.01
"""A step is halved until the evidence there has no more Monte Carlo variance than so many times the
present one, plus so much. Where draws are sparse, a few lucky ones can make a false peak."""
NEGLIGIBLE_WEIGHT = 1e-6


def climb(people: Sequence[PersonSample], now: Normal, scales: Scales, least_sd: float) -> Normal:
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

    best = best_step(evidence_after, now, scales, damping, least_sd)
    if least_sd:
        return best  # While it is kept wide, speed matters more than a false step.
    shift, rescaling = (best.mean - now.mean) / now.sd, np.log(best.sd / now.sd)
    allowed = NOISE_GROWTH * unmoved @ unmoved + NOISE_PER_PERSON * count
    while (weighed(shift, np.exp(-2 * rescaling))[1] ** 2).sum() > allowed:
        shift, rescaling = shift / 2, rescaling / 2
    return Normal(now.mean + now.sd * shift, now.sd * np.exp(rescaling))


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
