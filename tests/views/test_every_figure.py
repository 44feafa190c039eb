"""Every figure draws just the numbers of its data, and keeps its text whole, with long names."""

import re
from collections import Counter
from functools import partial
from itertools import combinations, product

import attrs
import numpy as np
import pandas as pd
import pytest
from figure_sources import (
    EXEMPLARS,
    GROUPS,
    PROTOTYPES,
    START,
    TASK,
    Sources,
    replayed_trials,
    with_task,
)
from matplotlib import pyplot
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

import chrest_sim
from chrest_sim import figure_data
from chrest_sim.studies.fitting.trial_summaries import _along_curve
from chrest_sim.studies.results.results import Comparisons, TrialFit
from chrest_sim.views.figures.boards import GAP
from chrest_sim.views.figures.layout import offscreen
from chrest_sim.views.figures.predictions import VIEWS


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    yield Sources(tmp_path_factory.mktemp("sources"))
    pyplot.close("all")


@attrs.frozen
class Case:
    """A figure, and its points as expressions of its data: each of ``x`` with each of ``y``.

    Lines cross the whole plot at the heights ``across``, and at the places ``upright``.
    """

    plot: str
    source: str
    arguments: tuple
    x: str
    y: str
    across: str = ""
    upright: str = ""
    panel: str = ""
    by: str = ""

    def draw(self, sources, ax=None):
        options = {"by": self.by} if self.by else {}
        plot, source = getattr(chrest_sim, f"plot_{self.plot}"), getattr(sources, self.source)
        return plot(source, *self.arguments, ax=ax, **options)


def spanned(value, error):
    return f"{value}, {value} - {error}, {value} + {error}"


ONE, CURVE, BOTH = (TASK,), (f"curve-of-{TASK}",), (EXEMPLARS, TASK)
PREDICTED = f"human, {spanned('prediction', '2 * se')}"
OVER_PEOPLE = f"prediction, {spanned('human', 'human_se')}"
CENTRE = "centre, centre_low, centre_high"
LEFT_OVER = spanned("residual", "2 * se")
FITS = f"fitness, {spanned('penalised', '2 * difference_se')}"
FRONT = [f"`{kind}({name})`" for kind in ("penalised", "constant") for name in (TASK, "total")]
MODELS = f"human, `model: {EXEMPLARS}`, `model: {PROTOTYPES}`"
LEARNING = f"{spanned('people', 'se')}, `theories.found`, `theories.{EXEMPLARS}`"
HELD_OUT = f"ceiling, `population of found`, `population of {EXEMPLARS}`"
ESTIMATES = "estimate, drawn_low, drawn_high"
BY_GROUP = {"panel": "condition"}
CASES = [
    Case("fits", "planned", ONE, FITS, "model", upright="penalised[0]"),
    Case("fits", "replay", ONE, FITS, "model", upright="penalised[0]"),
    Case("trade_off", "planned", (TASK, "total"), *FRONT[:2], FRONT[3], FRONT[2]),
    Case("convergence", "planned", ONE, "generation", "drawn"),
    Case(
        "parameter",
        "planned",
        (EXEMPLARS, "guessing", TASK),
        "guessing",
        "search_fitness",
        upright="guessing[search_fitness.idxmin()]",
    ),
    Case("predictions", "planned", ONE, "cell", PREDICTED, **BY_GROUP),
    Case("predictions", "planned", CURVE, "block", "human, prediction", **BY_GROUP),
    Case("predictions", "planned", ("total",), "condition", PREDICTED),
    Case("predictions", "viewing_times", ONE, "seconds", PREDICTED),
    Case("predictions", "replay", ONE, "item", "human, prediction", **BY_GROUP),
    Case("predictions", "many_items", ONE, "prediction", "human"),
    Case("predictions", "replay", ONE, "prediction", "human", by="calibration"),
    Case(
        "predictions",
        "replay",
        ONE,
        "trial",
        OVER_PEOPLE,
        upright="training_ends",
        by="block",
        **BY_GROUP,
    ),
    Case("residuals", "planned", CURVE, "block", "residual", "0", **BY_GROUP),
    Case("residuals", "viewing_times", ONE, "cell", LEFT_OVER, "0", **BY_GROUP),
    Case("residuals", "replay", ONE, "cell", LEFT_OVER, "0", **BY_GROUP),
    Case("check", "replay", ONE, "block", "people, model, low, high", **BY_GROUP),
    Case("times", "densities", ONE, "time_ms", "density_per_s", panel="response"),
    Case("times", "quantiles", ONE, MODELS, "quantile"),
    Case("evidence", "populations", ONE, "log_bayes_factor", "participant", upright="0"),
    Case("evidence", "apart", ONE, "log_bayes_factor", "participant", upright="0"),
    Case("evidence", "crowd", ONE, "log_bayes_factor", "index", upright="0"),
    Case("spread", "populations", BOTH, "rank", ESTIMATES, CENTRE, panel="parameter"),
    Case("spread", "apart", BOTH, "rank", ESTIMATES, panel="parameter"),
    Case("people", "apart", ONE, "prediction", "human"),
    Case("distributions", "comparison", (), "score", "share"),
    Case("recovery", "recovery", (EXEMPLARS, "study_ms"), "known", "refitted"),
    Case("power", "plan", (), "participants", "power, decided", "0.9"),
    Case("front", "discovery", (), "parameters", "held_out_fitness", HELD_OUT),
    Case("learning", "discovery", (), "trial", LEARNING, **BY_GROUP),
]
OTHERS = {
    "correlations": lambda sources, ax: chrest_sim.plot_correlations(sources.planned, ax),
    "moves": lambda sources, ax: chrest_sim.plot_moves(sources.player.choose_move(START), ax),
    "recall": lambda sources, ax: chrest_sim.plot_recall(sources.player.recall(START), ax),
}
"""These draw no points, so each has a test of its own."""


def test_no_public_figure_is_left_out():
    public = {name.removeprefix("plot_") for name in dir(chrest_sim) if name.startswith("plot_")}
    assert public == {case.plot for case in CASES} | set(OTHERS)
    assert {case.by or "item" for case in CASES if case.plot == "predictions"} == set(VIEWS)


def rounded(value):
    return value if isinstance(value, str | None) else float(f"{round(value, 10):.8g}")


def bare(text):
    return re.sub(r"\s", "", text)


def reader_of(axis):
    """Where ticks have names, a place stands for the name of the nearest."""
    if not (isinstance(axis.get_major_locator(), FixedLocator) and axis.get_scale() == "linear"):
        return rounded
    names = [label.get_text().replace("\n", " ") for label in axis.get_ticklabels()]
    return (lambda place: names[round(place)]) if names else rounded


def marks_in(ax):
    """Return (label, x, y) for all that is drawn. A line across the whole plot lacks x or y."""
    read_x, read_y, found = reader_of(ax.xaxis), reader_of(ax.yaxis), set()
    groups = {part: each for each in ax.containers for part in each.get_children()}
    # The diagonal of a perfect fit lies under everything.
    for artist in (e for e in [*ax.lines, *ax.collections, *ax.patches] if e.get_zorder() > 0):
        if isinstance(artist, PathCollection):
            points = artist.get_offsets()
        elif artist in ax.collections:
            points = [point for path in artist.get_paths() for point in path.vertices]
        elif artist in ax.lines:
            points = artist.get_xydata()
        elif artist not in groups:
            points = artist.get_corners()
        elif groups[artist].orientation == "vertical":
            points = [(artist.get_center()[0], artist.get_height())]
        else:
            points = [(artist.get_width(), artist.get_center()[1])]
        transform = getattr(artist, "get_data_transform", artist.get_transform)()
        is_across, is_upright = (
            transform is ax.get_yaxis_transform(),
            transform is ax.get_xaxis_transform(),
        )
        label = groups.get(artist, artist).get_label()
        found |= {
            (label, None if is_across else read_x(x), None if is_upright else read_y(y))
            for x, y in points
            if not np.isnan([x, y]).any()
        }
    return found


def points_of(case, data):
    def columns(expressions):
        each = (data.eval(one, engine="python") for one in expressions.split(", ") if one)
        return [pd.Series(values, data.index).tolist() for values in each]

    none = [[None] * len(data)]
    pairs = [
        *product(columns(case.x), columns(case.y)),
        *product(none, columns(case.across)),
        *product(columns(case.upright), none),
    ]
    points = {(rounded(x), rounded(y)) for xs, ys in pairs for x, y in zip(xs, ys, strict=True)}
    return {(x, y) for x, y in points if x == x and y == y}


def assert_draws_its_data(case, ax, data):
    parts = list(data.groupby(case.panel, sort=False)) if case.panel else [("", data)]
    panels = ax.child_axes or [ax]
    for number, (name, rows) in enumerate(parts):
        own = [panels[number]] if case.panel else panels
        assert len(panels) == 1 or bare(name.replace("_", "")) in bare(own[0].get_title())
        if case.y == "model":
            rows = rows.assign(model=named_as_on(ax, rows["model"]))
        marks = set().union(*map(marks_in, own))
        assert {(x, y) for _, x, y in marks} == points_of(case, rows)
        for theory in set(rows.get("theory", ())):
            labelled = {(x, y) for label, x, y in marks if label.endswith(theory)}
            assert labelled <= points_of(case, rows[rows["theory"] == theory])
    assert len(parts) == len(panels) or not case.panel


def named_as_on(ax, models):
    """A baseline's name may be followed by a remark."""
    names = [label.get_text() for label in ax.get_yticklabels()]
    return [next(name for name in names if name.startswith(model)) for model in models]


def texts_of(figure, monkeypatch):
    """Draw a figure, and return each text that appears in it, with where."""
    found, draw = {}, Text.draw

    def noting(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            found[text] = Text.get_window_extent(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", noting)
        figure.draw_without_rendering()
    return found


def assert_is_legible(ax, monkeypatch):
    figure, texts = ax.figure, texts_of(ax.figure, monkeypatch)
    whole = figure.bbox
    outside = [t for t, box in texts.items() if (box.min < 0).any() or (box.max > whole.max).any()]
    assert outside == []
    # A slanting name's box, and a board's pieces, may overlap others harmlessly.
    apart = [t for t in texts if t.get_rotation() % 90 == 0 and (ax.axison or t not in ax.texts)]
    boxes = {text: texts[text].padded(-1) for text in apart}
    assert [(a, b) for a, b in combinations(apart, 2) if boxes[a].overlaps(boxes[b])] == []
    for panel in [ax] if ax.get_frame_on() else ax.child_axes:
        assert panel.get_window_extent().size.min() > 0.9 * figure.dpi
    assert [text for text in texts if "_" in text.get_text()] == []


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c.plot}-{c.source}-{c.by or c.x[:12]}")
def test_a_figure_draws_its_data_and_its_text_stays_inside(case, sources, monkeypatch):
    ax = offscreen(case.draw, sources)
    assert_draws_its_data(case, ax, figure_data(ax))
    assert_is_legible(ax, monkeypatch)
    assert ax.get_xlabel() and (ax.get_ylabel() or case.plot == "fits")


@pytest.mark.parametrize("case", [c for c in CASES if c.by == "block" or c.source == "apart"][:2])
def test_a_notebooks_figure_is_as_legible_and_follows_a_new_title(case, sources, monkeypatch):
    ax = case.draw(sources)
    ax.set_title("A\nmuch\ntaller\ntitle")
    assert_is_legible(ax, monkeypatch)


def test_a_wrong_number_or_a_row_that_is_not_drawn_would_be_noticed(sources):
    case = next(each for each in CASES if each.plot == "evidence")
    data = figure_data(ax := offscreen(case.draw, sources))
    shifted = data.assign(log_bayes_factor=np.roll(data["log_bayes_factor"], 1))
    for wrong in (shifted, data[1:], pd.concat([data, shifted[:1]], ignore_index=True)):
        with pytest.raises(AssertionError):
            assert_draws_its_data(case, ax, wrong)


def test_the_map_of_correlations_has_each_r_in_its_cell(sources, monkeypatch):
    ax = offscreen(OTHERS["correlations"], sources)
    rows, columns = ([t.get_text() for t in a.get_ticklabels()] for a in (ax.yaxis, ax.xaxis))
    (mesh,) = (each for each in ax.collections if isinstance(each, QuadMesh))
    drawn = pd.DataFrame(mesh.get_array().filled(np.nan), rows, columns)
    data = figure_data(ax)
    names = data["theory"] + ": " + data["parameter"].replace("response_ms", "response time (ms)")
    cells = [drawn.loc[name, task] for name, task in zip(names, data["task"], strict=True)]
    np.testing.assert_array_equal(cells, data["r"])
    assert drawn.size == len(data)
    written = [float(text.get_text() or "nan") for text in ax.texts]
    np.testing.assert_allclose(written, data["r"], atol=0.005)
    assert_is_legible(ax, monkeypatch)


def square_at(x, y):
    return f"{'abcdefgh'[round(x)]}{8 - round(y)}"


def test_each_move_has_its_arrow_and_its_votes(sources, monkeypatch):
    ax = offscreen(OTHERS["moves"], sources)
    arrows = [each for each in ax.patches if isinstance(each, FancyArrowPatch)]
    moves = ["".join(square_at(*end) for end in each._posA_posB) for each in arrows]
    data = figure_data(ax)
    assert moves == list(data["move"]) != []
    said = [re.findall(r"\b\d+\b", text.get_text()) for text in ax.get_legend().texts]
    assert said == data[["votes", "weight"]].astype(str).to_numpy().tolist()
    assert_is_legible(ax, monkeypatch)


def test_a_recall_has_each_piece_and_fixation_on_its_square(sources, monkeypatch):
    ax = offscreen(OTHERS["recall"], sources)
    data, pieces = figure_data(ax).set_index("square"), dict(zip("♚♛♜♝♞♟", "kqrbnp", strict=True))
    drawn = {"shown": {}, "rebuilt": {}}
    for text in (each for each in ax.texts if each.get_text() in pieces and each.get_alpha() == 1):
        (x, y), piece = text.get_position(), pieces[text.get_text()]
        board, x = ("shown", x) if x < 8 else ("rebuilt", x - 8 - GAP)
        drawn[board][square_at(x, y)] = piece.upper() if text.get_color() == "white" else piece
    assert drawn == {board: data[board].dropna().to_dict() for board in drawn}
    # The path begins where the eye was, before its first fixation.
    fixations = Counter(square_at(*point) for point in ax.lines[0].get_xydata()[1:])
    assert fixations == data.query("fixations > 0")["fixations"].to_dict()
    assert_is_legible(ax, monkeypatch)


def test_times_shown_are_not_called_items(sources):
    ax = offscreen(chrest_sim.plot_residuals, sources.viewing_times, TASK)
    assert ax.get_xlabel() == "time shown (s)"


def test_the_evidence_is_each_persons_own_and_long_names_leave_it_room(sources):
    ax = offscreen(chrest_sim.plot_evidence, sources.populations, TASK)
    evidence, data = sources.populations.evidence(TASK), figure_data(ax).set_index("participant")
    best, rival = data["in_favour_of"].iloc[0], data["theory"].iloc[0]
    assert data["log_bayes_factor"].to_dict() == (evidence[best] - evidence[rival]).to_dict()
    assert data["log_bayes_factor"].is_monotonic_decreasing
    assert ax.get_window_extent().width > 3 * ax.figure.dpi


def test_each_condition_has_its_items_and_its_curve_of_people(sources):
    trials, record = replayed_trials(), sources.replay
    items = figure_data(offscreen(chrest_sim.plot_predictions, record, TASK))
    said_a = trials["said"].eq("A").groupby([trials["group"], trials["pattern"]]).mean()
    assert items.set_index(["condition", "item"])["human"].to_dict() == pytest.approx(dict(said_a))

    case = next(each for each in CASES if each.by == "block")
    curves = figure_data(offscreen(case.draw, sources)).query("theory == @EXEMPLARS")
    trials["is_right"] = trials["said"] == trials["right"]
    trials["trial"] = trials.groupby(["who", "phase"]).cumcount() + 1
    # The longest trainings are of 20 and 36 trials, and so of seven and eight tenths of the whole.
    for group, longest, points in zip(GROUPS, (20, 36), ((7, 3), (8, 2)), strict=True):
        own, curve = trials[trials["group"] == group], curves[curves["condition"] == group]
        is_test = own["phase"] == "test"
        training, test = (
            (own["trial"] - 1) * points[0] // longest,
            (own["trial"] - 1) * points[1] // 8,
        )
        people = own.groupby([is_test, test.where(is_test, training), "who"])["is_right"].mean()
        expected = people.groupby(level=[0, 1]).agg(["mean", "sem", "size"])
        np.testing.assert_allclose(curve[["human", "human_se", "participants"]], expected)
        assert set(curve["training_ends"]) == {longest + 0.5}
        assert (curve["trial"] > longest).sum() == points[1]


def test_an_archive_without_conditions_for_its_curve_says_so(sources):
    fit = sources.replay.results.task(TASK).trials
    pooled = Comparisons(
        ("5", "15"), (9, 9), (0.6, 0.8), dict.fromkeys(fit.calibration, (0.5, 0.7))
    )
    earlier = TrialFit(fit.by_item, pooled, fit.calibration, fit.measured)
    plot = partial(chrest_sim.plot_predictions, by="block")
    ax = offscreen(plot, with_task(sources.replay, trials=earlier), TASK)
    assert bare("all conditions pooled") in bare(ax.get_title())
    assert ax.lines[0].get_xydata().tolist() == [[5, 0.6], [15, 0.8]]


def test_tests_are_lined_up_after_the_longest_training_and_probes_are_no_test():
    def session(name, blocks, taught):
        trials = np.arange(1, 4 * blocks + 1)
        own = {"condition": name, "taught": taught, "trial": trials, "block": (trials + 3) // 4}
        return pd.DataFrame(own)

    # The second person's third block has feedback on one trial, so it is still training.
    table = pd.concat([session("a", 3, 4), session("b", 5, 9)], ignore_index=True)
    places, end = _along_curve(table, "block")
    assert (places[::4].tolist(), end) == ([1, 4, 5, 1, 2, 3, 4, 5], 3.5)
    for taught in (0, 38, 40):
        places, end = _along_curve(session("a", 10, taught), "trial")
        assert end is None and places.unique().tolist() == [2.5 + 4 * n for n in range(10)]
