"""One theory as a population on one task's people, and the Monte Carlo fit of it."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial

import attrs
import numpy as np

from chrest_sim.core.draws import Cohort
from chrest_sim.core.engine.runner import Run
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.em import NARROW, WIDE, Fitting
from chrest_sim.optimiser.population.estimate import Estimate
from chrest_sim.optimiser.population.importance import IMPOSSIBLE
from chrest_sim.optimiser.population.scales import Scales
from chrest_sim.optimiser.population.shared_start import MODELS_PER_RESTART, best_shared
from chrest_sim.studies.populations.checkpoints import Checkpoints
from chrest_sim.studies.scoring.by_person import ModelsOf, PersonScorer
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.responses import ResponseCounts, Session
from chrest_sim.tasks.task import Task

DRAWS_STEP, USUAL_DRAWS, FEWEST_DRAWS, PLAIN_DRAWS = 240, 2_400, 960, 480
TRIALS_IN_THE_FINAL_SAMPLE = 100_000_000
"""A study whose draws would take more than this gets fewer of them."""
MOST_PASSES, MOST_COSTLY_PASSES, PASSES_FOR_NEW_PEOPLE = 30, 9, 3
USUAL_PARTICIPANTS, FEWEST_PARTICIPANTS, MOST_PARTICIPANTS, PLAIN_PARTICIPANTS = 32, 4, 128, 8
TRIALS_PER_DRAW, MANY_TRIALS = 300_000, 50_000
WANTED_VARIANCE = 1.5
"""Of a person's estimated ln L. More simulated participants than this takes are wasted."""
FIRST_PILOT_CALL = 200
MOST_RESTARTS, MOST_TRIALS_FOR_A_START, FINAL_SAMPLES_FOR_A_START = 32, 50_000_000, 2
"""The search for a second start may cost as much as so many final samples."""
UNIFORM_MARGIN = 10
"""One model for everyone and a population fit alike if they are within so many nats."""


@attrs.frozen(eq=False)
class TheoryOnTask:
    rival: Rival
    people: PersonScorer
    scales: Scales
    draw_limit: int = USUAL_DRAWS
    pass_limit: int = MOST_PASSES

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        rival: Rival,
        task: Task,
        counts: ResponseCounts,
        free: tuple[str, ...],
        held: Floats,
    ) -> "TheoryOnTask":
        """The ``free`` parameters vary among people. The others are ``held`` as in that point."""
        for name in rival.by.keys() - set(free):
            raise InputError(f"{rival.name}.{name} changes nothing in {task.name!r}. Leave out by.")
        levels = {name: len(counts.factors[by].cat.categories) for name, by in rival.by.items()}
        space, limits = scorer.study.spaces[rival.name], scorer.problem.limits[rival.name]
        people = PersonScorer(scorer, task, counts, rival.theory)
        found = cls(rival, people, Scales(space, limits, free, held, levels))
        found._require_whole_runs()
        return found

    def _require_whole_runs(self) -> None:
        """Each level's trials are read from a whole run with that level's value.

        That is exact only if the value leaves no trace in what is learnt.
        """
        counts, scales = self.people.counts, self.scales
        for name, column in self.rival.by.items():
            levels = counts.factors[column]
            runs = levels.groupby([counts.owners, counts.rows["condition"]]).nunique()
            if runs.max() == 1:
                continue
            condition = counts.experiment.conditions[runs.idxmax()[1]].name  # type: ignore[index]
            states = []
            for level in (0, 1):
                point = scales.points(np.full((1, scales.size), 0.5), {name: level})
                (model,) = self._models(point)
                run = Run(model, counts.experiment, condition=condition).advance()
                states.append(run.participant.save())
            if self.people.follows or states[0] != states[1]:
                why = "is stochastic" if self.people.follows else f"learns according to {name}"
                raise InputError(
                    f"{column!r} changes within a run of trials, and {self.rival.name} {why}, so "
                    f"{name} cannot vary by it. If each level is a new problem, name the column in "
                    "fresh_start."
                )

    def _models(self, points: Floats) -> ModelSet:
        return self.people.scorer.models(self.rival.name, points)

    def levels_in(self, session: Session) -> dict[str, int]:
        return {name: session.levels[column] for name, column in self.rival.by.items()}

    def models_of(self, coordinates: Mapping[int, Floats]) -> ModelsOf:
        """Take some people's coordinates, as [model, coordinate]."""

        @cache
        def models(person: int, *levels: tuple[str, int]) -> ModelSet | None:
            if person not in coordinates:
                return None
            return self._models(self.scales.points(coordinates[person], dict(levels)))

        return lambda session: models(session.person, *self.levels_in(session).items())

    @property
    def draws(self) -> int:
        """The most that a person gets in the final sample."""
        people = self.people
        trials = people.trials * self.usual_participants
        usual = max(TRIALS_IN_THE_FINAL_SAMPLE // trials, FEWEST_DRAWS)
        usual = usual if people.is_compiled else PLAIN_DRAWS
        wanted = people.scorer.study.person_draws or min(usual, self.draw_limit)
        return wanted // DRAWS_STEP * DRAWS_STEP

    @property
    def most_passes(self) -> int:
        """The cheaper a pass is, the more of them a fit may make."""
        if not self.people.is_compiled:
            return min(MOST_COSTLY_PASSES, self.pass_limit)
        trials = self.people.trials * self.usual_participants * self.draws
        affordable = MOST_COSTLY_PASSES * TRIALS_IN_THE_FINAL_SAMPLE // trials
        return min(max(affordable, MOST_COSTLY_PASSES), self.pass_limit)

    @property
    def usual_participants(self) -> int:
        if self.people.is_deterministic:
            return 1
        if not self.people.is_compiled:
            return PLAIN_PARTICIPANTS
        return USUAL_PARTICIPANTS // 2 if self.people.trials > MANY_TRIALS else USUAL_PARTICIPANTS

    def participants(self, at: Fitting) -> int:
        """Return how many are to be simulated for a draw, by trying each person's centre twice."""
        people, usual = self.people, self.usual_participants
        if people.is_deterministic:
            return usual
        models_of = self.models_of({n: each.centre[None] for n, each in enumerate(at.people)})
        calls = range(FIRST_PILOT_CALL + 2 * at.passes, FIRST_PILOT_CALL + 2 * at.passes + 2)
        logs = [list(people.log_likelihoods(models_of, usual, n).values()) for n in calls]
        variance = np.diff(np.maximum(logs, IMPOSSIBLE), axis=0) ** 2 / 2
        most = min(TRIALS_PER_DRAW // people.trials, MOST_PARTICIPANTS) if people.is_compiled else 0
        wanted = math.ceil(usual * variance.mean() / WANTED_VARIANCE)
        # A filter with few particles can lose a person altogether, which the pilot seldom shows.
        affordable = min(most, usual) if people.follows else 0
        return min(max(wanted, affordable, FEWEST_PARTICIPANTS), max(most, usual))

    def fit(self, point: Floats, checkpoints: Checkpoints | None = None) -> tuple[Estimate, int]:
        """Begin near the best model that a search on shared parameters found.

        Also return how many participants were simulated for each draw of the final sample.
        """
        fitting = self._explored(self.scales.start_near(point), WIDE, checkpoints)
        if (start := self._better_start(fitting)) is not None:
            second = self._explored(start, NARROW, checkpoints)
            fitting = max(fitting, second, key=lambda each: each.log_posterior(each.population))
        if checkpoints:
            checkpoints.announce("the final sample")
        return self._finished(fitting)

    def on(self, task: Task) -> "TheoryOnTask":
        """Return the same theory and scales, for other people."""
        scorer, counts = self.people.scorer.on(task), task.response_counts_by(())
        return attrs.evolve(self, people=PersonScorer(scorer, task, counts, self.rival.theory))

    def under(self, population: Normal) -> Estimate:
        """Return people's evidence under a population that was fitted to others."""
        fitting = self._fitting(population)
        for _ in range(PASSES_FOR_NEW_PEOPLE):
            fitting.explore(partial(self._likelihoods, self.participants(fitting)), moves=False)
        return self._finished(fitting)[0]

    def _fitting(self, start: Normal, least_sds: Sequence[float] = ()) -> Fitting:
        people, seed = len(self.people.counts.people), self.people.scorer.executor.seed
        return Fitting(start, people, self.scales, self.draws, seed, least_sds)

    def _finished(self, fitting: Fitting) -> tuple[Estimate, int]:
        participants = self.participants(fitting)
        self.people.failures.clear()  # Only the final sample's bear on the results.
        found = fitting.finish(partial(self._likelihoods, participants))
        for person in np.flatnonzero(found.evidence < IMPOSSIBLE / 2):
            raise InputError(
                f"Every {self.rival.name} model that was tried fails for participant "
                f"{self.people.counts.people[person]}, or gives probability 0 to one of their "
                "answers. Let its lapse be searched, or check its responses."
            )
        return found, participants

    def _explored(
        self, start: Floats, sds: Sequence[float], checkpoints: Checkpoints | None
    ) -> Fitting:
        fitting = self._fitting(self.scales.population(start, sds[0]), sds[1:])
        explore = checkpoints.explore if checkpoints else Fitting.explore
        while not fitting.is_settled and fitting.passes < self.most_passes:
            explore(fitting, partial(self._likelihoods, self.participants(fitting)))
        return fitting

    def _better_start(self, fitting: Fitting) -> Floats | None:
        """Return one model that suits everyone better than this population, if that is found."""
        people, scorer = self.people, self.people.scorer_of_task
        budget = FINAL_SAMPLES_FOR_A_START * people.trials * self.draws
        budget = min(budget, MOST_TRIALS_FOR_A_START)
        restarts = min(budget // (scorer.plan.trials * MODELS_PER_RESTART), MOST_RESTARTS)
        if not (people.is_deterministic and restarts and self.scales.size):
            return None

        def log_likelihoods(coordinates: Floats) -> Floats:
            models = self._models(self.scales.points(coordinates))
            return -scorer.evaluate(models, Cohort(0, 1), detail="fitness").fitness[:, 0]

        start, shared = best_shared(log_likelihoods, self.scales, restarts, scorer.executor.seed)
        return start if shared > fitting.evidence[-1] + UNIFORM_MARGIN else None

    def _likelihoods(
        self, participants: int, draws: Mapping[int, Floats], number: int
    ) -> dict[int, Floats]:
        return self.people.log_likelihoods(self.models_of(draws), participants, number)
