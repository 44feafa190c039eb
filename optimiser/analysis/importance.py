"""How much each parameter matters, alone and in pairs, on a designed sample of the whole space.

A search crowds around good models, so its archive cannot say this. The total indices are by
Jansen's (1999) estimator, and the total interaction indices by Liu & Owen's (2006).
"""

from collections.abc import Callable
from itertools import combinations

import attrs
import networkx as nx
import numpy as np

from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats

FEWEST_ROWS, MOST_ROWS = 32, 512
LEAST_INTERACTION = 0.01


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

    A base point is left out if any of its models fails.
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
        return space.from_unit(np.where(chosen, other, base))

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
