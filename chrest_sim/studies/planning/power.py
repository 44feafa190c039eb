"""Two theories on one task, and how often simulated experiments pick the one that is true."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from chrest_sim.core.draws import FIRST_SIMULATED_DATA_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.names import counted
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local.gauss_newton import refit
from chrest_sim.optimiser.local.surface import Loss, Surface, emulated_in_rounds
from chrest_sim.optimiser.problem import tolerance_of
from chrest_sim.studies.inference.refitting import (
    FIRST_COHORT,
    loss_of,
    predictions_at,
    surface_of,
    wider_space,
)
from chrest_sim.studies.inference.simulated_data import simulate_data
from chrest_sim.studies.inference.weighing import weigh_sample
from chrest_sim.studies.results.analyses import WANTED_POWER, PowerAt
from chrest_sim.studies.results.verdicts import TheoryFit, compare
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import Sample
from chrest_sim.tasks.task import Task

MOST_PARTS = 32
TIE = 0.02
"""A lead of this share of the tolerance is the luck of a refit, and counts as half a win."""
SPARE = 0.03


@attrs.frozen
class Effort:
    """A refit begins from the best of so many ``models``.

    A stochastic theory is emulated in ``rounds`` of that many, which each meet ``participants``.
    """

    models: int
    rounds: int
    participants: int


@attrs.frozen(eq=False)
class TheoryPair:
    """The ``study`` has the two theories and one task, whose human values mean nothing.

    By theory, ``truths`` holds the models that might be true of people, and ``free`` the parameters
    that change the predictions.
    """

    study: Study
    truths: dict[str, Floats]
    free: dict[str, tuple[str, ...]]

    @property
    def task(self) -> Task:
        return self.study.tasks[0]

    def on(self, task: Task) -> "TheoryPair":
        return attrs.evolve(self, study=self.study.with_data([task]))

    def among(self, rows: slice) -> "TheoryPair":
        return attrs.evolve(self, truths={name: each[rows] for name, each in self.truths.items()})

    def rival_of(self, theory: str) -> str:
        return next(name for name in self.truths if name != theory)

    def expected(
        self, scorer: Scorer, participants: int, cohort: int = FIRST_COHORT - 1
    ) -> dict[str, Floats]:
        """Return what each true model predicts, as [model, cell]."""
        people = Cohort(cohort, participants)
        return {k: predictions_at(scorer, k, points, people) for k, points in self.truths.items()}

    def loss(self, shares: Floats, people: int) -> Loss:
        """Turn the mean of some people's answers into data."""
        task = self.task
        return loss_of(task, shares if task.fitness.power else shares * task.trials_each * people)


def surface_for(
    scorer: Scorer, theory: str, free: tuple[str, ...], likely: Floats, data: Loss, effort: Effort
) -> Surface:
    """Prepare to refit data like these. Copies of a theory have the same luck, and fit alike."""
    rng, space = np.random.default_rng([5, scorer.executor.seed]), scorer.problem.spaces[theory]
    is_deterministic = theory in scorer.problem.deterministic
    known = np.vstack(
        [likely, space.sample(effort.models if is_deterministic else len(likely), rng)]
    )
    space = wider_space(scorer, theory) if is_deterministic else space
    surface = surface_of(scorer, theory, 0, space, free, effort.participants)
    surface = attrs.evolve(surface, known=known)
    if is_deterministic:
        return surface
    if not surface.free.any():
        mean = surface.predict(known[:1].repeat(effort.models, axis=0)).mean(axis=0)
        return attrs.evolve(surface, predict=lambda at: np.tile(mean, (len(at), 1)))
    found = emulated_in_rounds(
        surface, lambda smooth: refit(smooth, data).points, effort.rounds, effort.models, rng
    )
    if found is None:
        raise InputError(f"Nearly all {theory} models fail. Narrow their ranges.")
    return found[0]


def power_curve(
    pair: TheoryPair,
    repeats: int,
    most: int,
    effort: Effort,
    executor: Executor,
    tell: Callable[[str], None],
) -> list[PowerAt]:
    """Double the participants, up to the ``most``, until both theories win outright often enough.

    Each true model gives so many ``repeats`` of each size.
    """
    scorer, curve, surfaces = Scorer(pair.study, executor), list[PowerAt](), {}
    expected = np.vstack([*pair.expected(scorer, effort.participants).values()])
    typical = pair.loss(_whole(expected), 100)
    for name, likely in pair.truths.items():
        surface = surface_for(scorer, name, pair.free[name], likely, typical, effort)
        surfaces[name] = surface.knowing(refit(surface, typical).points)
    for people in dict.fromkeys(min(2**n, most) for n in range(most.bit_length() + 1)):
        tell(counted(people, "participant"))
        count = max(n for n in range(1, min(people, MOST_PARTS) + 1) if people % n == 0)
        for truth, points in pair.truths.items():
            models = scorer.models(truth, points)
            cohorts = [FIRST_SIMULATED_DATA_COHORT - row for row in range(len(points))]
            data = simulate_data(scorer, models, cohorts, people // count, repeats * count)
            parts = _whole(data).reshape(len(points) * repeats, count, -1)
            ahead, decided = np.mean(list(_verdicts(pair, surfaces, truth, parts, people)), axis=0)
            curve.append(PowerAt(people, truth, float(ahead), float(decided)))
        if min(each.decided for each in curve[-2:]) >= WANTED_POWER + SPARE:
            break
    return curve


def _whole(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(
            "Some simulated people have no value in a cell, as after reaching a criterion. "
            "Plan with another task, or with filled = true."
        )
    return values


def _verdicts(
    pair: TheoryPair, surfaces: dict[str, Surface], truth: str, parts: Floats, people: int
) -> Iterator[tuple[float, bool]]:
    """Judge each data set as a search's end does: is the truth the best, and the only leader?

    ``parts`` is [data set, part of its people, cell].
    """
    task, loss, rng = pair.task, pair.loss(parts.mean(axis=1), people), np.random.default_rng(0)
    fits = {name: refit(surface, loss) for name, surface in surfaces.items()}
    free = {name: pair.study.spaces[name].free_count(pair.free[name]) for name in fits}
    slopes = {
        k: surfaces[k].inner_slopes(f.points, f.outputs) for k, f in fits.items() if loss.power
    }
    for row, data in enumerate(loss.data):
        predictions = {name: each.outputs[row] for name, each in fits.items()}
        own_slopes = {name: each[row] for name, each in slopes.items()}
        sample = _sample(pair, data, parts[row], people)
        weighing = weigh_sample(task.fitness, data, sample, free, predictions, own_slopes, rng)
        fitness = {name: float(task.fitness(each, data)) for name, each in predictions.items()}
        tolerance = tolerance_of(fitness[truth], 1, is_likelihood=task.fitness.is_likelihood)
        verdict = compare(
            (TheoryFit(task.name, *each) for each in fitness.items()), weighing, tolerance
        )
        is_tie = verdict.ranking[1].difference <= TIE * tolerance
        yield 0.5 if is_tie else float(verdict.best.theory == truth), verdict.leaders == (truth,)


def _sample(pair: TheoryPair, data: Floats, parts: Floats, people: int) -> Sample:
    task, count = pair.task, len(parts)
    if count == 1:
        of_shares = task.sample_of_responses(task.trials_each * people)
        return of_shares or Sample(unit="responses", count=round(data.sum()))
    without = pair.loss((parts.sum(axis=0) - parts) / (count - 1), people - people // count).data
    are_sums = task.fitness.is_likelihood
    return Sample.of_parts("people", people, without, np.zeros(count, int), are_sums=are_sums)
