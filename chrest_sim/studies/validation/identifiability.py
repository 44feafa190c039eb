"""Which parameters data can reveal, and which only stand in for each other."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from chrest_sim.core.engine.draws import PICKING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.studies.results.analyses import Confounded, MadeUpData, Recovered
from chrest_sim.studies.scoring.scorer import Scorer

STEP = 0.002
ALIKE = 0.999
MOST_MODELS = 10


def recovered(data_sets: Sequence[MadeUpData]) -> Iterator[Recovered]:
    from scipy.stats import spearmanr

    genes = dict.fromkeys((data.theory, name) for data in data_sets for name in data.known)
    for theory, name in genes:
        own = [data for data in data_sets if data.theory == theory]
        known, refitted = np.array([[each.known[name], each.refitted[name]] for each in own]).T
        if isinstance(own[0].known[name], str):
            yield Recovered(theory, name, None, float((known != refitted).mean()))
            continue
        varied = np.ptp(known) > 0 and np.ptp(refitted) > 0
        correlation = float(spearmanr(known, refitted).statistic) if varied else None
        yield Recovered(theory, name, correlation, float(np.median(np.abs(known - refitted))))


def confounded(scorer: Scorer, theory: str, points: Floats) -> Iterator[Confounded]:
    """Yield pairs whose small changes move the predictions alike, at nearly all these points.

    More participants cannot part such a pair; only another design can.
    """
    space = scorer.study.spaces[theory]
    columns = np.flatnonzero(~space.of_kind("choice"))
    if len(columns) < 2:
        return
    effects = np.array([_effects(scorer, theory, point)[columns] for point in points[:MOST_MODELS]])
    effects = effects[np.isfinite(effects).all(axis=(1, 2))]
    if not len(effects):
        raise InputError(f"{theory} fails next to every known model. Narrow its ranges.")
    lengths = np.linalg.norm(effects, axis=2, keepdims=True)
    directions = np.divide(effects, lengths, out=np.zeros(effects.shape), where=lengths > 1e-9)
    likeness = np.quantile(np.abs(np.einsum("mic,mjc->mij", directions, directions)), 0.1, axis=0)
    for pair in combinations(range(len(columns)), 2):
        one, other = (space.genes[columns[each]] for each in pair)
        if one.parameter != other.parameter and likeness[pair] >= ALIKE:
            yield Confounded(theory, (one.name, other.name), min(float(likeness[pair]), 1.0))


def _effects(scorer: Scorer, theory: str, point: Floats) -> Floats:
    """Return [gene, cell], in units of each task's mean prediction."""
    space = scorer.study.spaces[theory]
    least = space.of_kind("integer") * 1.0
    steps = np.diag(np.maximum(STEP * (space.high - space.low), least) * ~space.of_kind("choice"))
    models = scorer.models(theory, space.repair(np.vstack([point + steps, point - steps])))
    cohort = Cohort(PICKING_COHORT, scorer.study.algorithm.participants)
    predictions = scorer.assess(models, cohort).predictions
    up, down = np.split(np.hstack([each / (np.abs(each).mean() or 1) for each in predictions]), 2)
    return np.asarray(up - down)
