import json
import math
import re
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from chrest_sim.views.documents.wording import estimate
from chrest_sim.views.terminal import progress

STORED = Path(__file__).parent / "fixtures" / "format-4"
EXTEND = ["optimise", "study.toml", "--archive", "archive.sqlite", "--workers", 1]


@pytest.fixture(autouse=True)
def no_sign_of_life_on_a_slow_machine(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_SILENCE_S", math.inf)


@pytest.fixture
def stored():
    """A small study, and its search of six generations."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.fixture
def on_a_terminal(monkeypatch):
    for name in ("TTY_COMPATIBLE", "TTY_INTERACTIVE", "FORCE_COLOR"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("TERM", "xterm")


def test_optimise_prints_one_json_value_and_plain_progress(first_command):
    found = json.loads(first_command[1].stdout)
    assert found["evaluations"] > 4 * 50 * 50
    assert (
        len({(each["task"], each["theory"]) for each in found["best"]}) == len(found["best"]) == 32
    )
    assert found["best"][0].keys() >= {"parameters", "fitness", "se", "search_fitness"}
    assert found["predictive"][0].keys() >= {"theory", "parameter", "task", "value", "correlation"}
    assert "Generation 50/1000" in first_command[1].stderr
    assert "Scoring the best chrest models" in first_command[1].stderr
    assert "\x1b" not in first_command[1].stderr


def test_the_summary_is_one_screen_and_begins_with_the_winners(first_command, run):
    shutil.copy(first_command[0], "five-four.sqlite")
    lines, found = run("optimise")[1].splitlines(), json.loads(first_command[1].stdout)
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    assert [line.split()[:2] for line in lines[3:11]] == [
        [task["name"], task["winner"]] for task in found["tasks"]
    ]
    assert all(line.endswith("n unknown") for line in lines[3:11])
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
    code, out, _ = run("results", first_command[0], "--details")
    assert code == 0
    assert max(map(len, out.splitlines())) <= 80
    found = json.loads(first_command[1].stdout)
    fits = [*found["best"], *(fit for m in found["compromise"] for fit in m["fits"].values())]
    for fit in fits:
        assert estimate(fit["fitness"], fit["se"]) in out
    for words in ("20,000 fresh", "refined on", "87,422", "1.252", "Predictive variables"):
        assert words in " ".join(out.split())


def test_the_live_display(run, stored, on_a_terminal):
    words = ["--generations", 2, "--no-refine", "--no-bias", "--details", "--workers", 1]
    _, out, err = run("optimise", "study.toml", *words)
    for words in ("s so far", "━", "best search score", "shares", "the Pareto front: context"):
        assert words in err
    assert "unbiased mutation, not refined" in out


def test_the_generations_are_counted_with_the_time_that_is_left(run, stored):
    err = run(*EXTEND, "--generations", 9)[2]
    assert re.search(r"Generation 8/9, \d+ s left", err) and "Generation 9/9." in err


def test_on_a_terminal_a_stage_is_shown_beside_a_spinner(on_a_terminal, capsys):
    with progress.progress_display("Starting") as display:
        display.told("Finding the intervals of [bold]")
    assert re.search(r"[-\\|/] Finding the intervals of \[bold\] \(\d+ s", capsys.readouterr().err)


def test_without_a_terminal_a_long_stage_is_repeated_with_its_time(monkeypatch):
    monkeypatch.setattr(progress, "LATER_SILENCE_S", 0)
    lines = []
    with progress.progress_display("Starting") as display:
        repeated = threading.Event()

        def write(line, **_):
            lines.append(line)
            if len(lines) == 2:
                repeated.set()

        monkeypatch.setattr(display.console, "print", write)
        display.told("Finding the intervals.")
        assert repeated.wait(30)
    assert re.fullmatch(r"Finding the intervals \(\d+ s so far\)", lines[1])


@pytest.mark.parametrize("stage", ["Generation 7/", "Finding the intervals"])
def test_after_ctrl_c_the_fits_so_far_can_be_seen(run, stored, monkeypatch, stage):
    usual = progress.Display.say

    def say(display, line):
        if line.startswith(stage):
            raise KeyboardInterrupt
        usual(display, line)

    with monkeypatch.context() as patch:
        patch.setattr(progress.Display, "say", say)
        status, out, err = run(*EXTEND, "--generations", 8)
    assert (status, out) == (130, "") and "the same command resumes" in err
    suggested = shlex.split(err.rpartition("To see the fits so far: chrest-sim ")[2])
    out = " ".join(run(*suggested)[1].split())
    assert "The leader is" in out and "provisional" in out and "no intervals" in out
    assert not json.loads(run(*suggested, "--json")[1])["complete"]
    assert "provisional" not in run(*EXTEND, "--generations", 8)[1]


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
    names = run("list")[1]
    assert "exemplar-walk" in names and names.count("\n") <= 50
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
        ("results notes.txt", "not a chrest-sim archive"),
        ("results .", "has no fits.csv"),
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
