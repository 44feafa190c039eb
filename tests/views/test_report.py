import base64
import html
import re
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD, Rote, awkward_experiment, small_study
from matplotlib.figure import Figure

from chrest_sim import (
    AAD,
    SSE,
    ChoiceProportion,
    Chrest,
    Context,
    InputError,
    Ndsga,
    Observer,
    Perceptron,
    ResponseTime,
    Run,
    Task,
    figure_data,
    five_four,
    five_four_tasks,
    optimise,
    plot_convergence,
    plot_correlations,
    plot_fits,
    plot_parameter,
    plot_predictions,
    plot_trade_off,
    read_record,
    report,
    save_figure,
    simulate,
)
from chrest_sim.views.text.formatting import estimate


@pytest.fixture(scope="module")
def record(default_run):
    return read_record(default_run)


def drawn(plot, *arguments):
    ax = Figure().add_subplot()
    assert plot(*arguments, ax) is ax
    return ax, figure_data(ax)


def test_the_default_report_is_small_offline_and_complete(default_report, record, visit):
    assert default_report.stat().st_size < 5_000_000
    page = visit(default_report)
    widths = page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert len(widths) > 35 and all(widths)
    text = page.inner_text("main")
    lead = record.results.lead("sse-time")
    for words in (estimate(lead.margin, lead.se), "seed 1", "Lane, P. C. R.", "Network of chrest"):
        assert words in text
    assert "unfinished" not in text
    with page.expect_download() as download:
        page.get_by_role("link", name="data", exact=True).first.click()
    fits = pd.read_csv(download.value.path()).set_index("model")["fitness"]
    assert fits["context"] == pytest.approx(0.03093, abs=1e-5)


def test_the_lead_is_over_all_theories_that_tie_for_second(record):
    lead, fit = record.results.lead("sse-time"), record.results.winner("sse-time").fits["sse-time"]
    assert lead.runners_up == ("context", "prototype", "perceptron")
    assert (lead.margin, lead.se) == pytest.approx((87_422 - fit.fitness, fit.se), abs=1)


def test_predictions_are_drawn_against_the_right_human_values(record):
    ax, data = drawn(plot_predictions, record, "sse-avg")
    assert [bar.get_height() for bar in ax.patches] == five_four_tasks()[4].observed.tolist()
    sse = ((data["prediction"] - data["human"]) ** 2).groupby(data["theory"]).sum()
    fits = drawn(plot_fits, record, "sse-avg")[1].set_index("model")["fitness"]
    assert sse.to_dict() == pytest.approx(fits[sse.index].to_dict())
    assert fits["chance"] == pytest.approx(1.252, abs=0.001)


def test_a_trade_off_shows_fronts_without_the_searchs_luck(record):
    _, data = drawn(plot_trade_off, record, "sse-avg", "sse-time")
    for _, front in data.groupby("theory"):
        assert (
            front["sse-avg"].is_monotonic_increasing and front["sse-time"].is_monotonic_decreasing
        )
    chrest = data[data["theory"] == "chrest"]
    assert len(chrest) > 5
    assert chrest["sse-avg"].min() > 0.065 > record.history.lowest["chrest"][4]
    assert 40_000 < chrest["sse-time"].min() < 50_000


def test_convergence_ends_at_the_optimum(record):
    _, data = drawn(plot_convergence, record, "sse-avg")
    last = data[data["theory"] == "context"].iloc[-1]
    assert (last["generation"], round(last["drawn"], 5)) == (record.generations, 0.02835)


def test_figure_3_and_the_map_of_correlations(record):
    _, data = drawn(plot_parameter, record, "perceptron", "response_ms", "aad-time")
    human = five_four_tasks()[7].observed
    expected = np.abs(data["response_ms"].to_numpy()[:, None] - human).mean(axis=1)
    assert data["search_fitness"].to_numpy() == pytest.approx(expected)
    _, data = drawn(plot_correlations, record)
    assert len(data) == 22 * 8
    assert set(data[data["r"] > 0.8].itertuples(index=False)) == {
        (v.theory, v.parameter, v.task, v.correlation) for v in record.results.predictive
    }


def test_a_figure_is_saved_with_its_data(record):
    ax, data = drawn(plot_fits, record, "aad-time")
    save_figure(ax, "fits.pdf")
    assert Path("fits.pdf").read_bytes().startswith(b"%PDF")
    pd.testing.assert_frame_equal(pd.read_csv("fits.csv"), data)
    with pytest.raises(InputError, match="Unknown task"):
        plot_fits(record, "rmsd")


class During(Observer):
    def __init__(self, generation, action):
        self.generation, self.action = generation, action

    def advanced(self, standing):
        if standing.generation == self.generation:
            self.found = self.action()


def test_a_run_in_progress_reports_what_it_would_if_it_ended_there():
    study = small_study(tasks=five_four_tasks()[4::3], generations=14)
    during = During(12, lambda: (read_record("a.sqlite"), report("a.sqlite").read_text("utf-8")))
    undisturbed = optimise(study, archive="a.sqlite", observer=during)
    record, page = during.found
    assert "12 of 14 generations" in page
    assert record.results == optimise(study, archive="b.sqlite", generations=12)
    assert undisturbed == optimise(study, archive="b.sqlite")


def test_a_study_with_code_of_its_own_is_reported_without_running_it():
    study = small_study(
        theories=[Rote],
        tasks=five_four_tasks(five_four(blocks=1))[7:],
        algorithm=Ndsga(population=8, participants=2),
        generations=2,
    )
    during = During(1, lambda: report("five-four.sqlite").read_text("utf-8"))
    optimise(study, observer=during)
    assert "Which theory wins" not in during.found and "Convergence" in during.found
    assert "Which theory wins" in report("five-four.sqlite").read_text("utf-8")


def test_names_appear_as_typed_in_the_page_and_its_figures(visit, run):
    script, bold, maths, quoted, escapes, _ = AWKWARD
    experiment = awkward_experiment()
    tasks = [
        Task(
            f"{maths} {script} {bold}",
            experiment,
            ChoiceProportion(bold, maths),
            {maths: 0.2, bold: 0.9},
            SSE(),
        ),
        Task(escapes, experiment, ResponseTime(bold), {maths: 900, bold: 950}, AAD(), quoted),
    ]
    study = small_study(name=script, theories=[Chrest, Context], tasks=tasks, generations=2)
    results = optimise(study, archive="a.sqlite")
    assert run("report", "a.sqlite", "-o", "r.html", "--figures", "out")[0] == 0
    text = visit("r.html").inner_text("main")
    assert [name for name in AWKWARD[:5] if name not in text] == []
    pictures = re.findall(r"svg\+xml;base64,([^\"]+)", Path("r.html").read_text("utf-8"))
    labels = {
        label.text
        for picture in pictures
        for label in ElementTree.fromstring(base64.b64decode(picture)).findall(".//{*}text")
    }
    assert {
        tasks[0].name,
        escapes,
        maths,
        bold,
        f"P({maths})",
        f"context weights[{maths}]",
    } <= labels
    assert len(list(Path("out").glob("*.pdf"))) == len(pictures)
    assert "not empty" in run("report", "a.sqlite", "--figures", "out")[2]
    assert tasks[0].name in html.unescape(results._repr_html_())
    assert "<script" not in results._repr_html_()


def test_objects_show_themselves_in_a_notebook(record):
    assert "0.25" in Chrest(learning_probability=0.25)._repr_html_()
    assert "87,422" in record.results._repr_html_()
    assert "E16" in simulate(Context(), participants=1)._repr_html_()
    assert "<img" in Run(Chrest(), five_four()).advance().participant._repr_html_()
    run = Run(attrs.evolve(Perceptron(), eta=0), five_four()).advance(3)
    assert "Trials so far: 3" in run._repr_html_() and "Weights" in run._repr_html_()
