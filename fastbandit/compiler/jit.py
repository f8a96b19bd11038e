"""The only place with JIT flags.

Each kernel is a clone whose name holds a hash of everything that went into it, so a cached one is never stale.
"""

import gc
import hashlib
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from types import FunctionType
from typing import Any

lazy import llvmlite
lazy import numba
lazy import numpy
lazy from numba.core.compiler_lock import global_compiler_lock
lazy from numba.core.registry import cpu_target

from fastbandit.compiler.source import kernel_sources_hash
from fastbandit.interrupts import interruptibly
lazy from fastbandit.compiler.cache import KernelFile

# Unset flags are inherited from whichever caller compiles first, so all are given.
_FLAGS = {"nogil": True, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
_compiling = threading.RLock()


@cache
def _cpu() -> tuple[str, str, str]:
    """The triple, name and features that Numba compiles for."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


def has_avx512() -> bool:
    return "+avx512f" in _cpu()[2].split(",")


@cache
def _toolchain() -> str:
    return repr((sys.version, numba.__version__, llvmlite.__version__, numpy.__version__, _cpu(), _FLAGS))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A kernel is very many small, live objects, and searching them for garbage takes an eighth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def compile_cached(template: Any, argument_types: tuple[Any, ...], key: str = "", **names: Any) -> Callable[..., Any]:
    """Compile `template` with `names` bound as globals. `key` must tell apart all that the package's sources do not."""
    digest = hashlib.sha256(repr((kernel_sources_hash(), _toolchain(), key, argument_types)).encode()).hexdigest()
    clone = FunctionType(template.__code__, template.__globals__ | names, template.__name__)
    clone.__qualname__ = f"{template.__name__}_{digest[:32]}"
    dispatcher = numba.njit(boundscheck=False, **_FLAGS)(clone)
    dispatcher._cache = KernelFile(clone.__qualname__)

    def build() -> None:
        with global_compiler_lock, _collector_paused(), warnings.catch_warnings():
            warnings.simplefilter("ignore", numba.NumbaWarning)
            dispatcher.compile(argument_types)

    interruptibly(build)  # LLVM calls back into Python, where a KeyboardInterrupt would be printed and lost
    dispatcher.disable_compile()
    return dispatcher


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """A scalar routine of the package, compiled at its first call for the types of that call."""
    compiled: list[Callable[..., Any]] = []

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not compiled:
            with _compiling:
                if not compiled:
                    compiled.append(compile_cached(function, tuple(map(numba.typeof, arguments))))
        return compiled[0](*arguments)

    return call
