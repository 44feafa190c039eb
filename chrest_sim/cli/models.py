"""Makes the model and experiment that a command's options describe."""

from pathlib import Path

from chrest_sim.cli.options import tell
from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.model.model_set import AnyModel, theory_of
from chrest_sim.data.study_file.load import find_experiment
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.read_archive import fitted_setup, results_lag


def chosen_setup(
    theory: str, settings: list[str], experiment: str | None, archive: Path | None, task: str | None
) -> tuple[AnyModel, Experiment]:
    """Start from a theory's defaults, or from an archive's best model in its own experiment."""
    usual: Experiment | None
    if archive is not None:
        model, usual = fitted_setup(
            archive, find_any_theory(theory) if ".py" in theory else theory, task or COMPROMISE
        )
        tell(results_lag(archive))
    elif task is not None:
        raise InputError("--task picks a model from an archive. Add --archive FILE.")
    else:
        model, usual = find_any_theory(theory)(), None
    values, chosen = (
        named_values(model, settings),
        find_experiment(experiment or usual or "five-four"),
    )
    theory_of(model).used_in((each.design for each in chosen.conditions), given=values)
    return model.with_values(values), chosen


def named_values(model: AnyModel, settings: list[str]) -> dict[str, str]:
    values = []
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"The setting {setting!r} has no '='. Write NAME=VALUE.")
        values.append((model.parameter_name(name), value))
    require_distinct((name for name, _ in values), "settings")
    return dict(values)
