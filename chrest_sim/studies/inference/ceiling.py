"""The ceiling: how well a flexible predictor, which has no theory, foretells people's choices.

It averages boosted trees and small neural networks. Each rates one option of one trial at a time,
so any number of categories will do. It is a benchmark, and a theory can pass it.
"""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.studies.inference.history_features import Rows, rows_of
from chrest_sim.studies.inference.people_apart import (
    among,
    dealt,
    is_likelihood_of_choices,
    people_of,
)
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.tasks.task import Task

FEWEST_PEOPLE, OUTER_FOLDS, INNER_FOLDS = 8, 4, 3
MOST_EPOCHS, PATIENCE, LEAST_CHANCE = 60, 4, 1e-4


def require_enough_people(task: Task, purpose: str) -> None:
    if (count := len(people_of(task))) < FEWEST_PEOPLE:
        raise InputError(
            f"Task {task.name!r} has too few people {purpose}: {count}, where it takes "
            f"{FEWEST_PEOPLE} or more to hold some out."
        )


def tasks_with_a_ceiling(tasks: tuple[Task, ...]) -> list[Task]:
    """Return those that can have one, or refuse if none can."""
    if not (found := list(filter(is_likelihood_of_choices, tasks))):
        raise InputError("A ceiling needs a replay whose choices are scored by log-likelihood.")
    for task in found:
        require_enough_people(task, "for a ceiling")
    return found


def cross_validated_ceiling(task: Task, executor: Executor) -> float:
    """Return the −ln L of all a task's people, each predicted from others."""
    everyone = set(people_of(task))
    halves = ((among(task, everyone - out), among(task, out)) for out in dealt(task, OUTER_FOLDS))
    errands = [Errand(partial(ceiling_of, *each, executor.seed), ()) for each in halves]
    return -float(np.concatenate(executor.run(errands)).sum())


def ceiling_of(training: Task, test: Task, seed: int) -> Floats:
    """Return the ln L of each person of the test, who has no part in the fit."""
    known, unseen = rows_of(training), rows_of(test)
    centre, spread = known.features.mean(axis=0), known.features.std(axis=0) + 1e-6
    known = known._replace(features=(known.features - centre) / spread)
    features, total = (unseen.features - centre) / spread, np.zeros(len(unseen.trial))
    with threadpool_limits(1):
        for fold in range(INNER_FOLDS):
            # Each learner stops when it no longer improves on people whom it has not seen.
            is_out = known.person % INNER_FOLDS == fold
            for learner in (_trees, _network):
                fitted = learner(known.where(~is_out), known.where(is_out), seed % 2**31 + fold)
                total += np.maximum(fitted.predict_proba(features)[:, 1], LEAST_CHANCE)
    chances = total / np.bincount(unseen.trial, total)[unseen.trial]
    return np.asarray(np.bincount(unseen.person, np.log(chances) * unseen.chosen), float)


def _trees(training: Rows, check: Rows, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    trees = HistGradientBoostingClassifier(
        learning_rate=0.06,
        max_iter=300,
        max_leaf_nodes=10,
        min_samples_leaf=80,
        max_bins=31,
        max_features=0.25,
        l2_regularization=20,
        early_stopping=True,
        random_state=seed,
    )
    return trees.fit(training.features, training.chosen, X_val=check.features, y_val=check.chosen)


def _network(training: Rows, check: Rows, seed: int) -> Any:
    from sklearn.metrics import log_loss
    from sklearn.neural_network import MLPClassifier

    batch = min(max(len(training.trial) // 100, 128), len(training.trial))
    network = MLPClassifier((48, 24), alpha=0.2, batch_size=batch, random_state=seed)
    best, least, waited, classes = network, np.inf, 0, [False, True]
    for _ in range(MOST_EPOCHS):
        network.partial_fit(training.features, training.chosen, classes=classes)
        loss = log_loss(check.chosen, network.predict_proba(check.features), labels=classes)
        waited += 1
        if loss < least:
            best, least, waited = deepcopy(network), loss, 0
        if waited == PATIENCE:
            break
    return best
