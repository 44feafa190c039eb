"""A digest of all that compiled code can take in, so that none on disk is ever stale.

numba freezes every global, closure and default that a function reads, and links in every function
that it calls. The digest follows the same names, and may follow more.
"""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import numpy as np
from numba import types

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.own_code import PLAIN, nested, scope_of

_KNOWN_TO_NUMBA = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_THIS_PROCESS = uuid4()
_WHOLE = ""
# No name leads to a compiler pass or an overload. They are all in this folder.
_COMPILER = hashlib.sha256(
    b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
).digest()


class Members(dict[str, Any]):
    """Stands for a module or a class, of which code reads only these members."""


def digest_of(words: list[Any]) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def code_digest(*values: Any) -> str:
    """Return a digest of functions, constants and numba's types, and of all that they use."""
    return digest_of([_COMPILER, np.__version__, *_words(values, {})])


def functions_used(*values: Any) -> list[FunctionType]:
    seen: dict[object, int] = {}
    list(_words(values, seen))
    return [each for each in seen if isinstance(each, FunctionType)]


def is_of_a_library(value: Any) -> bool:
    """Whether numba knows a module, or one of its members, by its name alone."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _KNOWN_TO_NUMBA
    home = str(getattr(value, "__module__", "")).partition(".")[0]
    is_known = home in _KNOWN_TO_NUMBA and not hasattr(value, "_dispatcher")
    return is_known or isinstance(value, np.ufunc)


def read_by(function: FunctionType) -> Members:
    """Return what a function reads of its globals and its closure."""
    scope, read = scope_of(function), _names_read(function.__code__)
    return Members({name: _narrowed(scope[name], read[name]) for name in read if name in scope})


def _narrowed(value: Any, read: dict[str, Any]) -> Any:
    if is_of_a_library(value) or not isinstance(value, ModuleType | type):
        return value
    if _WHOLE in read:
        if isinstance(value, type) and issubclass(value, tuple | Enum | BaseException):
            return value
        # It is handed on, so any code may read any of its constants and functions.
        usable = (*PLAIN, tuple, np.ndarray, FunctionType)
        members = inspect.getmembers(value, lambda member: isinstance(member, usable))
        read = {name: {} for name, _ in members if not name.startswith("__")} | read
    return Members({k: _narrowed(getattr(value, k), read[k]) for k in read if hasattr(value, k)})


@lru_cache(maxsize=1_000)
def _names_read(code: CodeType) -> dict[str, Any]:
    """Return the dotted names in code as a tree. ``_WHOLE`` marks a value that is itself used."""
    tree: dict[str, Any] = {}
    branch: dict[str, Any] = {}
    for step in (step for each in nested(code) for step in dis.get_instructions(each)):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            branch = branch.setdefault(step.argval, {})
        elif step.opname != "EXTENDED_ARG":
            branch[_WHOLE] = {}
            is_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            is_enclosed = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
            branch = tree.setdefault(step.argval, {}) if is_global or is_enclosed else {}
    return tree


def _words(value: Any, seen: dict[object, int]) -> Iterator[object]:
    if isinstance(value, Enum):
        yield from _words((type(value), value.value), seen)
    elif isinstance(value, (*PLAIN, np.dtype, range, slice, type(...))):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield [word for each in (type(value), *value) for word in _words(each, seen)]
    elif isinstance(value, Members):
        yield from _words(tuple(value.items()), seen)
    elif isinstance(value, types.Type):
        parts = tuple(value) if isinstance(value, types.BaseTuple) else ()
        yield from _words((value.name, getattr(value, "instance_class", None), parts), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
        # Under a profiler, numba clears this flag.
        flags = value.co_flags | inspect.CO_OPTIMIZED
        yield value.co_freevars, value.co_argcount, value.co_kwonlyargcount, flags
        yield from _words(value.co_consts, seen)
    elif is_of_a_library(value) and hasattr(value, "__name__"):
        yield getattr(value, "__module__", ""), value.__name__
    elif hasattr(value, "py_func") or hasattr(value, "_defn"):  # A dispatcher or an intrinsic.
        yield getattr(value, "targetoptions", None)
        yield from _words(getattr(value, "py_func", None) or value._defn, seen)
    elif not isinstance(value, FunctionType | ModuleType | type):
        yield _THIS_PROCESS, id(value)
    elif value in seen:
        yield "again", seen[value]
    else:
        seen[value] = len(seen)
        yield from _words(_parts(value), seen)


def _parts(value: Any) -> tuple[Any, ...]:
    """Return what a definition is made of. Any code may read a module or class that is handed on.

    Machine code names the modules of our functions and of all classes, so a move compiles again.
    """
    if isinstance(value, FunctionType):
        home = value.__module__ if is_built_in(value) else ""
        defaults = value.__defaults__, Members(value.__kwdefaults__ or {})
        return home, value.__code__, defaults, read_by(value)
    members = {name: each for name, each in vars(value).items() if not name.startswith("__")}
    if isinstance(value, ModuleType):
        return (Members(members),)
    if issubclass(value, Enum):
        members = {name: each.value for name, each in value.__members__.items()}
    elif hasattr(value, "_fields"):
        members = {k: each for k, each in members.items() if callable(each) and k[0] != "_"}
        members |= {"_fields": value._fields, **value._field_defaults}
    elif is_built_in(value):
        members = {}
    return value.__module__, value.__qualname__, Members(members)
