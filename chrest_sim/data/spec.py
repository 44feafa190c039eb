"""Every key of a study file. ``docs/reference/study-files.md`` says what each means."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import attrs

from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import Arrangement
from chrest_sim.core.experiment.experiment import Kind
from chrest_sim.core.experiment.stimuli import ResponseKind
from chrest_sim.core.feedback import FeedbackKind
from chrest_sim.core.names import as_spelt, listed
from chrest_sim.data.column_names import fields_in, is_pattern
from chrest_sim.data.toml_text import lone_or_list

FORMAT_VERSION = 1
UNANSWERED = "???"
"""What a draft has in place of a value that the data do not tell."""
PRESENTED = ("stimulus", "feature_string", "category", "associate")
RECORDED = ("response", "correct", "error", "rating", "reward", "loss", "shown", "time")
"""A wide table may give these two kinds of role to several columns."""
_NEEDS = {
    "characters": ["feature_string"],
    "split_at": ["feature_string", "associate", "options"],
    "features_of": ["stimulus"],
    "keys": ["response", "category"],
    "other_keys": ["response", "category"],
    "scores": ["correct", "error", "shown"],
    "no_response": ["response", "correct", "error", "rating"],
    "loss": ["reward"],
    "no_category": ["category", "shown"],
}


def stated_in(spec: Any) -> dict[str, Any]:
    """Return the keys of a part of a study that do not have their defaults, with their values."""
    return attrs.asdict(
        spec, recurse=False, filter=lambda key, value: value not in (key.default, [], {})
    )


@attrs.frozen(kw_only=True)
class Filter:
    """What a column must hold. Every part that is given must be true."""

    one_of: list[str] | None = None
    none_of: list[str] | None = None
    missing: bool | None = None
    min: float | None = None
    max: float | None = None


Where = Mapping[str, Filter]


def as_written(where: Where) -> dict[str, Any]:
    """Return filters as a study file has them."""
    tests = {name: stated_in(test) for name, test in where.items()}
    return {
        name: lone_or_list(own["one_of"]) if list(own) == ["one_of"] else own
        for name, own in tests.items()
    }


OfAllAttributes = Literal["nominal", "continuous", "cues", "none"]
Intended = Literal[
    "two roles",
    "revealing feature",
    "varying answers",
    "falling ratings",
    "slow rewards",
    "repeated trials",
    "changing categories",
    "odd category",
    "below chance",
    "changed responses",
    "scored study trials",
    "untaught test",
    "untimed responses",
    "order",
]


@attrs.frozen(kw_only=True)
class Declared:
    """What a study says of an attribute. ``values`` make it nominal, and ``bins`` continuous."""

    kind: Literal["nominal", "continuous", "cue"] | None = None
    values: list[str] = attrs.field(factory=list)
    bins: list[float] = attrs.field(factory=list)

    @property
    def continuous(self) -> bool:
        return self.kind == "continuous" or bool(self.bins)


@attrs.frozen(kw_only=True, slots=False)
class Origin:
    """Where a table, or a part of one, comes from."""

    file: str | None = None
    text: str | None = None
    sheet: str | None = None
    range: str | None = None
    encoding: str | None = None
    header: int | None = None
    columns: list[str] = attrs.field(factory=list)
    fields: dict[str, str] = attrs.field(factory=dict)

    def sheets_among(self, names: Iterable[str]) -> dict[str, dict[str, str]]:
        """Return the sheets that may be meant, each with the fields in its name."""
        names = list(names)
        if self.sheet is None:
            return {name: {} for name in names}
        if self.sheet in names or not is_pattern(self.sheet):
            return {as_spelt(self.sheet, names, "sheet"): {}}
        found = {n: each for n in names if (each := fields_in(n, self.sheet)) is not None}
        if not found:
            raise InputError(f"No sheet matches {self.sheet!r}. It has: {listed(names)}.")
        return found


@attrs.frozen(kw_only=True)
class OtherKeys:
    """What the keys mean in some rows, as when they were counterbalanced."""

    where: dict[str, Filter]
    keys: dict[str, str]


@attrs.frozen(kw_only=True, slots=False)
class TableSpec(Origin):
    """A table's source, the columns that hold each thing, and how their values are written."""

    stimulus: str | None = None
    features: list[str] = attrs.field(factory=list)
    feature_string: str | None = None
    characters: list[int] = attrs.field(factory=list)
    split_at: str | None = None
    features_of: dict[str, str] = attrs.field(factory=dict)
    category: str | None = None
    associate: str | None = None
    targets: list[str] = attrs.field(factory=list)
    probabilities: dict[str, str] = attrs.field(factory=dict)
    rewards: dict[str, str] = attrs.field(factory=dict)
    options: list[str] = attrs.field(factory=list)
    condition: str | None = None
    participant: str | None = None
    block: str | None = None
    first_block: int | None = None
    response: str | None = None
    correct: str | None = None
    error: str | None = None
    rating: str | None = None
    reward: str | None = None
    loss: str | None = None
    shown: str | None = None
    time: str | None = None
    time_unit: Literal["ms", "s"] = "ms"
    keys: dict[str, str] = attrs.field(factory=dict)
    other_keys: list[OtherKeys] = attrs.field(factory=list)
    scores: dict[str, Literal["right", "wrong"]] = attrs.field(factory=dict)
    no_response: list[str] = attrs.field(factory=list)
    no_category: list[str] = attrs.field(factory=list)
    no_time: list[float] | None = None
    parts: list[Origin] = attrs.field(factory=list)
    decimal: Literal[".", ","] | None = None
    letter_case: dict[str, Literal["matters", "ignored"]] = attrs.field(factory=dict)
    where: dict[str, Filter] = attrs.field(factory=dict)
    source: str = ""
    lists: dict[str, list[str]] = attrs.field(factory=dict, metadata={"is_key": False})
    """Where a role was given several columns, those, by the name that stands for them."""
    merged: dict[str, list[str]] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        if self.correct and self.error:
            raise InputError("Give correct or error, not both.")
        if sum(map(bool, (self.features, self.feature_string, self.features_of))) > 1:
            raise InputError("Give features, feature_string or features_of, not both.")

    def require_no_idle_key(self) -> None:
        for key, needs in _NEEDS.items():
            if getattr(self, key) and not any(getattr(self, each) for each in needs):
                raise InputError(f"{key} does nothing without a {needs[0]} column. Name that.")

    def named(self, role: str) -> str:
        name: str | None = getattr(self, role)
        if name is None:
            raise InputError(f"This needs a {role} column. Name it in the table: {role} = '...'.")
        return name

    @property
    def score(self) -> str | None:
        """The column that says whether a response was right."""
        return self.correct or self.error

    @property
    def outcome(self) -> str | None:
        """The column that holds the response, or else its score."""
        return self.response or self.score

    @property
    def answer(self) -> str | None:
        """The column that holds the right answer."""
        return self.category or self.associate

    @property
    def has_features(self) -> bool:
        return bool(self.features or self.feature_string or self.features_of)

    @property
    def stimulus_columns(self) -> list[str]:
        return [name for name in (self.stimulus, self.feature_string, *self.features) if name]

    @property
    def named_columns(self) -> list[str]:
        about = self.category, self.associate, self.condition, self.participant, self.block
        given = (getattr(self, role) for role in RECORDED)
        per_category = *self.probabilities.values(), *self.rewards.values(), *self.options
        names = *about, *self.targets, *per_category, *given
        return [*self.stimulus_columns, *filter(None, names)]

    @property
    def columns_used(self) -> set[str]:
        several = [*self.lists.values(), *self.merged.values()]
        return {*self.where, *self.named_columns}.union(*several)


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
    scale: list[float] = attrs.field(factory=list)
    feedback_type: FeedbackKind | None = None
    unrewarded: float | None = None
    recognition: bool = False
    pools: bool = False
    boards: BoardsSpec | None = None
    patterns: PatternsSpec | None = None
    outcomes: Literal["drawn", "exact"] | None = None
    attributes: dict[str, Declared] | OfAllAttributes = attrs.field(factory=dict)
    counterbalanced: bool = False
    conditions: dict[str, ConditionSpec] = attrs.field(factory=dict)
    where: dict[str, Filter] = attrs.field(factory=dict)
    intended: list[Intended] = attrs.field(factory=list)
    ignored: list[str] = attrs.field(factory=list)

    replay: str | None = None
    fresh_start: list[str] = attrs.field(factory=list)
    order: list[str] = attrs.field(factory=list)
    runs: list[dict[str, Filter]] = attrs.field(factory=list)
    study_trials: dict[str, Filter] = attrs.field(factory=dict)
    test_trials: dict[str, Filter] = attrs.field(factory=dict)
    feedback: dict[str, Filter] | Literal["all"] = attrs.field(factory=dict)

    @property
    def describes_study(self) -> bool:
        """Whether a replay's trials follow a study phase that was not recorded."""
        return bool(self.phases or any(each.phases for each in self.conditions.values()))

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
    by: str | None = None


@attrs.frozen(kw_only=True)
class StudySpec:
    format: int = FORMAT_VERSION
    name: str | None = None
    summary: str = ""
    references: list[str] = attrs.field(factory=list)
    response_stage: bool = True
    pooled: bool = False
    include: dict[str, list[str]] = attrs.field(factory=dict)
    tables: dict[str, TableSpec] = attrs.field(factory=dict)
    experiment: list[ExperimentSpec] = attrs.field(factory=list)
    targets: dict[str, float] = attrs.field(factory=dict)
    tasks: list[TaskSpec] = attrs.field(factory=list)
    theories: dict[str, dict[str, Any]] | list[str] = attrs.field(factory=dict)
    search: dict[str, Any] = attrs.field(factory=dict)
