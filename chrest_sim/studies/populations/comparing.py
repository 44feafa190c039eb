"""Fits every theory as a population on a task, and weighs them by the marginal likelihood."""

import math
from collections.abc import Callable, Mapping

import attrs
from scipy.special import stdtrit

from chrest_sim.core.experiment.serialise import converter
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.archive.archive import Archive
from chrest_sim.optimiser.local.convergence import Convergence
from chrest_sim.optimiser.population.estimate import Estimate
from chrest_sim.studies.inference.intervals import surroundings
from chrest_sim.studies.inference.predictive_check import simulated_check
from chrest_sim.studies.populations.checkpoints import Checkpoints
from chrest_sim.studies.populations.summaries import TAILS, Summariser
from chrest_sim.studies.populations.theory_on_task import UNIFORM_MARGIN, TheoryOnTask
from chrest_sim.studies.results.estimates import Population
from chrest_sim.studies.results.results import Failed, Fit, FittedModel
from chrest_sim.studies.results.verdicts import LEAST_LEAD, TheoryFit, Weighing

MODELS_FOR_THE_CHECK = 40
GAP_FACTOR = 3  # Gains shrink slowly, so several times the last one may be left.


@attrs.frozen
class FittedPopulation:
    """``scores`` has each person's evidence less its optimism. ``chances`` is [row, response]."""

    model: FittedModel
    fit: TheoryFit
    scores: list[float]
    chances: list[list[float]]
    failed: Failed | None


def convergence_of(found: Estimate) -> Convergence:
    """The optimisation gap allows for what more draws and more rounds might add."""
    gain = found.gain + found.new_peaks
    gap = GAP_FACTOR * (max(found.shortfall, 0) + gain)
    return Convergence("converged" if gain < found.negligible_gain else "stalled", gain, gap)


def error_of_sum(values: Floats) -> float:
    """Return the standard error, over new people, of the sum of a value for each person."""
    return math.sqrt(len(values)) * float(values.std(ddof=1))


def weigh_people(fitness: Mapping[str, float], scores: Mapping[str, Floats]) -> Weighing:
    """Take each theory's −ln L, and each person's evidence for it less the optimism of that."""
    count = len(next(iter(scores.values())))
    costs = {name: -float(own.sum()) - fitness[name] for name, own in scores.items()}
    errors = {
        one: {other: error_of_sum(own - scores[other]) for other in scores}
        for one, own in scores.items()
    }
    critical = float(stdtrit(count - 1, TAILS[1]))
    return Weighing("people", count, critical, costs, errors, least_lead=LEAST_LEAD)


def fitted_population(
    own: TheoryOnTask,
    searched: FittedModel,
    start: Floats,
    archive: Archive,
    tell: Callable[[str], None],
) -> FittedPopulation:
    """Carry on from what the archive has kept of this fit, which began near the ``start``."""
    checkpoints = Checkpoints(archive, f"{own.rival.name} on {own.people.task.name}", tell)
    if stored := archive.analysis(checkpoints.name):
        return converter.structure(stored, FittedPopulation)

    estimate, participants = own.fit(start, checkpoints)
    raised = own.people.failures
    failed = Failed(len(raised), raised[0]) if raised else None
    found = _described(own, estimate, searched, participants, failed)
    archive.add_analysis(checkpoints.name, attrs.asdict(found))
    checkpoints.forget()
    return found


def _described(
    own: TheoryOnTask,
    found: Estimate,
    searched: FittedModel,
    participants: int,
    failed: Failed | None,
) -> FittedPopulation:
    scorer, task, counts = own.people.scorer, own.people.task, own.people.counts
    theory = own.rival.name
    summary, space = Summariser(own, found), own.scales.space
    centre = scorer.models(theory, summary.centre[None])
    fits = scorer.for_report(theory, centre).fits(0, scorer.study.tasks)
    shared, fitness = fits[task.name], -float(found.evidence.sum())
    free = tuple(name for name, columns in space.columns.items() if own.scales.free[columns[0]])
    intervals = summary.intervals()
    is_uniform = shared.fitness < fitness + found.optimism.sum() + UNIFORM_MARGIN
    if is_uniform and theory in scorer.problem.deterministic:
        # The prior keeps every SD above 0, which can push the centre along a ridge.
        index = scorer.study.tasks.index(task)
        around = surroundings(scorer, theory, index, free, summary.centre[None], shared)
        pooled = around.intervals if around else {}
        intervals = {k: each.joined(pooled.get(k, each)) for k, each in intervals.items()}
    models_of = own.models_of(summary.posterior_draws(MODELS_FOR_THE_CHECK))
    check, chances = simulated_check(own.people, models_of)
    predictions = (
        shared.predictions if task.measure.is_density else counts.as_values(chances).tolist()
    )
    # People often share a peak, so a seed tends to meet or to miss it for all of them at once.
    se = math.hypot(found.se, found.new_peaks)
    fits[task.name] = Fit(fitness, se, tuple(predictions), (0.0,) * len(predictions))
    spread, shares = summary.spread()
    population = Population(
        spread=spread,
        shares=shares,
        people=summary.people(intervals),
        contrasts=tuple(summary.contrasts()),
        mean=tuple(found.population.mean.tolist()),
        sd=tuple(found.population.sd.tolist()),
        shared_fitness=(shared.fitness, shared.se),
        is_uniform=bool(is_uniform),
        draws=own.draws,
        participants=participants,
    )
    values, estimates = space.values(summary.centre), summary.estimates(summary.centre)
    model = attrs.evolve(
        searched,
        parameters={k: values[k] if k in free else v for k, v in searched.parameters.items()},
        fits=fits,
        estimates=estimates,
        intervals=intervals,
        no_intervals="",
        at_bounds={},
        population=population,
    )
    # Each free number has a mean and, unless it is a choice, an SD.
    summing_to_one = sum(len(each) > 2 and own.scales.free[each[0]] for each in space.weight_sets)
    count = int(2 * (own.scales.size - summing_to_one) - own.scales.is_choice.sum())
    fit = TheoryFit(
        task.name,
        theory,
        fitness,
        se,
        count,
        aic=2 * fitness + 2 * count,
        bic=2 * fitness + count * math.log(counts.counts.sum()),
        convergence=convergence_of(found),
        check=check,
    )
    return FittedPopulation(
        model, fit, (found.evidence - found.optimism).tolist(), chances.round(6).tolist(), failed
    )
