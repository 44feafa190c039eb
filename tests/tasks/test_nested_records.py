"""Trials among other lists in JSON and MATLAB, and the exports of JATOS."""

import json
import re

import numpy as np
import pytest
from scipy.io import savemat
from test_table_formats import NESTED, RECORDS, TRIALS, assert_holds_the_trials, read, text

from chrest_sim import InputError
from chrest_sim.data.formats.reading import read_table
from chrest_sim.data.spec import TableSpec

MOUSE = [{"x": 1, "y": 2, "t": n, "event": "mousemove"} for n in range(3)]
PRESSES = [{"said": "B", "rt": 0.1}, {"said": "A", "rt": 0.2}]
BLURS = [{"event": "blur", "trial": 1, "time": 5}]
ZOE, AL = NESTED
TRACKED = [each | {"mouse_tracking_data": MOUSE} for each in RECORDS]


def within(person, change):
    return person | {"trials": change(person["trials"])}


def lines(*values):
    return "\n".join(each if isinstance(each, str) else json.dumps(each) for each in values)


FORMS = {
    "samples in each trial": TRACKED,
    "samples in some": [*TRACKED[:2], *RECORDS[2:]],
    "two lists of samples": [each | {"webgazer_data": MOUSE} for each in TRACKED],
    "samples with a trial's names": [each | {"presses": PRESSES} for each in RECORDS],
    "samples beneath a key": [each | {"eye": {"samples": MOUSE}} for each in RECORDS],
    "samples within people": [
        within(each, lambda trials: [t | {"gaze": MOUSE} for t in trials]) for each in NESTED
    ],
    "samples in rows of values": [[*TRIALS, "gaze"], *([*r.values(), MOUSE] for r in RECORDS)],
    "one person's second list": [ZOE | {"events": []}, AL | {"events": BLURS}],
    "a longer second list": [each | {"events": BLURS * 9} for each in NESTED],
    "a questionnaire": [each | {"survey": [{"asked": "age", "said": 20}]} for each in NESTED],
    "a summary by the same name": [each | {"said": "thanks", "rt": 900} for each in NESTED],
    "a gap in a list": [ZOE, within(AL, lambda trials: [None, *trials])],
    "a list for each block": [ZOE, within(AL, lambda trials: [trials[:1], [], trials[1:]])],
    "a record for each block": [
        {"who": each["who"], "blocks": [{"trials": each["trials"], "events": BLURS}]}
        for each in NESTED
    ],
    "lists of two names": [ZOE, {"who": "Al", "data": AL["trials"]}],
    "one person not nested": [*RECORDS[:3], AL],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_trial_is_one_row(form):
    assert_holds_the_trials(read(text(json.dumps(FORMS[form]), "data.json")))


@pytest.mark.parametrize("form", ["samples within people", "a longer second list"])
def test_so_it_is_for_a_draft_which_names_no_columns(form, tmp_path):
    file = text(json.dumps(FORMS[form]), "data.json")
    assert list(read_table(TableSpec(file=file), "", tmp_path)["rt"]) == list(TRIALS["rt"])


def test_so_it_is_in_matlab():
    samples = np.array(MOUSE, dtype=object)
    savemat("data.mat", {"trials": np.array([each | {"gaze": samples} for each in RECORDS])})
    assert_holds_the_trials(read("data.mat"))


def test_a_column_of_the_samples_does_not_multiply_the_trials():
    with pytest.raises(InputError, match="Unknown column 'event'"):
        read(text(json.dumps(TRACKED), "data.json"), 'where = { event = "mousemove" }')


def test_two_lists_of_trials_are_asked_about():
    tests = [{"pattern": "11", "said": "A", "rt": 3.0}]
    file = text(json.dumps([each | {"test": tests} for each in NESTED]), "data.json")
    with pytest.raises(InputError, match="several sheets: trials, test"):
        read(file)
    assert_holds_the_trials(read(file, 'sheet = "trials"'))
    assert_holds_the_trials(read(file, 'sheet = "{part}"\nwhere = { part = "trials" }'))


HERS, HIS = ZOE["trials"], AL["trials"]
JATOS = {
    "the id first": lines({"who": "Zoë"}, HERS, {"who": "Al"}, HIS),
    "the id last": lines(HERS, {"who": "Zoë"}, HIS, {"who": "Al"}),
    "one who left": lines({"who": "Zoë"}, HERS, {"who": "Bo"}, {"who": "Al"}, HIS),
    "comments after": lines({"who": "Zoë"}, HERS, {"note": "so"}, {"who": "Al"}, HIS),
    "two components": lines({"who": "Zoë"}, HERS[:1], HERS[1:], {"who": "Al"}, HIS[:2], HIS[2:]),
    "collections": lines({"who": "Zoë"}, {"trials": HERS}, {"who": "Al"}, {"trials": HIS}),
    "an id that the trials have too": lines({"who": "x"}, RECORDS[:3], "17", RECORDS[3:]),
    "a nested person among lists": lines(RECORDS[:3], AL),
}


@pytest.mark.parametrize("form", JATOS)
def test_jatos(form):
    assert_holds_the_trials(read(text(JATOS[form])))


@pytest.mark.parametrize(
    "content",
    [lines("007", HERS, "5f3a", HIS), lines('"007"', *HERS, '"5f3a"', *HIS)],
    ids=["lists", "a line for each trial"],
)
def test_a_bare_id_is_the_column_id(content, tmp_path):
    table = read_table(TableSpec(file=text(content)), "", tmp_path)
    assert list(table["id"]) == ["007"] * 3 + ["5f3a"] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines({"who": "Zoë"}, HERS, HIS, {"who": "Al"}, HIS), "unclear which trials"),
        (lines(HERS, {"who": "Zoë"}, {"who": "Al"}), "unclear which trials"),
        (lines(HERS, {"who": "Al"}, HIS), "column 'who' is empty"),
    ],
)
def test_trials_without_an_id_are_not_given_to_a_neighbour(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text(content))
