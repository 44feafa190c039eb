"""Puts simulated people in the place of a replay's real ones, to act and rate for themselves."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.engine.runner import Run
from chrest_sim.core.experiment.experiment import Condition, Experiment, Item
from chrest_sim.core.feedback import Reward
from chrest_sim.core.model.model_set import AnyModel
from chrest_sim.definition.study import Study
from chrest_sim.tasks.measures.ratings import Ratings
from chrest_sim.tasks.task import Task

NEAREST_REWARDS = 4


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
