"""What was stored in each format opens, whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chrest_sim import (
    InputError,
    load_run,
    optimise,
    read_evaluations,
    read_record,
    read_results,
    report,
)

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def format_1(in_an_empty_folder):
    shutil.copytree(FIXTURES / "format-1", ".", dirs_exist_ok=True)


def test_an_archive_is_read_and_reported_without_being_changed(run):
    results = read_results("archive.sqlite")
    assert results.best("context", "counts").fits["counts"].fitness == pytest.approx(30.35756)
    assert results.evaluations == len(read_evaluations("archive.sqlite")) == 130
    assert (len(results.recovery.data_sets), results.cross_validations[0].over) == (6, "items")
    assert "Confusion of theories" in report("archive.sqlite").read_text("utf-8")
    assert (
        Path("archive.sqlite").read_bytes() == (FIXTURES / "format-1/archive.sqlite").read_bytes()
    )


def test_its_verdicts_had_no_independent_attempts_and_so_are_undecided():
    results = read_results("archive.sqlite")
    assert {task.verdict for task in results.tasks} == {"undecided"}
    assert "converged" not in {entry.convergence.verdict for entry in results.entries()}


def test_its_study_file_extends_it_within_its_own_ranges():
    before, spaces = read_evaluations("archive.sqlite"), read_record("archive.sqlite").spaces
    assert optimise("study.toml", archive="archive.sqlite", generations=11).generations == 11
    after = read_evaluations("archive.sqlite")
    assert after[: len(before)].equals(before)
    assert after["generation"].max() == 11
    assert read_record("archive.sqlite").spaces == spaces
    with closing(sqlite3.connect("archive.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (7,)
    Path("study.toml").write_text(Path("study.toml").read_text().replace("[0.1, 1]", "[0.2, 1]"))
    with pytest.raises(InputError, match=r"0\.1, not 0\.2"):
        optimise("study.toml", archive="archive.sqlite")


def test_its_cross_validation_is_shown_as_unsound_and_redone_when_asked_for(run, text_only):
    assert "cross-validation is unsound" in report("archive.sqlite").read_text("utf-8")
    words = ["optimise", "study.toml", "--archive", "archive.sqlite", "--details"]
    assert "unsound" in run(*words)[1]
    old = read_results("archive.sqlite")
    assert old.cross_validations[0].fitness["counts"]["context"] == pytest.approx(32.752967)
    assert old.entries()[0].held_out == {}
    assert "unsound" not in run(*words, "--cross-validate", "items", "--generations", 1)[1]
    assert read_results("archive.sqlite").entries()[0].held_out_se["items"] is not None


def test_a_saved_network_carries_on():
    run = load_run("run.json")
    assert len(run.participant.memory.network) == 20
    assert "".join(trial.given for trial in run)[-16:] == "AAAABBBBBABABAAB"


def test_an_archive_of_format_2_is_read_and_extended():
    shutil.copytree(FIXTURES / "format-2", "two")
    record = read_record("two/archive.sqlite")
    assert (record.changed_data, record.results.cross_validations[0].sound) == ("", True)
    assert record.spaces != record.header.spaces
    assert any(record.standings[-1].attempts["context"].values())
    longer = optimise(
        "two/study.toml", archive="two/archive.sqlite", generations=record.generations + 1
    )
    now, then = (each.best("context").fits[each.tasks[0].name] for each in (longer, record.results))
    assert now.fitness <= then.fitness


CONTINUED = json.loads((FIXTURES / "saved-run-1" / "continued.json").read_text())


@pytest.mark.parametrize("theory", CONTINUED)
def test_a_saved_run_of_format_1_carries_on_as_it_did_then(theory):
    """All but the perceptron had been taught a stimulus that was not in their design."""
    run = load_run(FIXTURES / "saved-run-1" / f"{theory}.json")
    found = [trial.response.probabilities for trial in run]
    np.testing.assert_allclose(found, CONTINUED[theory], rtol=0, atol=1e-12)


def test_a_likelihood_of_independent_trials_is_marked_and_not_mixed_with_the_other():
    shutil.copytree(FIXTURES / "replay-1", "old")
    assert read_results("old/archive.sqlite").tasks[0].whole_sequence is False
    assert "takes responses as independent" in report("old/archive.sqlite").read_text("utf-8")
    with pytest.raises(InputError, match="took each person's responses as independent"):
        optimise("old/study.toml", archive="old/archive.sqlite")


def test_an_archive_of_format_3_and_a_saved_run_of_format_2_are_read():
    shutil.copytree(FIXTURES / "format-3", "three")
    longer = optimise("three/study.toml", archive="three/archive.sqlite", generations=3)
    assert (longer.generations, longer.tasks[0].whole_sequence) == (3, True)
    found = [trial.response.probabilities for trial in load_run("three/run.json")]
    np.testing.assert_allclose(found, CONTINUED["sustain"], rtol=0, atol=1e-12)


def test_an_archive_of_format_5_holds_what_one_of_format_4_is_migrated_to():
    """Both are searches of one study file, which found all but the same models."""
    old, new = (shutil.copytree(FIXTURES / name, name) for name in ("format-4", "format-5"))
    migrated, stored = (read_results(Path(each, "archive.sqlite")) for each in (old, new))
    tables = (each.comparison().drop(columns="parameters") for each in (migrated, stored))
    pd.testing.assert_frame_equal(*tables, rtol=1e-3)
    longer = optimise(f"{new}/study.toml", archive=f"{new}/archive.sqlite", generations=7)
    assert (longer.generations, longer.complete) == (7, True)


def test_named_people_in_a_released_archive_go_on_sharing_their_parameters():
    """Today its study file would be fitted as populations, with the response stage."""
    shutil.copytree(FIXTURES / "shared-parameters-3", "old")
    before = read_record("old/archive.sqlite")
    assert before.results.entries()[0].fitness == pytest.approx(71.27, abs=0.005)
    assert optimise("old/study.toml", archive="old/archive.sqlite") == before.results
    longer = optimise("old/study.toml", archive="old/archive.sqlite", generations=3)
    assert (longer.generations, longer.tasks[0].judged_by) == (3, "BIC")
    assert list(longer.best("context", "choices").estimates) == ["sensitivity", "guessing"]


def test_an_archive_of_format_6_has_its_populations_and_is_extended():
    shutil.copytree(FIXTURES / "format-6", "six")
    stored = read_results("six/archive.sqlite")
    assert stored.evidence("choices")["context"].sum() == pytest.approx(-69.65, abs=0.005)
    assert [(each.factor, each.levels) for each in stored.contrasts] == [("age", ("old", "young"))]
    assert optimise("six/study.toml", archive="six/archive.sqlite") == stored
    longer = optimise("six/study.toml", archive="six/archive.sqlite", generations=3)
    assert longer.generations == 3
    assert longer.evidence("choices")["context"].sum() == pytest.approx(-69.65, abs=1.5)


def test_an_archive_of_format_7_keeps_what_was_skipped_and_its_unfinished_local_searches():
    shutil.copytree(FIXTURES / "format-7", "seven")
    stored = read_results("seven/archive.sqlite")
    assert list(stored.skipped["perceptron"]) == ["sizes"]
    assert stored.winner("sizes").fits["sizes"].fitness == pytest.approx(0.3582, abs=1e-4)
    longer = optimise("seven/study.toml", archive="seven/archive.sqlite", generations=10)
    assert longer.winner("sizes").fits["sizes"].fitness < 0.36
    assert "check of sizes" in read_record("seven/archive.sqlite").origins
