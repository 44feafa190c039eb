from pathlib import Path

import attrs
import networkx as nx
import pytest
from helpers import experiment_of

from chrest_sim import (
    Chrest,
    Context,
    Design,
    InputError,
    Item,
    Phase,
    Run,
    Stimulus,
    evaluate,
    fitted_model,
    load_run,
    load_study,
    optimise,
    save_network,
    save_replay,
    save_run,
    simulate,
)
from chrest_sim.data.study_file.load import find_experiment


def pairs(*words, interval_ms=1e6, blocks=1):
    design = Design(stimuli=[Stimulus(cue, cue) for cue, _ in words])
    items = [Item(cue, tuple(response)) for cue, response in words]
    phase = Phase("p", items, blocks=blocks, shuffled=False, interval_ms=interval_ms)
    return experiment_of(design, phase)


def test_a_pair_is_learnt_in_the_stated_order_and_time():
    run = Run(Chrest(), pairs(("AB", "XY"), blocks=2))
    acts = [act.split(" as ")[0].split(" to ")[0] for act in next(run).learnt.split("; ")]
    assert acts[:-1] == ["learnt X", "added X", "learnt Y", "added Y", "learnt A"]
    assert acts[-1] == "associated node 3 (A) with node 1 (X)"
    assert run.participant.memory.busy_until == 3 * 10_000 + 2 * 2_000 + 10_000
    second = next(run)
    assert (second.given, second.learnt) == (("X", "Y"), "nothing: the pair is known")


def test_an_act_runs_on_into_the_next_presentation():
    first, second, third = Run(Chrest(), pairs(("A", "X"), interval_ms=4_000, blocks=3))
    assert (first.learnt[:8], second.learnt) == ("learnt X", "nothing: busy until 10 s")
    assert third.learnt == "added X to the image of node 1 (X)"


def test_similar_stimuli_are_told_apart_before_any_relinking():
    trials = list(Run(Chrest(), pairs(("AB", "X"), ("AC", "Y"), blocks=4)))
    assert trials[1].given == ("X",)
    assert [trial.correct for trial in trials[-2:]] == [True, True]


def test_fitted_to_bugelski_it_beats_epam_and_predicts_underwood():
    study = attrs.evolve(load_study("bugelski"), generations=25, fresh_participants=500)
    assert optimise(study).best("chrest").fits["sse-passes"].fitness < 3.51
    fit = evaluate(fitted_model("bugelski.sqlite", "chrest"), "underwood")["sse-percent"]
    assert fit.predictions[0] == 100
    assert all(85 < responses_alike < 110 for responses_alike in fit.predictions[1:3])
    assert min(fit.predictions[3:]) > 120


def test_associations_are_saved_drawn_and_replayed(visit):
    experiment = pairs(("AB", "XY"), ("AC", "YX"), blocks=4)
    run = Run(Chrest(), experiment).advance(3)
    save_run(run, "run.json")
    assert list(load_run("run.json")) == list(run)
    save_network(run, "network.graphml")
    kinds = [kind for *_, kind in nx.read_graphml("network.graphml").edges(data="kind")]
    links = kinds.count("association")
    assert links == sum(key == "association" for *_, key in run.participant.graph.edges) > 1
    save_replay(Run(Chrest(), experiment), "replay.html")
    assert visit("replay.html").locator(".name:not(.absent)").count() == 2 * links


def test_a_theory_of_categories_is_refused_by_name():
    with pytest.raises(InputError, match="context only names categories"):
        simulate(Context(), "bugelski")


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("Paired-Associate\r\nA B : X, Y\r\n\r\nC:Z", [("X", "Y"), ("Z",)]),
        ("\ufeffserial-anticipation \nA B\nC\nD E\n", [("C",), ("D", "E")]),
        ("recognise-and-learn\nA\nA B", [("A",), ("A", "B")]),
        ("categorisation\n1 0 : A\n0 1 : B\n1 1 : X", ["A", "B"]),
        ("categorisation\n1 0 : X\n0 1 : Y", ["X", "Y"]),
    ],
)
def test_a_java_task_file(text, answers):
    Path("task.txt").write_text(text, "utf-8")
    (condition,) = find_experiment("task.txt").conditions
    assert [item.answer for item in condition.phases[0].items] == answers


def test_a_bad_line_of_one_is_named():
    Path("task.txt").write_text("paired-associate\nA : B\nD A G B I F")
    with pytest.raises(InputError, match=r"task\.txt, line 3: 'D A G B I F'"):
        find_experiment("task.txt")
