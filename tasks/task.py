"""A task: an experiment, a measure, human data and a fitness function."""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, look_up, require_distinct, require_kind
from chrest_sim.core.experiment import Experiment
from chrest_sim.core.types import Floats
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.measure import Measure

Cell = str | tuple[str, str]
"""A cell's name or, where there are several conditions, (condition, cell)."""


def _human_data(human: Mapping[Any, float] | None) -> dict[Cell, float]:
    """Take a dict or a pandas Series. Cells are named by text, so 1 stands for "1"."""
    if human is None:
        return {}
    if not hasattr(human, "items"):
        raise InputError("Human data need their cells' names. Give them like {'E1': 0.78}.")
    cells: list[Cell] = [
        (str(key[0]), str(key[1])) if isinstance(key, tuple) and len(key) == 2 else str(key)
        for key, _ in human.items()
    ]
    require_distinct(cells, "cells of the human data")
    return dict(zip(cells, (value for _, value in human.items()), strict=True))


@attrs.frozen(slots=False)
class Task:
    """One behavioural test. Cells that have no ``human`` value are not scored.

    A fitness that needs no data takes None, and scores every cell.
    """

    name: str
    experiment: Experiment
    measure: Measure
    human: Mapping[Cell, float] = attrs.field(converter=_human_data, hash=False)
    fitness: Fitness
    source: str = ""
    references: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        try:
            require_kind("The experiment", self.experiment, Experiment, "five_four()")
            require_kind("The measure", self.measure, Measure, "ResponseTime('test')")
            require_kind("The fitness", self.fitness, Fitness, "SSE()")
            finite = (isinstance(v, Real) and math.isfinite(v) for v in self.human.values())
            if self.human and not self.fitness.needs_data:
                raise InputError(f"The fitness {self.fitness.name} takes no human data. Give None.")
            if self.fitness.needs_data and not (self.human and all(finite)):
                raise InputError("Give it human data, all of them finite numbers.")
            require_distinct(self.labels, "cells")
            low, high = self.measure.possible
            for cell, value in self.human.items():
                if not low <= value <= high:
                    raise InputError(
                        f"{cell!r} is {value:g}, but a {self.measure.name} is {low:g} to {high:g}."
                    )
        except InputError as error:
            raise InputError(f"Task {self.name!r}: {error}") from None

    @cached_property
    def cells(self) -> tuple[tuple[int, int], ...]:
        """For each scored cell, the position of its condition and its own."""
        places: dict[int, dict[str, int]] = {}

        def places_in(index: int) -> dict[str, int]:
            if index not in places:
                self.measure.check(self.experiment.conditions[index])
                names = self.measure.cells(self.experiment.conditions[index])
                places[index] = {name: place for place, name in enumerate(names)}
            return places[index]

        if not self.human:
            conditions = range(len(self.experiment.conditions))
            return tuple((c, place) for c in conditions for place in places_in(c).values())
        found = []
        for key in self.human:
            condition, cell = (None, key) if isinstance(key, str) else key
            index = self.experiment.condition_index(condition)
            found.append((index, look_up(cell, places_in(index), "cell")))
        return tuple(found)

    @property
    def labels(self) -> list[tuple[str, str]]:
        """For each scored cell, the name of its condition and its own."""
        conditions = self.experiment.conditions
        names = {c: self.measure.cells(conditions[c]) for c in {c for c, _ in self.cells}}
        return [(conditions[c].name, names[c][place]) for c, place in self.cells]

    @cached_property
    def observed(self) -> Floats:
        return np.array(list(self.human.values()), dtype=float)

    @property
    def unit(self) -> str:
        return self.fitness.unit(self.measure.unit)

    def score(self, predicted: Floats) -> Floats:
        return self.fitness(predicted, self.observed)

    def chance_fitness(self) -> float | None:
        """Return the fitness of guessing, if that predicts anything."""
        guesses = [self.measure.chance(self.experiment.conditions[c]) for c, _ in self.cells]
        return None if None in guesses else float(self.score(np.array(guesses)))

    def constant_fitness(self) -> float | None:
        """Return the fitness of the best single value for all cells, if that is a baseline."""
        constant = self.fitness.best_constant(self.observed)
        return None if constant is None else float(self.score(np.full(len(self.cells), constant)))

    def scale(self) -> float:
        """Return a poor fitness, by which this task is weighed against others."""
        if not self.fitness.needs_data:
            return max(self.measure.worst(self.experiment.conditions[c]) for c, _ in self.cells)
        return self.constant_fitness() or self.chance_fitness() or 1.0
