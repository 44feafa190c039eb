"""Compiles a class's methods as they stand, with all the code and constants that they use."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import overload_attribute, overload_method, register_jitable

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.cache import INLINED
from chrest_sim.core.compiler.digest import code_digest, is_of_a_library, read_by
from chrest_sim.core.compiler.objections import in_the_users_terms
from chrest_sim.core.compiler.python_rules import ByPythonsRules
from chrest_sim.core.compiler.records import RecordType
from chrest_sim.core.own_code import PLAIN, names_in

_OWN = {"pipeline_class": ByPythonsRules}


class CompiledSteps:
    """Private copies of some methods, and of every function that they call.

    The copies keep the globals as they are now, which ``digest`` covers. Indices are checked,
    unless the class is a built-in one.
    """

    def __init__(self, kind: type, names: Iterable[str]) -> None:
        checked = not is_built_in(kind)
        self._kind, self._options = kind, INLINED | {"boundscheck": checked}
        self._copies: dict[FunctionType, Any] = {}
        self._originals: dict[str, tuple[str, Any]] = {}
        self._members: dict[str, tuple[Any, Any]] = {}
        for name in names:
            self._add_member(name)
        self.digest = code_digest(checked, *self._originals.items())
        # The linker would mistake two versions of a function that have the same name.
        for copy in self._copies.values():
            getattr(copy, "py_func", copy).__qualname__ = f"{copy.__name__}_{self.digest}"

    def _add_member(self, name: str) -> None:
        if name in self._originals:
            return
        member = inspect.getattr_static(self._kind, name, None)
        if isinstance(member, FunctionType):
            self._originals[name] = "method", member
            self._members[name] = overload_method, self._frozen(member, ())
        elif isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            self._originals[name] = "property", getter
            self._members[name] = overload_attribute, self._frozen(getter, ())
        elif member is not None and isinstance(member, (*PLAIN, tuple, np.ndarray)):
            self._originals[name] = "constant", member
            self._members[name] = overload_attribute, _giving(self._frozen(member, ()))

    def _frozen(self, value: Any, names: Iterable[str]) -> Any:
        """Return what compiled code uses in place of a value, of which it may read these names."""
        value = getattr(value, "py_func", value)
        if isinstance(value, np.ndarray):
            return value.copy()
        if is_of_a_library(value) or hasattr(value, "_fields"):
            return value
        if isinstance(value, FunctionType):
            return self._copies.get(value) or self._copy(value)
        if isinstance(value, ModuleType | type):
            used = [name for name in names if hasattr(value, name)]
            space = ModuleType(value.__name__)
            rest = [name for name in names if name not in used[:1] or isinstance(value, type)]
            vars(space).update({name: self._frozen(getattr(value, name), rest) for name in used})
            return space
        return value

    def _copy(self, function: FunctionType) -> Any:
        code, scope = function.__code__, {"__name__": __name__}
        cells, (used, names) = tuple(CellType() for _ in code.co_freevars), read_by(function)
        copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
        compile_it = register_jitable if is_built_in(function) else partial(numba.njit, **_OWN)
        self._copies[function] = compile_it(**self._options)(copy)
        for cell, given in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._frozen(given.cell_contents, names)
        scope.update({name: self._frozen(value, names) for name, value in used.items()})
        for name in names_in(code):
            self._add_member(name)
        return self._copies[function]

    def attach(self, kind: RecordType, choices: Mapping[str, tuple[str, ...]]) -> None:
        """Make them the methods of a type of record, but for the names of its fields and choices.

        A choice is held as a number, in the field ``name#``, and is read as its text.
        """
        for name, options in choices.items():
            overload_attribute(type(kind), name)(_option(f"{name}#", options))
        for name, (overload, function) in self._members.items():
            if name not in kind.fields and name not in choices:
                rules = self._options | (_OWN if hasattr(function, "py_func") else {})
                overload(type(kind), name, strict=False, jit_options=rules)(_typing(function))

    def explain(self, error: Exception) -> str:
        own = (each for each in self._copies if not is_built_in(each))
        return in_the_users_terms(error, [each.__code__.co_filename for each in own])


def _option(field: str, options: tuple[str, ...]) -> Any:
    return lambda this: lambda this: options[getattr(this, field)]


def _typing(compiled: Any) -> Any:
    function = getattr(compiled, "py_func", compiled)

    def typing(*arguments: Any, **named: Any) -> Any:
        return function

    typing.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return typing


def _giving(value: Any) -> Any:
    return lambda this: value
