"""What recovery, cross-validation, shuffles and plans found, as plain data."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.types import Json
from chrest_sim.definition.study import Study
from chrest_sim.studies.results.verdicts import LEAST_LEAD

HeldOut = Literal["items", "participants"]
WANTED_POWER, ABOUT_CHANCE = 0.9, 0.6
CLEAR_GAIN = 0.8
"""A design that needs more than this share of another's people may owe its gain to luck."""


def share_of_ceiling(fitness: float, constant: float, ceiling: float) -> float | None:
    """Return how much of the way from a constant's −ln L to the ceiling's a theory gets.

    There is no such way unless the ceiling clearly beats the constant.
    """
    return (constant - fitness) / (constant - ceiling) if constant - ceiling > LEAST_LEAD else None


@attrs.frozen
class CrossValidation:
    """Each theory's ``fitness`` on data that it was not fitted to, by task and then by theory.

    It is None where a fitted model could not predict the rest, as by giving an answer no chance.
    ``se`` is the paired error of a theory's difference from the best. ``best`` names that one, and
    then the rivals that it does not rule out. One that is not ``sound`` had folds that saw each
    other's models, and has neither.
    """

    over: HeldOut
    generations: int
    folds: dict[str, int]
    fitness: dict[str, dict[str, float | None]]
    se: dict[str, dict[str, float | None]]
    best: dict[str, tuple[str, ...]]
    sound: bool = True


@attrs.frozen
class Shuffles:
    """A theory's refits to a task's values as they are, and ``shuffled`` among its items.

    A fit is as good as the real one if it is within the tolerance, ``allowance``. Each is the best
    of so many restarts, ``attempts``. Refits that ``fall_short`` seldom find a fit like the
    search's, so their share says little.
    """

    task: str
    theory: str
    real: float
    shuffled: tuple[float, ...] = attrs.field(repr=False)
    allowance: float
    generations: int
    attempts: int = 3
    fall_short: bool = False

    @property
    def as_good(self) -> int:
        return sum(each <= self.real + self.allowance for each in self.shuffled)

    @property
    def share(self) -> float:
        return self.as_good / len(self.shuffled)


@attrs.frozen
class SimulatedDataSet:
    """A data set from a ``known`` model of a theory, and what refitting made of it.

    ``refitted`` holds the same theory's estimates. ``merits`` holds each theory's BIC,
    compromise fitness or penalised marginal −ln L, and the ``winners`` have the least.
    ``fell_short`` says that the known model fits better than its refit.

    Where people differ, the known model is their centre. The verdict may then name a
    ``sole_winner``, and each number is ``covered`` by its 95% interval or not.
    """

    theory: str
    known: dict[str, float | str]
    refitted: dict[str, float | str]
    merits: dict[str, float]
    winners: tuple[str, ...]
    fell_short: bool = False
    sole_winner: str | None = None
    covered: dict[str, bool] = attrs.field(factory=dict)


@attrs.frozen
class Recovered:
    """How a gene's estimates follow its known values.

    A number has Spearman's ``correlation``, and the median absolute ``error``. A choice has the
    share of wrong options as its error. ``coverage`` is the share of the intervals, if there are
    any, that held the known value.
    """

    theory: str
    parameter: str
    correlation: float | None
    error: float
    coverage: float | None = None


@attrs.frozen
class Confounded:
    """Two genes whose effects on the predictions are nearly proportional, by this cosine."""

    theory: str
    parameters: tuple[str, str]
    likeness: float


@attrs.frozen(kw_only=True)
class Recovery(Displayable):
    """``sizes`` says in words how large each task's data were, and ``spread`` how people differed.

    Tasks are ``left_out`` for want of data, or ``set_aside`` as populations are of one task.
    """

    study: str
    seed: int
    generations: int
    judge: Literal["BIC", "fit", "marginal likelihood"]
    sizes: dict[str, str] = attrs.field(repr=False)
    left_out: tuple[str, ...] = attrs.field(default=(), repr=False)
    set_aside: tuple[str, ...] = attrs.field(default=(), repr=False)
    spread: str = attrs.field(default="", repr=False)
    data_sets: tuple[SimulatedDataSet, ...] = attrs.field(repr=False)
    parameters: tuple[Recovered, ...] = attrs.field(repr=False)
    confounded: tuple[Confounded, ...] = attrs.field(repr=False)

    @property
    def theories(self) -> list[str]:
        return list(self.data_sets[0].merits)

    @property
    def as_populations(self) -> bool:
        return self.judge == "marginal likelihood"

    def confusion(self) -> dict[str, dict[str, float]]:
        """Return how many of each theory's data sets each theory won. A tie is shared."""
        counts = {maker: dict.fromkeys(self.theories, 0.0) for maker in self.theories}
        for data in self.data_sets:
            for winner in data.winners:
                counts[data.theory][winner] += 1 / len(data.winners)
        return counts

    def table(self) -> pd.DataFrame:
        """Return each data set's known and refitted value of each parameter."""
        rows = [
            (number, data.theory, name, value, data.refitted[name])
            for number, data in enumerate(self.data_sets, start=1)
            for name, value in data.known.items()
        ]
        return pd.DataFrame(rows, columns=["data_set", "theory", "parameter", "known", "refitted"])


@attrs.frozen
class Role:
    """A stimulus in a design: any ``category`` that it is taught as, and how often in a block."""

    stimulus: str
    category: str
    frequency: int
    tested: bool


@attrs.frozen
class PowerAt:
    """With so many ``participants`` in each condition, and this theory as the ``truth``.

    ``power`` is how often it comes out ahead, and ``decided`` how often it is the sole winner.
    """

    participants: int
    truth: str
    power: float
    decided: float


@attrs.frozen
class Prospect:
    """What can be expected of a design."""

    power: tuple[PowerAt, ...]
    design: tuple[Role, ...]

    def needed(self, truth: str, *, to_decide: bool = False) -> int | None:
        """Return the participants that give 90%, by a rising curve through those simulated."""
        from scipy.optimize import isotonic_regression

        own = [each for each in self.power if each.truth == truth]
        shares = isotonic_regression([e.decided if to_decide else e.power for e in own]).x
        if shares[-1] < WANTED_POWER:
            return None
        first = int(np.argmax(shares >= WANTED_POWER))
        around = slice(max(first - 1, 0), first + 1)
        logs = np.log([each.participants for each in own[around]])
        return math.ceil(math.exp(np.interp(WANTED_POWER, shares[around], logs)) - 1e-9)

    def _for_both(self, *, to_decide: bool) -> int | None:
        both = [self.needed(each.truth, to_decide=to_decide) for each in self.power[:2]]
        return None if None in both else max(filter(None, both))

    @property
    def participants_needed(self) -> int | None:
        """So many put the true theory ahead 90% of the time, whichever that is."""
        return self._for_both(to_decide=False)

    @property
    def participants_to_decide(self) -> int | None:
        """So many make it the sole winner 90% of the time."""
        return self._for_both(to_decide=True)

    @property
    def best_power(self) -> float:
        """The mean of the two theories' power, with the most participants that were simulated."""
        return sum(each.power for each in self.power[-2:]) / 2

    def is_better_than(self, other: "Prospect") -> bool:
        """Whether it needs clearly fewer people for one of the two aims, and no more for the other.

        The harder truth decides, and then the easier one.
        """
        for pick in (max, min):
            sizes = list(zip(self._sizes(pick), other._sizes(pick), strict=True))
            if any(own > others for own, others in sizes):
                return False
            # Sizes are rounded up, so one person is no gain.
            if any(own + 1 < CLEAR_GAIN * others for own, others in sizes):
                return True
        is_out_of_reach = min(self._sizes(min)) == math.inf
        return is_out_of_reach and self.best_power > max(other.best_power, ABOUT_CHANCE)

    def _sizes(self, pick: Callable[[Iterable[float]], float]) -> list[float]:
        truths = [each.truth for each in self.power[:2]]
        return [
            pick(self.needed(truth, to_decide=aim) or math.inf for truth in truths)
            for aim in (False, True)
        ]


@attrs.frozen
class Disagreement:
    """How likely each theory's people are, on average, to give a stimulus this category."""

    stimulus: str
    category: str
    predictions: dict[str, float]


@attrs.frozen(kw_only=True)
class ExperimentPlan(Displayable):
    """``true_parameters`` lists some of each theory's people, and ``truths`` says whence they come.

    Their data were fitted ``as_populations``, or with shared parameters, and with or without the
    ``response_stage``.

    ``proposed`` is the current design if no better was found, and None if none was sought, for the
    reason in ``unsought``. ``next_study`` has the proposed experiment, with blank data, if a study
    file can hold it.
    """

    study: str
    task: str
    seed: int
    theories: tuple[str, ...]
    truths: dict[str, str] = attrs.field(repr=False)
    true_parameters: dict[str, list[Json]] = attrs.field(repr=False)
    data_sets: int
    as_populations: bool
    response_stage: bool
    balanced: bool
    learnable: bool
    current: Prospect = attrs.field(repr=False)
    proposed: Prospect | None = attrs.field(repr=False)
    unsought: str = attrs.field(repr=False)
    disagreements: tuple[Disagreement, ...] = attrs.field(repr=False)
    archive: Path
    next_study: Study | None = attrs.field(repr=False, eq=False)

    @property
    def prospects(self) -> dict[str, Prospect]:
        other = self.proposed if self.proposed != self.current else None
        return {"current": self.current} | ({"proposed": other} if other else {})

    @property
    def can_be_told_apart(self) -> bool:
        return any(each.best_power >= ABOUT_CHANCE for each in self.prospects.values())

    def table(self) -> pd.DataFrame:
        """Return a row for each design, number of participants and true theory."""
        return pd.DataFrame(
            {"design": name, **attrs.asdict(each)}
            for name, prospect in self.prospects.items()
            for each in prospect.power
        )
