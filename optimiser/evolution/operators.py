"""The genetic operators: non-dominated sorting, selection, crossover and biased mutation."""

from collections.abc import Mapping, Sequence

import moocore
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.optimiser.search import Scored

SET_WEIGHTS = np.array([8.0, 4.0, 2.0, 1.0])  # Of a parent, by its non-dominated set.
MUTATION_STEP = 0.1  # The SD of a step, as a share of the range.
BIASED_SHARE = 0.5  # Of the mutations of a gene that has a target.
REACH = 0.25  # How far below 0 a parent's share in a blend may go.
UNLIKE = 4
"""A mate's chance falls by e to this power for each choice or whole number in which it differs."""
# A plain weighted sum would pass over the middle of any front that is not convex.
POWER = 3


def ranks(fitness: Floats) -> Ints:
    """Return 0 for rows that no other dominates, 1 for those that only they dominate, and so on.

    Failed models come last, and are never on the front. To skip a task is to do worst at it.
    """
    succeeded = ~np.isinf(fitness).any(axis=1) & ~np.isnan(fitness).all(axis=1)
    fitness = np.nan_to_num(fitness, nan=np.finfo(float).max)
    result = np.full(len(fitness), len(fitness))
    if succeeded.any():
        result[succeeded] = moocore.pareto_rank(fitness[succeeded])
    return result


def pooled_ranks(populations: Mapping[str, Scored]) -> dict[str, Ints]:
    """Rank every theory's models in one pool, and return the ranks by theory."""
    pooled = ranks(np.concatenate([models.fitness for models in populations.values()]))
    ends = np.cumsum([len(models) for models in populations.values()])
    return dict(zip(populations, np.split(pooled, ends[:-1]), strict=True))


def by_trade_off(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return up to ``count`` rows, each the best that is left for a random weighting of the tasks.

    With many tasks nearly every model is non-dominated, and crowding distance would keep those
    that are dreadful at something. A weighting keeps the ones that somebody could want.
    """
    fitness = fitness[:, ~np.isnan(fitness[0])]
    gaps = fitness - fitness.min(axis=0)
    typical = np.median(gaps, axis=0)
    gaps = np.log1p(gaps / np.where(typical > 0, typical, 1.0))
    weights = rng.dirichlet(np.full(fitness.shape[1], 0.5), min(count, len(fitness)))
    chosen = []
    # Not BLAS, whose rounding depends on how many threads it has.
    costs = np.einsum("wt,mt->wm", weights**POWER, gaps**POWER)
    for row in costs:
        chosen.append(row.argmin())
        costs[:, chosen[-1]] = np.inf
    return np.array(chosen, dtype=int)


def cross(parents: Floats, ranks: Ints, count: int, rng: np.random.Generator) -> Floats:
    """Return children that take each gene from either of two parents."""
    mothers, fathers = _drawn(parents, ranks, (2, count), rng)
    return np.asarray(np.where(rng.random(mothers.shape) < 0.5, mothers, fathers))


def blend(
    space: Space, parents: Floats, ranks: Ints, count: int, rng: np.random.Generator
) -> Floats:
    """Return children among three parents or a little beyond, with the first one's choices.

    The trade-offs between tasks lie roughly between the tasks' best models.
    """
    three = _drawn(parents, ranks, (3, count), rng)
    is_discrete = space.of_kind("choice", "integer")
    if is_discrete.any() and not is_discrete.all():
        three[1:] = _of_like_kind(three[0], parents, ranks, is_discrete, rng)
    shares = rng.dirichlet(np.ones(3), count).T * (1 + 3 * REACH) - REACH
    children = (shares[..., None] * three).sum(axis=0)
    return space.repair(np.where(space.of_kind("choice"), three[0], children))


def _parent_weights(ranks: Ints) -> Floats:
    weights: Floats = SET_WEIGHTS[np.minimum(ranks, len(SET_WEIGHTS) - 1)]
    return weights


def _drawn(
    parents: Floats, ranks: Ints, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    weights = _parent_weights(ranks)
    return parents[rng.choice(len(parents), shape, p=weights / weights.sum())]


def _of_like_kind(
    firsts: Floats, parents: Floats, ranks: Ints, is_discrete: Bools, rng: np.random.Generator
) -> Floats:
    """Draw two mates for each, seldom with other choices: there the same numbers mean otherwise."""
    differences = (firsts[:, None] != parents)[..., is_discrete].sum(axis=2)
    weights = _parent_weights(ranks)
    # The largest sums of a logarithm and Gumbel noise are a draw without replacement.
    keys = np.log(weights) - UNLIKE * differences + rng.gumbel(size=differences.shape)
    keys[(firsts[:, None] == parents).all(axis=2)] = -np.inf
    return np.asarray(parents[np.argsort(-keys, axis=1, kind="stable")[:, :2].T])


def mutate(
    space: Space,
    points: Floats,
    probability: float,
    targets: Sequence[float | None],
    rng: np.random.Generator,
) -> Floats:
    """Move one gene of each point, with this probability, by a normal step.

    A biased step starts from the gene's target. A choice takes that, or else another option.
    """
    if not space.genes:
        return points
    rows = np.flatnonzero(rng.random(len(points)) < probability)
    genes = rng.integers(len(space.genes), size=len(rows))
    target = np.array(targets, dtype=float)[genes]
    biased = ~np.isnan(target) & (rng.random(len(rows)) < BIASED_SHARE)
    start, span = np.where(biased, target, points[rows, genes]), (space.high - space.low)[genes]
    # In a range of many sizes, a small value takes small steps.
    reach = np.clip(2 * (start - space.low[genes]), span / space.spread[genes], span)
    moved = start + MUTATION_STEP * reach * rng.standard_normal(len(rows))
    uniform = rng.random(len(rows))
    # Rounding by chance lets an integer move even when a tenth of its range is far below 1.
    moved = np.where(space.of_kind("integer")[genes], np.floor(moved + uniform), moved)
    option = np.where(biased, start, (start + 1 + np.floor(uniform * span)) % (span + 1))
    points = points.copy()
    points[rows, genes] = np.where(space.of_kind("choice")[genes], option, moved)
    return space.repair(points)
