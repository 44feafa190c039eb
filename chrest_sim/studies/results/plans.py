"""What a plan found."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np

from chrest_sim.core.display import Displayable
from chrest_sim.core.types import Json
from chrest_sim.definition.study import Study

if TYPE_CHECKING:
    import pandas as pd

WANTED_POWER = 0.9
ABOUT_CHANCE = 0.6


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
        def merit(each: Prospect) -> tuple[float, ...]:
            sizes = each.participants_needed, each.participants_to_decide
            return *(size or math.inf for size in sizes), -max(each.best_power, ABOUT_CHANCE)

        return merit(self) < merit(other)


@attrs.frozen
class Disagreement:
    """How likely each theory's true models are, on average, to give a stimulus this category."""

    stimulus: str
    category: str
    predictions: dict[str, float]


@attrs.frozen(kw_only=True)
class Plan(Displayable):
    """``true_parameters`` lists each theory's true models, and ``truths`` says whence they came.

    ``proposed`` is the current design if no better was found, and None if none was sought, for the
    reason in ``unsought``. ``next_study`` has the proposed experiment, with blank data.
    """

    study: str
    task: str
    seed: int
    theories: tuple[str, ...]
    truths: dict[str, str] = attrs.field(repr=False)
    true_parameters: dict[str, list[Json]] = attrs.field(repr=False)
    data_sets: int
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

    def table(self) -> "pd.DataFrame":
        """Return a row for each design, number of participants and true theory."""
        import pandas as pd

        return pd.DataFrame(
            {"design": name, **attrs.asdict(each)}
            for name, prospect in self.prospects.items()
            for each in prospect.power
        )
