"""What a plan is about: two theories, one task, and the people whom each theory would mean."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import compress
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.draws import SIMULATION_COHORT, Cohort
from chrest_sim.core.errors import InputError
from chrest_sim.core.model.response_stage import SUPPLIED, applied_names
from chrest_sim.core.model.space import Space
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import as_spelt, counted, listed, plain
from chrest_sim.core.types import Floats
from chrest_sim.data.study_file.load import open_study_file
from chrest_sim.data.study_file.rivals import find_any_theory
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.population.distributions import Normal
from chrest_sim.optimiser.population.scales import Scales
from chrest_sim.studies.fitting.preflight import effective_parameters
from chrest_sim.studies.inference.refitting import predictions_at
from chrest_sim.studies.inference.simulated_data import with_every_category
from chrest_sim.studies.planning.pair import TheoryPair
from chrest_sim.studies.results.data_files import open_archive
from chrest_sim.studies.results.read_archive import required_results
from chrest_sim.studies.results.snapshot import header_of
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.choices import ChoiceProportion, Choices
from chrest_sim.tasks.measures.learning import Accuracy
from chrest_sim.tasks.task import Task

USUAL_ACCURACY, LEARNERS = 0.8, 20  # Without data, people are taken to be about this accurate.
MODELS, PLAIN_MODELS, BEST_MODELS = 1_000, 100, 10

Named = str | Rival | type[Model]
_People = tuple[Scales, Normal, str]
"""A population on its scales, and where it came from."""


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
    first, second = (
        _without_contrasts(_rival(each, (*study.theories, *study.left_out))) for each in between
    )
    if first.name == second.name:
        second = attrs.evolve(second, name=f"{second.name}-2")
    tasks = [attrs.evolve(_task(study, task), target=None)]
    # A new design may score choices in place of errors, and must not gain parameters by that.
    stage = study.response_stage and isinstance(tasks[0].measure, ChoiceProportion | Choices)
    pair = [attrs.evolve(each, optional=False) for each in (first, second)]
    asked = attrs.evolve(study.with_theories(pair), tasks=tasks, response_stage=stage)
    if asked.learns_from_people(tasks[0].experiment):
        raise InputError(
            "A plan cannot use a replay in which theories learn from people's responses. "
            "'chrest-sim recover' tests its design; or describe the experiment by phases."
        )
    return attrs.evolve(asked, given_spaces=None, given_skipped=None), has_data


def _rival(named: Named, known: Sequence[Rival]) -> Rival:
    """The study's own variant comes before the plain theory."""
    if isinstance(named, Rival):
        return named
    for rival in known:
        if rival.theory is named or (isinstance(named, str) and plain(rival.name) == plain(named)):
            return rival
    return Rival(find_any_theory(named) if isinstance(named, str) else named)


def _without_contrasts(rival: Rival) -> Rival:
    """The new people have no factors, so they lie midway between a factor's levels."""
    return attrs.evolve(rival, by={}, free=(*rival.free, *rival.by))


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
    blank = attrs.evolve(task, human=human, target=None, account="", sampler=None, counter=None)
    return with_every_category(blank)


def theory_pair(
    study: Study, has_data: bool, archive: str | Path | None, people: int, executor: Executor
) -> tuple[TheoryPair, dict[str, str]]:
    """Draw so many people from each theory's population, and say where that came from."""
    path, scorer = Path(archive or f"{study.name}.sqlite").expanduser(), Scorer(study, executor)
    truths, sources, free = {}, {}, {}
    for rival in study.theories:
        name, found = rival.name, None
        free[name] = effective_parameters(scorer, name)[study.tasks[0].name]
        if archive or (has_data and path.exists()):
            # An archive that merely has the usual name may be of anything.
            with nullcontext() if archive else suppress(InputError):
                found = _fitted_in(path, scorer, rival, free[name])
        scales, population, sources[name] = found or _unfitted(scorer, name, free[name], has_data)
        drawn = population.draw(people, np.random.default_rng([6, executor.seed]))
        truths[name] = _carried(scales.points(drawn), scales.space, study.spaces[name], rival)
    counts = study.tasks[0].response_counts
    is_within = counts and len(counts.people) > 1 and len(counts.sessions) >= 2 * len(counts.people)
    return TheoryPair(study, truths, free, bool(is_within)), sources


def _fitted_in(path: Path, scorer: Scorer, rival: Rival, free: tuple[str, ...]) -> _People | None:
    """Return what an archive knows of a theory's people, if it has the theory.

    An archive of other data is refused.
    """
    study, wanted = scorer.study, scorer.study.spaces[rival.name]
    task, asked = study.tasks[0], header_of(study, 0).description
    with open_archive(path) as archive:
        results, stored = required_results(archive), archive.header.description
        own, other = stored["tasks"].get(task.name, {}), asked["tasks"][task.name]
        if own.get("human") != other["human"] or own["fitness"] != other["fitness"]:
            raise InputError(
                f"{path} holds no fit to the task {task.name!r} as it now is. Name another."
            )
        spaces = archive.header.spaces
        names = [k for k in spaces if stored["rivals"][k] == rival.theory.name]
        if not (names := [k for k in names if _alike(spaces[k], wanted, rival)]):
            return None
        name = rival.name if rival.name in names else names[0]
        best = results.best(name, task.name)
        point = archive.point(name, best.evaluation)
    if not best.population:
        point = _carried(point[None], spaces[name], wanted, rival)
        return _about(scorer, rival.name, free, point, f"its best fit in {path}")
    (effective,) = (each.effective[name] for each in results.tasks if each.name == task.name)
    limits = rival.limits(spaces[name], [each.design for each in task.experiment.conditions])
    scales = Scales(spaces[name], limits, effective, point, {})
    # Any further coordinates are those of contrasts.
    mean, sd = np.array([best.population.mean, best.population.sd])[:, : scales.size]
    people = counted(len(best.population.people), "participant")
    return scales, Normal(mean, sd), f"its population in {path}, fitted to {people}"


def _alike(stored: Space, wanted: Space, rival: Rival) -> bool:
    """The stored one may lack some of the response stage, which earlier archives did not search."""
    then, now = ({(g.name, g.parameter) for g in each.genes} for each in (stored, wanted))
    stage = {*SUPPLIED, *applied_names(rival.theory.parameters).values()}
    added = {parameter for _, parameter in now - then}
    if not (then <= now and added <= stage):
        return False
    expected = {**wanted.fixed, **{name: rival.theory.parameters[name].default for name in added}}
    return all(np.array_equal(stored.fixed.get(k, value), value) for k, value in expected.items())


def _carried(points: Floats, stored: Space, wanted: Space, rival: Rival) -> Floats:
    """Return points as those of a space that is alike. What they lack takes its default."""
    columns = {gene.name: own for gene, own in zip(stored.genes, points.T, strict=True)}
    found = np.empty((len(points), len(wanted.genes)))
    for column, gene in enumerate(wanted.genes):
        if gene.name in columns:
            found[:, column] = columns[gene.name]
        elif gene.kind == "weight":
            found[:, column] = gene.typical
        else:
            found[:, column] = rival.theory.parameters[gene.parameter].default
    return found


def _about(scorer: Scorer, theory: str, free: tuple[str, ...], points: Floats, of: str) -> _People:
    scales = Scales(scorer.study.spaces[theory], scorer.problem.limits[theory], free, points[0], {})
    return scales, scales.assumed_about(points), f"{of}, with an assumed spread"


def _unfitted(scorer: Scorer, theory: str, free: tuple[str, ...], has_data: bool) -> _People:
    """Most random models only guess, or never err, and people do neither."""
    task, cohort = scorer.study.tasks[0], Cohort(SIMULATION_COHORT, LEARNERS)
    phases = task.experiment.conditions[0].phases
    scored = [p for p in phases if p.takes_responses and any(item.answer for item in p.items)]
    count = MODELS if scorer.is_compiled(theory) else PLAIN_MODELS
    points = scorer.study.spaces[theory].sample(
        count, np.random.default_rng([0, scorer.executor.seed])
    )
    source = "the middle of its ranges"
    if has_data:
        fitness = scorer.evaluate(scorer.models(theory, points), cohort, detail="fitness").fitness
        points = points[np.argsort(fitness[:, 0], kind="stable")[:BEST_MODELS]]
        source = "a rough fit to the data"
    elif scored:
        own = Task("accuracy", task.experiment, Accuracy(scored[-1].name, by="all"), None, Mean())
        accuracy = predictions_at(scorer.on(own), theory, points, cohort).mean(axis=1)
        points = points[np.argsort(abs(accuracy - USUAL_ACCURACY), kind="stable")[: count // 10]]
        source = f"a model that is about {USUAL_ACCURACY:.0%} right"
    return _about(scorer, theory, free, points, source)
