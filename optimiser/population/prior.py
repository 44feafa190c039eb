"""The weak prior of a population's means and SDs.

Gradients and information are with respect to the means, in units of their SDs, and then the
logarithms of the SDs.
"""

import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.scales import Scales

SD_OF_MEANS = 2.0
VARIANCE = 0.05
"""The prior of each variance is a scaled inverse χ² that is worth one person with this one."""


def log_density(population: Normal, scales: Scales, unit: Floats) -> tuple[float, Floats]:
    """Return it but for a constant, and its gradient with the means in this ``unit``.

    A mean between two bounds has a flat prior, or a lapse of 0 would be drawn towards one half.
    """
    mean, ratio = np.where(scales.is_bounded, 0, population.mean), VARIANCE / population.sd**2
    value = -mean @ mean / (2 * SD_OF_MEANS**2) - (np.log(population.sd) + ratio / 2).sum()
    return float(value), np.append(-mean * unit / SD_OF_MEANS**2, ratio - 1)


def information(population: Normal) -> Floats:
    """A flat prior counts as the normal one, as its bounds confine a mean at least as much."""
    variance = population.sd**2
    return np.diag(np.append(variance / SD_OF_MEANS**2, 2 * VARIANCE / variance))
