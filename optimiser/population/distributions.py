"""The distributions of a population, and those from which people's coordinates are drawn."""

import math

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats

DEGREES = 7  # Of freedom, of Student's t.


@attrs.frozen(eq=False)
class Normal:
    """Independent normal coordinates."""

    mean: Floats
    sd: Floats

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self.mean + self.sd * rng.standard_normal((count, len(self.mean)))

    def log_density(self, draws: Floats) -> Floats:
        squares = (draws - self.mean) ** 2 @ self.sd**-2
        return np.asarray(-squares / 2 - np.log(self.sd * math.sqrt(2 * math.pi)).sum())


@attrs.frozen(eq=False)
class Mixture:
    """Student's t distributions, each with a centre, a Cholesky factor, its inverse and a share."""

    centres: Floats
    roots: Floats
    inverses: Floats
    shares: Floats

    @classmethod
    def empty(cls, size: int) -> "Mixture":
        roots = np.empty((0, size, size))
        return cls(np.empty((0, size)), roots, roots, np.empty(0))

    @classmethod
    def around(cls, centre: Floats, covariance: Floats) -> "Mixture":
        root = np.asarray(np.linalg.cholesky(covariance), float)
        return cls(centre[None], root[None], np.linalg.inv(root)[None], np.ones(1))

    @classmethod
    def of(cls, population: Normal) -> "Mixture":
        """Its tails are longer than the population's, so it bounds the weight of any draw."""
        return cls.around(population.mean, np.diag(population.sd**2))

    def scaled(self, times: float) -> "Mixture":
        return attrs.evolve(self, shares=times * self.shares)

    def plus(self, other: "Mixture", times: float) -> "Mixture":
        return Mixture(
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.roots, other.roots]),
            np.concatenate([self.inverses, other.inverses]),
            np.concatenate([self.shares, times * other.shares]),
        )

    def only(self, kept: Bools, shares: Floats) -> "Mixture":
        return Mixture(self.centres[kept], self.roots[kept], self.inverses[kept], shares)

    def draw(self, pairs: int, rng: np.random.Generator) -> Floats:
        """The two draws of a pair mirror each other, which cancels much of their noise."""
        chosen = self.shares.cumsum()[:-1].searchsorted(rng.random(pairs))
        normal = rng.standard_normal((pairs, self.centres.shape[1], 1))
        tails = np.sqrt(DEGREES / rng.chisquare(DEGREES, (pairs, 1)))
        centres, steps = self.centres[chosen], tails * (self.roots[chosen] @ normal)[..., 0]
        return np.stack([centres + steps, centres - steps], axis=1).reshape(2 * pairs, -1)

    def densities(self, draws: Floats) -> Floats:
        """Return [distribution, draw], without the shares."""
        size = self.centres.shape[1]
        units = self.inverses @ draws.T
        units -= self.inverses @ self.centres[..., None]
        log_heights = (
            math.lgamma((DEGREES + size) / 2)
            - math.lgamma(DEGREES / 2)
            - size / 2 * math.log(DEGREES * math.pi)
            + np.log(self.inverses.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
        )
        squares = np.einsum("kcd,kcd->kd", units, units)
        logs = log_heights - (DEGREES + size) / 2 * np.log(1 + squares / DEGREES)
        return np.asarray(np.exp(logs))

    def density(self, draws: Floats) -> Floats:
        return np.asarray(self.shares @ self.densities(draws))
