"""Data that a known model would give, of the size of a study's real data."""

from collections.abc import Iterator
from itertools import count

import attrs
import numpy as np

from chrest_sim.core.draws import FIRST_SIMULATED_DATA_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import AnyModel
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import positions
from chrest_sim.tasks.task import Task

ASSUMED_PARTICIPANTS = 30


class DataMaker:
    """Tasks that share their real data share their made-up data too."""

    def __init__(self, study: Study, laboratory: Executor, participants: int | None) -> None:
        self._participants, self._seed = participants, laboratory.seed
        self._cohorts: Iterator[int] = count(FIRST_SIMULATED_DATA_COHORT, -1)
        self._tasks = [with_every_category(task) for task in study.tasks]
        self._scorers = [Scorer(study.with_data([task]), laboratory) for task in self._tasks]
        for task in (task for task in self._tasks if task.measure.reads_distribution):
            raise InputError(
                f"Data cannot be made up for {task.measure.name}. Leave out that task."
            )
        if participants and all(map(_is_replay, self._tasks)):
            raise InputError("A replay has its own size. Leave out participants, or use plan.")

    def sizes(self) -> dict[str, str]:
        return {task.name: self._size(task)[1] for task in self._tasks}

    def _size(self, task: Task) -> tuple[int, str]:
        if task.fitness.is_likelihood and (_is_replay(task) or not self._participants):
            return 0, f"{task.observed.sum():,.0f} responses"
        if _is_replay(task):
            return 1, "each participant's own trials"
        known = self._participants or task.participants
        size = known or ASSUMED_PARTICIPANTS
        is_assumed = not known or (task.assumed and not self._participants)
        return size, f"{size:,} participants" + (" (assumed)" if is_assumed else "")

    def data_set(self, theory: str, model: AnyModel) -> list[Task]:
        cohorts: dict[object, int] = {}
        made = []
        for task, scorer in zip(self._tasks, self._scorers, strict=True):
            cohort = cohorts.setdefault((task.labels, task.observed.tobytes()), next(self._cohorts))
            if task.sequences:
                (values,) = scorer.as_observed(model, Cohort(cohort, 1))
            elif not (size := self._size(task)[0]):
                everyone = Cohort(cohort, scorer.fresh_participants(theory))
                chances = scorer.assess([model], everyone).predictions[0][0]
                values = _counts(task, chances, np.random.default_rng([-cohort, self._seed]))
            else:
                (values,) = scorer.as_observed(model, Cohort(cohort, size))
                if task.fitness.is_likelihood:
                    values = np.rint(values * task.trials_each * size)
            if not np.isfinite(values).any():
                raise InputError(
                    f"Data from {model!r} have no value for the task {task.name!r}, as when "
                    "they are relative to a 0. Narrow the theory's ranges, or leave out the task."
                )
            # As in real data, a cell that nobody reached has no value.
            pairs = zip(task.human, values.tolist(), strict=True)
            made.append(attrs.evolve(task, human={k: v for k, v in pairs if np.isfinite(v)}))
        return made


def _is_replay(task: Task) -> bool:
    return any(condition.participant for condition in task.experiment.conditions)


def with_every_category(task: Task) -> Task:
    """A likelihood may leave out the answers that nobody gave, but a model may give them."""
    if not task.fitness.is_likelihood or task.pools:
        return task
    categories = {each.name: each.design.categories for each in task.experiment.conditions}
    zeros = {
        (condition, cell): 0.0
        for condition, group in dict.fromkeys(task.groups)
        for cell in task.measure.cells_of(group, categories[condition])
    }
    return attrs.evolve(task, human=zeros | dict(zip(task.labels, task.observed, strict=True)))


def _counts(task: Task, chances: Floats, rng: np.random.Generator) -> Floats:
    """Draw as many responses to each item as people gave."""
    counts = np.zeros(len(chances))
    for cells in positions(task.groups):
        total = int(task.observed[cells].sum())
        counts[cells] = rng.multinomial(total, chances[cells] / chances[cells].sum())
    return counts
