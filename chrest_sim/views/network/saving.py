"""Writes a network in the format that a file's ending names."""

from pathlib import Path

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError, require_count
from chrest_sim.core.limits import MAX_TRIALS
from chrest_sim.core.model.participant import Participant
from chrest_sim.studies.files.output import Output, Sealed, ending_of
from chrest_sim.studies.simulation.saved_runs import SAVED_RUN, save_run
from chrest_sim.views.network.excerpt import excerpt_of
from chrest_sim.views.network.formats import as_dot, as_graphml, as_tree
from chrest_sim.views.terminal.printing import terminal

NETWORK = Sealed("network", (".svg", ".pdf", ".png", ".graphml", ".dot"))
REPLAY = Sealed("replay", (".html",))


def save_network(
    source: Run | Participant,
    output: str | Path,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Write a CHREST participant's network as it is now: SVG, PDF, PNG, GraphML or DOT."""
    target = Output(output, NETWORK, force)
    ending = target.path.suffix.lower()
    if ending in (".graphml", ".dot"):
        whole = excerpt_of(source, depth=depth, subtree=subtree, most=None)
        target.write(as_dot(whole).encode() if ending == ".dot" else as_graphml(whole))
        return
    from chrest_sim.views.figures.pictures import as_bytes
    from chrest_sim.views.network.drawing import network_figure

    target.write(as_bytes(network_figure(excerpt_of(source, depth=depth, subtree=subtree)), ending))


def save_replay(
    run: Run,
    output: str | Path,
    *,
    trials: int | None = None,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Run a CHREST participant for some trials, or to the end, and write a page that replays it."""
    from chrest_sim.views.network.replay import replay_page

    if trials is not None:
        require_count("the number of trials", trials, 0, MAX_TRIALS)
    if run.finished:
        raise InputError("The run is over, so there is nothing to replay. Give a new Run.")
    target = Output(output, REPLAY, force)
    target.write(replay_page(run, trials, depth, subtree).encode())


def show_network(
    run: Run,
    output: Path | None,
    *,
    after: int | None,
    depth: int | None,
    subtree: int | None,
    force: bool,
) -> None:
    """Take a new run to its end, or through ``after`` trials, and print or write its network."""
    if after is not None:
        require_count("--after", after, 0, run.condition.trials)
    if output is None:
        lines = as_tree(excerpt_of(run.advance(after), depth=depth, subtree=subtree))
        terminal().print(*lines, sep="\n", soft_wrap=True)
        return
    kinds = {ending: kind for kind in (NETWORK, REPLAY, SAVED_RUN) for ending in kind.endings}
    kind = Output(output, kinds[ending_of(output, *kinds)], force).kind
    if kind is REPLAY:
        save_replay(run, output, trials=after, depth=depth, subtree=subtree, force=force)
    elif kind is NETWORK:
        save_network(run.advance(after), output, depth=depth, subtree=subtree, force=force)
    elif depth is None and subtree is None:
        save_run(run.advance(after), output, force=force)
    else:
        raise InputError("JSON holds the whole participant. Leave out --depth and --subtree.")
