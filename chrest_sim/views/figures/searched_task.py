"""One task of a search, as figures read it from an archive."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from chrest_sim.studies.fitting.record import Record, read_record
from chrest_sim.studies.results.results import Comparisons, Fit, TaskResult
from chrest_sim.studies.results.snapshot import TaskSnapshot
from chrest_sim.views.documents import verdict
from chrest_sim.views.documents.wording import FITNESS_NAMES
from chrest_sim.views.figures.plotting import MOST_THEORIES, NothingToDrawError, theory_styles

Source = Record | str | Path
POOLED = "all"
NO_HUMAN_VALUES = "{} has no human values on the scale of its predictions, or too many."


def record_of(source: Source) -> Record:
    return source if isinstance(source, Record) else read_record(source)


def measure_in_words(task: TaskSnapshot) -> str:
    """A measure without a label of its own goes by its name, such as response-time."""
    name = str(task.measure.get("quantity", task.measure["name"]))
    return task.measured.replace(name, re.sub("[-_]", " ", name), 1)


def by_theory(people: pd.DataFrame, predictions: Mapping[str, Sequence[float]]) -> pd.DataFrame:
    """Repeat the people's rows for each theory, with its predictions."""
    tables = (people.assign(theory=name, prediction=own) for name, own in predictions.items())
    return pd.concat(tables, ignore_index=True)


def pooled_rows(pooled: Comparisons, label: str, theories: Iterable[str]) -> pd.DataFrame:
    """Return a row for each theory and each group of trials, which the column ``label`` names."""
    people = pd.DataFrame({"condition": pooled.conditions or POOLED, label: pooled.labels})
    people = people.assign(trials=pooled.counts, human=pooled.people)
    if pooled.participants:
        people["human_se"], people["participants"] = np.array(pooled.se, float), pooled.participants
    return by_theory(people, {name: pooled.theories[name] for name in theories})


class SearchedTask:
    """``styles`` has the few best theories, in the verdict's order once there are results.

    The others are ``hidden``, except in a figure that has a row for each.
    """

    def __init__(self, source: Source, task: str) -> None:
        record = self.record = record_of(source)
        self.index = record.task_index(task)
        self.name = record.header.tasks[self.index]
        self.described = record.snapshot.tasks[self.name]
        self.conditions = record.snapshot.experiments[self.described.experiment]
        entries = record.results.entries(self.name) if record.results else []
        self.entries = {each.theory: each for each in entries}
        scores = {t: own.get(self.name) for t, own in record.standings[-1].best.items()}
        searched = {theory: score for theory, score in scores.items() if score is not None}
        theories = list(self.entries) or sorted(searched, key=searched.__getitem__)
        self.every_style = theory_styles(record.theories)
        self.styles = {name: self.every_style[name] for name in theories[:MOST_THEORIES]}
        self.hidden = len(theories) - len(self.styles)

    @property
    def result(self) -> TaskResult:
        return self.record.fresh_results().tasks[self.index]

    def label(self, *, judged: bool = False) -> str:
        """Name the task's fitness or, with any complexity penalty, what is ``judged``."""
        function, unit = str(self.described.fitness["name"]), self.described.unit
        name = verdict.judged(self.result) if judged else FITNESS_NAMES.get(function, function)
        label = f"{name} on {self.name}"
        return f"{label} ({unit})" if unit not in name else label

    @property
    def measured(self) -> str:
        if trials := self.result.trials:
            return trials.measured[0]
        return measure_in_words(self.described)

    def best_fit(self, theory: str) -> Fit:
        return self.record.fresh_results().best(theory, self.name).fits[self.name]

    def predictions(self) -> pd.DataFrame:
        """Return each human value beside the prediction of each theory's best model for it."""
        if trials := self.result.trials:
            return pooled_rows(trials.by_item, "cell", self.styles).assign(se=0.0)
        if not self.described.plotted:
            raise NothingToDrawError(NO_HUMAN_VALUES.format(self.name))
        people = pd.DataFrame(self.described.human, columns=["condition", "cell"])
        people["human"] = self.described.plotted
        fits = {theory: self.best_fit(theory) for theory in self.styles}
        data = by_theory(people, {theory: fit.predictions for theory, fit in fits.items()})
        return data.assign(se=[se for fit in fits.values() for se in fit.prediction_se])
