"""Makes the models, experiment and learners that a command's options describe."""

from pathlib import Path

from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.model.model_set import AnyModel, theory_of
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import look_up
from chrest_sim.data.study_file.load import find_experiment
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.problem import COMPROMISE
from chrest_sim.studies.results.read_archive import fitted_setup
from chrest_sim.theories import built_in_theories


def chosen_setup(
    theory: str, settings: list[str], experiment: str | None, archive: Path | None, task: str | None
) -> tuple[AnyModel, Experiment]:
    """Start from a theory's defaults, or from an archive's best model in its own experiment."""
    usual: Experiment | None
    if archive is not None:
        model, usual = fitted_setup(
            archive, find_any_theory(theory) if ".py" in theory else theory, task or COMPROMISE
        )
    elif task is not None:
        raise InputError("--task picks a model from an archive. Add --archive FILE.")
    else:
        model, usual = find_any_theory(theory)(), None
    values = named_values(model, settings)
    chosen = find_experiment(experiment or usual or "five-four")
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


def tuned_rivals(study: Study, texts: list[str]) -> list[Rival]:
    """Search what the study searches, but for the values given."""
    parts = [_parts(study, text) for text in texts]
    return [rival.with_fixed(values, label) for label, rival, values in parts]


def given_models(study: Study, texts: list[str]) -> dict[str, Model]:
    parts = [_parts(study, text) for text in texts]
    require_distinct((label for label, _, _ in parts), "learners")
    return {label: rival.theory().with_values(values) for label, rival, values in parts}


def _parts(study: Study, text: str) -> tuple[str, Rival, dict[str, str]]:
    """Read a learner, which is written as ``[LABEL:] THEORY [NAME=VALUE]...``."""
    label, _, rest = text.rpartition(":")
    if not rest.split():
        raise InputError(f"{text!r} names no theory. Write it like 'mine: backprop grain=epoch'.")
    name, *settings = rest.split()
    known = {key: Rival(theory) for key, theory in built_in_theories().items()}
    rival = look_up(name, known | {each.name: each for each in study.theories}, "theory")
    return label.strip() or " ".join(rest.split()), rival, named_values(rival.theory(), settings)
