"""Figures of a stored search show what its verdict judges."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

from chrest_sim import (
    figure_data,
    plot_convergence,
    plot_fits,
    plot_predictions,
    plot_trade_off,
    read_record,
)
from chrest_sim.views.figures.plotting import against_people

STORED = Path(__file__).parents[1] / "fixtures" / "format-4"


@pytest.fixture
def record():
    return read_record(shutil.copytree(STORED, Path("stored")) / "archive.sqlite")


@pytest.fixture
def task(record):
    return next(each.name for each in record.results.tasks if each.weighing)


def test_fits_are_drawn_with_their_penalty_best_first(record, task):
    ax, entries = plot_fits(record, task, Figure().add_subplot()), record.results.entries(task)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names[: len(entries)] == [entry.theory for entry in entries]
    assert "+ penalty" in ax.get_xlabel() and names[-1].endswith("(no penalty)")
    marks = [bar.lines[0].get_xdata()[0] for bar in ax.containers]
    assert marks == figure_data(ax)["penalised"].tolist()
    assert marks[: len(entries)] == sorted(entry.fitness + entry.cost for entry in entries)
    (left, _), (right, _) = ax.containers[1].lines[2][0].get_segments()[0]
    assert right - left == pytest.approx(4 * entries[1].difference_se)


def test_a_front_has_its_theorys_penalty_added(record, task):
    other = next((name for name in record.header.tasks if name != task), task)
    ax = plot_trade_off(record, task, other, Figure().add_subplot())
    data = figure_data(ax)
    for line, entry in zip(ax.lines, record.results.entries(task), strict=False):
        fitness, _, drawn, _ = data[data["theory"] == entry.theory].to_numpy().T[1:5]
        assert list(line.get_xdata()) == list(drawn) == list(fitness + entry.cost)


@pytest.mark.parametrize("plot", [plot_convergence, plot_predictions])
def test_legends_follow_the_ranking(record, task, plot):
    names = [t.get_text() for t in plot(record, task, Figure().add_subplot()).get_legend().texts]
    ranking = [entry.theory for entry in record.results.entries(task)]
    assert [name for name in names if name != "people"] == ranking


def test_a_name_that_begins_with_an_underscore_is_in_the_legend():
    data = pd.DataFrame({"theory": "_mine", "human": [0.1, 0.9], "prediction": [0.2, 0.8]})
    ax = against_people(Figure().add_subplot(), data, {"_mine": {}}, "title", "P(A)")
    assert [text.get_text() for text in ax.get_legend().texts] == ["_mine"]
