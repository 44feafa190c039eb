"""Writes a network in the format that a file's ending names."""

from pathlib import Path

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError, require_count
from chrest_sim.core.limits import MAX_TRIALS
from chrest_sim.data.output import Output, Sealed, ending_of
from chrest_sim.studies.networks.learnt import LearntNetwork
from chrest_sim.studies.simulation.saved_runs import SAVED_RUN, save_run
from chrest_sim.theories.chrest.participants import ChrestParticipant
from chrest_sim.views.network.excerpt import Owner, excerpt_of
from chrest_sim.views.network.formats import as_dot, as_graphml, as_tree
from chrest_sim.views.terminal.printing import terminal

NETWORK = Sealed("network", (".svg", ".pdf", ".png", ".graphml", ".dot"))
PAGE = Sealed("page of a network", (".html",))


def save_network(
    source: Owner,
    output: str | Path,
    *,
    depth: int | None = None,
    subtree: int | None = None,
    force: bool = False,
) -> None:
    """Write a CHREST network as it is now: SVG, PDF, PNG, GraphML, DOT or, to explore it, HTML."""
    ending = ending_of(Path(output), *NETWORK.endings, *PAGE.endings)
    target = Output(output, PAGE if ending in PAGE.endings else NETWORK, force)
    if target.kind is PAGE:
        from chrest_sim.views.network.explorer import explorer_page

        if depth is not None or subtree is not None:
            raise InputError("The explorer holds the whole network. Leave out depth and subtree.")
        target.write(explorer_page(source).encode())
        return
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
    target = Output(output, PAGE, force)
    target.write(replay_page(run, trials, depth, subtree).encode())


def show_network(
    source: Run | LearntNetwork,
    output: Path | None,
    *,
    after: int | None,
    depth: int | None,
    subtree: int | None,
    explore: bool,
    force: bool,
) -> None:
    """Print or write a network. A new run is first taken to its end, or through ``after`` trials.

    A page replays the learning if it can show all of it, and otherwise explores the network.
    """
    is_whole, run = depth is None and subtree is None, source if isinstance(source, Run) else None
    if after is not None and run:
        require_count("--after", after, 0, run.condition.trials)
    kinds = {ending: kind for kind in (NETWORK, PAGE, SAVED_RUN) for ending in kind.endings}
    kind = output and Output(output, kinds[ending_of(output, *kinds)], force).kind
    if explore and kind is not PAGE:
        raise InputError("--explore writes a page. Add -o FILE.html.")
    learnt = run.fork().advance(after) if run else source
    replays = run and isinstance(run.participant, ChrestParticipant) and not explore
    if output is None:
        lines = as_tree(excerpt_of(learnt, depth=depth, subtree=subtree))
        terminal().print(*lines, sep="\n", soft_wrap=True)
    elif run and kind is PAGE and replays and not (is_whole and excerpt_of(learnt).note):
        save_replay(run, output, trials=after, depth=depth, subtree=subtree, force=force)
    elif kind is not SAVED_RUN:
        save_network(learnt, output, depth=depth, subtree=subtree, force=force)
    elif not isinstance(learnt, Run):
        raise InputError("JSON is for a participant's run. For other tools, end it in .graphml.")
    elif is_whole:
        save_run(learnt, output, force=force)
    else:
        raise InputError("JSON holds the whole participant. Leave out --depth and --subtree.")
