"""Searches for the design in which each theory, once refitted, mimics the other worst."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import attrs
import numpy as np
from scipy.special import ndtr, xlogy

from chrest_sim.core.draws import SELECTION_COHORT
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.driver import Driver
from chrest_sim.optimiser.evolution.ndsga import Ndsga
from chrest_sim.optimiser.local.gauss_newton import refit
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.optimiser.search import Standing
from chrest_sim.studies.planning.designs import Blueprint, Roles
from chrest_sim.studies.planning.power import Effort, TheoryPair, surface_for
from chrest_sim.studies.results.analyses import WANTED_POWER
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.learning import Accuracy
from chrest_sim.tasks.task import Task

SIZES = np.geomspace(0.01, 1e5, 200)
NOT_ALLOWED = 10 * float(SIZES[-1])
LEARNT_SHARE, LEARNERS = 0.75, 20
LEAST_VARIANCE, ROUGHNESS = 0.01, 20
DESIGN, GOAL = "design", "participants"
ALGORITHM = Ndsga(population=24, bias=False, refine=False)
FINALISTS = 8


@attrs.frozen(eq=False)
class DesignJudge:
    """A design's score is roughly the number of participants that it needs, so lower is better."""

    pair: TheoryPair
    blueprint: Blueprint
    effort: Effort
    learnable: bool
    seed: int

    def shared_out(self, designs: Iterable[Roles], executor: Executor) -> dict[Roles, float]:
        """Have the workers score each different design."""
        wanted = list(dict.fromkeys(designs))
        count = min(2 * executor.workers, len(wanted))
        parts = [wanted[first::count] for first in range(count)]
        found = executor.run(
            [Errand(partial(self.scores, p), self.pair.study.parts) for p in parts]
        )
        return dict(zip(chain(*parts), chain(*found), strict=True))

    def scores(self, designs: Sequence[Roles]) -> list[float]:
        with Executor(self.seed, 1) as executor:
            return [self._score(roles, executor) for roles in designs]

    def _score(self, roles: Roles, executor: Executor) -> float:
        if faults := self.blueprint.faults(roles):
            return NOT_ALLOWED * (2 + faults)
        pair = self.pair.on(self.blueprint.task_with(roles))
        if self.learnable and (shortfall := LEARNT_SHARE - _learnt(pair, executor)) > 0:
            return NOT_ALLOWED * (1 + shortfall)
        scorer = Scorer(pair.study, executor)
        try:
            expected = pair.expected(scorer, 4 * self.effort.participants)
            return max(self._needed(pair, scorer, *each) for each in expected.items())
        except InputError:
            return NOT_ALLOWED * 2

    def _needed(self, pair: TheoryPair, scorer: Scorer, truth: str, expected: Floats) -> float:
        """With n people, the truth leads by about z √n standard errors."""
        expected, rival = np.nan_to_num(expected, nan=0.5), pair.rival_of(truth)
        loss = pair.loss(expected, 100)
        surface = surface_for(
            scorer, rival, pair.free[rival], pair.truths[rival], loss, self.effort
        )
        mimicked = np.clip(refit(surface, loss, roughness=ROUGHNESS).outputs, 1e-9, 1)
        trials, squares = pair.task.trials_each, (expected - mimicked) ** 2
        if loss.power:
            variances = np.maximum(expected * (1 - expected), LEAST_VARIANCE) / trials
            z = squares.sum(axis=1) / (2 * np.sqrt((squares * variances).sum(axis=1)) + 1e-300)
        else:
            z = np.sqrt(np.maximum(xlogy(expected, expected / mimicked) @ trials, 0) / 2)
        power = ndtr(z[:, None] * np.sqrt(SIZES)).mean(axis=0)
        if power[-1] < WANTED_POWER:
            return float(SIZES[-1] * (1 + WANTED_POWER - power[-1]))
        return float(np.exp(np.interp(WANTED_POWER, power, np.log(SIZES))))


def _learnt(pair: TheoryPair, executor: Executor) -> float:
    """Return the accuracy in the last block of training, under the theory that learns it worse."""
    experiment = pair.task.experiment
    training = attrs.evolve(experiment.conditions[0].phases[0], kind="training")
    condition = attrs.evolve(experiment.conditions[0], phases=[training])
    measure = Accuracy(training.name, by="block")
    task = Task("learnt", attrs.evolve(experiment, conditions=[condition]), measure, None, Mean())
    curves = pair.expected(Scorer(pair.on(task).study, executor), LEARNERS, SELECTION_COHORT)
    return min(float(np.nan_to_num(each[:, -1]).mean()) for each in curves.values())


def finalists(
    judge: DesignJudge,
    executor: Executor,
    archive: Archive,
    generations: int,
    advanced: Callable[[Standing], None],
) -> list[Roles]:
    """Search on from where the archive has got to, and return the best designs so far."""
    blueprint, known = judge.blueprint, dict[Roles, float]()

    def score(batches: Sequence[Batch]) -> Iterator[Scores]:
        for batch in batches:
            designs = list(map(blueprint.roles_at, batch.points))
            known.update(
                judge.shared_out((each for each in designs if each not in known), executor)
            )
            fitness = np.array([[known[each]] for each in designs])
            yield Scores(fitness, 0 * fitness)

    problem = Problem({DESIGN: blueprint.space}, (GOAL,), np.ones(1), score, frozenset([DESIGN]))
    driver = Driver(ALGORITHM, problem, archive)
    for standing in driver.run(generations):
        advanced(standing)
    tried = driver.history.of(DESIGN)
    ranked = map(blueprint.roles_at, tried.points[np.argsort(tried.fitness[:, 0], kind="stable")])
    return list(dict.fromkeys(ranked))[:FINALISTS]
