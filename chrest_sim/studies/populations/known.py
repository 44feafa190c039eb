"""Known populations, from which plans and recoveries draw the people whom they simulate."""

import attrs
import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.scales import Scales

ASSUMED_SD = 0.5
"""Of each coordinate, where no data say how people differ. It is an eighth of a search range."""


@attrs.frozen(eq=False)
class KnownPopulation:
    scales: Scales
    normal: Normal

    @classmethod
    def about(cls, scales: Scales, points: Floats) -> "KnownPopulation":
        """Return people who differ by the assumed amount, about the middle of some models."""
        mean = np.mean([scales.coordinates_of(point) for point in points], axis=0)
        return cls(scales, Normal(mean, np.full(scales.size, ASSUMED_SD)))

    @property
    def centre(self) -> Floats:
        return np.asarray(self.scales.points(self.normal.mean[None])[0])

    def coordinates(self, people: int, rng: np.random.Generator) -> Floats:
        return self.normal.mean + self.normal.sd * rng.standard_normal((people, self.scales.size))
