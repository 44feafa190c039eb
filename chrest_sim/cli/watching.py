"""Commands that run one model."""

from pathlib import Path
from typing import Annotated, Any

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
    from chrest_sim.data.output import Output
    from chrest_sim.studies.simulation.trial_table import TABLED_PARTICIPANTS, TRIALS
    from chrest_sim.views.terminal import stepping

    model, chosen = chosen_setup(theory, settings or [], experiment, archive, task)
    if condition is not None and not step:
        raise InputError("--condition is for --step. A cohort is run in every condition.")
    if step and (as_json or participants not in (None, 1)):
        raise InputError("--step follows one participant. Leave out --json and --participants.")
    if trials is not None:
        if participants is None:
            participants = 1 if step else TABLED_PARTICIPANTS
        target = Output(trials, TRIALS, force)
        with progress("Writing the trials"):
            table = chrest_sim.trial_table(model, chosen, participants=participants, seed=seed)
            target.write_table(table)
        tell(f"Wrote {len(table):,} trials to {trials}.")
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
    from chrest_sim.data.output import Output, ending_of
    from chrest_sim.studies.simulation.saved_runs import SAVED_RUN
    from chrest_sim.views.network.excerpt import as_tree, excerpt_of
    from chrest_sim.views.network.pages import NETWORK, PAGE, can_replay
    from chrest_sim.views.terminal.printing import terminal

    if saved and (experiment or condition or settings or archive or task or after is not None):
        raise InputError("A saved network is shown as it is. Leave out the experiment and model.")
    kinds = {ending: kind for kind in (NETWORK, PAGE, SAVED_RUN) for ending in kind.endings}
    kind = output and Output(output, kinds[ending_of(output, *kinds)], force).kind
    is_whole = depth is None and subtree is None
    if explore and kind is not PAGE:
        raise InputError("--explore writes a page. Add -o FILE.html.")
    if kind is SAVED_RUN and saved:
        raise InputError("JSON is for a participant's run. For other tools, end it in .graphml.")
    if kind is SAVED_RUN and not is_whole:
        raise InputError("JSON holds the whole participant. Leave out --depth and --subtree.")
    part: dict[str, Any] = {"depth": depth, "subtree": subtree}
    with progress("Making the network"):
        if saved:
            learnt: Any = chrest_sim.load_network(saved)
        else:
            model, chosen = chosen_setup("chrest", settings or [], experiment, archive, task)
            start = chrest_sim.Run(model, chosen, condition=condition, seed=seed)
            require_count("--after", after or 0, 0, start.condition.trials)
            learnt = start.fork().advance(after)
        if output is None:
            lines = as_tree(excerpt_of(learnt, **part))
        elif kind is SAVED_RUN:
            chrest_sim.save_run(learnt, output, force=force)
        elif kind is PAGE and not explore and can_replay(learnt, is_whole):
            chrest_sim.save_replay(start, output, trials=after, force=force, **part)
        else:
            chrest_sim.save_network(learnt, output, force=force, **part)
    if output:
        tell(f"Wrote {output}.")
    else:
        terminal().print(*lines, sep="\n", soft_wrap=True)
