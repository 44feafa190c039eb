"""A theory's predictions as a function of its genes, and how far they lie from data."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.local.descent import stretches

STEP = 1e-6
NUMBERS_AT_ONCE = 4_000_000
LEAST_ERROR_SHARE = 0.01


@attrs.frozen(eq=False, slots=False)
class Surface:
    """``predict`` turns [model, gene] into [model, cell], alike on every call.

    Only the ``free`` genes move. In *units*, each range runs from 0 to 1. The predictions are
    trusted between the two rows of ``box``.
    """

    space: Space
    free: Bools
    predict: Callable[[Floats], Floats]
    box: Floats = attrs.field(factory=lambda: np.array([[0.0], [1.0]]))

    @cached_property
    def smooth(self) -> Ints:
        return np.flatnonzero(self.free & self.space.of_kind("real", "weight"))

    @cached_property
    def discrete(self) -> Ints:
        return np.flatnonzero(self.free & self.space.of_kind("integer", "choice"))

    @cached_property
    def _scales(self) -> tuple[Floats, Floats]:
        space = self.space
        stretch = np.where(space.of_kind("real"), stretches(space), 1e-6)
        for own in (each for each in space.columns.values() if space.of_kind("weight")[each[0]]):
            stretch[own] += space.typical[own].max() / space.typical[own] - 1
        return np.maximum(space.high - space.low, 1e-300), stretch

    def units(self, points: Floats) -> Floats:
        width, stretch = self._scales
        shares = np.clip((points - self.space.low) / width, 0, 1)
        return np.asarray(np.log1p(stretch * shares) / np.log1p(stretch))

    def numbers(self, units: Floats) -> Floats:
        """Undo :meth:`units`, leaving weights and whole numbers as they come."""
        width, stretch = self._scales
        return np.asarray(self.space.low + width * np.expm1(units * np.log1p(stretch)) / stretch)

    def points(self, units: Floats) -> Floats:
        return self.space.repair(self.numbers(units))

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
    """Σ |error|^power for each row of ``data``. With a power of 0, it is −Σ n ln p."""

    data: Floats
    power: int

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
        parts = np.array_split(
            rows, min(len(rows) * outputs.size // NUMBERS_AT_ONCE + 1, len(rows))
        )
        return np.concatenate([self(outputs[None], part).argmin(axis=1) for part in parts])

    def derivatives(self, outputs: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Return each cell's slope, and a curvature that is never negative."""
        data = self.data[rows]
        if not self.power:
            chances = np.maximum(outputs, 1e-100)
            return -data / chances, data / chances**2
        errors = outputs - data
        least = LEAST_ERROR_SHARE * abs(errors).mean(axis=1, keepdims=True) + 1e-100
        weights = self.power * np.maximum(abs(errors), least) ** (self.power - 2)
        return weights * errors, weights


LENGTHS, NOISES = (0.6, 1.2, 2.4, 5.0), np.logspace(-7, 1, 17)
CELLS_TUNED_ON = 64
FIRST_SPREAD, LEAST_SPREAD, OVERSHOOT = 0.1, 0.004, 1.6
ROUNDS_KEPT = 2
FEWEST_MODELS = 10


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
        return np.asarray(
            np.maximum(mean + kernel((features(at) - centre) / scale, length) @ weights, floor)
        )

    return attrs.evolve(surface, predict=predict, box=np.array([units.min(0), units.max(0)]))


def around(surface: Surface, points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return models that are spread somewhat more widely than these, or else about the one."""
    units = surface.units(points)
    centre = units.mean(axis=0)
    offsets = (units - centre)[rng.integers(len(units), size=(2, count))]
    drawn = centre + offsets[0] * rng.uniform(0.5, OVERSHOOT, (count, 1))
    drawn += offsets[1] * rng.normal(0, 0.4, (count, 1))
    spread = np.maximum(
        0.25 * units.std(axis=0), LEAST_SPREAD if units.std(axis=0).any() else FIRST_SPREAD
    )
    steps = 0.5 / np.maximum(surface.space.high - surface.space.low, 1)
    spread = np.maximum(spread, steps * surface.space.of_kind("integer", "choice"))
    drawn += spread * rng.normal(size=drawn.shape)
    return surface.points(np.where(surface.free, np.clip(drawn, 0, 1), units[0]))


def closing_in(
    surface: Surface,
    first: Floats,
    solve: Callable[[Surface, Floats], Floats],
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[Surface, Floats, Floats] | None:
    """Emulate a surface whose ``predict`` simulates, in rounds of so many models.

    Each round's lie about what ``solve`` found among the last one's. Return the emulated surface
    with its models and their outputs, or None if nearly all of those failed.
    """
    rounds: list[tuple[Floats, Floats]] = []
    for number in range(counts[0]):
        points = around(surface, first, counts[1], rng)
        outputs = surface.predict(points)
        whole = np.isfinite(outputs).all(axis=1)
        rounds.append((points[whole], outputs[whole]))
        points, outputs = map(np.concatenate, zip(*rounds[-ROUNDS_KEPT:], strict=True))
        if len(points) < FEWEST_MODELS:
            return None
        smooth = emulated(surface, points, outputs)
        first = solve(smooth, points) if number + 1 < counts[0] else first
    return smooth, points, outputs
