"""What the sampling of people leaves uncertain. Plain data, which results hold."""

from typing import Literal

import attrs

Limit = Literal["", "bound", "open"]


@attrs.frozen
class Interval:
    """A 95% interval. ``limits`` says of each end whether it is at a "bound" or is "open".

    A bound is a legal limit, or a range that the study set. An open end is None: the data did not
    close it as far as it was followed.
    """

    low: float | None
    high: float | None
    limits: tuple[Limit, Limit] = ("", "")

    def holds(self, value: float) -> bool:
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)


@attrs.frozen
class Steadied:
    """A person's hierarchical estimates: each gene's posterior mean, and its central 95%."""

    task: str
    theory: str
    estimates: dict[str, float | str]
    intervals: dict[str, Interval]


@attrs.frozen
class Weighing:
    """A task's sample, of ``count`` people or responses, and what follows from it for a verdict.

    ``costs`` holds what each theory's free parameters add to its fitness. ``errors`` holds the
    standard error of each difference between two, of which ``critical`` reach 95%. The count is
    ``assumed`` if no source gives it.
    """

    unit: Literal["people", "responses"]
    count: int
    critical: float
    costs: dict[str, float]
    errors: dict[str, dict[str, float]]
    assumed: bool = False

    def margins(self, leader: str) -> dict[str, float]:
        """Return how far new participants could move each theory's distance from this one."""
        return {name: self.critical * error for name, error in self.errors[leader].items()}


@attrs.frozen
class Comparisons:
    """Pooled trials: each group's size, its human mean, and that of each theory's predictions."""

    labels: tuple[str, ...]
    counts: tuple[int, ...]
    people: tuple[float, ...]
    theories: dict[str, tuple[float, ...]]


@attrs.frozen
class TrialFit:
    """A fit to single trials, pooled for the eye. Each of ``measured`` names one of the first two.

    ``calibration`` pools each theory's trials by what it predicts for them. ``by_block`` is
    labelled by the ``axis``: the data's own blocks or, without any, the trials in tenths.
    """

    by_item: Comparisons
    by_block: Comparisons
    calibration: dict[str, Comparisons]
    measured: tuple[str, str]
    axis: str = "trial"
