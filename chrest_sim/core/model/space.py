"""A theory's free parameters as rows of numbers, which is all that a search knows of it."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats

NEAR = 0.002  # An estimate within this share of its range from an end is at that bound.
MOST_STRETCH, LEAST_STRETCH = 200, 1e-6


@attrs.frozen
class Gene:
    """One searched number, in its parameter's own unit. A choice is its option's index.

    ``widens`` says of each end whether a search may move it outwards. ``spread`` is how many times
    more sizes the range must resolve than its declared one did. ``typical`` is the size of a
    weight beside the others of its set, when all count alike. Where some of a set are tied, each
    gene has the ``places`` in it that share its value or, of weights, its total.
    """

    name: str
    parameter: str
    kind: Literal["real", "integer", "choice", "weight"]
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)
    unit: str = ""
    options: tuple[str, ...] = ()
    widens: tuple[bool, bool] = (False, False)
    spread: float = 1.0
    typical: float = 1.0
    places: tuple[int, ...] = ()

    def reaching(self, low: float, high: float) -> "Gene":
        """Return the gene with a wider range, which still resolves all that this one does."""
        spread = self.spread * (high - low) / (self.high - self.low)
        spread *= self.low / low if low > 0 else 1
        return attrs.evolve(self, low=low, high=high, spread=spread)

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
    def width(self) -> Floats:
        return np.maximum(self.high - self.low, 1e-300)

    @cached_property
    def spread(self) -> Floats:
        """Each gene's, but 1 where the scale is linear: for times, and below 0."""
        return np.where(self.linear, 1.0, [gene.spread for gene in self.genes])

    @cached_property
    def linear(self) -> Bools:
        return np.array([gene.low < 0 or gene.unit == "ms" for gene in self.genes], dtype=bool)

    @cached_property
    def typical(self) -> Floats:
        return np.array([gene.typical for gene in self.genes])

    @cached_property
    def weight_sets(self) -> list[list[int]]:
        return [each for each in self.columns.values() if self.genes[each[0]].kind == "weight"]

    @cached_property
    def _whole(self) -> Bools:
        return self.of_kind("integer", "choice")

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
        counts = np.where(self._whole, self.high - self.low + 1, np.inf)
        return float(counts.prod())

    def free_count(self, parameters: Iterable[str]) -> int:
        """Count the numbers in some parameters. Of weights that sum to 1, one is not free."""
        genes = [self.columns[name] for name in parameters]
        return sum(len(each) - (self.genes[each[0]].kind == "weight") for each in genes)

    def at_bounds(self, point: Floats, parameters: Iterable[str]) -> dict[str, float]:
        """Return each of these parameters' genes that lies at an end of its range, and the end."""
        point, found = self.evened(point), {}
        for column in (column for name in parameters for column in self.columns[name]):
            gene, width = self.genes[column], self.width[column]
            for end, scale in ((gene.low, width / self.spread[column]), (gene.high, width)):
                if gene.kind != "choice" and abs(point[column] - end) <= NEAR * scale:
                    found[gene.name] = end
        return found

    def named(self, point: Floats, parameters: Iterable[str]) -> dict[str, float | str]:
        """Return the value of each gene of these parameters."""
        wanted, pairs = set(parameters), zip(self.genes, point, strict=True)
        return {gene.name: gene.value(each) for gene, each in pairs if gene.parameter in wanted}

    def of_kind(self, *kinds: str) -> Bools:
        """Mark the genes of these kinds."""
        return np.array([gene.kind in kinds for gene in self.genes], dtype=bool)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return points spread evenly over the space."""
        return self.at_quantiles(rng.random((count, len(self.genes))))

    def at_quantiles(self, uniform: Floats) -> Floats:
        """Turn numbers in [0, 1) into points, which are spread evenly or else over many sizes."""
        many = self.spread > 1
        shares = uniform.copy()
        shares[:, many] = (self.spread[many] ** uniform[:, many] - 1) / (self.spread[many] - 1)
        points = self.low + shares * (self.high - self.low + self._whole)
        points = np.where(self._whole, np.floor(points), points)
        # Exponential draws, once scaled to sum to 1, are uniform over all sets of weights.
        weights = -np.log1p(-uniform) * self.typical
        return self.repair(np.where(self.of_kind("weight"), weights, points))

    def stretches(self, most: float = MOST_STRETCH) -> Floats:
        """Return the s of each gene's scale, ln(1 + s x), where 0 makes it linear.

        On a logarithmic scale a small rate gets small steps, and a valley along which a product
        stays the same is straight. But times add up, so theirs is linear, as is that of a range
        that reaches below 0.
        """
        finest = self.width / (most * self.spread)
        return np.where(self.linear, 0, self.width / np.maximum(self.low, finest))

    def to_unit(self, points: Floats, stretches: Floats) -> Floats:
        """Map each gene's range onto 0 to 1, on the scale that its stretch gives."""
        shares = np.clip((points - self.low) / self.width, 0, 1)
        stretches = np.maximum(stretches, LEAST_STRETCH)
        return np.asarray(np.log1p(stretches * shares) / np.log1p(stretches))

    def from_unit(self, units: Floats, stretches: Floats) -> Floats:
        """Undo :meth:`to_unit`. Weights and whole numbers may then need :meth:`repair`."""
        stretches = np.maximum(stretches, LEAST_STRETCH)
        return np.asarray(self.low + self.width * np.expm1(units * np.log1p(stretches)) / stretches)

    def evened(self, points: Floats) -> Floats:
        """Return the points with the weights that they would have if all were typical alike."""
        return self._summing_to_1(points / self.typical)

    def repair(self, points: Floats) -> Floats:
        """Return the points made legal: in range, whole where due, weights summing to 1."""
        points = np.minimum(self._summing_to_1(np.maximum(points, self.low)), self.high)
        return np.where(self._whole, np.rint(points), points)

    def _summing_to_1(self, points: Floats) -> Floats:
        for columns in self.weight_sets:
            weights = points[..., columns]
            weights[weights.sum(axis=-1) == 0] = 1
            points[..., columns] = weights / weights.sum(axis=-1, keepdims=True)
        return points

    def arrays(self, points: Floats) -> dict[str, Any]:
        """Return each searched parameter's value at every point."""
        found: dict[str, Any] = {}
        for name, columns in self.columns.items():
            gene, numbers = self.genes[columns[0]], points[:, columns[0] : columns[-1] + 1]
            if gene.kind == "choice":
                found[name] = np.array(gene.options, object)[numbers[:, 0].astype(int)]
            elif gene.kind == "weight":
                total = numbers.sum(axis=1, keepdims=True)
                total[abs(total - 1) < 1e-12] = 1
                found[name] = self._untied(name, numbers / total)
            else:
                numbers = numbers[:, 0] if gene.name == name else self._untied(name, numbers)
                found[name] = numbers.astype(np.int64) if gene.kind == "integer" else numbers
        return found

    def _untied(self, name: str, numbers: Floats) -> Floats:
        genes = [self.genes[column] for column in self.columns[name]]
        if not genes[0].places:
            return numbers
        sizes = np.array([len(gene.places) if gene.kind == "weight" else 1 for gene in genes])
        owners = sorted((place, n) for n, gene in enumerate(genes) for place in gene.places)
        return np.asarray((numbers / sizes)[..., [owner for _, owner in owners]])

    def values(self, point: Floats) -> dict[str, Any]:
        """Return every parameter's value at a point, the fixed ones included."""
        searched = {name: each.tolist()[0] for name, each in self.arrays(point[None]).items()}
        return {**searched, **self.fixed}
