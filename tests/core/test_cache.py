"""Compiled code on disk is used until anything that it took in changes, and no longer."""

import importlib
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numba
import pytest

from chrest_sim.core.compiler.digest import code_digest

ROOT = Path(__file__).parents[2]
FILES = {
    "kernel": """
import parts
from chrest_sim.core.compiler.cache import compiled
from parts import helper

@compiled
def kernel(pair):
    return helper(pair.one) + parts.OFFSET
""",
    "parts": """
from typing import NamedTuple
import numpy as np
from numba.extending import intrinsic
from chrest_sim.core.compiler.cache import compiled, inlined

OFFSET, UNUSED, table = 100, 0, np.array([1000])

class Pair(NamedTuple):
    one: int
    other: int

@intrinsic
def constant(typing):
    from numba import int64
    return int64(), lambda context, *_: context.get_constant(int64, 10000)

@compiled
def inner():
    return table[0] + constant()

@inlined
def helper(x, factor=10):
    return factor * x + inner()
""",
}


@pytest.fixture
def result_after(monkeypatch):
    """Edits a module and runs the kernel as a new process would. Says if it came from disk."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def run(old="", new="", module="parts"):
        Path("kernel.py").write_text(FILES["kernel"].replace("parts", module))
        Path(f"{module}.py").write_text(FILES["parts"].replace(old, new))
        importlib.invalidate_caches()
        try:
            kernel = importlib.import_module("kernel").kernel
            return kernel(sys.modules[module].Pair(1, 2)), bool(kernel.stats.cache_hits)
        finally:
            del sys.modules["kernel"], sys.modules[module]
            Path(f"{module}.py").unlink()

    return run


def test_an_edit_compiles_again_only_if_the_code_takes_it_in(result_after):
    assert [result_after(), result_after()] == [(11_110, False), (11_110, True)]
    assert result_after("100, 0,", "100, 7,") == (11_110, True)
    assert result_after("@inlined", "def unrelated(): pass\n# no matter\n@inlined") == (
        11_110,
        True,
    )
    assert result_after("100, 0,", "200, 0,") == (11_210, False)
    assert result_after("[1000]", "[2000]") == (12_110, False)
    assert result_after("10000", "20000") == (21_110, False)
    assert result_after("factor=10", "factor=30") == (11_130, False)
    assert result_after("x + inner", "x - inner") == (-10_890, False)
    assert result_after("one: int\n    other", "other: int\n    one") == (11_120, False)
    assert result_after(module="moved_parts") == (11_110, False)


def test_the_digest_follows_the_methods_of_a_moment(monkeypatch):
    from chrest_sim.core.compiler.compiled_draws import Now, moment

    before = code_digest(moment)
    monkeypatch.setattr(Now, "normal", lambda self, index=0: 0.0)
    assert code_digest(moment) != before


EVERY_DIGEST = """
import importlib, pkgutil, sys
from chrest_sim.core.compiler.digest import code_digest
from chrest_sim.core.compiler.methods import CompiledSteps
from chrest_sim.core.engine import programs, trial_loop
from chrest_sim.core.model.array_model import Steps
import chrest_sim.theories as theories

for module in pkgutil.walk_packages(theories.__path__, "chrest_sim.theories."):
    importlib.import_module(module.name)
modules = [m for name, m in sorted(sys.modules.items()) if name.startswith("chrest_sim.")]
members = [each for module in modules for each in vars(module).values()]
print(code_digest(trial_loop.run_people, trial_loop.follow_person))
for each in members:
    if hasattr(each, "py_func"):
        print(each.__name__, code_digest(each))
    elif isinstance(each, type) and issubclass(each, Steps):
        print(each.__name__, CompiledSteps(each, programs.STEPS).digest)
"""


def test_built_in_code_has_the_same_digest_in_every_process():
    command = [sys.executable, "-c", EVERY_DIGEST]
    first, second = (subprocess.check_output(command, text=True).splitlines() for _ in range(2))
    assert first == second
    assert len(first) > 40


def test_numba_is_extended_only_in_the_folder_that_every_digest_covers():
    folders = "chrest_sim", "theories", "tasks", "optimiser"
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    extending = {
        f.parent.name for f in files if re.search(r"numba\.\w+ import", f.read_text("utf-8"))
    }
    assert extending == {"compiler"}


@pytest.mark.parametrize(
    "source",
    [
        "def rate(given=settings): return given.RATE",
        "def read(given): return given.RATE\ndef rate(): return read(settings)",
        "both = (settings, 0)\ndef rate(): return both[0].RATE",
    ],
)
def test_a_constant_of_a_module_that_is_handed_on_is_covered(source):
    settings = ModuleType("settings")
    settings.RATE = 1
    scope = {"__name__": "mine", "settings": settings}
    exec(source, scope)
    before = code_digest(scope["rate"])
    settings.RATE = 2
    assert code_digest(scope["rate"]) != before
