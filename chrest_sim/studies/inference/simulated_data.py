"""Data that a known model would give, as an experimenter would have them.

In a replay, simulated *stand-ins* take the real people's places, and act and rate for themselves.
"""

from collections.abc import Mapping, Sequence
from itertools import count

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.draws import FIRST_SIMULATED_DATA_COHORT, Cohort
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item
from chrest_sim.core.feedback import Reward
from chrest_sim.core.model.model_set import AnyModel, ModelSet
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.measures.ratings import Ratings
from chrest_sim.tasks.sampling import positions
from chrest_sim.tasks.task import Task

ASSUMED_PARTICIPANTS = 30
NEAREST_REWARDS = 4


def simulate_data(scorer: Scorer, model: AnyModel, cohort: Cohort) -> Floats:
    """Return the values of the scorer's first task, from the answers that a cohort gives."""
    bounds = np.array([0, cohort.size])
    found = scorer.group_means(ModelSet.of([model]), [cohort.id], bounds, answers_only=True)
    return np.asarray(found[0][0, 0])


class DataMaker:
    """Makes data sets of the size of a study's own, or with so many ``participants``."""

    def __init__(self, scorer: Scorer, participants: int | None) -> None:
        self._participants, self._cohorts = participants, count(FIRST_SIMULATED_DATA_COHORT, -1)
        self._tasks = [with_every_category(task) for task in scorer.study.tasks]
        self._scorers = [scorer.on(task) for task in self._tasks]
        self._with_stand_ins = [
            t.experiment for t in self._tasks if needs_stand_ins(t, scorer.study)
        ]
        require_simulable(self._tasks, participants)

    def sizes(self) -> dict[str, str]:
        return {task.name: self._size(task)[1] for task in self._tasks}

    def _size(self, task: Task) -> tuple[int, str]:
        """Return the participants, or 0 if responses are drawn singly, and the size in words."""
        if task.fitness.is_likelihood and (task.experiment.is_replay or not self._participants):
            return 0, f"{task.observed.sum():,.0f} responses"
        if task.experiment.is_replay:
            return 1, "each participant's own trials"
        known = self._participants or task.participants
        size = known or ASSUMED_PARTICIPANTS
        is_assumed = not known or (task.assumed and not self._participants)
        return size, f"{size:,} participants" + (" (assumed)" if is_assumed else "")

    def data_set(self, theory: str, model: AnyModel) -> list[Task]:
        """Tasks that share their real data share their simulated data too."""
        cohorts: dict[object, int] = {}
        made = []
        for task, scorer in zip(self._tasks, self._scorers, strict=True):
            has_stand_ins = task.experiment in self._with_stand_ins
            source = (
                task.experiment.name if has_stand_ins else (task.labels, task.observed.tobytes())
            )
            cohort = cohorts.setdefault(source, next(self._cohorts))
            if has_stand_ins:
                models = dict.fromkeys(range(len(task.experiment.conditions)), model)
                task = with_stand_ins(task, models, scorer.executor.seed, cohort)
                scorer = scorer.on(task)
            if isinstance(task.measure, Ratings):
                values = task.observed
            elif size := 1 if task.sequences or has_stand_ins else self._size(task)[0]:
                values = simulate_data(scorer, model, Cohort(cohort, size))
                if task.fitness.is_likelihood and not task.sequences:
                    values = np.rint(values * task.trials_each * size)
            else:
                everyone = Cohort(cohort, scorer.fresh_participants(theory))
                chances = scorer.evaluate([model], everyone).predictions[0][0]
                values = _counts(
                    task, chances, np.random.default_rng([-cohort, scorer.executor.seed])
                )
            if not np.isfinite(values).any():
                raise InputError(
                    f"Data from {model!r} have no value for the task {task.name!r}, as when "
                    "they are relative to a 0. Narrow the theory's ranges, or leave out the task."
                )
            # As in real data, a cell that nobody reached has no value.
            pairs = zip(task.human, values.tolist(), strict=True)
            made.append(attrs.evolve(task, human={k: v for k, v in pairs if np.isfinite(v)}))
        return made


def require_simulable(tasks: Sequence[Task], participants: int | None) -> None:
    if names := [task.measure.name for task in tasks if task.measure.reads_distribution]:
        raise InputError(f"Data cannot be simulated for {names[0]}. Leave out that task.")
    if participants and all(task.experiment.is_replay for task in tasks):
        raise InputError("A replay has its own size. Leave out participants, or use plan.")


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


def needs_stand_ins(task: Task, study: Study) -> bool:
    """Whether people's responses are held in the task's experiment or measure, too."""
    return isinstance(task.measure, Ratings) or study.learns_from_people(task.experiment)


def with_stand_ins(task: Task, models: Mapping[int, AnyModel], seed: int, cohort: int) -> Task:
    """Take a model for some conditions, by number. Each runs as the cohort's first participant.

    The task's human values are left for the caller to replace.
    """
    experiment, measure = task.experiment, task.measure
    conditions, ratings = list(experiment.conditions), {}
    for index, model in models.items():
        real, rng = conditions[index], np.random.default_rng([16, index, abs(cohort), seed])
        place = experiment.first_place + index
        free = Experiment(experiment.name, [left_free(real, rng)], first_place=place)
        trials = list(Run(model, free, seed=seed, cohort=cohort))
        ratings[real.name] = [trial.rating for trial in trials if trial.phase == measure.phase]
        rewards = [trial.feedback.reward if trial.feedback else 0.0 for trial in trials]
        if real.responses:
            given = [trial.feedback.given if trial.feedback else trial.given for trial in trials]
            conditions[index] = attrs.evolve(
                real, responses=given, rewards=rewards if real.rewards else ()
            )
    if isinstance(measure, Ratings):
        for name, drawn in ratings.items():
            pairs = zip(drawn, measure.given[name], strict=True)
            ratings[name] = [None if real is None else own for own, real in pairs]
        measure = attrs.evolve(measure, given={**measure.given, **ratings})
    experiment = attrs.evolve(experiment, conditions=conditions)
    return attrs.evolve(task, experiment=experiment, measure=measure, sampler=None, counter=None)


def left_free(real: Condition, rng: np.random.Generator) -> Condition:
    """Without the person's responses, the options that they did not choose need rewards too."""
    phases = real.phases
    if real.rewards and not any(item.rewards for item in phases[0].distinct_items):
        phases = (attrs.evolve(phases[0], items=_with_likely_rewards(real, rng)),)
    return attrs.evolve(real, phases=phases, responses=(), rewards=())


def _with_likely_rewards(real: Condition, rng: np.random.Generator) -> Sequence[Item]:
    """Give each option one of the person's rewards for it that came nearest in time.

    Those are for the same stimulus, if there are any. An option never chosen gets the others'.
    """
    (phase,) = real.phases
    stimuli = [item.stimulus for item in phase.items]
    trials = pd.DataFrame({"stimulus": stimuli, "option": real.responses, "reward": real.rewards})
    paid = trials[[real.has_feedback(item, phase) for item in phase.items]]
    likely = np.zeros((len(trials), len(real.design.categories)))
    for number, option in enumerate(real.design.categories if len(paid) else ()):
        chosen = paid[paid["option"] == option]
        for stimulus, own in trials.groupby("stimulus"):
            known = next(
                e for e in (chosen[chosen["stimulus"] == stimulus], chosen, paid) if len(e)
            )
            size = min(NEAREST_REWARDS, len(known))
            first = np.clip(known.index.searchsorted(own.index) - size // 2, 0, len(known) - size)
            picks = first + rng.integers(0, size, len(own))
            likely[own.index, number] = known["reward"].to_numpy()[picks]
    pairs = zip(phase.items, likely.tolist(), strict=True)
    return [attrs.evolve(item, rewards=map(Reward, amounts)) for item, amounts in pairs]
