"""A network and its answers, in the terminal or as JSON."""

import sys
from collections.abc import Sequence
from pathlib import Path

from chrest_sim.core.draws import in_seconds
from chrest_sim.studies.networks.learnt import Chunk, LearntNetwork
from chrest_sim.theories.chrest.graph.description import rebuilt_state
from chrest_sim.theories.chrest.graph.network import as_chunk
from chrest_sim.theories.chrest.graph.viewing import Recalled
from chrest_sim.views.documents.simulation import recall_in_words
from chrest_sim.views.terminal.json_output import print_json
from chrest_sim.views.terminal.printing import heading, part_in_terminal, terminal
from chrest_sim.views.terminal.shell import command_line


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
    for part in rebuilt_state(found):
        heading(console, part.title)
        console.print(part_in_terminal(part))
