"""Scores each theory on data that it was not fitted to, so that flexibility earns it nothing."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar, get_args

import attrs
import numpy as np

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import SEPARATOR
from chrest_sim.core.names import as_spelt
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.problem import allowance
from chrest_sim.studies.inference.refitting import Refit, Refitter
from chrest_sim.studies.results.analyses import CrossValidation, HeldOut
from chrest_sim.studies.scoring.simulation_plan import Evaluation
from chrest_sim.tasks.sampling import CONFIDENCE
from chrest_sim.tasks.task import Task


@attrs.frozen(eq=False)
class Tested:
    """A theory's held-out fitness, and what it would be ``without`` each fold in turn.

    It is ``whole`` if no refit was cut short or held back by a range.
    """

    value: float
    without: Floats
    whole: bool


def judge(
    task: Task, tested: Mapping[str, Tested]
) -> tuple[dict[str, float | None], tuple[str, ...]]:
    """Return each theory's paired error; and the best, with the rivals that it does not beat."""
    from scipy.stats import t

    errors: dict[str, float | None] = dict.fromkeys(tested)
    finite = {name: each for name, each in tested.items() if math.isfinite(each.value)}
    if not finite:
        return errors, tuple(tested)
    leader = min(finite, key=lambda name: finite[name].value)
    best, folds = finite[leader], len(finite[leader].without)
    allowed = allowance(best.value, task.scale(), is_likelihood=task.fitness.is_likelihood)
    close = {name for name, each in tested.items() if not each.whole}
    for name, each in finite.items():
        errors[name] = error = float((each.without - best.without).std() * math.sqrt(folds - 1))
        if each.value - best.value <= t.ppf((1 + CONFIDENCE) / 2, folds - 1) * error + allowed:
            close.add(name)
    return errors, (leader, *(name for name in tested if name in close - {leader}))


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
        out = [group in held for group in groups]
        rest = dict(
            pair for pair, is_out in zip(task.human.items(), out, strict=True) if not is_out
        )
        folds.append(Fold(attrs.evolve(task, human=rest), task, np.flatnonzero(out).tolist()))
    return folds


def _by_participant(study: Study, seed: int) -> dict[str, list[Fold]]:
    """Every fold gets its share of each condition's people."""
    people, tasks = study.people, [task for task in study.tasks if task.has_measurements]
    if people is None or not tasks:
        raise InputError("Holding out participants needs a study file whose data name them.")
    everyone, groups = people.participants(task.name for task in tasks), dict[str, list[str]]()
    for person, condition in everyone.items():
        groups.setdefault(condition, []).append(person)
    count = min(MOST_PARTICIPANT_FOLDS, *map(len, groups.values()))
    if count < 2:
        raise InputError("Holding out participants needs two or more of them in every condition.")
    shares = zip(*(_dealt(group, count, seed) for group in groups.values()), strict=True)
    held = [set[str]().union(*share) for share in shares]
    return {
        task.name: [
            Fold(
                people.task_among(task.name, everyone.keys() - out),
                people.task_among(task.name, out),
            )
            for out in held
        ]
        for task in tasks
    }


def _require_fitted_conditions(study: Study, by_task: dict[str, list[Fold]]) -> None:
    apart = [name for space in study.spaces.values() for name in space.columns if SEPARATOR in name]
    for task, folds in by_task.items():
        for fold in folds:
            known = fold.test.experiment.conditions
            fitted = {known[index].group for index in fold.training.layout.conditions}
            unfitted = {known[index].group for index in fold.test.layout.conditions} - fitted
            for name in (name for name in apart if name.partition(SEPARATOR)[2] in unfitted):
                raise InputError(
                    f"A fold of {task!r} would hold out all the data for {name}. "
                    "Let the conditions share that parameter, or hold out something else."
                )


def cross_validation(refitter: Refitter, folds: Folds) -> CrossValidation:
    whole = {task.name: task for task in refitter.study.tasks}
    training = [[fold.training] for each in folds.by_task.values() for fold in each]
    tested: dict[str, dict[str, Tested]] = {task: {} for task in folds.by_task}
    for rival in refitter.study.theories:
        refits = iter(refitter.refit(rival, training, np.ones(1)))
        for task, each in folds.by_task.items():
            own = [next(refits) for _ in each]
            fits = [_fit(refitter, rival.name, *pair) for pair in zip(each, own, strict=True)]
            combined = _of_people if folds.over == "participants" else _of_items
            with np.errstate(invalid="ignore"):
                value, replicates = combined(whole[task], each, fits)
            tested[task][rival.name] = Tested(value, replicates, all(one.whole for one in own))
    judged = {task: judge(whole[task], each) for task, each in tested.items()}
    return CrossValidation(
        folds.over,
        refitter.generations,
        folds={task: len(each) for task, each in folds.by_task.items()},
        fitness={
            task: {
                name: one.value if np.isfinite(one.value) else None for name, one in each.items()
            }
            for task, each in tested.items()
        },
        se={task: errors for task, (errors, _) in judged.items()},
        best={task: best for task, (_, best) in judged.items()},
    )


def _fit(refitter: Refitter, theory: str, fold: Fold, refit: Refit) -> Evaluation:
    scorer = refitter.scorer([[fold.test]])
    cohort = Cohort(REPORTING_COHORT, scorer.fresh_participants(theory))
    return scorer.assess(scorer.models(theory, refit.point[None]), cohort)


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
    without = [
        task.fitness(
            np.delete(predicted, fold.cells or []), np.delete(task.observed, fold.cells or [])
        )
        for fold in folds
    ]
    is_sum = task.fitness.is_likelihood or task.fitness.grows_with_cells
    return float(task.score(predicted)), np.array(without) * len(folds) / (len(folds) - is_sum)
