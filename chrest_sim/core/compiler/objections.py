"""What is not compiled in a user's code, and why, in their own terms."""

import linecache
import math
import operator
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.errors import TypingError
from numba.core.unsafe.eh import mark_try_block

from chrest_sim.core.compiler.records import RecordType

_NUMBERS = types.Boolean, types.Integer, types.Float, types.Complex
TRUTH, WHOLE, FRACTION = range(3)
ARITHMETIC = operator.add, operator.sub, operator.mul, operator.neg, operator.pow, operator.lshift

LOSES = "would drop a fraction. Start what holds it as 0.0, or write int(...)"
_TIES = 'ties would come in another order; use np.argsort(..., kind="mergesort")'
_BEFORE_OUT = {"clip": 3, "dot": 2, "outer": 2, "round": 2, "around": 2}
_REASONS = {
    r"Refused: (.*)": r"\1",
    r"global name 'super'": "super() is not compiled; write Parent.method(self, ...)",
    r"global name '(\w+)'": r"\1 is not a number, a tuple, an array or a plain function of yours",
    r"Unknown attribute '(\w+)'": r"\1 is not declared, or is not a plain method or one of numpy's",
    r"Cannot resolve setattr: .*\.(\w+) =": r"\1 is not declared",
    r"format spec in f-strings": "numbers cannot be formatted here; do that in explain",
    r"yield in a closure": "a generator is not compiled; write a loop",
    r"reflected list": "a list from outside is not compiled; make it a tuple or an array",
    r"Cannot unify .* for '([A-Za-z_]\w*)": r"\1 is given values of different kinds",
    r"axis=|'axis'": "few functions but sum are compiled with an axis; write a loop",
    r"function (matmul|dot)": "this product needs floats on both sides, and two dimensions at most",
}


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


def refuse_surprises(code: TypedCode) -> None:
    """Refuse what numba would do otherwise than Python, and no guard can mend."""
    for find in (_in_store, _in_value, _in_operation):
        for step in code.steps:
            if reason := find(code, step):
                raise TypingError(f"Refused: {reason}", step.loc)


def _in_store(code: TypedCode, step: Any) -> str | None:
    if not isinstance(step, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
        return None
    target = code.kinds[step.target.name]
    if isinstance(target, RecordType):
        if target.frozen:
            return f"{step.attr} cannot be changed"
        target = target.type_of(step.attr)
    return f"this {LOSES}" if 0 <= breadth(target) < code.breadth(step.value) else None


def _in_value(code: TypedCode, step: Any) -> str | None:
    if not isinstance(step, ir.Assign):
        return None
    kind = code.kinds[step.target.name]
    if getattr(kind, "dtype", kind) in (types.float32, types.complex64):
        return "numba rounds float32 in its own way; use float"
    if isinstance(kind, types.Set):
        return "a set would be gone through in another order; use an array"
    if isinstance(kind, types.NumpyFlatType):
        return "the indices of flat would not be checked; use ravel()"
    if isinstance(step.value, ir.Global) and step.value.value is mark_try_block:
        return "try would catch other errors than in Python; test with if"
    if isinstance(step.value, ir.Global) and step.value.value is isinstance:
        return "values have other types when compiled, so isinstance would differ"
    return None


def _in_operation(code: TypedCode, step: Any) -> str | None:
    if not isinstance(step, ir.Assign):
        return None
    function, arguments = code.operation(step.value)
    if arguments and all(each.name in code.truths for each in arguments):
        if function in (operator.add, operator.sub, operator.neg):
            return "comparisons are not always counted alike; wrap each in int(...)"
        if function is operator.invert and step.target.name not in code.numpys:
            return "~True is -2 in Python; write not"
    if function in ARITHMETIC and step.target.name in code.narrow and code.is_array(step.target):
        return "arrays of small or unsigned integers would overflow otherwise; use int"
    is_of_fractions = code.is_array(step.target) and code.breadth(step.target) == FRACTION
    if function in (operator.floordiv, np.floor_divide) and is_of_fractions:
        return "// would round an array otherwise; write np.floor(a / b)"
    if function in (operator.is_, operator.is_not) and all(map(code.is_number, arguments)):
        return "compare numbers with ==, and not with is"
    if function in (operator.pow, pow, np.power):
        are_whole = all(TRUTH <= code.breadth(each) <= WHOLE for each in arguments)
        if are_whole and getattr(code.kinds[arguments[1].name], "literal_value", -1) < 0:
            return "a whole number's power may be cut to 0; write it like 2.0 ** n"
    if getattr(step.value, "op", "") == "inplace_binop" and len(arguments) == 2:
        is_list = isinstance(code.kinds[arguments[0].name], types.List)
        if is_list and code.breadth(arguments[0]) < code.breadth(arguments[1]):
            return "+= would cut what it adds to a list of whole numbers; use extend"
    return _in_call(code, step.value, step.target)


def _in_call(code: TypedCode, call: Any, result: Any) -> str | None:
    if getattr(call, "op", "") != "call":
        return None
    function, arguments = code.operation(call)
    name, named = code.name_called(call), dict(call.kws)
    if "key" in named and function not in (min, max):
        return _TIES
    is_method = isinstance(code.kinds[call.func.name], types.BoundFunction)
    if "out" in named or len(arguments) + is_method > _BEFORE_OUT.get(name, math.inf):
        return "a result that is written by out may overwrite what is read; assign it"
    method = getattr(code.kinds[named["kind"].name], "literal_value", "") if "kind" in named else ""
    is_unstable = name == "argsort" and method not in ("mergesort", "stable")
    if is_unstable or name in ("partition", "argpartition"):
        return _TIES
    if name == "clip" and any(
        code.breadth(each) > code.breadth(result) for each in (*arguments, *named.values())
    ):
        return "clip would drop the fractions of its limits; clip 1.0 * the array"
    if name == "diag" and code.kinds[arguments[0].name].ndim == 2:
        return "diag would be a copy, and not a view; write a loop"
    if name == "fill_diagonal" and any(map(code.is_array, arguments[1:])):
        return "fill_diagonal may overwrite what it reads; write a loop"
    if function is round and len(arguments) + len(named) > 1:
        return "round would differ in the last place; use np.round"
    return None


def in_the_users_terms(error: Exception, own_files: Iterable[str]) -> str:
    text, files = re.sub(r"\x1b\[\d*m", "", str(error)), {Path(f).name: f for f in own_files}
    reasons = (m.expand(why) for said, why in _REASONS.items() if (m := re.search(said, text)))
    reason = next(reasons, "numba cannot do this with these kinds of value; try a plain loop")
    for path, line in re.findall(r'(?:File "|from )(.+?)(?:", line | \()(\d+)', text):
        if file := files.get(Path(path).name):
            linecache.checkcache(file)
            source = linecache.getline(file, int(line)).strip()
            quoted = f" ({source})" if source else ""
            return f"{Path(file).name}, line {line}{quoted}: {reason}"
    return reason
