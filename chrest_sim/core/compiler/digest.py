"""A digest of all that compiled code can take in, so that none on disk is ever stale.

numba freezes every global, closure and default that a function reads, and links in every function
that it calls. The digest follows the same names, and may follow more.
"""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import numpy as np
from numba import types

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.own_code import PLAIN, names_in, nested

_KNOWN_TO_NUMBA = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_THIS_PROCESS = uuid4()
# No name leads to a compiler pass or an overload. They are all in this folder.
_COMPILER = hashlib.sha256(
    b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
).digest()


def digest_of(words: list[Any]) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def code_digest(*values: Any) -> str:
    """Return a digest of functions, constants and numba's types, and of all that they use."""
    return digest_of([_COMPILER, np.__version__, *_words(values, (), {})])


def is_of_a_library(value: Any) -> bool:
    """Whether numba knows a module, or one of its members, by its name alone."""
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_known = str(home).partition(".")[0] in _KNOWN_TO_NUMBA and not hasattr(value, "_dispatcher")
    return is_known or isinstance(value, np.ufunc)


def read_by(function: FunctionType) -> tuple[dict[str, Any], list[str]]:
    """Return the globals that a function reads, and the attributes that it may read of them."""
    scope, (names, attributes) = function.__globals__, _names_read(function.__code__)
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    if any(isinstance(each, ModuleType | type) for each in defaults):
        attributes = names_in(function.__code__)
    return {name: scope[name] for name in names if name in scope}, attributes


@lru_cache(maxsize=1_000)
def _names_read(code: CodeType) -> tuple[list[str], list[str]]:
    """Return the globals that code reads, and the attributes of anything but its arguments."""
    steps = [step for each in nested(code) for step in dis.get_instructions(each)]
    arguments = set(code.co_varnames[: code.co_argcount])
    arguments -= {step.argval for step in steps if step.opname == "STORE_FAST"}
    attributes = [
        step.argval
        for owner, step in pairwise(steps)
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        and not (owner.opname.startswith("LOAD_FAST") and owner.argval in arguments)
    ]
    return [s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")], attributes


def _words(value: Any, names: Sequence[str], seen: dict[object, int]) -> Iterator[object]:
    """Describe a value, of which compiled code may read the attributes with these names."""
    if isinstance(value, Enum):
        yield from _words((type(value), value.value), names, seen)
    elif isinstance(value, (*PLAIN, np.dtype, range, slice, type(...))):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield [word for each in (type(value), *value) for word in _words(each, names, seen)]
    elif isinstance(value, types.Type):
        parts = tuple(value) if isinstance(value, types.BaseTuple) else ()
        yield from _words((value.name, getattr(value, "instance_class", None), parts), (), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
        # Under a profiler, numba clears this flag.
        flags = value.co_flags | inspect.CO_OPTIMIZED
        yield value.co_freevars, value.co_argcount, value.co_kwonlyargcount, flags
        yield from _words(value.co_consts, (), seen)
    elif is_of_a_library(value) and hasattr(value, "__name__"):
        yield getattr(value, "__module__", ""), value.__name__
    elif hasattr(value, "py_func") or hasattr(value, "_defn"):  # A dispatcher or an intrinsic.
        yield getattr(value, "targetoptions", None)
        yield from _words(getattr(value, "py_func", None) or value._defn, (), seen)
    elif isinstance(value, FunctionType | ModuleType | type):
        key = value if isinstance(value, FunctionType) else (value, tuple(names))
        if key in seen:
            yield "again", seen[key]
        else:
            seen[key] = len(seen)
            yield from _words(*_parts(value, names), seen)
    else:
        yield _THIS_PROCESS, id(value)


def _parts(
    value: FunctionType | ModuleType | type, names: Sequence[str]
) -> tuple[tuple[Any, ...], Sequence[str]]:
    """Return what a definition is made of, and the names that may be read of those parts.

    Machine code names the modules of our functions and of all classes, so a move compiles again.
    """
    if isinstance(value, FunctionType):
        scope, attributes = read_by(value)
        return (
            value.__module__ if is_built_in(value) else "",
            value.__code__,
            value.__defaults__,
            tuple((value.__kwdefaults__ or {}).items()),
            tuple(cell.cell_contents for cell in value.__closure__ or ()),
            tuple(scope.items()),
        ), attributes
    home = (value.__module__, value.__qualname__) if isinstance(value, type) else ()
    if hasattr(value, "_fields"):
        # A named tuple is handed on, so any function may call its methods.
        methods = (k for k, v in vars(value).items() if callable(v) and not k.startswith("_"))
        defaults = tuple(getattr(value, "_field_defaults", {}).items())
        home, names = (*home, value._fields, defaults), list(methods)  # type: ignore[assignment]
    return (home, *((name, getattr(value, name)) for name in names if hasattr(value, name))), names
