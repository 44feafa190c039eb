"""The small failing inputs of the shared folder, each with its right value."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import SHARED

from chrest_sim import optimise, optimise_each

pytestmark = pytest.mark.shared


def case(name):
    if not (SHARED / "cases" / "fits").is_dir():
        pytest.skip("no cases: set CHREST_SIM_SHARED to the folder that holds them")
    return Path(shutil.copytree(SHARED / "cases" / "fits" / name, name))


def test_a_lookup_table_predicts_held_out_items_as_random_guesses_do():
    study, held_out = case("lookup") / "s.toml", []
    for seed in range(1, 5):
        options = {"cross_validate": "items", "generations": 1, "seed": seed}
        held_out.append(optimise(study, archive=f"{seed}.sqlite", **options).entries()[0].held_out)
    # Guesses give 1.4 with an SD of 0.55, so this allows two standard errors.
    assert np.mean([each["items"] for each in held_out]) == pytest.approx(1.4, abs=0.55)


def test_fine_stimuli():
    results = optimise(case("fine-stimuli") / "s.toml")
    assert results.tasks[0].winner == "context"
    assert results.entries()[0].fitness == pytest.approx(1_035.8, abs=0.1)
    assert results.best("context").parameters["sensitivity"] == pytest.approx(80, abs=5)


def test_slow_times():
    results = optimise(case("slow-times") / "s.toml")
    assert results.entries()[0].fitness == pytest.approx(25_800, rel=1e-3)
    assert results.best("context").parameters["response_ms"] == pytest.approx(4_000, abs=5)
    assert "context" in results.tasks[0].leaders


def test_noisy_twins():
    results = optimise(case("twins") / "noisy-twins.toml", generations=100, seed=2)
    assert results.tasks[0].verdict == "undecided"
    assert [entry.fitness for entry in results.entries()] == pytest.approx([0.25] * 2, abs=0.01)


def test_dropped_person():
    assert optimise_each(case("dropped-person") / "s.toml").left_out == ("2",)
