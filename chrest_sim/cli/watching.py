"""Commands that run one model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import chrest_sim
from chrest_sim.cli.options import (
    AsJson,
    ConditionName,
    ExperimentName,
    Force,
    ForTask,
    FromArchive,
    Seed,
    Settings,
    Workers,
    progress,
    show,
    tell,
)
from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.errors import InputError, require_count

if TYPE_CHECKING:
    from chrest_sim.core.engine.runner import Run
    from chrest_sim.studies.networks.learnt import LearntNetwork


def simulate(
    theory: Annotated[str, Argument(metavar="THEORY", help="A built-in one, or FILE.py.")],
    experiment: ExperimentName = None,
    condition: ConditionName = None,
    settings: Settings = None,
    archive: FromArchive = None,
    task: ForTask = None,
    participants: Annotated[
        int | None,
        Option(metavar="N", help="Per condition. [default: 20000, or 100 with --trials]"),
    ] = None,
    step: Annotated[
        bool, Option("--step", help="Follow one participant, a trial or a fixation at a time.")
    ] = False,
    trials: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write a row for every trial.")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    workers: Workers = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Run one model's participants through an experiment."""
    from chrest_sim.cli.models import chosen_setup
    from chrest_sim.studies.simulation.trial_table import TABLED_PARTICIPANTS, write_trials
    from chrest_sim.views.terminal import stepping

    model, chosen = chosen_setup(theory, settings or [], experiment, archive, task)
    if condition is not None and not step:
        raise InputError("--condition is for --step. A cohort is run in every condition.")
    if step and (as_json or participants not in (None, 1)):
        raise InputError("--step follows one participant. Leave out --json and --participants.")
    if trials is not None:
        if participants is None:
            participants = 1 if step else TABLED_PARTICIPANTS
        with progress("Writing the trials"):
            rows = write_trials(
                model, chosen, trials, participants=participants, seed=seed, force=force
            )
        tell(f"Wrote {rows:,} trials to {trials}.")
    if step:
        stepping.step_through(lambda: chrest_sim.Run(model, chosen, condition=condition, seed=seed))
        return
    with progress("Simulating"):
        found = chrest_sim.simulate(
            model, chosen, participants=participants, seed=seed, workers=workers
        )
    show(found, as_json)


def network(
    saved: Annotated[
        Path | None, Argument(metavar="[NETWORK]", help="One that learn saved, instead.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="By its ending: a picture (.svg .pdf .png), a page (.html), a graph "
            "(.graphml .dot) or the saved participant (.json). [default: the terminal]",
        ),
    ] = None,
    experiment: ExperimentName = None,
    condition: ConditionName = None,
    settings: Settings = None,
    archive: FromArchive = None,
    task: ForTask = None,
    after: Annotated[
        int | None, Option(metavar="TRIAL", help="Stop after this trial. [default: the last]")
    ] = None,
    depth: Annotated[
        int | None, Option(metavar="N", help="Show only this many tests below the top.")
    ] = None,
    subtree: Annotated[
        int | None, Option(metavar="NODE", help="Show only this node and those below it.")
    ] = None,
    explore: Annotated[
        bool, Option("--explore", help="Make the page an explorer, though it could be a replay.")
    ] = False,
    seed: Seed = DEFAULT_SEED,
    force: Force = False,
) -> None:
    """Show the discrimination network that one CHREST participant learns."""
    from chrest_sim.cli.models import chosen_setup

    if not saved:
        model, chosen = chosen_setup("chrest", settings or [], experiment, archive, task)
        source: Run | LearntNetwork = chrest_sim.Run(model, chosen, condition=condition, seed=seed)
    elif experiment or condition or settings or archive or task or after is not None:
        raise InputError("A saved network is shown as it is. Leave out the experiment and model.")
    else:
        source = chrest_sim.load_network(saved)
    _show(source, output, after=after, depth=depth, subtree=subtree, explore=explore, force=force)
    if output is not None:
        tell(f"Wrote {output}.")


def _show(
    source: "Run | LearntNetwork",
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
    from chrest_sim.core.engine.runner import Run
    from chrest_sim.data.output import Output, ending_of
    from chrest_sim.studies.simulation.saved_runs import SAVED_RUN, save_run
    from chrest_sim.theories.chrest.participants import ChrestParticipant
    from chrest_sim.views.network.excerpt import as_tree, excerpt_of
    from chrest_sim.views.network.pages import NETWORK, PAGE, save_network, save_replay
    from chrest_sim.views.terminal.printing import terminal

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
