"""Scores each theory on data that it was not fitted to, so that flexibility earns it nothing."""

from collections.abc import Hashable, Sequence
from itertools import compress
from typing import TypeVar, get_args

import attrs
import numpy as np
from scipy.special import stdtrit

from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.optimiser.problem import tolerance_of
from chrest_sim.studies.inference.refitting import Refitter
from chrest_sim.studies.results.analyses import CrossValidation, HeldOut
from chrest_sim.studies.results.verdicts import CONVERGED, TheoryFit, Weighing, compare
from chrest_sim.studies.scoring.simulation_plan import Evaluation
from chrest_sim.tasks.sampling import CONFIDENCE
from chrest_sim.tasks.task import Task

MOST_ITEM_FOLDS, MOST_PARTICIPANT_FOLDS = 16, 5
FEWEST_ITEMS = 3
CUT_SHORT = Convergence("stalled", None, None)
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
    _require_fitted_conditions(study, found.by_task)
    return found


def _dealt(units: Sequence[T], most: int, seed: int) -> list[set[T]]:
    order = np.random.default_rng([1, seed]).permutation(len(units))
    return [{units[n] for n in order[first::most]} for first in range(min(most, len(units)))]


def _by_item(task: Task, seed: int) -> list[Fold]:
    """The value to which the others are relative is never held out.

    A time for which positions are shown is held out of all conditions at once.
    """
    reference, groups = task.layout.reference, task.groups
    if task.experiment.conditions[0].design.viewing and getattr(task.measure, "by", "") == "item":
        groups = tuple(("", time) for _, time in groups)
    given = None if reference is None else groups[reference]
    items = [each for each in dict.fromkeys(groups) if each != given]
    if not task.has_measurements or len(items) < FEWEST_ITEMS:
        return []
    folds = []
    for held in _dealt(items, MOST_ITEM_FOLDS, seed):
        out = np.array([group in held for group in groups])
        rest = attrs.evolve(task, human=dict(compress(task.human.items(), ~out)))
        folds.append(Fold(rest, task, np.flatnonzero(out).tolist()))
    return folds


def _by_participant(study: Study, seed: int) -> dict[str, list[Fold]]:
    """Every fold gets its share of each condition's people."""
    people, names = study.people, [task.name for task in study.tasks if task.has_measurements]
    if people is None or not names:
        raise InputError("Holding out participants needs a study file whose data name them.")
    everyone, groups = people.participants(names), dict[str, list[str]]()
    for person, condition in everyone.items():
        groups.setdefault(condition, []).append(person)
    count = min(MOST_PARTICIPANT_FOLDS, *map(len, groups.values()))
    if count < 2:
        raise InputError("Holding out participants needs two or more of them in every condition.")
    shares = zip(*(_dealt(group, count, seed) for group in groups.values()), strict=True)
    held = [set[str]().union(*share) for share in shares]
    among = people.task_among
    return {
        name: [Fold(among(name, everyone.keys() - out), among(name, out)) for out in held]
        for name in names
    }


def _require_fitted_conditions(study: Study, by_task: dict[str, list[Fold]]) -> None:
    apart = [name for space in study.spaces.values() for name in space.columns if SEPARATOR in name]
    for task, folds in by_task.items():
        for fold in folds:
            known = fold.test.experiment.conditions
            fitted = {known[index].group for index in fold.training.layout.conditions}
            unfitted = {known[index].group for index in fold.test.layout.conditions} - fitted
            if lost := [name for name in apart if name.partition(SEPARATOR)[2] in unfitted]:
                raise InputError(
                    f"A fold of {task!r} would hold out all the data for {lost[0]}. "
                    "Let the conditions share that parameter, or hold out something else."
                )


def cross_validation(refitter: Refitter, folds: Folds) -> CrossValidation:
    whole = {task.name: task for task in refitter.study.tasks}
    combined = _of_people if folds.over == "participants" else _of_items
    tested: dict[str, list[tuple[TheoryFit, Floats]]] = {task: [] for task in folds.by_task}
    for rival in refitter.study.theories:
        skipped = refitter.study.skipped.get(rival.name, {})
        by_task = {task: each for task, each in folds.by_task.items() if task not in skipped}
        training = [[fold.training] for each in by_task.values() for fold in each]
        refits = iter(refitter.refit(rival, training) if training else ())
        for task, each in by_task.items():
            own = [(next(refits), fold.test) for fold in each]
            fits = [refitter.evaluate(rival.name, refit, test) for refit, test in own]
            with np.errstate(invalid="ignore"):
                value, without = combined(whole[task], each, fits)
            state = CONVERGED if all(refit.complete for refit, _ in own) else CUT_SHORT
            value = value if np.isfinite(value) else np.inf
            tested[task].append((TheoryFit(task, rival.name, value, convergence=state), without))
    found = CrossValidation(folds.over, refitter.generations, {}, {}, {}, {})
    for task, pairs in tested.items():
        found.folds[task] = len(folds.by_task[task])
        found.fitness[task] = {
            f.theory: f.fitness if f.fitness < np.inf else None for f, _ in pairs
        }
        found.se[task], found.best[task] = _judged(whole[task], pairs)
    return found


def _judged(
    task: Task, tested: Sequence[tuple[TheoryFit, Floats]]
) -> tuple[dict[str, float | None], tuple[str, ...]]:
    """Take each held-out fit, with what it would be without each fold in turn.

    Return each theory's paired error; and the best theory, with the rivals that it does not beat.
    """
    errors: dict[str, float | None] = {fit.theory: None for fit, _ in tested}
    best, of_best = min(tested, key=lambda pair: pair[0].fitness)
    if best.fitness == np.inf:
        return errors, tuple(errors)
    folds = len(of_best)
    for fit, without in tested:
        if fit.fitness < np.inf:
            errors[fit.theory] = float((without - of_best).std() * (folds - 1) ** 0.5)
    critical, costs = stdtrit(folds - 1, (1 + CONFIDENCE) / 2), dict.fromkeys(errors, 0.0)
    from_best = {best.theory: {theory: error or 0.0 for theory, error in errors.items()}}
    sample = Weighing("responses", folds, float(critical), costs, from_best)
    tolerance = tolerance_of(best.fitness, task.scale(), is_likelihood=task.fitness.is_likelihood)
    return errors, compare((fit for fit, _ in tested), sample, tolerance).leaders


def _of_people(task: Task, folds: list[Fold], fits: list[Evaluation]) -> tuple[float, Floats]:
    """Likelihoods add up, and others average."""
    values = np.array([fit.fitness[0, 0] for fit in fits])
    if task.fitness.is_likelihood:
        values *= len(folds)
    elif task.fitness.grows_with_cells:
        # A few people may not have met every item, and a sum over fewer cells is smaller.
        values /= [len(fold.test.labels) / len(task.labels) for fold in folds]
    return float(values.mean()), (values.sum() - values) / (len(folds) - 1)


def _of_items(task: Task, folds: list[Fold], fits: list[Evaluation]) -> tuple[float, Floats]:
    """The held-out predictions are put together, and scored as one."""
    predicted = fits[0].predictions[0][0].copy()
    for fold, fit in zip(folds, fits, strict=True):
        predicted[fold.cells] = fit.predictions[0][0][fold.cells]
    kept = [np.delete(np.arange(len(predicted)), fold.cells or []) for fold in folds]
    without = [task.fitness(predicted[cells], task.observed[cells]) for cells in kept]
    is_sum = task.fitness.is_likelihood or task.fitness.grows_with_cells
    share = (len(folds) - 1) / len(folds) if is_sum else 1
    return float(task.score(predicted)), np.array(without) / share
