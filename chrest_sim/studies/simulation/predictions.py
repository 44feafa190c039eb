"""What one model predicts, and how well that fits a study's data."""

from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import numpy as np

from chrest_sim.core.display import Displayable
from chrest_sim.core.engine.draws import DEFAULT_SEED, REPORTING_COHORT, SIMULATION_COHORT, Cohort
from chrest_sim.core.errors import InputError, require_count
from chrest_sim.core.experiment.experiment import Condition, Experiment
from chrest_sim.core.limits import MAX_PARTICIPANTS
from chrest_sim.core.model.per_condition import AnyModel, require_able_in, theory_of
from chrest_sim.core.model.theory import Model
from chrest_sim.studies.definition.load import find_experiment, find_study
from chrest_sim.studies.definition.study import FRESH_PARTICIPANTS, Study
from chrest_sim.studies.parallel.laboratory import Laboratory, Simulation
from chrest_sim.studies.results.results import Fit
from chrest_sim.studies.simulation.scoring import Scorer, affordable
from chrest_sim.studies.simulation.tallies import Tally
from chrest_sim.tasks.measure import Measure
from chrest_sim.tasks.measures.blocks_to_criterion import BlocksToCriterion, Failures
from chrest_sim.tasks.measures.choice_proportion import ChoiceProportion
from chrest_sim.tasks.measures.errors import Accuracy
from chrest_sim.tasks.measures.response_time import ResponseTime

if TYPE_CHECKING:
    import pandas as pd

RECALLED = "correct"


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
    items: tuple[ItemPrediction, ...] = attrs.field(repr=False)
    learning: tuple[Learning, ...] = attrs.field(repr=False)

    def table(self) -> "pd.DataFrame":
        """Return a row for each item."""
        import pandas as pd

        return pd.DataFrame(
            {
                "condition": item.condition,
                "item": item.name,
                **{f"p({name})": value for name, value in item.probabilities.items()},
                "response_ms": item.response_ms,
                **{f"se p({name})": se for name, se in (item.probabilities_se or {}).items()},
                "se response_ms": item.response_ms_se,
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
    """Run a cohort through an experiment: 20,000 by default, or 1,000 without a kernel."""
    experiment = find_experiment(experiment)
    require_able_in(model, [experiment])
    if participants is None:
        participants = affordable(FRESH_PARTICIPANTS, theory_of(model), experiment.conditions)
    require_count("participants", participants, 1, MAX_PARTICIPANTS)
    cohort = Cohort(SIMULATION_COHORT, participants)
    with Laboratory(seed, workers) as laboratory:
        outcomes = laboratory.run(
            [
                Simulation(
                    [model.for_condition(experiment.name, condition.group)],
                    experiment,
                    index,
                    cohort,
                    _measures(condition),
                )
                for index, condition in enumerate(experiment.conditions)
            ]
        )
    items: list[ItemPrediction] = []
    learning: list[Learning] = []
    trials = 0
    for condition, outcome in zip(experiment.conditions, outcomes, strict=True):
        tally = dict(zip(_measures(condition), outcome.tallies, strict=True))
        own = model.for_condition(experiment.name, condition.group)
        items += _items(own, condition, tally, with_errors=participants > 1)
        for phase in condition.phases:
            if not phase.criterion:
                trials += phase.trials * participants
                continue
            blocks, failures = tally[BlocksToCriterion(phase.name)], tally[Failures(phase.name)]
            trials += int(blocks.sums.sum()) * len(phase.items)
            se = blocks.variances().item() ** 0.5 if participants > 1 else None
            learning.append(
                Learning(
                    condition.name, phase.name, blocks.means().item(), se, failures.means().item()
                )
            )
    return Predictions(
        model, experiment.name, seed, participants, trials, tuple(items), tuple(learning)
    )


def _last_phase(condition: Condition) -> str:
    for phase in reversed(condition.phases):
        if phase.takes_responses:
            return phase.name
    raise InputError(f"Condition {condition.name!r} takes no responses. Add a test phase.")


def _measures(condition: Condition) -> tuple[Measure, ...]:
    """The last phase's choices and times, and how long each criterion takes."""
    last = _last_phase(condition)
    stopping = [phase.name for phase in condition.phases if phase.criterion]
    return (
        *(ChoiceProportion(last, category) for category in condition.design.categories),
        *(() if condition.design.categories else [Accuracy(last, filled=False)]),
        ResponseTime(last),
        *map(BlocksToCriterion, stopping),
        *map(Failures, stopping),
    )


def _items(
    model: Model, condition: Condition, tallies: dict[Measure, Tally], *, with_errors: bool
) -> list[ItemPrediction]:
    last, categories = _last_phase(condition), condition.design.categories
    columns = [tallies[ChoiceProportion(last, category)] for category in categories]
    if not categories:
        categories, columns = (RECALLED,), [tallies[Accuracy(last, filled=False)]]
    columns.append(tallies[ResponseTime(last)])
    means = np.vstack([tally.means() for tally in columns]).T.tolist()
    errors = np.sqrt(np.vstack([tally.variances() for tally in columns])).T.tolist()
    timed = model.timed(float(np.nansum(columns[-1].means()))) is not None
    return [
        ItemPrediction(
            condition.name,
            name,
            dict(zip(categories, mean[:-1], strict=True)),
            mean[-1] if timed else None,
            dict(zip(categories, error[:-1], strict=True)) if with_errors else None,
            error[-1] if with_errors and timed else None,
        )
        for name, mean, error in zip(condition.phase(last).stimuli, means, errors, strict=True)
        if not np.isnan(mean[-1])
    ]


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
    """Score a model on each of a study's tasks, on the cohort from which ``optimise`` reports.

    A task that the theory cannot do, as one of times if it gives none, is left out.
    """
    study = find_study(study)
    require_able_in(model, study.experiments)
    with Laboratory(seed, workers) as laboratory:
        scorer = Scorer(study, laboratory)
        cohort = Cohort(REPORTING_COHORT, scorer.fresh_participants(theory_of(model)))
        found = scorer.assess([model], cohort, tolerant=False)
    refusals = {
        task.name: f"{model.name} cannot do the task {task.name!r}: {lacking}"
        for task, predicted in zip(study.tasks, found.predictions, strict=True)
        if (lacking := task.measure.lacking(predicted))
    }
    if len(refusals) == len(study.tasks):
        raise InputError(refusals[study.tasks[0].name])
    return Fits(found.fits(0, study.tasks), refusals)
