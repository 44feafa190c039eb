"""Commands that teach CHREST a corpus, and ask the network about it."""

from functools import partial
from pathlib import Path

import chrest_sim
from chrest_sim.cli.options import (
    AS_JSON,
    FORCE,
    REQUIRED,
    SEED,
    SETTINGS,
    argument,
    progress,
    takes,
    tell,
    writes,
)
from chrest_sim.core.errors import InputError

NETWORK = argument("NETWORK", "A file made by learn.")
TEXTS = argument("[TEXT]...", "Put one with spaces in quotes.", default=None)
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
    settings: list[str] | None = SETTINGS,
    seed: int = SEED,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Teach CHREST a corpus, and save its network."""
    from chrest_sim.cli.models import named_values
    from chrest_sim.studies.networks.learnt import network_output
    from chrest_sim.views.terminal import networks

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
            seed=seed,
            tell=display.say,
            update=partial(setattr, display, "stage"),
        )
        network.save(output, force=force)
    if nodes and len(network) < nodes:
        tell(f"It stopped short of {nodes:,} nodes. For more, give it more to learn.")
    networks.print_network(network, output, as_json=as_json)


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
    """Say what a network recognises in strings, or in pieces such as 'Pf2 Pg2 Kg1'."""
    from chrest_sim.views.terminal import networks

    asked = _texts(texts, file)
    chunks = chrest_sim.load_network(network).recognise_all(asked)
    networks.print_chunks(asked, chunks, as_json=as_json)


def split(
    network: Path = NETWORK,
    texts: list[str] | None = TEXTS,
    file: Path | None = TEXT_FILE,
    as_json: bool = AS_JSON,
) -> None:
    """Split strings into the chunks that a network knows."""
    from chrest_sim.views.terminal import networks

    asked, loaded = _texts(texts, file), chrest_sim.load_network(network)
    networks.print_splits(asked, list(map(loaded.split, asked)), as_json=as_json)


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
    from chrest_sim.views.terminal import networks

    with progress("Recalling"):
        loaded = chrest_sim.load_network(network)
        model = loaded.model.with_values(named_values(loaded.model, settings or []))
        recalled = loaded.recall(position, 1000 * seconds, model=model, seed=seed)
    if output is not None:
        from chrest_sim.views.figures import boards, plotting

        plotting.save_figure(plotting.offscreen(boards.plot_recall, recalled), output, force=force)
        tell(f"Wrote {output}.")
    networks.print_recall(recalled, as_json=as_json)
