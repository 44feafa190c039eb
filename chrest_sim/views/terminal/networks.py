"""A network's learning and its answers, in the terminal or as JSON."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from chrest_sim.core.draws import in_seconds
from chrest_sim.studies.networks.learnt import Chunk, LearntNetwork, Recalled
from chrest_sim.studies.networks.teaching import Audience
from chrest_sim.tasks.experiments.corpora import Positions, Strings
from chrest_sim.theories.chrest.patterns import as_chunk
from chrest_sim.theories.chrest.perception.description import rebuilt_state
from chrest_sim.views.terminal.json_output import print_json
from chrest_sim.views.terminal.printing import heading, terminal
from chrest_sim.views.terminal.shell import command_line
from chrest_sim.views.text.state import part_in_terminal
from chrest_sim.views.text.trial_words import recall_in_words

SECONDS_BETWEEN_LINES = 5


class _Bar(Audience):
    """Where there is no terminal, it says a line now and then."""

    def __init__(self, bar: Progress) -> None:
        self._bar, self._task = bar, bar.add_task("Reading", total=None)
        self._said, self._studied, self._by_nodes = time.monotonic(), 0, False

    def _show(self, words: str, completed: int = 0) -> None:
        self._bar.update(self._task, description=words, completed=completed)
        if self._bar.disable and time.monotonic() > self._said + SECONDS_BETWEEN_LINES:
            self._bar.console.print(words)
            self._said = time.monotonic()

    def read(self, games: int) -> None:
        self._show(f"Read {games:,} games")

    def began(self, corpus: Positions | Strings, goal: int, *, of_nodes: bool) -> None:
        if isinstance(corpus, Strings):
            words = f"{len(corpus.patterns):,} lines of {corpus.items}"
        else:
            board = corpus.board
            where = f"on {board.files} by {board.ranks} squares, of {board.pieces}"
            words = f"{len(corpus.diagrams):,} positions {'of chess' if board.is_chess else where}"
            words += f"; {corpus.too_short:,} games ended too soon" * bool(corpus.too_short)
        self._bar.console.print(f"Read {words}.", soft_wrap=True)
        self._bar.update(self._task, total=goal)
        self._by_nodes = of_nodes

    def studied(self, patterns: int, nodes: int) -> None:
        self._studied += patterns
        words = f"Studied {self._studied:,}: {nodes:,} nodes"
        self._show(words, nodes if self._by_nodes else self._studied)


@contextmanager
def learning_display() -> Iterator[Audience]:
    console = terminal(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn(compact=True)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_interactive
    ) as bar:
        yield _Bar(bar)


def print_network(network: LearntNetwork, file: Path, *, as_json: bool) -> None:
    counts = {"nodes": len(network)}
    if network.board:
        counts |= {"templates": network.templates, "semantic_links": network.semantic_links}
    if as_json:
        print_json({"network": str(file), "studied": network.studied, **counts})
        return
    held = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    studied = "positions" if network.board else "lines"
    question = ["recall", file, "FEN"] if network.board else ["split", file, "TEXT"]
    terminal().print(
        f"Saved {file}: {held}, after {network.studied:,} {studied}.",
        f"Ask it: {command_line(question)}",
        f"See it: {command_line(['network', file, '-o', 'network.html'])}",
        sep="\n",
        soft_wrap=True,
    )


def print_chunks(texts: Sequence[str], chunks: Sequence[Chunk], *, as_json: bool) -> None:
    pairs = zip(texts, chunks, strict=True)
    if as_json:
        parts = ("node", "contents", "image", "slots")
        print_json([{"text": t, **{part: getattr(c, part) for part in parts}} for t, c in pairs])
        return
    sys.stdout.writelines(f"{text}: {_chunk(chunk)}\n" for text, chunk in pairs)


def _chunk(chunk: Chunk) -> str:
    if chunk.node is None:
        return "nothing"
    slots = f", with slots for {' '.join(chunk.slots)}" if chunk.slots else ""
    return f"#{chunk.node} {as_chunk(chunk.image)}{slots}"


def print_splits(texts: Sequence[str], splits: Sequence[list[str]], *, as_json: bool) -> None:
    if as_json:
        print_json([{"text": t, "chunks": c} for t, c in zip(texts, splits, strict=True)])
    else:
        sys.stdout.writelines(" | ".join(chunks) + "\n" for chunks in splits)


def print_recall(found: Recalled, *, as_json: bool) -> None:
    if as_json:
        parts = ("shown", "time_ms", "recalled", "scan_path")
        print_json({**{part: getattr(found, part) for part in parts}, **found.scores})
        return
    console = terminal()
    console.print(
        f"After {in_seconds(found.time_ms)}: {recall_in_words(found.scores)}", style="bold"
    )
    console.print(found.recalled, soft_wrap=True)
    for part in rebuilt_state(found.process):
        heading(console, part.title)
        console.print(part_in_terminal(part))
