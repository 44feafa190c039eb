import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import Rote, binary_design, small_study

from chrest_sim import (
    AAD,
    SSE,
    ChoiceProportion,
    Chrest,
    Condition,
    Context,
    Errors,
    Experiment,
    InputError,
    Item,
    Ordinal,
    Perceptron,
    Phase,
    ResponseTime,
    Run,
    Study,
    Task,
    evaluate,
    five_four,
    five_four_tasks,
    simulate,
)
from chrest_sim.core.draws import Cohort
from chrest_sim.optimiser.problem import Batch
from chrest_sim.studies.scoring import executor as executor
from chrest_sim.studies.scoring import jobs
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer

TASKS = {task.name: task for task in five_four_tasks()}
MODEL = Chrest(learning_probability=0.25, order_variability=0.5)


def test_the_eight_tasks_and_their_baselines():
    assert list(TASKS) == [
        f"{f}-{c}" for c in ("1st", "2nd", "avg", "time") for f in ("sse", "aad")
    ]
    assert round(TASKS["sse-avg"].chance_fitness(), 3) == 1.252
    assert round(TASKS["sse-time"].constant_fitness()) == 87_422
    assert round(TASKS["aad-time"].constant_fitness(), 2) == 84.44
    assert TASKS["aad-time"].chance_fitness() is None
    assert [TASKS[name].unit for name in ("sse-time", "aad-time", "sse-avg")] == ["ms²", "ms", ""]


def test_scores_equal_those_worked_out_from_trial_records():
    people = [list(Run(MODEL, five_four(), cohort=7, participant=n))[-16:] for n in range(40)]
    choices = np.array([[t.response.probabilities[0] for t in person] for person in people])
    times = np.array([[t.response.time_ms for t in person[:9]] for person in people])
    with Executor(seed=1) as lab:
        found = Scorer(small_study(), lab).evaluate([MODEL], Cohort(7, 40))
    fits = found.fits(0, tuple(TASKS.values()))
    errors = choices.mean(axis=0) - TASKS["sse-avg"].observed
    assert fits["sse-avg"].fitness == pytest.approx((errors**2).sum())
    errors = times.mean(axis=0) - TASKS["aad-time"].observed
    assert fits["aad-time"].fitness == pytest.approx(abs(errors).mean())
    assert fits["aad-time"].prediction_se == pytest.approx(times.std(axis=0, ddof=1) / 40**0.5)


def test_standard_errors_equal_the_spread_over_cohorts():
    with Executor(seed=1) as lab:
        scorer = Scorer(small_study(), lab)
        found = [scorer.evaluate([MODEL], Cohort(n, 2_000)) for n in range(200)]
    spread = np.std([each.fitness[0] for each in found], axis=0, ddof=1)
    assert np.mean([each.se[0] for each in found], axis=0) == pytest.approx(spread, rel=0.15)


def test_subtracting_the_sampling_variance_makes_a_small_cohorts_sse_fair():
    point = np.array([[0.2, 200, 350, 1.0]])
    with Executor(seed=1) as lab:
        score = Scorer(small_study(), lab).problem.score
        small = list(score([Batch("chrest", point, Cohort(n, 100)) for n in range(600)]))
        (large,) = score([Batch("chrest", point, Cohort(0, 200_000))])
    raw = np.mean([each.fitness[0, 4] for each in small])
    excess = np.mean([each.sampling_excess[0, 4] for each in small])
    assert excess == pytest.approx(0.027, abs=0.003)
    assert raw - excess == pytest.approx(large.fitness[0, 4], abs=0.004)
    assert not small[0].sampling_excess[0, 1::2].any()


@pytest.mark.parametrize("model", [MODEL, Perceptron(), Context()])
def test_results_do_not_depend_on_how_the_work_is_split(model, monkeypatch):
    whole = simulate(model, participants=1_234, workers=1)
    monkeypatch.setattr(jobs, "TRIALS_AT_ONCE", 7_000)
    monkeypatch.setattr(executor, "WORTH_SHARING", 1_000)
    assert simulate(model, participants=1_234, workers=3) == whole


def test_one_participant_stands_for_all_only_where_order_cannot_matter():
    with Executor(seed=1) as lab:
        assert Scorer(small_study(), lab).problem.deterministic == {"context", "prototype"}
        during = Task("t", five_four(), ChoiceProportion("training", "A"), {"E1": 0.7}, SSE())
        assert not Scorer(small_study(tasks=[during]), lab).problem.deterministic
    many = [item.probabilities["A"] for item in simulate(Context(), participants=50).items]
    assert evaluate(Context())["sse-avg"].predictions == pytest.approx(many, abs=1e-12)


def test_a_task_may_span_conditions_and_list_its_cells_in_any_order():
    design = binary_design("0", "1")

    def condition(name, *answers):
        items = [Item(stimulus, answer) for stimulus, answer in zip("01", answers, strict=True)]
        return Condition(name, design, [Phase("s", items), Phase("t", items[::-1], kind="test")])

    experiment = Experiment("two", [condition("x", "A", "B"), condition("y", "B", "A")])
    human = {("y", "0"): 0.1, ("x", "0"): 0.8, ("y", "1"): 0.7}
    task = Task("t", experiment, ChoiceProportion("t", "A"), human, AAD())
    fit = evaluate(Rote(), Study("s", [Rote], [task], fresh_participants=100))["t"]
    assert fit.predictions == (0, 1, 1)
    assert fit.fitness == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("measure", "human", "message"),
    [
        (ResponseTime("test"), {"E17": 1.0}, "Unknown cell 'E17'"),
        (ResponseTime("test"), {"E1": float("nan")}, "finite"),
        (ResponseTime("test"), {"E1": 1, "e1": 2}, "2 times"),
        (ResponseTime("test"), {"E1": None}, "finite"),
        (ResponseTime("test"), [1.0], "cells' names"),
        (ResponseTime("test"), pd.Series([1, 2], ["E1", "E1"]), "2 times"),
        (ResponseTime, {"E1": 1.0}, "The measure cannot be"),
        (ResponseTime("TEST"), {"E1": 1.0}, "Unknown phase"),
        (ResponseTime("transfer"), {"E1": 1.0}, "Unknown phase"),
        (ChoiceProportion("test", "C"), {"E1": 1.0}, "not a category"),
        (ChoiceProportion("test", "A"), {"E1": 78}, "0 to 1"),
    ],
)
def test_bad_tasks_are_refused(measure, human, message):
    with pytest.raises(InputError, match=message):
        Task("t", five_four(), measure, human, SSE())


def test_an_ordinal_fits_error_is_its_spread_between_cohorts():
    """The conditions are all alike, so their order is luck."""
    (condition,) = five_four(blocks=2).conditions
    alike = Experiment("alike", [attrs.evolve(condition, name=name) for name in "abcd"])
    ranks = {(name, "all"): rank for rank, name in enumerate("abcd")}
    task = Task("order", alike, Errors("training", by="all"), ranks, Ordinal())
    study = Study("s", [Perceptron], [task], fresh_participants=200)
    fits = [evaluate(Perceptron(), study, seed=seed)["order"] for seed in range(60)]
    spread = np.std([fit.fitness for fit in fits])
    assert np.mean([fit.se for fit in fits]) == pytest.approx(spread, rel=0.35)
    assert max(fit.se for fit in fits) < 1.5 * spread
