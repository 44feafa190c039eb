import html
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from helpers import AWKWARD, awkward_experiment, large_run
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch

from chrest_sim import (
    Chrest,
    Context,
    InputError,
    Run,
    draw_network,
    five_four,
    save_network,
    save_replay,
)
from chrest_sim.views.network.drawing import network_figure
from chrest_sim.views.network.excerpt import as_tree, excerpt_of


def learnt(trials=None, **values):
    return Run(Chrest(**values), five_four()).advance(trials)


def svg_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def assert_nothing_overlaps(ax):
    renderer = FigureCanvasAgg(ax.figure).get_renderer()
    ax.apply_aspect()
    texts = [text.get_window_extent(renderer) for text in ax.texts]
    boxes = [p.get_window_extent(renderer) for p in ax.patches if isinstance(p, FancyBboxPatch)]
    for each in (texts, boxes):
        assert all(box.count_overlaps(each) == 1 for box in each)
    for box, chunk, test in zip(boxes, texts[::2], texts[1::2], strict=False):
        assert box.x0 < chunk.x0 and chunk.x1 < box.x1
        assert test.count_overlaps(boxes) == 0
    assert all(ax.bbox.count_contains(text.corners()) == 4 for text in texts)
    for link in (p for p in ax.patches if isinstance(p, PathPatch)):
        (left, y), (right, _) = ax.transData.transform(link.get_path().vertices[:2])
        assert not any(t.y0 < y < t.y1 and left < t.x1 and t.x0 < right for t in texts)


@pytest.mark.parametrize(
    ("make", "nodes"),
    [
        (lambda: learnt(0), 0),
        (lambda: learnt(9), 5),
        (lambda: learnt(learning_probability=0.25), 20),
        (lambda: large_run(9, 175, 12).advance(), 300),
    ],
)
def test_no_label_overlaps_another_or_a_naming_link(make, nodes):
    run = make()
    ax = network_figure(run).axes[0]
    assert len(ax.texts) / 2 - 1 == len(run.participant.graph) - 2 == pytest.approx(nodes, rel=0.25)
    assert_nothing_overlaps(ax)


def test_a_drawing_scales_to_the_axes_that_it_is_given():
    ax = Figure((6, 4), dpi=600).add_subplot()
    assert draw_network(learnt(), ax, depth=3) is ax
    assert_nothing_overlaps(ax)


def test_what_is_hidden_is_said():
    run = learnt()
    tests = nx.DiGraph((a, b) for a, b, kind in run.participant.graph.edges if kind == "test")
    deep = [n for n, depth in nx.shortest_path_length(tests, "visual").items() if depth > 2]
    assert as_tree(excerpt_of(run, depth=2))[-1].startswith(f"{len(deep)} of 23 nodes are hidden")
    part = excerpt_of(run, subtree=2)
    assert set(part.children) == {2, "verbal"} | nx.descendants(tests, 2) | set(tests["verbal"])
    assert excerpt_of(run, subtree=2, depth=0).hidden_below[2] == len(nx.descendants(tests, 2))
    assert excerpt_of(run).note == ""
    save_network(run, "n.svg", depth=2)
    assert svg_texts(Path("n.svg").read_text("utf-8"))[-1].endswith("those below depth 2.")


def test_a_very_large_network_is_cut_in_pictures_but_not_for_other_tools():
    run = large_run(10, 300, 8).advance()
    size = len(run.participant.graph)
    assert len(excerpt_of(run).children) == 50 + 5 < size
    assert f"{size - 55} of {size - 2} nodes are hidden" in excerpt_of(run).note
    save_network(run, "n.graphml")
    assert len(nx.read_graphml("n.graphml")) == size


def test_graphml_holds_every_link():
    run = learnt(learning_probability=0.25)
    save_network(run.participant, "n.graphml")
    expected = {(str(a), str(b), kind) for a, b, kind in run.participant.graph.edges}
    assert set(nx.read_graphml("n.graphml").edges(data="kind")) == expected


@pytest.mark.parametrize(
    ("name", "start"),
    [("n.PNG", b"\x89PNG"), ("n.pdf", b"%PDF"), ("n.svg", b"<?xml"), ("n.dot", b"digraph")],
)
def test_the_ending_picks_the_format_and_equal_runs_give_equal_files(run, name, start):
    run("network", "--after", 20, "-o", name)
    first = Path(name).read_bytes()
    run("network", "--after", 20, "-o", name)
    assert first.startswith(start) and first == Path(name).read_bytes()


def test_only_chrest_has_a_network():
    with pytest.raises(InputError, match="Only CHREST"):
        save_network(Run(Context(), five_four()), "n.svg")


@pytest.fixture
def awkward():
    return Run(Chrest(), awkward_experiment())


def test_names_appear_as_typed(awkward):
    awkward.advance()
    save_network(awkward, "n.svg")
    save_network(awkward, "n.graphml")
    outputs = [
        svg_texts(Path("n.svg").read_text("utf-8")),
        [image for _, image in nx.read_graphml("n.graphml").nodes(data="image")],
        as_tree(excerpt_of(awkward)),
        [html.unescape(awkward._repr_html_())],
    ]
    for lines in outputs:
        assert [name for name in AWKWARD if name not in " ".join(lines)] == []
    assert "<script" not in awkward._repr_html_()


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_reads_the_names_as_typed(awkward):
    save_network(awkward.advance(), "n.dot")
    drawn = subprocess.run(["dot", "-Tsvg", "n.dot"], capture_output=True, check=True).stdout
    assert [name for name in AWKWARD if name not in " ".join(svg_texts(drawn))] == []


def shown(page, kind, attribute="node"):
    script = "(parts, name) => parts.map(part => part.dataset[name])"
    return page.locator(f"{kind}:not(.absent)").evaluate_all(script, attribute)


def test_the_slider_shows_the_network_as_it_was_after_each_trial(visit):
    model = Chrest(learning_probability=0.4)
    save_replay(Run(model, five_four()), "n.html")
    page, run = visit("n.html"), Run(model, five_four())
    graph = run.participant.graph
    for trial in (0, 1, 12, 33, 34, 70, 143, 160):
        page.locator("#trial").fill(str(trial))
        run.advance(trial - run.progress.trials)
        drawn = dict(
            zip(
                shown(page, ".node"),
                page.locator(".node:not(.absent)").all_text_contents(),
                strict=True,
            )
        )
        assert {node: text.strip().partition("<")[2][:-1] for node, text in drawn.items()} == {
            str(node): " ".join(image) for node, image in graph.nodes(data="image")
        }
        names = set(zip(shown(page, ".name"), shown(page, ".name", "end"), strict=True))
        assert names == {(str(a), str(b)) for a, b, kind in graph.edges if kind == "name"}
        assert set(shown(page, ".visited")) == set(map(str, run.participant.latest.path))
        assert set(shown(page, ".new")) == set(map(str, run.participant.latest.grown))
    assert len(drawn) > 20


def test_the_replay_plays_pans_zooms_and_explains_a_node(visit):
    save_replay(Run(Chrest(), five_four()), "n.html", trials=40)
    page = visit("n.html")
    node = page.locator('.node[data-node="5"]')
    page.click("#fit")
    node.click()
    assert "d1=1 d2=0" in page.inner_text("#details")
    before = node.bounding_box()
    page.mouse.move(400, 700)
    page.mouse.down()
    page.mouse.move(450, 670, steps=3)
    page.mouse.up()
    moved = np.subtract(*([box["x"], box["y"]] for box in (node.bounding_box(), before)))
    assert moved == pytest.approx([50, -30], abs=1)
    page.click("#in")
    assert node.bounding_box()["width"] == pytest.approx(1.4 * before["width"], rel=0.02)
    page.mouse.wheel(0, -200)
    page.click("#fit")
    assert node.bounding_box() == pytest.approx(before, abs=1)
    page.locator("#trial").fill("37")
    page.click("#play")
    page.get_by_text("Trial 40 of 160").wait_for()
    assert page.inner_text("#play") == "Play"


def test_the_replay_shows_names_as_typed(visit, awkward):
    save_replay(awkward, "n.html")
    page = visit("n.html")
    text = page.locator("svg").text_content()
    assert [name for name in AWKWARD if name not in text] == []
    assert page.title().startswith("chrest on <script>")
