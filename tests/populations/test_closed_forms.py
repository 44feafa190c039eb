"""The fit of a population, on likelihoods whose integrals are known."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.population import prior
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.em import NARROW, WIDE, Fitting
from chrest_sim.optimiser.population.scales import Scales
from chrest_sim.optimiser.population.shared_start import best_shared
from chrest_sim.studies.populations.comparing import convergence_of

NOISE = 0.5


def scales_of(limits=(-math.inf, math.inf)):
    space = Space(tuple(Gene(name, name, "real", 0, 1, widens=(True, True)) for name in "xy"), {})
    return Scales(space, [limits] * 2, ["x", "y"], np.zeros(2), {})


def fitted(likelihoods, people, start, most_passes=30, sds=WIDE):
    """Take a function of a person and their draws of two coordinates."""

    def of_all(draws, number):
        return {who: likelihoods(who, own) for who, own in draws.items()}

    first = scales_of().population(np.array(start, float), sds[0])
    fitting = Fitting(first, people, scales_of(), 960, seed=1, least_sds=sds[1:])
    while not fitting.is_settled and fitting.passes < most_passes:
        fitting.explore(of_all)
    return fitting.finish(of_all)


@pytest.fixture(scope="module")
def normals():
    """Sixty people's two coordinates, each seen with normal noise, and the population of those."""
    rng = np.random.default_rng(0)
    seen = rng.normal([1, -0.5], [0.6, 1], (60, 2)) + rng.normal(0, NOISE, (60, 2))
    return seen, fitted(lambda who, own: norm.logpdf(seen[who], own, NOISE).sum(axis=1), 60, [0, 0])


def test_a_normal_population_has_the_mean_variance_and_error_of_the_closed_form(normals):
    seen, found = normals
    assert found.population.mean == pytest.approx(seen.mean(axis=0), abs=0.02)
    assert found.population.sd == pytest.approx(np.sqrt(seen.var(axis=0) - NOISE**2), rel=0.05)
    errors = np.sqrt(found.covariance_of_means.diagonal())
    assert errors == pytest.approx(seen.std(axis=0) / 60**0.5, rel=0.15)


def test_its_people_have_the_evidence_and_the_shrinkage_of_the_closed_form(normals):
    seen, found = normals
    mean, sd = found.population.mean, found.population.sd
    exact = norm.logpdf(seen, mean, np.hypot(sd, NOISE)).sum(axis=1)
    assert found.evidence == pytest.approx(exact, abs=0.15)
    assert abs(found.evidence.sum() - exact.sum()) < 3 * found.se < 1.5
    shrunk = mean + (seen - mean) * sd**2 / (sd**2 + NOISE**2)
    centres = [person.weights @ person.draws for person in found.people]
    np.testing.assert_allclose(centres, shrunk, atol=0.08)


def test_its_penalty_is_what_leaving_each_person_out_costs(normals):
    seen, found = normals
    others = np.array([np.delete(seen, who, axis=0) for who in range(len(seen))])
    left_out = norm.logpdf(seen, others.mean(axis=1), others.std(axis=1)).sum()
    left_in = norm.logpdf(seen, seen.mean(axis=0), seen.std(axis=0)).sum()
    assert found.optimism.sum() == pytest.approx(left_in - left_out, rel=0.2)


def test_a_narrow_peak_that_some_people_find_is_found_for_others_too():
    """Four people have only that peak, six a broad one as well, and the rest only a broad one."""
    seen, peak, width = np.random.default_rng(1).normal(0, 1, (40, 2)), 1.5, 0.03
    of_broad, of_narrow = np.repeat([[-np.inf, 0, 0], [0, 3, -np.inf]], [4, 6, 30], axis=1)

    def likelihoods(who, draws):
        broad = norm.logpdf(draws, seen[who], NOISE).sum(axis=1) + of_broad[who]
        return np.logaddexp(broad, norm.logpdf(draws, peak, width).sum(axis=1) + of_narrow[who])

    found = fitted(likelihoods, len(seen), [0, 0])
    mean, sd = found.population.mean, found.population.sd
    broad = norm.logpdf(seen, mean, np.hypot(sd, NOISE)).sum(axis=1) + of_broad
    narrow = norm.logpdf(peak, mean, np.hypot(sd, width)).sum() + of_narrow
    assert found.evidence == pytest.approx(np.logaddexp(broad, narrow), abs=0.3)


def test_the_gap_is_of_the_order_of_the_narrow_peaks_that_no_draw_has_met(normals):
    """Each person has a peak of their own. The final sample shows nothing of those it missed."""
    seen, peaks = np.random.default_rng(2).normal(0, 0.7, (2, 80, 2))
    width, height = 0.02, 4

    def likelihoods(who, draws):
        broad = norm.logpdf(draws, seen[who], NOISE).sum(axis=1)
        return np.logaddexp(broad, norm.logpdf(draws, peaks[who], width).sum(axis=1) + height)

    found = fitted(likelihoods, len(seen), [0, 0], most_passes=6)
    mean, sd = found.population.mean, found.population.sd
    broad = norm.logpdf(seen, mean, np.hypot(sd, NOISE)).sum(axis=1)
    narrow = norm.logpdf(peaks, mean, np.hypot(sd, width)).sum(axis=1) + height
    missed = np.logaddexp(broad, narrow).sum() - found.evidence.sum()
    assert missed > 5 * found.se
    assert missed / 3 < convergence_of(found).lack < 3 * missed
    assert normals[1].new_peaks == 0


def test_people_who_are_alike_are_reached_from_a_far_start():
    """Their own data say little, so a population that had narrowed would hardly move."""
    found = fitted(lambda who, draws: norm.logpdf(draws, 0, 3).sum(axis=1), 40, [6, -6])
    standard_error = 3 / 40**0.5
    assert found.population.mean == pytest.approx([0, 0], abs=standard_error)


def test_the_prior_draws_an_amount_towards_the_middle_but_not_a_probability():
    low = Normal(np.array([-1.0, -2.0]), np.ones(2))
    assert prior.log_density(low, scales_of(), low.sd)[1][:2] == pytest.approx([1 / 4, 2 / 4])
    assert not prior.log_density(low, scales_of(limits=(0, 1)), low.sd)[1][:2].any()


def test_a_fit_that_is_stopped_while_it_still_moves_reports_its_recent_gain():
    """These people all lie far along a narrow ridge."""

    def likelihoods(who, draws):
        along, across = draws[:, 0] - 3, draws[:, 1] - draws[:, 0]
        return -(along**2) / 4 - across**2 / 0.02

    stopped, settled = (fitted(likelihoods, 20, [0, 0], most, NARROW) for most in (3, 30))
    assert not settled.recent_gain
    assert 5 < stopped.gain < settled.evidence.sum() - stopped.evidence.sum()


def test_restarts_find_a_narrow_valley_beside_a_broad_one():
    def likelihoods(models):
        broad = norm.logpdf(models, -1, 0.5).sum(axis=1)
        return np.logaddexp(broad, norm.logpdf(models, 2, 0.3).sum(axis=1) + 50)

    start, shared = best_shared(likelihoods, scales_of(), restarts=8, seed=1)
    assert start == pytest.approx([2, 2], abs=0.15)
    assert shared == pytest.approx(likelihoods(start[None])[0])
