"""Fair comparisons, their statistics, and the two papers."""

import itertools
import json
from importlib.resources import files
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from chrest_sim import Backprop, Ndsga2005, Run, compare, figure_data, plot_distributions, report
from chrest_sim.core.draws import REPORTING_COHORT
from chrest_sim.data.study_file.load import find_study
from chrest_sim.studies.papers import lane_gobet_2005, ritter_1991
from chrest_sim.studies.validation import comparison

BUILT_IN = files("chrest_sim.data.builtin")
XOR = find_study("xor").experiments[0]
SUBJECT_A = Backprop(learning_rate=8, grain="epoch")


def capped(rng, size):
    return np.minimum(np.ceil(rng.lognormal(4.5, 1.2, size)), 400)


def test_the_interval_of_a_mean_is_that_of_the_percentile_bootstrap():
    rng = np.random.default_rng(1)
    scores = capped(rng, 150)
    ours = comparison.bootstrapped_mean(scores, rng)
    theirs = np.quantile(rng.choice(scores, (9_999, 150)).mean(axis=1), [0.025, 0.975])
    np.testing.assert_allclose([ours.low, ours.high], theirs, atol=1.5)


def test_the_permutation_test_agrees_with_trying_every_sign():
    differences = np.array([3.0, 3, -1, 0, 8, 2, -3, 5, 1, 1, 4, -2])
    sums = np.array(list(itertools.product([-1, 1], repeat=12))) @ differences
    exact = np.mean(abs(sums) >= differences.sum())
    found = comparison.permutation_p(differences, np.random.default_rng(1))
    assert found == pytest.approx(exact, abs=0.01)
    assert comparison.permutation_p(np.zeros(40), np.random.default_rng(1)) == 1


def test_holms_correction_and_the_chance_of_a_lower_score():
    assert comparison.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    one, other = capped(np.random.default_rng(1), (2, 80))
    wins = stats.mannwhitneyu(other, one).statistic / 80**2
    assert comparison.chance_of_lower(one, other) == pytest.approx(wins)


@pytest.mark.slow
def test_variants_get_equal_budgets_and_are_run_on_fresh_participants():
    study = attrs.evolve(find_study("xor"), fresh_participants=100)
    variants = [study.theories[0].with_fixed({"grain": g}, g) for g in ("pattern", "epoch")]
    found = compare(study, tuned=variants, given={"$A$": SUBJECT_A}, runs=200)
    assert [(each.name, each.tuning_runs) for each in found.contenders] == [
        ("epoch, tuned", 4_500),
        ("pattern, tuned", 4_500),
        ("$A$", 0),
    ]
    assert found.contender("pattern, tuned").model.grain == "pattern"
    assert found.difference("$A$", "epoch, tuned").p < 0.001

    given = found.contender("$A$")
    ends = [list(Run(SUBJECT_A, XOR, cohort=REPORTING_COHORT, participant=n))[-1] for n in range(6)]
    assert given.scores[:6].tolist() == [trial.block for trial in ends]
    assert given.failed[:6].tolist() == [not trial.met_criterion for trial in ends]
    row, scores = found.table().iloc[2], pd.Series(given.scores)
    assert [row["mean"], row["sd"], row["median"], row["skewness"]] == pytest.approx(
        [scores.mean(), scores.std(), scores.median(), scores.skew()]
    )
    drawn = figure_data(plot_distributions(found)).groupby("contender")["share"].max()
    assert drawn["$A$"] == pytest.approx(1 - row["failures"])
    assert "Differences" in found._repr_html_()
    assert "blocks" in report("xor-comparison.sqlite").read_text("utf-8")


@pytest.mark.slow
def test_the_command_reads_contenders_and_draws_them(run):
    xor = (BUILT_IN / "xor.toml").read_text("utf-8")
    Path("x.toml").write_text(xor.replace("fresh_participants = 5000", "fresh_participants = 100"))
    tuning = [
        "x.toml",
        "--tune",
        "by epoch: Backprop grain=epoch",
        "--generations",
        2,
        "--population",
        3,
    ]
    given = ["--given", "backprop learning_rate=8 grain=epoch", "--runs", 50]
    found = json.loads(run("compare", *tuning, *given, "--json", "-o", "runs.svg")[1])
    contenders = {each["name"]: each for each in found["contenders"]}
    assert contenders["by epoch, tuned"]["parameters"]["momentum"] == 0.9
    assert contenders[given[1]]["parameters"] == SUBJECT_A.values()
    assert len(pd.read_csv("runs.csv")["contender"].unique()) == 2
    assert "failures (%)" in run("compare", *tuning, *given)[1]


@pytest.mark.slow
def test_ritter_is_reproduced_but_for_subject_b(run, monkeypatch):
    monkeypatch.setattr(ritter_1991, "RUNS", 400)
    monkeypatch.setattr(ritter_1991, "RUNS_PER_SEED", 50)
    monkeypatch.setattr(ritter_1991, "SEEDS", 2)
    code, out, _ = run("reproduce", "ritter-1991", "--json")
    found = json.loads(out)
    rows = {row["label"]: (row["published"], row["ours"]) for row in found["rows"]}
    assert rows["Table 1A, XOR: defaults, mean epochs"] == (400, 400)
    # The last claim, of skewness, needs the full number of runs.
    assert [each["claim"] for each in found["claims"][:-1] if each["verdict"] != "yes"] == [
        "On XOR, subject B's setting takes 179 epochs.",
        "On the grammar, Mendel-DP also gives the lowest SD.",
    ]
    assert (code, len(list(Path("ritter-1991").iterdir()))) == (0, 6)


@pytest.mark.slow
def test_lane_and_gobets_verdicts_come_from_the_run(run, monkeypatch):
    study = lane_gobet_2005._STUDY
    assert "order_variability" not in study.spaces["chrest"].columns
    small = {"algorithm": Ndsga2005(population=20, participants=20), "fresh_participants": 200}
    monkeypatch.setattr(lane_gobet_2005, "_STUDY", attrs.evolve(study, generations=30, **small))
    for name, value in (("SEARCHES", 2), ("SEEDS", 3), ("EARLY_GENERATIONS", 8)):
        monkeypatch.setattr(lane_gobet_2005, name, value)
    found = json.loads(run("reproduce", "lane-gobet-2005", "--json", "-o", "out")[1])
    rows = {row["label"]: row for row in found["rows"]}
    claims = {each["claim"]: each["verdict"] for each in found["claims"]}
    assert claims["For prototype, response_ms is predictive of aad-time."] == "yes"
    assert claims["The best theory on sse-avg is perceptron."] == "no"
    held = sum(each <= 69 for each in rows["Table 2: aad-time, any theory"]["span"])
    assert claims["A search reaches 69 on aad-time."] == ["no", "in 1 of 2", "yes"][held]
    curves = pd.read_csv("out/figure-4.csv").groupby(["generation", "search"])["value"].mean()
    assert curves[1]["bias on"] == curves[1]["bias off"] > curves[8].max()
    assert {path.name for path in Path("out").glob("*.png")} == {f"figure-{n}.png" for n in "134"}
    code, out, _ = run("reproduce", "lane-gobet-2005", "-o", "out")
    assert code == 0
    assert "63,814" in out
