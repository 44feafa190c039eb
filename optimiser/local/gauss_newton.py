"""Fits many data sets at once by damped Gauss-Newton steps (Marquardt, 1963)."""

from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.local.surface import Loss, Surface, in_parts

MOST_STEPS, MOST_NEIGHBOUR_ROUNDS, PATIENCE = 40, 8, 2
DAMPINGS, LENGTHS = np.array([0.03, 0.3, 10.0]), np.array([[1.0], [2.0], [1.0]])
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-3, 1e-10, 1e3
PROFILE_ROUNDS, CLOSE_ENOUGH, NARROW = 20, 0.02, 0.02
FIRST_STRIDES, MOST_GROWTH = (1e-5, 0.12), 3.0
PROFILE_TOLERANCE_SHARE = 0.005


@attrs.frozen(eq=False)
class Solutions:
    """A row for each fit. It is to the data set in ``rows``, and keeps any ``pinned`` gene."""

    points: Floats
    rows: Ints
    pinned: Ints
    outputs: Floats
    values: Floats

    @classmethod
    def at(cls, surface: Surface, loss: Loss, points: Floats, rows: Ints, pinned: Ints) -> Self:
        outputs = np.array(surface.predict(points))
        return cls(points.copy(), rows, pinned, outputs, loss(outputs, rows))

    def __getitem__(self, chosen: Ints) -> "Solutions":
        return Solutions(*(each[chosen] for each in attrs.astuple(self, recurse=False)))

    def take(self, places: Ints, better: "Solutions") -> None:
        self.points[places], self.outputs[places] = better.points, better.outputs
        self.values[places] = better.values


def _with_pins(surface: Surface, points: Floats, pinned: Ints, values: Floats) -> Floats:
    """Give [row, any, gene] each row's pinned value. The other weights of a set make room."""
    space = surface.space
    for column in set(pinned.tolist()) - {-1}:
        rows, gene = pinned == column, space.genes[column]
        own, value = points[rows], values[rows, None]
        if gene.kind == "weight":
            others = [each for each in space.columns[gene.parameter] if each != column]
            rest = own[..., others] + 1e-300
            own[..., others] = rest / rest.sum(axis=-1, keepdims=True) * (1 - value[..., None])
        own[..., column] = np.rint(value) if gene.kind == "integer" else value
        points[rows] = own
    return points


def refit(
    surface: Surface,
    loss: Loss,
    starts: Floats | None = None,
    pinned: Ints | None = None,
    *,
    tolerance: float | None = None,
    roughness: float = 1.0,
) -> Solutions:
    """Fit each data set from its start, by default the known model that suits it best.

    A lone data set is fitted from every start. A fit keeps its ``pinned`` gene, if any. It ends
    when gains fall below the tolerance: by default the loss's own, times the ``roughness``.
    """
    if starts is None:
        starts = surface.known[loss.best_among(surface.known_outputs)]
    rows = np.arange(len(starts)) % len(loss.data)
    pinned = np.full(len(starts), -1) if pinned is None else pinned
    fits = Solutions.at(surface, loss, starts, rows, pinned)
    if tolerance is None:
        tolerance = roughness * loss.tolerance(float(np.median(fits.values)))
    _descend(surface, loss, fits, tolerance)
    unsure = np.arange(len(starts))
    for _ in range(MOST_NEIGHBOUR_ROUNDS):
        neighbours = list(map(surface.neighbours, fits.points[unsure], pinned[unsure]))
        if not any(map(len, neighbours)):
            break
        owners = unsure.repeat(list(map(len, neighbours)))
        tried = Solutions.at(surface, loss, np.vstack(neighbours), rows[owners], pinned[owners])
        _descend(surface, loss, tried, tolerance)
        order = np.argsort(tried.values, kind="stable")
        best = order[np.unique(owners[order], return_index=True)[1]]
        best = best[tried.values[best] < fits.values[owners[best]] - tolerance]
        unsure = owners[best]
        fits.take(unsure, tried[best])
    return fits


def _descend(surface: Surface, loss: Loss, fits: Solutions, tolerance: float) -> None:
    damping = np.full(len(fits.rows), FIRST_DAMPING)
    idle = np.where(fits.values < np.inf, 0, PATIENCE)
    for _ in range(MOST_STEPS if len(surface.smooth) else 0):
        if not len(going := np.flatnonzero(idle < PATIENCE)):
            break
        for part in in_parts(going, len(surface.smooth) * fits.outputs.shape[1]):
            dampings = np.maximum(damping[part, None] * DAMPINGS, LEAST_DAMPING)
            tried, choice, hope = _stepped(surface, loss, fits[part], dampings)
            gains = fits.values[part] - tried.values
            fits.take(part[gains > 0], tried[np.flatnonzero(gains > 0)])
            kept = dampings[np.arange(len(part)), choice]
            damping[part] = np.where(gains > 0, kept, dampings[:, -1] * 30)
            is_stuck = (gains > 0) | (damping[part] > MOST_DAMPING)
            idle[part] = np.where(gains > tolerance, 0, idle[part] + is_stuck)
            idle[part[hope < 4 * tolerance]] = PATIENCE


def _stepped(
    surface: Surface, loss: Loss, fits: Solutions, dampings: Floats
) -> tuple[Solutions, Ints, Floats]:
    """Return the best of each fit's steps, which that is, and what its longest should gain."""
    every, smooth = np.arange(len(fits.rows)), surface.smooth

    def mend(points: Floats) -> Floats:
        return _with_pins(surface, points, fits.pinned, fits.points[every, fits.pinned])

    slopes = surface.slopes(fits.points, fits.outputs, mend)
    slopes[fits.pinned[:, None] == smooth] = 0
    first, second = loss.derivatives(fits.outputs, fits.rows)
    gradient = (slopes @ first[..., None])[..., 0]
    hessian = (slopes * second[:, None]) @ slopes.transpose(0, 2, 1)
    units = surface.units(fits.points)
    low, high = ((each - units)[:, None, smooth] for each in surface.box)
    steps = damped_steps(gradient[:, None], hessian[:, None], dampings, low, high)
    units = units[:, None].repeat(len(DAMPINGS), axis=1)
    units[..., smooth] += np.clip(steps * LENGTHS, low, high)
    points = mend(surface.points(units))
    outputs = surface.predict(points.reshape(-1, units.shape[2])).reshape(*dampings.shape, -1)
    values = loss(outputs, fits.rows)
    best = every, values.argmin(axis=1)
    hope = -(steps * gradient[:, None]).sum(axis=2).min(axis=1)
    hope = np.where(dampings[:, 0] <= FIRST_DAMPING, hope, np.inf)
    tried = Solutions(points[best], fits.rows, fits.pinned, outputs[best], values[best])
    return tried, best[1], hope


def damped_steps(
    gradient: Floats, hessian: Floats, dampings: Floats, low: Floats, high: Floats
) -> Floats:
    """Solve for the steps. A gene that would leave the box stops there, and the others adapt."""
    identity = np.eye(gradient.shape[-1])
    size = np.einsum("...ii", hessian) / len(identity) + 1e-200
    damped = hessian / size[..., None, None] + dampings[..., None, None] * identity
    wanted = np.broadcast_to(-gradient / size[..., None], damped.shape[:-1])
    held: Bools = ((low > -1e-12) & (wanted < 0)) | ((high < 1e-12) & (wanted > 0))
    steps = np.zeros(wanted.shape)
    for _ in range(3):
        system = np.where(held[..., None], identity, damped)
        free = np.linalg.solve(system, np.where(held, steps, wanted)[..., None])[..., 0]
        steps = np.clip(free, low, high)
        if (steps == free).all():
            break
        held = held | (steps != free)
    return np.nan_to_num(steps)


@attrs.frozen(eq=False)
class Profile:
    """How far each gene can go, with the others following, before the loss has risen by so much.

    Each gene has two rows, its low end and its high. ``points`` are the furthest models within.
    """

    columns: Ints
    ends: Floats
    points: Floats


def profile(
    surface: Surface,
    loss: Loss,
    best: Floats,
    least: float,
    rise: float,
    inside: Floats,
    widening: Callable[[Solutions], Floats] | None,
) -> Profile:
    """Follow each gene outwards from the furthest of some models known to be ``inside``.

    The root of the rise is close to linear in a gene, so a few secant steps find each end.
    ``widening`` gives some models each a factor, of 1 or more, by which the loss may rise further.
    """
    numbered = np.flatnonzero(surface.free & ~surface.space.of_kind("choice"))
    columns, signs = numbered.repeat(2), np.tile([-1.0, 1.0], len(numbered))
    every, rows = np.arange(len(columns)), np.zeros(len(columns), int)
    centre = surface.units(best)[columns]
    box = np.broadcast_to(surface.box, (2, len(best)))
    room = np.maximum(signs * (box[every % 2, columns] - centre), 0)

    def numbers_at(distances: Floats) -> Floats:
        units = (centre + signs * distances)[:, None] + 0 * best
        return surface.space.from_unit(units, surface.stretches)[every, columns]

    def roots(fits: Solutions) -> Floats:
        allowed = rise * widening(fits) if widening else rise
        return np.sqrt(np.clip((fits.values - least) / allowed, 0, 9))

    known, middle = np.vstack([best, inside]), surface.units(best)
    points = known[(known[:, columns] * signs).argmax(axis=0)]
    near = abs(surface.units(points)[every, columns] - centre)
    guesses, headings = _quadratic(surface, loss, best, rise, columns)
    headings *= signs[:, None]
    near_root, far, far_root = 0 * near, near + np.inf, 0 * near + 10
    found, doubted = np.full(len(columns), np.nan), np.zeros(len(columns), bool)
    for number in range(PROFILE_ROUNDS):
        if not len(going := np.flatnonzero(np.isnan(found) & (near < room - 1e-9))):
            break
        growth = np.where(near_root > 0, 1 / np.maximum(near_root, 1 / MOST_GROWTH), 1.05)
        # A profile that levels off just below the rise must still be followed to the range's end.
        growth = np.where(doubted, 1.05, growth) + 0.05 * max(number - 1, 0) ** 2
        share = np.clip((1 - near_root) / (far_root - near_root), 0.05, 0.95)
        outwards = np.maximum(near * growth, guesses * (near_root == 0))
        tried = np.minimum(np.where(far < np.inf, near + share * (far - near), outwards), room)
        units = surface.units(points)
        ahead = surface.points(np.clip(units + headings * (tried - near)[:, None], *surface.box))
        pairs = _with_pins(surface, np.stack([ahead, points], 1), columns, numbers_at(tried))[going]
        outputs = surface.predict(pairs.reshape(-1, len(best))).reshape(len(going), 2, -1)
        starts = pairs[np.arange(len(going)), loss(outputs, rows[going]).argmin(axis=1)]
        fits = refit(
            surface, loss, starts, columns[going], tolerance=PROFILE_TOLERANCE_SHARE * rise
        )
        for end, root, point in zip(going, roots(fits), fits.points, strict=True):
            since = units[end] if tried[end] > 1.05 * near[end] else middle
            moved = surface.units(point) - since
            headings[end] = moved / max(abs(moved[columns[end]]), 1e-9)
            if root < 1:
                near[end], near_root[end], points[end] = tried[end], max(root, 1e-9), point
                far_root[end] = (1 + far_root[end]) / 2
            else:
                far[end], far_root[end] = tried[end], root
            if abs(root - 1) < CLOSE_ENOUGH and tried[end] < room[end] * root:
                found[end] = tried[end] / root
            elif near[end] > (1 - NARROW) * far[end]:
                # A long stride can land in a worse valley, so a jump is tried again from close by.
                found[end] = near[end] if doubted[end] else np.nan
                far[end], doubted[end] = far[end] if doubted[end] else np.inf, True
    ends = numbers_at(np.where(np.isnan(found), near, found))
    whole = surface.space.of_kind("integer")[columns]
    return Profile(columns, np.where(whole, points[every, columns], ends), points)


def _quadratic(
    surface: Surface, loss: Loss, best: Floats, rise: float, columns: Ints
) -> tuple[Floats, Floats]:
    """Guess from the curvature how far each gene can go, and how the others follow it, in units."""
    outputs, smooth = surface.predict(best[None]), surface.smooth
    slopes = surface.slopes(best[None], outputs)[0]
    hessian = slopes * loss.derivatives(outputs, np.zeros(1, int))[1] @ slopes.T
    ridge = rise + 1e-12 * np.trace(hessian)
    units = surface.units(best)

    def moved(step: float) -> Floats:
        there = np.clip(units + step * np.eye(len(best))[smooth], 0, 1)
        return surface.units(surface.points(there))

    # Moving one weight moves the others of its set too.
    effects = (moved(1e-6) - moved(-1e-6)) / 2e-6
    covariance = effects.T @ np.linalg.solve(hessian + ridge * np.eye(len(smooth)), effects)
    variances = covariance.diagonal()[columns]
    guesses = np.where(variances > 0, np.sqrt(2 * rise * abs(variances)), FIRST_STRIDES[1])
    return np.clip(guesses, *FIRST_STRIDES), covariance[columns] / (variances[:, None] + 1e-300)
