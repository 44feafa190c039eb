"""Stimuli as theories take them in: as exemplars, or as the activity of input units.

An attribute is one unit or, where a theory ``splits`` it, one unit for each of its values.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from chrest_sim.core.experiment.stimuli import Attribute, Design, Stimulus
from chrest_sim.core.model.participant import StateTable
from chrest_sim.core.types import Floats, Ints

Splits = Callable[[Attribute], bool]

MOST_KEPT = 4_000_000


def has_many_values(attribute: Attribute) -> bool:
    return len(attribute.values) > 2


def has_named_values(attribute: Attribute) -> bool:
    """Whether it is neither continuous nor just 0 or 1."""
    return not set(attribute.values) <= {0, 1, "0", "1"}


def input_names(design: Design, splits: Splits = has_many_values) -> list[str]:
    names = []
    for each in design.attributes:
        names += [f"{each.name}={value}" for value in each.values] if splits(each) else [each.name]
    return names


def inputs(design: Design, stimulus: Stimulus, splits: Splits = has_many_values) -> Floats:
    """Return each unit's activity. Two named values that share a unit give 0 and 1."""
    units: list[float] = []
    for attribute, code in zip(design.attributes, design.encode(stimulus), strict=True):
        if splits(attribute):
            units += [code == place for place in range(len(attribute.values))]
        elif attribute.continuous or has_named_values(attribute):
            units.append(code)
        else:
            units.append(float(attribute.values[int(code)]))
    return np.array(units, float)


def all_inputs(design: Design) -> Floats:
    """Return the activities as [stimulus, unit]."""
    return np.array([inputs(design, stimulus) for stimulus in design.stimuli])


def owners(design: Design, splits: Splits = has_many_values) -> Ints:
    """Return the position of each unit's attribute."""
    counts = [len(each.values) if splits(each) else 1 for each in design.attributes]
    return np.repeat(np.arange(len(counts)), counts)


def within_range(units: Floats, low: float) -> Floats:
    """Rescale any column that does not lie from ``low`` to 1, so that it does."""
    least, most = units.min(axis=0), units.max(axis=0)
    fits = (least >= low) & (most <= 1)
    factors = np.where(fits, 1.0, (1 - low) / np.where(most > least, most - least, np.inf))
    return np.asarray(units * factors + np.where(fits, 0.0, low - least * factors))


def exemplar_table(design: Design) -> dict[str, Floats]:
    """Return the taught ``exemplars``, and the ``widest`` difference that each attribute counts."""
    codes = np.array(list(design.exemplars), float).reshape(-1, len(design.attributes))
    return {"exemplars": codes, "widest": np.where(design.continuous, np.inf, 1.0)}


def kept_activities(design: Design) -> dict[str, Any]:
    """Return room for the exemplars' ``activities`` for each stimulus, which never change.

    Among thousands of stimuli there is room for only some, and :func:`is_kept` says whose.
    """
    stimuli, exemplars = len(design.stimuli), len(design.exemplars)
    rows = stimuli if stimuli * exemplars <= MOST_KEPT else 1
    return {"activities": np.zeros((rows, exemplars)), "kept_for": np.full(rows, -1)}


def is_kept(person: Any, number: int) -> bool:
    """If not, the caller must now fill in :func:`activities_of` this stimulus."""
    row = min(number, len(person.kept_for) - 1)
    was_kept: bool = person.kept_for[row] == number
    person.kept_for[row] = number
    return was_kept


def activities_of(person: Any, number: int) -> Floats:
    found: Floats = person.activities[min(number, len(person.kept_for) - 1)]
    return found


def exemplar_positions(design: Design) -> list[int]:
    """Return the position among the stimuli of each taught exemplar."""
    names = (design.names_by_features[design.decode(each)][0] for each in design.exemplars)
    return [design.positions[name] for name in names]


def exemplar_weights(title: str, design: Design, weights: Floats) -> StateTable:
    """Return weights that are held as [category, exemplar], for people to read."""
    nodes = zip(design.exemplars, weights.T.tolist(), strict=True)
    columns = *(each.name for each in design.attributes), *design.categories
    return StateTable(title, columns, [(*design.decode(node), *own) for node, own in nodes])
