"""The algorithms on made-up problems whose answers are known."""

import itertools

import attrs
import numpy as np
import pytest

from chrest_sim import Ndsga, Ndsga2005
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.archive.archive import Archive, Header
from chrest_sim.optimiser.evolution.driver import Driver, unarchived
from chrest_sim.optimiser.local.descent import Objective, side_by_side
from chrest_sim.optimiser.local.refits import best_of_restarts
from chrest_sim.optimiser.problem import Problem, Scores

SPACE = Space(tuple(Gene(name, name, "real", 0, 10) for name in "xyz"))
NARROW = Space(tuple(Gene(name, name, "real", 0, 4, widens=(False, True)) for name in "xyz"))
OPTIMA = np.array([[2.0, 7, 0], [8, 3, 5]])


def bowls(batch):
    """Two tasks. The theory "worse" is dominated everywhere."""
    distances = ((batch.points[:, None] - OPTIMA) ** 2).sum(axis=2)
    return distances + (1 if batch.theory == "better" else 1_000)


def problem_of(fitness, spaces, deterministic=True, excess=0.0, **more):
    def score(batches):
        return [Scores(fitness(b), np.full((len(b.points), 2), excess)) for b in batches]

    named = frozenset(spaces if deterministic else ())
    return Problem(spaces, ("one", "two"), np.ones(2), score, named, **more)


@pytest.fixture
def search(tmp_path):
    numbers = itertools.count()

    def run(
        algorithm,
        generations,
        fitness=bowls,
        space=SPACE,
        deterministic=True,
        excess=0.0,
        path=None,
    ):
        spaces = {"better": space, "worse": space}
        problem = problem_of(fitness, spaces, deterministic, excess)
        header = Header(1, spaces, problem.tasks, {})
        with Archive(tmp_path / (path or f"{next(numbers)}.sqlite"), create=header) as archive:
            driver = Driver(algorithm, problem, archive)
            return driver, list(driver.run(generations))

    return run


def test_restarts_find_every_optimum_even_of_a_dominated_theory(search):
    driver, standings = search(Ndsga(population=24), 70)
    assert standings[-1].front["worse"] == 0
    for theory, models in driver.search.population.items():
        best = models.points[
            driver.search.problem.goal_values(theory, models.fitness).argmin(axis=0)
        ]
        tolerance = 0.01 if theory == "better" else 0.2
        np.testing.assert_allclose(best, [*OPTIMA, OPTIMA.mean(axis=0)], atol=tolerance)


def test_goals_take_turns_and_a_converged_fit_is_polished():
    problem, origins = problem_of(bowls, {"better": SPACE}), set()
    for search in unarchived(Ndsga(population=12), problem, 1, 60):
        origins |= {batch.origin for batch in search.unsaved}
    assert {f"attempt for {goal}" for goal in problem.goals} <= origins
    assert search.best_so_far("better") == pytest.approx(1, abs=1e-6)
    ends = search.history.find("better", search.restart_ends("better")["two"])
    assert ends.fitness[:, 1].min() > search.best_so_far("better")[1]


def test_a_widened_search_resumes_exactly_and_leaves_its_problem_as_it_was(tmp_path):
    problem = problem_of(bowls, {"better": NARROW}, limits={"better": [(0, np.inf)] * 3})

    def run(name, generations):
        header = Header(1, problem.spaces, problem.tasks, {})
        with Archive(tmp_path / name, create=header) as archive:
            driver = Driver(Ndsga(population=6), problem, archive)
            list(driver.run(generations))
            return driver

    whole, (*_, resumed) = run("whole", 16), [run("parts", stop) for stop in (5, 7, 16)]
    widened = whole.search.problem.spaces
    assert problem.spaces == {"better": NARROW} != widened == resumed.search.problem.spaces
    assert resumed.search.save() == whole.search.save()


@pytest.mark.parametrize(("widens", "expected"), [(True, OPTIMA[1]), (False, [4, 3, 4])])
def test_a_refit_widens_its_ranges_or_says_that_they_limit_it(widens, expected):
    space = Space(tuple(attrs.evolve(gene, widens=(False, widens)) for gene in NARROW.genes))
    problem, rng = problem_of(bowls, {"better": space}), np.random.default_rng(1)
    objective = Objective.of(problem, "better", "two", (1, 1))
    refit = best_of_restarts(objective, [(0, np.inf)] * 3, rng, 60, 2)
    (found,) = side_by_side(problem, "better", [("two", refit)], None)
    assert found.point == pytest.approx(expected, abs=0.1)
    assert found.complete == widens


def test_elitism_never_loses_a_best_model(search):
    driver, standings = search(Ndsga(population=10, refine=False), 40)
    best = [standing.leaders()["one"][1] for standing in standings]
    assert best == sorted(best, reverse=True)
    assert best[-1] == driver.history.of("better").fitness[:, 0].min()


def test_no_deterministic_model_is_bred_twice(search):
    space = Space(tuple(Gene(name, name, "integer", 0, 3) for name in "xyz"))
    driver, _ = search(Ndsga(population=10, refine=False), 80, space=space)
    points = driver.history.of("better").points
    assert len(np.unique(points, axis=0)) == len(points) < 4**3


def test_the_best_so_far_outlives_a_population_that_loses_it(search):
    driver, standings = search(Ndsga2005(population=4), 60)
    best = driver.history.of("better").fitness[:, 0].min()
    assert standings[-1].leaders()["one"][1] == best
    assert best < driver.search.population["better"].fitness[:, 0].min()


def test_the_reported_front_equals_a_brute_force_one(search):
    driver, standings = search(Ndsga2005(population=20), 5, lambda batch: batch.points[:, :2] * 1)
    pool = np.vstack([models.fitness for models in driver.search.population.values()])
    assert standings[-1].front == {
        theory: sum(
            not ((pool <= row).all(axis=1) & (pool < row).any(axis=1)).any() for row in each.fitness
        )
        for theory, each in driver.search.population.items()
    }


def test_the_2005_algorithm_retains_at_most_half_and_each_tasks_best_first(search):
    driver, _ = search(Ndsga2005(population=20, mutation_probability=0), 2)
    models = driver.history.of("better")
    parents, children = models[:20], models[20:]
    assert children.points[:2].tolist() == parents.points[parents.fitness.argmin(axis=0)].tolist()

    def all_on_the_front(batch):
        return batch.points[:, :1] * [1, -1]

    driver, _ = search(Ndsga2005(population=20), 2, all_on_the_front)
    points = driver.history.of("better").points
    kept_genes = (points[20:, None] == points[:20]).sum(axis=2).max(axis=1)
    assert kept_genes[:10].tolist() == [2] * 10
    assert kept_genes[10:].min() < 2


def test_the_bias_speeds_convergence_on_a_predictive_variable(search):
    def valley(batch):
        return np.column_stack([abs(batch.points[:, 0] - 3), batch.points[:, 1:].sum(axis=1)])

    def mean_distance(bias):
        driver, _ = search(Ndsga2005(population=200, bias=bias), 6, valley)
        return driver.history.of("better").fitness[:, 0].mean()

    assert mean_distance(True) < 0.9 * mean_distance(False)


def test_only_the_default_subtracts_sampling_variance(search):
    for algorithm, expected in ((Ndsga(), 0.75), (Ndsga2005(), 1)):
        driver, _ = search(algorithm, 1, lambda b: np.ones((len(b.points), 2)), excess=0.25)
        assert (driver.history.of("better").fitness == expected).all()


def test_a_lucky_champion_loses_its_luck(search):
    def lucky_at_first(batch):
        return np.full((len(batch.points), 2), 0.0 if batch.cohort.id == 1 else 1.0)

    driver, standings = search(
        Ndsga(population=2, refine=False), 12, lucky_at_first, deterministic=False
    )
    assert standings[0].leaders()["one"][1] == 0
    assert standings[-1].leaders()["one"][1] > 0.8
    assert driver.search.population["better"].participants.max() > 100


@pytest.mark.parametrize("algorithm", [Ndsga(population=6), Ndsga2005(population=6)])
@pytest.mark.parametrize("deterministic", [True, False])
def test_resuming_is_exact_through_restarts_and_failures(search, algorithm, deterministic):
    def patchy(batch):
        noise = 0 if deterministic else np.random.default_rng(batch.cohort.id).random()
        return np.where(batch.points[:, :1] > 7, np.nan, bowls(batch) + noise * batch.points[:, :2])

    whole, _ = search(algorithm, 50, patchy, deterministic=deterministic)
    for stop in (1, 9, 10, 27, 42, 50):
        resumed, _ = search(
            algorithm, stop, patchy, deterministic=deterministic, path="resumed.sqlite"
        )
    assert resumed.search.save() == whole.search.save()
    for theory in ("better", "worse"):
        assert not whole.history.of(theory).succeeded.all()
        np.testing.assert_equal(
            resumed.history.of(theory).columns(), whole.history.of(theory).columns()
        )


@pytest.mark.parametrize("algorithm", [Ndsga(population=6), Ndsga2005(population=6)])
@pytest.mark.parametrize("genes", [(), (Gene("c", "c", "choice", 0, 1, options=("a", "b")),)])
def test_a_space_smaller_than_the_population_ends_normally(search, algorithm, genes):
    def fitness(batch):
        return np.tile(2 - batch.points.sum(axis=1, keepdims=True), 2)

    _, standings = search(algorithm, 12, fitness, Space(genes))
    assert standings[-1].leaders()["one"][1] == 2 - len(genes)


def test_a_stochastic_theory_leads_by_its_large_cohorts(search):
    def lucky_when_small(batch):
        return bowls(batch) - 50 * (batch.cohort.size == 100)

    _, standings = search(Ndsga(population=6), 45, lucky_when_small, deterministic=False)
    assert standings[0].leaders()["one"][1] < 1 <= standings[-1].leaders()["one"][1]
