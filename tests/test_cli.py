import json
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from helpers import small_study

from chrest_sim import optimise
from chrest_sim.views.documents import search as summary
from chrest_sim.views.documents.wording import estimate
from chrest_sim.views.terminal.printing import as_text

COMMAND = [sys.executable, "-m", "chrest_sim"]


def test_optimise_prints_one_json_value_and_plain_progress(first_command):
    found = json.loads(first_command[1].stdout)
    assert found["evaluations"] > 4 * 50 * 50
    assert (
        len({(each["task"], each["theory"]) for each in found["best"]}) == len(found["best"]) == 32
    )
    assert found["best"][0].keys() >= {"parameters", "fitness", "se", "search_fitness"}
    assert found["predictive"][0].keys() >= {"theory", "parameter", "task", "value", "correlation"}
    assert "Generation 50/1000" in first_command[1].stderr
    assert "\x1b" not in first_command[1].stderr


def test_the_summary_is_one_screen_and_begins_with_the_winners(first_command, run):
    shutil.copy(first_command[0], "five-four.sqlite")
    lines, found = run("optimise")[1].splitlines(), json.loads(first_command[1].stdout)
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    assert [line.split()[:2] for line in lines[3:11]] == [
        [task["name"], task["winner"]] for task in found["tasks"]
    ]
    assert all(line.endswith("fit only") for line in lines[3:11])
    assert lines[-1].startswith("chrest-sim report five-four.sqlite")


@pytest.mark.parametrize(
    "study",
    ["five-four", "underwood"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("shj", "inverse-base-rate")],
)
def test_a_check_is_one_screen(run, study):
    code, out, _ = run("check", study)
    assert code == 0 and out.count("\n") <= 40 and max(map(len, out.splitlines())) <= 80


def test_the_details_show_every_fit_whole_in_80_columns(first_command, run):
    shutil.copy(first_command[0], "five-four.sqlite")
    code, out, _ = run("optimise", "--details")
    assert code == 0
    assert max(map(len, out.splitlines())) <= 80
    found = json.loads(first_command[1].stdout)
    fits = [*found["best"], *(fit for m in found["compromise"] for fit in m["fits"].values())]
    for fit in fits:
        assert estimate(fit["fitness"], fit["se"]) in out
    for words in ("20,000 fresh participants", "CMA-ES", "87,422", "1.252", "Predictive variables"):
        assert words in out


def test_names_are_not_taken_for_markup(capsys):
    task = attrs.evolve(small_study().tasks[0], name="[bold]é:smile:")
    results = optimise(small_study(tasks=[task], generations=1))
    assert as_text(summary.document(results)).count("[bold]é:smile:") >= 8


@pytest.mark.slow
def test_the_live_display(run, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    _, out, err = run(
        "optimise", "--generations", 2, "--population", 2, "--no-refine", "--no-bias", "--details"
    )
    for words in ("2/2", "left", "best search score", "aad-time", "Share of the front: chrest"):
        assert words in err
    assert "unbiased mutation, not refined" in out


def test_simulate_as_json(run):
    words = ["--set", "weights=1,0,0,0", "--set", "response_ms=700", "--participants", 3]
    found = json.loads(run("simulate", "Prototype", *words, "--json")[1])
    assert found["trials_simulated"] == 480
    assert [item["name"] for item in found["items"]] == [f"E{n}" for n in range(1, 17)]
    assert found["items"][0]["probabilities"] == pytest.approx({"A": 0.9933, "B": 0.0067}, abs=1e-4)
    assert found["items"][0]["response_ms"] == 700


def test_simulate_takes_a_fitted_model(first_command, run):
    best = json.loads(first_command[1].stdout)["best"]
    (wanted,) = (each for each in best if (each["theory"], each["task"]) == ("chrest", "aad-time"))
    words = ["--archive", first_command[0], "--task", "aad-time", "--set", "link_ms=5"]
    found = json.loads(run("simulate", "chrest", *words, "--json")[1])
    assert found["parameters"] == {**wanted["parameters"], "link_ms": 5}


def test_list(run):
    assert "order_variability" in run("list", "CHREST")[1]
    assert "exemplar-walk" in run("list")[1] and run("list")[1].count("\n") <= 50
    out = run("list", "--details")[1]
    for name in ("chrest", "context", "prototype", "perceptron", "ndsga-2005", "order_variability"):
        assert name in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("simulate chrst", "Unknown theory 'chrst'. Did you mean 'chrest'?"),
        ("simulate chrest --set rho=1", "Unknown chrest parameter 'rho'"),
        ("simulate chrest --set learning_probability=1.4", "1.4 is too large. Use 0 to 1."),
        ("simulate chrest --set link_ms", "NAME=VALUE"),
        ("simulate chrest --set link_ms=1 --set link-ms=2", "occurs 2 times"),
        ("simulate context --set weights=1,2", "Give 4"),
        ("simulate chrest --experiment 5-4", "bugelski, chess-recall"),
        ("simulate chrest --participants 0", "from 1 to 1,000,000"),
        ("simulate chrest --task sse-avg", "--archive"),
        ("simulate chrest --archive notes.txt", "not a chrest-sim archive"),
        ("optimise five-five", "Unknown study"),
        ("optimise --algorithm nsga", "Unknown algorithm"),
        ("optimise --generations 0", "generations cannot be 0"),
        ("optimise --population 999999999", "from 2 to 5,000"),
        ("optimise --seed -1", "seed cannot be -1"),
        ("optimise --workers 0", "workers cannot be 0"),
        ("optimise --archive notes.txt", "not a chrest-sim archive"),
        ("optimise --archive .", "folder"),
        ("optimise --archive nowhere/a.sqlite", "folder exists"),
        ("optimise --task sse", "Unknown task 'sse'"),
        ("compare five-four", "single runs have no score"),
        ("compare --runs 5", "from 30 to 100,000"),
        ("compare --given mine:", "names no theory"),
        ("compare --tune backprop --tune backprop", "occurs 2 times"),
        ("compare grammar --given perceptron", "needs two categories"),
        ("compare -o a.jpg", ".svg, .pdf, .png"),
        ("reproduce ritter", "Unknown paper"),
        ("reproduce ritter-1991 --seed -1", "seed cannot be -1"),
        ("reproduce ritter-1991 -o notes.txt", "cannot be made"),
        ("simulate backprop --set hidden=4,0", "empty layer"),
        ("simulate backprop --set hidden=900,900", "the limit is 10,000"),
        ("simulate chrest --step --json", "one participant"),
        ("simulate chrest --trials a.txt", ".csv"),
        ("simulate chrest --trials a.csv --participants 20000", "at most 6,250 participants"),
        ("network -o a.jpg", ".svg, .pdf, .png"),
        ("network -o nowhere/a.svg", "no folder"),
        ("network --after 161", "from 0 to 160"),
        ("network --subtree 999 -o a.html", "no visual node 999"),
        ("network --depth -1", "depth cannot be -1"),
        ("network --depth 1 -o a.json", "whole participant"),
        ("report notes.txt", "not a chrest-sim archive"),
        ("export notes.txt -o a.csv", "not a chrest-sim archive"),
        ("export absent.sqlite -o a.csv", "no file absent.sqlite"),
        ("export notes.txt -o a.xlsx", ".csv"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing_behind(run, words, message):
    Path("notes.txt").write_text("some notes")
    code, out, err = run(*words.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [
        ("notes.txt", "some notes")
    ]


def test_help_imports_nothing_heavy():
    words = [sys.executable, "-X", "importtime", "-m", "chrest_sim", "--help"]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert not any(heavy in imports for heavy in ("numpy", "numba", "networkx", "pandas"))


@pytest.mark.parametrize(
    ("value", "se", "shown"),
    [
        (0.069312, 0.00143, "0.0693 ± 0.0014"),
        (46070.4, 689.2, "46,070 ± 689"),
        (0.0283451, 0, "0.02835"),
        (87422.2, 1e-11, "87,422"),
        (0, 0, "0"),
    ],
)
def test_an_estimate_shows_the_digits_that_its_error_allows(value, se, shown):
    assert estimate(value, se) == shown
