"""Finds a theory by its name, or in a Python file that the user has named."""

import hashlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.model.theory import Model, require_theory
from chrest_sim.core.names import listed, look_up
from chrest_sim.theories import built_in_theories


def find_any_theory(
    name: str, folder: Path = Path(), passed: Mapping[str, type[Model]] | None = None
) -> type[Model]:
    """Take a theory's name, ``FILE.py`` or, if that holds several, ``FILE.py:CLASS``."""
    file, ending, chosen = name.strip().rpartition(".py")
    if not ending or chosen[:1] not in ("", ":"):
        return look_up(name, {**built_in_theories(), **(passed or {})}, "theory")
    path = folder / Path(file + ending).expanduser()
    found = _theories_in(path)
    if not found:
        raise InputError(f"{path} defines no theory. Put @theory above its class.")
    if not chosen and len(found) > 1:
        raise InputError(f"{path} defines {listed(found)}. Name one, like {name}:{max(found)}.")
    theory = look_up(chosen[1:] or next(iter(found)), found, "theory")
    with within(path):
        require_theory(theory)
    return theory


def _theories_in(path: Path) -> dict[str, type[Model]]:
    """Run a file afresh, so that a notebook sees its latest version."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name the one that holds your theory.")
    name = f"own_theory_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # As for a script, files beside it can be imported; but here they hide no library.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    code = compile(path.read_bytes(), str(path), "exec")
    exec(code, vars(module))
    if any("random" in name for name in code.co_names):
        _require_same_constants(path, code, vars(module))
    return {
        key: each
        for key, each in vars(module).items()
        if isinstance(each, type) and issubclass(each, Model)
        if each.__module__ == name and "parameters" in vars(each)
    }


def _require_same_constants(path: Path, code: CodeType, first: dict[str, Any]) -> None:
    """Run a file again, since numbers that it draws as it loads would not follow the seed."""
    again = {"__name__": first["__name__"], "__file__": str(path)}
    exec(code, again)
    for name, value in first.items():
        is_numbers = isinstance(value, int | float | np.number | np.ndarray)
        if is_numbers and np.asarray(value).tobytes() != np.asarray(again.get(name)).tobytes():
            raise InputError(
                f"{path} gives {name} another value each time that it is run. Draw it in start, "
                "from now.uniform(index) or now.normal(index)."
            )
