"""How a model's predictions change with one parameter."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from chrest_sim.core.engine.draws import DEFAULT_SEED
from chrest_sim.core.errors import InputError, require_at_most
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.limits import MAX_DATA_SETS
from chrest_sim.core.model.per_condition import AnyModel
from chrest_sim.data.study_file.load import find_experiment, find_study
from chrest_sim.definition.study import Study
from chrest_sim.studies.scoring.predictions import evaluate, simulate


def sweep(
    model: AnyModel,
    parameter: str,
    values: Iterable[Any],
    study: str | Path | Study | Experiment = "five-four",
    *,
    task: str | None = None,
    participants: int | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
) -> pd.DataFrame:
    """Vary a parameter, and return ``simulate``'s table for each value, stacked.

    With a ``task``, each row is one of its cells instead, with the human value, the prediction and
    the model's fitness. All values meet the same participants, so the curves are smooth.
    """
    values = list(values)
    require_at_most(MAX_DATA_SETS, len(values), "values in a sweep")
    if not values:
        raise InputError(f"Give some values of {parameter} to try.")
    models = [model.with_values({parameter: value}) for value in values]
    if task is None:
        experiment = find_experiment(study.experiments[0] if isinstance(study, Study) else study)
        how = {"participants": participants, "workers": workers}
        tables = [simulate(each, experiment, seed=seed, **how).table() for each in models]
    elif isinstance(study, Experiment):
        raise InputError("An experiment has no tasks. Give a study, or leave out the task.")
    else:
        own = find_study(study).with_tasks([task])
        own = attrs.evolve(own, fresh_participants=participants or own.fresh_participants)
        cells = pd.DataFrame(own.tasks[0].labels, columns=["condition", "cell"])
        cells["human"] = own.tasks[0].observed if own.tasks[0].human else None
        tables = [
            cells.assign(prediction=fit.predictions, se=fit.prediction_se, fitness=fit.fitness)
            for each in models
            for fit in evaluate(each, own, seed=seed, workers=workers).values()
        ]
    for table, value in zip(tables, values, strict=True):
        # A predicted response_ms is a column already.
        table.insert(
            0, parameter + " (set)" * (parameter in table), pd.Series([value] * len(table))
        )
    return pd.concat(tables, ignore_index=True)
