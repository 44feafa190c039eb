"""Writes a network in the format that a file's ending names."""

from pathlib import Path

from chrest_sim.core.errors import InputError, require_count
from chrest_sim.core.limits import MAX_TRIALS
from chrest_sim.core.participant import Participant
from chrest_sim.core.runner import Run
from chrest_sim.studies.files import output_path, writing
from chrest_sim.studies.saved_runs import save_run
from chrest_sim.views.network.excerpt import excerpt_of
from chrest_sim.views.network.formats import as_dot, as_tree, write_graphml
from chrest_sim.views.terminal import terminal

STILL_ENDINGS = (".svg", ".pdf", ".png", ".graphml", ".dot")


def save_network(
    source: Run | Participant,
    output: str | Path,
    *,
    depth: int | None = None,
    subtree: int | None = None,
) -> None:
    """Write a CHREST participant's network as it is now: SVG, PDF, PNG, GraphML or DOT."""
    path = output_path(output, *STILL_ENDINGS)
    ending = path.suffix.lower()
    with writing(path) as draft:
        if ending == ".graphml":
            write_graphml(excerpt_of(source, depth=depth, subtree=subtree, most=None), draft)
        elif ending == ".dot":
            dot = as_dot(excerpt_of(source, depth=depth, subtree=subtree, most=None))
            draft.write_text(dot, "utf-8")
        else:
            from chrest_sim.views.network.drawing import network_figure
            from chrest_sim.views.pictures import save

            save(network_figure(excerpt_of(source, depth=depth, subtree=subtree)), draft, ending)


def save_replay(
    run: Run,
    output: str | Path,
    *,
    trials: int | None = None,
    depth: int | None = None,
    subtree: int | None = None,
) -> None:
    """Run a CHREST participant for some trials, or to the end, and write a page that replays it."""
    from chrest_sim.views.network.replay import replay_page

    if trials is not None:
        require_count("the number of trials", trials, 0, MAX_TRIALS)
    if run.finished:
        raise InputError("The run is over, so there is nothing to replay. Give a new Run.")
    with writing(output_path(output, ".html")) as draft:
        draft.write_text(replay_page(run, trials, depth, subtree), "utf-8")


def show_network(
    run: Run, output: Path | None, *, after: int | None, depth: int | None, subtree: int | None
) -> None:
    """Take a new run to its end, or through ``after`` trials, and print or write its network."""
    if after is not None:
        require_count("--after", after, 0, run.condition.trials)
    if output is None:
        lines = as_tree(excerpt_of(run.advance(after), depth=depth, subtree=subtree))
        terminal().print(*lines, sep="\n", soft_wrap=True)
        return
    ending = output_path(output, *STILL_ENDINGS, ".html", ".json").suffix.lower()
    if ending == ".html":
        save_replay(run, output, trials=after, depth=depth, subtree=subtree)
    elif ending != ".json":
        save_network(run.advance(after), output, depth=depth, subtree=subtree)
    elif depth is None and subtree is None:
        save_run(run.advance(after), output)
    else:
        raise InputError("JSON holds the whole participant. Leave out --depth and --subtree.")
