"""Matches a task's human values with the cells that a measure gives."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.names import look_up
from chrest_sim.core.types import Floats, Ints
from chrest_sim.tasks.measure import Measure

Cell = str | tuple[str, str]
"""A cell's name or, where there are several conditions, (condition, cell)."""


class Layout:
    """Where each value's prediction comes from, when the cells of ``conditions`` lie end to end.

    The values are those that ``keys`` name or, without any, one for every cell. ``members`` holds
    the positions of each value's cells, and ``starts`` where each one's begin. Where a group's
    ``variants`` are made from another ``width`` of numbers, those are pooled.
    """

    def __init__(
        self,
        experiment: Experiment,
        measure: Measure,
        keys: Sequence[Cell],
        pools: Mapping[Cell, Sequence[Cell]],
        relative_to: Cell | None,
    ) -> None:
        self.measure = measure
        keys = keys or [cell for each in experiment.conditions for cell in self._cells(each)]
        pooled = [pools.get(key, (key,)) for key in keys]
        wanted = [(None, key) if isinstance(key, str) else key for pool in pooled for key in pool]
        names: list[tuple[str, str]] = []
        places: dict[int, dict[str, int]] = {}
        members = []
        for condition, cell in wanted:
            index = experiment.condition_index(condition)
            if index not in places:
                own = self._cells(experiment.conditions[index])
                places[index] = {name: place for place, (_, name) in enumerate(own, len(names))}
                names += own
            members.append(look_up(cell, places[index], "cell"))

        self.conditions = tuple(places)
        self.sizes = tuple(map(len, places.values()))
        self.members: Ints = np.array(members)
        self.starts: Ints = np.cumsum([0, *map(len, pooled[:-1])])
        self.labels = tuple(
            _pool_label(key) if key in pools else names[members[start]]
            for key, start in zip(keys, self.starts.tolist(), strict=True)
        )
        self.reference: int | None = None
        if relative_to is not None:
            numbers = {_spelt(key): number for number, key in enumerate(keys)}
            self.reference = look_up(_spelt(relative_to), numbers, "relative_to value")

        categories = (experiment.conditions[index].design.categories for index in places)
        shapes = {(len(measure.variants(each)), measure.width(each)) for each in categories}
        if len(shapes) > 1 and any(variants != width for variants, width in shapes):
            raise InputError(f"{measure.name} needs as many categories in every condition.")
        self.variants, self.width = min(shapes)

    def _cells(self, condition: Condition) -> list[tuple[str, str]]:
        self.measure.check(condition)
        return [(condition.name, cell) for cell in self.measure.cells(condition)]

    @cached_property
    def key(self) -> object:
        """Equal for layouts that do the same."""
        return self.conditions, self.members.tobytes(), self.starts.tobytes(), self.reference

    def apply(self, cells: Floats) -> Floats:
        """Turn the cells, along the last axis, into predictions."""
        if self.width == self.variants:
            values = self._pooled(cells.take(self.members, axis=-1))
        else:
            values = self._from_parts(cells.reshape(*cells.shape[:-1], -1, self.width))
        if self.reference is None:
            return values
        whole = values[..., self.reference, None]
        return np.asarray(100 * (values / np.where(whole > 0, whole, np.nan)))

    def _pooled(self, values: Floats) -> Floats:
        if len(self.starts) == len(self.members):
            return values
        sizes = np.diff(self.starts, append=len(self.members))
        return np.asarray(np.add.reduceat(values, self.starts, axis=-1) / sizes)

    @cached_property
    def _sets(self) -> tuple[list[tuple[int, ...]], list[int]]:
        """The different sets of groups that are pooled, and each value's among them."""
        numbers: dict[tuple[int, ...], int] = {}
        pooled = np.split(self.members // self.variants, self.starts[1:])
        own = [numbers.setdefault(tuple(each.tolist()), len(numbers)) for each in pooled]
        return list(numbers), own

    def _from_parts(self, parts: Floats) -> Floats:
        sets, own = self._sets
        means = np.stack([parts.take(each, axis=-2).mean(axis=-2) for each in sets], axis=-2)
        return self.measure.combined(means)[..., own, self.members[self.starts] % self.variants]


def _pool_label(key: Cell) -> tuple[str, str]:
    return ("all", key) if isinstance(key, str) else key


def _spelt(key: Cell) -> str:
    return key if isinstance(key, str) else " ".join(key)
