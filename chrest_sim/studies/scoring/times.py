"""Single times drawn from a model's distribution, and that distribution beside people's."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import numpy as np

from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.engine.draws import REPORTING_COHORT, Cohort, Purpose
from chrest_sim.core.engine.runner import Run, Trial
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.model.per_condition import model_of
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats, Ints
from chrest_sim.studies.results.results import FittedModel, TimeDensities
from chrest_sim.studies.scoring.scoring import Scorer
from chrest_sim.tasks.fitness import Mean
from chrest_sim.tasks.measures.choices import ChoicesAndTimes
from chrest_sim.tasks.task import Task

BINS, SHARE_SHOWN = 40, 0.99
PARTICIPANTS = 100
HALVINGS, LOG_MS = 40, (-10.0, 50.0)


def times_at(
    model: Model, quantities: Mapping[str, Floats], choices: Ints, shares: Floats
) -> Floats:
    """Return the time by which each of these shares of a trial's choice has been made."""
    found = np.full(len(shares), np.nan)
    for choice in set(choices.tolist()) - {-1}:
        rows = choices == choice
        own, (low, high) = {k: v[rows] for k, v in quantities.items()}, LOG_MS
        for _ in range(HALVINGS):
            middle = np.full(rows.sum(), low + high) / 2
            is_early = model.time_cdf(own, choice, np.exp(middle)) < shares[rows]
            low, high = np.where(is_early, middle, low), np.where(is_early, high, middle)  # type: ignore[assignment]
        found[rows] = np.exp(high)
    return found


def drawn_times(run: Run, trials: Sequence[Trial]) -> Floats:
    """Return a time for the answer that was given in each trial."""
    places: dict[object, int] = {each: n for n, each in enumerate(run.design.categories)}
    quantities = {
        name: np.array(
            [trial.response.quantities[name] if trial.response else 0 for trial in trials]
        )
        for name in run.model.time_quantities
    }
    choices = np.array([-1 if trial.late else places.get(trial.given, -1) for trial in trials])
    shares = np.array([run.draws_of(trial, Purpose.TIME).uniform() for trial in trials])
    return times_at(run.model, quantities, choices, shares)


@attrs.frozen
class _Histogram(ChoicesAndTimes):
    """The mean joint density in each bin, over a condition's trials. The unscored count as 0."""

    is_density: ClassVar[bool] = False

    edges_ms: tuple[float, ...] = attrs.field(kw_only=True)

    def check(self, condition: Condition) -> None:
        pass

    def variants(self, categories: Sequence[str]) -> Sequence[str]:
        return [f"{category} {number}" for category in categories for number in range(BINS)]

    def values(self, responses: Responses, condition: Condition) -> Floats:
        below = responses.time_cdfs(np.array(self.edges_ms))
        assert below is not None
        scored = np.array(self.times_ms[condition.name]) > 0
        joint = self.joint(responses, np.diff(below) / np.diff(self.edges_ms))
        return np.asarray(joint * scored[:, None, None])


def time_densities(
    scorer: Scorer, task: Task, best: Mapping[str, FittedModel]
) -> TimeDensities | None:
    """Return them if the task is a likelihood of choices and times."""
    measure = task.measure
    if not isinstance(measure, ChoicesAndTimes):
        return None
    conditions, layout = task.experiment.conditions, task.layout
    categories, given = conditions[0].design.categories, layout.members[task.observed > 0]
    every = np.concatenate(
        [measure.times_ms[conditions[index].name] for index in layout.conditions]
    )
    times, choices = every[given // len(categories)], given % len(categories)
    edges = np.linspace(0, np.quantile(times, SHARE_SHOWN), BINS + 1)
    counts = [np.histogram(times[choices == n], edges)[0] for n in range(len(categories))]
    binned = _Histogram(measure.phase, by="all", times_ms=measure.times_ms, edges_ms=tuple(edges))
    study = scorer.study.with_data([Task("times", task.experiment, binned, None, Mean())])
    lengths = np.array(
        [sum(item.kind != "study" for item in c.phases[0].items) for c in conditions]
    )

    def by_category(densities: Floats) -> dict[str, tuple[float, ...]]:
        rows = (densities.reshape(-1, BINS) / len(times)).tolist()
        return dict(zip(categories, map(tuple, rows), strict=True))

    theories = {}
    for rival in study.theories:
        model = model_of(rival.theory, best[rival.name].parameters)
        found = Scorer(study, scorer.laboratory).assess(
            [model], Cohort(REPORTING_COHORT, PARTICIPANTS)
        )
        theories[rival.name] = by_category(lengths @ found.predictions[0].reshape(len(lengths), -1))
    return TimeDensities(tuple(edges.tolist()), by_category(np.array(counts) / edges[1]), theories)
