"""One experiment as programs and laboratories save it is drafted as the same replay."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drafts import PATTERNS, assert_replays_the_trials, drafted, trials
from layouts import sessions_of
from scipy.io import savemat

from chrest_sim import draft_study, load_study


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
