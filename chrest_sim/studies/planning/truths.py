"""The models that might be true of people, as far as a study's data and archive tell."""

from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.engine.draws import SIMULATION_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.space import Space
from chrest_sim.core.types import Floats
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.driver import standing_at
from chrest_sim.optimiser.surfaces.surface import Loss
from chrest_sim.studies.files.data_files import open_archive
from chrest_sim.studies.planning.duel import Effort, Fitter
from chrest_sim.studies.results.read_archive import required_results
from chrest_sim.studies.results.snapshot import header_of
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.validation.recovery import CANDIDATES_EACH, plausible
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.errors import Accuracy
from chrest_sim.tasks.task import Task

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
