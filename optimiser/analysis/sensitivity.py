"""How much each parameter matters to a fit: over the whole space, and near the best model."""

from collections.abc import Callable
from itertools import combinations

import attrs
import networkx as nx
import numpy as np

from chrest_sim.core.model.space import Gene, Space
from chrest_sim.core.types import Bools, Floats

FEWEST_ROWS, MOST_ROWS = 32, 512  # Base points of the Sobol sample.
LEAST_INTERACTION = 0.01
NEAR_SHARE, NEAR_NATS = 0.05, 2.0  # How much worse a near-best fit, or −ln L, may be.
SCAN_VALUES = 7
TRIES, MOST_ROUNDS, GUIDES = 3, 30, 200  # In pushing the near-best ranges outwards.
FEWEST_FOR_TRADE_OFF, STRONG_CORRELATION = 20, 0.8


@attrs.frozen
class Index:
    """A share of the variance of fitness. The error is that of a random sample, so it errs high."""

    share: float
    se: float


@attrs.frozen
class Importance:
    """One task's Sobol indices, from ``rows`` base points. A set of weights is one parameter.

    ``total`` holds the share of variance in which each parameter has a hand. ``groups`` holds the
    parameters that interactions link, or is None if there were too many pairs to try.
    """

    rows: int
    total: dict[str, Index]
    groups: tuple[tuple[str, ...], ...] | None


def importance(
    space: Space, score: Callable[[Floats], Floats], budget: int, seed: int
) -> list[Importance] | None:
    """Return each task's indices from at most ``budget`` scores, or None if that is too few.

    The sample is a designed one, since a search crowds around good models. The total indices are
    by Jansen's (1999) estimator, and the total interaction indices by Liu & Owen's (2006). A base
    point is left out if any of its models fails.
    """
    from scipy.stats import qmc

    singles = [(name,) for name in space.columns]
    pairs = list(combinations(space.columns, 2))
    tries_pairs = FEWEST_ROWS * (1 + len(singles) + len(pairs)) <= budget
    changes: list[tuple[str, ...]] = [(), *singles, *(pairs if tries_pairs else ())]
    if not singles or FEWEST_ROWS * len(changes) > budget:
        return None
    power = int(np.log2(min(budget // len(changes), MOST_ROWS)))
    base, other = np.hsplit(qmc.Sobol(2 * len(space.genes), rng=seed).random_base2(power), 2)

    def changed(names: tuple[str, ...]) -> Floats:
        chosen = [gene.parameter in names for gene in space.genes]
        return space.at_quantiles(np.where(chosen, other, base))

    fitness = score(np.vstack([changed(names) for names in changes]))
    fitness = fitness.reshape(len(changes), len(base), -1)
    fitness = fitness[:, np.isfinite(fitness).all(axis=(0, 2))]
    if fitness.shape[1] < FEWEST_ROWS // 2:
        return None
    by_task = np.moveaxis(fitness, 2, 0)
    return [_indices(dict(zip(changes, each, strict=True)), tries_pairs) for each in by_task]


def _indices(scores: dict[tuple[str, ...], Floats], with_groups: bool) -> Importance:
    base, everything = scores[()], np.stack(list(scores.values()))
    spread = ((everything - everything.mean()) ** 2).mean(axis=0)
    # A variance that is only rounding must not be shared out.
    flat = np.ptp(everything) <= 1e-11 * np.abs(everything).max()

    def index(squares: Floats) -> Index:
        if flat:
            return Index(0.0, 0.0)
        share = squares.mean() / spread.mean()
        se = (squares - share * spread).std(ddof=1) / spread.mean() / np.sqrt(len(base))
        return Index(float(share), float(se))

    total = {}
    linked: nx.Graph[str] = nx.Graph()
    for names, values in scores.items():
        if len(names) == 1:
            total[names[0]] = index((base - values) ** 2 / 2)
        elif names:
            both = index((base - scores[names[:1]] - scores[names[1:]] + values) ** 2 / 4)
            if both.share - 2 * both.se >= LEAST_INTERACTION:
                linked.add_edge(*names)
    groups = (tuple(n for n in total if n in group) for group in nx.connected_components(linked))
    return Importance(len(base), total, tuple(groups) if with_groups else None)


@attrs.frozen
class TradeOff:
    """Two genes that move together among near-best models, with Spearman's correlation."""

    genes: tuple[str, str]
    correlation: float


@attrs.frozen
class NearBest:
    """What some ``models`` that fit a task almost as well as the best have in common.

    ``ranges`` holds each gene's lowest and highest value, or the options of a choice.
    ``unconstrained`` parameters can cross their whole range alone and leave the best near-best;
    their genes' ranges are empty.
    """

    models: int
    ranges: dict[str, tuple[float | str, ...]]
    unconstrained: tuple[str, ...]
    trade_offs: tuple[TradeOff, ...]


def near_best(
    space: Space,
    best: Floats,
    fair: tuple[Floats, Floats],
    plenty: tuple[Floats, Floats],
    score: Callable[[Floats], Floats],
    *,
    is_likelihood: bool,
    budget: int,
) -> NearBest:
    """Describe the near-best among points with their fitness, and in scans through ``best``.

    Ranges come from ``fair`` scores, which owe nothing to luck. Trade-offs need ``plenty``, and can
    bear some luck. Scans are judged against their own score of the best, as their cohort differs.
    Up to ``budget`` further scores, which must be deterministic, go on widening the ranges.
    """

    def limit(lowest: float) -> float:
        return lowest + (NEAR_NATS if is_likelihood else NEAR_SHARE * abs(lowest))

    highest = limit(fair[1].min())
    found, many = (np.unique(at[fitness <= highest], axis=0) for at, fitness in (fair, plenty))
    scans = {name: _scan(space, best, columns) for name, columns in space.columns.items()}
    scanned = np.vstack([best[None], *scans.values()])
    scores = score(scanned)
    near = scores <= limit(scores[0])
    owners = np.repeat(list(scans), [len(each) for each in scans.values()])
    unconstrained = tuple(name for name in scans if near[1:][owners == name].all())
    known = np.vstack([best[None], found, scanned[near]])
    everything = _widened(space, known, lambda points: score(points) <= highest, budget)
    # Gauss-Newton steps go straight to the best, so a search alone shows little of its valley.
    many = np.unique(np.vstack([many, everything[len(known) :]]), axis=0)
    return NearBest(
        len(found),
        {
            gene.name: () if gene.parameter in unconstrained else _range(gene, values)
            for gene, values in zip(space.genes, everything.T, strict=True)
        },
        unconstrained,
        _trade_offs(space, many, unconstrained),
    )


def _scan(space: Space, best: Floats, columns: list[int]) -> Floats:
    """Move one parameter from end to end. Each of a set of weights in turn gets all, and none."""
    gene, values = space.genes[columns[0]], np.eye(len(columns))
    if gene.kind == "weight":
        values = np.vstack([values, 1 - values])
    else:
        count = len(gene.options) or SCAN_VALUES
        values = np.linspace(gene.low, gene.high, count)[:, None]
    points = np.tile(best, (len(values), 1))
    points[:, columns] = values
    return space.repair(points)


def _widened(
    space: Space, points: Floats, is_near: Callable[[Floats], Bools], budget: int
) -> Floats:
    """Push each gene's extremes outwards, since a search keeps to the middle of what fits.

    A step follows the difference between two near-best points, and so the shape of their valley.
    """
    rng, numbers = np.random.default_rng(0), np.flatnonzero(~space.of_kind("choice"))
    genes, signs = np.tile(numbers, 2 * TRIES), np.repeat([-1, 1] * TRIES, len(numbers))
    rounds = min(budget // max(len(genes), 1), MOST_ROUNDS) if len(genes) else 0
    rows, guides = np.arange(len(genes)), points[:: -(-len(points) // GUIDES)]
    for _ in range(rounds):
        ends = np.where(signs > 0, points.argmax(axis=0)[genes], points.argmin(axis=0)[genes])
        steps = np.subtract(*guides[rng.integers(len(guides), size=(2, len(genes)))])
        alone = rng.random(len(genes)) < 0.25
        steps[alone] *= np.arange(points.shape[1]) == genes[alone, None]
        lengths = np.sign(steps[rows, genes]) * signs * 10 ** rng.uniform(-1, 0.3, len(genes))
        steps *= lengths[:, None]
        tried = space.repair(points[ends] + steps * ~space.of_kind("choice"))
        kept = tried[is_near(tried)]
        points, guides = np.vstack([points, kept]), np.vstack([guides, kept])[-GUIDES:]
    return points


def _range(gene: Gene, values: Floats) -> tuple[float | str, ...]:
    shown = np.unique(values) if gene.kind == "choice" else (values.min(), values.max())
    return tuple(map(gene.value, shown))


def _trade_offs(space: Space, points: Floats, left_out: tuple[str, ...]) -> tuple[TradeOff, ...]:
    """Weights that sum to 1 must trade off, so pairs within one parameter are not news."""
    from scipy.stats import rankdata

    if len(points) < FEWEST_FOR_TRADE_OFF:
        return ()
    varied = [
        (gene, rankdata(values))
        for gene, values in zip(space.genes, points.T, strict=True)
        if gene.kind != "choice" and gene.parameter not in left_out and np.ptp(values) > 0
    ]
    pairs = (
        TradeOff((one.name, other.name), float(np.corrcoef(first, second)[0, 1]))
        for (one, first), (other, second) in combinations(varied, 2)
        if one.parameter != other.parameter
    )
    return tuple(each for each in pairs if abs(each.correlation) >= STRONG_CORRELATION)
