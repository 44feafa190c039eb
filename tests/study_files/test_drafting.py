"""What a draft of single trials states and what it asks, against what was put into the data."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drafts import PATTERNS, accept_likely_answers, assert_replays_the_trials, drafted, trials
from layouts import sessions_of, write_experiment

from chrest_sim import InputError, draft_study, load_study


def counterbalanced(table):
    key = np.where((table["response"] == "A") == (table["subject"] == 2), "j", "f")
    return table.drop(columns="response").assign(**{"key_resp.keys": key})


def with_feature_columns(table):
    words = {"colour": ("red", "blue"), "form": ("star", "moon"), "size": ("big", "small")}
    split = {k: [v[int(p[n])] for p in table["pattern"]] for n, (k, v) in enumerate(words.items())}
    return table.drop(columns="pattern").assign(**split)


SAVED = {
    "plainly": lambda table: table,
    "with counterbalanced keys": counterbalanced,
    "with a score for a response": lambda table: table.drop(columns="response"),
    "with a score for a category": lambda table: table.drop(columns="category"),
    "with a column for each feature": with_feature_columns,
    "with pictures": lambda table: table.assign(pattern="img/s" + table["pattern"] + ".png"),
    "with lists": lambda table: table.assign(pattern=table["pattern"].map(list).map(json.dumps)),
    "with the category under any name": lambda table: table.rename(columns={"category": "v7"}),
    "sorted as text": lambda table: table.astype(str).sort_values(["subject", "trial"]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_of_trials_needs_no_change(saved):
    SAVED[saved](trials()).to_csv("data.csv", index=False)
    assert_replays_the_trials(drafted("data.csv"))


def test_what_the_data_do_not_tell_is_asked_and_blocks_the_study(run):
    table = trials()
    table.assign(phase=table["phase"].map({"train": 1, "test": 2})).to_csv("data.csv", index=False)
    code, _, said = run("init", "data.csv", "-o", "mine.toml")
    assert (code, "Which trials had no feedback" in said) == (0, True)
    with pytest.raises(InputError, match=r"line \d+ \(experiment.test_trials\): Put the answer"):
        load_study("mine.toml")
    Path("study.toml").write_text(Path("mine.toml").read_text())
    accept_likely_answers()
    assert_replays_the_trials(load_study("study.toml"))
    assert run("init", "data.csv", "mine.toml")[0] == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(phase=t["phase"].where(~t["trial"].between(9, 12), "critical")),
        lambda t: t.assign(feedback=((t["phase"] == "train") & (t["trial"] % 3 > 0)).astype(int)),
    ],
)
def test_the_name_of_a_test_does_not_settle_what_else_hints_at_one(change):
    change(trials()).to_csv("data.csv", index=False)
    assert "Which trials had no feedback" in draft_study("data.csv").questions[0]


def test_every_role_is_marked_as_a_guess():
    trials().to_csv("data.csv", index=False)
    draft_study("data.csv")
    lines = Path("study.toml").read_text().split("[tables.trials]\n")[1].split("\n\n")[0]
    assert [line for line in lines.splitlines() if "Guess:" not in line] == ['file = "data.csv"']


def test_paired_associates():
    Path("data.csv").write_text(
        "id,cue,target,typed response\n" + "p,ZOB,KEV,\np,MUF,RIL,ril\n" * 3
    )
    study = drafted("data.csv")
    assert (study.theories[0].name, list(study.tasks[0].observed)) == ("chrest", [0, 1])


def test_the_datas_text_stays_text():
    odd = 'a"b\\\n[search]\n#'
    trials().replace({"A": odd}).to_csv("data.csv", index=False)
    draft_study("data.csv")
    read = tomllib.loads(Path("study.toml").read_text())
    assert (read["experiment"]["categories"], "search" in read) == ([odd, "B"], False)


@pytest.mark.parametrize(
    "text", ["", "x", "x\n1", "a,b\n,\n1,", "1,2\n3,4\n1,2", "rt\n0\n0", "resp\nA\nA\nA\nA"]
)
def test_a_table_that_tells_little_gives_questions_or_a_message(text):
    Path("data.csv").write_text(text)
    with pytest.raises(InputError):
        draft_study("data.csv")
        load_study("study.toml")


@pytest.mark.parametrize("joiner", [",", "+", " & "])
def test_lists_of_cues(joiner):
    cues = ["fever", f"fever{joiner}rash", "cough", f"rash{joiner}cough"]
    trials().replace(dict(zip(PATTERNS, cues, strict=True))).to_csv("data.csv", index=False)
    design = drafted("data.csv").experiments[0].conditions[0].design
    assert {each.name for each in design.attributes if each.cue} == {"fever", "rash", "cough"}
    assert len(design.stimuli) == 4


@pytest.mark.parametrize("seed", range(40))
def test_a_known_experiment_in_a_random_layout_is_drafted_rightly_or_asks(seed):
    known = write_experiment(seed)
    draft = draft_study("data.csv", ask=known.reply)
    assert (draft.questions, draft.fault) == ((), "")
    assert known.is_like(sessions_of(load_study("study.toml")))


def test_keys_without_a_score_are_asked_for_and_a_poor_learner_stays_one():
    table = trials(4)
    table["response"] = np.where((table["response"] == "A") == (table["subject"] == 4), "j", "f")
    table.drop(columns="correct").to_csv("data.csv", index=False)
    sessions = sessions_of(drafted("data.csv", questions=1))
    assert [sum(right == said for _, right, _, said in each) for each in sessions] == [
        12,
        12,
        12,
        4,
    ]


def test_keys_that_differ_by_group_are_offered():
    table = trials(4).assign(hand=lambda t: t["subject"] % 2)
    key = np.where((table["response"] == "A") == (table["hand"] == 0), "j", "f")
    table.assign(response=key).drop(columns="correct").to_csv("data.csv", index=False)
    said = [trial[3] for each in sessions_of(drafted("data.csv", questions=1)) for trial in each]
    assert sum(said == table["response"]) == len(table)


def test_a_column_that_is_left_over_is_no_feature_unless_the_user_says_so():
    table = with_feature_columns(trials()).rename(columns={"form": "b", "size": "c"})
    table.to_csv("data.csv", index=False)
    assert "features" in draft_study("data.csv").questions[0]


@pytest.mark.parametrize("spare", ["x", "stim_side"])
def test_nor_is_one_of_another_kind_whose_name_sounds_like_one(spare):
    rng = np.random.default_rng(1)
    values = rng.random(48) if spare == "x" else rng.choice(["left", "right"], 48)
    with_feature_columns(trials()).assign(**{spare: values}).to_csv("data.csv", index=False)
    assert_replays_the_trials(drafted("data.csv", questions=1))


def test_a_name_that_spells_the_category_is_no_string_of_features():
    table = trials()
    table.assign(pattern=table["category"] + "_" + table["pattern"].str[1]).to_csv("data.csv")
    assert "What are the features of A_0" in draft_study("data.csv").questions[0]


def test_one_person_may_meet_thousands_of_stimuli():
    points = np.random.default_rng(1).normal(size=(6_000, 2)).round(4)
    table = pd.DataFrame(points, columns=["x", "y"]).assign(subject=1)
    said = np.where(table["x"] > 0, "A", "B")
    table = table.assign(category=np.where(points.sum(axis=1) > 0, "A", "B"), response=said)
    table.to_csv("data.csv", index=False)
    assert len(drafted("data.csv").experiments[0].conditions[0].design.stimuli) == 6_000
