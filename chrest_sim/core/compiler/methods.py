"""Compiles a class's methods as they stand, with all the code and constants that they use."""

import hashlib
import inspect
import sys
from collections.abc import Collection, Iterable
from functools import cached_property, partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import overload_attribute, overload_method, register_jitable

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.cache import INLINED
from chrest_sim.core.compiler.objections import in_the_users_terms
from chrest_sim.core.compiler.python_rules import ByPythonsRules
from chrest_sim.core.compiler.records import RecordType
from chrest_sim.core.model.own_code import PLAIN, nested

_OWN = {"pipeline_class": ByPythonsRules}
_KNOWN_TO_NUMBA = {"numpy", "numba", "scipy", *sys.stdlib_module_names}


class Methods:
    """Private copies of some methods, and of every function that they call.

    numba freezes the globals that a function reads. ``digest`` covers all of those, so nothing that
    was compiled is ever stale. Indices are checked, unless the class is a built-in one.
    """

    def __init__(self, kind: type, names: Iterable[str]) -> None:
        checked = not is_built_in(kind)
        self._kind, self._words = kind, list[object]([checked])
        self._options = INLINED | {"boundscheck": checked}
        self._copies: dict[FunctionType, Any] = {}
        self._members: dict[str, tuple[Any, Any]] = {}
        for name in names:
            self._add_member(name)
        self.digest = digest_of(self._words)
        # The linker would mistake two versions of a function that have the same name.
        for copy in self._copies.values():
            getattr(copy, "py_func", copy).__qualname__ = f"{copy.__name__}_{self.digest}"

    def _add_member(self, name: str) -> None:
        member = inspect.getattr_static(self._kind, name, None)
        if name in self._members or member is None:
            return
        self._members[name] = None, None
        self._words.append(name)
        if isinstance(member, FunctionType):
            self._members[name] = overload_method, self._frozen(member, ())
        elif isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            self._members[name] = overload_attribute, self._frozen(getter, ())
        elif isinstance(member, (*PLAIN, tuple, np.ndarray)):
            self._members[name] = overload_attribute, _giving(self._frozen(member, ()))

    def _frozen(self, value: Any, names: Iterable[str]) -> Any:
        """Return what compiled code uses in place of a value, of which it may read these names."""
        value = getattr(value, "py_func", value)
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if isinstance(value, PLAIN):
            self._words.append(value)
        elif isinstance(value, np.ndarray):
            self._words += [value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()]
            return value.copy()
        elif isinstance(value, tuple):
            self._words += [getattr(value, "_fields", ()), len(value)]
            for each in value:
                self._frozen(each, ())
        elif isinstance(value, np.ufunc) or (
            str(home).partition(".")[0] in _KNOWN_TO_NUMBA and not hasattr(value, "_dispatcher")
        ):
            self._words += [home, getattr(value, "__name__", id(value))]
        elif isinstance(value, FunctionType):
            return self._copy(value)
        elif isinstance(value, ModuleType | type) and not hasattr(value, "_fields"):
            used = [name for name in names if hasattr(value, name)]
            self._words.append(used)
            space = ModuleType(value.__name__)
            rest = [name for name in names if name not in used[:1] or isinstance(value, type)]
            vars(space).update({name: self._frozen(getattr(value, name), rest) for name in used})
            return space
        else:
            self._words.append(id(value))
        return value

    def _copy(self, function: FunctionType) -> Any:
        if function in self._copies:
            self._words.append(list(self._copies).index(function))
            return self._copies[function]
        code, scope = function.__code__, {"__name__": __name__}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
        is_own = not is_built_in(function)
        compile_it = partial(numba.njit, **_OWN) if is_own else register_jitable
        self._copies[function] = compile_it(**self._options)(copy)
        codes = list(nested(code))
        names = list(dict.fromkeys(name for each in codes for name in each.co_names))
        for each in codes:
            constants = [c for c in each.co_consts if not isinstance(c, CodeType)]
            self._words += [each.co_code, each.co_names, each.co_varnames, constants]
        self._frozen((is_own, function.__defaults__), ())
        for cell, given in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._frozen(given.cell_contents, names)
        for name in names:
            if name in function.__globals__:
                scope[name] = self._frozen(function.__globals__[name], names)
            self._add_member(name)
        return self._copies[function]

    def attach(self, kind: RecordType, taken: Collection[str]) -> None:
        """Make them the methods of a type of record, but for any names that are taken."""
        for name, (overload, function) in self._members.items():
            if overload and name not in kind.fields and name not in taken:
                options = self._options | (_OWN if hasattr(function, "py_func") else {})
                overload(type(kind), name, strict=False, jit_options=options)(_typing(function))

    def explain(self, error: Exception) -> str:
        own = (each for each in self._copies if not is_built_in(each))
        return in_the_users_terms(error, [each.__code__.co_filename for each in own])


def digest_of(words: list[Any]) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def _typing(compiled: Any) -> Any:
    function = getattr(compiled, "py_func", compiled)

    def typing(*arguments: Any, **named: Any) -> Any:
        return function

    typing.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return typing


def _giving(value: Any) -> Any:
    return lambda this: value
