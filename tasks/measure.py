"""What is read off the simulated trials, to be compared with the human data."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar, Literal, Self, get_args

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Bools, Floats, Ints

Grouping = Literal["item", "block", "trial", "all"]
GROUPINGS: tuple[str, ...] = get_args(Grouping)
Pairs = tuple[tuple[str, str], ...]


def _pairs(pairs: Iterable[Sequence[object]]) -> Pairs:
    return tuple((str(condition), str(name)) for condition, name in pairs)


@attrs.frozen(eq=False)
class Readings:
    """Values as [model, participant, reading]. A cell's prediction is the mean of those in it.

    ``cell`` is [participant, reading]. Values that are not ``counted`` are left out.
    """

    values: Floats
    cell: Ints
    counted: Bools


@attrs.frozen
class Measure(ABC):
    """Turns the responses of one phase into a value for each of some named cells."""

    name: ClassVar[str]
    unit: ClassVar[str] = ""
    possible: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    averages_trials: ClassVar[bool] = False
    """Whether a cell is a plain mean of trials, so that cells can be pooled."""
    scores_unanswered: ClassVar[bool] = False
    """Whether a real trial without a response can be counted as an error."""
    depends_on_filling: ClassVar[bool] = False
    """Whether it matters how the trials after a criterion are counted."""
    by_category: ClassVar[bool] = False
    """Whether each group has a cell for every category, and the human data are counts."""
    reads: ClassVar[tuple[str, ...]] = ()
    """The columns of :mod:`chrest_sim.data.tidy.trials` that it takes from real trials."""
    needs: ClassVar[str] = "a value"
    """What a real trial lacks where :meth:`of_trials` is NaN."""
    reads_choice_times: ClassVar[bool] = False
    """Whether it reads the time of each choice."""
    reads_distribution: ClassVar[bool] = False
    """Whether it reads the distribution of each choice's times."""
    is_density: ClassVar[bool] = False
    """Whether its values say how likely real trials were, and so are only for a likelihood."""

    phase: str

    @property
    def quantities(self) -> tuple[str, ...]:
        """The named quantities that it reads."""
        return ()

    @property
    def names_categories(self) -> bool:
        """Whether its meaning changes if the categories are swapped."""
        return "response" in self.reads

    @property
    def keeps_trials_apart(self) -> bool:
        return False

    @property
    def label(self) -> str:
        """What is measured, as an axis names it."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def in_words(self) -> str:
        """What is measured, as a paper names it within a sentence."""
        return f"the measure “{self.label}”"

    def check(self, condition: Condition) -> None:
        """Refuse a condition on which this cannot be measured."""
        if not condition.phase(self.phase).takes_responses:
            raise InputError(f"Phase {self.phase!r} takes no responses. Measure another.")
        if self.reads_distribution and condition.phase(self.phase).deadline_ms:
            raise InputError(
                f"{self.name} takes whole distributions, which no deadline cuts. Leave that out."
            )

    def check_human(self, values: Floats) -> None:
        """Refuse human data that cannot be on this measure's scale."""
        low, high = self.possible
        outside = values[(values < low) | (values > high)]
        if outside.size:
            problem = f"The data hold {outside[0]:g}, but {self.name} is {low:g} to {high:g}."
            if high == 1 and 1 < outside[0] <= 100:
                problem += " If they are percentages, divide them by 100."
            raise InputError(problem)

    def lacking(self, predicted: Floats) -> str:
        """Say what a theory lacks, if these predictions show that it cannot be measured so."""
        is_absent = self.quantities and np.isnan(predicted).all()
        return f"it gives no {self.quantities[0]!r}." if is_absent else ""

    @abstractmethod
    def cells(self, condition: Condition) -> tuple[str, ...]:
        """Name the cells, such as the items or the blocks."""

    def groups(self, condition: Condition) -> tuple[str, ...]:
        """Name what real trials are sorted into, which for most measures is the cells."""
        return self.cells(condition)

    def variants(self, categories: Sequence[str]) -> Sequence[str]:
        """Name what tells a group's cells apart, if it has several."""
        return ("",)

    def cells_of(self, group: str, categories: Sequence[str]) -> list[str]:
        return _named_cells([group], self.variants(categories))

    def width(self, categories: Sequence[str]) -> int:
        """Return how many numbers are averaged for a group, which is usually one for each cell."""
        return len(self.variants(categories))

    def combined(self, parts: Floats) -> Floats:
        """Turn those means, along the last axis, into the cells."""
        return parts

    def suited_to(self, human: Floats) -> Self:
        """Return the measure with any settings that follow from the human values."""
        return self

    def with_trials(self, trials: pd.DataFrame, lengths: Mapping[str, int]) -> Self:
        """Return it with whatever it must know of the scored trials of a replay's conditions."""
        return self

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        """Return each real trial's value, or NaN where it has none."""
        raise InputError(f"{self.name} cannot be read from single trials. Name a column of values.")

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        """Return the human value of each group of real trials, which are numbered from 0."""
        return np.asarray(np.bincount(groups, self.of_trials(trials)) / np.bincount(groups))

    @abstractmethod
    def read(self, responses: Responses, condition: Condition) -> Readings:
        """Read the phase's responses."""

    def chance(self, condition: Condition) -> float | None:
        """Return what guessing predicts for every cell, if it predicts anything."""
        return None

    def worst(self, condition: Condition) -> float:
        """Return the highest value that a cell can have, or else a high one."""
        return self.possible[1] if self.possible[1] < math.inf else 1.0


@attrs.frozen
class TrialMeasure(Measure):
    """A value for every trial, averaged ``by`` item, block or trial, or over them all.

    Each of ``without_items`` and ``without_blocks`` is a (condition, name) to leave out.
    """

    averages_trials: ClassVar[bool] = True

    by: Grouping = attrs.field(default="item", kw_only=True)
    without_items: Pairs = attrs.field(default=(), converter=_pairs, kw_only=True)
    without_blocks: Pairs = attrs.field(default=(), converter=_pairs, kw_only=True)

    @property
    def keeps_trials_apart(self) -> bool:
        return self.by == "trial" and not (self.without_items or self.without_blocks)

    @abstractmethod
    def values(self, responses: Responses, condition: Condition) -> Floats:
        """Return each trial's value, as [model, participant, trial], or its ``width`` of them."""

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if self.by not in GROUPINGS:
            raise InputError(f"by cannot be {self.by!r}. Use {', '.join(GROUPINGS)}.")
        if self.by == "trial" and condition.phase(self.phase).is_shuffled(True):
            raise InputError(f"Phase {self.phase!r} is shuffled, so its trials cannot be matched.")

    def cells(self, condition: Condition) -> tuple[str, ...]:
        variants = self.variants(condition.design.categories)
        return _shared_cells(self._groups(condition), tuple(variants))

    def groups(self, condition: Condition) -> tuple[str, ...]:
        return self._groups(condition)

    def _groups(self, condition: Condition) -> tuple[str, ...]:
        phase = condition.phase(self.phase)
        if self.by in ("item", "all"):
            return phase.stimuli if self.by == "item" else ("all",)
        return tuple(map(str, range(1, 1 + (phase.blocks if self.by == "block" else phase.trials))))

    def trials_in(self, condition: Condition) -> list[int]:
        """Return how many trials a participant has in each group, if no criterion is met."""
        phase = condition.phase(self.phase)
        items = [
            item
            for item in phase.items
            if item.answer or "correct" not in self.reads
            if (condition.name, item.stimulus) not in self.without_items
        ]
        blocks = phase.blocks - sum(where == condition.name for where, _ in self.without_blocks)
        if self.by == "item":
            shown = Counter(item.stimulus for item in items)
            return [shown[name] * blocks for name in phase.stimuli]
        each = {"trial": 1, "block": len(items), "all": len(items) * blocks}[self.by]
        return [each] * len(self._groups(condition))

    def counted(self, responses: Responses, condition: Condition) -> Bools:
        """Mark the trials that have a value."""
        return responses.taken

    def read(self, responses: Responses, condition: Condition) -> Readings:
        values = self.values(responses, condition)
        cell, counted = self._sorted(responses, condition)
        if values.ndim == 3:
            return Readings(values, cell, counted)
        width = self.width(condition.design.categories)
        cell = cell[..., None] * np.int32(width) + np.arange(width, dtype=np.int32)
        flat = values.reshape(*values.shape[:2], -1)
        return Readings(flat, cell.reshape(len(cell), -1), counted.repeat(width, axis=2))

    def _sorted(self, responses: Responses, condition: Condition) -> tuple[Ints, Bools]:
        """Return each trial's group, and whether it counts."""
        phase, counted = condition.phase(self.phase), self.counted(responses, condition)
        if items := [name for where, name in self.without_items if where == condition.name]:
            unwanted = [condition.design.positions[name] for name in items]
            counted = counted & ~np.isin(responses.stimulus, unwanted)
        if blocks := [int(name) for where, name in self.without_blocks if where == condition.name]:
            counted = counted & ~np.isin(np.arange(phase.trials) // len(phase.items) + 1, blocks)
        if self.by == "item":
            shown = [condition.design.positions[name] for name in phase.stimuli]
            cell = np.zeros(len(condition.design.stimuli), dtype=np.int32)
            cell[shown] = np.arange(len(shown))
            return cell[responses.stimulus], counted
        size = {"block": len(phase.items), "trial": 1, "all": phase.trials}[self.by]
        cells = np.arange(phase.trials, dtype=np.int32) // np.int32(size)
        return np.tile(cells, (len(responses.stimulus), 1)), counted


def _named_cells(groups: Sequence[str], variants: Sequence[str]) -> list[str]:
    return [f"{group}: {each}" if each else group for group in groups for each in variants]


@lru_cache(maxsize=32)
def _shared_cells(groups: tuple[str, ...], variants: tuple[str, ...]) -> tuple[str, ...]:
    """The thousands of people in a replay mostly have the same."""
    return tuple(_named_cells(groups, variants))
