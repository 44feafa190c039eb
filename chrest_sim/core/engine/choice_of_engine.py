"""The one place that decides whether a theory runs by a kernel, compiled, or as plain Python."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.guards import OnlyPythonError
from chrest_sim.core.engine.cohort import Responses, run_compiled, run_engine, run_kernel, run_plain
from chrest_sim.core.engine.programs import NotCompiledError
from chrest_sim.core.engine.rehearsal import (
    difference,
    require_repeatable,
    spread_models,
    usual_models,
)
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.schedule import Plan, Schedule
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.theory import Model

T = TypeVar("T")
FIRST_TRIALS, REHEARSED_TRIALS = 400, 2_000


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
            (_objection(m, plan, FIRST_TRIALS, strict=True) for m in usual_models(theory)),
            (_objection(m, plan, FIRST_TRIALS, strict=False) for m in spread_models(theory, plan)),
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
    """Hold some models of a user's theory, which are about to be run, to plain Python.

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
    plan, kernel = schedule.plan, models.theory.kernel()
    if engine := models.theory.own_engine(plan):
        return run_engine(engine, models, schedule)
    special = plan.phases["tolerance"].any() or np.isfinite(plan.phases["deadline_ms"]).any()
    special = special or plan.design.is_drawn
    if kernel and not (
        special or plan.phases["criterion"][:-1].any() or plan.choice_times or plan.quantities
    ):
        return run_kernel(kernel, models, schedule)
    ways = (partial(run, models, schedule) for run in (run_compiled, run_plain))
    return compiled_or_plain(models, plan, *ways)
