"""Each search, as a generator of the models that it would put forward after each step."""

from functools import partial
from itertools import chain

import numpy as np

from chrest_sim import Ndsga, Ndsga2005
from chrest_sim.core.draws import Cohort
from chrest_sim.optimiser.evolution.driver import unarchived
from chrest_sim.optimiser.problem import Batch

POPULATION = 50
PARTICIPANTS = 100


def ours(algorithm, problem, seed, budget):
    (theory,) = problem.spaces
    for search in unarchived(algorithm, problem, seed, budget):
        ids = chain(search.favourites(theory), *search.restart_ends(theory).values())
        favourites = search.history.find(theory, list(ids)).points
        population = search.population[theory]
        yield population.points, population.fitness, favourites


class Cube:
    """Lets a peer search the unit cube. Choices and integers are rounded, and weights scaled."""

    def __init__(self, problem):
        ((self.theory, self.space),) = problem.spaces.items()
        self.problem, self.steps = problem, 0

    def points(self, unit):
        space = self.space
        half = 0.4999 * space.of_kind("choice", "integer")
        return space.repair(space.low - half + unit * (space.high - space.low + 2 * half))

    def score(self, unit):
        """Peers get the same correction for sampling variance as ndsga."""
        self.steps += 1
        batch = Batch(self.theory, self.points(unit), Cohort(self.steps, PARTICIPANTS))
        (scores,) = self.problem.score([batch])
        return scores.fitness - scores.sampling_excess


def from_pymoo(name, problem, seed, budget):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination
    from pymoo.util.ref_dirs import get_reference_directions

    cube, tasks = Cube(problem), len(problem.tasks)

    class Wrapped(Problem):
        def _evaluate(self, x, out):
            out["F"] = cube.score(x) / problem.scales

    directions = get_reference_directions("das-dennis", tasks, n_partitions=2)
    search = NSGA2(POPULATION) if name == "II" else NSGA3(directions, POPULATION)
    wrapped = Wrapped(n_var=len(cube.space.genes), n_obj=tasks, xl=0, xu=1)
    search.setup(wrapped, termination=NoTermination(), seed=seed)
    while True:
        search.next()
        points = cube.points(search.pop.get("X"))
        yield points, search.pop.get("F"), points[:0]


def differential_evolution(problem, seed, budget):
    """One of scipy's searches for each task, taking turns, so that each has an equal share."""
    from scipy.optimize._differentialevolution import DifferentialEvolutionSolver

    cube = Cube(problem)
    solvers = [
        DifferentialEvolutionSolver(
            lambda x, task=task: cube.score(x.T)[:, task],
            [(0, 1)] * len(cube.space.genes),
            rng=seed,
            vectorized=True,
            updating="deferred",
        )
        for task in range(len(problem.tasks))
    ]
    while True:
        for solver in solvers:
            next(solver)
        best = np.vstack(
            [solver.population[np.argsort(solver.population_energies)[:6]] for solver in solvers]
        )
        yield cube.points(best), None, cube.points(best[::2])


SEARCHES = {
    "ndsga": partial(ours, Ndsga()),
    "ndsga --no-bias": partial(ours, Ndsga(bias=False)),
    "ndsga --no-refine": partial(ours, Ndsga(refine=False)),
    "ndsga-2005": partial(ours, Ndsga2005()),
    "NSGA-II": partial(from_pymoo, "II"),
    "NSGA-III": partial(from_pymoo, "III"),
    "differential evolution": differential_evolution,
}
