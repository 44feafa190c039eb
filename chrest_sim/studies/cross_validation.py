"""Scores each theory on data that it was not fitted to, so that flexibility earns it nothing."""

from collections.abc import Hashable, Sequence
from typing import TypeVar, get_args

import attrs
import numpy as np

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.errors import InputError, as_spelt
from chrest_sim.studies.analyses import CrossValidation, HeldOut
from chrest_sim.studies.refitting import Refitter
from chrest_sim.studies.scoring import Assessment
from chrest_sim.studies.study import Study
from chrest_sim.tasks.task import Task

MOST_ITEM_FOLDS = 16
MOST_PARTICIPANT_FOLDS = 5
FEWEST_ITEMS = 3
T = TypeVar("T", bound=Hashable)


@attrs.frozen(eq=False)
class Fold:
    """A model that is fitted to ``training`` predicts the ``cells`` of ``test``, or all of them."""

    training: Task
    test: Task
    cells: list[int] | None = None


@attrs.frozen(eq=False)
class Folds:
    over: HeldOut
    by_task: dict[str, list[Fold]]


def folds_of(study: Study, over: str, seed: int) -> Folds:
    """Divide the data of every task that has enough, or refuse if none has."""
    if as_spelt(over, get_args(HeldOut), "cross-validation") == "participants":
        found = Folds("participants", _by_participant(study, seed))
    else:
        found = Folds("items", {t.name: f for t in study.tasks if (f := _by_item(t, seed))})
    if not found.by_task:
        raise InputError(f"No task has enough measured {found.over} to hold some out.")
    return found


def _dealt(units: Sequence[T], most: int, seed: int) -> list[set[T]]:
    order = np.random.default_rng([1, seed]).permutation(len(units))
    return [{units[n] for n in order[first::most]} for first in range(min(most, len(units)))]


def _by_item(task: Task, seed: int) -> list[Fold]:
    """The value to which the others are relative is never held out."""
    reference = task.layout.reference
    given = None if reference is None else task.groups[reference]
    items = [each for each in dict.fromkeys(task.groups) if each != given]
    if not task.has_measurements or len(items) < FEWEST_ITEMS:
        return []
    folds = []
    for held in _dealt(items, MOST_ITEM_FOLDS, seed):
        out = [group in held for group in task.groups]
        rest = dict(
            pair for pair, is_out in zip(task.human.items(), out, strict=True) if not is_out
        )
        folds.append(Fold(attrs.evolve(task, human=rest), task, np.flatnonzero(out).tolist()))
    return folds


def _by_participant(study: Study, seed: int) -> dict[str, list[Fold]]:
    if study.people is None:
        raise InputError("Holding out participants needs a study file whose data name them.")
    everyone, folds = study.people.participants(), dict[str, list[Fold]]()
    wanted = {task.name for task in study.tasks if task.has_measurements}
    for held in _dealt(everyone, MOST_PARTICIPANT_FOLDS, seed) if len(everyone) > 1 else ():
        parts = map(study.people.tasks_among, (set(everyone) - held, held))
        for training, test in zip(*parts, strict=True):
            if training.name in wanted:
                folds.setdefault(training.name, []).append(Fold(training, test))
    return folds


def cross_validation(refitter: Refitter, folds: Folds) -> CrossValidation:
    training = [[fold.training] for each in folds.by_task.values() for fold in each]
    fitness: dict[str, dict[str, float | None]] = {task: {} for task in folds.by_task}
    for theory in refitter.study.spaces:
        points = iter(refitter.refit(theory, training, np.ones(1)))
        for task, each in folds.by_task.items():
            fits = []
            for fold, point in zip(each, points, strict=False):
                scorer = refitter.scorer([[fold.test]])
                cohort = Cohort(REPORTING_COHORT, scorer.fresh_participants(theory))
                fits.append(scorer.assess(scorer.models(theory, point[None]), cohort))
            value = _combined(each, fits)
            fitness[task][theory] = value if np.isfinite(value) else None
    return CrossValidation(folds.over, {k: len(each) for k, each in folds.by_task.items()}, fitness)


def _combined(folds: list[Fold], fits: list[Assessment]) -> float:
    """Held-out items are put together and scored as one. Likelihoods add up; others average."""
    task = folds[0].test
    if folds[0].cells is None:
        total = sum(float(fit.fitness[0, 0]) for fit in fits)
        return total if task.fitness.is_likelihood else total / len(fits)
    predicted = fits[0].predictions[0][0].copy()
    for fold, fit in zip(folds, fits, strict=True):
        predicted[fold.cells] = fit.predictions[0][0][fold.cells]
    return float(task.score(predicted))
