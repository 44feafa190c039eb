"""What one model predicts, how well that fits a study's data, and how a parameter changes it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from chrest_sim.core.display import Displayable
from chrest_sim.core.draws import DEFAULT_SEED, REPORTING_COHORT, SIMULATION_COHORT, Cohort
from chrest_sim.core.errors import MAX_DATA_SETS, MAX_PARTICIPANTS, InputError, require_count
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.model_set import AnyModel, ModelSet, require_able_in, theory_of
from chrest_sim.core.model.theory import Model
from chrest_sim.data.study_file.load import find_experiment, find_study
from chrest_sim.definition.study import FRESH_PARTICIPANTS, Study
from chrest_sim.studies.results.results import Fit
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.jobs import Site, rehearse_at, sharing_obstacles, together_at
from chrest_sim.studies.scoring.scorer import Scorer, affordable
from chrest_sim.studies.scoring.tallies import Tally, group_bounds
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.choices import ChoiceProportion
from chrest_sim.tasks.measures.learning import Accuracy, BlocksToCriterion, Failures
from chrest_sim.tasks.measures.quantities import Quantity
from chrest_sim.tasks.measures.ratings import MeanRating
from chrest_sim.tasks.measures.times import ResponseTime

FEWEST_NETWORKS = 5
"""People who share a practised network count as one, and fewer networks could agree by luck."""


@attrs.frozen
class ItemPrediction:
    """A cohort's mean response to one stimulus. One participant gives no standard errors.

    A theory without response times has None for them.
    """

    condition: str
    name: str
    probabilities: dict[str, float]
    response_ms: float | None
    probabilities_se: dict[str, float] | None
    response_ms_se: float | None
    quantities: dict[str, float]
    quantities_se: dict[str, float] | None


@attrs.frozen
class Learning:
    """How many blocks a phase with a criterion took on average, and the share that never met it."""

    condition: str
    phase: str
    blocks: float
    blocks_se: float | None
    failures: float


@attrs.frozen
class Predictions(Displayable):
    """A model's responses in the last phase that takes any. ``participants`` is per condition."""

    model: AnyModel
    experiment: str
    seed: int
    participants: int
    trials_simulated: int
    designs: tuple[Design, ...] = attrs.field(repr=False)
    items: tuple[ItemPrediction, ...] = attrs.field(repr=False)
    learning: tuple[Learning, ...] = attrs.field(repr=False)

    def table(self) -> pd.DataFrame:
        """Return a row for each item."""
        return pd.DataFrame(
            {
                "condition": item.condition,
                "item": item.name,
                **{f"p({name})": value for name, value in item.probabilities.items()},
                "response_ms": item.response_ms,
                **{f"se p({name})": se for name, se in (item.probabilities_se or {}).items()},
                "se response_ms": item.response_ms_se,
                **{f"quantity({name})": value for name, value in item.quantities.items()},
                **{f"se quantity({name})": se for name, se in (item.quantities_se or {}).items()},
            }
            for item in self.items
        )


def simulate(
    model: AnyModel,
    experiment: str | Path | Experiment = "five-four",
    *,
    participants: int | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
) -> Predictions:
    """Run simulated participants through an experiment, and return their mean responses.

    ``experiment`` is a built-in study's name, a study file or an :class:`Experiment`. Each
    condition gets 20,000 ``participants`` by default, or 1,000 for boards or a theory that is not
    compiled. The result's ``table()`` has a row for each item.
    """
    experiment = find_experiment(experiment)
    require_able_in(model, [experiment])
    shown = [_ShownMeasures(model, condition) for condition in experiment.conditions]
    sites = [Site.of(experiment, number, each.measures) for number, each in enumerate(shown)]
    sharing_obstacles(sites)
    models, together = ModelSet.of([model]), together_at(sites)
    rehearse_at(sites, models, may_change_engine=True)
    if participants is None:
        participants = affordable(FRESH_PARTICIPANTS, theory_of(model), sites)
    require_count("participants", participants, 1, MAX_PARTICIPANTS)
    bounds = group_bounds(participants, sum(sum(s.cells) for s in sites), together)
    with Executor(seed, workers) as executor:
        jobs = [site.job(models, seed, SIMULATION_COHORT, bounds) for site in sites]
        outcomes = list(executor.start(jobs))
    has_errors = participants >= (2 if together == 1 else FEWEST_NETWORKS * together)
    items: list[ItemPrediction] = []
    learning: list[Learning] = []
    trials = 0
    for condition, last, outcome in zip(experiment.conditions, shown, outcomes, strict=True):
        tally = dict(zip(last.measures, outcome.tallies, strict=True))
        own = model.for_condition(experiment.name, condition.group)
        items += last.items(own, tally, with_errors=has_errors)
        for phase in condition.phases:
            if not phase.criterion:
                trials += phase.trials * participants
                continue
            blocks, failures = tally[BlocksToCriterion(phase.name)], tally[Failures(phase.name)]
            trials += int(blocks.sums.sum()) * len(phase.items)
            se = blocks.variances().item() ** 0.5 if participants > 1 else None
            mean, failed = blocks.means().item(), failures.means().item()
            learning.append(Learning(condition.name, phase.name, mean, se, failed))
    designs = tuple(condition.design for condition in experiment.conditions)
    return Predictions(
        model, experiment.name, seed, participants, trials, designs, tuple(items), tuple(learning)
    )


class _ShownMeasures:
    """What is measured in a condition: its last responses, and the blocks to any criterion."""

    def __init__(self, model: AnyModel, condition: Condition) -> None:
        phases = [phase for phase in condition.phases if phase.takes_responses]
        if not phases:
            raise InputError(f"Condition {condition.name!r} takes no responses. Add a test phase.")
        last, design = phases[-1].name, condition.design
        self.condition, self.stimuli = condition.name, phases[-1].stimuli
        self.chances: dict[str, Measure] = {}
        if design.response == "choice":
            self.chances = {name: ChoiceProportion(last, name) for name in design.categories}
        elif design.response == "recall":
            self.chances = {"correct": Accuracy(last, filled=False)}
        names = theory_of(model).quantities_in(design)
        self.quantities: dict[str, Measure] = {name: Quantity(last, name) for name in names}
        if design.scale:
            self.quantities["rating"] = MeanRating(last)
        self.time = ResponseTime(last)
        stopping = [phase.name for phase in condition.phases if phase.criterion]
        learning = (*map(BlocksToCriterion, stopping), *map(Failures, stopping))
        self.measures = (*self.chances.values(), *self.quantities.values(), self.time, *learning)

    def items(
        self, model: Model, tallies: dict[Measure, Tally], *, with_errors: bool
    ) -> Iterator[ItemPrediction]:
        means = {key: tally.means()[0].tolist() for key, tally in tallies.items()}
        errors = {key: np.sqrt(tally.variances()[0]).tolist() for key, tally in tallies.items()}
        timed = model.timed(float(np.nansum(means[self.time]))) is not None
        for n, name in enumerate(self.stimuli):
            if not np.isnan(means[self.time][n]):
                yield ItemPrediction(
                    self.condition,
                    name,
                    {k: means[m][n] for k, m in self.chances.items()},
                    means[self.time][n] if timed else None,
                    {k: errors[m][n] for k, m in self.chances.items()} if with_errors else None,
                    errors[self.time][n] if with_errors and timed else None,
                    {k: means[m][n] for k, m in self.quantities.items()},
                    {k: errors[m][n] for k, m in self.quantities.items()} if with_errors else None,
                )


class Fits(dict[str, Fit]):
    """Fits by task. Asking for one that the theory cannot do says why."""

    def __init__(self, fits: dict[str, Fit], refusals: dict[str, str]) -> None:
        super().__init__({task: fit for task, fit in fits.items() if task not in refusals})
        self._refusals = refusals

    def __missing__(self, task: str) -> Fit:
        raise InputError(self._refusals[task]) if task in self._refusals else KeyError(task)


def evaluate(
    model: AnyModel,
    study: str | Path | Study = "five-four",
    *,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
) -> dict[str, Fit]:
    """Return a model's fit to each of a study's tasks, by the task's name.

    A fit has the ``fitness``, its standard error ``se`` and the ``predictions``. The simulated
    participants are those from whom :func:`optimise` reports. A task that the theory cannot do,
    such as one of times if it gives none, is left out.
    """
    study = find_study(study)
    require_able_in(model, study.experiments)
    with Executor(seed, workers) as executor:
        scorer = Scorer(study, executor)
        scorer.rehearse(ModelSet.of([model]), may_change_engine=True)
        size = scorer.fresh_participants(theory_of(model), to_report=True)
        found = scorer.evaluate([model], Cohort(REPORTING_COHORT, size), tolerant=False)
    refusals = {
        task.name: f"{model.name} cannot do the task {task.name!r}: {lacking}"
        for task, predicted in zip(study.tasks, found.predictions, strict=True)
        if (lacking := task.measure.lacking(predicted))
    }
    if len(refusals) == len(study.tasks):
        raise InputError(refusals[study.tasks[0].name])
    return Fits(found.fits(0, study.tasks), refusals)


def sweep(
    model: AnyModel,
    parameter: str,
    values: Iterable[Any],
    study: str | Path | Study | Experiment = "five-four",
    *,
    task: str | None = None,
    participants: int | None = None,
    seed: int = DEFAULT_SEED,
    workers: int | None = None,
) -> pd.DataFrame:
    """Give a parameter each of some values, and return :func:`simulate`'s tables, stacked.

    With the name of a ``task``, each row is one of its cells instead, with the human value, the
    prediction and the model's fitness. All values meet the same participants, so the curves are
    smooth.
    """
    values = list(values)
    require_count(f"the number of values of {parameter} to try", len(values), 1, MAX_DATA_SETS)
    models = [model.with_values({parameter: value}) for value in values]
    if task is None:
        experiment = find_experiment(study.experiments[0] if isinstance(study, Study) else study)
        how = {"participants": participants, "workers": workers}
        tables = [simulate(each, experiment, seed=seed, **how).table() for each in models]
    elif isinstance(study, Experiment):
        raise InputError("An experiment has no tasks. Give a study, or leave out the task.")
    else:
        own = find_study(study).with_tasks([task])
        own = attrs.evolve(own, fresh_participants=participants or own.fresh_participants)
        cells = pd.DataFrame(own.tasks[0].labels, columns=["condition", "cell"])
        cells["human"] = own.tasks[0].observed if own.tasks[0].human else None
        tables = [
            cells.assign(prediction=fit.predictions, se=fit.prediction_se, fitness=fit.fitness)
            for each in models
            for fit in evaluate(each, own, seed=seed, workers=workers).values()
        ]
    # A predicted response_ms is a column already.
    column = f"{parameter} (set)" if parameter in tables[0] else parameter
    for table, value in zip(tables, values, strict=True):
        table.insert(0, column, pd.Series([value] * len(table)))
    return pd.concat(tables, ignore_index=True)
