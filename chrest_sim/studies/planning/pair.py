"""Two theories on one task, the people whom each would mean, and how each is refitted."""

from collections.abc import Callable
from itertools import count, islice

import attrs
import numpy as np

from chrest_sim.core.draws import FIRST_SIMULATED_DATA_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats, Ints
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local.gauss_newton import Solutions, refit
from chrest_sim.optimiser.local.surface import Loss, Surface, emulated_in_rounds
from chrest_sim.optimiser.population.scales import Scales
from chrest_sim.optimiser.population.shared_draws import PoolFit, fit_pool
from chrest_sim.studies.inference.refitting import (
    FIRST_COHORT,
    loss_of,
    predictions_at,
    surface_of,
    wider_space,
)
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import numbered
from chrest_sim.tasks.task import Task

FEW_PEOPLE, TYPICAL_SIZE = 80, 100
STARTS, ROUGHNESS = 32, 20
MODELS_PER_COHORT, PARTICIPANTS_PER_MODEL = 20, 4
"""Models that meet the same simulated participants share their luck, so only a few may."""
MOST_MODELS = 10_000


@attrs.frozen
class Effort:
    """So many ``people`` are simulated. A refit of shared parameters begins from many ``models``.

    A stochastic theory is emulated in ``rounds`` of that many, which each meet ``participants``.
    """

    people: int
    models: int
    rounds: int
    participants: int

    @property
    def few_people(self) -> int:
        """So many are enough where only their mean counts."""
        return min(self.people // 2, FEW_PEOPLE)


@attrs.frozen(eq=False)
class TheoryPair:
    """The ``study`` has the two theories and one task, whose human values mean nothing.

    By theory, ``truths`` holds the models of people drawn from its population, and ``free`` the
    parameters that change the predictions. If it ``is_within`` people, each does every condition.
    """

    study: Study
    truths: dict[str, Floats]
    free: dict[str, tuple[str, ...]]
    is_within: bool

    @property
    def task(self) -> Task:
        return self.study.tasks[0]

    @property
    def as_populations(self) -> bool:
        """Whether ``optimise`` will fit the new people's data as populations."""
        return self.task.fitness.is_likelihood and not self.study.pooled

    @property
    def arms(self) -> Ints:
        """Numbers the cells, alike for those that the same people give."""
        return numbered([self.is_within or condition for condition, _ in self.task.labels])

    def on(self, task: Task) -> "TheoryPair":
        return attrs.evolve(self, study=self.study.with_data([task]))

    def among(self, rows: slice) -> "TheoryPair":
        return attrs.evolve(self, truths={name: each[rows] for name, each in self.truths.items()})

    def rival_of(self, theory: str) -> str:
        return next(name for name in self.truths if name != theory)

    def expected(
        self, scorer: Scorer, participants: int, cohort: int = FIRST_COHORT - 1
    ) -> dict[str, Floats]:
        """Return what is expected of each person, as [person, cell]."""
        people = Cohort(cohort, participants)
        return {k: predictions_at(scorer, k, points, people) for k, points in self.truths.items()}

    def answers(self, scorer: Scorer, truth: str) -> Floats:
        """Simulate each person once, and return their shares as [person, cell]."""
        models = scorer.models(truth, self.truths[truth])
        cohorts = [FIRST_SIMULATED_DATA_COHORT - row for row in range(len(models))]
        found = scorer.group_means(models, cohorts, np.arange(2), answers_only=True, tolerant=True)
        shares = found[0][np.isfinite(found[0]).any(axis=(1, 2)), 0]
        if 2 * len(shares) < len(models):
            raise InputError(f"Most {truth} models fail. Narrow their ranges.")
        if not np.isfinite(shares).all():
            raise InputError(
                "Some simulated people have no value in a cell, as after reaching a criterion. "
                "Plan with another task, or with filled = true."
            )
        return np.asarray(shares)

    def shared_fit(self, scorer: Scorer, theory: str, data: Loss, effort: Effort) -> Solutions:
        """Fit one data set from several starts, and return the best."""
        likely = self.truths[theory][: effort.few_people]
        surface = surface_for(scorer, theory, self.free[theory], likely, data, effort)
        values = data(surface.known_outputs[None], np.zeros(1, int))[0]
        # The very best models tend to lie in one valley, so each start is the best of only a few.
        groups = np.array_split(np.arange(len(values)), min(STARTS, len(values)))
        starts = surface.known[[each[values[each].argmin()] for each in groups]]
        fits = refit(surface, data, starts, roughness=ROUGHNESS)
        return fits[np.array([fits.values.argmin()])]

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
    surface = surface_of(scorer, theory, 0, _reaching(space, likely), free, effort.participants)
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


def _reaching(space: Space, points: Floats) -> Space:
    """Some of a population's people lie beyond the ranges, which a search would widen."""
    genes = [
        gene.reaching(min(gene.low, own.min()), max(gene.high, own.max()))
        if gene.kind == "real" and gene.high > gene.low
        else gene
        for gene, own in zip(space.genes, points.T, strict=True)
    ]
    return attrs.evolve(space, genes=tuple(genes))


def predictor(scorer: Scorer, theory: str) -> Callable[[Floats], Floats]:
    """Return what turns points into probabilities, as [model, simulated participant, cell].

    Each call meets new participants, and copies of a theory meet the same ones.
    """
    cohorts, together, participants = count(FIRST_COHORT), MODELS_PER_COHORT, PARTICIPANTS_PER_MODEL
    if theory in scorer.problem.deterministic:
        together, participants = MOST_MODELS, 1
    elif not scorer.is_compiled(theory):
        # Plain Python gains nothing from running models together.
        together, participants = 1, 1
    bounds = np.arange(participants + 1)

    def predict(points: Floats) -> Floats:
        own = list(islice(cohorts, -(-len(points) // together)))
        return scorer.group_means(scorer.models(theory, points), own, bounds, tolerant=True)[0]

    return predict


def fitted_pool(
    pair: TheoryPair, scorer: Scorer, theory: str, counts: Floats, effort: Effort
) -> PoolFit:
    """Take responses as [person, cell].

    The fit begins both near the theory's own people and at its best shared parameters, or a search
    would find the designs in which one start goes astray.
    """
    people, predict = pair.truths[theory], predictor(scorer, theory)
    space, limits = pair.study.spaces[theory], scorer.problem.limits[theory]
    scales = Scales(space, limits, pair.free[theory], people[0], {})
    totals = loss_of(pair.task, counts.mean(axis=0)[None] * TYPICAL_SIZE)
    shared = pair.shared_fit(scorer, theory, totals, effort).points[0]
    starts = scales.start_near(np.median(people, axis=0)), scales.coordinates_of(shared)
    seed = scorer.executor.seed
    return fit_pool(counts, lambda at: predict(scales.points(at)), scales, starts, seed)
