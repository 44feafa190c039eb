"""A piece of simulation that any thread, process or machine can do, to the same result."""

from collections.abc import Sequence
from functools import cache

import attrs
import numpy as np

from chrest_sim.core.engine.cohort import run_cohort
from chrest_sim.core.engine.schedule import Schedule
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Ints
from chrest_sim.studies.simulation.tallies import Tally
from chrest_sim.tasks.measure import Measure

# This bounds a worker's memory, and keeps its arrays in the processor's cache.
RESPONSES_AT_ONCE = 500_000
LONGEST_REASON = 300


@attrs.frozen(eq=False)
class Outcome:
    """A tally for each measure, and what was raised by each model that failed, by its row."""

    tallies: list[Tally]
    failures: dict[int, str] = attrs.field(factory=dict)

    @classmethod
    def blank(
        cls, models: int, groups: int, measures: Sequence[Measure], condition: Condition
    ) -> "Outcome":
        return cls([Tally.blank(models, groups, len(each.cells(condition))) for each in measures])

    def fill(self, part: "Outcome", rows: slice, groups: slice) -> None:
        for whole, piece in zip(self.tallies, part.tallies, strict=True):
            whole.sums[rows, groups], whole.counts[rows, groups] = piece.sums, piece.counts
        for row, reason in part.failures.items():
            self.failures.setdefault(rows.start + row, reason)


@attrs.frozen(eq=False)
class Job:
    """Sets of models, each of one theory, that meet the same participants in one condition.

    ``experiment`` is cut down to that condition, and ``bounds`` divide the people into groups.
    With ``answers_only`` the measures see the answer that was given, and not its probability. If
    ``tolerant``, a model that raises gets NaN.
    """

    model_sets: Sequence[Sequence[Model]]
    experiment: Experiment
    seed: int
    cohort: int
    bounds: Ints
    measures: tuple[Measure, ...]
    answers_only: bool
    tolerant: bool

    @property
    def trials(self) -> int:
        people, models = int(self.bounds[-1] - self.bounds[0]), sum(map(len, self.model_sets))
        return people * models * self.experiment.conditions[0].trials

    def run(self) -> list[Outcome]:
        (condition,), outcomes = self.experiment.conditions, []
        order_is_open = any(phase.shuffled is None for phase in condition.phases)
        schedule_for = cache(self._schedule)
        for models in self.model_sets:
            outcomes.append(
                Outcome.blank(len(models), len(self.bounds) - 1, self.measures, condition)
            )
            choices = np.array([order_is_open and model.shuffles for model in models])
            # A model without a kernel gains nothing from company, and may fail by itself.
            together = models[0].kernel(condition.design) is not None
            for shuffles in set(choices.tolist()):
                schedule, alike = schedule_for(shuffles), np.flatnonzero(choices == shuffles)
                responses = len(schedule.participants) * schedule.columns
                step = max(1, RESPONSES_AT_ONCE // responses * together)
                for rows in np.split(alike, range(step, len(alike), step)):
                    self._add(models, rows, schedule, outcomes[-1])
        return outcomes

    def _schedule(self, shuffles: bool) -> Schedule:
        return Schedule(
            self.experiment,
            0,
            seed=self.seed,
            cohort=self.cohort,
            participants=range(self.bounds[0], self.bounds[-1]),
            record={measure.phase for measure in self.measures},
            shuffles=shuffles,
        )

    def _add(self, models: Sequence[Model], rows: Ints, schedule: Schedule, into: Outcome) -> None:
        try:
            responses = run_cohort([models[row] for row in rows], schedule)
        except Exception as error:
            # Running out of memory is no fault of the model, and would not happen again alike.
            if not self.tolerant or isinstance(error, MemoryError):
                raise
            if len(rows) > 1:
                for one in rows[:, None]:
                    self._add(models, one, schedule, into)
                return
            into.failures[int(rows[0])] = f"{type(error).__name__}: {error}"[:LONGEST_REASON]
            for tally in into.tallies:
                tally.sums[rows] = np.nan
            return
        if self.answers_only:
            responses = responses.as_answered(schedule)
        group_of = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        for measure, tally in zip(self.measures, into.tallies, strict=True):
            part = responses.part(schedule.recorded[measure.phase])
            tally.add(measure.read(part, schedule.condition), rows, group_of)
