"""A theory's predictions as a smooth function of its genes, and how far they lie from data.

A stochastic theory's predictions are emulated, by a regression through simulated models.
"""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats, Ints

STEP = 1e-6  # The share of a range over which a slope is taken.
NUMBERS_AT_ONCE = 4_000_000
LENGTHS, NOISES = (0.6, 1.2, 2.4, 5.0), np.logspace(-7, 1, 17)  # Kernel widths and ridges to try.
CELLS_TUNED_ON = 64
FIRST_SPREAD, LEAST_SPREAD, OVERSHOOT = 0.1, 0.004, 1.6
ROUNDS_KEPT, FEWEST_MODELS = 2, 10


def in_parts(rows: Ints, numbers_each: int) -> list[Ints]:
    """Split rows so that a part's numbers fit in memory."""
    return np.array_split(rows, min(len(rows) * numbers_each // NUMBERS_AT_ONCE + 1, len(rows)))


@attrs.frozen(eq=False, slots=False)
class Surface:
    """``predict`` turns [model, gene] into [model, cell], alike on every call.

    Only the ``free`` genes move. In *units*, each range runs from 0 to 1. The predictions are
    trusted between the two rows of ``box``. A fit begins from the best of the ``known`` models.
    """

    space: Space
    free: Bools
    predict: Callable[[Floats], Floats]
    box: Floats = attrs.field(factory=lambda: np.array([[0.0], [1.0]]))
    known: Floats = attrs.field(factory=lambda: np.zeros((0, 0)))

    @cached_property
    def known_outputs(self) -> Floats:
        return self.predict(self.known)

    def knowing(self, points: Floats) -> "Surface":
        return attrs.evolve(self, known=np.vstack([self.known, points]))

    @cached_property
    def smooth(self) -> Ints:
        return np.flatnonzero(self.free & self.space.of_kind("real", "weight"))

    @cached_property
    def discrete(self) -> Ints:
        return np.flatnonzero(self.free & self.space.of_kind("integer", "choice"))

    @cached_property
    def stretches(self) -> Floats:
        space = self.space
        stretches = np.where(space.of_kind("real"), space.stretches(), 0)
        for own in space.weight_sets:
            stretches[own] = space.typical[own].max() / space.typical[own] - 1
        return stretches

    def units(self, points: Floats) -> Floats:
        return self.space.to_unit(points, self.stretches)

    def points(self, units: Floats) -> Floats:
        return self.space.repair(self.space.from_unit(units, self.stretches))

    def neighbours(self, point: Floats, pinned: int = -1) -> Floats:
        """Return the points with another option, or with a whole number one step away."""
        found = []
        for column in (each for each in self.discrete if each != pinned):
            gene, now = self.space.genes[column], point[column]
            step = max(abs(now) // 10, 1)
            others = range(len(gene.options)) if gene.options else (now - step, now + step)
            for value in (each for each in others if gene.low <= each <= gene.high and each != now):
                found.append(np.where(np.arange(len(point)) == column, value, point))
        return np.reshape(found, (len(found), len(point)))

    def slopes(
        self, points: Floats, outputs: Floats, mend: Callable[[Floats], Floats] = lambda p: p
    ) -> Floats:
        """Return [model, smooth gene, cell]. ``mend`` may change [model, gene moved, gene]."""
        if not len(self.smooth):
            return np.zeros((len(points), 0, outputs.shape[1]))
        units = self.units(points)
        steps = np.where(units[:, self.smooth] > 0.5, -STEP, STEP)[..., None]
        moved = mend(self.points(units[:, None] + steps * np.eye(units.shape[1])[self.smooth]))
        there = self.predict(moved.reshape(-1, units.shape[1])).reshape(*moved.shape[:2], -1)
        return np.nan_to_num((there - outputs[:, None]) / steps, posinf=0, neginf=0)

    def inner_slopes(self, points: Floats, outputs: Floats) -> Floats:
        """Return the slopes, but 0 for a gene at an end of its range, which cannot follow data."""
        units = self.units(points)[:, self.smooth, None]
        return np.asarray(self.slopes(points, outputs) * ((units > 0) & (units < 1)))


@attrs.frozen(eq=False)
class Loss:
    """Σ |error|^power for each row of ``data``. With a power of 0, it is −Σ n ln p.

    An absolute error has a corner at 0, which its derivatives round off within a ``bluntness``: a
    share of the mean error.
    """

    data: Floats
    power: int
    bluntness: float = 0.01

    def __call__(self, outputs: Floats, rows: Ints) -> Floats:
        """Take [row, any, cell] or [row, cell]. A model that failed has an infinite loss."""
        data = self.data[rows].reshape(len(rows), *[1] * (outputs.ndim - 2), -1)
        with np.errstate(all="ignore"):
            if self.power:
                found = (abs(outputs - data) ** self.power).sum(axis=-1)
            else:
                found = -(data * np.log(np.where(data > 0, outputs, 1))).sum(axis=-1)
        return np.where(np.isfinite(found), found, np.inf)

    def tolerance(self, value: float) -> float:
        """Return a hundredth of a difference that would matter, beside this loss."""
        if not self.power:
            return 0.01
        return 1e-4 * value + 1e-13 * float((abs(self.data[0]) ** self.power).sum())

    def best_among(self, outputs: Floats) -> Ints:
        """Return, for each data set, which of these models fits it best."""
        rows = np.arange(len(self.data))
        parts = in_parts(rows, outputs.size)
        return np.concatenate([self(outputs[None], part).argmin(axis=1) for part in parts])

    def derivatives(self, outputs: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Return each cell's slope, and a curvature that is never negative."""
        data = self.data[rows]
        if not self.power:
            chances = np.maximum(outputs, 1e-100)
            return -data / chances, data / chances**2
        errors = outputs - data
        least = self.bluntness * abs(errors).mean(axis=1, keepdims=True) + 1e-100
        weights = self.power * np.maximum(abs(errors), least) ** (self.power - 2)
        return weights * errors, weights


def emulated(surface: Surface, points: Floats, outputs: Floats) -> Surface:
    """Return the surface with kernel ridge regression on these models in place of its predictions.

    The kernel is Gaussian plus linear, with the width and ridge that best predict each model from
    the others. All cells share them, so probabilities that sum to 1 still do.
    """
    space, units = surface.space, surface.units(points)
    choices = surface.free & space.of_kind("choice")

    def features(at: Floats) -> Floats:
        options = [at[:, [n]] == np.arange(space.high[n] + 1) for n in np.flatnonzero(choices)]
        return np.hstack([surface.units(at)[:, surface.free & ~choices], *options])

    known = features(points)
    centre, scale = known.mean(axis=0), (known.std(axis=0) + 1e-9) * known.shape[1] ** 0.5
    known, mean = (known - centre) / scale, outputs.mean(axis=0)

    def kernel(at: Floats, length: float) -> Floats:
        products = at @ known.T
        squares = (at**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * products
        return np.asarray(np.exp(-squares / (2 * length**2)) + products / length**2)

    some, tuned = (outputs - mean)[:, :: len(mean) // CELLS_TUNED_ON + 1], []
    for length in LENGTHS:
        sizes, axes = np.linalg.eigh(kernel(known, length))
        for noise in NOISES:
            shrunk = axes / (np.maximum(sizes, 0) + noise)
            misses = shrunk @ (axes.T @ some) / (shrunk * axes).sum(axis=1, keepdims=True)
            tuned.append(((misses**2).sum(), length, noise))
    _, length, noise = min(tuned)
    weights = np.linalg.solve(kernel(known, length) + noise * np.eye(len(known)), outputs - mean)
    # A probability must stay above 0, whatever the regression makes of it.
    floor = np.where(outputs.min(axis=0) >= 0, np.maximum(outputs.min(axis=0) / 2, 1e-12), -np.inf)

    def predict(at: Floats) -> Floats:
        regressed = mean + kernel((features(at) - centre) / scale, length) @ weights
        return np.asarray(np.maximum(regressed, floor))

    box = np.array([units.min(axis=0), units.max(axis=0)])
    return attrs.evolve(surface, predict=predict, box=box, known=points)


def _around(surface: Surface, points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return models that are spread somewhat more widely than these, or else about the one."""
    units = surface.units(points)
    centre = units.mean(axis=0)
    offsets = (units - centre)[rng.integers(len(units), size=(2, count))]
    drawn = centre + offsets[0] * rng.uniform(0.5, OVERSHOOT, (count, 1))
    drawn += offsets[1] * rng.normal(0, 0.4, (count, 1))
    sd = units.std(axis=0)
    spread = np.maximum(0.25 * sd, LEAST_SPREAD if sd.any() else FIRST_SPREAD)
    steps = 0.5 / np.maximum(surface.space.high - surface.space.low, 1)
    spread = np.maximum(spread, steps * surface.space.of_kind("integer", "choice"))
    drawn += spread * rng.normal(size=drawn.shape)
    return surface.points(np.where(surface.free, np.clip(drawn, 0, 1), units[0]))


def emulated_in_rounds(
    surface: Surface,
    solve: Callable[[Surface], Floats],
    rounds: int,
    models: int,
    rng: np.random.Generator,
) -> tuple[Surface, Floats] | None:
    """Emulate a surface whose ``predict`` simulates, in rounds of so many models.

    The first round's lie about the known models, and each next one's about what ``solve`` found.
    Return the emulated surface and its known models' simulated outputs, or None if nearly all fail.
    """
    wanted, simulated = surface.known, []
    for number in range(1, rounds + 1):
        points = _around(surface, wanted, models, rng)
        outputs = surface.predict(points)
        whole = np.isfinite(outputs).all(axis=1)
        simulated.append((points[whole], outputs[whole]))
        points, outputs = map(np.concatenate, zip(*simulated[-ROUNDS_KEPT:], strict=True))
        if len(points) < FEWEST_MODELS:
            return None
        smooth = emulated(surface, points, outputs)
        if number < rounds:
            wanted = solve(smooth)
    return smooth, outputs
