"""The replay, by keyboard and touch, on a phone and on paper."""

import pytest
from helpers import large_run

from chrest_sim import Chrest, Run, five_four, load_study, save_replay


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    page = tmp_path_factory.mktemp("replay") / "n.html"
    save_replay(Run(Chrest(), five_four()), page, trials=60)
    return page


# Which of some elements are not wholly inside the picture.
OUTSIDE = """parts => parts.filter(part => {
  const own = part.getBoundingClientRect();
  const all = document.querySelector("svg").getBoundingClientRect();
  const isBeside = own.left < all.left || own.right > all.right;
  return isBeside || own.top < all.top || own.bottom > all.bottom;
}).map(part => part.dataset.node)"""


def test_a_link_is_told_alike_whether_or_not_its_end_is_drawn(visit):
    def new():
        return Run(Chrest(), load_study("underwood").experiments[0], condition="high-low")

    network = new().advance().participant.memory.network
    node = next(n for n in range(1, len(network)) if network.linked(n) and not network.children(n))
    end = network.linked(node)
    for subtree in (None, node):
        save_replay(new(), "n.html", subtree=subtree)
        page = visit("n.html")
        page.locator(f'.node[data-node="{node}"]').press("Enter")
        assert f"#{end} <{' '.join(network.image(end)).strip()}" in page.inner_text("#details")


def test_hidden_nodes_are_counted_once_they_have_grown(visit):
    save_replay(Run(Chrest(), five_four()), "n.html", depth=1)
    page = visit("n.html")
    for trial in (12, 40, 160):
        network = Run(Chrest(), five_four()).advance(trial).participant.memory.network
        # Firefox reports a change only of what was typed.
        page.locator("#number").select_text()
        page.keyboard.type(f"{trial}\n")
        texts = {text.split()[0]: text for text in page.locator(".node text").all_text_contents()}
        for node in network.children("visual"):
            hidden = int(texts[f"#{node}"].partition(" +")[2] or 0)
            assert hidden == len(list(network.walk(node))) - 1


def test_keys_work_at_once_and_stepping_pauses(replay, visit):
    page = visit(replay)
    root = page.locator('.node[data-node="visual"]')
    for key, words in (("ArrowLeft", "Trial 59 "), ("Home", "Before"), ("ArrowRight", "Trial 1 ")):
        page.keyboard.press(key)
        assert words in page.inner_text("#when")
    before = root.bounding_box()
    page.keyboard.press("Shift+ArrowLeft")
    page.keyboard.press("ArrowDown")
    after = root.bounding_box()
    assert [after[at] - before[at] for at in "xy"] == pytest.approx([60, -60], abs=1)
    page.keyboard.press("Space")
    assert page.inner_text("#play") == "Pause"
    page.click("#back")
    assert page.inner_text("#play") == "Play"
    page.select_option("#speed", "16")
    page.locator("#trial").fill("50")
    page.click("#play")
    page.get_by_text("Trial 60 of").wait_for(timeout=15_000)


def test_space_plays_after_a_click_but_presses_a_button_reached_by_keys(replay, visit):
    page = visit(replay)
    for button in ("#back", "#fit"):
        page.click(button)
        page.keyboard.press("Space")
        assert page.inner_text("#play") == "Pause"
        page.click("#play")
    page.keyboard.press("Home")
    page.focus("#next")
    page.keyboard.type("  ")
    assert page.inner_text("#play") == "Play" and "Trial 2 " in page.inner_text("#when")


@pytest.mark.parametrize(
    "make",
    [
        lambda: Run(Chrest(), five_four()),
        lambda: Run(Chrest(discrimination_ms=0, familiarisation_ms=0), five_four()),
        lambda: large_run(16, 2, 40),
    ],
    ids=["usual", "several nodes at once", "nodes wider than the screen"],
)
def test_on_a_phone_every_new_node_grows_in_view(visit, make):
    save_replay(run := make(), "n.html")
    watch = f"""() => {{
      const seen = [], outside = [], slider = document.querySelector("#trial");
      slider.value = 0;
      while (slider.value !== slider.max) {{
        document.querySelector("#next").click();
        const grown = [...document.querySelectorAll(".new:not(.absent)")];
        seen.push(...grown.map(node => Number(node.dataset.node)));
        outside.push(...({OUTSIDE})(grown));
      }}
      return [seen, outside];
    }}"""
    seen, outside = visit("n.html", 390).evaluate(watch)
    assert sorted(seen) == list(run.participant.network.nodes()) and outside == []


def test_choosing_a_node_lights_its_links(replay, visit):
    page, graph = visit(replay), Run(Chrest(), five_four()).advance(60).participant.graph
    thick = """lines => lines
      .filter(line => parseFloat(getComputedStyle(line).strokeWidth) > 2)
      .map(line => line.closest("[data-end]").dataset).map(link => [link.node, link.end])"""
    lines = page.locator(".link:not(.absent) polyline, .name:not(.absent)")
    start, end = next((a, b) for a, b, kind in graph.edges if kind == "name" and b != "verbal")
    for node in (start, end, "visual"):
        page.locator(f'.node[data-node="{node}"]').press("Enter")
        own = {frozenset(map(str, link)) for link in graph.edges() if node in link}
        assert set(map(frozenset, lines.evaluate_all(thick))) == own
    page.keyboard.press("Escape")
    assert lines.evaluate_all(thick) == []


def test_on_a_phone_labels_focus_and_details_are_in_view(replay, visit, touch):
    page = visit(replay, 390)
    assert page.locator(".node text").first.bounding_box()["height"] >= 10
    page.evaluate(f"""() => {{
      window.outside = [];
      addEventListener("focusin", event => outside.push(({OUTSIDE})([event.target])));
    }}""")
    page.focus("#fit")
    count = page.locator(".node").count()
    for _ in range(count):
        page.keyboard.press("Tab")
    assert page.evaluate("outside")[1:] == [[]] * count
    touch(page.locator(".node:focus"))
    details = page.locator("#details").bounding_box()
    assert details["height"] > 0 and details["y"] + details["height"] <= 801


def test_a_pinch_zooms_about_the_fingers(replay, visit):
    page = visit(replay)
    node, picture = page.locator('.node[data-node="5"]'), page.locator("svg")
    assert picture.evaluate("svg => getComputedStyle(svg).touchAction") == "none"
    page.click("#fit")
    before = node.bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    for kind, reach in (("pointerdown", 40), ("pointermove", 80), ("pointerup", 80)):
        for side in (-1, 1):
            finger = {"pointerId": 3 + side, "clientX": x + side * reach, "clientY": y}
            picture.dispatch_event(kind, finger)
    after = node.bounding_box()
    assert after["width"] == pytest.approx(2 * before["width"], rel=0.05)
    assert after["x"] + after["width"] / 2 == pytest.approx(x, abs=3)


def test_on_paper_the_whole_network_shows(replay, visit):
    page = visit(replay, 390)
    nodes = page.locator(".node")
    assert nodes.evaluate_all(OUTSIDE) != []
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert nodes.evaluate_all(OUTSIDE) == []
