"""Searches for the design in which each theory, once refitted, mimics the other worst."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import attrs
import numpy as np
from scipy.special import ndtri

from chrest_sim.core.draws import SELECTION_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.evolution.driver import Driver
from chrest_sim.optimiser.evolution.ndsga import Ndsga
from chrest_sim.optimiser.population.shared_draws import LAST_BATCHES, LEAST_CHANCE, evidence_under
from chrest_sim.optimiser.problem import Batch, Problem, Scores
from chrest_sim.optimiser.search import Standing
from chrest_sim.studies.inference.refitting import predictions_at
from chrest_sim.studies.planning.designs import Blueprint, Roles
from chrest_sim.studies.planning.pair import (
    TYPICAL_SIZE,
    Effort,
    TheoryPair,
    fitted_pool,
    predictor,
)
from chrest_sim.studies.results.analyses import WANTED_POWER
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.learning import Accuracy
from chrest_sim.tasks.sampling import positions
from chrest_sim.tasks.task import Task

NOT_ALLOWED = 1e6
LEAST_LEARNT, RUNS_EACH = 0.3, 5
"""A design is learnable if training takes people this share of the way from chance to no errors."""
LEAST_EFFECT, LEAST_VARIANCE = 0.05, 0.01
DESIGN, GOAL = "design", "participants"
ALGORITHM = Ndsga(population=24, bias=False, refine=False)
FINALISTS = 8


@attrs.frozen(eq=False)
class DesignJudge:
    """A design's score is roughly the number of participants that it needs, so lower is better.

    It must be learnable by so many ``learners`` on average, unless that number is 0.
    """

    pair: TheoryPair
    blueprint: Blueprint
    effort: Effort
    learners: int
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
        learners = pair.among(slice(self.learners))
        if self.learners and (shortfall := LEAST_LEARNT - _learnt(learners, executor)) > 0:
            return NOT_ALLOWED * (1 + shortfall)
        scorer = Scorer(pair.study, executor)
        effect = self._among_populations if pair.as_populations else self._with_shared_parameters
        try:
            effects = np.array([effect(pair, scorer, truth) for truth in pair.truths])
        except InputError:
            return NOT_ALLOWED * 2
        # The harder truth counts for most. If its rival mimics it anywhere, the other still counts.
        roots = ndtri(WANTED_POWER) / (np.fmax(effects, 0) + LEAST_EFFECT)
        return float(roots.mean() ** 2)

    def _among_populations(self, pair: TheoryPair, scorer: Scorer, truth: str) -> float:
        """Return what a person adds to the true theory's lead, in standard deviations."""
        people, task = self.effort.people, pair.task
        chances = predictor(scorer, truth)(pair.truths[truth][: (1 + LAST_BATCHES) * people])
        shares = np.nan_to_num(chances[:people, 0]) + LEAST_CHANCE
        counts, rng = np.zeros(shares.shape), np.random.default_rng([14, people, self.seed])
        for cells in positions(task.groups):
            own = shares[:, cells] / shares[:, cells].sum(axis=1, keepdims=True)
            counts[:, cells] = rng.multinomial(int(task.trials_each[cells[0]]), own)
        rival = fitted_pool(pair, scorer, pair.rival_of(truth), counts, self.effort)
        leads = evidence_under(counts, chances[people:]) - rival.evidence
        return float(leads.mean() / (leads.std() + LEAST_CHANCE))

    def _with_shared_parameters(self, pair: TheoryPair, scorer: Scorer, truth: str) -> float:
        """The same, where both theories are refitted to the mean of the people."""
        pair, trials = pair.among(slice(self.effort.few_people)), pair.task.trials_each
        cohort = Cohort(SELECTION_COHORT, self.effort.participants)
        expected = predictions_at(scorer, truth, pair.truths[truth], cohort)
        expected = np.nan_to_num(expected, nan=0.5)
        loss = pair.loss(expected.mean(axis=0)[None], TYPICAL_SIZE)
        own, rival = (
            np.clip(pair.shared_fit(scorer, theory, loss, self.effort).outputs[0], LEAST_CHANCE, 1)
            for theory in (truth, pair.rival_of(truth))
        )
        if loss.power:
            leads = ((expected - rival) ** 2 - (expected - own) ** 2).sum(axis=1)
            noise = np.maximum(expected * (1 - expected), LEAST_VARIANCE) / trials
            variances = noise @ (4 * (own - rival) ** 2)
        else:
            terms = np.log(own / rival)
            leads, variances = expected @ (terms * trials), expected @ (terms**2 * trials)
        return float(leads.mean() / (np.sqrt(variances.mean() + leads.var()) + LEAST_CHANCE))


def _learnt(pair: TheoryPair, executor: Executor) -> float:
    """Return how far above chance the last block of training is, under the slower theory."""
    experiment = pair.task.experiment
    training = attrs.evolve(experiment.conditions[0].phases[0], kind="training")
    condition = attrs.evolve(experiment.conditions[0], phases=[training])
    measure = Accuracy(training.name, by="block")
    task = Task("learnt", attrs.evolve(experiment, conditions=[condition]), measure, None, Mean())
    curves = pair.expected(Scorer(pair.on(task).study, executor), RUNS_EACH, SELECTION_COHORT)
    accuracy = min(float(np.nan_to_num(each[:, -1]).mean()) for each in curves.values())
    chance = 1 / len(condition.design.categories)
    return (accuracy - chance) / (1 - chance)


def finalists(
    judge: DesignJudge,
    executor: Executor,
    archive: Archive,
    generations: int,
    advanced: Callable[[Standing], None],
) -> list[Roles]:
    """Search on from where the archive has got to. Return the best designs, and the present one."""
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
    return [*list(dict.fromkeys(ranked))[:FINALISTS], blueprint.mended(blueprint.roles)]
