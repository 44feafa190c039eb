"""Runs a study: starts it, resumes it, extends it, or returns what it found."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs

from chrest_sim.core.draws import DEFAULT_SEED
from chrest_sim.core.errors import MAX_DATA_SETS, require_count
from chrest_sim.data.study_file.load import find_study, with_theories
from chrest_sim.definition.study import Study, Theories
from chrest_sim.optimiser.archive.archive import Archive, Header, sole_writer
from chrest_sim.optimiser.evolution.driver import Driver
from chrest_sim.optimiser.search import Algorithm, Standing
from chrest_sim.studies import DEFAULT_REFIT_GENERATIONS
from chrest_sim.studies.fitting.completion import completed
from chrest_sim.studies.fitting.finalists import Selector
from chrest_sim.studies.fitting.preflight import (
    require_all_able,
    require_same_scores,
    require_some_success,
)
from chrest_sim.studies.fitting.reporting import ranking
from chrest_sim.studies.fitting.selection import (
    Review,
    final_review,
    is_review_due,
    review,
)
from chrest_sim.studies.inference.ceiling import cross_validated_ceiling, tasks_with_a_ceiling
from chrest_sim.studies.inference.cross_validation import Folds, cross_validation, folds_of
from chrest_sim.studies.inference.refitting import Refitter
from chrest_sim.studies.inference.shuffles import further_shuffles, shuffled_tasks
from chrest_sim.studies.populations.checkpoints import forget_checkpoints
from chrest_sim.studies.results.data_files import record_sources
from chrest_sim.studies.results.read_archive import latest_results, with_analyses
from chrest_sim.studies.results.results import Results
from chrest_sim.studies.results.snapshot import (
    as_defined_in,
    header_of,
    package_versions,
    require_same_run,
    samples_differ,
)
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.studies.scoring.workers import Scheduler


@attrs.frozen
class Launch:
    """A run that is about to start, with ``finished`` generations already in its archive.

    If it ``is_over``, no more are needed. ``changed_versions`` holds each package that
    differs from the last launch, as (then, now).
    """

    study: Study
    seed: int
    archive: Path
    finished: int
    is_over: bool
    changed_versions: dict[str, tuple[str, str]]


class Observer:
    """Is told how a run is going. Override its methods, and pass it to :func:`optimise`."""

    def launched(self, launch: Launch) -> None:
        """The archive is open and matches the study."""

    def advanced(self, standing: Standing) -> None:
        """A generation is finished and stored."""

    def judging(self) -> None:
        """The search is over, and its best models are being scored on fresh participants."""

    def told(self, news: str) -> None:
        """A stage after the search has begun, or has got further."""


def optimise(
    study: str | Path | Study = "five-four",
    *,
    archive: str | Path | None = None,
    tasks: Iterable[str] | None = None,
    theories: Theories | None = None,
    algorithm: str | Algorithm | None = None,
    generations: int | None = None,
    population: int | None = None,
    bias: bool | None = None,
    refine: bool | None = None,
    pooled: bool = False,
    cross_validate: str | None = None,
    shuffles: int = 0,
    ceiling: bool = False,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    scheduler: Scheduler = None,
    observer: Observer | None = None,
) -> Results:
    """Search every theory's parameters against every task, keeping all models in an archive.

    Where a likelihood's data name their people, each theory is fitted as a population of people
    who differ; with ``pooled``, they all share one model instead.

    ``theories`` replace the study's: "all", names or classes. Your own alone, as classes or files,
    join them instead.

    The archive defaults to the study's name with ``.sqlite``, and settings to the study's own. The
    same call again carries on from the last finished generation; a different one is refused.
    Unless given ``generations``, the default search goes on to its stopping rule, up to 1,000.
    ``cross_validate`` over "items" or "participants" adds held-out fits to the comparison, and
    ``shuffles`` so many refits to the human values in a random order. ``ceiling`` adds how well
    a flexible predictor does on a replay's choices, and how near to that each theory gets. A
    Dask ``scheduler``, as its address or a client, does the simulating in place of ``workers``.
    """
    order = Order.of(
        study,
        archive,
        seed,
        tasks=tasks,
        theories=theories,
        algorithm=algorithm,
        generations=generations,
        population=population,
        bias=bias,
        refine=refine,
        pooled=pooled,
        cross_validate=cross_validate,
        shuffles=shuffles,
        ceiling=ceiling,
    )
    return order.carry_out(workers, scheduler, observer)


@attrs.frozen(eq=False)
class Order:
    """All that a run is to do, which any process can carry out.

    Cross-validation and shuffles use the study that is ``refitted``, whose search is never cut
    short, as their fits have shared parameters.

    One that ``hurries`` is for one of many people: it refines its deterministic theories at
    once, and stops as soon as it meets the stopping rule.
    """

    study: Study
    refitted: Study
    header: Header
    path: Path
    folds: Folds | None
    shuffles: int
    ceiling: bool
    hurries: bool

    @classmethod
    def of(
        cls,
        study: str | Path | Study,
        archive: str | Path | None,
        seed: int,
        *,
        tasks: Iterable[str] | None = None,
        theories: Theories | None = None,
        cross_validate: str | None = None,
        shuffles: int = 0,
        ceiling: bool = False,
        pooled: bool = False,
        hurries: bool = False,
        **search: Any,
    ) -> "Order":
        study = with_theories(find_study(study).with_tasks(tasks), theories).with_search(**search)
        require_count("shuffles", shuffles, 0, MAX_DATA_SETS)
        if shuffles:
            shuffled_tasks(study)
        if ceiling:
            tasks_with_a_ceiling(study.tasks)
        path = Path(f"{study.name}.sqlite" if archive is None else archive).expanduser()
        study = as_defined_in(path, attrs.evolve(study, pooled=True) if pooled else study)
        folds = None if cross_validate is None else folds_of(study, cross_validate, seed)
        searched = study.as_searched()
        return cls(
            searched, study, header_of(searched, seed), path, folds, shuffles, ceiling, hurries
        )

    def carry_out(
        self, workers: int | None, scheduler: Scheduler = None, observer: Observer | None = None
    ) -> Results:
        study, seed, observer = self.study, self.header.seed, observer or Observer()
        with (
            sole_writer(self.path),
            Executor(seed, workers, scheduler) as executor,
            ExitStack() as stack,
        ):
            if not self.path.exists():
                require_all_able(Scorer(study, executor))
            store = stack.enter_context(Archive(self.path, create=self.header))
            require_same_run(store, self.header)
            scorer = Scorer(study.with_spaces(store.header.spaces), executor)
            if store.header.description["own_code"]:
                require_same_scores(scorer, store)
            record_sources(store, (each for task in study.tasks for each in task.sources))
            store.reword({"terms": self.header.wording["terms"]})
            now, then = package_versions(), store.versions()
            changed = {k: (then[k], now[k]) for k in now if then.get(k, now[k]) != now[k]}
            # The sample changes no score of the search, but a new one needs a new verdict.
            has_new_sample = samples_differ(store.header, self.header)
            results = None if has_new_sample else _finished_results(study, store)
            is_over = results is not None
            observer.launched(Launch(study, seed, store.path, store.generations, is_over, changed))
            if results is None:
                store.add_launch(study.most_generations, now)
                results = _search(scorer, store, observer, hurries=self.hurries)
            if has_new_sample:
                store.reword({"tasks": self.header.wording["tasks"]})
            self._validate(scorer, store, with_analyses(results, store), observer)
            return with_analyses(results, store)

    def _validate(
        self, scorer: Scorer, store: Archive, results: Results, observer: Observer
    ) -> None:
        # A length that followed from the search would follow from the held-out data too.
        length = min(
            self.refitted.generations or DEFAULT_REFIT_GENERATIONS, DEFAULT_REFIT_GENERATIONS
        )
        # Other archives' first ranges followed from all the data, the held-out ones included.
        study = scorer.study if store.header.wording.get("keeps_ranges") else self.refitted
        refitter = Refitter(study, scorer.executor, length, observer.told)
        done = [v.over for v in results.cross_validations if v.sound and v.generations >= length]
        if self.folds and self.folds.over not in done:
            store.add_analysis(
                self.folds.over, attrs.asdict(cross_validation(refitter, self.folds))
            )
        if self.shuffles:
            for found in further_shuffles(refitter, shuffled_tasks(study), self.shuffles, results):
                store.add_analysis("shuffles", {"refits": list(map(attrs.asdict, found))})
        if self.ceiling and not results.ceilings:
            observer.told("Fitting a flexible predictor, for the ceiling")
            tasks = tasks_with_a_ceiling(study.tasks)
            ceilings = {task.name: cross_validated_ceiling(task, scorer.executor) for task in tasks}
            store.add_analysis("ceilings", ceilings)


def _finished_results(study: Study, store: Archive) -> Results | None:
    results = latest_results(store)
    if results is None or not results.complete or results.generations < store.generations:
        return None
    may_stop = study.has_stopping_rule and results.settled
    return results if may_stop or results.generations >= study.most_generations else None


def _search(scorer: Scorer, store: Archive, observer: Observer, *, hurries: bool) -> Results:
    study, problem = scorer.study, scorer.problem
    problem = attrs.evolve(problem, at_once=problem.deterministic) if hurries else problem
    driver = Driver(study.algorithm, problem, store)
    selector = Selector(scorer, store, driver.history)

    def review_if_due(standing: Standing) -> Review | None:
        due = study.has_stopping_rule and is_review_due(
            standing.generation, is_settled=driver.search.is_settled, hurries=hurries
        )
        return final_review(selector.at(standing), standing) if due else None

    # A run that was stopped during a review must repeat it, to end where an unbroken one would.
    found = review_if_due(store.standing(driver.generation)) if driver.generation else None
    for standing in () if found else driver.run(study.most_generations):
        for theory in (name for name, best in standing.best.items() if not best):
            require_some_success(scorer, theory, driver.history.of(theory))
        observer.advanced(standing)
        if found := review_if_due(standing):
            break
    observer.judging()
    last = store.standing(driver.generation)
    selector = selector.at(last)
    found = found or review(selector, last, observer.told)
    results = ranking(selector, found, driver.generation, observer.told)
    # The ranking can be read while the intervals are found, but replaces no complete results.
    store.add_results(driver.generation, attrs.asdict(results), replace=False)
    results = completed(selector, found, results, observer.told)
    store.add_results(driver.generation, attrs.asdict(results), replace=True)
    forget_checkpoints(store)
    return results
