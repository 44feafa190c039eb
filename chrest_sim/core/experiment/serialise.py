"""Experiments as data that JSON can hold, for archives and saved runs."""

import attrs
import cattrs

from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.experiment.stimuli import Answer, Feature
from chrest_sim.core.types import Json

_RARE = {
    *("pools", "viewing", "patterns", "cue", "chances"),
    *("shown", "rewards", "responses", "offers", "scale", "counterbalanced"),
}
_POSITIONS = ("practice", "tests")

converter = cattrs.Converter(detailed_validation=False)
converter.register_structure_hook(Feature, lambda value, _: value)
converter.register_structure_hook(
    Answer | None, lambda value, _: tuple(value) if isinstance(value, list) else value
)


def _is_stated(field: "attrs.Attribute[object]", value: object) -> bool:
    """Leave out what few designs have, so that the others' descriptions do not depend on it."""
    if field.name == "feedback":
        return value != field.default
    return field.init and (bool(value) or field.name not in _RARE)


def experiment_as_data(experiment: Experiment, *, with_responses: bool = True) -> list[Json]:
    """Positions are many, so a repeat of them is the number of the first condition with them.

    People's responses are a part of an experiment only for a theory that learns from them.
    """

    def is_kept(field: "attrs.Attribute[object]", value: object) -> bool:
        return _is_stated(field, value) and (with_responses or field.name != "responses")

    conditions = [attrs.asdict(each, filter=is_kept) for each in experiment.conditions]
    for key in _POSITIONS:
        firsts: dict[str, int] = {}
        for number, each in enumerate(conditions):
            viewing = each["design"].get("viewing")
            if viewing and firsts.setdefault(viewing[key], number) != number:
                viewing[key] = firsts[viewing[key]]
    return conditions


def _in_full(condition: Json, conditions: list[Json]) -> Json:
    if not (viewing := condition["design"].get("viewing")):
        return condition
    repeated = {
        key: conditions[viewing[key]]["design"]["viewing"][key]
        for key in _POSITIONS
        if isinstance(viewing[key], int)
    }
    return condition | {"design": condition["design"] | {"viewing": viewing | repeated}}


def experiment_from_data(name: str, conditions: list[Json]) -> Experiment:
    whole = [_in_full(each, conditions) for each in conditions]
    return Experiment(name, converter.structure(whole, list[Condition]))
