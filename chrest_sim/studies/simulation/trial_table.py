"""Simulated trials as a tidy table."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from chrest_sim.core.draws import DEFAULT_SEED, Purpose
from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.errors import MAX_PARTICIPANTS, MAX_TRIAL_ROWS, InputError, require_count
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.stimuli import Answer
from chrest_sim.core.model.model_set import AnyModel, require_able_in
from chrest_sim.core.output import Columns
from chrest_sim.core.types import Floats
from chrest_sim.data.study_file.load import find_experiment

TABLED_PARTICIPANTS = 100
# A drawn time is found by halving this range of its logarithm so many times.
LOG_MS, HALVINGS = (-10.0, 50.0), 40
TRIALS = Columns(
    "table of trials",
    (".csv",),
    ("condition", "participant", "trial", "phase", "block", "start_ms", "stimulus"),
    r"(feature|p|quantity)\(.+\)|items|answer|given|correct|response_ms|drawn_ms|late|learnt"
    "|rating|person_gave|shown|reward",
)


def trial_table(
    model: AnyModel,
    experiment: str | Path | Experiment = "five-four",
    *,
    participants: int = TABLED_PARTICIPANTS,
    seed: int = DEFAULT_SEED,
) -> pd.DataFrame:
    """Simulate so many participants in each condition, and return a row for each of their trials.

    They are the first of those whom :func:`simulate` averages with the same seed.
    """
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
    table = pd.concat((pd.DataFrame(_rows(run)) for run in runs), ignore_index=True)
    first = model.for_condition(experiment.name, experiment.conditions[0].group)
    if first.timed(table["response_ms"].sum()) is None:
        table["response_ms"] = float("nan")
    return table.astype({"correct": "Int8", "late": "Int8"})


def in_words(answer: Answer | None) -> str | None:
    return " ".join(answer) if isinstance(answer, tuple) else answer


def _feedback_columns(run: Run) -> dict[str, str]:
    """Name the parts of the feedback that the other columns do not tell."""
    condition, design, columns = run.condition, run.condition.design, {}
    if run.learns_from_person:
        columns["person_gave"] = "given"
    if not design.shows_answers:
        columns["reward"] = "reward"
    elif condition.has_false_feedback:
        columns["shown"] = "answer"
    return columns


def _rows(run: Run) -> Iterator[dict[str, Any]]:
    trials, design = list(run), run.condition.design
    names = [f"feature({attribute.name})" for attribute in design.attributes]
    choices = design.categories if design.response == "choice" else ()
    quantities = run.model.quantities_in(design)
    drawn = _drawn_times(run, trials) if run.model.time_quantities else None
    told = _feedback_columns(run)
    for index, trial in enumerate(trials):
        response, features = trial.response, trial.stimulus.features
        chances = response.probabilities if response else [None] * len(choices)
        items = {} if names else {"items": " ".join(map(str, features))}
        yield {
            "condition": run.condition.name,
            "participant": run.number,
            "trial": trial.number,
            "phase": trial.phase,
            "block": trial.block,
            "start_ms": trial.start_ms,
            "stimulus": trial.stimulus.name,
            **(items or dict(zip(names, features, strict=True))),
            "answer": in_words(trial.answer),
            "given": in_words(trial.given),
            "correct": trial.correct,
            "response_ms": response and response.time_ms,
            **({} if drawn is None else {"drawn_ms": drawn[index]}),
            "late": response and trial.late,
            **({"rating": trial.rating} if design.scale else {}),
            **{
                name: trial.feedback and getattr(trial.feedback, part)
                for name, part in told.items()
            },
            **{f"p({name})": chance for name, chance in zip(choices, chances, strict=False)},
            **{f"quantity({q})": response and response.quantities.get(q) for q in quantities},
            "learnt": trial.learnt,
        }


def _drawn_times(run: Run, trials: list[Trial]) -> Floats:
    """Draw a time for each answer given in time, by inverting the model's distribution function."""
    times = np.full(len(trials), np.nan)
    for choice, category in enumerate(run.design.categories):
        chose = [trial.given == category and not trial.late for trial in trials]
        own = list(compress(trials, chose))
        if not own:
            continue
        said = [trial.response.quantities for trial in own if trial.response]
        quantities = {q: np.array([each[q] for each in said]) for q in run.model.time_quantities}
        shares = np.array([run.draws_of(trial, Purpose.TIME).uniform() for trial in own])
        low, high = (np.full(len(own), end) for end in LOG_MS)
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            is_early = run.model.time_cdf(quantities, choice, np.exp(middle)) < shares
            low, high = np.where(is_early, middle, low), np.where(is_early, high, middle)
        times[chose] = np.exp(high)
    return times
