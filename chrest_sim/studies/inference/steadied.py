"""Hierarchical estimates, in which the group's distribution steadies each person's."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

from chrest_sim.core.engine.draws import Cohort
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.analysis.hierarchy import ROUNDS, posteriors
from chrest_sim.optimiser.problem import Batch
from chrest_sim.studies.inference.terrain import FIRST_COHORT
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.uncertainty import Interval, Steadied
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import CONFIDENCE

FURTHEST = 2.5
USUAL_WIDTH = 0.75


@attrs.frozen(eq=False)
class Person:
    """``spaces`` are those that their own search came to."""

    scorer: Scorer
    results: Results
    spaces: Mapping[str, Space]


def steadied(
    people: Sequence[Person], theory: str, task: int, tell: Callable[[str], None]
) -> list[Steadied]:
    """Each gene is normal over people, as the probit of its place in its range."""
    name, seed = people[0].results.tasks[task].name, people[0].results.seed
    space = _common_space([each.spaces[theory] for each in people])
    fitted = [each.results.best(theory, name) for each in people]
    moving = [n for n, g in enumerate(space.genes) if any(g.name in m.estimates for m in fitted)]
    cohorts = count(1)

    def points(draws: Floats) -> Floats:
        shares = np.full((len(draws), len(space.genes)), 0.5)
        shares[:, moving] = np.minimum(ndtr(draws), 1 - 1e-12)
        return space.from_unit(shares)

    def likelihoods(draws: Sequence[Floats]) -> list[Floats]:
        number = next(cohorts)
        tell(f"Hierarchical estimates of {theory}: round {number} of {ROUNDS}")
        cohort = Cohort(FIRST_COHORT + number, 4 * people[0].scorer.study.algorithm.participants)
        found = []
        for person, own in zip(people, draws, strict=True):
            (scores,) = person.scorer.problem.score([Batch(theory, points(own), cohort)])
            with np.errstate(invalid="ignore"):
                found.append((scores.sampling_excess - scores.fitness)[:, task])
        return found

    separate = np.array([_probits(space, model.estimates)[moving] for model in fitted])
    found = posteriors(likelihoods, separate, np.random.default_rng([4, seed]))
    return [
        _summary(name, theory, space, moving, points(draws), weights)
        for draws, weights in zip(found.draws, found.weights, strict=True)
    ]


def _common_space(spaces: Sequence[Space]) -> Space:
    """Take ranges that suffice for most people. One odd fit may have widened its own far."""
    genes = [
        sorted(each, key=lambda gene: gene.high - gene.low)[int(USUAL_WIDTH * len(spaces))]
        for each in zip(*(space.genes for space in spaces), strict=True)
    ]
    return attrs.evolve(spaces[0], genes=tuple(genes))


def _probits(space: Space, estimates: Mapping[str, float | str]) -> Floats:
    """Roughly undo ``from_unit``, for a place to start."""
    shares = np.full(len(space.genes), 0.5)
    for n, gene in enumerate(space.genes):
        if isinstance(value := estimates.get(gene.name, ""), str):
            continue
        share, spread = (
            np.clip((value - gene.low) / (gene.high - gene.low or 1), 0, 1),
            space.spread[n],
        )
        if gene.kind == "weight":
            own = space.typical[space.columns[gene.parameter]]
            share = -np.expm1(-value * own.sum() / gene.typical)
        shares[n] = np.log1p(share * (spread - 1)) / np.log(spread) if spread > 1 else share
    return np.asarray(np.clip(ndtri(shares), -FURTHEST, FURTHEST))


def _summary(
    task: str, theory: str, space: Space, moving: list[int], points: Floats, weights: Floats
) -> Steadied:
    estimates, intervals = dict[str, float | str](), {}
    for gene, values in ((space.genes[n], points[:, n]) for n in moving):
        if gene.kind == "choice":
            estimates[gene.name] = gene.options[np.bincount(values.astype(int), weights).argmax()]
            continue
        order, tails = np.argsort(values), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
        estimates[gene.name] = float(weights @ values)
        intervals[gene.name] = Interval(
            *values[order][weights[order].cumsum().searchsorted(tails)].tolist()
        )
    return Steadied(task, theory, estimates, intervals)
