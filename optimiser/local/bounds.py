"""Finds the bounds that limit a fit, by trying its model beyond them, and widens ranges."""

import math
from collections.abc import Iterable

import attrs
import numpy as np

from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local.descent import Coordinates, Objective, Steps, downhill
from chrest_sim.optimiser.problem import Limits

OUTER_SHARE = 0.1  # A model within this share of a range's end is tried beyond it.
SMALL_STEPS = (0.002, 0.05)
"""Parts of a doubling. Where the best lies down a narrow valley, only a small step gains."""
LEAST_GAIN = 0.1
"""A share of the tolerance, for each doubling."""
VALLEY_SPREAD = 0.02
PLATEAU_STEPS = tuple(quarter / 4 for quarter in range(1, 57))
MOST_DOUBLINGS = {"real": 40, "integer": 1}


@attrs.frozen
class LimitingBound:
    """The ``side`` of a gene's range, 0 or 1, and an end there that would leave room."""

    column: int
    side: int
    room: float


def limiting_bounds(
    objective: Objective,
    limits: Limits,
    point: Floats,
    noise: float = 0.0,
    *,
    thorough: bool = True,
) -> Steps[list[LimitingBound]]:
    """Move each gene beyond the ends of its range, with the others held, and see what gains.

    If nothing does, a ``thorough`` test lets the others follow.
    """
    found, near, steep = [], _near_ends(objective.space, limits, point), []
    for column, gene in enumerate(objective.space.genes):
        for side, end in enumerate((gene.low, gene.high)):
            probe = _Probe(objective, point, column, side, limits[column], noise)
            room = (yield from probe.while_it_gains()) if (column, side) in near else None
            is_wall = gene.kind == "real" and not gene.widens[side] and end != limits[column][side]
            if room is None and is_wall:
                room = yield from probe.across_a_plateau()
            if room is not None:
                found.append(LimitingBound(column, side, room))
            if thorough and (column, side) in near and (yield from probe.matters()):
                steep.append(LimitingBound(column, side, _beyond(gene, limits[column], side, 2)))
    if found or not steep:
        return found
    return (yield from _along_a_valley(objective, point, steep, noise))


def _along_a_valley(
    objective: Objective, point: Floats, ends: list[LimitingBound], noise: float
) -> Steps[list[LimitingBound]]:
    """Search on from the best model with more room. Return the ends that it gains by passing."""
    space, coordinates = objective.space, Coordinates(_with_room(objective.space, ends))
    schedule = objective.schedule(0)
    end = yield from downhill(objective, coordinates, point, math.inf, VALLEY_SPREAD, 0, schedule)
    base, there = (yield np.array([point, end.point]), objective.sizes[1]).tolist()
    passed = end.point < space.low, end.point > space.high
    gains = base - there > _least_gain(objective, base, noise)
    return [each for each in ends if gains and passed[each.side][each.column]]


def _least_gain(objective: Objective, base: float, noise: float) -> float:
    return objective.tolerance(base) * (LEAST_GAIN if objective.deterministic else 1) + noise


@attrs.frozen(eq=False)
class _Probe:
    """One end of one range. A search returns an end with room, or None if nothing gains."""

    objective: Objective
    point: Floats
    column: int
    side: int
    legal: tuple[float, float]
    noise: float

    @property
    def _gene(self) -> Gene:
        return self.objective.space.genes[self.column]

    def _at(self, doublings: Iterable[float]) -> Floats:
        ends = np.array([_beyond(self._gene, self.legal, self.side, n) for n in doublings])
        return np.where(np.arange(len(self.point)) == self.column, ends[:, None], self.point)

    def _beside_the_best(self, doublings: Iterable[float]) -> tuple[Floats, int]:
        return np.vstack([self.point, self._at(doublings)]), self.objective.sizes[1]

    def matters(self) -> Steps[bool]:
        """Whether this is a real number that changes the fit at all."""
        if self._gene.kind != "real":
            return False
        base, there = (yield self._beside_the_best([1])).tolist()
        return bool(abs(there - base) > _least_gain(self.objective, base, self.noise))

    def while_it_gains(self) -> Steps[float | None]:
        gene, is_real = self._gene, self._gene.kind == "real"
        steps = [*(SMALL_STEPS if self.objective.deterministic and is_real else ()), 1.0]
        base, *values = (yield self._beside_the_best(steps)).tolist()
        if not math.isfinite(base):
            return None
        before = base
        while values[-1] < before - 1e-12 * abs(base) and steps[-1] < MOST_DOUBLINGS[gene.kind]:
            before = values[-1]
            steps.append(steps[-1] + 1)
            values += (yield self._at(steps[-1:]), self.objective.sizes[1]).tolist()
        gains, least = base - np.array(values), _least_gain(self.objective, base, self.noise)
        if not (gains > least * np.minimum(steps, 1)).any():
            return None
        enough = steps[np.argmax(gains >= gains.max() - least)]
        spare = 4 if self.side == 0 and gene.low > 0 else 1
        return _beyond(gene, self.legal, self.side, math.ceil(enough) + (spare if is_real else 0))

    def across_a_plateau(self) -> Steps[float | None]:
        """A range that is far off can be flat, so that nothing draws the best model to its end."""
        base, at_end = (yield self._beside_the_best([0])).tolist()
        if not at_end - base <= self.objective.tolerance(base) + self.noise:
            return None
        best = PLATEAU_STEPS[(yield self._at(PLATEAU_STEPS), self.objective.sizes[0]).argmin()]
        base, there = (yield self._beside_the_best([best])).tolist()
        gains = base - there > _least_gain(self.objective, base, self.noise)
        return _beyond(self._gene, self.legal, self.side, best) if gains else None


def _near_ends(space: Space, limits: Limits, point: Floats) -> list[tuple[int, int]]:
    coordinates = Coordinates(space)
    shares = (point - space.low) / space.width
    shares[coordinates.moving] = coordinates.units(point)
    return [
        (column, side)
        for column, (gene, legal) in enumerate(zip(space.genes, limits, strict=True))
        for side, end in enumerate((gene.low, gene.high))
        if gene.kind in MOST_DOUBLINGS and end != legal[side]
        if abs(shares[column] - side) <= OUTER_SHARE
    ]


def _beyond(gene: Gene, legal: tuple[float, float], side: int, doublings: float) -> float:
    """A range doubles in width. An end that faces 0 halves, unless the other sign is stated."""
    end, outwards = (gene.low, gene.high)[side], 2 * side - 1
    faces_zero = end * outwards < 0 and not 0 < legal[side] * outwards < math.inf
    if faces_zero and gene.kind == "real":
        value = end / 2**doublings
    else:
        value = end + outwards * (gene.high - gene.low) * (2**doublings - 1)
    return min(max(value, legal[0]), legal[1])


def movable(space: Space, limits: Limits) -> Limits:
    """Return limits that stop at the ends which the study keeps."""
    return [
        (low if gene.widens[0] else gene.low, high if gene.widens[1] else gene.high)
        for gene, (low, high) in zip(space.genes, limits, strict=True)
    ]


def widened(space: Space, found: Iterable[LimitingBound]) -> Space:
    """Return the space with room at each of these ends that may move."""
    return _with_room(space, (each for each in found if space.genes[each.column].widens[each.side]))


def _with_room(space: Space, ends: Iterable[LimitingBound]) -> Space:
    genes = list(space.genes)
    for each in ends:
        gene = genes[each.column]
        genes[each.column] = gene.reaching(min(gene.low, each.room), max(gene.high, each.room))
    return attrs.evolve(space, genes=tuple(genes))


def stretched(space: Space, limits: Limits, doublings: int) -> Space:
    """Return the space with every real range doubled so often, at each end that may move."""
    limits = movable(space, limits)
    ends = [
        LimitingBound(column, side, _beyond(gene, limits[column], side, doublings))
        for column, gene in enumerate(space.genes)
        for side in (0, 1)
        if gene.kind == "real" and gene.high > gene.low
    ]
    return _with_room(space, ends)
