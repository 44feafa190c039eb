"""Can a study tell its theories apart, and find their parameters? Tries it on known models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import attrs
import numpy as np

from chrest_sim.core.draws import DEFAULT_SEED, SELECTION_COHORT, SIMULATION_COHORT, Cohort
from chrest_sim.core.errors import (
    MAX_DATA_SETS,
    MAX_GENERATIONS,
    MAX_PARTICIPANTS,
    InputError,
    require_count,
)
from chrest_sim.core.names import listed
from chrest_sim.core.types import Floats
from chrest_sim.data.study_file.load import find_study, with_theories
from chrest_sim.definition.study import Study, Theories
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.problem import tolerance_of
from chrest_sim.studies import DEFAULT_DATA_SETS, DEFAULT_REFIT_GENERATIONS
from chrest_sim.studies.fitting.preflight import effective_parameters, require_able
from chrest_sim.studies.inference.refitting import Refitter
from chrest_sim.studies.inference.simulated_data import DataMaker
from chrest_sim.studies.results.analyses import Confounded, Recovered, Recovery, SimulatedDataSet
from chrest_sim.studies.results.read_archive import latest_results
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.snapshot import as_defined_in, header_of, require_same_run
from chrest_sim.studies.results.verdicts import TheoryFit, compare
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Errand
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.workers import Scheduler
from chrest_sim.studies.validation.simulated_people import PeopleMaker

CANDIDATES_EACH = 10  # Random models, for each known one.
TIE = 0.1
"""Refits that differ by less than this share of the tolerance may be one and the same."""
STEP, ALIKE, MOST_MODELS = 0.002, 0.999, 10
"""Parameters are confounded if steps of this share of their ranges have effects of this cosine."""


def recover(
    study: str | Path | Study = "five-four",
    *,
    archive: str | Path | None = None,
    tasks: Iterable[str] | None = None,
    theories: Theories | None = None,
    data_sets: int = DEFAULT_DATA_SETS,
    participants: int | None = None,
    generations: int = DEFAULT_REFIT_GENERATIONS,
    pooled: bool = False,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    tell: Callable[[str], None] = lambda news: None,
) -> Recovery:
    """Test whether a study can tell its theories apart, and recover their parameters.

    So many ``data_sets`` are simulated from known models of each theory, and every theory is fitted
    to each. They are as large as the real data, or have these ``participants`` in each condition.
    The study's ``archive``, if it has one, keeps the outcome for its summary and report.

    Where :func:`optimise` would fit populations, the people differ and it fits them, on the first
    such task. Otherwise, or if ``pooled``, they share a model, refitted for ``generations``.
    """
    require_count("data_sets", data_sets, 3, MAX_DATA_SETS)
    require_count("generations", generations, 1, MAX_GENERATIONS)
    require_count("participants", 1 if participants is None else participants, 1, MAX_PARTICIPANTS)
    study = with_theories(find_study(study).with_tasks(tasks), theories)
    study, archive = _keeper(attrs.evolve(study, pooled=True) if pooled else study, archive)
    usable = [task for task in study.tasks if task.has_measurements]
    if not usable:
        raise InputError(f"Study {study.name!r} has no measured data to imitate. Give it some.")
    with Executor(seed, workers, scheduler) as executor:
        if study.populations:
            found = _of_populations(study, archive, executor, data_sets, participants, tell)
        else:
            refitter = Refitter(study.with_data(usable), executor, generations, tell)
            found = _of_shared_parameters(refitter, data_sets, participants)
    left_out = tuple(task.name for task in study.tasks if not task.has_measurements)
    set_aside = tuple(task.name for task in usable if task.name not in found.sizes)
    found = attrs.evolve(found, left_out=left_out, set_aside=set_aside)
    if archive is not None:
        tell(_kept(found, archive))
    return found


def _kept(found: Recovery, archive: Path) -> str:
    """A quick trial does not replace a thorough one."""
    with Archive(archive) as store:
        old = store.analysis("recovery") or {"generations": 0, "data_sets": []}
        if old["generations"] > found.generations or len(old["data_sets"]) > len(found.data_sets):
            return f"Not kept in {archive}, which holds a more thorough recovery."
        store.add_analysis("recovery", attrs.asdict(found))
    return f"Kept in {archive}, for its summary and report."


def _keeper(study: Study, archive: str | Path | None) -> tuple[Study, Path | None]:
    """An archive that is named must be of this study. The default one is used only if it is."""
    try:
        with Archive(archive or f"{study.name}.sqlite") as store:
            kept = as_defined_in(store.path, study)
            require_same_run(
                store, header_of(kept.as_searched(), store.header.seed), any_algorithm=True
            )
    except InputError:
        if archive:
            raise
        return study, None
    return kept, store.path


def _of_populations(
    study: Study,
    archive: Path | None,
    executor: Executor,
    count: int,
    participants: int | None,
    tell: Callable[[str], None],
) -> Recovery:
    """Each data set's people differ about a centre of their own, as the real ones were found to."""
    task, fitted = study.populations[0], _fitted_in(archive)
    study = study.with_data([task])
    scorer, known, data = Scorer(study, executor), {}, []
    maker = PeopleMaker(scorer, participants)
    for rival in study.theories:
        require_able(scorer, rival)
        known[rival.name] = plausible(scorer, rival.name, count)
        real = fitted.best(rival.name, task.name).population if fitted else None
        for point in known[rival.name]:
            data.append(maker.data_set(rival, point, real.sd if real else None))
    judged: list[SimulatedDataSet] = []
    while part := data[len(judged) : len(judged) + executor.workers]:
        tell(f"Fitting populations: {len(judged)} of {len(data)} data sets done")
        judged += executor.run(
            [Errand(partial(d.judged, executor.seed), study.parts) for d in part]
        )
    return Recovery(
        study=study.name,
        seed=executor.seed,
        generations=0,
        judge="marginal likelihood",
        sizes={task.name: maker.size},
        spread=f"as fitted in {archive}" if fitted else "by an assumed amount",
        data_sets=tuple(judged),
        parameters=tuple(recovered(judged)),
        confounded=tuple(pair for name in known for pair in confounded(scorer, name, known[name])),
    )


def _fitted_in(archive: Path | None) -> Results | None:
    if archive is None:
        return None
    with Archive(archive) as store:
        results = latest_results(store)
    return results if results and results.complete else None


def _of_shared_parameters(refitter: Refitter, count: int, participants: int | None) -> Recovery:
    study, executor = refitter.study, refitter.executor
    for rival in (each for each in study.theories if each.name in study.skipped):
        tasks = listed(study.skipped[rival.name])
        raise InputError(f"{rival.name} cannot do {tasks}. Recover one task at a time, by --task.")
    scorer = Scorer(study, executor)
    maker = DataMaker(scorer, participants)
    for rival in study.theories:
        require_able(scorer, rival)
    known = {theory: plausible(scorer, theory, count) for theory in study.spaces}
    makers = [(theory, point) for theory, points in known.items() for point in points]
    data = [maker.data_set(name, *scorer.models(name, point[None])) for name, point in makers]
    by_bic = all(task.fitness.is_likelihood for task in study.tasks)
    weights = np.ones(len(study.tasks)) if by_bic else 1 / scorer.problem.scales / len(study.tasks)
    refits = {rival.name: refitter.refit(rival, data, weights.tolist()) for rival in study.theories}
    effective = {name: set().union(*effective_parameters(scorer, name).values()) for name in known}
    log_responses = np.log(sum(task.observed.sum() for task in study.tasks)) if by_bic else 0.0
    costs = {name: study.spaces[name].free_count(effective[name]) * log_responses for name in known}

    def judge(row: int) -> SimulatedDataSet:
        (theory, point), own = makers[row], refitter.scorer(data[row])
        fits = {name: _fit(own, name, each[row].point, weights)[0] for name, each in refits.items()}
        criteria = {name: 2 * fit + costs[name] if by_bic else fit for name, fit in fits.items()}
        tie = TIE * tolerance_of(min(criteria.values()), 1, is_likelihood=by_bic)
        winners = compare((TheoryFit("", *each) for each in criteria.items()), None, tie).leaders
        truth, se = _fit(own, theory, point, weights)
        fell_short = fits[theory] > truth + 2 * se + tolerance_of(truth, 1, is_likelihood=by_bic)
        named = partial(study.spaces[theory].named, parameters=effective[theory])
        refitted = named(refits[theory][row].point)
        return SimulatedDataSet(theory, named(point), refitted, criteria, winners, fell_short)

    refitter.tell("Judging the refitted models")
    judged = tuple(map(judge, range(len(data))))
    return Recovery(
        study=study.name,
        seed=executor.seed,
        generations=refitter.generations,
        judge="BIC" if by_bic else "fit",
        sizes=maker.sizes(),
        data_sets=judged,
        parameters=tuple(recovered(judged)),
        confounded=tuple(pair for name in known for pair in confounded(scorer, name, known[name])),
    )


def plausible(scorer: Scorer, theory: str, count: int) -> Floats:
    """The best tenth of a random sample, by mean rank on the real data.

    Most random models only guess, and no study could tell their theories apart.
    """
    rng = np.random.default_rng([0, scorer.executor.seed])
    points = scorer.study.spaces[theory].sample(count * CANDIDATES_EACH, rng)
    cohort = Cohort(SIMULATION_COHORT, scorer.study.algorithm.participants)
    fitness = scorer.evaluate(scorer.models(theory, points), cohort).fitness
    finite = np.isfinite(fitness).all(axis=1)
    if finite.sum() < count:
        raise InputError(f"Nearly all {theory} models fail on this study. Narrow their ranges.")
    ranks = np.array([np.sort(each).searchsorted(each) for each in fitness[finite].T])
    return np.asarray(points[finite][np.argsort(ranks.mean(axis=0), kind="stable")[:count]])


def _fit(scorer: Scorer, theory: str, point: Floats, weights: Floats) -> tuple[float, float]:
    """Return the weighted fitness, and an error that holds even if the tasks' errors agree."""
    found = scorer.for_report(theory, scorer.models(theory, point[None]))
    return float((found.fitness * weights).sum()), float((found.se * weights).sum())


def recovered(data_sets: Sequence[SimulatedDataSet]) -> Iterator[Recovered]:
    from scipy.stats import spearmanr

    genes = dict.fromkeys((data.theory, name) for data in data_sets for name in data.known)
    for theory, name in genes:
        own = [data for data in data_sets if data.theory == theory]
        known, refitted = np.array([[each.known[name], each.refitted[name]] for each in own]).T
        if isinstance(own[0].known[name], str):
            yield Recovered(theory, name, None, float((known != refitted).mean()))
            continue
        varied = np.ptp(known) > 0 and np.ptp(refitted) > 0
        correlation = float(spearmanr(known, refitted).statistic) if varied else None
        covered = [each.covered[name] for each in own if name in each.covered]
        coverage = sum(covered) / len(covered) if covered else None
        error = float(np.median(np.abs(known - refitted)))
        yield Recovered(theory, name, correlation, error, coverage)


def confounded(scorer: Scorer, theory: str, points: Floats) -> Iterator[Confounded]:
    """Yield pairs whose small changes move the predictions alike, at nearly all these points.

    More participants cannot part such a pair; only another design can.
    """
    space = scorer.study.spaces[theory]
    columns = np.flatnonzero(~space.of_kind("choice"))
    if len(columns) < 2:
        return
    effects = np.array([_effects(scorer, theory, point)[columns] for point in points[:MOST_MODELS]])
    effects = effects[np.isfinite(effects).all(axis=(1, 2))]
    if not len(effects):
        raise InputError(f"{theory} fails next to every known model. Narrow its ranges.")
    lengths = np.linalg.norm(effects, axis=2, keepdims=True)
    directions = np.divide(effects, lengths, out=np.zeros(effects.shape), where=lengths > 1e-9)
    likeness = np.quantile(np.abs(np.einsum("mic,mjc->mij", directions, directions)), 0.1, axis=0)
    for pair in combinations(range(len(columns)), 2):
        one, other = (space.genes[columns[each]] for each in pair)
        if one.parameter != other.parameter and likeness[pair] >= ALIKE:
            yield Confounded(theory, (one.name, other.name), min(float(likeness[pair]), 1.0))


def _effects(scorer: Scorer, theory: str, point: Floats) -> Floats:
    """Return [gene, cell], in units of each task's mean prediction."""
    space = scorer.study.spaces[theory]
    sizes = np.maximum(STEP * space.width, np.where(space.of_kind("integer"), 1, 0))
    steps = np.diag(np.where(space.of_kind("choice"), 0, sizes))
    models = scorer.models(theory, space.repair(np.vstack([point + steps, point - steps])))
    cohort = Cohort(SELECTION_COHORT, scorer.study.algorithm.participants)
    predictions = scorer.evaluate(models, cohort).predictions
    up, down = np.split(np.hstack([each / (np.abs(each).mean() or 1) for each in predictions]), 2)
    return np.asarray(up - down)
