"""Ritter's (1991) fair comparison: tune every learner with the same effort, then test afresh.

Single runs' scores are skewed and pile up at a cap, so no statistic here assumes a normal
distribution. Contenders meet the same participants, so tests are paired.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import DEFAULT_SEED, REPORTING_COHORT, Cohort
from chrest_sim.core.errors import MAX_RUNS, InputError, require_count, require_distinct
from chrest_sim.core.model.model_set import AnyModel, model_of, require_able_in, theory_of
from chrest_sim.core.model.theory import Model
from chrest_sim.core.names import look_up
from chrest_sim.core.types import Bools, Floats
from chrest_sim.data.study_file.load import find_study
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import Study
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.search import Algorithm
from chrest_sim.studies.fitting.optimisation import Observer, optimise
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.measures.learning import Failures
from chrest_sim.tasks.sampling import CONFIDENCE
from chrest_sim.tasks.task import Task

RESAMPLES = 9_999
FEWEST_RUNS = 30
_NUMBERS_AT_ONCE = 2_000_000


@attrs.frozen
class Statistic:
    """A value with its 95% interval."""

    value: float = attrs.field(converter=float)
    low: float = attrs.field(converter=float)
    high: float = attrs.field(converter=float)


@attrs.frozen
class Summary:
    """``skewness`` is None for equal scores, and ``failures`` where no run can fail."""

    mean: Statistic
    sd: float
    median: Statistic
    skewness: float | None
    failures: Statistic | None


def summary_of(scores: Floats, failed: Bools | None, rng: np.random.Generator) -> Summary:
    from scipy import stats

    median: Any = stats.quantile_test(scores).confidence_interval(CONFIDENCE)
    failures = None
    if failed is not None:
        share = stats.binomtest(int(failed.sum()), len(failed))
        failures = Statistic(share.statistic, *share.proportion_ci(CONFIDENCE))
    return Summary(
        mean=bootstrapped_mean(scores, rng),
        sd=float(scores.std(ddof=1)),
        median=Statistic(np.median(scores), *median),
        skewness=float(stats.skew(scores, bias=False)) if np.ptp(scores) else None,
        failures=failures,
    )


def bootstrapped_mean(scores: Floats, rng: np.random.Generator) -> Statistic:
    """Return the mean with its percentile interval."""
    from scipy.stats import bootstrap

    batch = _NUMBERS_AT_ONCE // len(scores)
    found = bootstrap(
        (scores,), np.mean, n_resamples=RESAMPLES, batch=batch, method="percentile", rng=rng
    )
    return Statistic(scores.mean(), *found.confidence_interval)


def permutation_p(differences: Floats, rng: np.random.Generator) -> float:
    """Return the two-sided p of the mean of paired differences, by flipping their signs."""
    from scipy.stats import monte_carlo_test

    flips: Any = partial(rng.integers, 2, dtype=bool)
    # This is permutation_test's null distribution, drawn twenty times as fast.
    found = monte_carlo_test(
        np.ones(len(differences)),
        flips,
        lambda kept, axis: abs(2 * (kept @ differences) - differences.sum()),
        n_resamples=RESAMPLES,
        batch=_NUMBERS_AT_ONCE // len(differences),
        alternative="greater",
    )
    return float(found.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct for the number of tests (Holm, 1979)."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [float(each) for each in np.minimum(corrected, 1)]


def chance_of_lower(one: Floats, other: Floats) -> float:
    """Return how often a run of one scores below a run of the other. A tie counts a half."""
    ordered = np.sort(other)
    not_above = np.searchsorted(ordered, one, "left") + np.searchsorted(ordered, one, "right")
    return float(1 - not_above.mean() / (2 * len(other)))


@attrs.frozen
class Contender:
    """A model's scores on fresh participants. ``tuning_runs`` is what its search was given."""

    name: str
    model: AnyModel
    tuning_runs: int
    summary: Summary
    scores: Floats = attrs.field(repr=False, eq=False)
    failed: Bools | None = attrs.field(repr=False, eq=False)

    @property
    def ranked_scores(self) -> Floats:
        """The scores, with a failure worse than any success."""
        return self.scores if self.failed is None else np.where(self.failed, np.inf, self.scores)


@attrs.frozen
class Difference:
    """How far ``better``'s mean lies below ``worse``'s, and how often a run of it is lower.

    ``p`` is corrected for the number of pairs in the comparison.
    """

    better: str
    worse: str
    mean: Statistic
    p: float
    chance_of_lower: float


@attrs.frozen
class Comparison(Displayable):
    """Contenders, lowest mean first, and the difference within every pair."""

    study: str
    task: str
    measured: str
    seed: int
    runs: int
    tuning: str
    contenders: tuple[Contender, ...] = attrs.field(repr=False)
    differences: tuple[Difference, ...] = attrs.field(repr=False)

    def contender(self, name: str) -> Contender:
        return look_up(name, {each.name: each for each in self.contenders}, "contender")

    def difference(self, one: str, other: str) -> Difference:
        pair = {self.contender(one).name, self.contender(other).name}
        return next(each for each in self.differences if {each.better, each.worse} == pair)

    def table(self) -> pd.DataFrame:
        """Return a row for each contender."""
        rows = [
            {"contender": each.name, "tuning_runs": each.tuning_runs, **attrs.asdict(each.summary)}
            for each in self.contenders
        ]
        return pd.json_normalize(rows, sep="_").rename(columns=lambda c: c.removesuffix("_value"))


def compare(
    study: str | Path | Study = "xor",
    *,
    task: str | None = None,
    tuned: Iterable[Rival | type[Model]] | None = None,
    given: Mapping[str, AnyModel] | None = None,
    runs: int | None = None,
    archive: str | Path | None = None,
    algorithm: str | Algorithm | None = None,
    generations: int | None = None,
    population: int | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
    observer: Observer | None = None,
) -> Comparison:
    """Tune theories on an equal budget, and compare their scores over so many fresh ``runs``.

    The ``task``, by default the study's first, must score single runs, as the epochs to learn XOR
    do. The theories to be ``tuned`` are by default the study's. ``given`` holds models, by label,
    that run as they are: by default, those theories untuned. The search is as in :func:`optimise`,
    and its ``archive`` is by default ``STUDY-comparison.sqlite``.
    """
    study = find_study(study)
    study = study.with_tasks(task or study.tasks[0].name)
    if study.tasks[0].fitness.needs_data:
        raise InputError(
            f"{study.tasks[0].name} scores a whole cohort against human data, so single runs have "
            "no score. Use optimise to compare fits, or a task such as the xor study's epochs."
        )
    # Restarts spend more on a theory with more parameters.
    study = study.with_search(algorithm, generations, population=population, refine=False)
    tuned = study.theories if tuned is None else tuned
    study = attrs.evolve(study, theories=tuned, response_stage=False, pooled=True)
    if given is None:
        given = {f"{r.name}, defaults": r.theory().with_values(r.fixed) for r in study.theories}
    names = [f"{rival.name}, tuned" for rival in study.theories]
    require_distinct([*names, *given], "learners")
    for model in given.values():
        require_able_in(model, study.experiments)
    if runs is not None:
        require_count("runs", runs, FEWEST_RUNS, MAX_RUNS)

    path = f"{study.name}-comparison.sqlite" if archive is None else archive
    results = optimise(study, archive=path, seed=seed, workers=workers, observer=observer)
    with Archive(path) as store:
        history = store.history(results.evaluations)
    models, budgets = dict(given), {}
    for name, rival in zip(names, study.theories, strict=True):
        models[name] = model_of(rival.theory, results.best(rival.name).parameters)
        budgets[name] = int(history.of(rival.name).participants.sum())
    with Executor(seed, workers) as executor:
        comparison = compare_models(study, models, executor, runs, budgets)
    return attrs.evolve(comparison, tuning=results.algorithm)


def compare_models(
    study: Study,
    models: Mapping[str, AnyModel],
    executor: Executor,
    runs: int | None = None,
    budgets: Mapping[str, int] | None = None,
) -> Comparison:
    """Run models on the reporting cohort, and compare them on the study's first task."""
    task = study.tasks[0]
    tasks: list[Task] = [task]
    if all(each.phase(task.measure.phase).criterion for each in task.experiment.conditions):
        tasks.append(attrs.evolve(task, name=f"{task.name}?", measure=Failures(task.measure.phase)))
    scorer = Scorer(attrs.evolve(study, tasks=tasks), executor)
    usual = (scorer.fresh_participants(theory_of(model)) for model in models.values())
    runs = runs or min(MAX_RUNS, *usual)
    contenders = []
    for name, model in models.items():
        scores, *failures = scorer.run_by_run(model, Cohort(REPORTING_COHORT, runs)).T
        if not np.isfinite(scores).all():
            raise InputError(f"{name} gave scores that are not finite. Check its responses.")
        failed = failures[0] > 0 if failures else None
        summary = summary_of(scores, failed, np.random.default_rng(executor.seed))
        budget = (budgets or {}).get(name, 0)
        contenders.append(Contender(name, model, budget, summary, scores, failed))
    contenders.sort(key=lambda each: each.summary.mean.value)
    return Comparison(
        study=study.name,
        task=task.name,
        measured=task.measure.label,
        seed=executor.seed,
        runs=runs,
        tuning="",
        contenders=tuple(contenders),
        differences=_differences(contenders, executor.seed),
    )


def _differences(contenders: Sequence[Contender], seed: int) -> tuple[Difference, ...]:
    pairs = list(combinations(contenders, 2))
    gaps = [worse.scores - better.scores for better, worse in pairs]
    p_values = [permutation_p(each, np.random.default_rng(seed)) for each in gaps]
    return tuple(
        Difference(
            better.name,
            worse.name,
            bootstrapped_mean(gap, np.random.default_rng(seed)),
            p,
            chance_of_lower(better.ranked_scores, worse.ranked_scores),
        )
        for (better, worse), gap, p in zip(pairs, gaps, holm(p_values), strict=True)
    )
