"""What a search reports: the default study at full size, and the honesty of its figures."""

import math

import pytest
from helpers import Rote, RoteParticipant, small_study

from chrest_sim import (
    InputError,
    Ndsga,
    Ndsga2005,
    Response,
    Rival,
    evaluate,
    fitted_model,
    five_four,
    five_four_tasks,
    optimise,
    read_evaluations,
    read_results,
    theory,
)
from chrest_sim.core.draws import REPORTING_COHORT, SELECTION_COHORT

# Found by differential evolution. For aad-2nd, the context model's sensitivity is above 20.
TRUE_OPTIMA = {
    "context": (0.03093, 0.03354, 0.02846, 0.02984, 0.02835, 0.02547, 87_422, 84.44),
    "prototype": (0.18868, 0.08989, 0.12204, 0.06125, 0.08739, 0.05812, 87_422, 84.44),
}


@pytest.fixture(scope="module")
def results(default_run):
    return read_results(default_run)


@pytest.mark.parametrize(
    ("task", "winner", "bound"),
    [
        ("sse-avg", "context", 0.035),
        ("aad-avg", "context", 0.030),
        ("sse-time", "chrest", 58_000),
        ("aad-time", "chrest", 62),
    ],
)
def test_the_default_run_beats_lane_and_gobets_table_2(results, task, winner, bound):
    model = results.winner(task)
    assert (model.theory, model.participants) == (winner, 20_000)
    assert model.fits[task].fitness < bound


def test_the_default_run_names_its_closest_fits_and_stops_by_itself(results):
    assert [task.leaders for task in results.tasks] == [("context",)] * 6 + [("chrest",)] * 2
    assert (results.settled, results.generations < 1_000) == (True, True)


@pytest.mark.parametrize("name", ["context", "prototype", "perceptron"])
def test_response_time_is_predictive_as_in_table_3(results, name):
    found = {(v.theory, v.parameter, v.task): v for v in results.predictive}
    assert found[name, "response_ms", "aad-time"].value == pytest.approx(1130, abs=2)
    assert found[name, "response_ms", "aad-time"].correlation > 0.95


@pytest.mark.parametrize("name", TRUE_OPTIMA)
def test_the_exact_theories_reach_their_true_optima(results, name):
    found = [results.best(name, task.name).fits[task.name].fitness for task in results.tasks]
    assert found == pytest.approx(TRUE_OPTIMA[name], rel=0.01)


def test_reported_fits_are_those_of_the_reported_parameters_on_unseen_participants(
    results, default_run
):
    for model in results.models:
        assert evaluate(fitted_model(default_run, model.theory, model.goal)) == model.fits
    searched = read_evaluations(default_run).set_index("id")
    assert searched["cohort"].min() > max(SELECTION_COHORT, REPORTING_COHORT)
    winner = results.winner("sse-time")
    assert searched.loc[winner.evaluation, "search_fitness.sse-time"] == winner.search_fitness
    assert searched["search_fitness.sse-time"].min() < 0.8 * winner.fits["sse-time"].fitness
    (picked,) = (each for each in results.finalists if each.evaluation == winner.evaluation)
    assert picked.fitness[6] != winner.fits["sse-time"].fitness


def test_a_parameter_that_a_task_ignores_takes_the_compromises_value(results):
    compromise = results.best("chrest").parameters
    chooser, timer = (results.best("chrest", task).parameters for task in ("sse-avg", "sse-time"))
    assert chooser["sorting_ms"] == compromise["sorting_ms"] != timer["sorting_ms"]
    assert chooser["learning_probability"] != compromise["learning_probability"]


def test_the_compromise_is_the_best_all_rounder(results):
    def mean_share(model):
        return sum(model.fits[task.name].fitness / task.constant for task in results.tasks)

    for name in TRUE_OPTIMA:
        own = [model for model in results.models if model.theory == name]
        assert min(own, key=mean_share).goal == "compromise"


@pytest.mark.parametrize("algorithm", ["ndsga", "ndsga-2005"])
def test_theories_with_the_same_best_fit_are_level(algorithm):
    study = small_study(theories=small_study().theories[1:], tasks=five_four_tasks()[6:7])
    (task,) = optimise(study, algorithm=algorithm, population=50, generations=30).tasks
    assert {task.winner, *task.level_with} == {"context", "prototype", "perceptron"}


@pytest.mark.slow
def test_the_2005_algorithm_makes_exactly_its_population_each_generation():
    results = optimise(small_study(algorithm=Ndsga2005(population=8)), refine=False)
    assert results.evaluations == 4 * 8 * 24
    with pytest.raises(InputError, match="ndsga-2005 has no 'refine'"):
        optimise(small_study(), algorithm="ndsga-2005", refine=True)


@theory
class Moody(Rote):
    """Gives no time at all when idle."""

    def participant(self, design, draws):
        person = RoteParticipant(self, design)
        if self.pace == "idle":
            person.respond = lambda *_: Response.naming(None, design, math.nan)
        return person


def plain_python_study(*theories):
    return small_study(
        theories=theories,
        tasks=five_four_tasks(five_four(blocks=1))[4::2],
        algorithm=Ndsga(population=6, participants=4, refine_participants=4),
        generations=6,
        fresh_participants=2_000,
    )


@pytest.mark.slow
def test_a_theory_in_plain_python_is_fitted_on_fewer_participants_and_its_failures_counted():
    results = optimise(plain_python_study(Moody))
    best = results.winner("sse-time")
    assert (best.parameters["pace"], best.participants) == ("slow", 100)
    assert isinstance(best.parameters["capacity"], int)
    table = read_evaluations("five-four.sqlite")
    assert table["failure"].notna().equals(table["moody.pace"] == "idle")
    assert results.failures == table["failure"].notna().sum() > 0


def test_a_theory_that_always_fails_gives_no_result():
    with pytest.raises(InputError, match="moody cannot do the task"):
        optimise(plain_python_study(Rival(Moody, fixed={"pace": "idle"})))
