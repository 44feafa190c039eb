"""What was stored in each format opens, whole."""

import shutil
from pathlib import Path

import pytest

from chrest_sim import load_run, optimise, read_evaluations, read_results, report


@pytest.fixture(autouse=True)
def format_1(in_an_empty_folder):
    shutil.copytree(Path(__file__).with_name("fixtures") / "format-1", ".", dirs_exist_ok=True)


def test_an_archive_is_read_and_reported():
    results = read_results("archive.sqlite")
    assert results.best("context", "counts").fits["counts"].fitness == pytest.approx(30.35756)
    assert results.evaluations == len(read_evaluations("archive.sqlite")) == 130
    assert (len(results.recovery.data_sets), results.cross_validations[0].over) == (6, "items")
    assert "Confusion of theories" in report("archive.sqlite").read_text("utf-8")


def test_its_study_file_extends_it():
    before = read_evaluations("archive.sqlite")
    assert optimise("study.toml", archive="archive.sqlite", generations=8).generations == 8
    after = read_evaluations("archive.sqlite")
    assert after[: len(before)].equals(before)
    assert after["generation"].max() == 8


def test_a_saved_network_carries_on():
    run = load_run("run.json")
    assert len(run.participant.memory.network) == 20
    assert "".join(trial.given for trial in run)[-16:] == "AAAABBBBBABABAAB"
