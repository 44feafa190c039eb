"""Search ranges: no fit depends on a stimulus's unit, or on how slow people are."""

import math

import attrs
import numpy as np
import pytest
from helpers import StopAt, experiment_of, exported
from scipy.optimize import minimize

from chrest_sim import (
    SSE,
    Alcove,
    Attribute,
    Backprop,
    ChoiceProportion,
    Chrest,
    Context,
    Design,
    Item,
    Ndsga,
    Phase,
    Prototype,
    Rival,
    SimpleModel,
    Stimulus,
    Study,
    Task,
    five_four_tasks,
    optimise,
    read_record,
    real,
    theory,
)
from chrest_sim.studies.papers import lane_gobet_2005
from chrest_sim.views.documents.paper.methods import methods
from chrest_sim.views.documents.verdict import advice
from chrest_sim.views.documents.wording import parameter

POINTS = np.random.default_rng(1).random((10, 2))
IS_A = POINTS @ [0.7, 0.3] > 0.5
HUMAN = np.array([0.7, 0.45, 0.3, 0.9, 0.35, 0.8, 0.55, 0.35, 0.1, 0.2])
SEARCH = Ndsga(population=10)


def task(units=(1, 1)):
    design = Design(
        attributes=[Attribute("x"), Attribute("y")],
        stimuli=[Stimulus(n, point * units) for n, point in enumerate(POINTS)],
        categories=["A", "B"],
    )
    training = Phase("p", [Item(n, "BA"[int(IS_A[n])]) for n in range(6)], shuffled=False)
    test = Phase("test", map(Item, range(10)), kind="test")
    measure, human = ChoiceProportion("test", "A"), dict(enumerate(HUMAN))
    return Task("t", experiment_of(design, training, test), measure, human, SSE())


def fitted(*theories, units=(1, 1), generations=25, **options):
    study = Study(
        "s",
        theories,
        [task(units)],
        algorithm=SEARCH,
        generations=generations,
        response_stage=False,
    )
    return optimise(study, **options)


@pytest.fixture(scope="module")
def context_optimum():
    def sse(values):
        weight, sensitivity, guessing = values
        alike = np.exp(-sensitivity * np.abs(POINTS[:, None] - POINTS[:6]) @ [weight, 1 - weight])
        share = alike[:, IS_A[:6]].sum(axis=1) / alike.sum(axis=1)
        return ((guessing / 2 + (1 - guessing) * share - HUMAN) ** 2).sum()

    bounds = [(0, 1), (0, 200), (0, 1)]
    return min(minimize(sse, [0.5, start, 0.1], bounds=bounds).fun for start in (1, 5, 25))


@pytest.mark.parametrize("units", [(0.001, 0.001), (1_000, 1_000), (0.001, 1), (1, 1_000)])
def test_the_context_model_reaches_its_optimum_in_any_units(units, context_optimum):
    (entry,) = fitted(Context, units=units).entries()
    assert entry.fitness == pytest.approx(context_optimum, rel=1e-3)


@pytest.mark.parametrize(("kind", "units"), [(Prototype, (1_000, 1)), (Alcove, (0.001, 0.001))])
@pytest.mark.slow
def test_other_theories_fit_as_well_in_other_units(kind, units):
    usual, other = (fitted(kind, units=u, archive=f"{u}.sqlite") for u in ((1, 1), units))
    assert other.entries()[0].fitness == pytest.approx(usual.entries()[0].fitness, rel=0.01)


@theory
class Slope(SimpleModel):
    """Its range wrongly claims to suit any stimuli, so only widening can mend it."""

    ignores_order = True
    steepness: float = real(1, valid=(0, math.inf), search=(0.1, 20), scale=lambda *_: [1])

    def respond(self, person, stimulus, now):
        chance = 1 - math.exp(-self.steepness * stimulus.features[0])
        return [chance, 1 - chance]

    def learn(self, person, stimulus, answer, now):
        pass


@pytest.mark.parametrize("unit", [0.001, 1_000])
def test_a_range_is_widened_until_the_best_model_is_inside(unit):
    grid = np.linspace(0.1, 20, 20_000)
    errors = ((1 - np.exp(-grid[:, None] * POINTS[:, 0]) - HUMAN) ** 2).sum(axis=1)
    results = fitted(Slope, units=(unit, unit))
    steepness = results.best("slope").parameters["steepness"]
    assert steepness * unit == pytest.approx(grid[errors.argmin()], rel=0.01)
    assert (results.entries()[0].convergence.verdict, results.entries()[0].at_bounds) == (
        "converged",
        {},
    )
    record = read_record("s.sqlite")
    (gene,) = record.spaces["slope"].genes
    assert gene.low < steepness < gene.high
    text = " ".join(methods(record).paragraphs)
    assert f"{parameter(gene.low)} to {parameter(gene.high)}" in text
    assert ("widened" in text) == (record.spaces != record.header.spaces)


def test_a_widened_search_resumes_exactly():
    whole = fitted(Slope, units=(0.001, 1), generations=8, archive="whole.sqlite")
    for generation in (5, 6):
        with pytest.raises(KeyboardInterrupt):
            fitted(Slope, units=(0.001, 1), generations=8, observer=StopAt(generation))
    assert fitted(Slope, units=(0.001, 1), generations=8) == whole
    assert exported("s.sqlite") == exported("whole.sqlite")


@pytest.mark.parametrize(("high", "held_back"), [(0.3, {"steepness": 0.3}), (10, {})])
def test_a_range_that_was_set_is_kept_and_does_not_beat_a_theory(high, held_back):
    results = fitted(Context, Rival(Slope, ranges={"steepness": (0.1, high)}))
    assert results.best("slope").parameters["steepness"] <= high
    assert results.explanation("slope", "t").held_back == held_back
    assert results.tasks[0].leaders == ("context", "slope")[: 1 + len(held_back)]
    assert ("steepness at 0.3" in advice(results, results.tasks[0])) == bool(held_back)


@theory
class Boundary(Slope):
    """Its parameter is a place on the scale, and its fit is flat on either side of the stimuli."""

    ignores_order = True
    steepness: float = real(1)
    place: float = real(1, valid=(0, math.inf), search=(0, 2))

    def respond(self, person, stimulus, now):
        return [0.7, 0.3] if stimulus.features[0] > self.place else [0.3, 0.7]


def test_a_place_on_a_scale_is_found_in_any_unit():
    best = min(((np.where(POINTS[:, 0] > x, 0.7, 0.3) - HUMAN) ** 2).sum() for x in POINTS[:, 0])
    (entry,) = fitted(Boundary, units=(1e4, 1e4), generations=10).entries()
    assert entry.fitness == pytest.approx(best)


def test_a_range_that_is_flat_throughout_is_seen_to_limit_a_theory():
    results = fitted(Rival(Boundary, ranges={"place": (0, 100)}), units=(1e4, 1e4), generations=6)
    assert results.explanation("boundary", "t").held_back == {"place": 100}


def test_a_range_that_is_far_too_wide_still_resolves_the_optimum(context_optimum):
    (entry,) = fitted(Rival(Context, ranges={"sensitivity": (0, 30)}), units=(1e5, 1e5)).entries()
    assert entry.fitness == pytest.approx(context_optimum, rel=1e-3)


def test_without_legal_values_a_range_is_not_widened_past_1():
    @theory
    class Undeclared(Slope):
        ignores_order = True
        steepness: float = real(0.5, search=(0, 1))

    results = fitted(Undeclared, generations=6)
    assert results.explanation("undeclared", "t").held_back == {"steepness": 1}


def test_a_range_is_widened_along_a_valley_that_no_one_parameter_can_follow():
    """Differential evolution reaches 0.03019 with a sensitivity of 20, and 0.02984 beyond."""
    study = Study(
        "s",
        [Rival(Context, fixed={"response_ms": 0})],
        five_four_tasks()[3:4],
        response_stage=False,
    )
    assert optimise(study).entries()[0].fitness == pytest.approx(0.02984, rel=3e-3)


def test_a_stochastic_theory_is_seen_to_be_limited_by_a_bound_in_a_valley():
    fixed = {"learning_probability": 0.28, "order_variability": 0}
    rival = Rival(Chrest, fixed=fixed, ranges={"sorting_ms": (0, 150)})
    study = Study("s", [rival], five_four_tasks()[6:7], generations=20, fresh_participants=2_000)
    assert optimise(study).explanation("chrest", "sse-time").held_back == {"sorting_ms": 150}


def test_a_count_is_widened_no_further_than_its_theory_accepts():
    rival = Rival(Backprop, free="hidden")
    space = Study("s", [rival], [task()]).spaces["backprop"]
    limits = rival.limits(space, [task().experiment.conditions[0].design])
    # Two inputs and one output make 4 weights for each hidden unit, and one more.
    assert limits[space.columns["hidden"][0]] == (0, (10_000 - 1) // 4)


def test_slow_people_are_fitted_as_well_as_quick_ones():
    quick = five_four_tasks()[6]
    slow = attrs.evolve(quick, human={cell: 30 * ms for cell, ms in quick.human.items()})
    study = Study("s", [Context], [slow], algorithm=SEARCH, generations=25)
    (entry,) = optimise(study).entries()
    assert entry.fitness == pytest.approx(slow.constant_fitness(), rel=1e-3)
    genes = Study("s", [Chrest], [slow]).spaces["chrest"].genes
    assert [gene.high for gene in genes] == [1, 40_000, 40_000]


def test_the_reproduction_keeps_the_papers_ranges():
    genes = [gene for space in lane_gobet_2005._STUDY.spaces.values() for gene in space.genes]
    assert not any(any(gene.widens) for gene in genes)
    assert {gene.high for gene in genes} == {1, 20, 1_500, 3_000}


def test_small_values_are_not_shown_as_0():
    assert (parameter(0.000_012_34), parameter((0.9997, 0.0003))) == ("1.23e-05", "1.000,0.0003")
