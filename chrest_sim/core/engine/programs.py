"""Makes a theory's steps into a compiled program, and lays out what that runs on."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import attrs
import numba
import numpy as np

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.cache import compiled
from chrest_sim.core.compiler.digest import digest_of
from chrest_sim.core.compiler.guards import OnlyPythonError
from chrest_sim.core.compiler.methods import CompiledSteps
from chrest_sim.core.compiler.objections import LOSES
from chrest_sim.core.compiler.records import Field, RecordTable, record_type, table_of
from chrest_sim.core.engine import trial_loop
from chrest_sim.core.errors import InputError
from chrest_sim.core.experiment.schedule import NO_ACTIONS, Plan
from chrest_sim.core.experiment.stimuli import Design
from chrest_sim.core.model.array_model import Steps, blank_response, seen_of, with_arrays
from chrest_sim.core.model.model_set import ModelSet
from chrest_sim.core.model.parameters import Choice
from chrest_sim.core.model.response_stage import StageValues
from chrest_sim.core.model.theory import Model
from chrest_sim.core.types import Ints

STEPS = "start", "look", "respond", "learn", "finish_block"
KINDS = {"choice": trial_loop.CHOICE, "recall": trial_loop.RECALL, "rating": trial_loop.RATING}
# A replay has a plan for each person, so these bound its memory.
SETUPS_KEPT, LARGEST_SETUP_KEPT = 20, 200_000
WORKSPACE_BYTES, LARGEST_OWN_WORKSPACE = 4_000_000, 16_000
UNROLLED_OUTCOMES = 2
"""Most designs have this many, so they get a program of their own with shorter loops."""

_programs: dict[str, Any] = {}
_making = threading.Lock()
_built_in_methods: Any = cache(CompiledSteps)


class NotCompiledError(Exception):
    """Says, in the user's terms, why a theory must run as plain Python."""


@attrs.frozen(eq=False)
class ProgramSetup:
    """What the plain methods gave for a design, which holds for all models with the values read."""

    steps: type[Steps]
    read: dict[str, Any]
    state: RecordTable
    workspace: RecordTable
    stimuli: RecordTable
    response: RecordTable
    segments: Ints
    quantities: Ints


def run_loop(
    loop: Any, models: ModelSet, setup: ProgramSetup, plan: Plan, people: int, *arguments: Any
) -> Ints:
    """Run a loop with room for this many people at a time, and return the last one's state."""
    design, remembers = plan.design, models.has_history_in(plan.design)
    numbers, own, stages = _laid_out(models, design)
    state = np.zeros((people + 1, setup.state.rows.shape[1]), np.int64)
    state[0], response = setup.state.rows, setup.response.rows.copy()
    cast = trial_loop.Cast(
        own.rows,
        own.layout,
        np.argsort(np.zeros(len(models)) + numbers.get(setup.steps.sorted_by, 0), kind="stable"),
        state,
        setup.workspace.rows.repeat(len(models), axis=0),
        np.concatenate([setup.state.layout, setup.workspace.layout]),
        setup.stimuli.rows,
        setup.stimuli.layout,
        response,
        setup.response.layout,
        response[0].view(float),
        setup.segments,
        *stages,
        np.zeros(len(models)) + numbers.get("response_ms", 0),
        np.array(design.target_patterns or [()], float),
        setup.quantities,
        plan.offered,
        *(plan.actions if remembers or models.theory.acts_in(design) else NO_ACTIONS),
        design.shows_answers,
        "answer" in models.theory.learns_from,
        models.histories() if remembers else np.zeros((0, 0)),
        np.zeros((people if remembers else 0, len(design.stimuli), len(design.categories))),
        np.zeros(people),
        np.zeros(people, np.int64),
        np.zeros(len(design.categories)),
    )
    tables = own, setup.state, setup.workspace, setup.stimuli
    key = loop, models.theory, remembers, *(each.fields for each in tables)
    if key not in plan.programs:
        given = cast, *arguments
        plan.programs[key] = _entry(loop, models.theory, plan, own, setup, given, remembers)
    try:
        plan.programs[key](cast, *arguments)
    except ZeroDivisionError:
        # Some of numba's own functions raise this where numpy's give inf.
        raise OnlyPythonError("it divides by 0") from None
    return np.asarray(state[-1])


def _laid_out(models: ModelSet, design: Design) -> tuple[dict[str, Any], RecordTable, StageValues]:
    """Return the models' numbers, their table and their response stages."""
    if (key := (len(design.attributes), len(design.categories))) not in models.prepared:
        numbers, parameters = models.numbers(design), models.theory.parameters
        named = {f"{k}#" if isinstance(parameters[k], Choice) else k: v for k, v in numbers.items()}
        models.prepared[key] = numbers, table_of(named, len(models)), models.stages(design)
    return models.prepared[key]  # type: ignore[no-any-return]


def setups(models: ModelSet, plan: Plan) -> Iterator[tuple[Ints, ProgramSetup]]:
    """Divide models by the values that their plain methods read, which are usually none."""
    known, left = plan.prepared.setdefault(models.theory, []), np.arange(len(models))

    def fits(row: Any, setup: ProgramSetup) -> bool:
        return all(models.value(name, row) == value for name, value in setup.read.items())

    while len(left):
        setup = next((each for each in known if fits(left[0], each)), None)
        if setup is None:
            setup = _setup(models[left[:1]], plan)
            tables = setup.state, setup.workspace, setup.stimuli
            if sum(each.rows.nbytes for each in tables) <= LARGEST_SETUP_KEPT:
                known[:] = [setup, *known[:SETUPS_KEPT]]
        alike = models.have(setup.read)[left]
        rows, step = left[alike], WORKSPACE_BYTES // (setup.workspace.rows.nbytes + 1) + 1
        yield from ((rows[first : first + step], setup) for first in range(0, len(rows), step))
        left = left[~alike]


@cache
def _watched(theory: type[Model]) -> type:
    def noting(self: Any, name: str) -> Any:
        if name in theory.parameters:
            vars(self)["#read"].add(name)
        return object.__getattribute__(self, name)

    return type(theory.__name__, (theory,), {"__getattribute__": noting})


def _setup(one: ModelSet, plan: Plan) -> ProgramSetup:
    (model,), design, steps = one, plan.design, one.theory.compiled_steps(plan.design)
    assert steps is not None
    this, read = with_arrays(model, design, _watched(one.theory)), set[str]()
    vars(this)["#read"] = read
    state, room = steps.state(this, design), steps.workspace(this, design)
    # In Python each person has a workspace of their own, so here too where that costs little.
    size = sum(getattr(value, "nbytes", 8) for value in room.values())
    if not is_built_in(steps.workspace) and size <= LARGEST_OWN_WORKSPACE:
        state, room = room | state, {}
    # Only tested steps are trusted to leave the rows beyond a count unread.
    counted = steps.counted_by if is_built_in(steps) else {}
    state = {name: state[name] for name in sorted(state, key=counted.__contains__)}
    seen = [seen_of(steps, this, design, number) for number in range(len(design.stimuli))]
    table = _table("person", [state])
    words = table.starts
    fixed = min((words[name] for name in counted), default=table.rows.shape[1])
    segments = [(0, 8 * fixed, -1, 1)] + [
        (words[name], state[name][:1].nbytes, words[count], len(state[name]))
        for name, count in counted.items()
    ]
    workspace = _table("person", [room], shared=True)
    response = _table("response", [blank_response(one.theory, design)])
    named = map(one.theory.quantity_for, plan.quantities)
    wanted = (name if name in one.theory.quantities else "#none" for name in named)
    return ProgramSetup(
        steps,
        {name: one.value(name, 0) for name in read},
        table,
        workspace,
        _table("seen", seen),
        response,
        np.array(segments, np.int64),
        np.array([response.starts[name] for name in wanted], np.int64),
    )


def _table(owner: str, rows: Sequence[Mapping[str, Any]], *, shared: bool = False) -> RecordTable:
    columns = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        for value in values:
            if not isinstance(value, int | float | np.generic | np.ndarray):
                kind = type(value).__name__
                raise NotCompiledError(f"{owner}.{name} is a {kind}, not a number or a numpy array")
        if len(set(map(np.shape, values))) > 1:
            raise NotCompiledError(f"{owner}.{name} has a shape that differs between stimuli")
        columns[name] = np.array(values)
        if columns[name].dtype.kind not in "biuf":
            raise NotCompiledError(f"{owner}.{name} holds something other than numbers")
    return table_of(columns, len(rows), shared=shared)


def _entry(
    loop: Any,
    theory: type[Model],
    plan: Plan,
    models: RecordTable,
    setup: ProgramSetup,
    arguments: Any,
    remembers: bool,
) -> Any:
    """Return the loop as compiled for a theory, from memory or disk if it has been before."""
    steps = setup.steps
    unrolled = UNROLLED_OUTCOMES if len(plan.design.outcomes) == UNROLLED_OUTCOMES else 0
    fields = {
        "MODEL": models.fields,
        "PERSON": setup.state.fields + setup.workspace.fields,
        "SEEN": setup.stimuli.fields,
        "RESPONSE": tuple(
            field._replace(length=unrolled) if field.name == "strengths" else field
            for field in setup.response.fields
        ),
    }
    options = {k: each.options for k, each in theory.parameters.items() if isinstance(each, Choice)}
    skips = theory.deterministic or vars(steps).get("responding_leaves_no_trace", False)
    settings = {"KIND": KINDS[plan.design.response], "SKIPS_UNREAD": bool(skips)}
    settings |= {"ACTS": remembers or theory.acts_in(plan.design), "REMEMBERS": remembers}
    with _making, warnings.catch_warnings():
        warnings.simplefilter("ignore", numba.NumbaWarning)
        methods = (_built_in_methods if is_built_in(steps) else CompiledSteps)(steps, STEPS)
        digest = digest_of([methods.digest, fields, options, settings])
        if (name := f"{loop.__name__}_{digest}") not in _programs:
            kinds = {role: _type(role, own, options, methods) for role, own in fields.items()}
            scope = loop.__globals__ | settings | kinds
            function = FunctionType(loop.__code__, scope, f"{loop.__name__}_{steps.__name__}")
            function.__qualname__ = name
            _programs[name] = compiled(function)
            try:
                _programs[name].compile(tuple(map(numba.typeof, arguments)))
            except Exception as error:
                if is_built_in(steps):
                    raise
                _programs[name] = methods.explain(error)
    if isinstance(_programs[name], str):
        raise (InputError if LOSES in _programs[name] else NotCompiledError)(_programs[name])
    return _programs[name]


def _type(
    role: str,
    fields: tuple[Field, ...],
    options: dict[str, tuple[str, ...]],
    methods: CompiledSteps,
) -> Any:
    """Programs share the types that they can, and with them the helpers that are compiled."""
    members = [methods.digest, options] if role == "MODEL" else []
    if (name := f"{role.lower()}_{digest_of([fields, members])}") not in _programs:
        kind = _programs[name] = record_type(name, fields, frozen=role in ("MODEL", "SEEN"))
        if role == "MODEL":
            methods.attach(kind, options)
    return _programs[name]
