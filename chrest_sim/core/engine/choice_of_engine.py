"""Decides whether a theory runs by an engine of its own, compiled, or as plain Python.

Plain Python is a theory's definition, so a user's models are rehearsed both ways and compared.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.guards import OnlyPythonError
from chrest_sim.core.compiler.objections import LOSES
from chrest_sim.core.engine.cohort import Responses, run_compiled, run_plain
from chrest_sim.core.engine.programs import NotCompiledError
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.schedule import NOT_RECORDED, Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.parameters import Choice, Integer, Real
from chrest_sim.core.model.response_history import OF_HISTORY
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Floats

T = TypeVar("T")
FIRST_TRIALS, REHEARSED_TRIALS = 400, 2_000  # compared for a sample of models; for one that is used
PARTICIPANTS = 2  # in each rehearsal
SPREAD_MODELS = 3
TOLERANCE = 1e-7
NUDGED_MODELS, NUDGE = 16, 1e-13
ROUNDING_GROWTH = 1e6
"""Rounding errors grow in a chaotic model, but not by this factor in one trial."""


def _usual_models(theory: type[Model]) -> Iterator[Model]:
    """Yield the default model, and one for each other option."""
    yield (default := theory())
    for name, parameter in theory.parameters.items():
        if isinstance(parameter, Choice):
            yield from (default.with_values({name: option}) for option in parameter.options[1:])


def _spread_models(theory: type[Model], plan: Plan) -> Iterator[Model]:
    """Yield models with every number changed, since a new mechanism is usually off by default."""
    rng = np.random.default_rng(0)
    for _ in range(SPREAD_MODELS):
        values = {}
        for name, parameter in theory.parameters.items():
            if not isinstance(parameter, Real) or parameter is OF_HISTORY.get(name):
                continue
            if np.isfinite(ends := parameter.search or parameter.valid).all():
                value = rng.uniform(*ends)
                values[name] = round(value) if isinstance(parameter, Integer) else value
        with suppress(InputError):
            model = theory().with_values(values)
            model.check(plan.design)
            yield model


def difference(model: Model, plan: Plan, trials: int, *, strict: bool) -> str | None:
    """Say how compiled code differs from Python in a model's first trials, if it does.

    Unless it is ``strict``, what turns on the last digits of the parameters does not count.
    This raises :class:`OnlyPythonError` where the compiled code itself gives up.
    """
    schedule, one = _schedule(model, _with_every_phase(plan, model)), ModelSet.of([model])
    fast = _attempt(partial(run_compiled, one, schedule))
    plain = _attempt(partial(run_plain, one, schedule, trials))
    if isinstance(fast, str):
        may_fail_too = isinstance(plain, str) or trials < plan.trials
        return None if may_fail_too else f"Compiled, it {fast}, unlike Python"
    if isinstance(plain, str):
        return f"In Python it {plain}, where compiled code goes on"
    gaps = _gaps(_numbers(fast)[0], _numbers(plain)[0]) * plain.taken[0]
    before = np.maximum.accumulate(np.pad(gaps, ((0, 0), (1, 0))), axis=1)[:, :-1]
    jumps = gaps > np.maximum(TOLERANCE, ROUNDING_GROWTH * before)
    if jumps.any() and not strict:
        jumps &= gaps > 10 * _sensitivity(model, schedule, fast)
    for who, trial in np.argwhere(jumps):
        return (
            f"Compiled, it differs from Python in response {trial + 1} of participant {who}. "
            "Look for learning that is kept in the workspace, or a choice that rounding decides"
        )
    if model.deterministic and not _may_skip_responses(model, plan, schedule.plan, fast):
        return "Its responses change the person, so it must not claim to be deterministic"
    return None


def require_repeatable(model: Model, plan: Plan, trials: int) -> None:
    """Refuse a model whose chance or state lies outside its participants."""
    schedule = _schedule(model, _with_every_phase(plan, model))
    run = partial(run_plain, ModelSet.of([model]), schedule, trials)
    first, again = _attempt(run), _attempt(run)
    if not (isinstance(first, str) or isinstance(again, str)):
        require_same_again(model.name, _numbers(first), _numbers(again))


def require_same_again(theory: str, first: Floats, again: Floats) -> None:
    if not np.array_equal(first, again, equal_nan=True):
        raise InputError(
            f"{theory} gives other answers when run again. Take all chance from the draws "
            "that it is handed, and keep all state in the participant."
        )


def _with_every_phase(plan: Plan, model: Model) -> Plan:
    if (key := ("rehearsal", model.quantities)) not in plan.prepared:
        phases = [phase.name for phase in plan.condition.phases]
        plan.prepared[key] = Plan(plan.experiment, phases, model.quantities, choice_times=True)
    whole: Plan = plan.prepared[key]
    return whole


def _schedule(model: Model, plan: Plan) -> Schedule:
    people = range(PARTICIPANTS)
    return Schedule(plan, seed=0, cohort=0, participants=people, shuffles=model.shuffles)


def _attempt(run: Callable[[], Responses]) -> Responses | str:
    """Return the responses, or else say how the model fails."""
    try:
        responses = run()
    except (NotCompiledError, OnlyPythonError):
        raise
    except Exception as error:
        if isinstance(error, InputError) and LOSES in str(error):
            raise
        return f"raises {error!r}"
    return "gives NaN" if np.isnan(responses.probabilities).any() else responses


def _numbers(responses: Responses) -> Floats:
    """Return all that was given, as [model, participant, trial, number]."""
    single = responses.response_ms, *responses.quantities.values()
    parts = responses.probabilities, responses.choice_ms, *(each[..., None] for each in single)
    return np.concatenate(parts, axis=3)


def _gaps(one: Floats, other: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(abs(one - other) / (1 + abs(other)))
    return np.asarray(np.where(np.isnan(one) != np.isnan(other), 1, gaps).max(axis=-1))


def _sensitivity(model: Model, schedule: Schedule, fast: Responses) -> Floats:
    """Return how far the responses so far move when the parameters change in their last digits.

    No two ways of doing the sums can agree more closely than that.
    """
    rng, nudged = np.random.default_rng(0), [model]
    numbers = {name: value for name, value in model.values().items() if type(value) is float}
    for _ in range(NUDGED_MODELS):
        with suppress(InputError):
            values = {name: value * (1 - NUDGE * rng.random()) for name, value in numbers.items()}
            nudged.append(model.with_values(values))
    found = _attempt(partial(run_compiled, ModelSet.of(nudged), schedule))
    if isinstance(found, str):
        return np.zeros(fast.taken.shape[1:])
    return np.maximum.accumulate(_gaps(_numbers(found), _numbers(fast)).max(axis=0), axis=1)


def _may_skip_responses(model: Model, plan: Plan, whole: Plan, fast: Responses) -> bool:
    """A cohort of a deterministic theory gives only the responses that are read."""
    found = run_compiled(ModelSet.of([model]), _schedule(model, plan)).probabilities
    columns = whole.column[plan.column != NOT_RECORDED]
    return np.allclose(found, fast.probabilities[:, :, columns], rtol=0, atol=TOLERANCE)


def obstacle(theory: type[Model], plan: Plan, wanted: Model | None = None) -> str | None:
    """Return None if a theory is compiled for a plan. If not, say what could be changed.

    Rehearsals decide that: of a range of its models, or of the only one that is ``wanted``.
    """
    if theory.own_engine(plan):
        return None
    if plan.design.has_stand_ins or theory.compiled_steps(plan.design) is None:
        return ""
    if is_built_in(theory):
        return None
    key = theory.__module__, theory.__qualname__, theory.name
    if wanted is not None and plan.obstacles.get(key) is None:
        plan.obstacles[key] = _objection(wanted, plan, REHEARSED_TRIALS, strict=True)
    elif key not in plan.obstacles:
        found = chain(
            (_objection(m, plan, FIRST_TRIALS, strict=True) for m in _usual_models(theory)),
            (_objection(m, plan, FIRST_TRIALS, strict=False) for m in _spread_models(theory, plan)),
        )
        plan.obstacles[key] = next(filter(None, found), None)
    return plan.obstacles[key]


def _objection(model: Model, plan: Plan, trials: int, *, strict: bool) -> str | None:
    try:
        return difference(model, plan, trials, strict=strict)
    except NotCompiledError as error:
        return str(error)
    except OnlyPythonError as error:
        return f"With {model!r}, {error}, for which Python has other rules than compiled code"


def rehearse(models: Iterable[Model], plan: Plan, *, may_change_engine: bool) -> None:
    """Compare with plain Python some models of a user's theory, which are about to be run.

    If one differs, the theory runs as plain Python from now on. A search cannot change its engine
    halfway, so there the theory is refused.
    """
    for model in models:
        theory, done = type(model), plan.prepared.setdefault("rehearsed", [])
        if theory.own_engine(plan) or model in done:
            continue
        if obstacle(theory, plan, model if may_change_engine else None) is not None:
            require_repeatable(model, plan, FIRST_TRIALS)
        elif not may_change_engine:
            _require_agreement(model, plan)
        done.append(model)


def _require_agreement(model: Model, plan: Plan) -> None:
    try:
        reason = difference(model, plan, REHEARSED_TRIALS, strict=False)
    except (NotCompiledError, OnlyPythonError):
        return
    if reason:
        require_repeatable(model, plan, REHEARSED_TRIALS)
        raise InputError(
            f"{model!r} cannot be trusted as compiled. {reason}. Mend that, or put "
            "compiled = False in its class, and name a new archive."
        )


def compiled_or_plain(
    models: ModelSet, plan: Plan, compiled: Callable[[], T], plain: Callable[[], T]
) -> T:
    """Python runs a model that compiled code gives up on. Of several, the caller must find it."""
    if obstacle(models.theory, plan) is None:
        try:
            return compiled()
        except NotCompiledError:
            pass
        except OnlyPythonError:
            if len(models) > 1:
                raise
    return plain()


def run_cohort(models: ModelSet, schedule: Schedule) -> Responses:
    """Return the recorded responses of models that have passed ``check``."""
    engine = models.theory.own_engine(schedule.plan)
    if engine and not models.has_history_in(schedule.plan.design):
        out = schedule.blank(len(models))
        engine(models, schedule, out)
        return Responses.of(models, schedule, out)
    ways = (partial(run, models, schedule) for run in (run_compiled, run_plain))
    return compiled_or_plain(models, schedule.plan, *ways)
