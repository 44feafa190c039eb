"""Finds the ends of ranges on which a best model presses, by trying it beyond them."""

import math
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from chrest_sim.core.space import Gene, Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.attempt import Scaling
from chrest_sim.optimiser.descent import Steps, Terrain

Limits = Sequence[tuple[float, float]]

OUTER_SHARE = 0.1
SMALL_STEPS = (0.002, 0.05)
"""Parts of a doubling. Where the best lies down a narrow valley, only a small step gains."""
LEAST_GAIN = 0.1
"""A share of the allowance, for each doubling."""
MOST_DOUBLINGS = {"real": 40, "integer": 1}


@attrs.frozen
class Pressure:
    """The ``side`` of a gene's range, 0 or 1, and an end there that would leave room."""

    column: int
    side: int
    room: float


def pressures(
    terrain: Terrain, limits: Limits, point: Floats, noise: float = 0.0
) -> Steps[list[Pressure]]:
    """Move each gene that lies near an end outwards, with the others held, while that gains."""
    found = []
    for column, side in _near_ends(terrain.space, limits, point):
        gene = terrain.space.genes[column]

        def moved(doublings: Iterable[float], column: int = column, side: int = side) -> Floats:
            ends = [
                _beyond(terrain.space.genes[column], limits[column], side, n) for n in doublings
            ]
            return np.where(np.arange(len(point)) == column, np.array(ends)[:, None], point)

        steps = [*(SMALL_STEPS if terrain.exact and gene.kind == "real" else ()), 1.0]
        base, *values = (yield np.vstack([point, moved(steps)]), terrain.sizes[1]).tolist()
        if not math.isfinite(base):
            return []
        before = base
        while values[-1] < before - 1e-12 * abs(base) and steps[-1] < MOST_DOUBLINGS[gene.kind]:
            before = values[-1]
            steps.append(steps[-1] + 1)
            values += (yield moved(steps[-1:]), terrain.sizes[1]).tolist()
        least = terrain.allowance(base) * (LEAST_GAIN if terrain.exact else 1) + noise
        gains = base - np.array(values)
        if (gains > least * np.minimum(steps, 1)).any():
            enough = steps[np.argmax(gains >= gains.max() - least)]
            spare = (gene.kind == "real") * (4 if side == 0 < gene.low else 1)
            room = _beyond(gene, limits[column], side, math.ceil(enough) + spare)
            found.append(Pressure(column, side, room))
    return found


def _near_ends(space: Space, limits: Limits, point: Floats) -> list[tuple[int, int]]:
    scaling = Scaling(space)
    shares = (point - space.low) / np.maximum(space.high - space.low, 1e-300)
    shares[scaling.moving] = scaling.units(point)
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
    """Return limits that stop at the ends which are kept."""
    return [
        (low if gene.widens[0] else gene.low, high if gene.widens[1] else gene.high)
        for gene, (low, high) in zip(space.genes, limits, strict=True)
    ]


def widened(space: Space, found: Iterable[Pressure]) -> Space:
    """Return the space with room at each of these ends that may move."""
    genes = list(space.genes)
    for each in found:
        gene = genes[each.column]
        if gene.widens[each.side]:
            genes[each.column] = gene.reaching(min(gene.low, each.room), max(gene.high, each.room))
    return attrs.evolve(space, genes=tuple(genes))
