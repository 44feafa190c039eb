"""How large a study's stimuli and times are. Default search ranges follow these."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import attrs
import numpy as np

from chrest_sim.core.experiment.experiment import Condition

# Declared ranges suit people who answer within the first, and trials within the second.
USUAL_RESPONSE_MS = 1_500
USUAL_INTERVAL_MS = 20_000
# They suit stimuli whose sizes are within this factor of 1.
USUAL_FACTOR = 10


@attrs.frozen
class Sizes:
    """``differences`` and ``magnitudes`` are by attribute, and are 1 for a nominal one.

    A difference is the mean gap between two of the attribute's values, and a magnitude is the
    largest of them. ``response_ms`` is the slowest human mean that is fitted, or 0.
    ``reward`` is the largest in size, or 0 without any.
    """

    differences: dict[str, float]
    magnitudes: dict[str, float]
    interval_ms: float
    response_ms: float
    reward: float = 0.0

    @classmethod
    def of(cls, conditions: Sequence[Condition], response_ms: float) -> Self:
        seen: dict[str, set[float]] = {}
        for design in {id(each.design): each.design for each in conditions}.values():
            for place, attribute in enumerate(design.attributes):
                values = design.codes[:, place].tolist() if attribute.continuous else (0, 1)
                seen.setdefault(attribute.name, set()).update(values)
        return cls(
            {name: _mean_gap(values) for name, values in seen.items()},
            {name: max(map(abs, values)) or 1.0 for name, values in seen.items()},
            max(phase.interval_ms for each in conditions for phase in each.phases),
            response_ms,
            max(map(abs, _rewards(conditions)), default=0.0),
        )

    def per_difference(self, power: float = 1) -> list[float]:
        """Return each attribute's factor for a parameter that multiplies differences."""
        return [each**-power for each in self.differences.values()] or [1.0]


def _rewards(conditions: Sequence[Condition]) -> Iterator[float]:
    for condition in (each for each in conditions if each.design.feedback == "reward"):
        yield from condition.rewards
        for item in (item for phase in condition.phases for item in phase.distinct_items):
            yield from (end for each in item.rewards for end in (each.amount, each.otherwise))


def _mean_gap(values: Iterable[float]) -> float:
    gaps = np.diff(sorted(values))
    below = np.arange(1, len(gaps) + 1)
    # Each gap between neighbours lies between this many pairs of values.
    return float((gaps * below * below[::-1]).sum() / below.sum()) if len(gaps) else 1.0


Scale = Callable[[Any, Sizes], Sequence[float]]
"""Takes a model and a study's sizes, and returns factors of a parameter's declared range.

The range that is searched covers them all. For one number per attribute, each has its own. No
factors leave it to the default.
"""


def with_response_times(model: object, sizes: Sizes) -> list[float]:
    return [1, max(sizes.response_ms / USUAL_RESPONSE_MS, 1)]


def with_intervals(model: object, sizes: Sizes) -> list[float]:
    return [1, max(sizes.interval_ms / USUAL_INTERVAL_MS, 1)]


def per_difference(model: object, sizes: Sizes) -> list[float]:
    return sizes.per_difference()


def per_reward(model: object, sizes: Sizes) -> list[float]:
    return [1 / sizes.reward] if sizes.reward else []


def with_rewards(model: object, sizes: Sizes) -> list[float]:
    return [sizes.reward] if sizes.reward else []


def with_any_size(model: object, sizes: Sizes) -> list[float]:
    """For a parameter that could multiply a difference, or be a width or a place on a scale."""
    factors = [*sizes.per_difference(), *sizes.per_difference(-1), *sizes.magnitudes.values()]
    return [1, *(each for each in factors if not 1 / USUAL_FACTOR <= each <= USUAL_FACTOR)]
