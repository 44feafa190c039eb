"""How long a phase takes to learn, and how often it is never learnt."""

import math
from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Floats, Ints
from chrest_sim.tasks.measure import Measure, Readings, per_participant


@attrs.frozen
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


@attrs.frozen
class BlocksToCriterion(CriterionMeasure):
    """Blocks taken, those that met the criterion included. Whoever never meets it takes all."""

    name: ClassVar[str] = "blocks-to-criterion"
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


@attrs.frozen
class Failures(CriterionMeasure):
    """The share of participants who never meet the criterion."""

    name: ClassVar[str] = "failures"
    label: ClassVar[str] = "share that fails"
    possible: ClassVar[tuple[float, float]] = (0, 1)

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return np.asarray(~responses.met.any(axis=2), dtype=float)
