"""Random-effects model selection (Stephan et al., 2009; Rigoux et al., 2014).

Each person follows one theory, and the theories' frequencies have a flat Dirichlet prior.
"""

from collections.abc import Collection, Mapping

import attrs
import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax, xlogy

from chrest_sim.core.types import Floats

MOST_STEPS, TOLERANCE = 100_000, 1e-9
QUADRATURE_POINTS = 4_000


@attrs.frozen(eq=False)
class Selection:
    """Per theory: how common it is, and the chance that it is the commonest.

    That chance is ``protected`` by the ``risk`` that all are equally common. ``beliefs`` is
    [person, theory].
    """

    frequency: Floats
    exceedance: Floats
    protected: Floats
    risk: float
    beliefs: Floats


@attrs.frozen
class GroupShare:
    """How common a theory is among people like these, and the chance that it is the commonest."""

    task: str
    theory: str
    frequency: float
    exceedance: float
    protected_exceedance: float


def shares_of(
    selections: Mapping[str, Selection], theories: Mapping[str, Collection[str]]
) -> list[GroupShare]:
    """Take each task's selection, and its theories."""
    return [
        GroupShare(task, theory, *map(float, numbers))
        for task, found in selections.items()
        for theory, *numbers in zip(
            theories[task], found.frequency, found.exceedance, found.protected, strict=True
        )
    ]


def select(log_evidence: Floats, prior_count: float = 1.0) -> Selection:
    """Take [person, theory], and find the variational posterior."""
    evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    people, theories = evidence.shape
    counts = prior = np.full(theories, prior_count)
    for _ in range(MOST_STEPS):
        logs = digamma(counts) - digamma(counts.sum())
        beliefs, before = softmax(evidence + logs, axis=1), counts
        counts = prior + beliefs.sum(axis=0)
        if abs(counts - before).max() < TOLERANCE:
            break
    free_energy = (beliefs * evidence - xlogy(beliefs, beliefs)).sum()
    free_energy += _log_beta(counts) - _log_beta(prior)
    all_alike = logsumexp(evidence, axis=1).sum() - people * np.log(theories)
    risk, exceedance = float(expit(all_alike - free_energy)), _exceedance(counts)
    protected = (1 - risk) * exceedance + risk / theories
    return Selection(counts / counts.sum(), exceedance, protected, risk, beliefs)


def _log_beta(counts: Floats) -> float:
    return float(gammaln(counts).sum() - gammaln(counts.sum()))


def _exceedance(counts: Floats) -> Floats:
    """Dirichlet shares are in the order of independent gamma numbers."""
    shares = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
    found = np.array(
        [
            gammainc(np.delete(counts, n)[:, None], gammaincinv(own, shares)).prod(axis=0).mean()
            for n, own in enumerate(counts)
        ]
    )
    return np.asarray(found / found.sum())
