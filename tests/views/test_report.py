import base64
import html
import re
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD, Rote, awkward_experiment, small_study, tiny_task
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
    plot_residuals,
    plot_trade_off,
    read_record,
    report,
    save_figure,
    simulate,
    sweep,
)
from chrest_sim.views.documents.paper.methods import methods
from chrest_sim.views.documents.wording import estimate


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
    second = record.results.entries("sse-time")[1]
    margin = estimate(second.difference, second.difference_se)
    for words in (margin, "seed 1", "Lane, P. C. R.", "Network of chrest"):
        assert words in text
    assert "unfinished" not in text
    with page.expect_download() as download:
        page.get_by_role("link", name="data", exact=True).first.click()
    fits = pd.read_csv(download.value.path()).set_index("model")["fitness"]
    assert fits["context"] == pytest.approx(0.03093, abs=1e-5)


BEYOND_THE_EDGE = """all => all.filter(each => each.scrollWidth > each.clientWidth + 1
    || each.getBoundingClientRect().right > document.documentElement.clientWidth + 1
).map(each => each.textContent || each.alt)"""
# Firefox cannot be told to emulate print, so the two media change places in the style sheet.
AS_IF_PRINTED = """for (const rule of document.styleSheets[0].cssRules) {
    if (!rule.media) continue;
    const query = rule.media.mediaText;
    rule.media.mediaText = query === "print" ? "screen" : query.replace("screen", "print");
}"""
BROKEN_ESTIMATES = """all => all.filter(e => /^[^ ]+ ± [^ ]+$/.test(e.textContent)).map(e => {
    const range = document.createRange();
    range.selectNodeContents(e);
    return range.getClientRects().length;
})"""


def test_no_digit_is_lost_on_a_phone_or_on_paper(default_report, visit):
    page = visit(default_report)
    page.locator(".folded h2 button").evaluate_all("all => all.forEach(each => each.click())")
    # A4 within its margins is 680 px wide.
    for medium, width in [("screen", 390), ("screen", 768), ("screen", 1000), ("print", 680)]:
        page.set_viewport_size({"width": width, "height": 800})
        if medium == "print":
            page.evaluate(AS_IF_PRINTED)
        assert page.locator("td, p, img").evaluate_all(BEYOND_THE_EDGE) == [], width
        assert set(page.locator("td").evaluate_all(BROKEN_ESTIMATES)) == {1}, width
        assert page.locator(".wide thead").first.is_visible() == (width > 390)


def test_on_a_phone_the_answer_is_open_and_the_contents_are_a_tap_away(default_report, visit):
    page = visit(default_report, 390)
    assert page.evaluate("document.documentElement.scrollHeight") < 4_000
    assert page.locator("#part-1 table").first.is_visible()
    chapter = page.locator("section", has=page.locator("h2", has_text="People and models"))
    last, button = chapter.locator("img").last, chapter.locator("button")
    assert not last.is_visible() and button.get_attribute("aria-expanded") == "false"
    page.get_by_role("link", name="People and models").click()
    assert last.is_visible() and 0 <= round(button.bounding_box()["y"]) < 50
    last.scroll_into_view_if_needed()
    back = page.get_by_role("link", name="Contents")
    assert page.locator("nav").bounding_box()["y"] < -2_000 and 0 < back.bounding_box()["y"] < 800
    back.click()
    page.wait_for_function("location.hash === '#contents'")
    assert 0 <= round(page.locator("nav").bounding_box()["y"]) < 400
    button.press("Enter")
    last.wait_for(state="hidden")
    page.set_viewport_size({"width": 1280, "height": 800})
    last.wait_for(state="visible")
    assert not button.is_visible()


def test_the_methods_cite_what_they_list_and_describe_only_what_was_run(record):
    optimise(small_study(tasks=five_four_tasks()[6:], generations=2), refine=False)
    for found in (whole := methods(record), short := methods(read_record("five-four.sqlite"))):
        years = re.findall(r"(?:, | \()((?:19|20)\d\d)[;),]", " ".join(found.paragraphs))
        assert set(years) == {re.search(r"\((\d{4})", each)[1] for each in found.references}
    for words in ("Gauss-Newton", "Sobol"):
        assert words in " ".join(whole.paragraphs) and words not in " ".join(short.paragraphs)
    unused = "BIC|shuffled among|95% confidence|bootstrap"
    assert not re.search(unused, " ".join(whole.paragraphs))
    for words in ("There were 2 tasks", "squared errors (SSE)", "genetic algorithm"):
        assert words in " ".join(short.paragraphs)


def test_a_scatter_marks_the_model_that_the_tables_show(record):
    ax, _ = drawn(plot_parameter, record, "chrest", "sorting_ms", "sse-time")
    best = record.results.best("chrest", "sse-time").parameters["sorting_ms"]
    assert (
        ax.lines[0].get_xdata()[0] == best
        and f"best model at {best:.0f}" in ax.get_title("left") + ax.get_title()
    )


def test_residuals_add_up_to_the_fit(record):
    _, data = drawn(plot_residuals, record, "sse-avg")
    own = data[data["theory"] == "context"]["residual"]
    assert (len(own), (own**2).sum()) == (16, pytest.approx(0.02835, abs=1e-5))


CURVES = """
[tables.items]
feature_string = "features"
category = "category"
condition = "problem"
text = "problem,features,category\\neasy,00,A\\neasy,11,B\\nhard,00,A\\nhard,01,B"
[tables.curves]
condition = "problem"
block = "block"
text = '''problem,block,errors
easy,1,.4
easy,2,.2
easy,3,.1
hard,1,.5
hard,2,.4
hard,3,.2'''
[experiment]
stimuli = "items"
categories = ["A", "B"]
phases = [{ kind = "training", blocks = 3 }]
[[tasks]]
name = "curve"
table = "curves"
measure = "errors"
by = "block"
values = "errors"
[theories]
context = { weights = "equal" }
"""


def test_learning_curves_get_a_panel_for_each_condition():
    Path("s.toml").write_text(CURVES)
    optimise("s.toml", generations=1, population=4)
    ax, _ = drawn(plot_predictions, "s.sqlite", "curve")
    panels = [each for each in (*ax.figure.axes, *ax.child_axes) if each.lines]
    assert [each.lines[0].get_xydata().tolist() for each in panels] == [
        [[1, 0.4], [2, 0.2], [3, 0.1]],
        [[1, 0.5], [2, 0.4], [3, 0.2]],
    ]
    assert [len(each.lines) for each in panels] == [2, 2]


def test_a_sweep_gives_what_each_model_would_alone():
    table = sweep(Context(), "sensitivity", [0, 6], task="sse-avg")
    flat, steep = (rows for _, rows in table.groupby("sensitivity"))
    assert flat["prediction"].tolist() == pytest.approx([5 / 9] * 16)
    alone = simulate(Context(sensitivity=6), participants=1).table()
    assert steep["prediction"].tolist() == pytest.approx(alone["p(A)"].tolist())
    assert ((steep["prediction"] - steep["human"]) ** 2).sum() == pytest.approx(
        steep["fitness"].iloc[0]
    )
    pd.testing.assert_frame_equal(
        sweep(Context(), "sensitivity", [6], participants=1).drop(columns="sensitivity"), alone
    )


def test_theories_that_tie_for_second_trail_by_the_same(record):
    best, *others = record.results.entries("sse-time")
    assert {each.theory for each in others} == {"context", "prototype", "perceptron"}
    for each in others:
        expected = 87_422 - best.fitness, best.se
        assert (each.difference, each.difference_se) == pytest.approx(expected, abs=1)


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


def test_a_run_in_progress_reports_the_fits_that_it_would_if_it_ended_there(text_only):
    study = small_study(theories=[Chrest, Context], tasks=five_four_tasks()[4::3], generations=7)
    during = During(5, lambda: (read_record("a.sqlite"), report("a.sqlite").read_text("utf-8")))
    undisturbed = optimise(study, archive="a.sqlite", observer=during)
    record, page = during.found
    assert "5 of 7 generations" in page and "provisional" in page
    ended = optimise(study, archive="b.sqlite", generations=5)
    pd.testing.assert_frame_equal(record.results.comparison(), ended.comparison())
    pd.testing.assert_frame_equal(record.results.table(), ended.table())
    assert undisturbed == optimise(study, archive="b.sqlite")


def test_a_study_with_code_of_its_own_is_reported_without_running_it(text_only):
    study = small_study(
        theories=[Rote],
        tasks=[tiny_task()],
        algorithm=Ndsga(population=8, participants=2),
        generations=2,
        fresh_participants=100,
    )
    during = During(1, lambda: report("five-four.sqlite").read_text("utf-8"))
    optimise(study, observer=during)
    assert "How well the theory fits" not in during.found and "Convergence" in during.found
    assert "How well the theory fits" in report("five-four.sqlite").read_text("utf-8")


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
        f"context: weights[{maths}]",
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
