"""Commands that teach CHREST a corpus, and ask the network about it."""

import sys
from functools import partial
from pathlib import Path

from typer import echo

import chrest_sim
from chrest_sim.cli.options import (
    AS_JSON,
    FORCE,
    REQUIRED,
    SEED,
    SETTINGS,
    argument,
    flag,
    progress,
    takes,
    tell,
    writes,
)
from chrest_sim.core.draws import in_seconds
from chrest_sim.core.errors import InputError
from chrest_sim.core.names import counted

NETWORK = argument("NETWORK", "A file made by learn.")
TEXTS = argument("TEXT", "Put one with spaces in quotes.", default=None)
TEXT_FILE = takes("FILE", "Take each line of this file too.")


def learn(
    corpus: str = argument(
        "FILE", "Lines of letters or words, FEN, PGN, a visual-search file, or 'engine-games'."
    ),
    output: Path = writes("NETWORK", "Where to save it.", default=REQUIRED),
    start: Path | None = takes("NETWORK", "Carry on from this network.", "--from"),
    nodes: int | None = takes("N", "Go through the corpus until there are so many."),
    passes: int | None = takes("N", "Go through it so often at most. [default: once]"),
    items: str | None = takes("letters|words", "[default: words if lines have spaces]"),
    pieces: str | None = takes("LETTERS", "The pieces, in order, of a game but chess."),
    move: int | None = takes("N", "PGN: after Black's move N; 0 for all. [default: 20]"),
    moves: bool = flag("--moves", "PGN: learn the move played in every position too."),
    settings: list[str] | None = SETTINGS,
    seed: int = SEED,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Teach CHREST a corpus, and save its network."""
    from chrest_sim.cli.models import named_values
    from chrest_sim.studies.networks.learnt import network_output
    from chrest_sim.views.terminal.json_output import print_json
    from chrest_sim.views.terminal.shell import command_line

    target = network_output(output, force)
    if not start and not force and target.path.exists() and target.path.stat().st_size:
        raise InputError(f"{output} holds a network. Carry on by --from, or replace it by --force.")
    earlier = chrest_sim.load_network(start) if start else None
    model = chrest_sim.Chrest() if earlier is None else earlier.model
    with progress("Reading") as display:
        network = chrest_sim.learn(
            corpus,
            model.with_values(named_values(model, settings or [])),
            network=earlier,
            nodes=nodes,
            passes=passes,
            items=items,
            pieces=pieces,
            move=move,
            moves=moves,
            seed=seed,
            tell=display.say,
            update=partial(setattr, display, "stage"),
        )
        network.save(output, force=force)
    if nodes and len(network) < nodes:
        tell(f"It stopped short of {nodes:,} nodes. For more, give it more to learn.")
    counts = {"nodes": len(network)}
    if network.board:
        counts |= {"templates": network.templates, "semantic_links": network.semantic_links}
    if network.moves:
        counts |= {"moves": len(network.moves), "action_links": len(network.action_links)}
    if as_json:
        print_json({"network": str(output), "studied": network.studied, **counts})
        return
    held = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    studied = counted(network.studied, "position" if network.board else "line")
    on_a_board = ["move" if network.moves else "recall", output, "FEN"]
    question = on_a_board if network.board else ["split", output, "TEXT"]
    echo(f"Saved {output}: {held}, after {studied}.")
    echo(f"Ask it: {command_line(question)}")
    echo(f"See it: {command_line(['network', output, '-o', 'network.html'])}")


def _texts(given: list[str] | None, file: Path | None) -> list[str]:
    from chrest_sim.core.text_files import read_text

    lines = [*(given or ()), *(read_text(file.expanduser()).split("\n") if file else ())]
    if not (texts := [line.strip() for line in lines if line.strip()]):
        raise InputError("Give some text after the network, or a --file of lines.")
    return texts


def recognise(
    network: Path = NETWORK,
    texts: list[str] | None = TEXTS,
    file: Path | None = TEXT_FILE,
    as_json: bool = AS_JSON,
) -> None:
    """Say which chunk a network recognises.

    Give it strings or, on a board, FEN or pieces such as 'Pf2 Pg2 Kg1'. Capitals are White.
    """
    from chrest_sim.theories.chrest.graph.network import as_chunk
    from chrest_sim.views.terminal.json_output import print_json

    asked = _texts(texts, file)
    pairs = zip(asked, chrest_sim.load_network(network).recognise_all(asked), strict=True)
    if as_json:
        parts = ("node", "contents", "image", "slots")
        print_json([{"text": t, **{part: getattr(c, part) for part in parts}} for t, c in pairs])
        return
    for text, chunk in pairs:
        slots = f", with slots for {' '.join(chunk.slots)}" if chunk.slots else ""
        found = f"#{chunk.node} {as_chunk(chunk.image)}{slots}" if chunk.node else "nothing"
        sys.stdout.write(f"{text}: {found}\n")


def split(
    network: Path = NETWORK,
    texts: list[str] | None = TEXTS,
    file: Path | None = TEXT_FILE,
    as_json: bool = AS_JSON,
) -> None:
    """Split strings into the chunks that a network knows."""
    from chrest_sim.views.terminal.json_output import print_json

    asked, loaded = _texts(texts, file), chrest_sim.load_network(network)
    if as_json:
        print_json([{"text": text, "chunks": loaded.split(text)} for text in asked])
    else:
        sys.stdout.writelines(" | ".join(loaded.split(text)) + "\n" for text in asked)


def recall(
    network: Path = NETWORK,
    position: str = argument("FEN", "Or pieces, such as 'Pf2 Pg2 Kg1'."),
    seconds: float = takes("S", "How long it is shown.", default=5.0),
    output: Path | None = writes("FILE", "Draw it: .svg, .pdf or .png."),
    settings: list[str] | None = SETTINGS,
    seed: int = SEED,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Show a network a position, and print what it recalls."""
    from chrest_sim.cli.models import named_values
    from chrest_sim.theories.chrest.graph.description import rebuilt_state
    from chrest_sim.views.documents.simulation import recall_in_words
    from chrest_sim.views.terminal import json_output, printing

    with progress("Recalling"):
        loaded = chrest_sim.load_network(network)
        model = loaded.model.with_values(named_values(loaded.model, settings or []))
        recalled = loaded.recall(position, 1000 * seconds, model=model, seed=seed)
    if output is not None:
        from chrest_sim.views.figures import boards, plotting

        plotting.save_figure(plotting.offscreen(boards.plot_recall, recalled), output, force=force)
        tell(f"Wrote {output}.")
    if as_json:
        parts = ("shown", "time_ms", "recalled", "scan_path")
        json_output.print_json({part: getattr(recalled, part) for part in parts} | recalled.scores)
        return
    heading = f"After {in_seconds(recalled.time_ms)}: {recall_in_words(recalled.scores)}"
    printing.terminal().print(heading, style="bold")
    echo(recalled.recalled)
    printing.print_state(rebuilt_state(recalled))


def move(
    network: Path = NETWORK,
    fen: str = argument("FEN", "In quotes. With only its first field, White is to move."),
    output: Path | None = writes("FILE", "Draw the moves: .svg, .pdf or .png."),
    seed: int = SEED,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Print the chess moves that a network's chunks vote for."""
    from chrest_sim.views.documents.simulation import choice_blocks
    from chrest_sim.views.terminal import json_output, printing

    with progress("Choosing"):
        choice = chrest_sim.load_network(network).choose_move(fen, seed=seed)
    if output is not None:
        from chrest_sim.views.figures import boards, plotting

        plotting.save_figure(plotting.offscreen(boards.plot_moves, choice), output, force=force)
        tell(f"Wrote {output}.")
    if as_json:
        json_output.print_json(json_output.as_json(choice) | {"seed": seed})
    else:
        printing.print_blocks(choice_blocks(choice, seed))
