"""A function as numba has typed it, and what its values would be in plain Python."""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

from numba import types
from numba.core import ir

_NUMBERS = types.Boolean, types.Integer, types.Float, types.Complex
TRUTH, WHOLE, FRACTION = range(3)
ARITHMETIC = operator.add, operator.sub, operator.mul, operator.neg, operator.pow, operator.lshift


def breadth(kind: Any) -> int:
    """Return the place of a number's kind, or of an array's, among those above; or else -1."""
    kind = getattr(kind, "dtype", getattr(kind, "type", kind))
    return next((n for n, each in enumerate(_NUMBERS) if isinstance(kind, each)), -1)


class TypedCode:
    """Each variable is assigned once, and ``kinds`` holds its type by its name."""

    def __init__(self, state: Any) -> None:
        self.kinds = state.typemap
        self.steps = [step for block in state.func_ir.blocks.values() for step in block.body]
        self._values = {s.target.name: s.value for s in self.steps if isinstance(s, ir.Assign)}

    def is_array(self, variable: Any) -> bool:
        return isinstance(self.kinds[variable.name], types.Array)

    def is_number(self, variable: Any) -> bool:
        return isinstance(self.kinds[variable.name], _NUMBERS)

    def breadth(self, variable: Any) -> int:
        return breadth(self.kinds[variable.name])

    def operation(self, value: Any) -> tuple[Any, list[Any]]:
        """Return the function or operator that gives a value, and its arguments by position."""
        kind = value.op if isinstance(value, ir.Expr) else None
        if kind == "unary":
            return value.fn, [value.value]
        if kind in ("binop", "inplace_binop"):
            function = value.immutable_fn if kind == "inplace_binop" else value.fn
            return function, [value.lhs, value.rhs]
        if kind == "call":
            called = self.kinds[value.func.name]
            is_cast = isinstance(called, types.NumberClass)
            key = called.instance_type if is_cast else getattr(called, "typing_key", None)
            return key, list(value.args)
        return None, []

    def calls(self, value: Any, function: Any) -> bool:
        is_call = isinstance(value, ir.Expr) and value.op == "call"
        return is_call and getattr(self._values.get(value.func.name), "value", None) is function

    def name_called(self, value: Any) -> str:
        """Return the name of the library's function, or of the array's method, that is called."""
        if not (isinstance(value, ir.Expr) and value.op == "call"):
            return ""
        called = self.kinds[value.func.name]
        if isinstance(called, types.BoundFunction):
            is_arrays = isinstance(called.this, types.Array)
            return getattr(self._values[value.func.name], "attr", "") if is_arrays else ""
        return getattr(self.operation(value)[0], "__name__", "")

    @cached_property
    def numpys(self) -> set[str]:
        """The variables that surely hold a number of numpy's, whose rules numba follows."""

        def is_numpys(name: str, value: Any, known: set[str]) -> bool:
            if sources := _sources(value):
                return all(each.name in known for each in sources)
            if not isinstance(value, ir.Expr):
                return False
            if value.op in ("getitem", "static_getitem"):
                return self.is_array(value.value)
            function, arguments = self.operation(value)
            if value.op != "call" or function is abs:
                return any(each.name in known for each in arguments)
            if breadth(self.kinds[name]) != FRACTION:
                return False
            if isinstance(self.kinds[value.func.name], types.BoundFunction):
                return self.name_called(value) not in ("", "item")
            return getattr(function, "__module__", type(function).__module__) == "numpy"

        return self._settled(is_numpys, set(self._values))

    @cached_property
    def truths(self) -> set[str]:
        """The variables that may hold True or False, though numba may take them for 1 and 0."""

        def is_truth(name: str, value: Any, known: set[str]) -> bool:
            function, arguments = self.operation(value)
            if function in (operator.mul, abs):
                return all(each.name in known for each in arguments)
            sources = arguments if function in (min, max) else _sources(value)
            is_typed_so = isinstance(self.kinds.get(name), types.Boolean)
            return is_typed_so or any(each.name in known for each in sources)

        return self._settled(is_truth, set())

    @cached_property
    def narrow(self) -> set[str]:
        """The variables that may hold small or unsigned integers, which numba widens in sums."""

        def is_narrow(name: str, value: Any, known: set[str]) -> bool:
            function, arguments = self.operation(value)
            is_carried = function in (min, max, abs) or getattr(value, "op", "") != "call"
            sources = [*_sources(value), *(arguments if is_carried else ())]
            if breadth(self.kinds[name]) == WHOLE and any(each.name in known for each in sources):
                return True
            return _narrow_kind(self.kinds[name]) is not None

        return self._settled(is_narrow, set())

    @cached_property
    def narrow_range(self) -> tuple[float, float]:
        """The values that all of those can hold."""
        kinds = list(filter(None, map(_narrow_kind, self.kinds.values())))
        return float(max(each.minval for each in kinds)), float(min(each.maxval for each in kinds))

    def _settled(self, holds: Callable[[str, Any, set[str]], bool], known: set[str]) -> set[str]:
        """A loop makes a variable depend on itself, so go round until nothing changes."""
        while True:
            found = {name for name, value in self._values.items() if holds(name, value, known)}
            if found == known:
                return found
            known = found


def _narrow_kind(kind: Any) -> Any:
    number = kind.dtype if isinstance(kind, types.Array) else kind
    is_narrow = isinstance(number, types.Integer) and (number.bitwidth, number.signed) != (64, True)
    return number if is_narrow else None


def _sources(value: Any) -> list[Any]:
    """Return the variables of which a value is just one or another."""
    if isinstance(value, ir.Expr) and value.op == "phi":
        return [each for each in value.incoming_values if isinstance(each, ir.Var)]
    return [value] if isinstance(value, ir.Var) else []
