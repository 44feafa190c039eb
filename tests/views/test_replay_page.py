"""The replay, by keyboard and touch, on a phone and on paper."""

import pytest

from chrest_sim import Chrest, Run, five_four, load_study, save_replay


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    page = tmp_path_factory.mktemp("replay") / "n.html"
    save_replay(Run(Chrest(), five_four()), page, trials=60)
    return page


def is_inside(inner, outer):
    return all(
        outer[at] - 1 <= inner[at] and inner[at] + inner[size] <= outer[at] + outer[size] + 1
        for at, size in (("x", "width"), ("y", "height"))
    )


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
        page.fill("#number", str(trial))
        page.press("#number", "Enter")
        for node in network.children("visual"):
            text = page.locator(f'.node[data-node="{node}"]').text_content().strip()
            assert text.startswith(f"#{node} ")
            assert int(text.partition(" +")[2] or 0) == len(list(network.walk(node))) - 1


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


def test_on_a_phone_labels_focus_and_details_are_in_view(replay, visit):
    page = visit(replay, 390)
    picture, screen = (
        page.locator("svg").bounding_box(),
        {"x": 0, "y": 0, "width": 390, "height": 800},
    )
    assert page.locator(".node text").first.bounding_box()["height"] >= 10
    page.focus("#fit")
    for _ in range(page.locator(".node").count()):
        page.keyboard.press("Tab")
        assert is_inside(page.locator(".node:focus").bounding_box(), picture)
    page.locator(".node:focus").tap()
    assert is_inside(page.locator("#details").bounding_box(), screen)


def test_a_pinch_zooms_about_the_fingers(replay, visit):
    page = visit(replay)
    node, touch = page.locator('.node[data-node="5"]'), page.context.new_cdp_session(page)
    page.click("#fit")
    before = node.bounding_box()
    x, y = before["x"] + before["width"] / 2, before["y"] + before["height"] / 2
    for kind, reach in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)):
        fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    after = node.bounding_box()
    assert after["width"] == pytest.approx(2 * before["width"], rel=0.05)
    assert after["x"] + after["width"] / 2 == pytest.approx(x, abs=3)


def test_on_paper_the_whole_network_shows(replay, visit):
    page = visit(replay, 390)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    picture = page.locator("svg").bounding_box()
    assert all(is_inside(each.bounding_box(), picture) for each in page.locator(".node").all())
