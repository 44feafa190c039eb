"""Makes the model that a command's options describe."""

from pathlib import Path

from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.model import Model
from chrest_sim.core.runner import Run
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.stored import fitted_model
from chrest_sim.tasks.experiments import find_experiment
from chrest_sim.theories import find_theory


def chosen_model(theory: str, settings: list[str], archive: Path | None, task: str | None) -> Model:
    """Start from a theory's defaults or an archive's best, and apply each ``NAME=VALUE``."""
    if archive is not None:
        model = fitted_model(archive, theory, task or COMPROMISE)
    elif task is not None:
        raise InputError("--task picks a model from an archive. Add --archive FILE.")
    else:
        model = find_theory(theory)()
    values = []
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no '='. Write --set NAME=VALUE.")
        values.append((model.parameter_name(name), value))
    require_distinct((name for name, _ in values), "--set options")
    return model.with_values(dict(values))


def first_participant(model: Model, experiment: str, seed: int) -> Run:
    return Run(model, find_experiment(experiment), seed=seed)
