"""A theory's free parameters as rows of numbers, which is all that a search knows of it."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats

NEAR = 0.002


@attrs.frozen
class Gene:
    """One searched number, in its parameter's own unit. A choice is its option's index."""

    name: str
    parameter: str
    kind: Literal["real", "integer", "choice", "weight"]
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)
    unit: str = ""
    options: tuple[str, ...] = ()

    def value(self, number: float) -> float | int | str:
        """Return what a number stands for."""
        if self.kind == "choice":
            return self.options[int(number)]
        return int(number) if self.kind == "integer" else float(number)


@attrs.frozen(slots=False)
class Space:
    """The genes of a theory, and its fixed values. A *point* is one number per gene."""

    genes: tuple[Gene, ...]
    fixed: Mapping[str, Any] = attrs.field(factory=dict)

    @cached_property
    def low(self) -> Floats:
        return np.array([gene.low for gene in self.genes])

    @cached_property
    def high(self) -> Floats:
        return np.array([gene.high for gene in self.genes])

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """The positions of each free parameter's genes."""
        columns: dict[str, list[int]] = {}
        for position, gene in enumerate(self.genes):
            columns.setdefault(gene.parameter, []).append(position)
        return columns

    @property
    def size(self) -> float:
        """How many different points there are."""
        counts = np.where(self.of_kind("integer", "choice"), self.high - self.low + 1, np.inf)
        return float(counts.prod())

    def free_count(self, parameters: Iterable[str]) -> int:
        """Count the numbers in some parameters. Of weights that sum to 1, one is not free."""
        genes = [self.columns[name] for name in parameters]
        return sum(len(each) - (self.genes[each[0]].kind == "weight") for each in genes)

    def at_bounds(self, point: Floats, parameters: Iterable[str]) -> dict[str, float]:
        """Return each of these parameters' genes that lies at an end of its range, and the end."""
        return {
            gene.name: end
            for column in (column for name in parameters for column in self.columns[name])
            for gene in [self.genes[column]]
            for end in (gene.low, gene.high)
            if gene.kind != "choice" and abs(point[column] - end) <= NEAR * (gene.high - gene.low)
        }

    def of_kind(self, *kinds: str) -> Bools:
        """Mark the genes of these kinds."""
        return np.array([gene.kind in kinds for gene in self.genes], dtype=bool)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return points spread evenly over the space."""
        return self.from_unit(rng.random((count, len(self.genes))))

    def from_unit(self, uniform: Floats) -> Floats:
        """Turn numbers in [0, 1) into points, so that an even spread stays even."""
        whole = self.of_kind("integer", "choice")
        points = self.low + uniform * (self.high - self.low + whole)
        points = np.where(whole, np.floor(points), points)
        # Exponential draws, once scaled to sum to 1, are uniform over all sets of weights.
        return self.repair(np.where(self.of_kind("weight"), -np.log1p(-uniform), points))

    def repair(self, points: Floats) -> Floats:
        """Return the points made legal: in range, whole where due, weights summing to 1."""
        points = np.maximum(points, self.low)
        for columns in self.columns.values():
            if self.genes[columns[0]].kind == "weight":
                weights = points[:, columns]
                weights[weights.sum(axis=1) == 0] = 1
                points[:, columns] = weights / weights.sum(axis=1, keepdims=True)
        points = np.minimum(points, self.high)
        return np.where(self.of_kind("integer", "choice"), np.rint(points), points)

    def values(self, point: Floats) -> dict[str, Any]:
        """Return every parameter's value at a point, the fixed ones included."""
        numbers = point.tolist()
        values: dict[str, Any] = {}
        for name, columns in self.columns.items():
            gene = self.genes[columns[0]]
            if gene.name != name:
                values[name] = [numbers[column] for column in columns]
            else:
                values[name] = gene.value(numbers[columns[0]])
        return {**values, **self.fixed}
