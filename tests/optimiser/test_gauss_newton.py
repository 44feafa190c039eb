"""Local searches by Gauss-Newton steps, and when a search makes them."""

from collections import Counter

import numpy as np
import pytest
from scipy.optimize import least_squares, linprog, minimize

from chrest_sim import AAD, RMSD, SSE, Ndsga
from chrest_sim.core.model.space import Gene, Space
from chrest_sim.optimiser.archive.archive import Archive, Header
from chrest_sim.optimiser.evolution.driver import Driver, unarchived
from chrest_sim.optimiser.problem import Problem, Scores, SmoothFitness

X = np.linspace(0, 1, 12)
DATA = 2 * np.exp(-3 * X) + 0.5 + np.random.default_rng(0).normal(0, 0.05, 12)
OTHER = 3 * np.exp(-X) + 0.1
SPACE = Space(tuple(Gene(name, name, "real", 0, 10) for name in "abc"))


def decay(batch):
    a, b, c = batch.points.T[..., None]
    return a * np.exp(-b * X) + c + (50 * X if batch.theory == "worse" else 0)


def noisy(batch):
    """A number decides draws, so the predictions move in steps."""
    draws = np.random.default_rng([batch.cohort.id % 2**32]).random((batch.cohort.size, len(X)))
    return 4 * (draws < decay(batch)[:, None] / 4).mean(axis=1)


def problem_of(predict, tasks, space=SPACE, theories=("one",), deterministic=True, **more):
    """``tasks`` holds each one's fitness function and data."""
    smooth = {
        name: SmoothFitness(lambda p, f=fitness, d=data: f(p, d), data, fitness.power)
        for name, (fitness, data) in tasks.items()
    }

    def score(batch):
        predictions = predict(batch)
        fitness = np.column_stack([each.of(predictions) for each in smooth.values()])
        asked = batch.tasks or problem.tasks_of(batch.theory)
        fitness[:, [task not in asked for task in range(len(tasks))]] = np.nan
        return Scores(fitness, 0 * fitness, predictions=dict.fromkeys(asked, predictions))

    problem = Problem(
        dict.fromkeys(theories, space),
        tuple(tasks),
        np.ones(len(tasks)),
        lambda batches: list(map(score, batches)),
        frozenset(theories if deterministic else ()),
        smooth={(theory, task): each for theory in theories for task, each in smooth.items()},
        **more,
    )
    return problem


def settled(problem, generations=300, **settings):
    """Return a search once it has no more to do, and each batch with its generation."""
    batches = []
    for number, search in enumerate(
        unarchived(Ndsga(**settings), problem, 1, generations), start=1
    ):
        batches += [(number, batch) for batch in search.unsaved]
        if search.is_settled:
            break
    return search, batches


def errors(point, data=DATA):
    return point[0] * np.exp(-point[1] * X) + point[2] - data


def test_a_fit_is_found_before_it_is_confirmed_and_equals_scipys():
    search, batches = settled(problem_of(decay, {"sse": (SSE(), DATA)}), population=10)
    assert search.best_so_far("one")[0] == pytest.approx(2 * least_squares(errors, [1, 1, 1]).cost)
    first = {batch.origin: number for number, batch in reversed(batches)}
    assert first["descent for sse"] < first["sprint for sse"]
    assert len(search.history) < 1_000
    assert len(search.restart_ends("one")["sse"]) == 4


def test_absolute_errors_reach_the_optimum_of_a_linear_programme():
    terms = np.column_stack([1 + 0 * X, 1 - X, (1 - X) ** 4])
    problem = problem_of(lambda batch: batch.points @ terms.T, {"aad": (AAD(), DATA)})
    cost, slack = np.r_[0, 0, 0, np.ones(24) / 12], np.eye(12)
    exact = linprog(cost, A_eq=np.hstack([terms, slack, -slack]), b_eq=DATA).fun
    assert settled(problem, population=10)[0].best_so_far("one")[0] == pytest.approx(exact, 2e-3)


def test_a_compromise_weighs_unlike_fitnesses_rightly():
    problem = problem_of(decay, {"sse": (SSE(), DATA), "rmsd": (RMSD(), OTHER)})
    found = settled(problem, population=10)[0].best_point("one", "compromise")

    def mean(point):
        return ((errors(point) ** 2).sum() + np.sqrt((errors(point, OTHER) ** 2).mean())) / 2

    assert mean(found) == pytest.approx(minimize(mean, [2, 3, 0.5]).fun, rel=1e-4)


def test_a_threshold_without_a_slope_is_still_found_by_most_restarts():
    def step(batch):
        height, threshold, _ = batch.points.T[..., None]
        return height * (np.linspace(0, 10, 200) > threshold)

    data = 3.0 * (np.linspace(0, 10, 200) > 6.17) + np.resize([0.1, -0.1], 200)
    search, _ = settled(problem_of(step, {"sse": (SSE(), data)}), population=10)
    ends = search.history.find("one", search.restart_ends("one")["sse"])
    assert ends.fitness[:, 0] == pytest.approx([2] * 4, rel=0.01)


def test_a_choice_is_changed_along_with_the_numbers_that_make_up_for_it():
    space = Space((*SPACE.genes, Gene("k", "k", "choice", 0, 2, options=("x", "y", "z"))))

    def shapes(batch):
        a, b, c, kind = batch.points.T[..., None]
        return a * np.exp(-b * X ** (3 - kind)) * 4**-kind * 4 + c

    search, _ = settled(problem_of(shapes, {"sse": (SSE(), DATA)}, space), population=4)
    ends = search.history.find("one", search.restart_ends("one")["sse"])
    assert ends.points[:, 3].tolist() == [2] * 4


def test_under_noise_the_best_is_found_and_a_hopeless_theory_is_spared_large_cohorts():
    problem = problem_of(
        noisy, {"sse": (SSE(), DATA)}, theories=("one", "worse"), deterministic=False
    )
    search, batches = settled(problem, 45, population=12, refine_participants=4_000)
    least = 2 * least_squares(errors, [1, 1, 1]).cost
    assert (errors(search.best_point("one", "sse")) ** 2).sum() < 1.3 * least
    largest = Counter(
        b.theory for _, b in batches if (b.origin, b.cohort.size) == ("sprint for sse", 4_000)
    )
    assert largest["one"] > 0 == largest["worse"]


@pytest.mark.parametrize("predict", [decay, noisy])
def test_resuming_is_exact_with_skipped_tasks_and_several_experiments(tmp_path, predict):
    problem = problem_of(
        predict,
        {"first": (SSE(), DATA), "second": (AAD(), OTHER), "third": (SSE(), OTHER)},
        theories=("one", "worse"),
        deterministic=predict is decay,
        skipped={"worse": ["first"]},
        experiments={"first": "a", "second": "b", "third": "c"},
    )

    def run(name, generations):
        header = Header(1, problem.spaces, problem.tasks, {})
        with Archive(tmp_path / name, create=header) as archive:
            algorithm = Ndsga(population=6, participants=20, refine_participants=50)
            driver = Driver(algorithm, problem, archive)
            list(driver.run(generations))
            return driver

    whole, (*_, resumed) = run("whole", 18), [run("parts", stop) for stop in (5, 6, 11, 18)]
    assert resumed.search.save() == whole.search.save()
    for theory in ("one", "worse"):
        np.testing.assert_equal(*(each.history.of(theory).columns() for each in (whole, resumed)))
    assert np.isnan(whole.history.of("worse").fitness[:, 0]).all()
    assert np.isnan(whole.history.of("one").fitness).any() == (predict is noisy)
    assert not np.isnan(whole.search.population["one"].fitness).any()


def test_a_wider_range_undoes_only_the_restarts_of_the_task_that_it_limited():
    search, _ = settled(problem_of(decay, {"a": (SSE(), DATA), "b": (SSE(), OTHER)}), population=10)
    search.widen("one", Space(tuple(gene.reaching(0, 20) for gene in SPACE.genes)), ["b"])
    assert [len(search.restart_ends("one")[task]) for task in "ab"] == [4, 0]
    assert not search.is_settled
