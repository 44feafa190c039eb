"""Searches for the design in which each theory, once refitted, mimics the other worst."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import attrs
import numpy as np
from scipy.special import ndtr, xlogy

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.driver import Driver, Standing
from chrest_sim.optimiser.evolution.ndsga import Ndsga
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.studies.planning.designs import Blueprint, Roles
from chrest_sim.studies.planning.question import Duel, Effort, Fitter
from chrest_sim.studies.results.analyses import WANTED_POWER
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.errors import Accuracy
from chrest_sim.tasks.task import Task

SIZES = np.geomspace(0.01, 1e5, 200)
NOT_ALLOWED = 10 * float(SIZES[-1])
LEARNT_SHARE, LEARNERS = 0.75, 20
LEAST_VARIANCE, ROUGHNESS = 0.01, 20


@attrs.frozen(eq=False)
class Judge:
    """A design's score is roughly the number of participants that it needs, so lower is better."""

    duel: Duel
    blueprint: Blueprint
    effort: Effort
    learnable: bool
    seed: int

    def scores(self, designs: Sequence[Roles]) -> list[float]:
        with Executor(self.seed, 1) as laboratory:
            return [self._score(roles, laboratory) for roles in designs]

    def _score(self, roles: Roles, laboratory: Executor) -> float:
        if faults := self.blueprint.faults(roles):
            return NOT_ALLOWED * (2 + faults)
        duel = self.duel.on(self.blueprint.task_with(roles))
        if self.learnable and (lack := LEARNT_SHARE - learnt(duel, laboratory)) > 0:
            return NOT_ALLOWED * (1 + lack)
        scorer = Scorer(duel.study, laboratory)
        try:
            expected = duel.expected(scorer, 4 * self.effort.participants)
            return max(self._needed(duel, scorer, *each) for each in expected.items())
        except InputError:
            return NOT_ALLOWED * 2

    def _needed(self, duel: Duel, scorer: Scorer, truth: str, expected: Floats) -> float:
        """With n people, the truth leads by about z √n standard errors."""
        expected, rival = np.nan_to_num(expected, nan=0.5), duel.rival_of(truth)
        loss = duel.loss(expected, 100)
        fitter = Fitter.of(scorer, rival, duel.free[rival], duel.truths[rival], loss, self.effort)
        mimicked = np.clip(fitter.fits(loss, ROUGHNESS).outputs, 1e-9, 1)
        trials, squares = duel.task.trials_each, (expected - mimicked) ** 2
        if loss.power:
            variances = np.maximum(expected * (1 - expected), LEAST_VARIANCE) / trials
            z = squares.sum(axis=1) / (2 * np.sqrt((squares * variances).sum(axis=1)) + 1e-300)
        else:
            z = np.sqrt(np.maximum(xlogy(expected, expected / mimicked) @ trials, 0) / 2)
        power = ndtr(z[:, None] * np.sqrt(SIZES)).mean(axis=0)
        if power[-1] < WANTED_POWER:
            return float(SIZES[-1] * (1 + WANTED_POWER - power[-1]))
        return float(np.exp(np.interp(WANTED_POWER, power, np.log(SIZES))))


def learnt(duel: Duel, laboratory: Executor) -> float:
    """Return the accuracy in the last block of training, under the theory that learns it worse."""
    experiment = duel.task.experiment
    training = attrs.evolve(experiment.conditions[0].phases[0], kind="training")
    condition = attrs.evolve(experiment.conditions[0], phases=[training])
    measure = Accuracy(training.name, by="block")
    task = Task("learnt", attrs.evolve(experiment, conditions=[condition]), measure, None, Mean())
    scorer, cohort = Scorer(duel.on(task).study, laboratory), Cohort(SELECTION_COHORT, LEARNERS)
    last = (scorer.predict(name, each, cohort, 0)[:, -1] for name, each in duel.truths.items())
    return min(float(np.nan_to_num(each).mean()) for each in last)


DESIGN, GOAL = "design", "participants"
ALGORITHM = Ndsga(population=24, bias=False, refine=False)
FINALISTS = 8


@attrs.frozen(eq=False)
class Panel:
    """Shares out designs to be judged, and judges none twice."""

    judge: Judge
    laboratory: Executor
    _known: dict[Roles, float] = attrs.field(factory=dict, init=False)

    def scores(self, designs: Sequence[Roles]) -> list[float]:
        new = [each for each in dict.fromkeys(designs) if each not in self._known]
        count = min(2 * self.laboratory.workers, len(new))
        parts, classes = [new[first::count] for first in range(count)], self.judge.duel.study.parts
        found = self.laboratory.run([Errand(partial(self.judge.scores, p), classes) for p in parts])
        for part, scores in zip(parts, found, strict=True):
            self._known.update(zip(part, scores, strict=True))
        return [self._known[each] for each in designs]


def finalists(
    panel: Panel, archive: Archive, generations: int, advanced: Callable[[Standing], None]
) -> list[Roles]:
    """Carry on from where the archive has got to, and return the best designs so far."""
    blueprint = panel.judge.blueprint

    def score(batches: Sequence[Batch]) -> Iterator[Scores]:
        for batch in batches:
            fitness = np.array(panel.scores(list(map(blueprint.roles_at, batch.points))))[:, None]
            yield Scores(fitness, 0 * fitness)

    problem = Problem({DESIGN: blueprint.space}, (GOAL,), np.ones(1), score, frozenset([DESIGN]))
    driver = Driver(ALGORITHM, problem, archive)
    for standing in driver.run(generations):
        advanced(standing)
    tried = driver.history.of(DESIGN)
    ranked = map(blueprint.roles_at, tried.points[np.argsort(tried.fitness[:, 0], kind="stable")])
    return list(dict.fromkeys(ranked))[:FINALISTS]
