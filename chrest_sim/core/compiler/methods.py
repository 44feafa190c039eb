"""Compiles a class's methods as they stand, with all the code and constants that they use."""

import inspect
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import overload_attribute, overload_method, register_jitable

from chrest_sim.core.catalogue import is_built_in
from chrest_sim.core.compiler.cache import INLINED
from chrest_sim.core.compiler.digest import (
    Members,
    code_digest,
    functions_used,
    is_of_a_library,
    read_by,
)
from chrest_sim.core.compiler.objections import in_the_users_terms
from chrest_sim.core.compiler.python_rules import ByPythonsRules
from chrest_sim.core.compiler.records import RecordType
from chrest_sim.core.own_code import PLAIN, names_in

_copies: dict[tuple[FunctionType, str], Any] = {}


class CompiledSteps:
    """Private copies of some methods, and of every member and function that they use.

    The copies keep the globals as they are now, which ``digest`` covers. Indices are checked,
    unless the class is a built-in one.
    """

    def __init__(self, kind: type, names: Iterable[str]) -> None:
        self._checked = not is_built_in(kind)
        self._members: dict[str, tuple[Any, Any]] = {}
        wanted = set(names)
        while found := {name: use for name in sorted(wanted) if (use := _member(kind, name))}:
            self._members |= found
            used = functions_used(*(member for _, member in found.values()))
            wanted = {name for each in used for name in names_in(each.__code__)} - {*self._members}
        self.digest = code_digest(self._checked, Members(self._members))
        self._frozen_members = {k: self._frozen(each) for k, (_, each) in self._members.items()}

    def attach(self, kind: RecordType, choices: Mapping[str, tuple[str, ...]]) -> None:
        """Make them the methods of a type of record, but for the names of its fields and choices.

        A choice is held as a number, in the field ``name#``, and is read as its text.
        """
        for name, options in choices.items():
            overload_attribute(type(kind), name)(_option(f"{name}#", options))
        for name, (overload, _) in self._members.items():
            if name not in kind.fields and name not in choices:
                frozen = self._frozen_members[name]
                function = frozen if callable(frozen) else _giving(frozen)
                rules = self._options(by_pythons_rules=hasattr(function, "py_func"))
                overload(type(kind), name, strict=False, jit_options=rules)(_typing(function))

    def explain(self, error: Exception) -> str:
        own = (each for each in functions_used(Members(self._members)) if not is_built_in(each))
        return in_the_users_terms(error, [each.__code__.co_filename for each in own])

    def _options(self, *, by_pythons_rules: bool) -> dict[str, Any]:
        options = INLINED | {"boundscheck": self._checked}
        return options | {"pipeline_class": ByPythonsRules} if by_pythons_rules else options

    def _frozen(self, value: Any) -> Any:
        """Return what compiled code uses in place of a value, which no later change will reach."""
        value = getattr(value, "py_func", value)
        if isinstance(value, np.ndarray):
            return value.copy()
        if isinstance(value, Members):
            module = ModuleType("members")
            vars(module).update({name: self._frozen(each) for name, each in value.items()})
            return module
        if isinstance(value, FunctionType) and not is_of_a_library(value):
            return self._copy(value)
        return value

    def _copy(self, function: FunctionType) -> Any:
        """Theories share the copy of a function, so that it is compiled once for them all."""
        code, digest = function.__code__, code_digest(self._checked, function)
        if (function, digest) not in _copies:
            scope, cells = {"__name__": __name__}, tuple(CellType() for _ in code.co_freevars)
            copy = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
            # The linker would mistake two versions of a function that have the same name.
            copy.__qualname__ = f"{copy.__name__}_{digest}"
            is_own = not is_built_in(function)
            compile_it = numba.njit if is_own else register_jitable
            _copies[function, digest] = compile_it(**self._options(by_pythons_rules=is_own))(copy)
            scope.update({name: self._frozen(each) for name, each in read_by(function).items()})
            for name, cell in zip(code.co_freevars, cells, strict=True):
                cell.cell_contents = scope.get(name)
        return _copies[function, digest]


def _member(kind: type, name: str) -> tuple[Any, Any] | None:
    """Return a member that compiled code can use, after numba's way of giving it to a type."""
    member = inspect.getattr_static(kind, name, None)
    if isinstance(member, FunctionType):
        return overload_method, member
    if isinstance(member, property | cached_property):
        return overload_attribute, member.fget if isinstance(member, property) else member.func
    if member is not None and isinstance(member, (*PLAIN, tuple, np.ndarray)):
        return overload_attribute, member
    return None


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
