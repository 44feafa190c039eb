"""Commands that run one model."""

from pathlib import Path
from typing import Any

import chrest_sim
from chrest_sim.cli.options import (
    AS_JSON,
    FORCE,
    SEED,
    SETTINGS,
    WORKERS,
    argument,
    flag,
    progress,
    show,
    takes,
    tell,
    writes,
)
from chrest_sim.core.errors import InputError, require_count

EXPERIMENT = takes(
    "NAME|FILE",
    "A built-in study, a study file, or a task file of the Java CHREST. "
    "[default: the archive's, or five-four]",
)
CONDITION = takes("NAME", "The condition of the one participant shown, if there are several.")
ARCHIVE = takes("FILE", "Take the parameters that did best over all this search's tasks.")
TASK = takes("NAME", "With --archive: take those that best fitted this task instead.")


def simulate(
    theory: str = argument("THEORY", "The name of a built-in theory, or FILE.py."),
    experiment: str | None = EXPERIMENT,
    condition: str | None = CONDITION,
    settings: list[str] | None = SETTINGS,
    archive: Path | None = ARCHIVE,
    task: str | None = TASK,
    participants: int | None = takes(
        "N", "How many per condition. [default: 20000, or 100 with --trials]"
    ),
    step: bool = flag("--step", "Follow one participant, a trial or a fixation at a time."),
    trials: Path | None = takes("FILE.csv", "Also write a row for every trial."),
    seed: int = SEED,
    workers: int | None = WORKERS,
    force: bool = FORCE,
    as_json: bool = AS_JSON,
) -> None:
    """Simulate an experiment, and show what a theory predicts."""
    from chrest_sim.cli.models import chosen_setup
    from chrest_sim.core.output import Output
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
    saved: Path | None = argument("NETWORK", "Show a file made by learn instead.", default=None),
    output: Path | None = writes(
        "FILE",
        "By its ending: a picture (.svg .pdf .png), a page (.html), a graph "
        "(.graphml .dot) or the saved participant (.json). [default: the terminal]",
    ),
    experiment: str | None = EXPERIMENT,
    condition: str | None = CONDITION,
    settings: list[str] | None = SETTINGS,
    archive: Path | None = ARCHIVE,
    task: str | None = TASK,
    after: int | None = takes("TRIAL", "Stop after this trial. [default: the last]"),
    depth: int | None = takes("N", "Show only this many levels of the network."),
    subtree: int | None = takes("NODE", "Show only this node and those below it."),
    explore: bool = flag("--explore", "Write a page to search the network, not to replay it."),
    seed: int = SEED,
    force: bool = FORCE,
) -> None:
    """Show the discrimination network that CHREST learns."""
    from chrest_sim.cli.models import chosen_setup
    from chrest_sim.core.output import Output, ending_of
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
