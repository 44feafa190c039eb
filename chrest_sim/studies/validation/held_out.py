"""Compares theories on held-out data, fold by fold."""

import math
from collections.abc import Mapping

import attrs

from chrest_sim.core.types import Floats
from chrest_sim.optimiser.problem import allowance
from chrest_sim.tasks.task import Task

CONFIDENCE = 0.95


@attrs.frozen(eq=False)
class Tested:
    """A theory's held-out fitness, and what it would be ``without`` each fold in turn.

    It is ``whole`` if no refit was cut short or held back by a range.
    """

    value: float
    without: Floats
    whole: bool


def judge(
    task: Task, tested: Mapping[str, Tested]
) -> tuple[dict[str, float | None], tuple[str, ...]]:
    """Return each theory's paired error; and the best, with the rivals that it does not beat."""
    from scipy.stats import t

    errors: dict[str, float | None] = dict.fromkeys(tested)
    finite = {name: each for name, each in tested.items() if math.isfinite(each.value)}
    if not finite:
        return errors, tuple(tested)
    leader = min(finite, key=lambda name: finite[name].value)
    best, folds = finite[leader], len(finite[leader].without)
    allowed = allowance(best.value, task.scale(), is_likelihood=task.fitness.is_likelihood)
    close = {name for name, each in tested.items() if not each.whole}
    for name, each in finite.items():
        errors[name] = error = float((each.without - best.without).std() * math.sqrt(folds - 1))
        if each.value - best.value <= t.ppf((1 + CONFIDENCE) / 2, folds - 1) * error + allowed:
            close.add(name)
    return errors, (leader, *(name for name in tested if name in close - {leader}))
