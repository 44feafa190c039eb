"""Follows a user's class to all the code of their own that it uses, wherever that was typed."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from chrest_sim.core.errors import InputError

PLAIN = bool, int, float, complex, str, bytes, type(None), np.generic
_DESCRIPTIONS = "references", "parameters", "published_name"
_OF_CHANCE = "numpy.random.", "random.", "_random.", "secrets."
_LOADS, _LOOKUPS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST"), ("LOAD_ATTR", "LOAD_METHOD")


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from nested(each)


def names_in(code: CodeType) -> list[str]:
    """Return the globals and attributes that some code reads."""
    return list(dict.fromkeys(name for each in nested(code) for name in each.co_names))


def scope_of(function: FunctionType) -> dict[str, Any]:
    """Return a function's globals and its closure."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return function.__globals__ | {name: cell.cell_contents for name, cell in cells}


def fingerprint(kind: type) -> str:
    """Return a digest that changes with what a class does, but not with comments or layout.

    It is of the code that runs, not of a file, so it holds in a notebook and in a script that
    has changed elsewhere. It differs between versions of Python.
    """
    return hashlib.sha256("\n".join(_Trail(kind).words).encode()).hexdigest()[:16]


def reads(kind: type, name: str) -> bool:
    """Whether any of a class's own code reads a global or an attribute of this name."""
    return any(name in names_in(function.__code__) for function in _Trail(kind).functions)


def own_modules(kinds: frozenset[type]) -> set[str]:
    return {name for kind in kinds for name in _Trail(kind).modules}


@lru_cache(maxsize=64)
def refuse_other_chance(theory: type) -> None:
    """Refuse a theory whose code uses random numbers that the seed does not decide."""
    for function in _Trail(theory).functions:
        for line, value in _libraries_used(function, theory):
            if _is_of_chance(value):
                raise InputError(
                    f"{Path(function.__code__.co_filename).name}, line {line}: these random "
                    "numbers would not follow the seed. Take all chance from now.uniform(index) "
                    "and now.normal(index), or in a participant of your own from its draws."
                )


def _libraries_used(function: FunctionType, theory: type) -> Iterator[tuple[int | None, Any]]:
    """Yield, with its line, each outside value that a function names, such as ``np.random``."""
    code, scope = function.__code__, scope_of(function)
    yield from ((code.co_firstlineno, default) for default in function.__defaults__ or ())
    value, imported, local = None, None, dict[str, Any]()
    for step in (step for each in nested(code) for step in dis.get_instructions(each)):
        if step.opname in _LOADS:
            value = (local if step.opname == "LOAD_FAST" else scope).get(step.argval)
        elif step.opname == "STORE_FAST":
            local[step.argval], value = value, None
        elif step.opname in _LOOKUPS and step.argval == "rvs":
            value = np.random  # scipy's distributions draw from it.
        elif step.opname == "IMPORT_NAME":
            value = imported = sys.modules.get(step.argval)
        elif step.opname == "IMPORT_FROM":
            value = getattr(imported, step.argval, None)
        elif step.opname in _LOOKUPS and isinstance(value, ModuleType):
            value = getattr(value, step.argval, None)
        elif step.opname in _LOOKUPS:
            value = inspect.getattr_static(theory if value is None else value, step.argval, None)
        else:
            value = None
        yield step.positions.lineno if step.positions else None, value


def _is_of_chance(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return f"{value.__name__}.".startswith(_OF_CHANCE)
    owners = value, type(value), type(getattr(value, "__self__", None))
    return any(f"{getattr(each, '__module__', '')}.".startswith(_OF_CHANCE) for each in owners)


class _Trail:
    def __init__(self, kind: type) -> None:
        self._package = kind.__module__.partition(".")[0]
        self._seen: set[int] = set()
        self.modules: set[str] = set()
        self.functions: list[FunctionType] = []
        self.words = list(self._of(kind))

    def _is_own(self, module: str | None) -> bool:
        """Installed libraries are not, unless the class itself comes from one."""
        package = (module or "").partition(".")[0]
        if package == "chrest_sim" or package in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(package), "__file__", None)
        return package == self._package or not (
            file and {"site-packages", "dist-packages"} & set(Path(file).parts)
        )

    def _of(self, value: Any, *, constant: bool = False) -> Iterator[str]:
        """Lists and the like may be state, so they count only where they are named as constants."""
        if isinstance(value, PLAIN):
            yield repr(value)
        elif constant and isinstance(value, np.ndarray):
            yield hashlib.sha256(repr(value.tolist()).encode()).hexdigest()
        elif isinstance(value, tuple) or (constant and isinstance(value, list)):
            for each in value:
                yield from self._of(each, constant=constant)
        elif isinstance(value, frozenset) or (constant and isinstance(value, set)):
            yield from sorted(" ".join(self._of(each)) for each in value)
        elif constant and isinstance(value, dict):
            yield from self._of(tuple(value.items()), constant=True)
        elif isinstance(value, property | cached_property):
            yield from self._of(value.fget if isinstance(value, property) else value.func)
        elif isinstance(value, type | FunctionType) and self._is_new(value):
            words = self._of_class(value) if isinstance(value, type) else self._of_function(value)
            yield from words
        elif isinstance(value, Enum):
            yield from self._of(value.value, constant=True)
        elif constant and id(value) not in self._seen and self._is_own(type(value).__module__):
            self._seen.add(id(value))
            yield from self._of((type(value), getattr(value, "__dict__", {})), constant=True)
        if callable(value) or isinstance(value, classmethod):
            wrapped = inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__
            yield from self._of(wrapped) if wrapped else ()

    def _is_new(self, definition: type | FunctionType) -> bool:
        if id(definition) in self._seen or not self._is_own(definition.__module__):
            return False
        self._seen.add(id(definition))
        self.modules.add(definition.__module__)
        return True

    def _of_class(self, kind: type) -> Iterator[str]:
        yield from self._of((kind.__bases__, tuple(kind) if issubclass(kind, Enum) else ()))
        for name, member in sorted(vars(kind).items()):
            is_setting = not name.endswith("_") and name not in _DESCRIPTIONS
            is_code = isinstance(member, FunctionType | classmethod | staticmethod | property)
            if is_setting or is_code:
                yield from self._named(name, member)

    def _of_function(self, function: FunctionType) -> Iterator[str]:
        # attrs writes a number into its methods that differs from one process to the next.
        if function.__code__.co_filename.startswith("<attrs"):
            return
        self.functions.append(function)
        yield from self._of((function.__defaults__, tuple((function.__kwdefaults__ or {}).items())))
        names = names_in(function.__code__)
        for code in nested(function.__code__):
            doc = function.__doc__ or ""
            constants = tuple(each for each in code.co_consts if each is not doc)
            yield from self._of((code.co_code, code.co_names, constants))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        scope = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, value in (*scope.items(), *((name, cell.cell_contents) for name, cell in cells)):
            yield from self._named(name, value)
            if isinstance(value, ModuleType) and self._is_own(value.__name__):
                self.modules.add(value.__name__)
                for inner in (each for each in names if each in vars(value)):
                    yield from self._named(inner, vars(value)[inner])

    def _named(self, name: str, value: Any) -> Iterator[str]:
        words = list(self._of(value, constant=name.isupper()))
        yield from (name, *words) if words else ()
