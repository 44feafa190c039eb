"""A cohort's mean in each cell, and how far that can be trusted.

Participants are summed in fixed groups, each in order, so the sums do not depend on who adds
which group. Leaving out one group at a time (the jackknife) gives the standard error of any
function of the means, such as a fitness.
"""

from functools import cached_property
from typing import Self

import attrs
import numpy as np

from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.tasks.measure import Readings

MOST_GROUPS, FEWEST_GROUPS = 100, 10
# Bounds the memory of a task with a cell for every trial.
SUMS_PER_MODEL = 2_000_000


def group_bounds(participants: int, cells: int = 1, together: int = 1) -> Ints:
    """Return where each group starts, and where the last one ends.

    People who share their luck stay ``together``, unless that would leave only one group.
    """
    together = together if participants > together else 1
    units = -(-participants // together)
    groups = min(units, MOST_GROUPS, max(SUMS_PER_MODEL // cells, FEWEST_GROUPS))
    return np.minimum(np.arange(groups + 1) * units // groups * together, participants)


@attrs.frozen(eq=False, slots=False)
class Tally:
    """Sums and counts of readings, as [model, group, cell]."""

    sums: Floats
    counts: Floats

    @classmethod
    def blank(cls, models: int, groups: int, cells: int) -> Self:
        return cls(np.zeros((models, groups, cells)), np.zeros((models, groups, cells)))

    def add(self, readings: Readings, rows: Ints, groups: Ints) -> None:
        """Add the readings of the models in ``rows``. ``groups`` holds each participant's group."""
        _add(readings.values, readings.cell, readings.counted, rows, groups, self.sums, self.counts)

    @cached_property
    def _means_and_replicates(self) -> tuple[Floats, Floats]:
        return _summarise(self.sums, self.counts)

    def means(self) -> Floats:
        """Return [model, cell]; NaN where nobody reached a cell."""
        return self._means_and_replicates[0]

    def group_means(self) -> Floats:
        """Return [model, group, cell]."""
        return self.sums / np.where(self.counts > 0, self.counts, np.nan)

    def replicates(self) -> Floats:
        """Return the means without each group in turn: [model, group, cell]."""
        return self._means_and_replicates[1]

    def variances(self) -> Floats:
        """Return the sampling variance of each mean: [model, cell]."""
        return jackknife_variance(self.replicates())


@compiled
def jackknife_variance(replicates: Floats) -> Floats:
    """Turn replicates, as [model, group, quantity], into variances, as [model, quantity]."""
    models, groups, quantities = replicates.shape
    variance, total = np.zeros((models, quantities)), np.empty(quantities)
    for model in range(models):
        total[:] = 0
        for group in range(groups):
            for index in range(quantities):
                # Measured from the first, so that equal replicates give exactly 0.
                offset = replicates[model, group, index] - replicates[model, 0, index]
                total[index] += offset
                variance[model, index] += offset * offset
        for index in range(quantities):
            variance[model, index] -= total[index] ** 2 / groups
    variance *= (groups - 1) / groups
    return np.maximum(variance, 0.0)


@compiled
def _summarise(sums: Floats, counts: Floats) -> tuple[Floats, Floats]:
    models, groups, cells = sums.shape
    replicates, total, count = np.empty(sums.shape), np.empty(cells), np.empty(cells)
    means = np.empty((models, cells))
    for model in range(models):
        total[:] = 0
        count[:] = 0
        for group in range(groups):
            for cell in range(cells):
                total[cell] += sums[model, group, cell]
                count[cell] += counts[model, group, cell]
        for cell in range(cells):
            means[model, cell] = total[cell] / count[cell]
        for group in range(groups):
            for cell in range(cells):
                rest = count[cell] - counts[model, group, cell]
                without = (total[cell] - sums[model, group, cell]) / rest
                # A cell that only this group reached keeps its mean.
                replicates[model, group, cell] = without if rest else means[model, cell]
    return means, replicates


@compiled
def _add(
    values: Floats,
    cell: Ints,
    counted: Bools,
    rows: Ints,
    groups: Ints,
    sums: Floats,
    counts: Floats,
) -> None:
    for model in range(values.shape[0]):
        for person in range(values.shape[1]):
            row, group = np.uint64(rows[model]), np.uint64(groups[person])
            for reading in range(values.shape[2]):
                if counted[model, person, reading]:
                    place = np.uint32(cell[person, reading])
                    sums[row, group, place] += values[model, person, reading]
                    counts[row, group, place] += 1
