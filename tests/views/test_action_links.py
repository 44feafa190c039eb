"""Action links in pictures, pages and files for other tools."""

from pathlib import Path

import networkx as nx
import pytest

from chrest_sim import Chrest, Run, five_four, load_network, save_network, save_replay
from chrest_sim.theories.chrest.participants import Categoriser
from chrest_sim.views.network.drawing import network_figure
from chrest_sim.views.network.excerpt import as_tree, excerpt_of


@pytest.fixture(scope="module")
def player():
    return load_network(Path(__file__).parents[1] / "fixtures" / "network-2" / "player.npz")


@pytest.fixture
def rewarded(monkeypatch):
    """A run in which the root's link to the verbal root loses 0.25 in each trial."""
    study = Categoriser.study

    def with_a_link(self, pattern, answer, now):
        weight = self.network.actions("visual").get("verbal", 0)
        self.network.link_action("visual", "verbal", weight - 0.25)
        return study(self, pattern, answer, now)

    monkeypatch.setattr(Categoriser, "study", with_a_link)
    return Run(Chrest(), five_four())


def weights(graph):
    return sorted((str(a), str(b), w) for a, b, w in graph.edges(data="weight") if w is not None)


def test_files_for_other_tools_hold_every_link_and_weight(player, rewarded):
    run = rewarded.advance(3)
    for source, graph in ((player, player.graph), (run, run.participant.graph)):
        save_network(source, "n.graphml")
        save_network(source, "n.dot")
        read = nx.read_graphml("n.graphml")
        assert weights(read) == weights(graph) != []
        assert read.number_of_edges() == graph.number_of_edges()
        dot = Path("n.dot").read_text("utf-8")
        assert all(f'{a} -> {b} [style=bold, label="{w:g}"]' in dot for a, b, w in weights(graph))


def test_a_picture_has_the_strongest_links_and_says_so(player, rewarded):
    node = max(player.nodes(), key=lambda each: len(player.actions(each)))
    end, weight = max(player.actions(node).items(), key=lambda link: link[1])
    texts = [each.get_text() for each in network_figure(player, subtree=node).axes[0].texts]
    assert any(text.startswith(f"{' '.join(player.contents(end))}: {weight}, ") for text in texts)
    assert "2 strongest action links" in texts[-1]
    assert "action root" in "".join(as_tree(excerpt_of(player, subtree=node)))
    texts = [each.get_text() for each in network_figure(rewarded.advance(3)).axes[0].texts]
    assert "verbal: -0.75" in texts


def test_the_explorer_follows_a_link_to_its_move(player, visit):
    node = max(player.nodes(), key=lambda each: len(player.actions(each)))
    end, weight = max(player.actions(node).items(), key=lambda link: link[1])
    save_network(player, "n.html")
    page = visit("n.html")
    page.wait_for_selector("body[data-ready]")
    assert page.inner_text("#summary").startswith(f"{len(player):,} nodes")
    page.evaluate(f"location.hash = {node}")
    entry = page.locator(f'#panel li:has([data-node="{end}"])')
    assert f"weight {weight}" in entry.inner_text()
    entry.locator("button").click()
    page.get_by_text(f"Node {end}").wait_for()
    assert f"<{' '.join(player.image(end))}>" in page.inner_text("#tree .chosen")


def test_the_replay_shows_each_weight_as_it_was(rewarded, visit):
    save_replay(rewarded, "n.html", trials=3)
    page = visit("n.html")
    assert page.text_content(".weights") == "verbal: -0.75"
    page.keyboard.press("ArrowLeft")
    assert page.text_content(".weights") == "verbal: -0.5"
    assert page.locator(".action:not(.absent)").count() == 1
    page.keyboard.press("Home")
    assert page.locator(".action:not(.absent)").count() == 0
