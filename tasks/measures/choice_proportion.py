"""How often each stimulus is put in a category."""

from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.types import Floats
from chrest_sim.tasks.measure import TrialMeasure


@attrs.frozen
class ChoiceProportion(TrialMeasure):
    """The mean probability of answering ``category``, so no noise comes from sampling answers."""

    name: ClassVar[str] = "choice-proportion"
    possible: ClassVar[tuple[float, float]] = (0, 1)
    names_categories: ClassVar[bool] = True
    reads: ClassVar[tuple[str, ...]] = ("response",)

    category: str

    @property
    def label(self) -> str:
        return f"P({self.category})"

    def check(self, condition: Condition) -> None:
        super().check(condition)
        if condition.design.response == "rating":
            raise InputError("A rating task has no choices. Measure its quantity.")
        if self.category not in condition.design.categories:
            known = ", ".join(condition.design.categories)
            raise InputError(f"{self.category!r} is not a category. Choose from: {known}.")

    def values(self, responses: Responses, condition: Condition) -> Floats:
        return responses.probabilities[..., condition.design.categories.index(self.category)]

    def of_trials(self, trials: pd.DataFrame) -> Floats:
        return np.asarray(trials["response"] == self.category, dtype=float)

    def chance(self, condition: Condition) -> float:
        return 1 / len(condition.design.categories)
