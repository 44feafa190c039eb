"""Experiments as data that JSON can hold, for archives and saved runs."""

import attrs
import cattrs

from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.experiment.stimuli import Answer, Feature
from chrest_sim.core.types import Json

converter = cattrs.Converter(detailed_validation=False)
converter.register_structure_hook(Feature, lambda value, _: value)
converter.register_structure_hook(
    Answer | None, lambda value, _: tuple(value) if isinstance(value, list) else value
)


def _is_stated(field: "attrs.Attribute[object]", value: object) -> bool:
    return field.init


def experiment_as_data(experiment: Experiment) -> list[Json]:
    return [attrs.asdict(condition, filter=_is_stated) for condition in experiment.conditions]


def experiment_from_data(name: str, conditions: list[Json]) -> Experiment:
    return Experiment(name, converter.structure(conditions, list[Condition]))
