"""Pools a fit to single trials so that it can be drawn: by item, block, prediction and time."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.draws import REPORTING_COHORT, Cohort
from chrest_sim.core.engine.cohort import Responses
from chrest_sim.core.experiment.experiment import Condition
from chrest_sim.core.model.model_set import model_of
from chrest_sim.core.types import Floats
from chrest_sim.studies.results.results import Comparisons, FittedModel, TimeDensities, TrialFit
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.fitness import SSE, Mean
from chrest_sim.tasks.measures.choices import Choices, ChoicesAndTimes
from chrest_sim.tasks.measures.ratings import MeanRating, Ratings
from chrest_sim.tasks.responses import items_in
from chrest_sim.tasks.task import Task

CURVE_POINTS, CALIBRATION_BINS, MOST_ITEMS = 10, 10, 400
FEWEST_TEST_TRIALS = 4
"""Fewer trials without feedback at the end of a session are probes, and no final test."""
MOST_PARTICIPANTS = 500


def trial_fit(
    scorer: Scorer,
    task: Task,
    best: Mapping[str, FittedModel],
    chances: Mapping[str, Floats] | None = None,
) -> TrialFit | None:
    """Return None unless each of the task's values is one real trial's.

    ``chances`` may hold each theory's probability of every category, trial after trial, or its
    mean rating.
    """
    layout, measure = task.layout, task.measure
    if not task.is_of_single_trials or (layout.variants > 1 and not measure.by_category):
        return None
    table = _trials(task)
    predicted = {name: np.array(model.fits[task.name].predictions) for name, model in best.items()}
    if isinstance(measure, Ratings):
        places = table[["condition", "trial"]].to_numpy()
        rated = [measure.given[condition][trial - 1] for condition, trial in places]
        if chances is None:
            means = attrs.evolve(task, measure=MeanRating(measure.phase, by="trial"), fitness=SSE())
            chances = _predictions(
                scorer.on(means), best, min(MOST_PARTICIPANTS, scorer.study.fresh_participants)
            )
        table = table.assign(people=rated, category="", is_right=True)
        return _pooled(table, chances, (MeanRating.label, MeanRating.label))
    if not measure.by_category:
        table = table.assign(people=task.observed, category="", is_right=True)
        return _pooled(table, predicted, (task.measured, task.measured))
    table = table[task.observed > 0]
    categories = task.experiment.conditions[0].design.categories
    if chances is None and len(categories) == 2 and not measure.is_density:
        given = {name: each[task.observed > 0] for name, each in predicted.items()}
        first = table["variant"].to_numpy() == 0
        chances = {k: np.where(first, [p, 1 - p], [1 - p, p]).T.ravel() for k, p in given.items()}
    elif chances is None:
        chances = _of_every_category(scorer, task, table, best)
    table = table.loc[table.index.repeat(len(categories))]
    table = table.assign(category=np.resize(categories, len(table)))
    table["people"] = table["variant"] == np.arange(len(table)) % len(categories)
    table["is_right"] = table["category"] == table["answer"]
    table["is_shown"] = (table["category"] == categories[0]) | (len(categories) > 2)
    shown = f"P({categories[0]})" if len(categories) == 2 else "P(category)"
    if not table["is_right"].any():
        table["is_right"] = table["category"] == categories[0]
        return _pooled(table, chances, (shown, f"P({categories[0]})"))
    return _pooled(table, chances, (shown, "P(correct)"))


def _trials(task: Task) -> pd.DataFrame:
    """Return the trial of each of the task's values, and the last that its session ``taught``."""
    rows = []
    for condition in (task.experiment.conditions[index] for index in task.layout.conditions):
        phase = condition.phase(task.measure.phase)
        items, names = phase.items * phase.blocks, items_in(condition, phase)
        lessons = [n for n, item in enumerate(items, 1) if condition.has_feedback(item, phase)]
        person = condition.participant or condition.name
        session = condition.name, condition.group, person, max(lessons, default=0)
        rows += [(*session, n + 1, names[n], item.answer) for n, item in enumerate(items)]
    places, variants = np.divmod(task.layout.members, task.layout.variants)
    columns = ["condition", "group", "person", "taught", "trial", "item", "answer"]
    table = pd.DataFrame(rows, columns=columns).iloc[places]
    table = table.assign(variant=variants).reset_index(drop=True)
    if task.blocks:
        table["block"] = [task.blocks[c][t] for c, t in table[["condition", "trial"]].to_numpy()]
    return table


def _of_every_category(
    scorer: Scorer, task: Task, table: pd.DataFrame, best: Mapping[str, FittedModel]
) -> dict[str, Floats]:
    choices = Choices(task.measure.phase, by="trial")
    categories = task.experiment.conditions[0].design.categories
    human = {
        (condition, cell): float(place == given)
        for condition, trial, given in table[["condition", "trial", "variant"]].to_numpy()
        for place, cell in enumerate(choices.cells_of(str(trial), categories))
    }
    own = scorer.on(attrs.evolve(task, measure=choices, human=human))
    return _predictions(own, best, min(MOST_PARTICIPANTS, scorer.study.fresh_participants))


def _predictions(scorer: Scorer, best: Mapping[str, FittedModel], size: int) -> dict[str, Floats]:
    """Return what each theory's best model predicts for the scorer's one task."""
    cohort, found = Cohort(REPORTING_COHORT, size), {}
    for rival in (each for each in scorer.study.theories if each.name in best):
        model = model_of(rival.theory, best[rival.name].parameters)
        found[rival.name] = scorer.evaluate([model], cohort).predictions[0][0]
    return found


def _pooled(
    table: pd.DataFrame, predicted: Mapping[str, Floats], measured: tuple[str, str]
) -> TrialFit:
    table = table.reset_index(drop=True)
    # The theories' columns are numbered, since a theory may have any name.
    values = pd.DataFrame(np.column_stack([table["people"].to_numpy(float), *predicted.values()]))
    theories = dict(enumerate(predicted, start=1))
    shown = table[table["is_shown"]] if "is_shown" in table else table
    calibration = {}
    for column, name in theories.items():
        own = values.loc[shown.index]
        edges = np.quantile(own[column], np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1])
        bins = own.groupby(np.searchsorted(edges, own[column]))
        calibration[name] = _comparisons(bins.mean(), bins.size(), {column: name})

    right = table[table["is_right"]]
    axis = "block" if "block" in right and right["block"].nunique() > 1 else "trial"
    places, training_ends = [], {}
    for group, own in right.groupby("group"):
        own_places, end = _along_curve(own, axis)
        places.append(own_places)
        if end is not None:
            training_ends[str(group)] = end
    by_block = _over_people(right.assign(place=pd.concat(places)), values, theories)
    by_item = _by_item(shown, values, theories)
    return TrialFit(by_item, by_block, calibration, measured, axis, training_ends)


def _comparisons(
    means: pd.DataFrame, trials: "pd.Series[int]", theories: Mapping[int, str]
) -> Comparisons:
    """The ``means`` are indexed by their labels, and perhaps first by their conditions."""
    index = means.index
    return Comparisons(
        tuple(map(str, index.get_level_values(-1))),
        tuple(trials.tolist()),
        tuple(means[0].tolist()),
        {name: tuple(means[column].tolist()) for column, name in theories.items()},
        tuple(index.get_level_values(0)) if index.nlevels > 1 else (),
    )


def _by_item(table: pd.DataFrame, values: pd.DataFrame, theories: Mapping[int, str]) -> Comparisons:
    """Keep each condition's commonest items.

    An item whose right answer differs between sessions, as under counterbalancing, is shown once
    for each answer. Pooled, the opposite responses would cancel.
    """
    items, answers = table["item"], table["answer"].fillna("")
    within_sessions = answers.groupby([table["condition"], items]).transform("nunique")
    if within_sessions.max() == 1:
        differs = answers.groupby([table["group"], items]).transform("nunique") > 1
        items = items.mask(differs & (answers != ""), items + " → " + answers.astype(str))
    if table["category"].nunique() > 1:
        items = items + ": " + table["category"]
    cells = values.loc[table.index].groupby([table["group"], items])
    trials = cells.size()
    is_kept = trials.groupby(level=0).rank("first", ascending=False) <= MOST_ITEMS
    return _comparisons(cells.mean()[is_kept], trials[is_kept], theories)


def _over_people(
    table: pd.DataFrame, values: pd.DataFrame, theories: Mapping[int, str]
) -> Comparisons:
    """Average each person's trials first, so that everyone counts once at each place."""
    point = ["group", "place"]
    people = values.loc[table.index].groupby([table[key] for key in (*point, "person")]).mean()
    points = people.groupby(level=point)
    return attrs.evolve(
        _comparisons(points.mean(), table.groupby(point).size(), theories),
        participants=tuple(points.size().tolist()),
        se=tuple(None if np.isnan(se) else se for se in points[0].sem().tolist()),
    )


def _along_curve(table: pd.DataFrame, axis: str) -> tuple["pd.Series[Any]", float | None]:
    """Return where on its curve each trial of a condition lies, and where any final test begins.

    Every session's test is moved to follow the longest training, so that no point mixes the two.
    """
    sessions, places, end = table["condition"], table[axis], None
    is_test = table["trial"].groupby([sessions, places]).transform("min") > table["taught"]
    if table["taught"].any() and is_test.sum() >= FEWEST_TEST_TRIALS * sessions.nunique():
        last = table["taught"]
        if axis == "block":
            first_test = places.where(is_test).groupby(sessions).transform("min")
            last = (first_test - 1).fillna(places.groupby(sessions).transform("max"))
        places, end = places + (last.max() - last).where(is_test, 0), float(last.max()) + 0.5
    if axis == "block":
        return places.astype(int), end
    parts = []
    for _, stage in places.groupby(places > (end or 0)):
        span = np.ptp(stage) + 1
        points = max(1, round(CURVE_POINTS * span / (np.ptp(places) + 1)))
        parts.append(stage.groupby((stage - stage.min()) * points // span).transform("mean"))
    return pd.concat(parts).round(1), end


TIME_BINS, SHARE_SHOWN = 40, 0.99
PARTICIPANTS_FOR_TIMES = 100


@attrs.frozen
class _Histogram(ChoicesAndTimes):
    """The mean joint density in each bin, over a condition's trials. The unscored count as 0."""

    is_density: ClassVar[bool] = False

    edges_ms: tuple[float, ...] = attrs.field(kw_only=True)

    def check(self, condition: Condition) -> None:
        pass

    def variants(self, categories: Sequence[str]) -> Sequence[str]:
        return [f"{category} {number}" for category in categories for number in range(TIME_BINS)]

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
    edges = np.linspace(0, np.quantile(times, SHARE_SHOWN), TIME_BINS + 1)
    counts = [np.histogram(times[choices == n], edges)[0] for n in range(len(categories))]
    binned = _Histogram(measure.phase, by="all", times_ms=measure.times_ms, edges_ms=tuple(edges))
    own = scorer.on(Task("times", task.experiment, binned, None, Mean()))
    lengths = np.array(
        [sum(item.kind != "study" for item in c.phases[0].items) for c in conditions]
    )

    def by_category(densities: Floats) -> dict[str, tuple[float, ...]]:
        rows = (densities.reshape(-1, TIME_BINS) / len(times)).tolist()
        return dict(zip(categories, map(tuple, rows), strict=True))

    theories = {
        name: by_category(lengths @ predicted.reshape(len(lengths), -1))
        for name, predicted in _predictions(own, best, PARTICIPANTS_FOR_TIMES).items()
    }
    return TimeDensities(tuple(edges.tolist()), by_category(np.array(counts) / edges[1]), theories)
