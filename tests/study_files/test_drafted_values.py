"""Drafts of item values and learning curves."""

import tomllib
from pathlib import Path

import pytest
from drafts import accept_likely_answers, drafted

from chrest_sim import draft_study, load_study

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


def test_rows_as_blocks_with_a_column_for_each_condition():
    Path("data.csv").write_text("type1,type2\n0.4,0.5\n0.1,0.3\n0.0,0.2")
    draft_study("data.csv")
    accept_likely_answers()
    (task,) = load_study("study.toml").tasks
    assert (task.measure.name, task.human["1", "2"], task.human["2", "3"]) == ("errors", 0.1, 0.2)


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
