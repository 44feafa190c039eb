"""Two theories on one task, each with the models that might be true of people."""

from collections.abc import Sequence

import attrs
import numpy as np

from chrest_sim.core.engine.draws import Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.surfaces.emulator import closing_in
from chrest_sim.optimiser.surfaces.newton import Fits, minimise
from chrest_sim.optimiser.surfaces.surface import Loss, Surface
from chrest_sim.studies.inference.intervals import DOUBLINGS
from chrest_sim.studies.inference.terrain import FIRST_COHORT, roomy, surface_of
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.task import Task


@attrs.frozen
class Effort:
    """A refit begins from the best of so many ``models``.

    Under noise, they are emulated in ``rounds`` of that many, which each meet ``participants``.
    """

    models: int
    rounds: int
    participants: int


@attrs.frozen(eq=False)
class Duel:
    """The ``study`` has the two theories and one task, whose human values mean nothing.

    By theory, ``truths`` holds points, and ``free`` the parameters that change the predictions.
    """

    study: Study
    truths: dict[str, Floats]
    free: dict[str, tuple[str, ...]]

    @property
    def task(self) -> Task:
        return self.study.tasks[0]

    def on(self, task: Task) -> "Duel":
        return attrs.evolve(self, study=self.study.with_data([task]))

    def among(self, rows: slice) -> "Duel":
        return attrs.evolve(self, truths={name: each[rows] for name, each in self.truths.items()})

    def rival_of(self, theory: str) -> str:
        return next(name for name in self.truths if name != theory)

    def expected(self, scorer: Scorer, participants: int) -> dict[str, Floats]:
        """Return what each true model predicts, as [model, cell]."""
        cohort = Cohort(FIRST_COHORT - 1, participants)
        return {name: scorer.predict(name, each, cohort, 0) for name, each in self.truths.items()}

    def loss(self, shares: Floats, people: int = 1) -> Loss:
        """Turn the mean of some people's answers into data."""
        power = self.task.fitness.power
        assert power is not None
        return Loss(shares if power else shares * self.task.trials_each * people, power)


@attrs.frozen(eq=False)
class Fitter:
    """Refits one theory to many data sets, each from the best of some ``known`` models."""

    surface: Surface
    known: Floats
    outputs: Floats

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        theory: str,
        free: Sequence[str],
        likely: Floats,
        typical: Loss,
        effort: Effort,
    ) -> "Fitter":
        """Get ready for data like the ``typical``. Twins have the same luck, and so fit alike."""
        rng, space = (
            np.random.default_rng([5, scorer.laboratory.seed]),
            scorer.problem.spaces[theory],
        )
        exact = theory in scorer.problem.exact
        wide = roomy(scorer, theory, DOUBLINGS[exact]) if exact else space
        surface = surface_of(scorer, theory, 0, wide, free, effort.participants)
        known = np.vstack([likely, space.sample(effort.models if exact else len(likely), rng)])

        def solve(smooth: Surface, points: Floats) -> Floats:
            return cls(smooth, points, smooth.predict(points)).fits(typical).points

        if not exact and surface.free.any():
            found = closing_in(surface, known, solve, (effort.rounds, effort.models), rng)
            if found is None:
                raise InputError(f"Nearly all {theory} models fail. Narrow their ranges.")
            surface, known, _ = found
        elif not exact:
            mean = surface.predict(known[:1].repeat(effort.models, axis=0)).mean(axis=0)
            surface = attrs.evolve(surface, predict=lambda at: np.tile(mean, (len(at), 1)))
        return cls(surface, known, surface.predict(known))

    def fits(self, loss: Loss, roughness: float = 1.0) -> Fits:
        best = loss.best_among(self.outputs)
        usual = np.median(loss(self.outputs[best], np.arange(len(best))))
        return minimise(self.surface, loss, self.known[best], roughness * loss.tolerance(usual))

    def knowing(self, fits: Fits) -> "Fitter":
        more = np.vstack([self.known, fits.points]), np.vstack([self.outputs, fits.outputs])
        return Fitter(self.surface, *more)
