"""What a plan is about: two theories, one task, and the models that might be true of people."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import compress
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
from chrest_sim.optimiser.local.gauss_newton import refit
from chrest_sim.studies.fitting.preflight import effective_parameters
from chrest_sim.studies.inference.refitting import loss_of, predictions_at
from chrest_sim.studies.inference.simulated_data import with_every_category
from chrest_sim.studies.planning.power import Effort, TheoryPair, surface_for
from chrest_sim.studies.results.data_files import open_archive
from chrest_sim.studies.results.read_archive import required_results
from chrest_sim.studies.results.snapshot import header_of
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.validation.recovery import candidates, plausible
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.learning import Accuracy
from chrest_sim.tasks.task import Task

MOST_CELLS_RESAMPLED = 20_000
USUAL_ACCURACY, LEARNERS = 0.8, 20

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
    tasks = [attrs.evolve(_task(study, task), target=None)]
    return attrs.evolve(study, theories=[first, second], tasks=tasks, given_spaces=None), has_data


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
    if usable := [t for t in tasks if t.is_of_shares and t.human and t.fitness.power is not None]:
        return usable[0]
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
    is_kept = [name in kept or (condition is None and task.pools) for name, _ in task.labels]
    human = dict(compress(task.human.items(), is_kept))
    return with_every_category(attrs.evolve(task, human=human, target=None, account=""))


def theory_pair(
    study: Study,
    has_data: bool,
    archive: str | Path | None,
    count: int,
    effort: Effort,
    executor: Executor,
) -> tuple[TheoryPair, dict[str, str]]:
    """Draw so many models of each theory that might be true, and say where they came from."""
    path, fits = Path(archive or f"{study.name}.sqlite").expanduser(), {}
    for rival in study.theories if archive or (has_data and path.exists()) else ():
        # An archive that merely has the usual name may be of anything.
        with nullcontext() if archive else suppress(InputError):
            if found := _best_fit_in(path, study, rival):
                fits[rival.name] = found
    study = study.with_spaces(study.spaces | {name: space for name, (space, _) in fits.items()})
    scorer, truths, sources = Scorer(study, executor), {}, {}
    free = {name: effective_parameters(scorer, name)[0] for name in study.spaces}
    for name in study.spaces:
        if name in fits:
            best = np.tile(fits[name][1], (count, 1))
            truths[name], sources[name] = _from_fit(scorer, name, free[name], best, path, effort)
        elif has_data:
            truths[name] = np.random.default_rng(0).permutation(plausible(scorer, name, count))
            sources[name] = "the tenth of some random models that fit the data best"
        else:
            truths[name], sources[name] = _from_design(scorer, name, count)
    return TheoryPair(study, truths, free), sources


def _best_fit_in(path: Path, study: Study, rival: Rival) -> tuple[Space, Floats] | None:
    """Return the ranges that a theory's search came to, and its best model, if it is there.

    An archive of other data is refused.
    """
    task, asked = study.tasks[0].name, header_of(study, 0).description
    with open_archive(path) as archive:
        results, stored = required_results(archive), archive.header.description
        own, other = stored["tasks"].get(task, {}), asked["tasks"][task]
        if own.get("human") != other["human"] or own["fitness"] != other["fitness"]:
            raise InputError(
                f"{path} holds no fit to the task {task!r} as it now is. Name another."
            )
        spaces = archive.standing(results.generations).spaces(archive.header.spaces)
        wanted = study.spaces[rival.name]
        for name in sorted(spaces, key=lambda each: each != rival.name):
            if stored["rivals"][name] == rival.theory.name and _alike(spaces[name], wanted):
                point = archive.point(name, results.best(name, task).evaluation)
                return attrs.evolve(spaces[name], fixed=wanted.fixed), point
    return None


def _alike(stored: Space, wanted: Space) -> bool:
    """A likelihood in another task frees the lapse, which this task alone would not."""
    same = all(
        np.array_equal(stored.fixed[name], value)
        for name, value in wanted.fixed.items()
        if name in stored.fixed
    )
    return same and list(stored.columns) == list(wanted.columns)


def _from_fit(
    scorer: Scorer, theory: str, free: tuple[str, ...], best: Floats, path: Path, effort: Effort
) -> tuple[Floats, str]:
    """Refit a resample of the real data from each row, to vary as the fit is uncertain."""
    task, rng = scorer.study.tasks[0], np.random.default_rng([6, scorer.executor.seed])
    if task.sample is None or task.observed.size > MOST_CELLS_RESAMPLED:
        return best, f"its best fit in {path}"
    data = task.observed + task.sample.changes(task.observed, len(best), rng)
    loss = loss_of(task, data if task.fitness.power else np.maximum(data, 0))
    points = refit(surface_for(scorer, theory, free, best, loss, effort), loss).points
    caveat = " in a sample of an assumed size" if task.sample.assumed else ""
    return points, f"its fit in {path}, and that fit's uncertainty{caveat}"


def _from_design(scorer: Scorer, theory: str, count: int) -> tuple[Floats, str]:
    """Most random models only guess, or never err, and people do neither."""
    task, points = scorer.study.tasks[0], candidates(scorer, theory, count)
    phases = task.experiment.conditions[0].phases
    scored = [p for p in phases if p.takes_responses and any(item.answer for item in p.items)]
    if not scored:
        return points[:count], "random models"
    own = Task("accuracy", task.experiment, Accuracy(scored[-1].name, by="all"), None, Mean())
    accuracy = predictions_at(scorer.on(own), theory, points, Cohort(SIMULATION_COHORT, LEARNERS))
    nearest = np.argsort(abs(accuracy.mean(axis=1) - USUAL_ACCURACY), kind="stable")[:count]
    source = f"the tenth of some random models that are nearest {USUAL_ACCURACY:.0%} right"
    return points[np.sort(nearest)], source
