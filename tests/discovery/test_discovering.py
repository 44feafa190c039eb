"""A whole discovery, made small: its verdict, its guards, its archive and what it shows."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import chrest_sim
from chrest_sim import InputError, discover, load_study
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.studies.discovery import populations, stages
from chrest_sim.studies.discovery.verdict import judged
from chrest_sim.studies.inference.ceiling import ceiling_of
from chrest_sim.studies.inference.history_features import rows_of
from chrest_sim.studies.inference.people_apart import among, dealt, people_of, sampled

STUDY = """
[tables.trials]
file = "trials.csv"
participant = "person"
feature_string = "pattern"
category = "category"
response = "response"

[experiment]
replay = "trials"
categories = ["A", "B"]

[[tasks]]
name = "choices"
measure = "choices"
fitness = "log-likelihood"

[theories]
rescorla-wagner = {}
"""
PATTERNS = ["01", "10", "11", "00"]


def trials_of(people=12, habit=3.0, scale=2.0, seed=0):
    """Each learns the first feature by the delta rule, and leans towards their earlier answers."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        weights, habits = np.zeros(2), np.zeros(4)
        for shown in rng.integers(4, size=60):
            cues = np.array(list(map(int, PATTERNS[shown])))
            right, output = 2 * cues[0] - 1, weights @ cues
            is_a = rng.random() < 1 / (1 + np.exp(-scale * output - habit * habits[shown]))
            rows.append((f"p{person}", PATTERNS[shown], "BA"[cues[0]], "BA"[int(is_a)]))
            weights += 0.1 * (right - output) * cues
            habits[shown] += 0.4 * (2 * is_a - 1 - habits[shown])
    return pd.DataFrame(rows, columns=["person", "pattern", "category", "response"])


def study_of(trials, folder=Path()):
    trials.to_csv(folder / "trials.csv", index=False)
    (folder / "s.toml").write_text(STUDY)
    return folder / "s.toml"


def task_of(trials):
    return load_study(study_of(trials)).tasks[0]


def make_small(patch):
    patch.setattr("chrest_sim.studies.scoring.workers.WORTH_PROCESSES", np.inf)
    patch.setattr("chrest_sim.studies.discovery.populations.DRAWS_AND_PASSES", [(240, 3)] * 3)
    patch.setattr("chrest_sim.studies.discovery.search.MOST_GENERATIONS", 3)
    patch.setattr("chrest_sim.studies.discovery.stages.FAR_BEHIND", -1)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discovery")
    with pytest.MonkeyPatch.context() as patch:
        make_small(patch)
        study = study_of(trials_of(), folder)
        return discover(study, folder / "found.py", archive=folder / "s-discovery.sqlite"), folder


@pytest.fixture
def copied(finished):
    shutil.copytree(finished[1], Path(), dirs_exist_ok=True)
    return finished[0]


def test_a_planted_habit_is_discovered_and_its_file_has_the_reported_values(copied):
    assert copied.discovered
    (habit,) = (each for each in copied.worth if each.mechanism == "habit")
    assert habit.cost > 2 * habit.se
    assert habit.second_seed
    found = find_any_theory("found.py")
    assert found().habit == copied.parameters["habit"] > 1
    evaluations = chrest_sim.read_evaluations("s-discovery.sqlite")
    assert len(evaluations) == copied.theories_tried
    assert evaluations["found.with_habit"].eq(evaluations["found.habit"] > 0).mean() > 0.9


def test_the_held_out_people_choose_nothing_and_a_stopped_run_resumes(finished, monkeypatch):
    make_small(monkeypatch)
    before, trials = finished[0], trials_of()
    held_out = trials["person"].isin(before.held_out.people)
    trials.loc[held_out, "response"] = np.random.default_rng(0).choice(["A", "B"], held_out.sum())
    for stage in ("Generation 2", "Testing"):

        def stop(news, stage=stage):
            if news.startswith(stage):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            discover(study_of(trials), tell=stop)
    with pytest.raises(InputError, match="no finished discovery"):
        chrest_sim.read_discovery("s-discovery.sqlite")
    monkeypatch.setattr(stages, "pruned", lambda *_: pytest.fail("It was kept."))
    after = discover("s.toml", workers=1)
    assert (after.mechanisms, after.parameters) == (before.mechanisms, before.parameters)
    assert [e.search_fitness for e in after.front] == [e.search_fitness for e in before.front]
    assert not after.discovered
    assert "is not a discovery" in " ".join(after.source.split())


def test_the_command_shows_a_finished_discovery_in_one_screen_or_as_json(copied, run):
    status, out, _ = run("discover", "s.toml", "-o", "found.py")
    assert status == 0
    assert len(out.splitlines()) <= 40
    words = " ".join(out.split())
    assert "Discovered: it predicts 6 held-out participants" in words
    assert "does not prove a mechanism" in words
    shown = json.loads(run("discover", "s.toml", "--json")[1])
    assert (shown["discovered"], shown["mechanisms"]) == (True, list(copied.mechanisms))
    assert shown["held_out"]["theories"][0]["theory"] == "found"
    assert "The Pareto front" in run("results", "s-discovery.sqlite", "--details")[1]


def test_an_edited_file_or_another_runs_archive_is_not_replaced(copied, run):
    with Path("found.py").open("a") as file:
        file.write("# Mine.\n")
    assert "--force" in run("discover", "s.toml")[2]
    assert "its seed is 1, not 2" in run("discover", "s.toml", "--seed", 2, "-o", "b.py")[2]
    assert "a different run" in run("optimise", "s.toml", "--archive", "s-discovery.sqlite")[2]
    with pytest.raises(InputError, match="holds a discovery"):
        chrest_sim.read_results("s-discovery.sqlite")


def test_the_report_draws_the_front_and_the_curves(copied, text_only):
    page = chrest_sim.report("s-discovery.sqlite").read_text("utf-8")
    assert page.count("<figure>") == 2
    assert "repeat their own earlier" in page
    trials = trials_of().query("person in @copied.held_out.people")
    curve = chrest_sim.figure_data(chrest_sim.plot_learning(copied))
    accuracy = trials["category"].eq(trials["response"]).mean()
    assert curve["people"].mean() == pytest.approx(accuracy, abs=0.01)
    assert curve["theories.found"].mean() == pytest.approx(accuracy, abs=0.15)
    assert 'class="notice"' not in page
    trials_of(seed=1).to_csv("trials.csv", index=False)
    with pytest.warns(UserWarning, match="have changed"):
        page = chrest_sim.report("s-discovery.sqlite").read_text("utf-8")
    assert 'class="notice">The data in trials.csv have changed' in page


def test_too_few_people_or_no_replay_is_refused_before_anything_is_written():
    with pytest.raises(InputError, match="too few people to discover a theory: 5"):
        discover(study_of(trials_of(5)), "found.py")
    with pytest.raises(InputError, match="needs a replay"):
        discover("five-four", "found.py")
    assert sorted(each.name for each in Path().iterdir()) == ["s.toml", "trials.csv"]


def test_a_lead_over_each_rival_is_no_discovery_if_people_merely_follow_different_rivals():
    def tested(evidence):
        return populations.TestedPopulation(
            evidence, evidence, 0.1, Convergence("converged", 0, 0), [], []
        )

    task, noise = task_of(trials_of(habit=0, scale=0)), np.random.default_rng(0).normal(0, 0.3, 12)
    rivals = {"one": tested([-20.0, -35.0] * 6), "other": tested([-35.0, -20.0] * 6)}
    for level, expected in ((-21, False), (-18, True)):
        wins, test = judged(
            task, {"found": tested(level + noise), **rivals}, {}, np.full(12, -15.0)
        )
        assert wins is expected
        assert test.fit("one").difference > 2.5 * test.fit("one").difference_se
        assert test.gap_closed == pytest.approx((level + noise.mean() + 27.5) / 12.5)


def test_the_control_for_sessions_pairs_its_evidence_by_person(monkeypatch):
    """The sessions of each person lie apart in the table, and only the first person guesses."""
    make_small(monkeypatch)
    trials = trials_of(8, habit=0, scale=8).assign(problem=lambda table: table.index // 240)
    trials["person"] = [f"p{n // 60 % 4}" for n in trials.index]
    trials.loc[trials["person"] == "p0", "response"] = ["A", "B"] * 60
    study_of(trials).write_text(STUDY.replace("[[tasks]]", 'fresh_start = ["problem"]\n[[tasks]]'))
    study = load_study("s.toml")
    task = among(study.tasks[0], ["p0", "p1", "p2", "p3"])
    found = populations.tested_by_session(study.with_data([task]), task, 1)
    assert (len(found.searched), people_of(task)[0]) == (8, "p0")
    assert found.held_out[0] == pytest.approx(-120 * np.log(2), abs=8)
    assert min(found.held_out[1:]) > -60
    assert sum(found.held_out) == pytest.approx(sum(found.searched), abs=3)


def test_a_sample_keeps_whole_people_and_the_halves_share_nobody():
    task = task_of(trials_of(30))
    first, second = dealt(task, 2)
    assert (len(first), len(second), first & second) == (15, 15, set())
    sample = sampled(task, 1_000, np.random.default_rng(0))
    assert (len(people_of(sample)), sample.observed.sum()) == (17, 17 * 60)


def test_the_ceiling_sees_nothing_of_a_trials_own_response_or_of_later_ones():
    trials = trials_of(1)
    before = rows_of(task_of(trials)).features
    trials.loc[30:, "response"] = trials.loc[30:, "response"].map({"A": "B", "B": "A"})
    after = rows_of(task_of(trials)).features
    np.testing.assert_array_equal(before[: 2 * 31], after[: 2 * 31])
    assert (before[2 * 31] != after[2 * 31]).any()


def test_the_ceiling_finds_a_habit_and_nothing_in_coins():
    def per_trial(trials):
        task = task_of(trials)
        return ceiling_of(*(among(task, half) for half in dealt(task, 2)), 1).sum() / (10 * 60)

    assert per_trial(trials_of(20, habit=0, scale=0)) == pytest.approx(-np.log(2), abs=0.02)
    assert per_trial(trials_of(20, habit=3, scale=0)) > -0.5


def test_optimise_says_how_near_to_the_ceiling_each_theory_gets(run):
    command = "optimise", study_of(trials_of(8)), "--pooled", "--generations", 2, "--ceiling"
    assert "the ceiling, a flexible predictor" in " ".join(run(*command)[1].split())
    shown = json.loads(run("results", "s.sqlite", "--json")[1])
    (task,), (fit,) = shown["tasks"], shown["comparison"]
    expected = (task["constant"] - fit["penalised"]) / (task["constant"] - task["ceiling"])
    assert fit["share_of_ceiling"] == pytest.approx(expected)
    assert expected < 0.8
    assert "needs a replay" in run("optimise", "five-four", "--ceiling")[2]
