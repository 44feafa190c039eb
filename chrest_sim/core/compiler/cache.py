"""The one way in which this project compiles a function, and keeps the result on disk."""

import hashlib
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import numba
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import UnsupportedError
from numba.extending import register_jitable

from chrest_sim.core.compiler.digest import code_digest

F = TypeVar("F", bound=Callable[..., Any])
VERSIONS_KEPT = 24
CHECKSUM_BYTES = 32


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into its callers', and is optimised there.

    numba would optimise each such function by itself too, and make machine code that nothing runs.
    """

    def _optimize_final_module(self) -> None:
        module = self._final_module
        # Such functions find each other by addresses, which crash once they come from the cache.
        if any(each.name.startswith(".numba.unresolved") for each in module.global_variables):
            raise UnsupportedError("Refused: this recursion is not compiled; write a loop")
        self._shared_module = module.clone()
        for own, linked in zip(module.functions, self._shared_module.functions, strict=True):
            if not own.is_declaration and own.linkage.name != "internal":
                own.linkage, linked.linkage = "available_externally", "linkonce_odr"


class Sparing(Compiler):  # type: ignore[misc]
    """Leaves a function unfinished if Python cannot call it."""

    def compile_extra(self, function: Any) -> Any:
        if self.state.flags.no_cpython_wrapper:
            self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


INLINED = {
    "forceinline": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
    "pipeline_class": Sparing,
}


def compiled(function: F) -> F:
    """Compile a serial function that releases the GIL."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Where neither the package's folder nor the home folder can be written, each run compiles.
    with suppress(OSError, RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def inlined(function: F) -> F:
    """Let compiled code call a function, which stays plain Python for every other caller."""
    return cast(F, register_jitable(**INLINED)(function))


def called(function: F) -> F:
    """Do likewise for a large one. It is quicker to compile than one that Python can call."""
    return cast(F, register_jitable(**INLINED | {"forceinline": False})(function))


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, call: Callable[[], None]) -> None:
        self._call = call

    def on_start(self, compiling: object) -> None:
        self._call()

    def on_end(self, compiling: object) -> None:
        """Only the start is of interest."""


def whenever_compiling(call: Callable[[], None]) -> AbstractContextManager[None]:
    """Within this, make a call whenever a function proves not to be in the cache."""
    return cast(
        AbstractContextManager[None], event.install_listener("numba:compile", _Listener(call))
    )


def _probe(locator: Any) -> None:
    """Try the folder once. numba uses tempfile, which on Windows retries a refusal for hours."""
    probe = Path(locator.get_cache_path(), f"{uuid4().hex}.tmp")
    probe.parent.mkdir(parents=True, exist_ok=True)
    probe.touch(exist_ok=False)
    probe.unlink()


class _ProbingOnce(CompileResultCacheImpl):  # type: ignore[misc]
    """Looks for a folder in numba's own places, and in their order."""

    _locator_classes = tuple(
        type(locator.__name__, (locator,), {"ensure_cache_path": _probe})
        for locator in CompileResultCacheImpl._locator_classes
    )


def _is_intact(file: str) -> bool:
    try:
        stored = Path(file).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(stored[:-CHECKSUM_BYTES]).digest() == stored[-CHECKSUM_BYTES:]


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """A damaged file counts as absent, so numba compiles again and replaces it.

    Garbled machine code may load without an error, so each file ends in a checksum.
    """

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        content = io.BytesIO()
        yield content
        with super()._open_for_write(path) as file:
            file.write(content.getvalue() + hashlib.sha256(content.getvalue()).digest())

    def _load_index(self) -> Any:
        # Unpickling imports modules, which may have gone.
        with suppress(Exception):
            return super()._load_index() if _is_intact(self._index_path) else {}
        return {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # A new index numbers its files afresh, so it can name one that is for another processor.
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's own notices changes to one file only, and raises if it cannot write.

    The digest is in the files' names, so that a write which fails halfway leaves nothing stale.
    """

    _impl_class = _ProbingOnce

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        module = Path(function.__code__.co_filename).stem
        self._prefix = f"{module}.{function.__name__}.{sys.implementation.cache_tag}-"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba calls this just before it compiles, which is when it reads the globals."""
        digest = code_digest(self._py_func, signature)
        self._cache_file = _CheckedFiles(self.cache_path, self._prefix + digest, digest)
        with suppress(Exception):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)
            folder = Path(self.cache_path)
            versions = sorted(folder.glob(f"{self._prefix}*.nbi"), key=lambda f: -f.stat().st_mtime)
            for index in versions[VERSIONS_KEPT:]:
                for file in folder.glob(f"{index.stem}*"):
                    file.unlink()
