"""No file is replaced unless it is ours, and an archive knows when its data have changed."""

import shutil
import warnings
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

from chrest_sim import (
    DataWarning,
    InputError,
    fitted_model,
    optimise,
    plot_fits,
    read_evaluations,
    read_record,
    read_results,
    report,
    save_figure,
)

STUDY = """
theories.context = { weights = "equal", sensitivity = 1, response_ms = 1 }
search = { generations = 1, population = 2 }
[tables.items]
feature_string = "features"
category = "category"
%s
[experiment]
categories = ["A", "B"]
phases = [{ kind = "training", order = "listed" }]
[[tasks]]
name = "t"
measure = "choice-proportion"
category = "A"
values = "share"
"""
DATA = "features,category,share\n00,A,0.9\n11,B,0.2\n"
NETWORK = ["network", "--after", 2, "-o"]
WRITERS = {
    "s.html": ["report", "s.sqlite", "-o"],
    "all.csv": ["export", "s.sqlite", "-o"],
    "results.csv": ["export", "s.sqlite", "--results", "-o"],
    "comparison.csv": ["export", "s.sqlite", "--comparison", "-o"],
    "trials.csv": ["simulate", "context", "--participants", 1, "--trials"],
    **{f"n.{end}": NETWORK for end in ("png", "pdf", "svg", "dot", "graphml", "html", "json")},
}


@pytest.fixture(autouse=True)
def searched(in_an_empty_folder):
    Path("data-1.csv").write_text(DATA)
    Path("s.toml").write_text(STUDY % 'file = "data-*.csv"')
    optimise("s.toml")


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_replaces_its_own_file_and_no_other(run, name):
    Path(name).write_text("<html>my chrest-sim report</html>")
    status, _, told = run(*WRITERS[name], name)
    assert (status, "--force" in told) == (2, True)
    assert Path(name).read_text() == "<html>my chrest-sim report</html>"
    assert run(*WRITERS[name], name, "--force")[0] == run(*WRITERS[name], name)[0] == 0


@pytest.mark.parametrize(
    ("first", "second"),
    [("n.html", "s.html"), ("results.csv", "comparison.csv"), ("trials.csv", "all.csv")],
)
def test_another_kind_of_output_is_not_replaced(run, first, second):
    assert run(*WRITERS[first], first)[0] == 0
    assert run(*WRITERS[second], first)[0] == 2


@pytest.mark.parametrize("name", ["n.svg", "results.csv", "all.csv"])
def test_an_output_that_somebody_has_added_to_is_theirs(run, name):
    run(*WRITERS[name], name)
    Path(name).write_bytes(Path(name).read_bytes().replace(b"\n", b",my.notes\n", 1))
    assert run(*WRITERS[name], name)[0] == 2


def test_a_figure_replaces_only_the_data_that_it_was_saved_with(run):
    ax = plot_fits("s.sqlite", "t", Figure().add_subplot())
    for name in ("f.png", "f.pdf", "f.png"):
        save_figure(ax, name)
    assert imread("f.png").ndim == 3
    assert run(*NETWORK, "f.png")[0] == 2
    Path("f.csv").write_text("model,fitness,se\nmine,1,0\n")
    for name in ("f.png", "data-1.svg"):
        with pytest.raises(InputError, match=r"\.csv exists"):
            save_figure(ax, name)
    assert not Path("data-1.svg").exists()


@pytest.mark.parametrize(
    ("words", "theirs"),
    [
        (["compare", "-o", "xor.png"], "xor.csv"),
        (["reproduce", "lane-gobet-2005", "-o", "."], "figure-4.pdf"),
        (["report", "s.sqlite", "--figures", "figures"], "s.html"),
        (["init"], "study.toml"),
    ],
)
def test_the_refusal_comes_before_the_work(run, words, theirs):
    Path(theirs).write_text("mine")
    before = set(Path().iterdir())
    status, _, told = run(*words)
    assert (status, theirs in told, set(Path().iterdir())) == (2, True, before)


def test_whatever_reads_an_archive_says_that_its_data_have_changed(run, text_only):
    assert "data-1.csv" in report("s.sqlite").read_text("utf-8")
    Path("data-1.csv").write_text(DATA.replace("0.9", "0.8"))
    for read in (read_results, read_evaluations, read_record, lambda a: fitted_model(a, "context")):
        with pytest.warns(DataWarning, match=r"data-1\.csv have changed"):
            read("s.sqlite")
    simulate = ["simulate", "context", "--participants", 1, "--archive", "s.sqlite"]
    for words in (simulate, ["report", "s.sqlite"], [*WRITERS["results.csv"], "r.csv"]):
        status, _, told = run(*words)
        assert (status, told.count("Warning: The data in data-1.csv have changed")) == (0, 1)
    assert "data-1.csv have changed" in Path("s.html").read_text("utf-8")


def test_a_new_file_and_a_missing_one_are_noticed():
    Path("data-2.csv").write_text(DATA)
    with pytest.warns(DataWarning, match=r"in data-2\.csv have changed"):
        read_results("s.sqlite")
    Path("elsewhere").mkdir()
    with pytest.warns(DataWarning, match=r"data-1\.csv cannot be read"):
        read_results(shutil.copy("s.sqlite", "elsewhere"))


def test_a_moved_folder_and_a_change_that_optimise_has_accepted_are_no_news():
    Path("data-1.csv").write_text(DATA + "\n")
    optimise("s.toml")
    shutil.copytree(".", "moved")
    Path("data-1.csv").unlink()
    with warnings.catch_warnings(action="error"):
        assert read_results("moved/s.sqlite").generations == 1


def test_in_a_study_file_only_the_tables_are_data():
    text = STUDY % f'text = """{DATA}"""'
    Path("own.toml").write_text(text)
    optimise("own.toml")
    Path("own.toml").write_text(text.replace("generations = 1", "generations = 2"))
    with warnings.catch_warnings(action="error"):
        read_results("own.sqlite")
    Path("own.toml").write_text(text.replace("0.9", "0.8"))
    with pytest.warns(DataWarning, match=r"own\.toml have changed"):
        read_results("own.sqlite")
