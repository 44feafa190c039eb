"""95% intervals of a best model's parameters: by profile likelihood, or by refitting resamples."""

from functools import partial

import attrs
import numpy as np

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local.bounds import Limits
from chrest_sim.optimiser.local.gauss_newton import Profile, minimise, profile
from chrest_sim.optimiser.local.surface import Loss, Surface, closing_in, emulated
from chrest_sim.studies.inference.refitting import MOST_CELLS, Bundles, roomy, surface_of
from chrest_sim.studies.results.results import Fit, Interval, Limit
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import CONFIDENCE, Sample

NORMAL_QUANTILE = 1.959964
RESAMPLES, RESAMPLES_TO_CLOSE_IN = 400, 40
DOUBLINGS = {True: 4, False: 1}
"""How far an interval may pass a range, by whether the theory is exact."""
ROUNDS, MODELS_PER_ROUND = (3, 2, 2), 100
"""Each further set of rounds is spent only if an interval needs more room."""
KNOWN_MODELS, ANCHORS, HALVES = 100, 30, 8
FLAT_SHARE = 0.1
"""Resamples cannot show that a fit is flat. It is, if it rises by this share of a refit's gain."""
AT_AN_END = 1e-3


@attrs.frozen(eq=False)
class Surroundings:
    """What lies around a best model.

    ``slopes`` are those of its predictions, as [gene, cell], for the genes that are not at a
    bound. ``gain`` is how much better a model near it fits, as a share of what is allowed.
    """

    intervals: dict[str, Interval]
    slopes: Floats
    gain: float


def surroundings(
    scorer: Scorer, theory: str, index: int, free: tuple[str, ...], models: Floats, fit: Fit
) -> Surroundings | None:
    """``models`` holds the best one, and then others that the search found, in order of merit."""
    task, exact = scorer.study.tasks[index], theory in scorer.problem.exact
    sample, power, best = task.sample, task.fitness.power, models[:1]
    assert sample is not None and power is not None
    rng = np.random.default_rng([2, scorer.laboratory.seed])
    size = max(scorer.study.algorithm.participants, _worth(scorer, theory, sample, index))
    space, data = roomy(scorer, theory, DOUBLINGS[exact]), task.observed[None]
    surface = surface_of(scorer, theory, index, space, free, size)
    if not surface.free.any():
        return Surroundings({}, np.zeros((0, len(task.observed))), 0.0)
    if not power and data.size > MOST_CELLS:
        bundles = Bundles(task.observed, np.array(fit.predictions))
        surface = surface_of(scorer, theory, index, space, free, size, bundles)
        data = np.ones((1, MOST_CELLS))
    loss, changes = Loss(data, power), np.zeros((0, data.size))
    if power:
        changes = sample.changes(task.observed, RESAMPLES, rng) * sample.critical / NORMAL_QUANTILE
    noise = 2 * fit.se / (fit.fitness or 1) if power else 0.0
    # Percentiles of few responses are too narrow, so they also get least squares' own profile.
    share = NORMAL_QUANTILE**2 if (power, sample.unit) == (2, "responses") else FLAT_SHARE
    explored = partial(_explored, noise=noise, share=share)

    # The best of these are simulated about in every round, so that no long valley is lost.
    anchors = np.where(surface.free, models[:ANCHORS], best)

    def solve(smooth: Surface, known: Floats) -> Floats:
        _, ends, refits, _ = explored(smooth, loss, changes[:RESAMPLES_TO_CLOSE_IN], known)
        return np.vstack([anchors, ends.points, refits])

    places = np.unique(np.geomspace(1, len(models), KNOWN_MODELS).astype(int)) - 1
    simulated, known = surface, np.where(surface.free, models[places], best)
    wanted = known
    for rounds in (0,) if exact else ROUNDS:
        if rounds:
            if not (found := closing_in(simulated, wanted, solve, (rounds, MODELS_PER_ROUND), rng)):
                return None
            surface, known, outputs = found
        lowest, ends, refits, gain = explored(surface, loss, changes, known)
        reached = np.vstack([ends.points, refits[: RESAMPLES // 10]])
        if not _is_cramped(surface, np.vstack([reached, *_tails(refits)])):
            break
        wanted = np.vstack([anchors, reached])
    wider = refits
    if power and not exact:
        wider = _with_emulators_error(surface, known, outputs, Loss(data + changes, power), rng)
    slopes = surface.inner_slopes(lowest, surface.predict(lowest))[0]
    intervals = _intervals(surface, scorer.problem.limits[theory], best[0], ends, refits, wider)
    return Surroundings(intervals, slopes, gain)


def _with_emulators_error(
    surface: Surface, known: Floats, outputs: Floats, resamples: Loss, rng: np.random.Generator
) -> Floats:
    """Refit each share of the resamples on its own emulator, from a random half of the models.

    Such halves vary about the whole as much as that does about the truth.
    """
    found = []
    for data in np.array_split(resamples.data, HALVES):
        half, loss = rng.permutation(len(known))[: -(-len(known) // 2)], Loss(data, resamples.power)
        own = attrs.evolve(emulated(surface, known[half], outputs[half]), box=surface.box)
        starts = known[loss.best_among(own.predict(known))]
        tolerance = loss.tolerance(float(loss(own.predict(starts), np.arange(len(data))).mean()))
        found.append(minimise(own, loss, starts, tolerance).points)
    return np.vstack(found)


def _tails(refits: Floats) -> Floats:
    shares = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    return (
        np.quantile(refits, shares, axis=0, method="closest_observation") if len(refits) else refits
    )


def _is_cramped(surface: Surface, points: Floats) -> bool:
    """Whether any lies at an edge of what was emulated, though the range goes on beyond it."""
    units, (low, high) = surface.units(points), surface.box
    at_low, at_high = (units < low + AT_AN_END) & (low > 0), (units > high - AT_AN_END) & (high < 1)
    return bool((at_low | at_high)[:, surface.smooth].any())


def _worth(scorer: Scorer, theory: str, sample: Sample, index: int) -> int:
    """Each emulated model meets ten times the participants that the data had, if it can."""
    task = scorer.study.tasks[index]
    if task.experiment.conditions[0].participant:
        return 0
    each = len(task.layout.conditions) if sample.unit == "people" else len(set(task.groups))
    return min(10 * sample.count // each, scorer.fresh_participants(theory) // 40)


def _explored(
    surface: Surface, loss: Loss, changes: Floats, known: Floats, noise: float, share: float
) -> tuple[Floats, Profile, Floats, float]:
    """Return the best model, its profile, the refits of any resamples, and the gain.

    Under resampling, the profile rises by a ``share`` of what each gene gains in a refit.
    """
    one, outputs = np.zeros(1, int), surface.predict(known)
    values = loss(outputs[None], one)[0]
    tolerance = loss.tolerance(values.min())
    lowest = minimise(surface, loss, known[[values.argmin()]], tolerance / 10)
    least, rise, refits = float(lowest.values[0]), NORMAL_QUANTILE**2 / 2, known[:0]
    gain = float(values.min() - least) / (100 * tolerance)
    known, outputs = np.vstack([lowest.points, known]), np.vstack([lowest.outputs, outputs])
    if loss.power:
        others, rows = Loss(loss.data + changes, loss.power), np.arange(len(changes))
        spread = (abs(changes) ** loss.power).mean() + 1e-8 * tolerance
        found = minimise(surface, others, known[others.best_among(outputs)], 0.003 * spread)
        gains = others(lowest.outputs.repeat(len(rows), axis=0), rows) - found.values
        rise = share * gains.mean() / surface.free.sum() + noise * least + tolerance / 100
        refits = found.points
    inside = known[1:][values < least + rise]
    return lowest.points, profile(surface, loss, known[0], least, rise, inside), refits, gain


def _intervals(
    surface: Surface, limits: Limits, best: Floats, ends: Profile, refits: Floats, wider: Floats
) -> dict[str, Interval]:
    """The ``wider`` refits may move an end, but not open it."""
    tails, further, found = _tails(refits), _tails(wider), {}
    for column, pair in zip(ends.columns[::2], ends.ends.reshape(-1, 2), strict=True):
        gene, values = surface.space.genes[column], [*pair, best[column], *tails[:, column]]
        low, high = min(values), max(values)
        units = surface.units(np.array([[low], [high]]) + 0 * best)[:, column]
        box = np.broadcast_to(surface.box, (2, len(best)))[:, column]
        low, high = min(low, *further[:, column], low), max(high, *further[:, column], high)
        sides: list[tuple[float | None, Limit]] = []
        for side, (value, end) in enumerate(((low, gene.low), (high, gene.high))):
            is_limit = end == limits[column][side] or not gene.widens[side]
            if abs(units[side] - side) < AT_AN_END and is_limit:
                sides.append((end, "bound"))
            elif (units[side] - box[side]) * (2 * side - 1) > -AT_AN_END:
                sides.append((None, "open"))
            else:
                sides.append((float(value), ""))
        found[gene.name] = Interval(sides[0][0], sides[1][0], (sides[0][1], sides[1][1]))
    return found
