"""Watching a recall, and exploring a network in a browser."""

import io

import pytest
from rich.console import Console

from chrest_sim import Chrest, Run, figure_data, five_four, learn, plot_recall, save_network
from chrest_sim.data.study_file.load import find_experiment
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


def opened(visit, source):
    save_network(source, "n.html")
    page = visit("n.html")
    page.wait_for_selector("body[data-ready]")
    return page


def search(page, text):
    page.fill("#pattern", text)
    page.keyboard.press("Enter")
    return [int(each.get_attribute("data-node")) for each in page.locator("#panel .node").all()]


def test_the_explorer_opens_searches_and_follows_links(visit, network):
    page, pattern = opened(visit, network), "Kg1 Pf2 Pg2 Ph2"
    assert f"{network.templates} templates" in page.inner_text("#summary")
    assert page.locator(".chart").count() == 4
    sizes = [len(network.remembered(node)) for node in range(1, len(network) + 1)]
    assert f"Chunk size: mean {sum(sizes) / len(sizes):.2f}" in page.inner_text("#panel")

    rows = page.locator("#tree .node:visible")
    closed = rows.count()
    page.locator("#tree .toggle").nth(1).click()
    assert rows.count() > closed
    page.locator("#tree .toggle").nth(1).click()
    assert rows.count() == closed

    node = network.recognise(pattern).node
    holding = sum(set(pattern.split()) <= set(network.image(n)) for n in range(1, len(network) + 1))
    assert search(page, pattern)[0] == node and f"first: {holding}" in page.inner_text("#panel")
    page.locator("#panel .node").first.click()
    page.wait_for_selector(f'#tree .chosen[data-node="{node}"]')
    assert page.locator(".board div", has_text="♙").count() == sum(
        i[0] == "P" for i in network.image(node)
    )
    assert page.locator(".board .slot").count() == sum(
        len(each) > 1 for each in network.slots(node)
    )
    end = network.similar(node)[0]
    page.locator(f'#panel [data-node="{end}"]').last.click()
    page.wait_for_selector(f'#tree .chosen[data-node="{end}"]')
    page.go_back()
    page.wait_for_selector(f'#tree .chosen[data-node="{node}"]')


def test_the_explorer_keeps_words_as_text(visit):
    words = "</script><img/src=x> __proto__ &amp;"
    page = opened(visit, learn([words], passes=20, items="words"))
    assert search(page, words) and f"<{words}>" in page.inner_text("#panel")


def test_the_explorer_shows_naming_links(visit):
    run = Run(Chrest(), five_four()).advance()
    network, page = run.participant.memory.network, opened(visit, run)
    node = next(n for n in range(1, len(network) + 1) if network.linked(n))
    search(page, f"#{node}")
    page.wait_for_selector(f'#panel [data-node="{network.linked(node)}"]')
    assert "Its name" in page.inner_text("#panel")


def test_the_explorer_fits_a_phone_and_works_by_touch_and_keys(visit, network):
    save_network(network, "n.html")
    page = visit("n.html", width=390)
    page.wait_for_selector("body[data-ready]")
    rows = page.locator("#tree .node:visible")
    closed = rows.count()
    page.locator("#tree .toggle").nth(1).tap()
    assert rows.count() > closed
    page.locator("#tree .toggle").nth(1).focus()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    board = page.wait_for_selector(".board").bounding_box()
    assert board["y"] < 700 and board["x"] + board["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
