"""A theory's fit to a task, and the one rule by which such fits are ranked and judged."""

import math
from collections.abc import Iterable
from typing import Literal

import attrs

from chrest_sim.optimiser.analysis.sensitivity import Importance, NearBest
from chrest_sim.optimiser.local.convergence import Convergence

CONVERGED = Convergence("converged", None, 0.0)
MEAN_RATING = "mean rating"
"""What a checked cell of ratings has in place of a response."""
SIGNIFICANCE = 0.05
LEAST_LEAD = 4.0
"""A lead in marginal likelihood that is smaller than this, in nats, decides nothing."""


@attrs.frozen
class CheckedCell:
    """People's value in a cell, with a model's, and the central 95% of what it simulates there.

    The value is the share of the ``response``, or of right answers if that is empty. Without a
    number of ``responses``, it is one of the task's own values. A ``block`` of 0 marks an item.
    """

    condition: str
    name: str
    block: int
    response: str
    responses: int
    people: float
    model: float
    low: float
    high: float


@attrs.frozen
class PredictiveCheck:
    """``p`` is how often a model's own data would lie as far from it, allowing for all the cells.

    Of the ``cells`` that were checked, so many were ``missed``, and ``misses`` has the worst.
    """

    p: float
    cells: int
    missed: int
    misses: tuple[CheckedCell, ...]
    blocks: tuple[CheckedCell, ...] = attrs.field(default=(), repr=False)

    @property
    def is_passed(self) -> bool:
        return self.p > SIGNIFICANCE


@attrs.frozen
class TheoryFit:
    """How well a theory's best model fits a task, and how far that figure can be trusted.

    ``se`` is the simulation's standard error. Only a likelihood has an ``aic`` and a ``bic``.
    ``at_bounds`` holds the estimates that lie at an end of their range, and ``held_back`` the ends
    of fixed ranges beyond which a model fits better. Only a converged fit has ``near_best``, and a
    short run has no ``importance``. ``held_out`` is the cross-validated fitness, by what was held
    out, and ``held_out_se`` the error of its difference from the best theory's. A finished run
    says, where it can, whether the model ``beats_constant``, and has a ``check`` of it.

    :func:`compare` fills in the complexity penalty (``cost``), the ``difference`` of fitness plus
    penalty from the best theory's, that difference's error, and the ``verdict``.
    """

    task: str
    theory: str
    fitness: float
    se: float = 0.0
    free_parameters: int = 0
    aic: float | None = None
    bic: float | None = None
    at_bounds: dict[str, float] = attrs.field(factory=dict)
    convergence: Convergence = CONVERGED
    held_back: dict[str, float] = attrs.field(factory=dict)
    near_best: NearBest | None = attrs.field(default=None, repr=False)
    importance: Importance | None = attrs.field(default=None, repr=False)
    held_out: dict[str, float | None] = attrs.field(factory=dict)
    held_out_se: dict[str, float | None] = attrs.field(factory=dict)
    beats_constant: bool | None = None
    check: PredictiveCheck | None = attrs.field(default=None, repr=False)
    cost: float | None = None
    difference: float = 0.0
    difference_se: float = 0.0
    verdict: Literal["wins", "undecided", "beaten"] = "undecided"

    @property
    def penalised(self) -> float:
        """What theories are ranked by."""
        return self.fitness + (self.cost or 0)

    @property
    def gap(self) -> float | None:
        """The optimisation gap: how much better the theory may fit, if anything bounds that."""
        return None if self.held_back else self.convergence.lack

    def row(self) -> dict[str, object]:
        """Return its row of the comparison table, under the names that JSON and CSV give it."""
        return {
            "task": self.task,
            "theory": self.theory,
            "fitness": self.fitness,
            "se": self.se,
            "free_parameters": self.free_parameters,
            "aic": self.aic,
            "bic": self.bic,
            "at_bounds": self.at_bounds,
            "search": self.convergence.verdict,
            "lack": self.gap,
            "verdict": self.verdict,
            "cost": self.cost,
            "penalised": self.penalised,
            "difference": self.difference,
            "difference_se": self.difference_se,
        }


@attrs.frozen
class Weighing:
    """A task's sample, of ``count`` people or responses, and what follows from it for a verdict.

    ``costs`` holds each theory's complexity penalty. ``errors`` holds the standard error, over new
    samples, of each difference between two theories; a 95% margin is ``critical`` such errors.
    The count is ``assumed`` if no source gives it. No lead below the ``least_lead`` is clear.
    """

    unit: Literal["people", "responses"]
    count: int
    critical: float
    costs: dict[str, float]
    errors: dict[str, dict[str, float]]
    assumed: bool = False
    least_lead: float = 0.0


@attrs.frozen
class Verdict:
    """Every theory's fit to a task, best first.

    ``tied`` names the rivals that are not distinguishable from the best even if no search missed
    anything. The other ``leaders`` are left only because of their optimisation gap.
    """

    ranking: tuple[TheoryFit, ...]
    tied: tuple[str, ...]

    @property
    def best(self) -> TheoryFit:
        return self.ranking[0]

    @property
    def leaders(self) -> tuple[str, ...]:
        """The best theory, and then the rivals that are not beaten."""
        return tuple(fit.theory for fit in self.ranking if fit.verdict != "beaten")

    @property
    def is_unfinished(self) -> bool:
        """Whether it is undecided, perhaps only because a search has not converged."""
        # A tie is likely to last only if neither side has much left to find.
        is_best_found = self.best.convergence.has_little_to_gain and not self.best.held_back
        if is_best_found and any(f.theory in self.tied and f.gap is not None for f in self.ranking):
            return False
        undecided = [fit for fit in self.ranking if fit.verdict == "undecided"]
        return any(fit.convergence.verdict != "converged" for fit in undecided)


def ranked(fits: Iterable[TheoryFit], sample: Weighing | None) -> list[TheoryFit]:
    """Give each fit its penalty, if the sample is known, and put the lowest sum first."""
    paying = [attrs.evolve(f, cost=sample.costs[f.theory] if sample else None) for f in fits]
    return sorted(paying, key=lambda fit: fit.penalised)


def compare(fits: Iterable[TheoryFit], sample: Weighing | None, tolerance: float) -> Verdict:
    """Rank fits to one task, and say which theories are beaten.

    A theory is beaten if it trails the best by more than the sum of the 95% margin of error, the
    ``tolerance`` and its own optimisation gap. One whose gap is unknown is never beaten, and none
    is if the best theory beats no constant.
    """
    best, *rivals = ranked(fits, sample)
    judged, tied, may_win = [], [], best.beats_constant is not False
    for fit in rivals:
        simulation_se = math.hypot(fit.se, best.se)
        sampling_se = sample.errors[best.theory][fit.theory] if sample else 0.0
        margin = math.hypot(2 * simulation_se, sample.critical * sampling_se if sample else 0)
        difference = fit.penalised - best.penalised
        needed = max(margin + tolerance, sample.least_lead if sample else 0)
        if difference <= needed:
            tied.append(fit.theory)
        is_beaten = may_win and fit.gap is not None and difference - fit.gap > needed
        judged.append(
            attrs.evolve(
                fit,
                difference=difference,
                difference_se=math.hypot(simulation_se, sampling_se),
                verdict="beaten" if is_beaten else "undecided",
            )
        )
    wins = may_win and all(fit.verdict == "beaten" for fit in judged)
    first = attrs.evolve(
        best, difference=0.0, difference_se=0.0, verdict="wins" if wins else "undecided"
    )
    return Verdict((first, *judged), tuple(tied))


def compare_by(criterion: str, fits: Iterable[TheoryFit], tolerance: float) -> Verdict:
    """Compare by "fitness", "aic" or "bic" on the data as they are, with no error over people."""
    # AIC and BIC are on twice the scale of −ln L, its errors and its tolerance.
    scale = 1 if criterion == "fitness" else 2
    rescaled = [
        attrs.evolve(fit, fitness=getattr(fit, criterion) / scale, beats_constant=None)
        for fit in fits
    ]
    return compare(rescaled, None, tolerance)
