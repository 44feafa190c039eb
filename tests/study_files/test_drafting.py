"""Drafts of study files, against what was put into the data."""

import json
import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from layouts import sessions_of, write_experiment
from scipy.io import savemat

from chrest_sim import InputError, draft_study, load_study
from chrest_sim.data.study_file.load import open_study_file

PATTERNS = ["000", "011", "101", "110"]


def trials(people=3):
    """Each learns for three blocks, with a mistake on every fifth trial, and is then tested."""
    rows = []
    for who in range(1, people + 1):
        for trial in range(16):
            pattern = PATTERNS[(trial * 3 + who + trial // 4) % 4]
            right, ok = "AB"[int(pattern[0])], trial % 5 > 0
            phase = "test" if trial > 11 else "train"
            said = right if ok else "AB"[right == "A"]
            rows.append((who, phase, trial + 1, pattern, right, said, int(ok), 600 + 7 * trial))
    names = ["subject", "phase", "trial", "pattern", "category", "response", "correct", "rt"]
    return pd.DataFrame(rows, columns=names)


def accept_likely_answers():
    """As a user does in an editor: each question's last comment is its likely answer."""
    text = Path("study.toml").read_text()
    Path("study.toml").write_text(re.sub(r'(?m)^# (.*)\n.* = "\?\?\?"$', r"\1", text))


def drafted(*files, questions=0):
    draft = draft_study(files)
    assert (len(draft.questions), draft.fault) == (questions, ""), draft.questions
    accept_likely_answers()
    return open_study_file("study.toml", strict=True).study()


def assert_replays_the_trials(study):
    truth = trials()
    items = [item for each in study.experiments[0].conditions for item in each.phases[0].items]
    assert [item.answer for item in items] == list(truth["category"])
    assert [item.kind == "test" for item in items] == list(truth["phase"] == "test")
    said = sorted((int(who[-1]), int(cell[:-3]), cell[-1]) for who, cell in study.tasks[0].labels)
    assert said == list(truth[["subject", "trial", "response"]].itertuples(index=False))
    design = study.experiments[0].conditions[0].design
    assert (len(design.stimuli), len(design.attributes)) == (4, 3)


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


def test_a_file_for_each_person_and_phase():
    Path("raw").mkdir()
    for (who, phase), own in trials().groupby(["subject", "phase"]):
        own.drop(columns=["subject", "phase"]).to_csv(f"raw/s{who:02}_{phase}.csv", index=False)
    assert_replays_the_trials(drafted("raw"))


def test_a_sheet_for_each_person_and_a_list_of_stimuli():
    table = trials().assign(
        item=lambda t: t["pattern"].map(dict(zip(PATTERNS, "wxyz", strict=True)))
    )
    table[["item", "pattern"]].drop_duplicates().to_csv("items.csv", index=False)
    with pd.ExcelWriter("data.xlsx") as book:
        for who, own in table.drop(columns="pattern").groupby("subject"):
            own.drop(columns="subject").to_excel(book, sheet_name=f"P{who}", index=False)
    assert_replays_the_trials(drafted("data.xlsx", "items.csv"))


def test_jspsychs_other_rows_are_left_out():
    rows = []
    for row in trials().rename(columns={"pattern": "stimulus"}).to_dict("records"):
        cross = {"subject": row["subject"], "task": "fixation", "stimulus": "<p>+</p>", "rt": None}
        cross["choices"] = row["choices"] = ["A", "B"]
        rows += [cross, {**row, "task": "sort"}]
    Path("data.json").write_text(json.dumps(rows))
    assert_replays_the_trials(drafted("data.json"))


def test_a_column_for_each_trial():
    wide = trials().pivot(index="subject", columns="trial")[
        ["pattern", "phase", "category", "response"]
    ]
    wide.set_axis([f"{name}{n}" for name, n in wide.columns], axis=1).to_csv("data.csv")
    draft_study("data.csv")
    assert (
        tomllib.loads(Path("study.toml").read_text())["tables"]["trials"]["response"]
        == "response{trial}"
    )
    assert_replays_the_trials(load_study("study.toml"))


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


ITEMS = "item,size,shape,category\nx,0.5,round,A\ny,1.5,square,B\nz,2.5,round,\n"


@pytest.mark.parametrize(
    ("data", "values", "questions"),
    [
        ("item,p_b\nx,0.1\ny,0.8\nz,0.5", [0.1, 0.8, 0.5], 1),
        ("percent B\n10\n80\n50", [0.1, 0.8, 0.5], 2),
        ("item,nA,nB\nx,9,1\ny,2,8\nz,5,5", [9, 1, 2, 8, 5, 5], 1),
        ("item;n_a;n_b\nx;9;1\ny;2;8\nz;5;5", [9, 1, 2, 8, 5, 5], 1),
        ("id,x,y,z\np,0,1,0.5\nq,0.5,1,0.5", [0.25, 1, 0.5], 2),
        ("id,block1,block2\np,0.5,1\nq,0,1", [0.25, 1], 2),
        ("block,error\n0,0.5\n1,0.25", [0.5, 0.25], 1),
        ("id,block,n_correct,n\np,1,2,8\np,2,6,8", [0.25, 0.75], 1),
        ("id,block,correct,n\np,1,2,8\np,2,6,8", [0.25, 0.75], 2),
        ("item,p\nx,0.9\ny,0.2\nz,0.5", [0.9, 0.2, 0.5], 2),
        ("item,mean rt\nx,0.9\ny,1.1\nz,1.25", [900, 1100, 1250], 1),
    ],
)
def test_values_beside_a_table_of_stimuli(data, values, questions):
    Path("items.csv").write_text(ITEMS)
    Path("data.csv").write_text(data)
    (task,) = drafted("items.csv", "data.csv", questions=questions).tasks
    assert list(task.observed) == pytest.approx(values)
    assert getattr(task.measure, "category", "B") == (
        "A" if data.startswith(("id,x", "item,p\n")) else "B"
    )
    assert [a.continuous for a in task.experiment.conditions[0].design.attributes] == [True, False]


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


def as_gorilla(trial):
    common = {
        "Participant Public ID": f"ab{trial.subject}",
        "Participant Private ID": 7_000_000 + trial.subject,
        "Task Name": "sorting",
        "Spreadsheet Row": trial.trial * 7 % 16,
        "Trial Number": (trial.trial - 1) % 12 + 1,
        "display": trial.phase,
        "ANSWER": trial.category,
        "image": f"{trial.pattern}.png",
    }
    zones = [
        ("fixation", None, 0, 500),
        ("response_button_text", trial.response, trial.correct, trial.rt),
    ]
    for number, (zone, response, correct, rt) in enumerate(zones, start=1):
        own = {
            "Screen Number": number,
            "Zone Type": zone,
            "Reaction Time": rt,
            "Response": response,
        }
        yield (
            {"UTC Timestamp": 1e12 + 2 * trial.Index + number}
            | common
            | own
            | {
                "Attempt": 1 if response else None,
                "Correct": correct,
                "Incorrect": 1 - correct,
            }
        )


def as_jspsych(trial):
    common = {"subject_id": trial.subject, "trial_type": "html-keyboard-response"}
    count = {"trial_index": 3 * trial.trial, "time_elapsed": 2_000 * trial.trial + trial.subject}
    if trial.trial == 1:
        yield common | {
            "stimulus": "<p>Welcome</p>",
            "response": "space",
            "rt": 5_000,
            "trial_index": 0,
        }
    yield (
        common
        | count
        | {
            "trial_type": "image-keyboard-response",
            "stimulus": f"img/{trial.pattern}.png",
            "task": trial.phase,
            "response": "fj"[trial.response == "B"],
            "category": trial.category,
            "correct": bool(trial.correct),
            "rt": trial.rt,
        }
    )
    yield common | {"stimulus": "<p>+</p>", "task": "fixation", "trial_index": 3 * trial.trial + 1}


def as_psychopy(trial):
    common = {"participant": trial.subject, "session": "001", "date": "2026-01-05", "frameRate": 60}
    if trial.trial == 1:
        yield common | {"instr_resp.keys": "space", "instr_resp.rt": 3.2}
    loop, number = trial.phase, (trial.trial - 1) % 12
    counts = {"thisRepN": number // 4, "thisTrialN": number % 4, "thisN": number, "ran": 1}
    counts["thisIndex"] = PATTERNS.index(trial.pattern)
    own = {"keys": trial.response, "corr": trial.correct, "rt": trial.rt / 1000}
    yield (
        {"image": f"{trial.pattern}.png", "corrAns": trial.category}
        | {f"{loop}.{key}": value for key, value in counts.items()}
        | {f"{loop}_resp.{key}": value for key, value in own.items()}
        | common
    )


def as_eprime(trial):
    yield {
        "ExperimentName": "Sorting",
        "Subject": trial.subject,
        "Session": 1,
        "SessionDate": "01-05-2026",
        "Block": 1 + (trial.phase == "test"),
        "Procedure[Block]": f"{trial.phase.title()}Proc",
        "Running[Block]": "BlockList",
        "Trial": (trial.trial - 1) % 12 + 1,
        "CorrectAnswer": trial.category,
        "Picture": f"{trial.pattern}.bmp",
        "Running[Trial]": f"{trial.phase.title()}List",
        "Stimulus.ACC": trial.correct,
        "Stimulus.CRESP": trial.category,
        "Stimulus.OnsetTime": 2_000 * trial.trial + trial.subject,
        "Stimulus.RESP": trial.response,
        "Stimulus.RT": trial.rt,
    }


@pytest.mark.parametrize(
    ("rows_of", "questions"), [(as_gorilla, 0), (as_jspsych, 0), (as_psychopy, 1), (as_eprime, 0)]
)
def test_the_usual_columns_of_experiment_software(rows_of, questions):
    rows = [row for trial in trials().itertuples() for row in rows_of(trial)]
    pd.DataFrame(rows, dtype=object).to_csv("data.csv", index=False)
    assert_replays_the_trials(drafted("data.csv", questions=questions))


def test_a_trial_that_timed_out_in_gorilla_is_still_learnt_from():
    table = pd.DataFrame(row for trial in trials().itertuples() for row in as_gorilla(trial))
    table["Screen Name"] = table["Screen Number"].map({1: "fixation", 2: "stimulus"})
    table.loc[3, ["Zone Type", "Response", "Correct"]] = "timelimit_screen", None, 0
    table.to_csv("data.csv", index=False)
    first = sessions_of(drafted("data.csv"))[0]
    assert (len(first), first[1][1:]) == (16, (trials()["category"][1], False, None))


def test_a_name_that_spells_the_category_is_no_string_of_features():
    table = trials()
    table.assign(pattern=table["category"] + "_" + table["pattern"].str[1]).to_csv("data.csv")
    assert "What are the features of A_0" in draft_study("data.csv").questions[0]


def test_stimuli_in_a_second_file_for_each_person():
    for who, own in trials().groupby("subject"):
        names = dict(zip(PATTERNS, np.roll(list("wxyz"), who), strict=True))
        own = own.assign(item=own["pattern"].map(names)).drop(columns="subject")
        own[["item", "pattern", "category"]].drop_duplicates().to_csv(
            f"items_p{who}.csv", index=False
        )
        own.drop(columns=["pattern", "category"]).to_csv(f"trials_p{who}.csv", index=False)
    assert_replays_the_trials(drafted("."))


@pytest.mark.parametrize("transposed", [False, True])
def test_matrices_of_people_by_trials(transposed):
    table = trials().assign(stim=lambda t: t["pattern"].map(PATTERNS.index) + 1)
    table = table[table["trial"] < 11 + table["subject"]].replace({"A": 0, "B": 1})
    wide = table.pivot(index="subject", columns="trial")
    matrices = {name: wide[name].to_numpy(float) for name in ("stim", "response", "correct")}
    matrices = {name: each.T if transposed else each for name, each in matrices.items()}
    savemat("data.mat", {"d": matrices | {"cs": np.array([list(map(int, p)) for p in PATTERNS])}})
    found = [each for own in sessions_of(drafted("data.mat", questions=2)) for each in own]
    truth = table[["pattern", "category", "response"]].astype(str).itertuples(index=False)
    assert found == [(pattern, right, False, said) for pattern, right, said in truth]


def test_rows_as_blocks_with_a_column_for_each_condition():
    Path("data.csv").write_text("type1,type2\n0.4,0.5\n0.1,0.3\n0.0,0.2")
    draft_study("data.csv")
    accept_likely_answers()
    (task,) = load_study("study.toml").tasks
    assert (task.measure.name, task.human["1", "2"], task.human["2", "3"]) == ("errors", 0.1, 0.2)


def test_one_person_may_meet_thousands_of_stimuli():
    points = np.random.default_rng(1).normal(size=(6_000, 2)).round(4)
    table = pd.DataFrame(points, columns=["x", "y"]).assign(subject=1)
    said = np.where(table["x"] > 0, "A", "B")
    table = table.assign(category=np.where(points.sum(axis=1) > 0, "A", "B"), response=said)
    table.to_csv("data.csv", index=False)
    assert len(drafted("data.csv").experiments[0].conditions[0].design.stimuli) == 6_000


def test_what_cannot_be_stated_is_said():
    table = trials()
    table.drop(columns=["response", "correct"]).assign(rating=table["rt"] % 100).to_csv("r.csv")
    with pytest.raises(InputError, match="rating on each trial, which a study cannot state"):
        draft_study("r.csv")
    lies = np.where(table["correct"] == (table["trial"] != 3), "Correct", "Wrong")
    table.drop(columns="correct").assign(feedback=lies).to_csv("f.csv", index=False)
    assert "cannot state false feedback" in draft_study("f.csv").questions[0]
    table.loc[table["pattern"] == "000", ["category", "response", "correct"]] = "C", "C", 1
    table.rename(columns={"correct": "feedback"}).to_csv("w.csv", index=False)
    assert "only right or wrong" in draft_study("w.csv", force=True).questions[0]


def test_at_a_terminal_it_asks_and_then_shows_what_was_read(run, monkeypatch):
    table = with_feature_columns(trials()).rename(columns={"form": "b", "size": "c"})
    table.assign(phase=table["phase"].map({"train": 1, "test": 2})).to_csv("data.csv", index=False)
    typed = iter(["b, d", "colour b c", ""])
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    code, shown, said = run("init", "data.csv")
    assert (code, "???" in Path("study.toml").read_text()) == (0, False)
    assert all(each in said for each in ("data.csv begins", "Columns: ", "Unknown column 'd'"))
    assert_replays_the_trials(load_study("study.toml"))
    lines = [line.split() for line in shown.splitlines()]
    assert ["1", "training", "red", "moon", "small", "red", "moon", "small", "B", "A"] in lines
    assert (lines[-3], lines[-1]) == (["quarter", *"1234"], ["right", *["75%"] * 4])


def drafted_task(text, ask=None):
    Path("data.csv").write_text(text)
    draft_study("data.csv", ask=ask)
    return tomllib.loads(Path("study.toml").read_text())["tasks"][0]


@pytest.mark.parametrize("name", ["wrong", "incorrect", "p_error", "p_not_correct"])
def test_shares_of_wrong_answers_are_errors(name):
    task = drafted_task(f"pattern,category,{name}\n000,A,.1\n011,A,.2\n101,B,.3\n110,B,.1")
    assert task["measure"] == "errors"


def test_a_word_that_only_contains_err_names_no_measure():
    assert drafted_task("block,p_preferred\n1,.5\n2,.7\n3,.9")["measure"] == "???"


def test_the_measure_of_a_curve_follows_the_column_that_was_chosen():
    def ask(issue, table):
        return issue.replies[1] if "Which column" in issue.cause else None

    task = drafted_task("block,accuracy,errors\n1,.5,.5\n2,.7,.3\n3,.9,.1", ask)
    assert (task["values"], task["measure"]) == ("errors", "errors")


def test_small_means_are_not_taken_for_percentages_without_a_question():
    assert drafted_task("block,errors\n1,6.5\n2,3.2\n3,1.1")["unit"] == "???"


def test_a_person_called_na_may_have_other_keys():
    table = counterbalanced(trials())
    table["subject"] = table["subject"].map({1: "AB", 2: "NA", 3: "CD"})
    table.to_csv("data.csv", index=False)
    said = [each[-1] for own in sessions_of(drafted("data.csv")) for each in own]
    assert said == list(trials()["response"])


def test_an_error_in_an_unused_cell_does_not_hide_the_keys():
    counterbalanced(trials()).assign(note=["#DIV/0!"] + ["a"] * 47).to_excel("d.xlsx", index=False)
    assert_replays_the_trials(drafted("d.xlsx"))
