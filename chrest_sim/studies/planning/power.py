"""How often simulated experiments pick the theory that is true.

An *analyst* is given the ``answers`` of a large pool of people, as shares in [person, cell]. It
judges samples of them as ``optimise`` would, in far less time than that would take.
"""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from chrest_sim.core.names import counted
from chrest_sim.core.types import Floats, Ints
from chrest_sim.definition.study import FEWEST_PEOPLE
from chrest_sim.optimiser.local.gauss_newton import refit
from chrest_sim.optimiser.problem import TOLERANCE_NATS, tolerance_of
from chrest_sim.studies.inference.baselines import beats_constant, best_constant, constant_baselines
from chrest_sim.studies.inference.weighing import weigh_sample
from chrest_sim.studies.planning.pair import Effort, TheoryPair, fitted_pool, surface_for
from chrest_sim.studies.populations.comparing import weigh_people
from chrest_sim.studies.results.analyses import WANTED_POWER, PowerAt
from chrest_sim.studies.results.verdicts import LEAST_LEAD, TheoryFit, Verdict, compare
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.responses import NO_VALUE
from chrest_sim.tasks.sampling import Sample
from chrest_sim.tasks.task import Task

TIE = 0.02
"""A lead of this share of the tolerance is the luck of a refit, and counts as half a win."""
SPARE = 0.03  # A curve goes on until its power is this far above what is wanted.
SURE_OF_CONSTANTS = 200
"""Constants are slow to fit, and samples only grow, so this many wins in a row end the checks."""
MOST_PARTS = 32
TYPICAL_DATA_SETS, TYPICAL_PEOPLE = 100, 16


def power_curve(
    pair: TheoryPair,
    data_sets: int,
    most: int,
    effort: Effort,
    executor: Executor,
    tell: Callable[[str], None],
) -> list[PowerAt]:
    """Double the participants, up to the ``most``, until both theories win outright often enough.

    Each theory's people are simulated once, and every data set is a sample of them.
    """
    scorer, curve = Scorer(pair.study, executor), list[PowerAt]()
    analysts: dict[str, PopulationAnalyst | SharedAnalyst] = {}
    for truth in pair.truths:
        tell(f"simulating {truth} people")
        kind = PopulationAnalyst if pair.as_populations else SharedAnalyst
        analysts[truth] = kind(pair, scorer, pair.answers(scorer, truth), effort)
    fewest = FEWEST_PEOPLE if pair.as_populations else 1
    for people in dict.fromkeys(max(min(2**n, most), fewest) for n in range(most.bit_length() + 1)):
        tell(counted(people, "participant"))
        for truth, analyst in analysts.items():
            rng = np.random.default_rng([12, people, executor.seed])
            verdicts = list(analyst.verdicts(data_sets, people, rng))
            ahead = np.mean([_ahead(pair, each, truth) for each in verdicts])
            decided = np.mean([each.leaders == (truth,) for each in verdicts])
            curve.append(PowerAt(people, truth, float(ahead), float(decided)))
        if min(each.decided for each in curve[-2:]) >= WANTED_POWER + SPARE:
            break
    return curve


def _ahead(pair: TheoryPair, verdict: Verdict, truth: str) -> float:
    best, second = verdict.ranking
    tolerance = tolerance_of(best.fitness, 1, is_likelihood=pair.task.fitness.is_likelihood)
    return 0.5 if second.difference <= TIE * tolerance else float(best.theory == truth)


class PopulationAnalyst:
    """Fits each theory once, as a population of the whole pool, and corrects that for a sample."""

    def __init__(self, pair: TheoryPair, scorer: Scorer, answers: Floats, effort: Effort) -> None:
        self._task, arms, self._beaten_in_a_row = pair.task, pair.arms, 0
        self._arms = np.arange(len(answers)) * (arms.max() + 1) // len(answers)
        self._counts = answers * pair.task.trials_each * (arms == self._arms[:, None])
        self._fits = {
            name: fitted_pool(pair, scorer, name, self._counts, effort) for name in pair.truths
        }

    def verdicts(self, data_sets: int, people: int, rng: np.random.Generator) -> Iterator[Verdict]:
        arms = [np.flatnonzero(self._arms == arm) for arm in np.unique(self._arms)]
        for _ in range(data_sets):
            yield self._verdict(np.concatenate([rng.choice(each, people) for each in arms]))

    def _verdict(self, people: Ints) -> Verdict:
        fitness, scores = {}, {}
        for name, fit in self._fits.items():
            evidence, optimism = fit.among(people)
            fitness[name], scores[name] = -float(evidence.sum()), evidence - optimism
        weighing = weigh_people(fitness, scores)
        fits = [TheoryFit(self._task.name, *each) for each in fitness.items()]
        found = compare(fits, weighing, TOLERANCE_NATS)
        if len(found.leaders) > 1 or self._beaten_in_a_row >= SURE_OF_CONSTANTS:
            return found
        constant = _constant(self._task, self._counts[people])
        beats = constant is None or bool(constant + scores[found.best.theory].sum() > LEAST_LEAD)
        self._beaten_in_a_row = self._beaten_in_a_row + 1 if beats else 0
        fits = [attrs.evolve(fit, beats_constant=beats) for fit in fits]
        return compare(fits, weighing, TOLERANCE_NATS)


def _constant(task: Task, counts: Floats) -> float | None:
    """Return the −ln L of the best constant for some people's counts, as [person, cell]."""
    if (own := task.response_counts) is None:
        return None
    rows = np.where(own.values == NO_VALUE, 0, counts[:, own.values])
    owners = np.arange(len(rows)).repeat(len(own.values))
    answers, options = (
        np.tile(each, len(rows)) for each in (own.labels["answer"], own.places[:, 1])
    )
    return best_constant(task, constant_baselines(np.concatenate(rows), owners, answers, options))


class SharedAnalyst:
    """Refits each theory to each data set, with parameters that all its people share."""

    def __init__(self, pair: TheoryPair, scorer: Scorer, answers: Floats, effort: Effort) -> None:
        rng, arms = np.random.default_rng([13, scorer.executor.seed]), pair.arms
        self._pair, self._answers = pair, answers.copy()
        for arm in np.unique(arms):
            self._answers[:, arms == arm] = rng.permutation(answers[:, arms == arm])
        means = rng.choice(self._answers, (TYPICAL_DATA_SETS, TYPICAL_PEOPLE)).mean(axis=1)
        typical, self._surfaces = pair.loss(means, TYPICAL_PEOPLE), {}
        for name, likely in pair.among(slice(TYPICAL_DATA_SETS)).truths.items():
            surface = surface_for(scorer, name, pair.free[name], likely, typical, effort)
            self._surfaces[name] = surface.knowing(refit(surface, typical).points)

    def verdicts(self, data_sets: int, people: int, rng: np.random.Generator) -> Iterator[Verdict]:
        size = max(n for n in range(1, min(people, MOST_PARTS) + 1) if people % n == 0)
        shape, surfaces = (size, people // size), self._surfaces
        parts = np.array([rng.choice(self._answers, shape).mean(axis=1) for _ in range(data_sets)])
        loss = self._pair.loss(parts.mean(axis=1), people)
        fits = {name: refit(surface, loss) for name, surface in surfaces.items()}
        slopes = {
            k: surfaces[k].inner_slopes(f.points, f.outputs) for k, f in fits.items() if loss.power
        }
        for row, data in enumerate(loss.data):
            predictions = {name: each.outputs[row] for name, each in fits.items()}
            own_slopes = {name: each[row] for name, each in slopes.items()}
            yield self._verdict(
                data, self._sample(data, parts[row], people), predictions, own_slopes
            )

    def _verdict(
        self,
        data: Floats,
        sample: Sample,
        predictions: dict[str, Floats],
        slopes: dict[str, Floats],
    ) -> Verdict:
        pair, task, rng = self._pair, self._pair.task, np.random.default_rng(0)
        free = {name: pair.study.spaces[name].free_count(own) for name, own in pair.free.items()}
        weighing = weigh_sample(task.fitness, data, sample, free, predictions, slopes, rng)
        fits = [
            TheoryFit(task.name, name, float(task.fitness(own, data)), 0.0, free[name])
            for name, own in predictions.items()
        ]
        least, is_likelihood = min(fit.fitness for fit in fits), task.fitness.is_likelihood
        tolerance = tolerance_of(least, 1, is_likelihood=is_likelihood)
        found = compare(fits, weighing, tolerance)
        if len(found.leaders) > 1:
            return found
        if is_likelihood:
            constant = _constant(task, data[None])
        else:
            human = dict(zip(task.human, data, strict=True))
            task = attrs.evolve(task, human=human, sampler=lambda _: sample)
            constant = task.constant_fitness()
        best = found.best.theory
        beats = beats_constant(task, found.best, constant, predictions[best], slopes.get(best))
        return compare([attrs.evolve(f, beats_constant=beats) for f in fits], weighing, tolerance)

    def _sample(self, data: Floats, parts: Floats, people: int) -> Sample:
        """``parts`` is [part of the people, cell]."""
        task, size = self._pair.task, len(parts)
        if size == 1:
            of_shares = task.sample_of_responses(task.trials_each * people)
            return of_shares or Sample(unit="responses", count=round(data.sum()))
        others = (parts.sum(axis=0) - parts) / (size - 1)
        without, strata = self._pair.loss(others, people - people // size).data, np.zeros(size, int)
        return Sample.of_parts(
            "people", people, without, strata, are_sums=task.fitness.is_likelihood
        )
