"""Papers' figures and claims, set beside what a run gives.

Any ``Paper`` defined in a module of this package is found by name.
"""

from collections.abc import Callable
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.catalogue import instances_in
from chrest_sim.core.display import Displayable
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import MAX_SEED, require_count
from chrest_sim.core.names import look_up
from chrest_sim.core.types import Floats
from chrest_sim.studies.fitting.record import Record
from chrest_sim.studies.validation.comparison import Comparison


@attrs.frozen
class Row:
    """A published number and ours. A median of searches has their ``span`` and no ``se``."""

    table: str
    name: str
    published: float
    ours: float = attrs.field(converter=float)
    se: float | None = None
    span: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        return f"{self.table}: {self.name}"


@attrs.frozen
class Claim:
    """Something that the paper says, and in how many of the ``searches`` it ``held``."""

    claim: str
    held: int = attrs.field(converter=int)
    evidence: str
    searches: int = 1

    @property
    def verdict(self) -> str:
        return {0: "no", self.searches: "yes"}.get(self.held, f"in {self.held} of {self.searches}")


@attrs.frozen(eq=False)
class Scatters:
    """Fitness in a search against one parameter, for each of some tasks."""

    record: Record
    theory: str
    parameter: str
    tasks: tuple[str, ...]


@attrs.frozen(eq=False)
class Curves:
    """For each way of searching, a value as [seed, generation]."""

    measured: str
    curves: dict[str, Floats]


Exhibit = Comparison | Scatters | Curves | Run
"""What a figure shows. A run stands for its participant's network."""


@attrs.frozen
class Reproduction(Displayable):
    """``methods`` says how our numbers came about. ``exhibits`` holds the figures' data by name."""

    paper: str
    seed: int
    methods: tuple[str, ...] = attrs.field(repr=False)
    rows: tuple[Row, ...] = attrs.field(repr=False)
    claims: tuple[Claim, ...] = attrs.field(repr=False)
    exhibits: dict[str, Exhibit] = attrs.field(repr=False, eq=False)

    def table(self) -> pd.DataFrame:
        """Return the rows."""
        return pd.DataFrame(map(attrs.asdict, self.rows))


@attrs.frozen
class Rerun:
    """What a paper is run again with: a folder for its archives, and a way to report progress."""

    folder: Path
    seed: int
    workers: int | None
    tell: Callable[[str], None]

    def __attrs_post_init__(self) -> None:
        require_count("seed", self.seed, 0, MAX_SEED)

    def seeds(self, count: int) -> list[int]:
        """Return the run's seed, and then others that a run with a nearby seed does not share."""
        others = np.random.default_rng(self.seed).integers(MAX_SEED, size=count - 1)
        return [self.seed, *others.tolist()]


@attrs.frozen
class Paper:
    name: str
    summary: str
    figures: tuple[str, ...]
    run: Callable[[Rerun], Reproduction]


def built_in_papers() -> dict[str, Paper]:
    return instances_in(__name__, Paper)


def find_paper(name: str) -> Paper:
    return look_up(name, built_in_papers(), "paper")
