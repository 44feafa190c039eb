"""Finds theories, and makes the rivals and the search of what a study file says."""

import hashlib
import importlib.util
import sys
from collections.abc import Mapping
from pathlib import Path
from types import CodeType
from typing import Any, get_type_hints

import numpy as np

from chrest_sim.core.errors import InputError, within
from chrest_sim.core.model.parameters import Real, Weights
from chrest_sim.core.model.theory import Model, require_theory
from chrest_sim.core.names import as_spelt, listed, look_up, plain
from chrest_sim.core.types import Json
from chrest_sim.data.spec import SearchedSpec
from chrest_sim.data.structuring import as_number, located, structured
from chrest_sim.definition.rival import Rival
from chrest_sim.definition.study import ALL, Theories
from chrest_sim.optimiser.evolution import find_algorithm
from chrest_sim.theories import built_in_theories

_WORDS = {
    "free": {},
    "tied": {"tied": "all"},
    "per-condition": {"per_condition": True},
    "per-experiment": {"per_experiment": True},
}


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


def theories_named(theories: Theories | None) -> list[Rival | type[Model] | str]:
    """Return them as a list, with the theory of each file in place of its name."""
    given = [theories] if isinstance(theories, str) else theories or ()
    return [find_any_theory(t) if isinstance(t, str) and ".py" in t else t for t in given]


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


def rival_of(
    name: str, entries: Json, folder: Path, passed: Mapping[str, type[Model]]
) -> Rival | str:
    """Each entry fixes, frees or bounds a parameter, but for ``theory``, which says what it is."""
    keys = "theories", name
    source = next((str(value) for key, value in entries.items() if plain(key) == "theory"), name)
    with located(*keys):
        if plain(source) == ALL and not entries:
            return ALL
        if plain(source) == ALL:
            raise InputError(
                "all takes no settings. Give them to a theory, like [theories.chrest]."
            )
        theory = find_any_theory(source, folder, passed)
    fixed, ranges, searched = {}, {}, dict[str, SearchedSpec]()
    for key, value in entries.items():
        if plain(key) == "theory":
            continue
        with located(*keys, key):
            parameter = theory.parameter_name(key)
            value = _WORDS.get(plain(value), value) if isinstance(value, str) else value
            if not isinstance(value, dict):
                fixed[parameter] = _fixed(theory, parameter, value)
                continue
            searched[parameter] = structured(value, SearchedSpec, (*keys, key))
            if (ends := searched[parameter].range) is not None:
                ranges[parameter] = _range(ends)
                theory.parameters[parameter].within(ranges[parameter], parameter)
    return Rival(
        theory,
        name=theory.name if plain(name) == plain(theory.name) or name == source else name,
        fixed=fixed,
        free=searched,
        ranges=ranges,
        tied={k: [] if v.tied == [["all"]] else v.tied for k, v in searched.items() if v.tied},
        per_condition=[k for k, v in searched.items() if v.per_condition],
        per_experiment=[k for k, v in searched.items() if v.per_experiment],
        by={k: v.by for k, v in searched.items() if v.by},
    )


def _fixed(theory: type[Model], name: str, value: Any) -> Any:
    parameter = theory.parameters[name]
    if isinstance(parameter, Weights):
        value = value if plain(value) == "equal" else structured(value, list[float])
    elif isinstance(parameter, Real) and not isinstance(parameter.default, str):
        if isinstance(value, list):
            raise InputError(f"To search within bounds, write {name} = {{ range = {value} }}.")
        value = as_number(value)
    return parameter.check(value, name)


def _range(ends: list[float]) -> tuple[float, float]:
    if len(ends) != 2:
        raise InputError(f"A range has two ends, not {len(ends)}. Write it like [0.5, 20].")
    return ends[0], ends[1]


def search_of(entries: Json) -> Json:
    """Return the keyword arguments of a study: its algorithm, and any length or fresh cohort."""
    with located("search", "algorithm"):
        named = (str(value) for key, value in entries.items() if plain(key) == "algorithm")
        algorithm = find_algorithm(next(named, "ndsga"))
    hints = {k: kind for k, kind in get_type_hints(algorithm).items() if kind in (int, float, bool)}
    own = {"generations": int, "fresh_participants": int, "person_draws": int}
    found = {}
    for key, value in entries.items():
        with located("search", key):
            name = as_spelt(key, ["algorithm", *hints | own], "key")
            if name != "algorithm":
                found[name] = structured(value, (hints | own)[name], ("search", key))
    with located("search"):
        settings = algorithm(**{key: value for key, value in found.items() if key not in own})
    return {"algorithm": settings, **{key: value for key, value in found.items() if key in own}}
