"""Refines a theory's best model for each goal, by one attempt of CMA-ES after another."""

import attrs
import numpy as np

from chrest_sim.core.types import Floats, Json
from chrest_sim.optimiser.local.descent import Attempt, Scaling, discrete
from chrest_sim.optimiser.problem import Problem
from chrest_sim.optimiser.search import History, Scored

FIRST_GENERATION = 5
WIDE_SPREAD = 0.1
LEAST_SPREAD = 0.01
PEERS_EXACT, FEWEST_PEERS_NOISY, MOST_PEERS = 200, 40, 1_000
PEER_MARGIN = 0.03
"""Under noise, all within this share of a poor fitness are peers too, so they span a valley."""
SCOUTING, ROUGH, FINE = 0.08, 3e-3, 1e-6
MOST_VARIANTS = 16
POLISH_EVERY = 7
MOST_STEPS_EXACT = 250
MOST_STEPS_NOISY = 25
FEWEST_STEPS = 6
HOPELESS = 2.0
"""An attempt is given up once it trails the best by this many times the range of its samples."""
CENTRES_KEPT = 4


@attrs.define
class Plan:
    """The plain numbers from which ask and tell can replay an attempt.

    It ends when its samples agree within ``tolerance``. ``steps`` holds the id of each step's
    first evaluation.
    """

    start: list[float]
    covariance: list[list[float]]
    seed: int
    tolerance: float
    doubtful: bool
    steps: list[int] = attrs.field(factory=list)


@attrs.define
class Pursuit:
    """``variants`` are the settings of the discrete genes that have had an attempt."""

    rests_until: int = FIRST_GENERATION
    variants: list[list[float]] = attrs.field(factory=list)
    attempts: int = 0
    centres: list[int] = attrs.field(factory=list)


class Refiner:
    """Pursues one goal.

    It scouts the variants that differ from the best model in one discrete gene, the most promising
    first. Then it polishes the best model, again and again.
    """

    def __init__(self, theory: str, problem: Problem, goal: str, history: History) -> None:
        self.goal, self.progress = goal, Pursuit()
        self._running: tuple[Plan, Attempt] | None = None
        self._theory, self._problem, self._history = theory, problem, history
        self._space, self._exact = problem.spaces[theory], theory in problem.exact
        self._discrete, self._scaling = discrete(self._space), Scaling(self._space)

    def values(self, models: Scored) -> Floats:
        return self._problem.goal_value(models.fitness, self.goal)

    def ask(self, population: Scored, rng: np.random.Generator) -> Floats:
        self._running = self._running or self._begun(self._plan(population, rng))
        return self._samples(self._running[1])

    def _begun(self, plan: Plan) -> tuple[Plan, Attempt]:
        start, covariance = np.array(plan.start), np.array(plan.covariance)
        return plan, Attempt(self._scaling, start, covariance, plan.seed)

    def _samples(self, attempt: Attempt) -> Floats:
        # Under noise a centre is a better bet than the best-scoring sample, so it is scored too.
        return attempt.ask(with_centre=not self._exact)

    def _plan(self, population: Scored, rng: np.random.Generator) -> Plan:
        progress = self.progress
        best = population.points[self.values(population).argmin()]
        identity = np.eye((~self._discrete).sum())
        progress.attempts += 1

        def plan(start: Floats, spread: Floats, tolerance: float, *, doubtful: bool) -> Plan:
            seed = int(rng.integers(2**32))
            return Plan(start.tolist(), spread.tolist(), seed, tolerance, doubtful and self._exact)

        wide = WIDE_SPREAD**2 * identity
        polishes = progress.attempts % (POLISH_EVERY if self._exact else 2) == 0
        if not polishes and (start := self._untried(best)) is not None:
            first = not progress.variants
            progress.variants.append(start[self._discrete].tolist())
            return plan(start, wide, ROUGH if first else SCOUTING, doubtful=not first)
        # The shape of the best so far already follows any narrow valley.
        shape = np.cov(self._scaling.units(self._peers()), rowvar=False)
        return plan(best, shape + LEAST_SPREAD**2 * identity, FINE, doubtful=False)

    def _untried(self, best: Floats) -> Floats | None:
        """Return the best model of a variant next to the best's that has had no attempt."""
        tried, models = self.progress.variants, self._history.of(self._theory)
        if len(tried) >= (MOST_VARIANTS if self._discrete.any() else self._exact):
            return None
        variants = models.points[:, self._discrete]
        untried = (variants != best[self._discrete]).sum(axis=1) <= 1
        for variant in tried:
            untried &= (variants != variant).any(axis=1)
        models = models[untried]
        return models.points[self.values(models).argmin()] if models else None

    def _peers(self) -> Floats:
        """Return the best points so far, without sorting the whole of a long history."""
        models, problem = self._history.of(self._theory), self._problem
        values = self.values(models)
        last = min(PEERS_EXACT if self._exact else FEWEST_PEERS_NOISY, len(models)) - 1
        margin = (
            0 if self._exact else PEER_MARGIN * problem.goal_value(problem.scales[None], self.goal)
        )
        rows = np.flatnonzero(values <= np.partition(values, last)[last] + margin)
        return models.points[rows[:: -(-len(rows) // MOST_PEERS)]]

    def tell(self, generation: int, scored: Scored, population: Scored) -> None:
        assert self._running is not None
        (plan, attempt), progress = self._running, self.progress
        values = attempt.tell(self.values(scored))
        plan.steps.append(int(scored.ids[0]))
        if not self._exact:
            progress.centres = [*progress.centres, plan.steps[-1]][-CENTRES_KEPT:]
        least, most = float(values.min()), float(values.max())
        converged = most <= least + plan.tolerance * abs(least)
        best = float(self.values(population).min())
        behind = least - best > HOPELESS * (most - least)
        hopeless = plan.doubtful and behind and len(plan.steps) >= FEWEST_STEPS
        spent = len(plan.steps) == (MOST_STEPS_EXACT if self._exact else MOST_STEPS_NOISY)
        if converged or hopeless or spent:
            self._running = None
            # A goal that no gene moves, or that is polished, has little more to gain for now.
            rests = converged and (plan.tolerance == FINE or len(plan.steps) < 3)
            progress.rests_until = int(generation * 1.5) if rests else generation

    def save(self) -> Json:
        plan = self._running and attrs.asdict(self._running[0], recurse=False)
        return {"plan": plan, "progress": attrs.asdict(self.progress, recurse=False)}

    def restore(self, state: Json) -> None:
        self.progress = Pursuit(**state["progress"])
        if state["plan"]:
            plan, attempt = self._running = self._begun(Plan(**state["plan"]))
            for first in plan.steps:
                ids = range(first, first + len(self._samples(attempt)))
                attempt.tell(self.values(self._history.find(self._theory, ids)))


class Refinement:
    """A theory's refiners. An exact theory steps them all each generation; a noisy one, in turn."""

    def __init__(self, theory: str, problem: Problem, history: History) -> None:
        self._exact = theory in problem.exact
        movable = not discrete(problem.spaces[theory]).all()
        self._refiners = [Refiner(theory, problem, g, history) for g in problem.goals if movable]
        self._turn = 0

    def due(self, generation: int, turns: int) -> list[Refiner]:
        """Return the refiners that step now. Of a noisy theory's, at most ``turns`` do."""
        count = len(self._refiners)
        order = [(self._turn + place) % count for place in range(count)]
        awake = [n for n in order if self._refiners[n].progress.rests_until <= generation]
        if awake and not self._exact:
            awake = awake[:turns]
            self._turn = awake[-1] + 1
        return [self._refiners[number] for number in awake]

    def centres(self, goal: str | None = None) -> list[int]:
        wanted = (each for each in self._refiners if goal in (None, each.goal))
        return [centre for refiner in wanted for centre in refiner.progress.centres]

    def save(self) -> Json:
        return {"turn": self._turn, "refiners": [refiner.save() for refiner in self._refiners]}

    def restore(self, state: Json) -> None:
        self._turn = state["turn"]
        for refiner, saved in zip(self._refiners, state["refiners"], strict=True):
            refiner.restore(saved)
