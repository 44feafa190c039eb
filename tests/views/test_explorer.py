"""Watching a recall, and exploring a network in a browser."""

import io
import random
from collections import Counter

import pytest
from rich.console import Console

from chrest_sim import (
    Chrest,
    InputError,
    Run,
    figure_data,
    five_four,
    learn,
    load_study,
    plot_recall,
    save_network,
)
from chrest_sim.core.experiment.boards import CHESS
from chrest_sim.data.study_file.load import find_experiment
from chrest_sim.tasks.experiments.corpora import read_corpus
from chrest_sim.views.terminal.stepping import Screen, Stepper


def shown(screen):
    console = Console(file=io.StringIO(), width=80, height=30)
    console.print(screen)
    return console.file.getvalue()


def novice():
    return Run(Chrest(), find_experiment("chess-recall"), condition="class-a-game")


def test_stepping_goes_fixation_by_fixation():
    screen, (trial,) = Screen(Stepper(novice)), [next(run := novice())]
    for number, square in enumerate(run.participant.latest.eye.path[1:], start=1):
        screen.press(" ")
        assert f"fixation {number} of 4, until {number / 4:g} s: {square}" in shown(screen)
        assert "(hypothesis)" in shown(screen) and "field of view" in shown(screen)
    screen.press(" ")
    assert f"{trial.response.quantities['recall']:.0f}% right" in shown(screen)
    whole = shown(screen)
    for key in (" ", "left"):
        screen.press(key)
    assert shown(screen) == whole
    screen.press("e")
    assert "Trial 9 of 9" in shown(screen) and "the end" in shown(screen)


def test_the_figure_holds_the_recall():
    run = novice().advance(4)
    trial = next(run)
    data = figure_data(plot_recall(run))
    assert (data["shown"] == data["rebuilt"]).sum() / data["shown"].count() == pytest.approx(
        trial.response.quantities["recall"] / 100
    )
    assert data["fixations"].sum() == 20


@pytest.fixture(scope="module")
def network():
    return learn("engine-games", nodes=5_000)


@pytest.fixture(scope="module")
def chess_page(network, tmp_path_factory):
    save_network(network, page := tmp_path_factory.mktemp("explorer") / "n.html")
    return page


def opened(visit, path, width=1280):
    page = visit(path, width)
    page.wait_for_selector("body[data-ready]")
    return page


def explored(visit, source):
    save_network(source, "n.html")
    return opened(visit, "n.html")


def after_navigation(page, action):
    """Do something that changes the address, and return the panel's text once it has followed."""
    page.evaluate("() => { window.moved = new Promise(f => addEventListener('hashchange', f)) }")
    action()
    return page.evaluate("moved.then(() => document.querySelector('#panel').innerText)")


def search(page, text):
    page.fill("#pattern", text)
    return after_navigation(page, lambda: page.keyboard.press("Enter"))


def back(page):
    # Playwright's go_back waits in Firefox for a load that never comes.
    return after_navigation(page, lambda: page.evaluate("history.back()"))


# Browsers limit how often the address may change, so many searches go past the form.
ANSWERS = """texts => texts.map(text => {
  const view = element("div", {}, ...searchView(text));
  const node = kind => Number(view.querySelector(`.${kind} .node`)?.dataset.node) || null;
  return view.querySelector(".refusal")?.textContent ?? [node("recognised"), node("sorted")];
})"""


def answer(network, text):
    """The refusal, or the node recognised and any from which a semantic link led to it."""
    try:
        node = network.recognise(text).node
    except InputError as error:
        return str(error).partition("': ")[2]
    reached = network.path(network.pattern(text), network.root)[-1]
    return [node, reached if node and reached != node else None]


def with_slips(texts, characters):
    """The texts, and each again with a character changed, added or left out."""
    rng, slipped = random.Random(0), []
    for text in texts:
        place = rng.randrange(len(text) + 1)
        slipped.append(
            text[:place] + rng.choice(["", *characters]) + text[place + rng.randrange(2) :]
        )
    return [*texts, *slipped]


def test_the_search_reads_chess_as_recognise_does(visit, network, chess_page):
    rng = random.Random(0)
    fens = [CHESS.fen(CHESS.position(d)) for d in read_corpus("engine-games").diagrams[::900]]
    chunks = [network.contents(node) for node in network.nodes()[::25]]
    texts = [rng.choice([" ", ", ", ",", "\u00a0"]).join(rng.sample(c, len(c))) for c in chunks]
    texts += [CHESS.fen({item[1:]: item[0] for item in chunk}) for chunk in chunks]
    texts += [fen + rng.choice([" w", "  b KQ e3 0 20", " w - -", " white"]) for fen in fens]
    texts += ["", ",", "Pe4 Ne4", "Pe4 Pe4", "PE4", "P", "e4", "Pe9", "$", "8/8", "♔g1", "x" * 99]
    texts += ["8/8/8/8/8/8/8/7K w", "k7/8/8/8/8/8/8/P6K b", "kk6/8/8/8/8/8/8/7K w", "/ w"]
    texts = with_slips([*texts, *fens], "Pk1089e/ ,.x")
    expected = [answer(network, text) for text in texts]
    assert opened(visit, chess_page).evaluate(ANSWERS, texts) == expected
    assert sum(isinstance(each, list) and each[1] is not None for each in expected) > 10
    causes = ["two pieces", "no piece on", "no piece. Use", "ranks", "squares", "fields", "legal"]
    assert [cause for cause in causes if cause not in str(expected)] == []


LINES = ["hello, world again", "The cat sat", "the cat ran", "a b ab $ 5", "café 😀 #2", "1/2 x"]


@pytest.mark.parametrize(
    ("lines", "options", "others"),
    [
        (LINES, {"items": "words"}, ["the cat zebra", "zebra cat", "hello world", "ab", "ba", "$"]),
        (LINES, {"items": "letters"}, ["cafe\u0301", "THE", "t\x85h\x1fe", "\ufefft", "😀#"]),
        (["X😀1/2X", "😀😀X/X2"], {"pieces": "X😀"}, ["Xa2 😀b2", "Xa1 😀a1", "Xd1", "3/3 any"]),
        (["XO2", "X1OO"], {"pieces": "XO"}, ["Xa1,Ob1", "Xa1 Ob9", "Ob9", "4"]),
    ],
)
def test_the_search_reads_other_corpora_as_recognise_does(visit, lines, options, others):
    network = learn(lines, passes=20, **options)
    texts = with_slips(["", *others, *lines] * 5, "aXt, $/1")
    expected = [answer(network, text) for text in texts]
    assert explored(visit, network).evaluate(ANSWERS, texts) == expected
    assert len({each[0] for each in expected if isinstance(each, list)}) > 2


def test_the_search_helps_with_words_and_keeps_them_as_text(visit):
    words = "</script><img/src=x> __proto__ &amp;"
    network = learn([words, *LINES], passes=20)
    page = explored(visit, network)
    assert f"<{words}>" in search(page, words)
    assert "<hello, world again>" in search(page, "hello, world again")
    assert "Did you mean 'hello,'?" in search(page, "Hello world")
    found = search(page, "the cat zebra")
    assert f"#{network.recognise('the cat').node} <" in found and "not learnt 'zebra'" in found
    assert f"Recognised as\n#{network.recognise('#2').node} <" in search(page, "#2")
    assert search(page, "#3").startswith("Node 3")
    assert "no node 999" in search(page, "#999")


def test_a_participants_network_sorts_as_they_do_and_shows_their_links(visit):
    run = Run(Chrest(), load_study("underwood").experiments[0], condition="high-low").advance()
    person, stimuli = run.participant, run.condition.design.stimuli
    reached = [[person.network.path(person.perceive(s), "verbal")[-1], None] for s in stimuli]
    texts = ["".join(stimulus.features) for stimulus in stimuli]
    assert explored(visit, run).evaluate(ANSWERS, texts) == reached

    run = Run(Chrest(), five_four()).advance()
    network, page = run.participant.network, explored(visit, run)
    node = next(n for n in network.nodes() if network.linked(n))
    assert f"Recognised as\n#{node} " in search(page, " ".join(network.contents(node)))
    assert f"Its name\n#{network.linked(node)} " in search(page, f"#{node}")


BOARDS = """nodes => nodes.map(node => {
  const view = element("div", {}, ...nodeView(node));
  const titles = selector => [...view.querySelectorAll(selector)].map(each => each.title);
  return [titles(".square.core"), titles(".square.tested"), titles(".piece-slots .slot"),
          titles(".square.slot").map(title => title.slice(-2))];
})"""


def test_every_template_shows_its_core_and_all_its_slots(visit, network, chess_page):
    page, templates = opened(visit, chess_page), list(filter(network.slots, network.nodes()))
    assert f"{len(templates)} templates" in page.inner_text("#summary")
    for node, (core, tested, pieces, squares) in zip(
        templates, page.evaluate(BOARDS, templates), strict=True
    ):
        assert set(core) == set(network.remembered(node))
        assert set(tested) == set(network.contents(node))
        assert (*pieces, *sorted(squares)) == network.slots(node)
    assert "core (image)" in search(page, f"#{templates[0]}")
    assert "Capitals are White" in page.inner_text("header")
    centres = """cells => cells.map(cell => {
      const { x, y, width, height } = cell.getBoundingClientRect();
      return [cell.title.slice(-2) || cell.textContent, [x + width / 2, y + height / 2]];
    })"""
    at = dict(page.locator(".board div").evaluate_all(centres))
    for file, rank in CHESS.squares:
        assert at[file + rank] == pytest.approx([at[file][0], at[rank][1]], abs=1)


def test_back_returns_to_a_search_as_it_was_left(visit, network, chess_page):
    page, pattern = opened(visit, chess_page), "Kg1 Pf2 Pg2"
    holding = sum(set(pattern.split()) <= set(network.image(n)) for n in network.nodes())
    assert f"richest first: {holding}" in search(page, pattern)
    page.click("#panel .more")
    results, link = page.inner_text("#panel"), page.locator("#panel .node").nth(60)
    node = int(link.get_attribute("data-node"))
    assert after_navigation(page, link.click).startswith(f"Node {node}")
    assert page.get_attribute("#tree .chosen", "data-node") == str(node)
    search(page, "Pe4")
    assert back(page).startswith(f"Node {node}")
    assert back(page) == results and page.input_value("#pattern") == pattern
    assert 0 < link.bounding_box()["y"] < 800
    page.reload()
    page.get_by_text(f"richest first: {holding}").wait_for()


def test_the_keyboard_crosses_the_tree_in_one_step(visit, network, chess_page):
    page = opened(visit, chess_page)

    def focus_after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.evaluate("document.activeElement.dataset.node ?? document.activeElement.id")

    def largest_below(node):
        return max(network.children(node), key=lambda child: len(list(network.walk(child))))

    first = largest_below("visual")
    page.focus("#overview")
    assert focus_after("Tab", "ArrowDown") == str(first)
    assert focus_after("ArrowRight", "ArrowRight") == str(largest_below(first))
    assert "Parent" in after_navigation(page, lambda: page.keyboard.press("Enter"))
    assert focus_after("Tab") == "panel"
    assert focus_after("Tab") == str(first)
    after_navigation(page, lambda: page.keyboard.press("Enter"))
    assert focus_after() == "panel"
    assert focus_after("Escape", "ArrowLeft", "ArrowLeft") == "0"
    assert page.locator("#tree .node:visible").count() == 41
    focus_after("End", "Enter")
    assert page.locator("#tree .node:visible").count() == 81
    assert focus_after("Tab") == "panel"


def test_on_a_phone_charts_give_their_counts_and_boards_fit(visit, touch, network, chess_page):
    page = opened(visit, chess_page, 390)
    ticks = (
        "charts => charts.flatMap(c => [...'xy'].map(a => c.querySelectorAll(`.${a}-tick`).length))"
    )
    counts = page.locator(".chart").evaluate_all(ticks)
    assert len(counts) == 8 and min(counts) > 2
    sizes = Counter(len(network.remembered(node)) for node in network.nodes())
    chart = page.locator("#panel section").last
    assert f"Chunk size: mean {sum(sizes.elements()) / len(network):.2f}" in chart.inner_text()
    touch(chart.locator("summary"))
    rows = chart.locator("table").inner_text().strip().splitlines()[1:]
    assert rows == [f"{size}\t{sizes[size]:,}" for size in sorted(sizes)]

    rows = page.locator("#tree .node:visible")
    closed = rows.count()
    touch(page.locator("#tree .toggle").nth(1))
    assert rows.count() > closed
    touch(rows.nth(2))
    board = page.wait_for_selector(".board").bounding_box()
    assert board["y"] + board["height"] <= 800 and board["x"] + board["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
