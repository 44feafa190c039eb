"""How often the answer is wrong, how long a phase takes to learn, and how often it never is."""

import math
from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Bools, Floats, Ints
from chrest_sim.tasks.measure import Measure, Readings, TrialMeasure


def per_participant(totals: Floats | Ints, trials: pd.DataFrame, groups: Ints) -> Floats:
    """Divide each group's total by the number of participants in its condition."""
    people = trials.groupby("condition", observed=True)["participant"].transform("nunique")
    return np.asarray(totals / people.groupby(groups).first())


@attrs.frozen
class Errors(TrialMeasure):
    """The share of wrong answers. Trials after the criterion count as right, if ``filled``."""

    name: ClassVar[str] = "errors"
    in_words: ClassVar[str] = "the error rate"
    label: ClassVar[str] = "P(error)"
    possible: ClassVar[tuple[float, float]] = (0, 1)
    scores_unanswered: ClassVar[bool] = True
    reads: ClassVar[tuple[str, ...]] = ("correct",)
    needs: ClassVar[str] = "a right answer"
    depends_on_filling: ClassVar[bool] = True

    filled: bool = attrs.field(default=True, kw_only=True)

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if condition.design.response == "rating":
            raise InputError("No rating is an error. Measure its quantity.")
        if all(item.answer is None for item in condition.phase(self.phase).items):
            raise InputError(f"Phase {self.phase!r} has no right answers, and so no errors.")

    def values(self, responses: Responses, condition: Condition) -> Floats:
        chances, answers = responses.probabilities, np.maximum(responses.answer, 0)
        places = np.arange(answers.size).reshape(answers.shape) * chances.shape[3] + answers
        right = chances.reshape(len(chances), -1).take(places, axis=1)
        return np.where(responses.taken, 1 - right, 0.0)

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return 1 - trials["correct"].to_numpy()

    def groups(self, condition: Condition) -> tuple[str, ...]:
        if self.by != "item":
            return self.cells(condition)
        items = condition.phase(self.phase).distinct_items
        return tuple(dict.fromkeys(item.stimulus for item in items if item.answer))

    def counted(self, responses: Responses, condition: Condition) -> Bools:
        filled = self.filled and bool(condition.phase(self.phase).criterion)
        return np.asarray((responses.taken | filled) & (responses.answer >= 0))

    def chance(self, condition: Condition) -> float | None:
        right = condition.design.chance
        return None if right is None else 1 - right


class Accuracy(Errors):
    """The share of right answers."""

    name: ClassVar[str] = "accuracy"
    in_words: ClassVar[str] = "the accuracy"
    label: ClassVar[str] = "P(correct)"

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return 1 - super().values(responses, condition)

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return trials["correct"].to_numpy()

    def chance(self, condition: Condition) -> float | None:
        errors = super().chance(condition)
        return None if errors is None else 1 - errors


class ErrorCount(Errors):
    """How many wrong answers a participant gives, on average, before the phase ends."""

    name: ClassVar[str] = "error-count"
    in_words: ClassVar[str] = "the number of errors per participant"
    label: ClassVar[str] = "errors per participant"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)
    averages_trials: ClassVar[bool] = False
    depends_on_filling: ClassVar[bool] = False
    reads: ClassVar[tuple[str, ...]] = ("correct", "condition", "participant")

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        return per_participant(np.bincount(groups, self.of_trials(trials)), trials, groups)

    def read(self, responses: Responses, condition: Condition) -> Readings:
        each = super().read(responses, condition)
        # Every participant has equally many trials planned in a cell, so the mean gives the sum.
        planned = np.bincount(each.cell[0])[each.cell]
        scored = each.values * each.counted * planned
        return Readings(scored, each.cell, np.ones(scored.shape, dtype=bool))

    def chance(self, condition: Condition) -> None:
        return None

    def worst(self, condition: Condition) -> float:
        return condition.phase(self.phase).trials / len(self.cells(condition))


class CriterionMeasure(Measure):
    """One value for each participant of a phase that has a criterion."""

    @abstractmethod
    def values(self, responses: Responses, condition: Condition) -> Floats:
        """Return [model, participant]."""

    def check(self, condition: Condition) -> None:
        if not condition.phase(self.phase).criterion:
            raise InputError(f"Phase {self.phase!r} has no criterion. Give it one.")

    def cells(self, condition: Condition) -> tuple[str, ...]:
        return ("all",)

    def read(self, responses: Responses, condition: Condition) -> Readings:
        values = self.values(responses, condition)[..., None]
        return Readings(values, np.zeros(values.shape[1:], np.int32), np.ones(values.shape, bool))


class BlocksToCriterion(CriterionMeasure):
    """Blocks taken, those that met the criterion included. Whoever never meets it takes all."""

    name: ClassVar[str] = "blocks-to-criterion"
    in_words: ClassVar[str] = "the number of blocks to criterion"
    label: ClassVar[str] = "blocks to criterion"
    unit: ClassVar[str] = "blocks"
    possible: ClassVar[tuple[float, float]] = (0, math.inf)
    reads: ClassVar[tuple[str, ...]] = ("condition", "participant", "block")

    def values(self, responses: Responses, condition: Condition) -> Floats:
        block_starts = responses.taken[:, :, :: len(condition.phase(self.phase).items)]
        return np.asarray(block_starts.sum(axis=2), dtype=float)

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return np.asarray(trials["block"].cat.codes, dtype=float)

    def observed(self, trials: pd.DataFrame, groups: Ints) -> Floats:
        firsts = ~trials[["participant", "block"]].assign(group=groups).duplicated()
        return per_participant(np.bincount(groups[firsts]), trials, groups)

    def worst(self, condition: Condition) -> float:
        return condition.phase(self.phase).blocks


class Failures(CriterionMeasure):
    """The share of participants who never meet the criterion."""

    name: ClassVar[str] = "failures"
    in_words: ClassVar[str] = "the proportion who never met the criterion"
    label: ClassVar[str] = "share that fails"
    possible: ClassVar[tuple[float, float]] = (0, 1)

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return np.asarray(~responses.met.any(axis=2), dtype=float)
