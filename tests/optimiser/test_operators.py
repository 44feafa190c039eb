"""Dominance, variation and predictive variables, each against brute force or its definition."""

import numpy as np
import pytest
from cmaes import CMA
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.analysis.predictive import (
    bias_targets,
    correlations,
    predictive_variables,
)
from chrest_sim.optimiser.evolution.operators import blend, by_trade_off, cross, mutate, ranks
from chrest_sim.optimiser.local.cma import Strategy
from chrest_sim.optimiser.search import Scored
from chrest_sim.testing.contract import seeded

SPACE = Space(
    (
        Gene("x", "x", "real", 0, 100),
        Gene("n", "n", "integer", 1, 3),
        Gene("c", "c", "choice", 0, 2, options=("a", "b", "c")),
    )
)


def brute_force_ranks(rows):
    left, found, rank = set(range(len(rows))), {}, 0
    while left:
        beaten = {
            i
            for i in left
            for j in left
            if (rows[j] <= rows[i]).all() and (rows[j] < rows[i]).any()
        }
        found |= dict.fromkeys(left - beaten, rank)
        left, rank = beaten, rank + 1
    return [found[i] for i in range(len(rows))]


@settings(seeded, max_examples=200)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 25), st.integers(1, 9)),
        elements=st.integers(-1, 3),
        fill=st.nothing(),
    )
)
def test_ranks_equal_brute_force_with_ties_and_duplicates(fitness):
    assert ranks(fitness).tolist() == brute_force_ranks(fitness)


def test_failed_models_are_never_on_the_front():
    assert ranks(np.array([[np.inf, np.inf], [1, 2], [2, 3]])).tolist() == [3, 0, 1]
    assert ranks(np.full((1, 2), np.inf)).tolist() == [1]


def test_survivors_spread_along_a_trade_off_and_pass_over_the_dreadful():
    share = np.linspace(0, 1, 101)
    front = np.column_stack([share**2, (1 - share) ** 2] * 3)
    dreadful = np.where(np.eye(6), -1e-6, 1e6)
    chosen = by_trade_off(np.vstack([front, dreadful]), 30, np.random.default_rng(1))
    assert len(set(chosen)) == 30
    assert chosen.max() < len(front)
    assert np.histogram(share[chosen], 5, (0, 1))[0].min() >= 1


def test_blended_children_lie_among_their_parents_and_keep_one_parents_choice():
    parents = np.array([[40.0, 1, 0], [60, 3, 2]])
    children = blend(SPACE, parents, np.zeros(2, dtype=int), 4_000, np.random.default_rng(1))
    assert 30 <= children[:, 0].min() < 40 < 60 < children[:, 0].max() <= 70
    assert (set(children[:, 1]), set(children[:, 2])) == ({1, 2, 3}, {0, 2})


def test_parents_are_drawn_eight_four_two_one():
    parents = np.repeat(np.arange(5.0)[:, None], 2, axis=1)
    children = cross(parents, np.array([0, 1, 2, 3, 9]), 64_000, np.random.default_rng(1))
    shares = np.bincount(children[:, 0].astype(int)) / 4_000
    assert shares == pytest.approx([8, 4, 2, 1, 1], rel=0.05)
    # Two genes differ when the parents do, and each gave one.
    different_parents = 1 - (64 + 16 + 4 + 1 + 1) / 256
    assert (children[:, 0] != children[:, 1]).mean() == pytest.approx(different_parents / 2, 0.03)


def test_a_mutation_moves_one_gene_by_a_tenth_of_its_range():
    points = np.tile([50.0, 2, 1], (30_000, 1))
    moved = mutate(SPACE, points, 0.5, [None] * 3, np.random.default_rng(1))
    changed = moved != points
    assert changed.sum(axis=1).max() == 1
    assert changed[:, [0, 2]].mean(axis=0) == pytest.approx(1 / 6, rel=0.05)
    assert moved[changed[:, 0], 0].std() == pytest.approx(10, rel=0.05)
    assert (set(moved[:, 1]), set(moved[:, 2])) == ({1, 2, 3}, {0, 1, 2})


def test_half_the_mutations_of_a_predictive_gene_land_near_its_best_value():
    points = np.tile([85.0, 2, 1], (30_000, 1))
    moved = mutate(SPACE, points, 1, [25.0, None, None], np.random.default_rng(1))[:, 0]
    moved = moved[moved != 85]
    assert (moved < 55).mean() == pytest.approx(0.5, abs=0.02)
    assert np.median(moved[moved < 55]) == pytest.approx(25, abs=0.6)


@pytest.fixture
def models():
    rng = np.random.default_rng(1)
    points = SPACE.sample(500, rng)
    points[:, 1] = 2
    x, _, c = points.T
    noisy = abs(x - 70) + rng.normal(0, 8, 500)
    fitness = np.column_stack([noisy, abs(x - 30), c != 2, rng.random(500), np.full(500, 0.1)])
    return Scored(np.arange(500), points, fitness, np.ones(500))


def test_correlations_follow_the_papers_definition(models):
    best, correlation = correlations(SPACE, models)
    for task in range(4):
        fitness = models.fitness[:, task]
        p = models.points[fitness.argmin(), 0]
        assert best[0, task] == p
        expected = stats.pearsonr(abs(models.points[:, 0] - p), fitness).statistic
        assert correlation[0, task] == pytest.approx(expected)
    assert np.isnan(correlation[1]).all()
    assert np.isnan(correlation[:, 4]).all()


def test_only_strong_correlations_are_predictive_and_the_strongest_is_the_target(models):
    models.fitness[0] = np.inf
    found = predictive_variables(
        "t", SPACE, ["noisy", "sharp", "c", "random", "flat"], *correlations(SPACE, models)
    )
    assert [(v.parameter, v.task) for v in found] == [("x", "noisy"), ("x", "sharp"), ("c", "c")]
    assert found[2].value == "c"
    assert bias_targets(SPACE, models) == [pytest.approx(30, abs=0.5), None, 2]


@pytest.mark.parametrize(("size", "samples"), [(1, None), (3, 16), (9, None)])
def test_cma_es_takes_the_steps_of_the_cmaes_package(size, samples):
    start, shape = np.linspace(1, 2, size), np.diag(np.linspace(0.001, 0.01, size))
    ours = Strategy(start, shape, 7, samples)
    theirs = CMA(start, sigma=1.0, cov=shape.copy(), seed=7, population_size=samples)
    for _ in range(40):
        asked = ours.ask()
        np.testing.assert_allclose(asked, [theirs.ask() for _ in asked], atol=1e-5)
        values = (asked.cumsum(axis=1) ** 2).sum(axis=1)
        ours.tell(values)
        theirs.tell(list(zip(asked, values, strict=True)))
