"""Commands that run one model."""

from pathlib import Path
from typing import Annotated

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
    tell,
)
from chrest_sim.core.engine.draws import DEFAULT_SEED
from chrest_sim.core.errors import InputError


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
    from chrest_sim.views.tables import predictions
    from chrest_sim.views.terminal import json_output, printing, stepping

    model, chosen = chosen_setup(theory, settings or [], experiment, archive, task)
    if condition is not None and not step:
        raise InputError("--condition is for --step. A cohort is run in every condition.")
    if step and (as_json or participants not in (None, 1)):
        raise InputError("--step follows one participant. Leave out --json and --participants.")
    if trials is not None:
        if participants is None:
            participants = 1 if step else TABLED_PARTICIPANTS
        rows = write_trials(
            model, chosen, trials, participants=participants, seed=seed, force=force
        )
        tell(f"Wrote {rows:,} trials to {trials}.")
    if step:
        stepping.step_through(lambda: chrest_sim.Run(model, chosen, condition=condition, seed=seed))
        return
    found = chrest_sim.simulate(
        model, chosen, participants=participants, seed=seed, workers=workers
    )
    if as_json:
        json_output.print_predictions(found)
    else:
        printing.print_sections(predictions.introduction(found), predictions.sections(found))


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
    from chrest_sim.views.network.saving import show_network

    def new_run() -> chrest_sim.Run:
        model, chosen = chosen_setup("chrest", settings or [], experiment, archive, task)
        return chrest_sim.Run(model, chosen, condition=condition, seed=seed)

    if saved and (experiment or condition or settings or archive or task or after is not None):
        raise InputError("A saved network is shown as it is. Leave out the experiment and model.")
    source = chrest_sim.load_network(saved) if saved else new_run()
    show_network(
        source, output, after=after, depth=depth, subtree=subtree, explore=explore, force=force
    )
    if output is not None:
        tell(f"Wrote {output}.")
