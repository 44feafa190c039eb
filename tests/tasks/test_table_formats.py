"""The same trials, in every format and layout that labs save them in."""

import json
import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from scipy.io import savemat

from chrest_sim import InputError, load_study

TRIALS = pd.DataFrame(
    {
        "who": ["Zoë"] * 3 + ["Al"] * 3,
        "pattern": ["01", "10", "01", "10", "10", "01"],
        "right": ["A", "B", "A", "B", "B", "A"],
        "said": ["B", "B", "A", "A", "B", "A"],
        "rt": [1.234, 0.5, 0.75, 2.125, 1.0, 0.875],
    }
)
NAMES = json.dumps(list(TRIALS))
STUDY = """[tables.trials]
participant = "who"
feature_string = "pattern"
category = "right"
response = "said"
time = "rt"
time_unit = "s"
KEYS
[experiment]
replay = "trials"
categories = ["A", "B"]
[[tasks]]
measure = "choices"
fitness = "log-likelihood"
[[tasks]]
measure = "response-time"
by = "trial"
[theories.context]
"""


def read(file, keys="", study=STUDY, **options):
    Path("study.toml").write_text(study.replace("KEYS", f'file = "{file}"\n{keys}'), "utf-8")
    return load_study("study.toml", **options)


def assert_holds_the_trials(study):
    choices, times = study.tasks
    shown = [
        (
            each.participant,
            each.design.stimuli[each.design.positions[i.stimulus]].features,
            i.answer,
        )
        for each in choices.experiment.conditions
        for i in each.phases[0].items
    ]
    assert shown == [(r.who, tuple(map(int, r.pattern)), r.right) for r in TRIALS.itertuples()]
    assert [cell[-1] for _, cell in choices.labels] == list(TRIALS["said"])
    assert list(times.observed) == pytest.approx(1000 * TRIALS["rt"])


def text(content, name="data.txt", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return name


def csv(separator=",", **options):
    return TRIALS.to_csv(sep=separator, lineterminator="\n", **{"index": False} | options)


def by_person():
    return {who: own.drop(columns="who") for who, own in TRIALS.groupby("who", sort=False)}


RECORDS = TRIALS.to_dict("records")
NESTED = [{"who": who, "trials": own.to_dict("records")} for who, own in by_person().items()]
TEXTS = {
    "aligned by spaces": (TRIALS.to_string(index=False), ""),
    "spaces beneath a title": ("Results of who said what\n" + csv(" "), ""),
    "as numpy marks a header": ("# " + csv(" "), ""),
    "as R numbers the rows": (csv(" ", index=True).lstrip('" '), ""),
    "no header": (csv(header=False), f"columns = {NAMES}"),
    "no header, by spaces": ("A title\n\n" + csv(" ", header=False), f"columns = {NAMES}"),
    "no header, in Europe": (csv(";", header=False, decimal=","), f"columns = {NAMES}"),
    "columns for a header of its own": (csv().upper()[:25] + csv()[25:], f"columns = {NAMES}"),
    "other names": (csv(header=list("vwxyz")), f"header = 1\ncolumns = {NAMES}"),
    "ragged": (
        csv().replace("\n", ",trial\n").replace("rt,trial", "rt,sort") + "Al,,,,,end,so,so,so\n",
        'where = { sort = "trial" }',
    ),
    "stray quotes": (
        TRIALS.assign(note=['"so', "", "", '5"', "", ""]).to_csv(sep="\t", index=False, quoting=3),
        "",
    ),
    "one stray quote": (csv("\t").replace("\nAl", '\n"Al', 1), ""),
    "a note of two lines": (TRIALS.assign(note="so,\nso").to_csv(index=False), ""),
    "JSON in a text file": (json.dumps(RECORDS), ""),
}
JSONS = {
    "records": json.dumps(RECORDS, indent=1),
    "lines": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
    "a line for each person": "\n".join(map(json.dumps, (RECORDS[:3], RECORDS[3:]))),
    "beneath a key": json.dumps({"version": 7, "plugins": ["a", "b"], "trials": RECORDS}),
    "within each person": json.dumps(NESTED),
    "columns": json.dumps(TRIALS.to_dict("list")),
    "lists for each person": json.dumps(
        [{"who": k, **v.to_dict("list")} for k, v in by_person().items()]
    ),
    "features as lists": json.dumps([r | {"pattern": [*map(int, r["pattern"])]} for r in RECORDS]),
    "as pandas writes it": TRIALS.to_json(),
    "split": TRIALS.to_json(orient="split"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text(form):
    assert_holds_the_trials(read(text(TEXTS[form][0]), TEXTS[form][1]))


@pytest.mark.parametrize("form", JSONS)
def test_json(form):
    assert_holds_the_trials(read(text(JSONS[form], "data.json")))


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "utf-32-be", "mac-roman", "cp850"])
def test_a_stated_encoding_is_used(encoding):
    assert_holds_the_trials(read(text(csv(), encoding=encoding), f'encoding = "{encoding}"'))


@pytest.mark.parametrize(
    ("content", "encoding", "keys", "message"),
    [
        (csv(), "cp1252", 'encoding = "utf-8"', "is not utf-8 text"),
        (csv(), "utf-16-be", 'encoding = "utf-16"', "like 'utf-16-be'"),
        (csv(), "utf-16-be", "", "if it is UTF-16"),
        (csv(), "utf-8", 'encoding = "hex"', "Unknown encoding"),
        (csv(header=False), "utf-8", "", "seems to have no header, as line 1 holds Zoë, 01"),
        (
            csv(header=False),
            "utf-8",
            f"columns = {NAMES[:-1]}, 'x']",
            "has 5 columns, but columns names 6",
        ),
        (csv(" ").replace(" B 0.5", " 0.5"), "utf-8", "", "line 3: there are fewer fields"),
        (
            csv().replace("10,B,B,0.5", '10,B,B,"0.5').replace("1.0", '1.0"'),
            "utf-8",
            "",
            "line 3: there is an open quote",
        ),
        (csv().replace("0.5", "#DIV/0!"), "utf-8", "", "line 3: column 'rt': it holds the error"),
        (TEXTS["a note of two lines"][0].replace("0.75", "x"), "utf-8", "", "line 6: column 'rt'"),
        ("*** Header Start ***\nSubject: 1\n", "utf-16", "", "raw E-Prime log"),
        (json.dumps(RECORDS)[:-30], "utf-8", "", "It cannot be read as"),
    ],
)
def test_text_that_could_be_misread_is_refused(content, encoding, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text(content, encoding=encoding), keys)


def test_a_split_number_does_not_take_its_row_past_a_filter():
    content = TRIALS.assign(sort="trial").to_csv(index=False).replace("0.75", "0,75")
    with pytest.raises(InputError, match="line 4: there are more fields"):
        read(text(content), 'where = { sort = "trial" }')


def test_r():
    table = TRIALS.astype({"who": object, "pattern": object, "said": object, "right": "category"})
    rdata.write_rds("data.rds", table)
    rdata.write_rda("data.RData", {"ages": pd.DataFrame({"age": [20.0, 30]}), "d": table})
    assert_holds_the_trials(read("data.rds"))
    assert_holds_the_trials(read("data.RData"))
    rdata.write_rda("two.rda", {"first": table, "second": table})
    with pytest.raises(InputError, match="several sheets: first, second"):
        read("two.rda")
    assert_holds_the_trials(read("two.rda", 'sheet = "second"'))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_study_may_name_the_labels_or_the_codes_of_spss_and_stata(write):
    coded, name = (
        TRIALS.replace({"A": 1, "B": 2}).astype({"right": int, "said": int}),
        f"data.{write.__name__[-3:]}",
    )
    write(
        coded,
        name,
        variable_value_labels={"right": {1: "A", 2: "B"}, "said": {1: "left", 2: "right"}},
    )
    assert_holds_the_trials(read(name, 'keys = { left = "A", right = "B" }'))
    assert_holds_the_trials(read(name, 'keys = { 1 = "A", 2 = "B" }\nwhere = { right = [1, "B"] }'))


def cells(table):
    return {
        name: values.to_numpy() if name == "rt" else values.to_numpy(object)
        for name, values in table.items()
    }


MATLAB = {
    "vectors": cells(TRIALS) | {"seed": 7},
    "a struct": {"data": cells(TRIALS), "keys": ["f", "j"]},
    "a struct for each trial": {"trials": np.array(RECORDS, dtype=object)},
    "a struct for each person": {
        "s": np.array([cells(v) | {"who": k} for k, v in by_person().items()])
    },
    "a cell array": {"results": np.vstack([list(TRIALS), TRIALS.to_numpy(object)])},
    "features as a matrix": cells(TRIALS)
    | {"pattern": [[*map(float, p)] for p in TRIALS["pattern"]]},
}


@pytest.mark.parametrize("form", MATLAB)
def test_matlab(form):
    savemat("data.mat", MATLAB[form])
    assert_holds_the_trials(read("data.mat"))


def test_a_matrix_needs_names_for_its_columns():
    savemat("data.mat", {"data": [[1, 0, 1, 1, 0.5], [1, 1, 2, 1, 0.75], [1, 0, 1, 2, 1.234]]})
    study = STUDY.replace('feature_string = "', 'features = "').replace('"A", "B"', "1, 2")
    with pytest.raises(InputError, match="seems to have no header"):
        read("data.mat", study=study)
    assert list(read("data.mat", f"columns = {NAMES}", study).tasks[1].observed) == [500, 750, 1234]


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods", "rda", "rds", "sav", "mat", "json"])
@pytest.mark.parametrize("content", ["", "who,said\nAl,A\n" * 20])
def test_a_damaged_file_is_refused_by_its_name(ending, content):
    with pytest.raises(InputError, match=f"data.{ending}"):
        read(text(content, f"data.{ending}"))


@pytest.mark.parametrize("name", ["data.xls", "data.XLSX"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_with_the_name_of_a_workbook_is_read_as_text(name, encoding):
    assert_holds_the_trials(read(text(csv("\t"), name, encoding)))


def test_a_web_page_with_the_name_of_a_workbook_is_refused():
    with pytest.raises(InputError, match="is a web page or XML"):
        read(text(TRIALS.to_html(), "data.xls"))


def workbook(**changes):
    book = openpyxl.Workbook()
    for row in [["Sorting"], list(TRIALS), *TRIALS.to_numpy().tolist()]:
        book.active.append(row)
    for area in ("A1:E1", "A3:A5", "A6:A8", "C6:C7"):
        book.active.merge_cells(area)
    for cell, value in changes.items():
        book.active[cell] = value
    book.save("data.xlsx")
    return "data.xlsx"


def test_a_merged_cell_fills_its_rows_and_a_number_stays_a_number():
    assert_holds_the_trials(read(workbook(F4="#DIV/0!", F5="=E5*2"), 'decimal = ","'))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"E4": "#DIV/0!"}, "line 4: column 'rt': it holds the error #DIV/0!"),
        ({"C5": "#REF!"}, "line 5: column 'right': it holds the error #REF!"),
        ({"D8": "=C8"}, "line 8: column 'said': its formula has no stored value"),
        ({"B3": pd.Timestamp("2024-01-02")}, "is a date"),
    ],
)
def test_a_cell_that_looks_empty_to_a_program_is_refused(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(workbook(**changes))


def test_so_it_is_in_an_open_document():
    def cell(value, more=""):
        content = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="string" {more}>{content}</table:table-cell>'

    def write(last):
        rows = [list(map(cell, row)) for row in [list(TRIALS), *TRIALS.to_numpy().tolist()]]
        rows[4][2], rows[5][2] = (
            cell("B", 'table:number-rows-spanned="2"'),
            "<table:covered-table-cell/>",
        )
        rows[6][4] = last
        spaces = " ".join(
            f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"'
            for n in ("office", "table", "text", "calcext")
        )
        body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
        with ZipFile("data.ods", "w") as file:
            file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            file.writestr("META-INF/manifest.xml", "<manifest/>")
            file.writestr(
                "content.xml", f'<a {spaces}><table:table table:name="s">{body}</table:table></a>'
            )
        return "data.ods"

    assert_holds_the_trials(read(write(cell("0.875"))))
    with pytest.raises(InputError, match="line 7: column 'rt': it holds the error #NUM!"):
        read(write(cell("#NUM!", 'office:string-value="" calcext:value-type="error"')))


def test_a_sheet_for_each_person():
    with pd.ExcelWriter("data.xlsx") as book:
        pd.DataFrame({"note": ["so"]}).to_excel(book, sheet_name="notes")
        for who, own in by_person().items():
            own.to_excel(book, sheet_name=f"by {who}")
    assert_holds_the_trials(read("data.xlsx", 'sheet = "by {who}"'))


FRAMES = {
    "lists": TRIALS.assign(pattern=TRIALS["pattern"].map(list), extra=[[1, [2]]] * 6),
    "arrays": TRIALS.assign(pattern=[np.array([*map(int, p)]) for p in TRIALS["pattern"]]),
    "dictionaries": TRIALS.assign(extra=[{"a": [1]}] * 6),
    "an index that is a column too": TRIALS.set_index("who", drop=False),
    "levels": TRIALS.set_index(["who", "right"]).assign(right=list(TRIALS["right"])),
    "nullable types": TRIALS.assign(extra=None).convert_dtypes().astype({"who": "category"}),
    "single precision": TRIALS.astype({"rt": "float32"}),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_data_frame(form):
    assert_holds_the_trials(read("", 'decimal = ","', tables={"trials": FRAMES[form]}))


@pytest.mark.parametrize("listed", [False, True])
def test_a_column_for_each_trial(listed):
    wide = TRIALS.assign(n=[1, 2, 10] * 2).pivot(index="who", columns="n").loc[["Zoë", "Al"]]
    wide = wide.set_axis([f"{name}_{n}" for name, n in wide.columns], axis=1)
    wide.sort_index(axis=1).assign(rt_mean=1).to_csv("data.csv")
    several = r'["\1_1", "\1_2", "\1_10"]' if listed else r'"\1_{trial}"'
    assert_holds_the_trials(
        read("data.csv", study=re.sub('"(pattern|right|said|rt)"', several, STUDY))
    )


SAVED = Path(__file__).parents[1] / "fixtures" / "tables"


@pytest.mark.parametrize("name", ["workspace.RData", "merged.xls"])
def test_files_that_r_and_libreoffice_saved(name):
    """The workspace holds a function too, and the workbook an error that is not used."""
    assert_holds_the_trials(read((SAVED / name).as_posix()))


def test_an_error_in_an_old_workbook_is_refused():
    with pytest.raises(InputError, match="line 4: column 'rt': it holds the error #DIV/0!"):
        read((SAVED / "error.xls").as_posix())
