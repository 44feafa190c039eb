"""What R, SPSS, Stata and MATLAB store beside plain values, and what a study reads of it."""

import gzip
import re
from pathlib import Path

import numpy as np
import pyreadstat
import pytest
from scipy.io import savemat
from test_table_formats import SAVED, STUDY, TRIALS, assert_holds_the_trials, cells, read

from chrest_sim import InputError
from chrest_sim.data.entries import entry_of
from chrest_sim.data.formats.reading import read_table
from chrest_sim.data.spec import TableSpec

TIMES = [1234, 500, 750, 2125, 1000, 875]


def saved(name):
    return (SAVED / name).as_posix()


def r_table(name, sheet=None):
    return read_table(TableSpec(file=name, sheet=sheet), "trials", SAVED, ["who"])


def times(file, where, **options):
    return list(read(file, f"where = {{ {where} }}", **options).tasks[1].observed)


def people(study):
    return [each.participant for each in study.experiments[0].conditions]


@pytest.mark.parametrize("name", ["columns.rds", "people.rds", "analysis.RData", "as-text.RData"])
def test_r_files_that_hold_more_than_a_plain_data_frame(name):
    """make_r_files.R says what each holds."""
    assert_holds_the_trials(read(saved(name)))


@pytest.mark.parametrize("names", ['features = ["m.x", "m.y"]', 'feature_string = "m"'])
def test_a_matrix_in_a_data_frame_is_named_whole_or_by_its_columns(names):
    study = STUDY.replace('feature_string = "pattern"', names)
    assert_holds_the_trials(read(saved("columns.rds"), study=study))


def test_the_other_columns_of_r():
    table, rt = r_table("columns.rds"), TRIALS["rt"]
    assert list(table["z"]) == pytest.approx(list((rt - rt.mean()) / rt.std()))
    assert "".join(table["words.2"]) == "ghijkl"
    assert list(table["inner.down"]) == [6, 5, 4, 3, 2, 1]
    assert list(table["long"]) == [1, 2, 3, 4, 5, ""]
    assert list(table["row.names"]) == ["11", "12", "13", "14", "15", "16"]
    with pytest.raises(InputError, match="column 'when': R holds no plain vector"):
        times(saved("columns.rds"), "when = { min = 0 }")


@pytest.mark.parametrize("sheet", ["vectors", "frame", "numbers", "texts"])
def test_na_is_missing_in_every_type_of_r(sheet):
    table = r_table("gaps.rds", sheet)
    for name in set(table) - {*TRIALS, "other"}:
        assert [each == "" for each in table[name]] == [False, True, False, False, False, False]
    assert {"integer", "character"} & set(table)


def test_an_r_file_that_is_cut_short_is_refused():
    Path("cut.rds").write_bytes(gzip.decompress((SAVED / "columns.rds").read_bytes())[:-9])
    with pytest.raises(InputError, match="cut short"):
        read("cut.rds")


SINGLE = TRIALS.assign(coh=np.array([0.1, 0.2, 0.3, 0.2, 0.7, 0.1], dtype="float32"))


def in_single_precision(form):
    if form == "dta":
        SINGLE.replace("Zoë", "Zoe").to_stata("data.dta", write_index=False)
    elif form == "sav":  # as after a conversion from Stata
        pyreadstat.write_sav(SINGLE.astype({"coh": float}), "data.sav")
    elif form == "mat":
        savemat("data.mat", cells(TRIALS) | {"coh": SINGLE["coh"].to_numpy()})
    else:
        coh = SINGLE["coh"].astype(form)
        return {"tables": {"trials": SINGLE.assign(coh=coh)}}
    return {}


@pytest.mark.parametrize("form", ["dta", "sav", "mat", "float32", "Float32", "category", "object"])
def test_a_number_in_single_precision_passes_the_filter_for_it(form):
    options, file = in_single_precision(form), f"data.{form}"
    assert times(file, "coh = 0.2", **options) == [500, 2125]
    assert times(file, "coh = { max = 0.2 }", **options) == [1234, 500, 2125, 875]
    assert times(file, "coh = { min = 0.7 }", **options) == [1000]


def test_stata_floats_of_seven_digits():
    table = TRIALS.assign(who="Al", onset=np.float32([1234.567, 0, 0, 0, 0, 9999]))
    table.to_stata("data.dta", write_index=False)
    assert times("data.dta", "onset = 1234.567") == [1234]


def test_only_single_precision_is_rounded():
    assert entry_of(np.float32([0.1, 0.7])) == (0.1, 0.7)
    doubles = [0.1 + 0.2, 0.2000001, 1e300, 16_777_218.0, *(n / 1024 for n in range(2048))]
    assert list(map(entry_of, doubles)) == doubles


@pytest.fixture(params=["sav", "dta"])
def labelled(request):
    """Writes the trials, with the given codes and labels for a column."""

    def write(name, codes, labels):
        table, file = TRIALS.assign(**{name: codes}), f"data.{request.param}"
        getattr(pyreadstat, f"write_{request.param}")(
            table, file, variable_value_labels={name: labels}
        )
        return file

    return write


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ({1: "Al", 2: "Al", 3: "Bo"}, ["Al (1)", "Al (2)", "Bo"]),
        ({1: "Al", 2: "al"}, ["Al (1)", "al (2)", "3"]),
        ({1: "2"}, ["2 (1)", "2 (2)", "3"]),
        ({1: "2", 2: "1"}, ["2", "1", "3"]),
    ],
)
def test_codes_stay_apart_whatever_their_labels(labelled, labels, names):
    assert people(read(labelled("who", [1, 1, 2, 2, 3, 3], labels))) == names


def test_a_shared_label_names_all_its_codes(labelled):
    file = labelled("who", [1, 1, 2, 2, 3, 3], {1: "Al", 2: "Al"})
    assert times(file, 'who = "Al"') == TIMES[:4]
    assert times(file, "who = 2") == times(file, 'who = "Al (2)"') == TIMES[2:4]
    assert_holds_the_trials(read(labelled("said", [2, 2, 1, 3, 2, 1], {1: "A", 2: "B", 3: "A"})))


def test_a_filter_asks_whether_the_label_or_the_code_is_meant(labelled):
    file = labelled("who", [1, 1, 2, 2, 3, 3], {1: "2"})
    with pytest.raises(InputError, match=re.escape('"2 (1)" and "2 (2)"')):
        times(file, "who = 2")
    assert times(file, 'who = "2 (1)"') == TIMES[:2]


def test_so_do_keys_unless_only_the_labels_fit(labelled):
    file = labelled("said", [2, 2, 1, 1, 2, 1], {1: "0", 2: "1"})
    with pytest.raises(InputError, match=re.escape('"1 (2)" and "0 (1)"')):
        read(file, 'keys = { 1 = "A", 2 = "B" }')
    assert_holds_the_trials(read(file, 'keys = { "0 (1)" = "A", "1 (2)" = "B" }'))
    assert_holds_the_trials(read(file, 'keys = { 0 = "A", 1 = "B" }'))


def test_a_code_is_not_taken_for_the_number_in_its_label(labelled):
    file = labelled("coh", [1, 2, 1, 2, 1, 2], {1: "0.1", 2: "0.2"})
    assert times(file, "coh = 0.2") == TIMES[1::2]
    with pytest.raises(InputError, match=re.escape("the code 1 has the label 0.1")):
        times(file, "coh = { min = 0.2 }")


def test_a_labelled_cue_is_one_cue():
    study = STUDY.replace('feature_string = "pattern"', 'features = ["first", "second"]')
    study = study.replace("[experiment]", '[experiment]\nattributes = "cues"')
    study = study.replace("theories.context", "theories.configural-cue")
    table = TRIALS.assign(first=[1, 2, 1, 2, 2, 1], second=["", "", "rash", "", "rash", ""])
    pyreadstat.write_sav(
        table, "data.sav", variable_value_labels={"first": {1: "itch", 2: "cough"}}
    )
    design = read("data.sav", study=study).experiments[0].conditions[0].design
    assert {len(each.features) for each in design.stimuli} == {3}
