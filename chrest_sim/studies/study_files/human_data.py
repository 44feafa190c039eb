"""A task's human data, from a table of item values or of single trials."""

import attrs
import numpy as np

from chrest_sim.core.errors import InputError, as_spelt, plain, within
from chrest_sim.core.experiment import Experiment
from chrest_sim.core.types import Floats
from chrest_sim.studies.study_files import coverage
from chrest_sim.studies.study_files.datasets import Dataset
from chrest_sim.studies.study_files.matching import Groups, planned_groups
from chrest_sim.studies.study_files.replayed import Replay
from chrest_sim.studies.study_files.spec import TaskSpec
from chrest_sim.tasks.cells import Cell
from chrest_sim.tasks.data.roles import MS_PER_UNIT, Rows
from chrest_sim.tasks.data.spelling import label_key
from chrest_sim.tasks.data.table import NONE, Column, combinations
from chrest_sim.tasks.fitness import Fitness
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.choices import Choices


@attrs.frozen(eq=False)
class HumanData:
    """``dataset`` keeps the rows that were scored."""

    values: dict[Cell, float]
    dataset: Dataset
    pools: dict[Cell, list[Cell]] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class Collector:
    task: TaskSpec
    experiment: Experiment
    measure: Measure
    fitness: Fitness

    @property
    def _categories(self) -> tuple[str, ...]:
        return self.experiment.conditions[0].design.categories

    def from_items(self, dataset: Dataset) -> HumanData:
        """Read a value or some counts from each row. Only participants may share a cell."""
        if (self.task.counts or self.task.out_of) and not self.measure.names_categories:
            raise InputError("counts and out_of are for the measures of choices. Name values.")
        dataset = self._in_condition(dataset)
        rows = dataset.rows(self._categories)
        counts = self._counts(rows) if self.task.counts or self.task.out_of else None
        values = self._values(rows) if counts is None else counts.sum(axis=1)
        present = ~np.isnan(values) if counts is None else values > 0
        dataset = dataset.keeping_among(present, "without a value")
        # Matching by position needs every row; matching by name need not know an empty one.
        matched = present | (self.task.match == "position")
        groups = planned_groups(rows.only(matched), self.experiment, self.measure, self.task)
        codes, rows = groups.codes[present[matched]], rows.only(present)
        people = [rows.required("participant").codes] if rows.roles.participant else []
        same, first = combinations([codes, *people], len(rows))
        rows.table.refuse(
            first[same] != np.arange(len(rows)),
            lambda row: (
                f"{groups.labels[codes[row]][1]!r} is in {rows.table.place(first[same[row]])} "
                "too. Name the column that tells them apart, as the condition or the participant."
            ),
        )
        size = len(groups.labels)
        if counts is None:
            sums, number = np.bincount(codes, values[present], size), np.bincount(codes, None, size)
            means = sums / np.where(number, number, np.nan)
            return HumanData(self._by_cell(groups, means), dataset)
        totals = np.zeros((size, counts.shape[1]))
        np.add.at(totals, codes, counts[present])
        if not isinstance(self.measure, Choices):
            category = self._categories.index(self._category())
            totals = _shares(totals)[:, category]
        return HumanData(self._by_cell(groups, totals), dataset)

    def _category(self) -> str:
        if self.task.category is None:
            raise InputError("Say of which category these are the proportions: category = '...'.")
        return as_spelt(self.task.category, self._categories, "category")

    def _values(self, rows: Rows) -> Floats:
        name, unit = str(self.task.values), self.task.unit
        if isinstance(self.measure, Choices) and not self.task.out_of:
            raise InputError("The measure choices needs counts, or values that are out_of a total.")
        share = self.measure.possible == (0, 1)
        if unit is not None and not (share if unit == "%" else self.measure.unit == "ms"):
            raise InputError(f"{self.measure.name} cannot be in {unit}. Leave out the unit.")
        values = rows.table.numbers(name, percentages=(unit == "%") if share else None)
        absolute = self.fitness.on_measures_scale and not self.task.relative_to
        if (share and absolute) or self.task.out_of:
            rows.table.refuse(
                (values < 0) | (values > 1),
                lambda row: (
                    f"{name} is {rows.table.column(name)[row]}, which is no proportion. "
                    "For percentages, give the task unit = '%'."
                ),
            )
        signs = any(text.endswith("%") for text in rows.table.column(name).texts)
        if unit == "%" and not signs and not (values > 0.01).any():
            raise InputError(
                f"{rows.table.name}: {name} is never above 1, so leave out unit = '%'."
            )
        values = values * MS_PER_UNIT.get(unit or self._time_unit(rows), 1.0)
        if self.measure.unit == "ms" and absolute:
            with within(f"{rows.table.name}, column {name!r}"):
                self.measure.check_human(values[~np.isnan(values)])
        return values

    def _time_unit(self, rows: Rows) -> str:
        return rows.roles.time_unit if self.measure.unit == "ms" else ""

    def _counts(self, rows: Rows) -> Floats:
        """Return [row, category]. ``out_of`` gives the count of the one category not named."""
        task, table = self.task, rows.table
        known = {
            as_spelt(k, self._categories, "category"): table.numbers(c)
            for k, c in task.counts.items()
        }
        others = [each for each in self._categories if each not in known]
        if task.out_of:
            total = float(task.out_of) if task.out_of.isdecimal() else table.numbers(task.out_of)
            if task.values:
                known = {self._category(): (self._values(rows) * total).round()}
                others = [each for each in self._categories if each not in known]
            if not others:
                unequal = np.abs(np.sum(list(known.values()), axis=0) - total) > 0
                table.refuse(unequal, lambda _: f"the counts do not sum to {task.out_of}.")
            elif len(others) == 1:
                known[others.pop()] = total - np.sum(list(known.values()), axis=0)
        if others:
            raise InputError("Give the counts of every category, or of all but one with out_of.")
        counts = np.column_stack([known[each] for each in self._categories])
        wrong = ((counts < 0) | (counts != counts.round())).any(axis=1)
        empty = np.isnan(counts).all(axis=1)
        table.refuse(wrong & ~empty, lambda _: "each count must be a whole number of 0 or more.")
        return np.nan_to_num(counts)

    def from_trials(self, dataset: Dataset) -> HumanData:
        """Pool single trials into the cells of a planned experiment."""
        dataset = self._in_condition(dataset)
        about = self.experiment, self.measure, self.task
        if dataset.spec.participant:
            coverage.require_planned_length(dataset.rows(), *about)
        if not self.task.filled:
            real = coverage.before_criterion(dataset.rows(self._categories), *about)
            dataset = dataset.keeping_among(real, "after the criterion")
        dataset = self._scorable(dataset)
        rows = dataset.rows(self._categories)
        groups = planned_groups(rows, self.experiment, self.measure, self.task)
        return HumanData(self._by_cell(groups, self.measure.observed(rows, groups.codes)), dataset)

    def from_replay(self, dataset: Dataset, replay: Replay) -> HumanData:
        """Pool trials by any columns. Each is predicted by its own place in the replay."""
        if not self.measure.averages_trials:
            raise InputError(f"A replay cannot give {self.measure.name}. Use phases instead.")
        dataset = dataset.keeping(replay.responds, "for study only")
        dataset = self._scorable(self._in_condition(dataset), replay)
        rows, kept = self._rows(dataset, replay), dataset.kept
        sessions = [replay.conditions[each].name for each in replay.session[kept].tolist()]
        trials = list(zip(sessions, map(str, replay.trial[kept].tolist()), strict=True))
        by = self.task.by or ["trial" if self.fitness.is_likelihood else "item"]
        if list(map(plain, by)) == ["trial"]:
            groups = Groups(np.arange(len(rows)), trials)
            values = self.measure.observed(rows, groups.codes)
            return HumanData(self._by_cell(groups, values, sparse=True), dataset)
        groups = self._pooled(rows, by, replay, dataset)
        members: list[list[tuple[str, str]]] = [[] for _ in groups.labels]
        for code, trial in zip(groups.codes.tolist(), trials, strict=True):
            members[code].append(trial)
        pools: dict[Cell, list[Cell]] = {
            (group, name): [(session, self._cells(trial)[place]) for session, trial in each]
            for (group, label), each in zip(groups.labels, members, strict=True)
            for place, name in enumerate(self._cells(label))
        }
        values = self.measure.observed(rows, groups.codes)
        return HumanData(self._by_cell(groups, values), dataset, pools)

    def _pooled(self, rows: Rows, by: list[str], replay: Replay, dataset: Dataset) -> Groups:
        stimuli = Column(replay.stimuli.codes[dataset.kept], replay.stimuli.texts)
        distinct, numbers = np.unique(stimuli.texts, return_inverse=True)
        special = {
            "item": lambda: Column(numbers[stimuli.codes], distinct.tolist()),
            "block": lambda: (
                rows.required("block") if rows.roles.block else rows.table.required_labels("block")
            ),
            "all": lambda: Column.constant("all", len(rows)),
        }
        columns = [
            special[plain(name)]() if plain(name) in special else rows.table.required_labels(name)
            for name in by
        ]
        codes, first = combinations([c.codes for c in (rows.conditions, *columns)], len(rows))
        right = replay.right[dataset.kept]
        if list(map(plain, by)) == ["item"] and self.measure.names_categories:
            highest = np.full(len(first), NONE)
            np.maximum.at(highest, codes, right)
            people, earliest = combinations([codes, replay.session[dataset.kept]], len(rows))
            own = np.full(len(earliest), NONE)
            np.maximum.at(own, people, right)
            rows.table.refuse(
                (own[people] != NONE) & (own[people] != highest[codes]),
                lambda row: (
                    f"{stimuli[row]!r} is in another category for other people, so pooling "
                    "it would mix items. Pool by another column, or fit each participant."
                ),
            )
        labels = [(rows.conditions[row], " ".join(c[row] for c in columns)) for row in first]
        return Groups(codes, labels)

    def _in_condition(self, dataset: Dataset) -> Dataset:
        if self.task.condition is None or dataset.spec.condition is None:
            return dataset
        column = dataset.rows().conditions
        name = as_spelt(label_key(self.task.condition), column.texts, "condition")
        return dataset.keeping_among(column.where(name.__eq__), "of other conditions")

    def _rows(self, dataset: Dataset, replay: Replay | None) -> Rows:
        rows = dataset.rows(self._categories)
        return attrs.evolve(rows, known_right=replay.right[dataset.kept]) if replay else rows

    def _scorable(self, dataset: Dataset, replay: Replay | None = None) -> Dataset:
        if self.task.unanswered == "wrong" and not self.measure.scores_unanswered:
            raise InputError(f"{self.measure.name} cannot count an unanswered trial as wrong.")
        if self.task.unanswered != "wrong":
            dataset = dataset.keeping_among(self._rows(dataset, replay).answered, "unanswered")
        values = self.measure.of_trials(self._rows(dataset, replay))
        return dataset.keeping_among(~np.isnan(values), f"without {self.measure.needs}")

    def _cells(self, group: str) -> list[str]:
        choices = isinstance(self.measure, Choices)
        return [Choices.cell(group, each) for each in self._categories] if choices else [group]

    def _by_cell(
        self, groups: Groups, values: Floats, *, sparse: bool = False
    ) -> dict[Cell, float]:
        """Name the values. Counts become shares but for a likelihood, which may skip its zeros."""
        if values.ndim == 2 and not self.fitness.is_likelihood:
            values = _shares(values)
        values = values.reshape(len(groups.labels), -1)
        wanted = values > 0 if sparse and self.fitness.is_likelihood else ~np.isnan(values)
        places = zip(
            *map(np.ndarray.tolist, np.nonzero(wanted)), values[wanted].tolist(), strict=True
        )
        return {
            (groups.labels[row][0], self._cells(groups.labels[row][1])[place]): value
            for row, place, value in places
        }


def _shares(counts: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    return np.asarray(counts / np.where(totals, totals, np.nan))
