"""Files as people save them give the same study as clean ones, or a message that says why."""

import re
from pathlib import Path

import pandas as pd
import pytest

from chrest_sim import InputError, load_study
from chrest_sim.data.formats import delimited
from chrest_sim.data.spelling import number
from chrest_sim.studies.results.snapshot import header_of

ITEMS = """item,size,shape,category,p_a,rt
Café,0.5,round,A,0.75,1110.5
E2,1.25,square,B,0.125,980
E3,2.5,round,,0.5,
"""
ITEM_STUDY = """[tables.items]
file = "data.csv"
stimulus = "item"
features = ["size", "shape"]
category = "category"
[experiment]
categories = ["A", "B"]
attributes = { size = "continuous" }
interval_ms = 2500.5
phases = [{ kind = "training", frequency = { "Café" = 2 } }, { kind = "test" }]
[[tasks]]
phase = "test"
measure = "choice-proportion"
category = "A"
values = "p_a"
[[tasks]]
phase = "test"
measure = "response-time"
values = "rt"
[theories.context]
guessing = 0.25
sensitivity = { range = [0.5, 7.5] }
"""
TRIALS = """who,pattern,category,key,rt
Zoë,011,A,f,0.5
Zoë,100,B,f,1.25
Zoë,011,A,,
Al,100,B,j,0.75
Al,011,A,f,1.5
"""
TRIAL_STUDY = """[tables.trials]
file = "data.csv"
participant = "who"
feature_string = "pattern"
category = "category"
response = "key"
keys = { f = "A", j = "B" }
time = "rt"
time_unit = "s"
[experiment]
replay = "trials"
categories = ["A", "B"]
[[tasks]]
measure = "choices"
fitness = "log-likelihood"
[[tasks]]
measure = "response-time"
[theories.context]
"""


def read(study, table, encoding="utf-8", study_encoding="utf-8"):
    Path("data.csv").write_bytes(table.encode(encoding))
    Path("study.toml").write_bytes(study.encode(study_encoding))
    return load_study("study.toml")


def essence(study):
    header = header_of(study, 1)
    return repr((header.description, header.spaces)).casefold()


def cells(change):
    return lambda text: "".join(
        ",".join(change(line.split(","))) + "\n" for line in text.splitlines()
    )


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "semicolons and decimal commas": european,
    "tabs and decimal commas": lambda text: european(text).replace(";", "\t"),
    "quoted decimal commas": cells(lambda row: [f'"{c.replace(".", ",")}"' for c in row]),
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "capitals": str.upper,
    "mixed case": lambda text: text.replace(",A,", ",a,", 1).replace("round", "Round", 1),
    "stray spaces": cells(lambda row: [f" {cell}  " for cell in row]),
    "trailing commas": cells(lambda row: [*row, "", ""]),
    "trailing commas below the header": lambda text: text.replace("\n", ",\n").replace(
        ",\n", "\n", 1
    ),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,,\n  \n"),
    "a title": lambda text: 'My "results, 2024; final\n\n' + text,
    "a title in a European file": lambda text: "sep=;\nResults;;;\n" + european(text),
    "another order": cells(lambda row: row[::-1]),
    "another column": cells(lambda row: [*row, "notes"]),
    "a repeated header": lambda text: text + text.splitlines()[0],
    "NA": lambda text: text.replace(",\n", ",NA\n"),
}
BOTH = pytest.mark.parametrize(
    ("study", "table"), [(ITEM_STUDY, ITEMS), (TRIAL_STUDY, TRIALS)], ids=["items", "trials"]
)


def test_the_clean_files_say_what_they_seem_to():
    choices, times = read(ITEM_STUDY, ITEMS).tasks
    assert (list(choices.observed), list(times.observed)) == ([0.75, 0.125, 0.5], [1110.5, 980])
    (condition,) = choices.experiment.conditions
    assert condition.design.stimuli[1].features == (1.25, "square")
    assert [item.stimulus for item in condition.phases[0].items] == ["Café", "Café", "E2"]
    choices, times = read(TRIAL_STUDY, TRIALS).tasks
    assert choices.labels == (("Zoë", "1: A"), ("Zoë", "2: A"), ("Al", "1: B"), ("Al", "2: A"))
    assert times.human == {("all", "011"): 1000, ("all", "100"): 1000}
    assert times.account == "4 of 5 rows used; left out: 1 unanswered."


@BOTH
@pytest.mark.parametrize("saved", SAVED)
def test_a_table_saved_another_way_gives_the_same_study(study, table, saved):
    assert essence(read(study, SAVED[saved](table))) == essence(read(study, table))


@BOTH
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_so_does_another_encoding_of_either_file(study, table, encoding):
    clean = essence(read(study, table))
    assert essence(read(study, table, encoding)) == clean
    assert essence(read(study, table, "utf-8", encoding)) == clean


@BOTH
def test_so_does_a_workbook_or_a_data_frame(study, table):
    clean = essence(read(study, table))
    frame = pd.read_csv("data.csv", dtype={"pattern": str})
    assert essence(load_study("study.toml", tables={study.split("]")[0][8:]: frame})) == clean
    frame.to_excel("data.xlsx", startrow=3, startcol=2, index=False)
    assert essence(read(study.replace(".csv", ".xlsx"), "")) == clean


TYPED = {
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "capitals": lambda text: text.upper().replace("DATA.CSV", "data.csv"),
    "decimal commas": lambda text: (
        text.replace("0.5, 7.5", "0,5; 7,5").replace("0.25", "0,25").replace("00.5", "00,5")
    ),
    "numbers as text": lambda text: text.replace("0.25", '"0,25"'),
    "trailing commas": lambda text: text.replace('"\n', '",\n').replace(
        '"continuous"', '"continuous",'
    ),
    "stray spaces": lambda text: text.replace('= "', '\u00a0=  " ').replace("\n", " \n\n"),
    "a title": lambda text: "My study of shapes\n\n" + text,
}


@pytest.mark.parametrize("typed", TYPED)
def test_a_study_file_typed_another_way_gives_the_same_study(typed):
    assert essence(read(TYPED[typed](ITEM_STUDY), ITEMS)) == essence(read(ITEM_STUDY, ITEMS))


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("0,312", None, 0.312),
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("1.234", ",", 1234),
        ("1.234", None, 1.234),
        ("1,234.5", None, 1234.5),
        ("1.234,5", None, 1234.5),
        ("1\u00a0234,5", None, 1234.5),
        ("1,234,567", None, 1234567),
        ("−2,5E-1", None, -0.25),
    ],
)
def test_numbers(text, mark, value):
    assert number(text, lambda: mark) == value


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.125", "12.5", "data.csv, line 3: p_a is 12.5, which is no proportion"),
        ("0.125", "about 0.1", "data.csv, line 3: column 'p_a': 'about 0.1' is not a number"),
        ("0.125", "inf", "line 3: column 'p_a': 'inf' is not a number"),
        ("0.125", "0,125", "data.csv, line 3: there are more fields"),
        ("0.125", '"0.125', "data.csv, line 3: there is an open quote"),
        ("square,B", "square,C", "line 3: column 'category': 'C' is none of the categories"),
        ("E2,1.25", "E2,", "line 3: a feature is empty"),
        ("E3", "E2", "line 4: 'E2' has other features than in data.csv, line 3"),
        ("E3", "Total", "line 4: this looks like a summary"),
        ("p_a", "pa", "Unknown column 'p_a'. Did you mean 'pa'"),
        (",rt", ",p_a", "Several columns are named 'p_a'"),
        ("1110.5\nE2,1.25,square,B,0.125,980", "1.11\nE2,1.25,square,B,0.125,0.98", "seconds"),
        (ITEMS, "", "data.csv has no rows"),
    ],
)
def test_a_bad_item_table_is_refused_by_its_line(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(ITEM_STUDY, ITEMS.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Al,011", "Al,11", "line 6: '11' has 2 features"),
        (",j,", ",space,", "line 5: column 'key': 'space' is none of the categories"),
        ("Al,100", ",100", "line 5: column 'who' is empty"),
        ("0.75", "-1", "line 5: rt is below 0"),
        (".", "00", "Are they ms, read as seconds"),
    ],
)
def test_a_bad_trial_table_is_refused_by_its_line(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(TRIAL_STUDY, TRIALS.replace(old, new))


def test_a_comma_that_could_mark_thousands_is_not_guessed():
    table = "who;pattern;category;key;rt\nAl;01;A;f;1,250\nAl;10;B;f;1,500\n"
    with pytest.raises(InputError, match=r"line 2: column 'rt': '1,250' could be 1250 or 1\.250"):
        read(TRIAL_STUDY, table)
    stated = TRIAL_STUDY.replace("[experiment]", 'decimal = ","\n[experiment]')
    assert list(read(stated, table).tasks[1].observed) == [1250, 1500]


def test_percentages_are_read_only_where_they_are_marked():
    clean = essence(read(ITEM_STUDY, ITEMS))
    marked = ITEM_STUDY.replace('values = "p_a"', 'values = "p_a"\nunit = "%"')
    percent = ITEMS.replace("0.75", "75%").replace("0.125", "12.5%").replace(",,0.5", ",,50%")
    assert essence(read(ITEM_STUDY, percent)) == clean
    assert essence(read(marked, percent.replace("%", ""))) == clean
    with pytest.raises(InputError, match="never above 1"):
        read(marked, ITEMS)


def test_a_row_without_a_stimulus_is_counted_and_no_trial():
    study = read(TRIAL_STUDY, TRIALS.replace("Al,100", "Al,,,space,20\nAl,100"))
    assert "1 without a stimulus" in study.tasks[0].account
    assert [each.trials for each in study.experiments[0].conditions] == [3, 2]


def test_too_many_rows_are_refused_before_they_are_parsed(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_TABLE_ROWS", 4)
    monkeypatch.delattr(pd, "read_csv")
    with pytest.raises(InputError, match=r"5 rows in data\.csv, and the limit is 4"):
        read(TRIAL_STUDY, TRIALS)
