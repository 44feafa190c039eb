"""What the libraries do on other systems, and at their limits."""

import io
import os
import runpy
import sqlite3
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import attrs
import numba
import numpy as np
import pytest
from helpers import small_study
from numba.core.caching import IndexDataCacheFile

from chrest_sim import Context, InputError, optimise, read_results
from chrest_sim.cli import main
from chrest_sim.core import output
from chrest_sim.core.compiler import cache
from chrest_sim.optimiser.evolution.operators import ranks
from chrest_sim.views.terminal import shell

FIXTURE = Path(__file__).with_name("fixtures") / "format-1"
PAGE = output.Sealed("page", (".html",))
WINDOWS = SimpleNamespace(platform="win32")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["list", "--details"], "delta w = lambda (t - o) x"),
        (["network", "--after", "9"], "|-"),
        (
            ["optimise", str(FIXTURE / "study.toml"), "--generations", "1", "--details"],
            "counts (-ln L)",
        ),
    ],
)
def test_output_that_is_redirected_on_windows_is_spelt_out(monkeypatch, words, expected):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "argv", ["chrest-sim", *words])
    monkeypatch.setenv("COLUMNS", "120")
    with pytest.raises(SystemExit, match="0"):
        main()
    printed = stream.buffer.getvalue().decode("cp1252")
    assert expected in printed and "\\u" not in printed


def test_an_archive_is_opened_by_its_path_which_may_name_a_server(monkeypatch):
    """SQLite refuses the URI that pathlib makes of a Windows share."""
    with pytest.raises(sqlite3.OperationalError, match="authority"):
        sqlite3.connect("file://server/share/a.sqlite", uri=True)
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")
    results = optimise(small_study(theories=[Context], generations=1), archive="file:a.sqlite")
    assert read_results("file:a.sqlite") == results


KERNEL = """
from chrest_sim.core.compiler.cache import compiled

@compiled
def kernel():
    return FACTOR
"""


@pytest.fixture
def kernel_with(monkeypatch):
    """Compiles a kernel that freezes a constant of another file, as a new process would."""
    Path("kernel.py").write_text(KERNEL)

    def run(factor):
        path = str(Path("kernel.py").resolve())
        kernel = runpy.run_path(path, {"FACTOR": factor}, "builtins_of_a_kernel")["kernel"]
        return kernel(), sum(kernel.stats.cache_hits.values())

    monkeypatch.setitem(sys.modules, "builtins_of_a_kernel", sys.modules[__name__])
    return run


def test_a_kernel_is_cached_until_another_file_changes(kernel_with, monkeypatch):
    monkeypatch.setattr(cache, "VERSIONS_KEPT", 1)
    assert [kernel_with(factor) for factor in (2, 2, 3, 3)] == [(2, 0), (2, 1), (3, 0), (3, 1)]
    assert len(list(Path("__pycache__").glob("*.nbi"))) == 1


def test_a_cache_that_cannot_be_written_costs_only_time(kernel_with, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    assert kernel_with(2) == (2, 0)
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)
        assert kernel_with(3) == (3, 0)
    assert kernel_with(3) == (3, 0)


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "text": lambda content: b"not a pickle",
    # This one still unpickles.
    "garbled": lambda content: content.replace(b"kernel", b"colnel"),
}


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_healed(kernel_with, ending):
    assert kernel_with(2) == (2, 0)
    (file,) = Path("__pycache__").glob(f"*.{ending}")
    for name, damage in DAMAGE.items():
        file.write_bytes(damage(file.read_bytes()))
        assert [kernel_with(2), kernel_with(2)] == [(2, 0), (2, 1)], name


def test_a_new_index_never_leads_to_the_code_of_another_signature(tmp_path):
    files = cache._CheckedFiles(str(tmp_path), "kernel", "digest")
    files.save("integers", "code for integers")
    old = Path("kernel.1.nbc").read_bytes()
    Path("kernel.nbi").write_bytes(b"")
    files.save("floats", "code for floats")
    assert files.load("floats") == "code for floats"
    Path("kernel.1.nbc").write_bytes(old)
    assert files.load("floats") is None


@pytest.fixture
def deny(monkeypatch):
    """Refuses new files in some folders as Windows does, where os.access still allows them."""
    denied, refusals = [], []

    def guarded(create):
        def call(path, *others, **options):
            if Path(path).absolute().parent in denied and not Path(path).exists():
                refusals.append(path)
                assert len(refusals) < 50, "it keeps on trying"
                raise PermissionError(13, "Access is denied")
            return create(path, *others, **options)

        return call

    for module, name in ((os, "open"), (os, "mkdir"), (io, "open")):
        monkeypatch.setattr(module, name, guarded(getattr(module, name)))
    monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(tempfile, "TemporaryFile", tempfile.NamedTemporaryFile)

    def folder(name):
        Path(name).mkdir(exist_ok=True)
        denied.append(Path(name).absolute())

    return folder


def test_a_cache_moves_on_from_a_folder_that_windows_denies(kernel_with, deny, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("home").absolute()))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    deny("__pycache__")
    assert [kernel_with(2), kernel_with(2)] == [(2, 0), (2, 1)]
    assert not list(Path("__pycache__").iterdir())


def test_a_cache_that_is_denied_after_it_was_found_costs_only_time(kernel_with, deny):
    kernel = runpy.run_path(str(Path("kernel.py").resolve()), {"FACTOR": 2})["kernel"]
    deny("__pycache__")
    assert kernel() == 2


@pytest.mark.parametrize("name", ["new.html", "old.html"])
def test_an_output_in_a_folder_that_windows_denies_is_refused_at_once(deny, name):
    output.Output("old.html", PAGE).write(b"old")
    deny(".")
    with pytest.raises(InputError, match="cannot be written: Access is denied"):
        output.Output(name, PAGE)


def test_an_output_that_is_open_on_windows_is_refused_before_the_work(monkeypatch):
    def open_for_reading_only(path, mode="r", *others, **options):
        if "+" in mode:
            raise PermissionError(13, "It is being used by another process")
        return usual(path, mode, *others, **options)

    output.Output("a.html", PAGE).write(b"old")
    usual = Path.open
    monkeypatch.setattr(Path, "open", open_for_reading_only)
    monkeypatch.setattr(output, "sys", WINDOWS)
    with pytest.raises(InputError, match="used by another process"):
        output.Output("a.html", PAGE)


def test_an_output_is_made_as_any_new_file_in_its_own_folder(monkeypatch):
    """On Windows, a file keeps the permissions of the folder in which it was made."""
    drafts, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda old, new: drafts.append(old) or replace(old, new))
    Path("ordinary").mkdir()
    Path("ordinary/a.html").touch()
    folder = output.output_folder("ours")
    output.Output(folder / "a.html", PAGE).write(b"new")
    assert [each.parent for each in drafts] == [folder]
    for name in ("", "a.html"):
        assert (folder / name).stat().st_mode == Path("ordinary", name).stat().st_mode


def test_a_write_that_fails_leaves_the_old_file_and_no_other(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    page = output.Output("a.html", PAGE)
    page.write(b"old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(InputError, match="Access is denied"):
        page.write(b"new")
    assert [each.read_bytes()[:3] for each in Path().iterdir()] == [b"old"]


def test_a_hint_is_written_for_the_command_prompt_on_windows(monkeypatch):
    monkeypatch.setattr(shell, "sys", WINDOWS)
    words = ["optimise", r"C:\data\s.toml", "--archive", r"my runs\a.sqlite", "--task", "a&b"]
    assert shell.command_line(words, "every table") == (
        r'chrest-sim optimise C:\data\s.toml --archive "my runs\a.sqlite" --task "a&b"'
    )


def test_255_tasks_are_ranked_and_256_refused():
    tasks = [attrs.evolve(small_study().tasks[0], name=f"t{number}") for number in range(256)]
    count = len(small_study(tasks=tasks[:255]).tasks)
    assert ranks(np.arange(3.0)[:, None] + np.zeros(count)).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="256 tasks, and the limit is 255"):
        small_study(tasks=tasks)
