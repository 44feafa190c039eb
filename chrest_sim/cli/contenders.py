"""Reads the contenders of a comparison, each written as ``[LABEL:] THEORY [NAME=VALUE]...``."""

from chrest_sim.cli.models import named_values
from chrest_sim.core.errors import InputError, require_distinct
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import look_up
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.theories import built_in_theories


def tuned_rivals(study: Study, texts: list[str]) -> list[Rival]:
    """Search what the study searches, but for the values given."""
    parts = [_parts(study, text) for text in texts]
    return [rival.with_fixed(values, label) for label, rival, values in parts]


def given_models(study: Study, texts: list[str]) -> dict[str, Model]:
    parts = [_parts(study, text) for text in texts]
    require_distinct((label for label, _, _ in parts), "contenders")
    return {label: rival.theory().with_values(values) for label, rival, values in parts}


def _parts(study: Study, text: str) -> tuple[str, Rival, dict[str, str]]:
    label, _, rest = text.rpartition(":")
    if not rest.split():
        raise InputError(f"{text!r} names no theory. Write it like 'mine: backprop grain=epoch'.")
    name, *settings = rest.split()
    known = {key: Rival(theory) for key, theory in built_in_theories().items()}
    rival = look_up(name, known | {each.name: each for each in study.theories}, "theory")
    return label.strip() or " ".join(rest.split()), rival, named_values(rival.theory(), settings)
