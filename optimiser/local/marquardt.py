"""One local search by damped Gauss-Newton steps (Marquardt, 1963), with or without noise.

It reads each model's predictions, and not just its fitness, and so needs far fewer models than
CMA-ES. For each model it is sent a row, which holds the value and then the predictions.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, starmap

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.local.descent import (
    Coordinates,
    End,
    Objective,
    Running,
    Steps,
    downhill,
    together,
)
from chrest_sim.optimiser.local.gauss_newton import (
    DAMPINGS,
    LENGTHS,
    MOST_NEIGHBOUR_ROUNDS,
    damped_steps,
)
from chrest_sim.optimiser.local.surface import STEP, Loss, Surface
from chrest_sim.optimiser.problem import SmoothFitness

STARTS, STOCHASTIC_STARTS = 12, 24
FIRST_DAMPING, LEAST_DAMPING, SLIGHT_DAMPING = 1e-2, 1e-9, 1e-3
LONGEST_STEP = 0.3
"""A share of each range. A longer one tends to land on flat ground."""
SETTLED_STEP = 0.03
POLISH_BLUNTNESS, POLISH_REWEIGHTINGS = 1e-4, 20
WIDTHS = 0.14, 0.09, 0.05
"""Under noise, slopes are taken this far each way: at first, in the middle and at the end."""
SLOPE_SHARE = 2
"""They need only one in so many of the participants."""
LIKENESS = 0.5
"""A gene is smooth if its tiny step's slopes lie within this share of its wide step's."""
RETREAT, STOCHASTIC_RETREAT = 100, 10
"""How many times greater the damping becomes after a step that gains nothing."""


@attrs.frozen
class Stage:
    """It ends after ``patience`` steps in a row that gain less than a share of the tolerance."""

    least_gain: float
    patience: int
    most_steps: int


PRECISE, POLISH = Stage(0.01, 3, 40), Stage(0.0005, 3, 40)
STOCHASTIC, STOCHASTIC_POLISH = Stage(0.5, 2, 15), Stage(0.25, 3, 15)
ROUGH, AT_A_NEIGHBOUR = Stage(1, 2, 15), Stage(1, 2, 4)


@attrs.frozen(eq=False, slots=False)
class SmoothObjective(Objective):
    """A sum of smooth fitnesses, each of which is divided by its scale."""

    parts: Sequence[SmoothFitness]
    scales: Sequence[float]
    bluntness: float = 0.01
    reweightings: int = 5

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.space, self.space.high > self.space.low, np.asarray)

    @cached_property
    def _losses(self) -> list[tuple[Loss, slice]]:
        ends = np.cumsum([0, *(len(part.data) for part in self.parts)])
        losses = (Loss(part.data[None], part.power, self.bluntness) for part in self.parts)
        return list(zip(losses, starmap(slice, pairwise(ends)), strict=True))

    def _weights(self, predictions: Floats) -> list[float]:
        """Return how much the value rises with each loss, as slightly larger errors show."""
        found = []
        for part, scale, (_, cells) in zip(self.parts, self.scales, self._losses, strict=True):
            errors = (predictions[cells] - part.data) * np.array([[1], [1.001]])
            (less, more), weight = (abs(errors) ** part.power).sum(axis=1), 1.0
            if more > less:
                lower, higher = part.of(part.data + errors)
                weight = (higher - lower) / (more - less)
            found.append(weight / scale)
        return found

    def _derivatives(self, predictions: Floats, weights: Sequence[float]) -> Floats:
        """Return two rows: the value's slope in each prediction, and a curvature."""
        found, first = np.empty((2, len(predictions))), np.zeros(1, int)
        for weight, (loss, cells) in zip(weights, self._losses, strict=True):
            found[:1, cells], found[1:, cells] = loss.derivatives(predictions[None, cells], first)
            found[:, cells] *= weight
        return found

    @np.errstate(all="ignore")
    def steps(
        self, predictions: Floats, slopes: Floats, dampings: Floats, room: Floats
    ) -> tuple[Floats, float]:
        """Return a step for each damping, and about twice what the first should gain."""
        weights = self._weights(predictions)
        first, second = self._derivatives(predictions, weights)
        gradient = slopes @ first
        steps = damped_steps(gradient, (slopes * second) @ slopes.T, dampings, *room)
        # One weighting of absolute errors goes only a little of the way that the slopes allow.
        is_absolute = self.deterministic and any(part.power == 1 for part in self.parts)
        for _ in range(self.reweightings if is_absolute else 0):
            first, second = self._derivatives(predictions + steps[0] @ slopes, weights)
            hessian = (slopes * second) @ slopes.T
            there = slopes @ first - hessian @ steps[0]
            before, steps[0] = steps[0].copy(), damped_steps(there, hessian, dampings[:1], *room)[0]
            if abs(steps[0] - before).max() <= SETTLED_STEP * abs(before).max():
                break
        return np.clip(steps * LENGTHS, *room), float(-(steps @ gradient).min())


def marquardt(
    objective: SmoothObjective, seed: int, start: Floats | None = None, bar: float | None = None
) -> Steps[End]:
    """Go down from a ``start``, or else from the best of some random models.

    Under noise the cohorts grow in three stages. The last is spared if the value is above ``bar``.
    """
    (least, most), rng = objective.sizes, np.random.default_rng(seed)
    is_deterministic, is_mixed = objective.deterministic, len(objective.surface.discrete) > 0
    size = least if is_deterministic else max(least // 2, 2)
    starts = (yield from _starts(objective, rng, size)) if start is None else start[None]
    first = ROUGH if is_mixed else PRECISE if is_deterministic else STOCHASTIC
    point, value = yield from Descent(objective, size, WIDTHS[0]).down(starts, first)
    if not math.isfinite(value):
        return End(point, finished=True)
    if is_mixed:
        point = yield from _among_neighbours(objective, point, value, size)
    if is_deterministic:
        if is_mixed:
            point, _ = yield from Descent(objective, size).down(point[None], PRECISE)
        return (yield from _past_any_steps(objective, point, seed))
    for later, width in zip((math.isqrt(size * most), most), WIDTHS[1:], strict=True):
        point, value = yield from Descent(objective, later, width).down(point[None], STOCHASTIC)
        if bar is not None and value > bar:
            break
    return End(point, finished=True)


def marquardt_polish(objective: SmoothObjective, start: Floats) -> Steps[End]:
    """Go on from a theory's best model, to a finer tolerance."""
    size, stage = objective.sizes[1], STOCHASTIC_POLISH
    if objective.deterministic:
        size, stage = objective.sizes[0], POLISH
        objective = attrs.evolve(
            objective, bluntness=POLISH_BLUNTNESS, reweightings=POLISH_REWEIGHTINGS
        )
    point, _ = yield from Descent(objective, size, WIDTHS[-1]).down(start[None], stage)
    return End(point, finished=True)


def _past_any_steps(objective: SmoothObjective, point: Floats, seed: int) -> Steps[End]:
    """Hand over to CMA-ES if a number matters, and yet has no slope, as a threshold has none."""
    surface, size = objective.surface, objective.sizes[0]
    units, axes = surface.units(point), np.eye(len(point))[surface.smooth]
    inwards = np.where(units > 0.5, -1, 1)
    moved = [units + by * inwards * axes for by in (STEP, WIDTHS[0], 3 * WIDTHS[0])]
    found = yield surface.points(np.vstack([units, *moved])), size
    changes = ~np.isclose(found[1:, 1:], found[0, 1:], rtol=1e-14, atol=0).all(axis=1)
    nearby, *further = np.split(changes, len(moved))
    if not (~nearby & np.any(further, axis=0)).any():
        return End(point, finished=True)
    coordinates, schedule = Coordinates(objective.space), objective.schedule(0)
    search = Running(
        downhill(objective, coordinates, point, found[0, 0], WIDTHS[0], seed, schedule)
    )
    while not search.is_over:
        search.tell((yield search.points, search.size)[:, 0])
    return search.result


def _starts(objective: SmoothObjective, rng: np.random.Generator, size: int) -> Steps[Floats]:
    """Return random models or, of too many to hold their predictions at once, the best."""
    space = objective.space
    # Times add up, so few even draws of several are as quick as people are.
    times = space.linear & (space.low >= 0)
    count = STARTS * max(int(times.sum()), 1) ** 2 if objective.deterministic else STOCHASTIC_STARTS
    points = space.sample(count, rng)
    points[::2] = objective.surface.points(rng.random(points[::2].shape) ** np.where(times, 3, 1))
    if count <= STOCHASTIC_STARTS:
        return points
    values: list[float] = []
    for part in np.array_split(points, count // STARTS):
        values += (yield part, size)[:, 0].tolist()
    return points[[int(np.argmin(values))]]


def _among_neighbours(
    objective: SmoothObjective, point: Floats, value: float, size: int
) -> Steps[Floats]:
    """Change one choice or whole number at a time, and let the other numbers make up for it."""
    surface = objective.surface
    tried = {tuple(point[surface.discrete])}
    for _ in range(MOST_NEIGHBOUR_ROUNDS):
        starts = [p for p in surface.neighbours(point) if tuple(p[surface.discrete]) not in tried]
        if not starts:
            break
        tried |= {tuple(each[surface.discrete]) for each in starts}
        descents = [
            Descent(objective, size, WIDTHS[0]).down(p[None], AT_A_NEIGHBOUR) for p in starts
        ]
        ends = yield from together(descents)
        points, values = map(np.array, zip((point, value), *ends, strict=True))
        if not objective.deterministic:
            values = (yield points, 2 * size)[:, 0]
        if values.argmin() == 0:
            break
        point, value = points[values.argmin()], values.min()
    return point


class Descent:
    """Moves the real numbers on cohorts of one size."""

    def __init__(self, objective: SmoothObjective, size: int, width: float = 0) -> None:
        self._objective, self._surface = objective, objective.surface
        self._size, self._width = size, width
        self._is_rough: Bools | None = None

    def down(self, starts: Floats, stage: Stage) -> Steps[tuple[Floats, float]]:
        """Return where steps from the best of these models end, and the value there."""
        objective, surface, is_deterministic = (
            self._objective,
            self._surface,
            self._objective.deterministic,
        )
        found = yield starts, self._size
        point, here = starts[found[:, 0].argmin()], found[found[:, 0].argmin()]
        genes, slopes, damping, idle = surface.smooth, None, FIRST_DAMPING, 0
        for _ in range(stage.most_steps if len(genes) and math.isfinite(here[0]) else 0):
            units = surface.units(point)
            if slopes is None or not is_deterministic:
                # A gene that has had no effect is tried again only when the others stop gaining.
                genes = surface.smooth if idle else genes
                is_whole = len(genes) == len(surface.smooth)
                slopes = yield from self._slopes(units, here[1:], genes, doubtful=idle > 0)
                genes, slopes = genes[slopes.any(axis=1)], slopes[slopes.any(axis=1)]
            if not len(genes):
                break
            least_gain = stage.least_gain * objective.tolerance(here[0])
            dampings = np.maximum(damping * DAMPINGS, LEAST_DAMPING)
            room = np.clip([-units[genes], 1 - units[genes]], -LONGEST_STEP, LONGEST_STEP)
            steps, hope = objective.steps(here[1:], slopes, dampings, room)
            if (
                is_deterministic
                and is_whole
                and hope < least_gain
                and dampings[0] <= SLIGHT_DAMPING
            ):
                break
            points = surface.points(units + steps @ np.eye(len(units))[genes])
            # Under noise, the steps compete with the present model on new participants.
            found = yield (points if is_deterministic else np.vstack([points, point])), self._size
            best, here = found[: len(points), 0].argmin(), here if is_deterministic else found[-1]
            gain = here[0] - found[best, 0] if math.isfinite(found[best, 0]) else -math.inf
            if gain > 0:
                point, here, damping, slopes = points[best], found[best], dampings[best], None
            else:
                damping *= RETREAT if is_deterministic else STOCHASTIC_RETREAT
            idle = 0 if gain > least_gain else idle + 1
            if idle == stage.patience or not math.isfinite(here[0]):
                break
        return point, float(here[0])

    def _slopes(
        self, units: Floats, predictions: Floats, genes: Ints, *, doubtful: bool
    ) -> Steps[Floats]:
        """Return [gene, prediction].

        A tiny step gives an exact slope, unless the gene decides draws or has chaotic effects. Such
        a gene is known by a wide step's giving quite another, and takes wide ones from then on.
        """
        is_deterministic, is_first = self._objective.deterministic, self._is_rough is None
        if self._is_rough is None:
            self._is_rough = np.zeros(len(units), bool)
        is_wide = (self._is_rough[genes] | is_first | doubtful) & (not is_deterministic)
        is_tiny = ~is_wide | is_first
        axes = np.eye(len(units))[genes]
        tiny = np.where(units[genes] > 0.5, -STEP, STEP)[is_tiny, None]
        up, down = (np.clip(units + by * axes[is_wide], 0, 1) for by in (self._width, -self._width))
        centre = units[None][: int(is_tiny.any() and not is_deterministic)]
        asked = np.vstack([up, down, units + tiny * axes[is_tiny], centre])
        size = self._size if is_deterministic else max(self._size // SLOPE_SHARE, 2)
        found = (yield self._surface.points(asked), size)[:, 1:]
        above, below, beside, middle = np.split(found, np.cumsum([len(up), len(up), len(tiny)]))
        fine, wide = np.zeros((2, len(genes), len(predictions)))
        with np.errstate(all="ignore"):
            fine[is_tiny] = (beside - (middle if len(middle) else predictions)) / tiny
            wide[is_wide] = (above - below) / (up - down).sum(axis=1, keepdims=True)
            if is_first and not is_deterministic:
                apart, length = (np.linalg.norm(each, axis=1) for each in (fine - wide, wide))
                self._is_rough[genes] = is_wide = ~(apart <= LIKENESS * length)
        return np.nan_to_num(np.where(is_wide[:, None], wide, fine), posinf=0, neginf=0)
