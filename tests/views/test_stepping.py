import io
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import attrs
import pandas as pd
import pytest
from helpers import AWKWARD, Rote, awkward_experiment, binary_design, experiment_of
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from chrest_sim import (
    Branch,
    Chrest,
    Context,
    InputError,
    Item,
    Perceptron,
    Phase,
    Prototype,
    Run,
    five_four,
    load_run,
    save_run,
    simulate,
    trial_table,
)
from chrest_sim.core.output import as_csv
from chrest_sim.testing.contract import seeded
from chrest_sim.testing.strategies import experiments, models, seeds
from chrest_sim.views.documents.simulation import tree_lines
from chrest_sim.views.terminal.stepping import Screen, Stepper, step_through


def screen_after(keys, model=None, experiment=None, size=(80, 24)):
    screen = Screen(Stepper(lambda: Run(model or Chrest(), experiment or five_four())))
    for key in ["", *keys]:
        screen.press(key)
        console = Console(file=io.StringIO(), width=size[0], height=size[1])
        console.print(screen)
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("keys", "where"),
    [
        ("", "Before trial 1 "),
        ("p", "Before trial 1 "),
        ("   ", "Trial 3 of 160 · training, block 1 · clock 20 s"),
        ("  bb", "Trial 19 of 160 · training, block 3"),
        ("bp", "Trial 9 of"),
        ("e b", "Trial 160 of 160 · test, block 1 · clock 1,590 s · the end"),
        ("er", "Before trial 1 "),
    ],
)
def test_keys_move_through_the_trials(keys, where):
    assert where in screen_after(keys)


def test_going_back_shows_the_same_screen_again():
    assert screen_after("bb  pp") == screen_after("bb")


@pytest.mark.parametrize("size", [(80, 24), (40, 12), (160, 50), (140, 10)])
@pytest.mark.parametrize("model", [Chrest(), Context(), Prototype(), Perceptron(), Rote()])
def test_the_screen_fits_the_terminal(model, size):
    lines = screen_after("e", model, size=size).splitlines()
    assert len(lines) == size[1]
    assert max(map(len, lines)) <= size[0]
    assert lines[-1].startswith("space")


def test_each_new_node_is_marked_and_in_view_at_80_by_24():
    screen = Screen(Stepper(lambda: Run(Chrest(), five_four())))
    graph, seen = screen.stepper.run.participant.graph, 0
    for _ in range(70):
        before = len(graph)
        screen.press(" ")
        console = Console(file=io.StringIO(), width=80, height=24)
        console.print(screen)
        marked = [line for line in console.file.getvalue().splitlines() if "◀ new" in line]
        assert len(marked) == len(graph) - before
        assert all(f"#{len(graph) - 2} " in line for line in marked)
        seen += len(marked)
    assert seen > 20


def test_a_long_tree_scrolls():
    assert "verbal root" not in screen_after(["e", "pageup", "pageup"])
    assert "verbal root" in screen_after(["e", *["pagedown"] * 4])


def test_a_trees_guides_join_parents_to_children():
    depths = [0, 1, 2, 2, 1, 2, 0, 1]
    branches = [Branch(depth, str(n), visited=n == 4, new=n == 5) for n, depth in enumerate(depths)]
    expected = ["0", "├─ 1", "│  ├─ 2", "│  └─ 3", "└● 4", "   └─ 5  ◀ new", "6", "└─ 7"]
    assert tree_lines(branches) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_keys_work_in_a_terminal():
    ours, theirs = os.openpty()
    words = [sys.executable, "-m", "chrest_sim", "simulate", "perceptron", "--step"]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    process = subprocess.Popen(words, stdin=theirs, stdout=theirs, env=environment)
    try:
        for keys, wanted in [
            (b"", b"Before"),
            (b"b\x1b[C", b"Trial 11 "),
            (b"\x1b[D", b"Trial 10 "),
        ]:
            os.write(ours, keys)
            shown = b""
            while wanted not in shown:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 65_536)
        os.write(ours, b"q")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_piped_it_prints_the_protocol_without_waiting(run):
    code, out, _ = run("simulate", "chrest", "--step", "--set", "discrimination_ms=42000")
    assert (code, out.count("Stimulus:")) == (0, 160)
    assert "Learnt: nothing: busy until 42 s" in out
    assert "verbal root" in out


def test_names_appear_as_typed(capsys):
    step_through(lambda: Run(Chrest(), awkward_experiment()))
    protocol, screen = (
        capsys.readouterr().out,
        screen_after("e", None, awkward_experiment(), (200, 50)),
    )
    written = as_csv(trial_table(Chrest(), awkward_experiment(), participants=1, seed=1))
    table = pd.read_csv(io.StringIO(written)).astype(str)
    cells = " ".join([*table.columns, *table.fillna("").to_numpy().ravel()])
    for name in AWKWARD:
        assert name in protocol and name in screen and name in cells


def test_the_trials_written_are_those_that_were_averaged(run):
    words = ["--set", "learning_probability=0.3", "--participants", 7, "--seed", 5, "--json"]
    found = json.loads(run("simulate", "chrest", "--trials", "t.csv", *words)[1])
    table = pd.read_csv("t.csv")
    assert len(table) == found["trials_simulated"] == 7 * 160
    means = table[table["phase"] == "test"].groupby("stimulus")[["p(A)", "response_ms"]].mean()
    for item in found["items"]:
        expected = [item["probabilities"]["A"], item["response_ms"]]
        assert means.loc[item["name"]].tolist() == pytest.approx(expected)
    assert table["correct"].isna().equals(table["answer"].isna())
    trained = table.dropna(subset="answer")
    assert trained["correct"].astype(bool).equals(trained["given"] == trained["answer"])


def test_a_study_trial_has_no_response_in_the_table():
    study = experiment_of(binary_design("1"), Phase("s", [Item("1", "A")], kind="study"))
    (row,) = trial_table(Rote(), study, participants=1).to_dict("records")
    assert all(pd.isna(row[name]) for name in ("given", "correct", "late", "response_ms", "p(A)"))


def test_a_probe_leaves_no_trace():
    probed, plain = (Run(Chrest(), five_four()).advance(100) for _ in range(2))
    graph = probed.participant.graph
    assert probed.probe("E1") == probed.probe([1, 1, 1, 0])
    assert probed.probe("E1").probabilities == (1, 0)
    assert probed.participant.save() == plain.participant.save()
    assert list(probed) == list(plain)
    assert probed.participant.graph is graph


def test_a_stimulus_of_your_own_is_learnt_and_takes_its_time():
    run = Run(Context(sensitivity=50), five_four()).advance(9)
    trial = run.present([1, 1, 1, 1], "B")
    assert (trial.number, trial.start_ms, trial.correct, next(run).start_ms) == (
        10,
        9e4,
        False,
        1e5,
    )
    assert run.probe("E12").probabilities[1] > 0.99
    for stimulus, answer in (([1, 1], None), ([1, 1, 1, 2], None), ("E99", None), ("E1", "C")):
        with pytest.raises(InputError):
            run.present(stimulus, answer)


@seeded
@given(st.data(), st.sampled_from([Chrest, Context, Prototype, Perceptron]), seeds)
def test_a_saved_run_carries_on_identically(data, theory, seed):
    experiment = data.draw(experiments(theory))
    model = data.draw(models(theory, experiment.conditions[0].design))
    run = Run(model, experiment, seed=seed, participant=3).advance(data.draw(st.integers(0, 60)))
    run.present("s0")
    save_run(run, "run.json")
    loaded = load_run("run.json")
    if not model.acts_in(run.design):  # A real person's responses are saved only if they are used.
        conditions = [attrs.evolve(each, responses=()) for each in experiment.conditions]
        experiment = attrs.evolve(experiment, conditions=conditions)
    assert (loaded.model, loaded.experiment) == (model, experiment)
    assert [loaded.present("s0"), *loaded] == [run.present("s0"), *run]
    assert loaded.participant.save() == run.participant.save()


def test_a_saved_run_remembers_how_near_the_criterion_it_is():
    items = [Item("0", "A"), Item("1", "B")]
    experiment = experiment_of(binary_design("0", "1"), Phase("p", items, blocks=40, criterion=3))
    model = Rote(chance=0.3)
    whole = list(Run(model, experiment))
    for cut in range(len(whole) + 1):
        save_run(Run(model, experiment).advance(cut), "run.json")
        assert list(load_run("run.json", Rote)) == whole[cut:]
    with pytest.raises(InputError, match="needs the theory 'rote'"):
        load_run("run.json")


def test_the_command_saves_a_participant(run):
    run("network", "--after", 50, "--seed", 4, "-o", "n.json")
    assert list(load_run("n.json")) == list(Run(Chrest(), five_four(), seed=4))[50:]
    assert simulate(load_run("n.json").model, participants=1).trials_simulated == 160


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:200], "not a whole run"),
        (lambda text: "[1]", "not a whole run"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade"),
        (lambda text: text.replace('"network"', '"net"'), "damaged"),
        (lambda text: text.replace('"chrest"', '"os.system"'), "Unknown theory"),
    ],
)
def test_a_bad_saved_run_gets_a_message(spoil, message):
    save_run(Run(Chrest(), five_four()), "run.json")
    Path("run.json").write_text(spoil(Path("run.json").read_text()))
    with pytest.raises(InputError, match=message):
        load_run("run.json")


def test_saving_replaces_no_file_of_another_kind():
    Path("data.json").write_text('{"precious": 1}')
    with pytest.raises(InputError, match="Name another file"):
        save_run(Run(Chrest(), five_four()), "data.json")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("data.json", '{"precious": 1}')]


def test_trials_never_replace_similar_human_data(run):
    data = "condition,participant,trial,phase,block,rt\nall,1,1,test,1,812\n"
    Path("people.csv").write_text(data)
    words = ["simulate", "chrest", "--participants", 1, "--trials"]
    assert run(*words, "people.csv")[0] == 2
    assert Path("people.csv").read_text() == data
    assert run(*words, "model.csv")[0] == run(*words, "model.csv")[0] == 0
