"""The random walks and the measures of times, against a plain simulation of the counter."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import binary_design, by_each_engine, ranking_of, taught

from chrest_sim import (
    Chrest,
    Context,
    ExemplarWalk,
    InputError,
    Run,
    evaluate,
    figure_data,
    five_four,
    load_study,
    optimise,
    plot_times,
    simulate,
    trial_table,
)
from chrest_sim.core.engine.cohort import run_plain
from chrest_sim.core.model.theory import TIME_QUANTITIES

TRUTH = {"sensitivity": 4, "threshold": 3, "residual_ms": 350, "step_ms": 40, "retrieval_ms": 600}


def counter(model, sums, rng):
    """Return each walk's choice and time, given [walk, category]."""
    places, times = np.zeros(len(sums)), np.full(len(sums), model.residual_ms)
    total, lower = sums.sum(axis=1), model.second_threshold or model.threshold
    while (going := (places < model.threshold) & (places > -lower)).any():
        places += going * np.where(rng.random(len(sums)) < sums[:, 0] / total, 1, -1)
        times += going * (model.step_ms + rng.exponential(model.retrieval_ms / total))
    return (places < 0).astype(int), times


def response_to(model, first, second):
    experiment = taught(binary_design("0"), [("0", "A")] * first + [("0", "B")] * second)
    return list(Run(model, experiment))[-1].response


def test_the_worked_example():
    model = ExemplarWalk(threshold=3, second_threshold=2)
    said = response_to(model, 3, 2)
    steps = [(time_ms - 400) / 150 for time_ms in (said.time_ms, said.choice_ms[0])]
    assert [said.probabilities[0], *steps] == pytest.approx(
        [0.639810, 5.995261, 6.582938], abs=1e-6
    )
    density = said.probabilities[0] * model.time_density(said.quantities, 0, np.array(1_000.0))
    assert density == pytest.approx(5.64387e-4, rel=1e-5)


@pytest.mark.parametrize("sums", [(3, 2), (2, 2), (1, 6), (4, 0), (1_000, 1_001)])
@pytest.mark.parametrize("ends", [(1, 1), (3, 2), (2, 6)])
def test_closed_forms_and_distributions_are_those_of_the_counter(sums, ends):
    model = ExemplarWalk(threshold=ends[0], second_threshold=ends[1], retrieval_ms=90 * sum(sums))
    said, count = response_to(model, *sums), 40_000
    choices, times = counter(model, np.tile(sums, (count, 1)), np.random.default_rng(1))
    assert said.probabilities[1] == pytest.approx(choices.mean(), abs=4 * 0.5 / count**0.5)
    for choice in (n for n in (0, 1) if (choices == n).sum() > 300):
        own, grid = times[choices == choice], np.linspace(400, 3 * times.max(), 20_001)
        assert said.choice_ms[choice] == pytest.approx(
            own.mean(), abs=4 * own.std() / len(own) ** 0.5
        )
        below = model.time_cdf(said.quantities, choice, grid)
        assert abs(below - np.sort(own).searchsorted(grid) / len(own)).max() < 2 / len(own) ** 0.5
        density = model.time_density(said.quantities, choice, (grid[1:] + grid[:-1]) / 2)
        np.testing.assert_allclose(np.cumsum(density * np.diff(grid)), below[1:], atol=2e-3)


def test_with_equal_thresholds_the_choices_are_the_context_models():
    walk, context = (
        simulate(model, participants=1).table()["p(A)"]
        for model in (ExemplarWalk(threshold=4), Context(response_scaling=4))
    )
    np.testing.assert_allclose(walk, context, atol=1e-12)


@pytest.mark.parametrize("second", [3, 2])
def test_a_cohort_has_each_choices_own_density(second):
    model, at_ms = ExemplarWalk(threshold=3, second_threshold=second), np.array([900.0, 1_500.0])
    experiment = taught(binary_design("0"), [("0", "A")] * 3 + [("0", "B")] * 2)
    (found,) = by_each_engine([model], experiment, 1, [run_plain], quantities=TIME_QUANTITIES)
    said = response_to(model, 3, 2)
    expected = [model.time_density(said.quantities, choice, at_ms) for choice in (0, 1)]
    np.testing.assert_array_equal(found.time_densities(at_ms)[0, 0, -1], expected)


def test_drawn_times_have_the_mean_times():
    table = trial_table(ExemplarWalk(), five_four(blocks=2), participants=150).query("trial > 9")
    assert (table["drawn_ms"] / table["response_ms"]).mean() == pytest.approx(1, abs=0.02)


STUDY = """
response_stage = false
[tables.trials]
file = "trials.csv"
participant = "who"
feature_string = "item"
category = "right"
response = "said"
time = "rt"

[experiment]
replay = "trials"
categories = ["A", "B"]
feedback = "all"

[[tasks]]
name = "t"
where = { trial = { min = 9 } }
%s

[theories.exemplar-walk]
weights = "equal"
"""
JOINT = 'measure = "choices-and-times"\nfitness = "log-likelihood"'


def people(task, count, more="", blocks=12):
    """Their choices and times come from the counter, with no code of the theory's."""
    rng, model, rows = np.random.default_rng(2), ExemplarWalk(**TRUTH), []
    items = np.array([[int(bit) for bit in f"{n:03b}"] for n in range(8)])
    right = (items.sum(axis=1) > 1).astype(int)
    similarity = np.exp(-4 * abs(items[:, None] - items).mean(axis=2))
    for who in range(count):
        order = np.concatenate([rng.permutation(8) for _ in range(blocks)])
        sums = (np.tri(len(order), k=-1) * similarity[order][:, order]) @ np.eye(2)[right[order]]
        sums[0] += 1e-3
        choices, times = counter(model, sums, rng)
        for n, item in enumerate(order):
            rt = times[n] if n >= 8 else 900
            rows.append((who, n + 1, f"{item:03b}", "AB"[right[item]], "AB"[choices[n]], round(rt)))
    pd.DataFrame(rows, columns=["who", "trial", "item", "right", "said", "rt"]).to_csv(
        "trials.csv", index=False
    )
    Path("s.toml").write_text(STUDY % task + more)
    return "s.toml"


def test_a_likelihood_of_choices_and_times_gives_an_interval():
    known = "".join(f"{name} = {value}\n" for name, value in TRUTH.items() if name != "step_ms")
    study = people(JOINT, 1, f"{known}[search]\ngenerations = 1")
    intervals = optimise(study, population=4).best("exemplar-walk").intervals
    interval, lapse = intervals["step_ms"], intervals["lapse"]
    assert interval.holds(TRUTH["step_ms"]) and interval.high - interval.low < 30
    assert (lapse.low, lapse.limits[0]) == (0, "bound")


def test_a_population_of_choices_and_times_holds_the_truth_and_fits_as_it_does():
    known = "".join(f"{name} = {value}\n" for name, value in TRUTH.items() if name != "step_ms")
    more = f"{known}lapse = 0\nstep_ms.range = [0, 60]\n[search]\nperson_draws = 240"
    study = people(JOINT, 4, more, blocks=6)
    results = optimise(study, generations=1, population=4)
    best, truth = results.best("exemplar-walk", "t"), evaluate(ExemplarWalk(**TRUTH), study)
    assert best.population and best.intervals["step_ms"].holds(TRUTH["step_ms"])
    assert best.fits["t"].fitness == pytest.approx(truth["t"].fitness, abs=3)
    assert results.tasks[0].adequate


@pytest.mark.slow
def test_parameters_are_recovered_from_the_choices_and_times_of_quick_people():
    """Few models in the ranges are as quick, so most do worse than a guess."""
    study = people(JOINT, 3, "[search]\ngenerations = 1", blocks=48)
    trials = pd.read_csv("trials.csv", dtype=str)
    trials.assign(rt=trials["rt"].astype(int) * 0.4).to_csv("trials.csv", index=False)
    found = ranking_of(study, population=4, pooled=True).best("exemplar-walk").parameters
    truth = {name: value * 0.4 if name.endswith("_ms") else value for name, value in TRUTH.items()}
    assert {name: found[name] for name in TRUTH} == pytest.approx(truth, rel=0.12)
    drawn = figure_data(plot_times("s.sqlite", "t"))
    areas = drawn.groupby("source")["density_per_s"].sum() * 2 * drawn["time_ms"].min() / 1000
    assert areas.tolist() == pytest.approx([0.99, 0.99], abs=0.01)


@pytest.mark.slow
def test_the_true_model_predicts_peoples_times():
    measures = [
        'measure = "choice-time"',
        'measure = "choice-time"\nsplit = "accuracy"',
        'measure = "time-quantiles"',
        'measure = "time-quantiles"\nsplit = "accuracy"\nquantiles = [0.25, 0.5]',
    ]
    first, *others = (f'{measure}\nby = "all"\n' for measure in measures)
    later = "where = { trial = { min = 9 } }"
    more = "".join(f'[[tasks]]\nname = "t{n}"\n{later}\n{task}' for n, task in enumerate(others))
    study = load_study(people(first, 150, more))
    fits = evaluate(ExemplarWalk(**TRUTH), study)
    assert len(fits) == 4
    for task in study.tasks:
        predictions = fits[task.name].predictions
        np.testing.assert_allclose(predictions, task.observed, rtol=0.06, err_msg=task.name)
        assert np.ptp(predictions) > 0


def test_a_single_time_is_all_of_its_quantiles_and_has_no_likelihood():
    study = people('measure = "time-quantiles"\nby = "all"', 2)
    assert evaluate(Context(response_ms=777), study)["t"].predictions == pytest.approx([777] * 5)
    with pytest.raises(InputError, match=r"chrest cannot .* no distribution of times"):
        optimise(load_study(people(JOINT, 2), theories=[Chrest]))
