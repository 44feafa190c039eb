"""A piece of simulation that any thread, process or machine can do, to the same result."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.guards import OnlyPythonError
from chrest_sim.core.engine.choice_of_engine import obstacle, rehearse, run_cohort
from chrest_sim.core.engine.cohort import run_plain
from chrest_sim.core.engine.particle_filter import NO_RATINGS, follow
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.boards import PEOPLE_PER_PRACTICE
from chrest_sim.core.experiment.experiment import Experiment
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.theory import TIME_QUANTITIES
from chrest_sim.core.types import Ints
from chrest_sim.studies.scoring.tallies import Tally
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.ratings import Ratings

# These bound a worker's memory, and keep its arrays in the processor's cache.
TRIALS_AT_ONCE = 40_000
RESPONSES_AT_ONCE = 500_000
FEW_MODELS = 5
REHEARSED_SITES = 6
LONGEST_REASON = 300


@attrs.frozen(eq=False)
class Site:
    """A condition, and the measures that are taken in it, each with its number of cells.

    Where one real person is to be followed, ``said`` holds the category that they gave in each
    trial, or -1. Each group of participants is then a particle filter.
    """

    plan: Plan
    measures: tuple[Measure, ...]
    cells: tuple[int, ...]
    said: Ints | None = None

    @classmethod
    def of(
        cls,
        experiment: Experiment,
        index: int,
        measures: Sequence[Measure],
        said: Ints | None = None,
    ) -> "Site":
        quantities = sorted({name for measure in measures for name in measure.quantities})
        if any(measure.reads_distribution for measure in measures):
            quantities += TIME_QUANTITIES
        plan = Plan(
            experiment.only(index),
            {measure.phase for measure in measures},
            quantities,
            choice_times=any(measure.reads_choice_times for measure in measures),
        )
        categories = plan.design.categories
        groups = (len(m.cells(plan.condition)) // len(m.variants(categories)) for m in measures)
        sizes = (count * m.width(categories) for count, m in zip(groups, measures, strict=True))
        return cls(plan, tuple(measures), tuple(sizes), said)

    @property
    def bulk(self) -> int:
        """How many times more than usual its measures read of a trial."""
        categories = self.plan.design.categories
        return max(m.width(categories) // len(m.variants(categories)) for m in self.measures)

    def job(self, models: ModelSet, seed: int, cohort: int, bounds: Ints, **how: bool) -> "Job":
        here = models.for_condition(self.plan.experiment.name, self.plan.condition.group)
        return Job(here, self, seed, cohort, bounds, **how)


def together_at(sites: Sequence[Site]) -> int:
    """Return how many consecutive participants are not independent."""
    shows_boards = any(site.plan.design.response == "board" for site in sites)
    return PEOPLE_PER_PRACTICE if shows_boards else 1


def sharing_obstacles(sites: list[Site]) -> None:
    """Let what is found of a theory at the first site hold at all."""
    for site in sites:
        site.plan.obstacles = sites[0].plan.obstacles


def rehearse_at(sites: Sequence[Site], models: ModelSet, *, may_change_engine: bool) -> None:
    """A replay has a site for each person, so only some that are far apart are tried."""
    if is_built_in(models.theory):
        return
    for plan in (site.plan for site in sites[:: -(-len(sites) // REHEARSED_SITES)]):
        here = models.for_condition(plan.experiment.name, plan.condition.group)
        rehearse(here, plan, may_change_engine=may_change_engine)


@attrs.frozen(eq=False)
class Outcome:
    """A tally for each measure, and what was raised by each model that failed, by its row."""

    tallies: list[Tally]
    failures: dict[int, str]


@attrs.frozen(eq=False)
class Job:
    """Models of one theory that meet the same participants, whom ``bounds`` divide into groups.

    With ``answers_only`` the measures see the answer that was given, and not its probability. If
    ``tolerant``, a model that raises gets NaN.
    """

    models: ModelSet
    site: Site
    seed: int
    cohort: int
    bounds: Ints
    answers_only: bool = False
    tolerant: bool = False

    @property
    def trials(self) -> int:
        return int(self.bounds[-1] - self.bounds[0]) * len(self.models) * self.site.plan.effort

    @property
    def is_compiled(self) -> bool:
        return obstacle(self.models.theory, self.site.plan) is None

    @property
    def parts_used(self) -> tuple[type, ...]:
        return self.models.theory, *map(type, self.site.measures)

    def blank(self) -> Outcome:
        groups = len(self.bounds) - 1
        return Outcome([Tally.blank(len(self.models), groups, n) for n in self.site.cells], {})

    def run(self) -> Outcome:
        outcome, plan, rows = self.blank(), self.site.plan, np.arange(len(self.models))
        if self.site.said is not None:
            for group in range(len(self.bounds) - 1):
                self._try(partial(self._follow, group, outcome), rows, outcome)
            return outcome
        shuffles = np.ones(len(rows), bool)
        if any(phase.shuffled is None for phase in plan.condition.phases):
            shuffles = np.array([model.shuffles for model in self.models])
        everyone = range(self.bounds[0], self.bounds[-1])
        # Few models read the trials seldom, so they gain more from fewer, longer calls.
        most = TRIALS_AT_ONCE * max(FEW_MODELS // (len(rows) * self.site.bulk), 1)
        step = -(-len(everyone) // -(-len(everyone) * plan.trials // most))
        size = RESPONSES_AT_ONCE // (step * plan.columns * self.site.bulk) + 1
        for people in (everyone[first : first + step] for first in range(0, len(everyone), step)):
            for choice in set(shuffles.tolist()):
                schedule = Schedule(
                    plan, seed=self.seed, cohort=self.cohort, participants=people, shuffles=choice
                )
                alike, work = rows[shuffles == choice], partial(self._measure, schedule, outcome)
                for first in range(0, len(alike), size):
                    self._try(work, alike[first : first + size], outcome)
        return outcome

    def _try(self, work: Callable[[Ints], None], rows: Ints, outcome: Outcome) -> None:
        # Plain Python is no faster for many models at once, and would repeat much after a failure.
        if len(rows) == 1 or self.is_compiled:
            try:
                return work(rows)
            except MemoryError:
                # That is no fault of the model, and would not happen again alike.
                raise
            except OnlyPythonError:
                # Alone, the model that caused it is run as plain Python.
                pass
            except Exception as error:
                if not self.tolerant:
                    self._raise_in_plain_python(rows)
                    raise
                if len(rows) == 1:
                    reason = f"{type(error).__name__}: {error}"[:LONGEST_REASON]
                    outcome.failures.setdefault(int(rows[0]), reason)
                    for tally in outcome.tallies:
                        tally.sums[rows] = np.nan
                    return None
        for one in rows[:, None]:
            self._try(work, one, outcome)
        return None

    def _raise_in_plain_python(self, rows: Ints) -> None:
        """A compiled error names no line, so see if the first few people raise a better one."""
        if self.is_compiled and self.site.plan.design.response != "board":
            plan, people = self.site.plan, range(self.bounds[0], self.bounds[-1])
            few = people[: TRIALS_AT_ONCE // (plan.trials * len(rows)) + 1]
            schedule = Schedule(plan, seed=self.seed, cohort=self.cohort, participants=few)
            try:
                run_plain(self.models[rows], schedule)
            except Exception as error:
                raise error from None

    def _measure(self, schedule: Schedule, outcome: Outcome, rows: Ints) -> None:
        responses, plan = run_cohort(self.models[rows], schedule), schedule.plan
        if not self.tolerant and np.isnan(responses.probabilities).any():
            raise InputError(
                f"A {self.models.theory.name} model gives probabilities that are not finite "
                "numbers, as when exp overflows. Check its responses."
            )
        if self.answers_only:
            responses = responses.as_answered(schedule)
        people = np.arange(schedule.participants.start, schedule.participants.stop)
        groups = self.bounds.searchsorted(people, "right") - 1
        for measure, tally in zip(self.site.measures, outcome.tallies, strict=True):
            part = responses.part(plan.recorded[measure.phase])
            tally.add(measure.read(part, plan.condition), rows, groups)

    def _follow(self, group: int, outcome: Outcome, rows: Ints) -> None:
        site, particles = self.site, range(*self.bounds[group : group + 2])
        (tally,) = outcome.tallies
        assert site.said is not None
        (measure,), condition, rated = site.measures, site.plan.condition, NO_RATINGS
        if isinstance(measure, Ratings):
            rated = np.zeros(condition.trials)
            trials = condition.positions(condition.phase(measure.phase))
            rated[trials] = measure.points_in(condition)
        found = follow(
            self.models[rows], site.plan, site.said, self.seed, self.cohort, particles, rated
        )
        tally.sums[rows, group], tally.counts[rows, group] = found.reshape(len(rows), -1), 1

    def parts(self, count: int) -> list[tuple[slice, slice, "Job"]]:
        """Divide it into about so many jobs, each with its rows and groups."""
        groups, found = _slices(len(self.bounds) - 1, count), []
        for each in groups:
            bounds = self.bounds[each.start : each.stop + 1]
            for rows in _slices(len(self.models), -(-count // len(groups))):
                part = attrs.evolve(self, models=self.models[rows], bounds=bounds)
                found.append((rows, each, part))
        return found


@attrs.frozen(eq=False)
class Errand:
    """Any other piece of work, with the classes that must travel with it.

    By default it is long, and mostly Python.
    """

    run: Callable[[], Any]
    parts_used: tuple[type, ...]
    trials: int = 1_000_000
    is_compiled: bool = False


Work = Job | Errand


def _slices(length: int, count: int) -> list[slice]:
    count = min(count, length)
    return [slice(*ends) for ends in pairwise(n * length // count for n in range(count + 1))]
