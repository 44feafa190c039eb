"""How often simulated experiments of each size pick the theory that made their data."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from chrest_sim.core.draws import FIRST_SIMULATED_DATA_COHORT
from chrest_sim.core.errors import InputError
from chrest_sim.core.types import Floats
from chrest_sim.optimiser.local.surface import Loss
from chrest_sim.optimiser.problem import allowance
from chrest_sim.studies.inference.weighing import Claim, weigh
from chrest_sim.studies.planning.question import Duel, Effort, Fitter
from chrest_sim.studies.results.analyses import WANTED_POWER, PowerAt
from chrest_sim.studies.results.verdicts import Contender, not_ruled_out, with_costs
from chrest_sim.studies.scoring.executor import Executor
from chrest_sim.studies.scoring.scorer import Scorer
from chrest_sim.tasks.sampling import Sample

MOST_PARTS = 32
TIE = 0.02
"""A lead of this share of the allowance is the luck of a refit, and counts as half a win."""
SPARE = 0.03


@attrs.frozen
class Trials:
    """Each true model gives so many ``repeats`` of each size, up to the ``most`` participants."""

    repeats: int
    most: int
    effort: Effort


def power_curve(
    duel: Duel, trials: Trials, laboratory: Executor, tell: Callable[[str], None]
) -> list[PowerAt]:
    """Double the participants until both theories are named sole winner often enough."""
    scorer, curve = Scorer(duel.study, laboratory), list[PowerAt]()
    expected = np.vstack([*duel.expected(scorer, trials.effort.participants).values()])
    typical = duel.loss(_whole(expected), 100)
    fitters = {}
    for name, likely in duel.truths.items():
        fitter = Fitter.of(scorer, name, duel.free[name], likely, typical, trials.effort)
        fitters[name] = fitter.knowing(fitter.fits(typical))
    for people in dict.fromkeys(
        min(2**n, trials.most) for n in range(trials.most.bit_length() + 1)
    ):
        tell(f"{people:,} participant{'s' * (people > 1)}")
        for truth in duel.truths:
            parts = _simulated(scorer, truth, duel.truths[truth], people, trials.repeats)
            picked, decided = np.mean(list(_verdicts(duel, fitters, truth, parts, people)), axis=0)
            curve.append(PowerAt(people, truth, float(picked), float(decided)))
        if min(each.decided for each in curve[-2:]) >= WANTED_POWER + SPARE:
            break
    return curve


def _whole(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(
            "Some simulated people have no value in a cell, as when a criterion spares them. "
            "Plan with another task, or with filled = true."
        )
    return values


def _simulated(scorer: Scorer, theory: str, truths: Floats, people: int, repeats: int) -> Floats:
    """Return whole people's answers, as [data set, part of its people, cell]."""
    count = max(n for n in range(1, min(people, MOST_PARTS) + 1) if people % n == 0)
    bounds = np.arange(repeats * count + 1) * (people // count)
    cohorts = range(FIRST_SIMULATED_DATA_COHORT, FIRST_SIMULATED_DATA_COHORT - len(truths), -1)
    found = scorer.answers(scorer.models(theory, truths), cohorts, bounds)
    return _whole(found).reshape(len(truths) * repeats, count, -1)


def _verdicts(
    duel: Duel, fitters: dict[str, Fitter], truth: str, parts: Floats, people: int
) -> Iterator[tuple[float, bool]]:
    """Judge each data set as a search's end does: is the truth the leader, and the only one?"""
    fitness, loss = duel.task.fitness, duel.loss(parts.mean(axis=1), people)
    claims = {name: _claims(duel, name, each, loss) for name, each in fitters.items()}
    rng, rival = np.random.default_rng(0), duel.rival_of(truth)
    for row, data in enumerate(loss.data):
        own = {name: each[row] for name, each in claims.items()}
        sample = _sample(duel, data, parts[row], people)
        weighing = weigh(fitness, data, sample, own, rng)
        fits = {k: Contender(float(fitness(c.predictions, data)), 0, 0) for k, c in own.items()}
        merits = with_costs(fits, weighing)
        allowed = allowance(fits[truth].fitness, 1, is_likelihood=fitness.is_likelihood)
        lead = merits[rival].fitness - merits[truth].fitness
        level = not_ruled_out(truth, merits, allowed, weighing.margins(truth))
        yield 0.5 if abs(lead) <= TIE * allowed else float(lead > 0), not level


def _claims(duel: Duel, theory: str, fitter: Fitter, loss: Loss) -> list[Claim]:
    fits, surface = fitter.fits(loss), fitter.surface
    free = duel.study.spaces[theory].free_count(duel.free[theory])
    slopes = (
        surface.inner_slopes(fits.points, fits.outputs) if loss.power else fits.outputs[:, None]
    )
    return [Claim(*pair, free) for pair in zip(fits.outputs, slopes, strict=True)]


def _sample(duel: Duel, data: Floats, parts: Floats, people: int) -> Sample:
    task, count = duel.task, len(parts)
    if count == 1:
        of_shares = task.sample_of_responses(task.trials_each * people)
        return of_shares or Sample(unit="responses", count=round(data.sum()))
    without = duel.loss((parts.sum(axis=0) - parts) / (count - 1), people - people // count).data
    are_sums = task.fitness.is_likelihood
    return Sample.of_parts("people", people, without, np.zeros(count, int), are_sums=are_sums)
