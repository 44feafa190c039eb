"""Simulated trials as a tidy table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from chrest_sim.core.draws import DEFAULT_SEED, Purpose
from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.errors import MAX_PARTICIPANTS, MAX_TRIAL_ROWS, InputError, require_count
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.stimuli import Answer
from chrest_sim.core.model.model_set import AnyModel, require_able_in
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints
from chrest_sim.data.output import Columns, Output
from chrest_sim.data.study_file.load import find_experiment

if TYPE_CHECKING:
    import pandas as pd

TABLED_PARTICIPANTS = 100
TRIALS = Columns(
    "table of trials",
    (".csv",),
    ("condition", "participant", "trial", "phase", "block", "start_ms", "stimulus"),
    r"(feature|p|quantity)\(.+\)|items|answer|given|correct|response_ms|drawn_ms|late|learnt",
)


def trial_table(
    model: AnyModel,
    experiment: str | Path | Experiment = "five-four",
    *,
    participants: int = TABLED_PARTICIPANTS,
    seed: int = DEFAULT_SEED,
) -> "pd.DataFrame":
    """Return a row for each trial of the participants whom ``simulate`` averages."""
    import pandas as pd

    experiment = find_experiment(experiment)
    require_able_in(model, [experiment])
    require_count("participants", participants, 1, MAX_PARTICIPANTS)
    each = sum(condition.trials for condition in experiment.conditions)
    if participants * each > MAX_TRIAL_ROWS:
        raise InputError(
            f"{participants * each:,} trials are too many to table; the limit is "
            f"{MAX_TRIAL_ROWS:,}. Use at most {MAX_TRIAL_ROWS // each:,} participants."
        )
    runs = (
        Run(model, experiment, condition=condition.name, seed=seed, participant=number)
        for condition in experiment.conditions
        for number in range(participants)
    )
    table = pd.concat(map(_trials, runs), ignore_index=True)
    first = model.for_condition(experiment.name, experiment.conditions[0].group)
    if first.timed(table["response_ms"].sum()) is None:
        table["response_ms"] = float("nan")
    return table.astype({"correct": "Int8", "late": "Int8"})


def write_trials(
    model: AnyModel,
    experiment: str | Path | Experiment,
    output: Path,
    *,
    participants: int,
    seed: int,
    force: bool = False,
) -> int:
    """Write :func:`trial_table` as CSV, and return the number of rows."""
    target = Output(output, TRIALS, force)
    table = trial_table(model, experiment, participants=participants, seed=seed)
    target.write_table(table)
    return len(table)


def in_words(answer: Answer | None) -> str | None:
    return " ".join(answer) if isinstance(answer, tuple) else answer


def _trials(run: Run) -> "pd.DataFrame":
    import pandas as pd

    trials = list(run)
    table = pd.DataFrame(_row(run, trial) for trial in trials)
    if run.model.time_quantities:
        table.insert(table.columns.get_loc("late"), "drawn_ms", drawn_times(run, trials))  # type: ignore[arg-type]
    return table


def _row(run: Run, trial: Trial) -> dict[str, Any]:
    design, response = run.condition.design, trial.response
    names = [f"feature({attribute.name})" for attribute in design.attributes]
    features, quantities = trial.stimulus.features, run.model.quantities_in(design)
    choices = design.categories if design.response == "choice" else ()
    chances = response.probabilities if response else [None] * len(choices)
    return {
        "condition": run.condition.name,
        "participant": run.number,
        "trial": trial.number,
        "phase": trial.phase,
        "block": trial.block,
        "start_ms": trial.start_ms,
        "stimulus": trial.stimulus.name,
        **(
            dict(zip(names, features, strict=True))
            if names
            else {"items": " ".join(map(str, features))}
        ),
        "answer": in_words(trial.answer),
        "given": in_words(trial.given),
        "correct": trial.correct,
        "response_ms": response and response.time_ms,
        "late": response and trial.late,
        **{f"p({name})": chance for name, chance in zip(choices, chances, strict=False)},
        **{f"quantity({q})": response and response.quantities.get(q) for q in quantities},
        "learnt": trial.learnt,
    }


HALVINGS, LOG_MS = 40, (-10.0, 50.0)


def times_at(
    model: Model, quantities: Mapping[str, Floats], choices: Ints, shares: Floats
) -> Floats:
    """Return the time by which each of these shares of a trial's choice has been made."""
    found = np.full(len(shares), np.nan)
    for choice in set(choices.tolist()) - {-1}:
        rows = choices == choice
        own, (low, high) = {k: v[rows] for k, v in quantities.items()}, LOG_MS
        for _ in range(HALVINGS):
            middle = np.full(rows.sum(), low + high) / 2
            is_early = model.time_cdf(own, choice, np.exp(middle)) < shares[rows]
            low, high = np.where(is_early, middle, low), np.where(is_early, high, middle)  # type: ignore[assignment]
        found[rows] = np.exp(high)
    return found


def drawn_times(run: Run, trials: Sequence[Trial]) -> Floats:
    """Return a time for the answer that was given in each trial."""
    places: dict[object, int] = {each: n for n, each in enumerate(run.design.categories)}
    quantities = {
        name: np.array(
            [trial.response.quantities[name] if trial.response else 0 for trial in trials]
        )
        for name in run.model.time_quantities
    }
    choices = np.array([-1 if trial.late else places.get(trial.given, -1) for trial in trials])
    shares = np.array([run.draws_of(trial, Purpose.TIME).uniform() for trial in trials])
    return times_at(run.model, quantities, choices, shares)
