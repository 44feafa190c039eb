"""Times the growth of large networks, their files and their page, on one core.

Usage: python benchmarks/chess/growth.py. It needs the ``dev`` extra and Chromium.
"""

import random
import resource
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from chrest_sim import Chrest, Draws, learn, load_network, save_network
from chrest_sim.core.experiment.boards import CHESS
from chrest_sim.tasks.experiments.corpora import ENGINE_FILE, read_corpus
from chrest_sim.theories.chrest.graph.chunks import ChunkMemory
from chrest_sim.theories.chrest.graph.eye import Eye
from chrest_sim.theories.chrest.graph.network import Network
from chrest_sim.theories.chrest.graph.viewing import study


def timed(work, *arguments, **settings):
    began = time.process_time()
    return work(*arguments, **settings), time.process_time() - began


def on_the_graph(diagrams):
    memory = ChunkMemory(Network(), Chrest(), CHESS)
    for number, diagram in enumerate(diagrams):
        study(Eye(memory, CHESS.position(diagram), Draws().at(number)))
    return len(memory.network)


def boards(folder):
    learn("engine-games", nodes=10).save(folder / "n.npz")
    load_network(folder / "n.npz")
    nodes, plain = timed(on_the_graph, read_corpus("engine-games").diagrams[::40])
    print(f"On the graph, {nodes:,} nodes: {plain:.1f} s")
    for variant, size in (("java", 100_000), ("default", 100_000), ("default", 300_000)):
        network, seconds = timed(learn, ENGINE_FILE, Chrest(variant=variant), nodes=size)
        ratio = size / seconds / (nodes / plain)
        print(f"{variant}, {size:,} nodes, read and with templates: {seconds:.1f} s ({ratio:.0f}x)")
    print(f"At most {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")
    network.save(folder / "n.npz")
    size = (folder / "n.npz").stat().st_size / 1e6
    print(f"Loading {size:.1f} MB: {timed(load_network, folder / 'n.npz')[1]:.1f} s")
    return network


def explorer(network, page):
    _, seconds = timed(save_network, network, page)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[data-ready]")
        opened = time.perf_counter() - began
    size = page.stat().st_size / 1e6
    print(f"The explorer: {size:.1f} MB, written in {seconds:.1f} s, opened in {opened:.1f} s")


def words():
    luck = random.Random(1)
    syllables = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
    lines = ["".join(luck.choices(syllables, k=luck.randint(2, 5))) for _ in range(20_000)]
    network = learn(lines)
    learning = min(timed(learn, lines)[1] for _ in range(9))
    together = min(timed(network.recognise_all, lines)[1] for _ in range(9))
    singly = min(timed(lambda: list(map(network.recognise, lines)))[1] for _ in range(9))
    print(
        f"20,000 words are learnt in {learning:.3f} s. Recognising them takes "
        f"{together / learning:.2f} of that together, and {singly / learning:.2f} one by one"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        explorer(boards(Path(scratch)), Path(scratch) / "n.html")
    words()
