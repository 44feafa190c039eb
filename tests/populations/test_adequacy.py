"""Who wins, and whether the winner is any good: baselines, and the check against the data."""

import json
import runpy
import shutil
from math import log

import attrs
import numpy as np
import pandas as pd
import pytest
from people import FIXED, PATTERNS, RIVALS, exemplar_chances, sensitivities, trials_of, write_study
from scipy.stats import betabinom

from chrest_sim import load_study, optimise, write_up
from chrest_sim.studies.inference.baselines import likelihood_baselines


def test_the_true_theory_wins_beats_the_constants_and_passes_the_check(group):
    (task,) = group.results.tasks
    assert (task.leaders, task.beats_constant, task.adequate) == (("context",), True, True)
    assert not group.results.entries()[1].check.is_passed
    assert group.results.group[0].frequency == pytest.approx(11 / 12, abs=0.02)


def test_a_lead_has_its_error_paired_over_people(group):
    evidence, second = group.results.evidence("t"), group.results.entries()[1]
    leads = evidence["context"] - evidence["prototype"]
    assert second.difference == pytest.approx(leads.sum(), abs=1)
    assert second.difference_se == pytest.approx(leads.std() * 10**0.5, rel=0.05)


def test_twins_are_not_told_apart(group):
    """The twin has the same predictions, with its sensitivity on another scale."""
    twins = (
        f"context = {{ {FIXED} }}\ncopy = {{ theory = 'context', {FIXED} }}\n"
        f"wide = {{ theory = 'context', {FIXED}, sensitivity = {{ range = [0, 200] }} }}"
    )
    (task,) = optimise(write_study(group.trials, twins)).tasks
    assert (sorted(task.leaders), task.verdict) == (["context", "copy", "wide"], "undecided")


def test_the_baselines_are_those_of_a_calculation_by_hand():
    # Each person answers 000 (an A) twice, 111 (a B) twice, and 010 (untaught) once.
    answers, shown = {"x": "AABBA", "y": "AAABA", "z": "BBBBB"}, ["000", "000", "111", "111", "010"]
    rows = [(who, *each) for who, own in answers.items() for each in zip(shown, own, strict=True)]
    (task,) = load_study(write_study(pd.DataFrame(rows, columns=["who", "pattern", "said"]))).tasks
    sizes, said_a = np.geomspace(0.1, 1e6, 5_000)[:, None], np.array([3, 4, 0])
    personal = betabinom.logpmf(said_a, 5, sizes * 7 / 15, sizes * 8 / 15) - np.log([10, 5, 1])
    # The two others' counts of each answer that a person gave, with half a response added.
    of_taught = np.array([2, 2, 3, 3, 2, 2, 0, 4, 0, 0, 3, 3]) + 0.5
    of_untaught = np.array([1, 1, 0]) + 0.5
    assert likelihood_baselines(task) == pytest.approx(
        {
            "chance": 15 * log(2),
            "constant choice": -7 * log(7 / 15) - 8 * log(8 / 15),
            "constant accuracy": -9 * log(9 / 12) - 3 * log(3 / 12) + 3 * log(2),
            "each person's constant choice": -personal.sum(axis=1).max(),
            "cell proportions": -np.log(of_taught / 5).sum() - np.log(of_untaught / 3).sum(),
        },
        abs=0.001,
    )


@pytest.mark.parametrize("options", [[], ["--pooled"]])
def test_coins_that_favour_a_key_have_no_winner(run, options):
    """Only the first theory can favour a key, so it is far ahead of the other."""
    rivals = f"context = {{ {FIXED}, category_bias = 'free' }}\nprototype = {{ {FIXED} }}"
    study = write_study(trials_of(np.tile([0.7, 0.3], (8, len(PATTERNS), 1))), rivals)
    first_line = run("optimise", study, *options)[1].splitlines()[0]
    assert first_line.startswith("No theory beats guessing or one constant")
    (task,) = json.loads(run("optimise", study, *options, "--json")[1])["tasks"]
    assert (task["beats_constant"], task["verdict"]) == (False, "undecided")
    assert "not distinguishable" not in write_up("s.sqlite")


def test_the_check_names_the_item_that_was_spoilt(run):
    chances = exemplar_chances(sensitivities(10))
    chances[:, PATTERNS.index("011")] = 0.9, 0.1
    trials = trials_of(chances)
    study = write_study(trials, RIVALS)
    printed = " ".join(run("optimise", study)[1].split())
    assert "context is the best of these, but misses the data" in printed and "item 011" in printed
    (task,) = json.loads(run("optimise", study, "--json")[1])["tasks"]
    (cell,) = task["check"]["misses"]
    assert (task["adequate"], cell["name"], cell["response"]) == (False, "item 011", "A")
    assert cell["people"] == pytest.approx((trials.query("pattern == '011'")["said"] == "A").mean())
    assert cell["low"] < exemplar_chances(5)[PATTERNS.index("011"), 0] < cell["high"]


def test_the_check_names_the_trials_that_were_spoilt():
    """People learn two items at once, and are right nine times in ten but for one stretch."""
    rng, rows = np.random.default_rng(0), []
    for who in range(8):
        for trial in range(50):
            is_right = rng.random() < (0.4 if 30 <= trial < 35 else 0.5 if trial < 2 else 0.9)
            kind = trial % 2
            rows.append((who, str(kind) * 3, "AB"[kind], "AB"[kind if is_right else 1 - kind]))
    trials = pd.DataFrame(rows, columns=["who", "pattern", "right", "said"])
    study = write_study(trials, "context = { weights = 'equal', sensitivity = 20 }")
    worst = optimise(study).entries()[0].check.misses[0]
    assert (worst.name, worst.responses) == ("trials 31 to 35", 40)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("case", "truth"), [("key-bias", "prototype"), ("response-scaling", "context")]
)
def test_biased_or_decisive_people_are_given_their_true_theory(shared_data, case, truth):
    """These are the first twenty people of each case."""
    shutil.copytree(shared_data.parent / "cases/people" / case, ".", dirs_exist_ok=True)
    runpy.run_path("make.py")
    pd.read_csv("trials.csv", dtype=str).head(20 * 64).to_csv("trials.csv", index=False)
    study = attrs.evolve(load_study("study.toml"), person_draws=240)
    (task,) = optimise(study, generations=1).tasks
    assert (task.winner, task.adequate) == (truth, True)


@pytest.mark.shared
def test_a_population_fits_about_as_well_as_a_shared_model_in_a_narrow_valley(shared_data):
    """Prototypes suit these people best with an extreme bias, which a wide population overlooks."""
    shutil.copytree(shared_data.parent / "cases/people/none-fits", ".", dirs_exist_ok=True)
    runpy.run_path("make.py")
    study = load_study("study.toml")
    study = attrs.evolve(study, theories=study.theories[1:], person_draws=480)
    (fit,) = optimise(study).entries()
    (pooled,) = optimise(study, pooled=True, archive="pooled.sqlite").entries()
    assert fit.fitness < pooled.fitness + 30
