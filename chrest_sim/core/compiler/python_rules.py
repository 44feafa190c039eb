"""Compiles a user's code by Python's rules, by changing numba's passes."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.analysis import compute_use_defs
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, remove_dead_extensions
from numba.core.typed_passes import NopythonRewrites, NopythonTypeInference
from numba.core.untyped_passes import LiteralUnroll
from numba.np.unsafe.ndarray import empty_inferred

from chrest_sim.core.compiler import guards
from chrest_sim.core.compiler.cache import Sparing
from chrest_sim.core.compiler.objections import (
    ARITHMETIC,
    FRACTION,
    TRUTH,
    WHOLE,
    TypedCode,
    refuse_surprises,
)

_DIVISIONS = operator.truediv, operator.floordiv, operator.mod, divmod
_POWERS = operator.pow, pow
_ROUNDINGS = int, round, math.floor, math.ceil, math.trunc, types.int64
_OF_WHOLE_NUMBERS: dict[Any, Any] = {
    operator.add: guards.sum_fits,
    operator.sub: guards.sum_fits,
    operator.mul: guards.product_fits,
    operator.pow: guards.whole_power_fits,
    pow: guards.whole_power_fits,
    operator.lshift: guards.shift_fits,
    operator.rshift: guards.shift_fits,
}


def _keep_writes(step: Any, lives: set[str], lives_and_aliases: set[str], *_: Any) -> Any:
    """Keep a step that may write into an array.

    In a function with a comprehension, numba drops writes to arrays that it thinks are never read.
    It overlooks some views, such as ``row`` in ``for row in w``.
    """
    operation = getattr(step.value, "op", "")
    if isinstance(step, ir.SetItem):
        lives_and_aliases.add(step.target.name)
    elif operation == "inplace_binop" or (operation == "call" and len(step.value.args) > 1):
        lives.add(step.target.name)
    return step


class ByPythonsRules(Sparing):
    def compile_extra(self, function: Any) -> Any:
        before = dict(remove_dead_extensions)
        remove_dead_extensions.update({ir.SetItem: _keep_writes, ir.Assign: _keep_writes})
        try:
            return super().compile_extra(function)
        finally:
            remove_dead_extensions.clear()
            remove_dead_extensions.update(before)

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_GuardVariables, LiteralUnroll)
        passes.add_pass_after(_GuardOperations, NopythonTypeInference)
        # This would fuse an expression of arrays, which changes its order and its kinds of number.
        passes.passes = [each for each in passes.passes if each[0] is not NopythonRewrites]
        passes.finalize()
        return [passes]


def _call(function: Any, arguments: list[Any], scope: Any, place: Any) -> tuple[Any, Any]:
    """Return the two steps that load a function and call it."""
    called, result = (scope.redefine(name, place) for name in ("$guard", "$guarded"))
    load = ir.Assign(ir.Global(function.__name__, function, place), called, place)
    return load, ir.Assign(ir.Expr.call(called, arguments, (), place), result, place)


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardVariables(FunctionPass):  # type: ignore[misc]
    """numba reads a variable without a value as 0, so each that could be one gets a flag."""

    _name = "guard_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        first = blocks[min(blocks)]
        unsure = sorted(filter(str.isidentifier, _read_before_written(blocks)))
        flags = {name: first.scope.redefine(f"{name}_is_set", first.loc) for name in unsure}

        def flagged(name: str, is_set: bool, place: Any) -> Any:
            return ir.Assign(ir.Const(is_set, place, use_literal_type=False), flags[name], place)

        for block in blocks.values():
            body = [flagged(name, False, block.loc) for name in flags if block is first]
            for step in block.body:
                written = step.target if isinstance(step, ir.Assign) else None
                for name in (each.name for each in _read_by(step) if each.name in flags):
                    body += _call(guards.was_given_a_value, [flags[name]], block.scope, step.loc)
                body.append(step)
                if written is not None and written.name in flags:
                    body.append(flagged(written.name, True, step.loc))
            block.body = body
        state.func_ir._definitions = build_definitions(blocks)
        return True


def _read_before_written(blocks: Any) -> set[str]:
    """Return the variables that some path from the start reads before it gives them a value."""
    found = compute_use_defs(blocks)
    needed, changed = {label: set(names) for label, names in found.usemap.items()}, True
    while changed:
        changed = False
        for label, block in blocks.items():
            for following in block.terminator.get_targets():
                further = needed[following] - found.defmap[label] - needed[label]
                needed[label] |= further
                changed = changed or bool(further)
    return needed[min(blocks)]


def _read_by(step: Any) -> list[Any]:
    if not isinstance(step, ir.Assign):
        return list(step.list_vars())
    if isinstance(step.value, ir.Expr):
        return list(step.value.list_vars())
    return [step.value] if isinstance(step.value, ir.Var) else []


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardOperations(FunctionPass):  # type: ignore[misc]
    _name = "guard_operations"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = TypedCode(state)
        refuse_surprises(code)
        for block in state.func_ir.blocks.values():
            guard = _Guarding(state, code, block.scope)
            block.body = [each for step in block.body for each in guard.around(step)]
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class _Guarding:
    def __init__(self, state: Any, code: TypedCode, scope: Any) -> None:
        self._state, self._code, self._scope = state, code, scope

    def around(self, step: Any) -> Iterator[Any]:
        """Yield a step, with whatever must be done before and after it."""
        value: Any = step.value if isinstance(step, ir.Assign) else None
        function, arguments = self._code.operation(value)
        yield from self._of_index(step)
        if arguments and all(map(self._code.is_number, arguments)):
            yield from self._of_numbers(step, function, arguments)
            return
        if arguments:
            yield from self._of_overlap(value, function, arguments)
        if self._code.calls(value, empty_inferred):
            yield from self._typed_call(guards.is_a_shape, arguments, step.loc)
        yield step

    def _typed_call(self, function: Any, arguments: list[Any], place: Any) -> tuple[Any, Any]:
        load, call = _call(function, arguments, self._scope, place)
        kinds, context = self._code.kinds, self._state.typingctx
        kinds[load.target.name] = called = context.resolve_value_type(function)
        signature = called.get_call_type(context, tuple(kinds[a.name] for a in arguments), {})
        self._state.calltypes[call.value] = signature
        kinds[call.target.name] = signature.return_type
        return load, call

    def _constant(self, value: float, place: Any) -> Any:
        target = self._scope.redefine("$limit", place)
        self._code.kinds[target.name] = types.float64
        return ir.Assign(ir.Const(value, place), target, place)

    def _of_index(self, step: Any) -> Iterator[Any]:
        if isinstance(step, ir.SetItem):
            array, index = step.target, step.index
        elif isinstance(step, ir.Assign) and getattr(step.value, "op", "") == "getitem":
            array, index = step.value.value, step.value.index
        else:
            return
        code = self._code
        if not (code.is_array(array) and code.is_array(index)):
            return
        if code.breadth(index) == TRUTH:
            yield from self._typed_call(guards.mask_fits, [array, index], step.loc)
        if isinstance(step, ir.SetItem):
            yield from self._typed_call(guards.index_is_apart, [array, index], step.loc)

    def _of_numbers(self, step: Any, function: Any, arguments: list[Any]) -> Iterator[Any]:
        code, result, place = self._code, step.target, step.loc
        may_be_pythons = not any(each.name in code.numpys for each in arguments)
        is_fraction = code.is_number(result) and code.breadth(result) == FRACTION
        if function in _DIVISIONS and may_be_pythons:
            yield from self._typed_call(guards.divisor_is_not_zero, arguments[1:], place)
        elif function in _ROUNDINGS and code.breadth(arguments[0]) == FRACTION:
            yield from self._typed_call(guards.fits_a_whole_number, arguments[:1], place)
        elif function in _OF_WHOLE_NUMBERS and all(code.breadth(a) <= WHOLE for a in arguments):
            yield from self._typed_call(_OF_WHOLE_NUMBERS[function], arguments, place)
        yield step
        if function in ARITHMETIC and result.name in code.narrow:
            limits = [self._constant(limit, place) for limit in code.narrow_range]
            yield from limits
            ends = [each.target for each in limits]
            yield from self._typed_call(guards.stays_within, [result, *ends], place)
        elif function in _POWERS and is_fraction and may_be_pythons:
            yield from self._typed_call(guards.power_is_finite, [result, *arguments], place)
        elif getattr(function, "__module__", "") == "math" and is_fraction:
            yield from self._typed_call(guards.as_math_would, [result, *arguments], place)

    def _of_overlap(self, value: Any, function: Any, arguments: list[Any]) -> Iterator[Any]:
        """Have ``w -= w[0]`` and ``np.subtract(w, w[0], w)`` read the row as it was before."""
        code = self._code
        if value.op == "inplace_binop":
            target, read = arguments[0], [1]
        elif isinstance(function, np.ufunc) and len(arguments) == function.nin + 1:
            target, read = arguments[-1], list(range(function.nin))
        else:
            return
        if not code.is_array(target):
            return
        for position in (each for each in read if code.is_array(arguments[each])):
            load, call = self._typed_call(
                guards.apart_from, [target, arguments[position]], value.loc
            )
            yield from (load, call)
            arguments[position] = call.target
        if value.op == "call":
            value.args, called = arguments, code.kinds[value.func.name]
        else:
            value.rhs, called = arguments[1], value.fn
        kinds = tuple(code.kinds[each.name] for each in arguments)
        signature = self._state.typingctx.resolve_function_type(called, kinds, {})
        del self._state.calltypes[value]
        self._state.calltypes[value] = signature
