"""Fits a theory as a population to the searched people, and tries it on those held out.

Each function here is one errand, which any process can do alone.
"""

import math
from functools import cache

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.optimiser.population.estimate import Estimate
from chrest_sim.optimiser.search import Scored
from chrest_sim.studies.discovery.curves import simulated_accuracy
from chrest_sim.studies.discovery.mechanisms import Structure, in_order
from chrest_sim.studies.discovery.search import FOR_A_FINALIST, SharedFits
from chrest_sim.studies.discovery.theory_space import TheorySpace
from chrest_sim.studies.fitting.preflight import effective_parameters
from chrest_sim.studies.inference.people_apart import as_strangers, people_of, sessions_of
from chrest_sim.studies.populations.comparing import convergence_of
from chrest_sim.studies.populations.theory_on_task import TheoryOnTask
from chrest_sim.studies.results.verdicts import LEAST_LEAD
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task

MANY_TRIALS = 6_000
DRAWS_AND_PASSES = (960, 9), (480, 6), (240, 6)
"""A fit takes the next of these if it has many trials, and likewise if it is rough."""
STARTS, PARTICIPANTS_FOR_A_START, PEOPLE_FOR_CURVES = 64, 8, 400
ERRORS_TO_EARN = 2
"""A mechanism stays if its gain exceeds the least lead and so many Monte Carlo errors."""


@attrs.frozen(eq=False)
class Halves:
    searched: Task
    held_out: Task


@attrs.frozen
class TestedPopulation:
    """Each ``searched`` and ``held_out`` person's evidence, and the second sum's error.

    ``centre`` is a point, and ``accuracy`` is that of simulated people on each held-out trial.
    """

    searched: list[float]
    held_out: list[float]
    se: float
    convergence: Convergence
    centre: list[float]
    accuracy: list[float]


def _fitted(
    study: Study, start: Floats | None, executor: Executor, *, rough: bool
) -> tuple[TheoryOnTask, Estimate]:
    """Take a study of one theory and one task."""
    (rival,), (task,) = study.theories, study.tasks
    draws, passes = DRAWS_AND_PASSES[int(task.observed.sum() > MANY_TRIALS) + int(rough)]
    scorer = Scorer(study, executor)
    space = study.spaces[rival.name]
    free = tuple(space.columns)
    if start is None:
        free = effective_parameters(scorer, rival.name)[task.name]
        points = space.sample(STARTS, np.random.default_rng([17, executor.seed]))
        models, cohort = scorer.models(rival.name, points), Cohort(1, PARTICIPANTS_FOR_A_START)
        fitness = scorer.evaluate(models, cohort, detail="fitness").fitness
        start = points[np.fmin(fitness, np.inf).argmin()]
    own = TheoryOnTask.of(scorer, rival, task, task.response_counts_by(()), free, start)
    own = attrs.evolve(own, draw_limit=draws, pass_limit=passes)
    return own, own.fit(start)[0]


def tested_theory(
    study: Study, held_out: Task, start: Floats | None, seed: int, *, rough: bool = False
) -> TestedPopulation:
    """Fit a study's one theory to its task. A ``rough`` fit has fewer draws, and no curves."""
    with Executor(seed, 1) as executor:
        own, fit = _fitted(study, start, executor, rough=rough)
        evidence = own.on(held_out).under(fit.population)
        accuracy = []
        if not rough:
            drawn = fit.population.draw(PEOPLE_FOR_CURVES, np.random.default_rng([18, seed]))
            people = own.people.scorer.models(own.rival.name, own.scales.points(drawn))
            accuracy = simulated_accuracy(people, held_out, seed).tolist()
        return TestedPopulation(
            fit.evidence.tolist(),
            evidence.evidence.tolist(),
            evidence.se,
            convergence_of(fit),
            own.scales.centre(fit.population).tolist(),
            accuracy,
        )


def tested_by_session(study: Study, held_out: Task, seed: int) -> TestedPopulation:
    """Do the same with parameters that are drawn anew for each session, and sum those by person."""
    strangers = study.with_data(map(as_strangers, study.tasks))
    found = tested_theory(strangers, as_strangers(held_out), None, seed)
    people = people_of(held_out)
    owners = [people.index(each.participant) for each in sessions_of(held_out)]
    return attrs.evolve(found, held_out=np.bincount(owners, found.held_out).tolist())


def _shared_fit(fits: SharedFits, structure: Structure, known: Scored, seed: int) -> Floats:
    """Return the values of a theory's own parameters."""
    starts = fits.starts(structure, known, np.random.default_rng([19, seed]))
    return np.asarray(fits.fitted([starts], FOR_A_FINALIST)[0, fits.theories.moving_in(structure)])


def tested_structure(
    theories: TheorySpace,
    known: Scored,
    sample: Task,
    seed: int,
    structure: Structure,
    halves: Halves,
    *,
    rough: bool,
) -> TestedPopulation:
    """Do the same for some mechanisms, starting from their shared fit to a ``sample``."""
    with Executor(seed, 1) as executor:
        start = _shared_fit(SharedFits(theories, sample, executor), structure, known, seed)
    study = theories.study(halves.searched, theories.own_space(structure))
    return tested_theory(study, halves.held_out, start, seed, rough=rough)


def pruned(
    theories: TheorySpace, structure: Structure, known: Scored, sample: Task, seed: int
) -> tuple[str, ...]:
    """Return the mechanisms that earn their place once people are allowed to differ.

    With shared parameters, confidence imitates people who differ in ability, and habit those who
    attend to different features. So attention is offered first, and those two are tried first.
    """
    menu = theories.menu
    with Executor(seed, 1) as executor:
        fits = SharedFits(theories, sample, executor)

        @cache
        def score(of: Structure) -> tuple[float, float]:
            study = theories.study(sample, theories.own_space(of))
            _, fit = _fitted(study, _shared_fit(fits, of, known, seed), executor, rough=True)
            return float((fit.evidence - fit.optimism).sum()), fit.se

        def better(smaller: Structure, larger: Structure) -> Structure:
            (less, first_error), (more, second_error) = score(smaller), score(larger)
            needed = max(ERRORS_TO_EARN * math.hypot(first_error, second_error), LEAST_LEAD)
            return larger if more - less > needed else smaller

        names = reversed(in_order(structure))
        structure = better(structure, menu.legal({*structure, "selective_attention"}))
        for name in names:
            structure = better(menu.without_each(structure).get(name, structure), structure)
    return in_order(structure)
