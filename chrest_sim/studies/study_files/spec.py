"""Every key of a study file. ``docs/study-files.md`` says what each means."""

from typing import Any, Literal

import attrs

from chrest_sim.core.experiment.experiment import Kind
from chrest_sim.core.experiment.stimuli import ResponseKind
from chrest_sim.core.experiment.viewing import Arrangement
from chrest_sim.tasks.data.filters import Filter
from chrest_sim.tasks.data.formats.origin import Origin
from chrest_sim.tasks.data.roles import Roles
from chrest_sim.tasks.data.stimuli import Declared

FORMAT_VERSION = 1
UNANSWERED = "???"
"""What a draft has in place of a value that the data do not tell."""


@attrs.frozen(kw_only=True, slots=False)
class TableSpec(Origin, Roles):
    parts: list[Origin] = attrs.field(factory=list)
    decimal: Literal[".", ","] | None = None
    letter_case: dict[str, Literal["matters", "ignored"]] = attrs.field(factory=dict)
    where: dict[str, Filter] = attrs.field(factory=dict)
    source: str = ""
    lists: dict[str, list[str]] = attrs.field(factory=dict, metadata={"is_key": False})
    """Where a role was given several columns, those, by the name that stands for them."""
    factors: list[str] = attrs.field(factory=list, metadata={"is_key": False})
    """The columns, if there are several, whose values together name a row's condition."""


@attrs.frozen(kw_only=True)
class PhaseSpec:
    name: str | None = None
    kind: Kind | None = None
    items: list[str] = attrs.field(factory=list)
    where: dict[str, Filter] = attrs.field(factory=dict)
    frequency: dict[str, int] | int | str = attrs.field(factory=dict)
    blocks: int = 1
    order: Literal["shuffled", "listed", "model"] = "shuffled"
    interval_ms: float | None = None
    deadline_ms: float | None = None
    criterion: int | None = None
    tolerance: float | None = None


@attrs.frozen(kw_only=True, slots=False)
class ConditionSpec:
    members: dict[str, list[str]] = attrs.field(factory=dict)
    prototypes: dict[str, list[str]] = attrs.field(factory=dict)
    phases: list[PhaseSpec] = attrs.field(factory=list)
    interval_ms: float | None = None
    deadline_ms: float | None = None


@attrs.frozen(kw_only=True)
class PatternsSpec:
    attributes: int
    range: list[float] = attrs.field(factory=list)
    values: list[str] = attrs.field(factory=list)
    prototype: str
    distortion: str
    copies: str | None = None


@attrs.frozen(kw_only=True)
class BoardsSpec:
    practice: str
    tests: str | None = None
    pieces: str | None = None
    move: int | None = None
    nodes: dict[str, int]
    positions: dict[str, Arrangement] | list[Arrangement] = attrs.field(factory=list)
    seconds: list[float]


@attrs.frozen(kw_only=True, slots=False)
class ExperimentSpec(ConditionSpec):
    name: str | None = None
    summary: str = ""
    stimuli: str | None = None
    categories: list[str] = attrs.field(factory=list)
    response: ResponseKind | None = None
    recognition: bool = False
    pools: bool = False
    boards: BoardsSpec | None = None
    patterns: PatternsSpec | None = None
    outcomes: Literal["drawn", "exact"] | None = None
    attributes: dict[str, Declared] | Literal["nominal", "continuous", "cues", "none"] = (
        attrs.field(factory=dict)
    )
    conditions: dict[str, ConditionSpec] = attrs.field(factory=dict)
    where: dict[str, Filter] = attrs.field(factory=dict)

    replay: str | None = None
    fresh_start: list[str] = attrs.field(factory=list)
    order: list[str] = attrs.field(factory=list)
    runs: list[dict[str, Filter]] = attrs.field(factory=list)
    study_trials: dict[str, Filter] = attrs.field(factory=dict)
    test_trials: dict[str, Filter] = attrs.field(factory=dict)
    feedback: dict[str, Filter] | Literal["all"] = attrs.field(factory=dict)

    @property
    def filters(self) -> list[dict[str, Filter]]:
        own = [self.where, self.study_trials, self.test_trials, self.feedback, *self.runs]
        return [each for each in (*own, *(p.where for p in self.phases)) if isinstance(each, dict)]


@attrs.frozen(kw_only=True)
class TaskSpec:
    name: str | None = None
    experiment: str | None = None
    phase: str | None = None
    measure: str
    category: str | None = None
    quantity: str | None = None
    by: list[str] = attrs.field(factory=list)
    filled: bool | None = None
    split: Literal["choice", "accuracy", "none"] | None = None
    quantiles: list[float] | None = None
    fitness: str = "sse"
    margin: float | None = None
    relative_to: str | None = None

    table: str | None = None
    where: dict[str, Filter] = attrs.field(factory=dict)
    condition: str | None = None
    match: Literal["position"] | None = None
    values: list[str] = attrs.field(factory=list)
    cells: dict[str, str] = attrs.field(factory=dict, metadata={"is_key": False})
    """Where ``values`` was given as a table, the column of each of a group's cells."""
    of: list[str] = attrs.field(factory=list)
    responses: list[str] = attrs.field(factory=list)
    unit: Literal["%", "ms", "s"] | None = None
    counts: dict[str, str] = attrs.field(factory=dict)
    out_of: str | None = None
    unanswered: Literal["left out", "wrong", "filled"] | None = None
    order: list[list[str]] = attrs.field(factory=list)
    participants: int | None = None
    assumed: bool = False
    source: str | None = None


@attrs.frozen(kw_only=True)
class SearchedSpec:
    range: list[float] | None = None
    per_condition: bool = False
    per_experiment: bool = False
    tied: list[list[str]] = attrs.field(factory=list)


@attrs.frozen(kw_only=True)
class StudySpec:
    format: int = FORMAT_VERSION
    name: str | None = None
    summary: str = ""
    references: list[str] = attrs.field(factory=list)
    include: dict[str, list[str]] = attrs.field(factory=dict)
    tables: dict[str, TableSpec] = attrs.field(factory=dict)
    experiment: list[ExperimentSpec] = attrs.field(factory=list)
    targets: dict[str, float] = attrs.field(factory=dict)
    tasks: list[TaskSpec] = attrs.field(factory=list)
    theories: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    search: dict[str, Any] = attrs.field(factory=dict)
