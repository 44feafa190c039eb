"""What a plan is about: two theories, one task, and the models that might be true of people."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.draws import SIMULATION_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import as_spelt, listed, plain
from chrest_sim.core.types import Floats
from chrest_sim.data.study_file.load import open_study_file
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.evolution.driver import standing_at
from chrest_sim.optimiser.local.gauss_newton import Fits, minimise
from chrest_sim.optimiser.local.surface import Loss, Surface, closing_in
from chrest_sim.studies.files.data_files import open_archive
from chrest_sim.studies.inference.intervals import DOUBLINGS
from chrest_sim.studies.inference.refitting import FIRST_COHORT, roomy, surface_of
from chrest_sim.studies.inference.simulated_data import with_every_category
from chrest_sim.studies.results.read_archive import required_results
from chrest_sim.studies.results.snapshot import header_of
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.validation.recovery import CANDIDATES_EACH, plausible
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.errors import Accuracy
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


Named = str | Rival | type[Model]


def question_of(
    source: str | Path | Study, between: Sequence[Named], task: str | None
) -> tuple[Study, bool]:
    """Return the study with just these theories and that task, and whether it has data."""
    if isinstance(between, str) or len(between) != 2:
        raise InputError("Name two theories, as in --between context --between prototype.")
    if isinstance(source, Study):
        study, has_data = source, True
    else:
        file = open_study_file(source, theories=[c for c in between if isinstance(c, type)])
        has_data = file.has_data()
        file.rivals = file.rivals or [_rival(between[0], ())]
        study = file.study() if has_data else file.study_of(file.tasks_without_data())
    first, second = (_rival(each, study.theories) for each in between)
    if first.name == second.name:
        second = attrs.evolve(second, name=f"{second.name}-2")
    chosen = attrs.evolve(_task(study, task), target=None)
    return attrs.evolve(
        study, theories=[first, second], tasks=[chosen], given_spaces=None
    ), has_data


def _rival(named: Named, known: Sequence[Rival]) -> Rival:
    """The study's own variant comes before the plain theory."""
    if isinstance(named, Rival):
        return named
    for rival in known:
        if rival.theory is named or (isinstance(named, str) and plain(rival.name) == plain(named)):
            return rival
    return Rival(find_any_theory(named) if isinstance(named, str) else named)


def _task(study: Study, name: str | None) -> Task:
    tasks = study.with_tasks(name and [name]).tasks
    for task in (t for t in tasks if t.is_of_shares and t.human and t.fitness.power is not None):
        return task
    raise InputError(
        "A plan needs a task of choices or errors, fitted by a likelihood or a sum of errors, and "
        f"{listed(task.name for task in tasks)} will not do. People's other measures vary in ways "
        "that no theory here simulates."
    )


def for_new_people(study: Study, condition: str | None) -> Task:
    """Return the task for further people. In a replay, they meet its first person's trials."""
    task = study.tasks[0]
    conditions = [task.experiment.conditions[index] for index in task.layout.conditions]
    groups = list(dict.fromkeys(each.group for each in conditions))
    wanted = groups if condition is None else [as_spelt(condition, groups, "condition")]
    firsts = {next(c.participant for c in conditions if c.group == group) for group in wanted}
    if conditions[0].participant and study.people:
        task = study.people.task_among(task.name, firsts)
    kept = {c.name for c in conditions if c.group in wanted and c.participant in firsts} | {*wanted}
    pairs = zip(task.human.items(), task.labels, strict=True)
    human = dict(
        pair for pair, (name, _) in pairs if name in kept or (condition is None and task.pools)
    )
    return with_every_category(attrs.evolve(task, human=human, target=None, account=""))


MOST_CELLS_RESAMPLED = 20_000
USUAL_ACCURACY, LEARNERS = 0.8, 20


@attrs.frozen(eq=False)
class Fitted:
    """A theory's best model in an archive, and the ranges that its search came to."""

    archive: Path
    space: Space
    point: Floats


def fitted_in(path: Path, study: Study, rival: Rival) -> Fitted | None:
    """Return None if the archive lacks this theory, and refuse it if it is of other data."""
    task, asked = study.tasks[0].name, header_of(study, 0).description
    with open_archive(path) as archive:
        results, stored = required_results(archive), archive.header.description
        own, other = stored["tasks"].get(task, {}), asked["tasks"][task]
        if own.get("human") != other["human"] or own["fitness"] != other["fitness"]:
            raise InputError(
                f"{path} holds no fit to the task {task!r} as it now is. Name another."
            )
        spaces = standing_at(archive, results.generations).spaces(archive.header.spaces)
        wanted = study.spaces[rival.name]
        for name in sorted(spaces, key=lambda each: each != rival.name):
            if stored["rivals"][name] == rival.theory.name and _alike(spaces[name], wanted):
                point = archive.point(name, results.best(name, task).evaluation)
                return Fitted(path, attrs.evolve(spaces[name], fixed=wanted.fixed), point)
    return None


def _alike(stored: Space, wanted: Space) -> bool:
    """A likelihood in another task frees the lapse, which this task alone would not."""
    same = all(
        np.array_equal(stored.fixed[name], value)
        for name, value in wanted.fixed.items()
        if name in stored.fixed
    )
    return same and list(stored.columns) == list(wanted.columns)


def from_fit(
    scorer: Scorer, theory: str, fitted: Fitted, free: tuple[str, ...], count: int, effort: Effort
) -> tuple[Floats, str]:
    """Refit resamples of the real data, so that the models vary as the fit is uncertain."""
    task, best = scorer.study.tasks[0], fitted.point[None]
    if (
        task.sample is None
        or task.fitness.power is None
        or task.observed.size > MOST_CELLS_RESAMPLED
    ):
        return best.repeat(count, axis=0), f"its best fit in {fitted.archive}"
    changes = task.sample.changes(
        task.observed, count, np.random.default_rng([6, scorer.laboratory.seed])
    )
    data = task.observed + changes
    loss = Loss(data if task.fitness.power else np.maximum(data, 0), task.fitness.power)
    points = (
        Fitter.of(scorer, theory, free, best.repeat(count, axis=0), loss, effort).fits(loss).points
    )
    caveat = " in a sample of an assumed size" if task.sample.assumed else ""
    return points, f"its fit in {fitted.archive}, and that fit's uncertainty{caveat}"


def from_data(scorer: Scorer, theory: str, count: int) -> tuple[Floats, str]:
    points = plausible(scorer, theory, count, scorer.laboratory.seed)
    order = np.random.default_rng(0).permutation(count)
    return points[order], "the tenth of some random models that fit the data best"


def from_design(scorer: Scorer, theory: str, count: int) -> tuple[Floats, str]:
    """Most random models only guess, or never err, and people do neither."""
    task, rng = scorer.study.tasks[0], np.random.default_rng([0, scorer.laboratory.seed])
    points = scorer.study.spaces[theory].sample(count * CANDIDATES_EACH, rng)
    phases = task.experiment.conditions[0].phases
    scored = [p for p in phases if p.takes_responses and any(item.answer for item in p.items)]
    if not scored:
        return points[:count], "random models"
    own = Task("accuracy", task.experiment, Accuracy(scored[-1].name, by="all"), None, Mean())
    learners = Scorer(scorer.study.with_data([own]), scorer.laboratory)
    accuracy = learners.predict(theory, points, Cohort(SIMULATION_COHORT, LEARNERS), 0).mean(axis=1)
    nearest = np.sort(np.argsort(abs(accuracy - USUAL_ACCURACY), kind="stable")[:count])
    return points[
        nearest
    ], f"the tenth of some random models that are nearest {USUAL_ACCURACY:.0%} right"
