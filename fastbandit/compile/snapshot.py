"""A frozen copy of a user's code and of everything that it reads.

The copy is what gets compiled, hashed and sent to workers, so those three cannot disagree.
"""

import ast
import dis
import hashlib
import random
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from fastbandit.compile.source import describe_code, describe_tree, nested_code, syntax_tree
from fastbandit.errors import PolicyError

_LIBRARIES = {"numpy", "scipy", "numba", "fastbandit", *sys.stdlib_module_names} - {"__main__"}
_HOME = "fastbandit_user"  # not importable, so that cloudpickle sends the copies by value


@dataclass(frozen=True)
class Snapshot:
    """Frozen functions by name, a hash of all that they do, and every attribute name that they mention.

    `places` says where the code stands: error messages in a compiled kernel depend on that, but results do not.
    """

    functions: dict[str, FunctionType]
    digest: str
    names: frozenset[str]
    places: str
    may_not_end: bool = False  # it has a `while`, or code that cannot be read: a coarser float could loop for ever


@lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> tuple[tuple[str, ...], frozenset[str]]:
    codes = list(nested_code(code))
    loaded = {op.argval for part in codes for op in dis.get_instructions(part) if op.opname == "LOAD_GLOBAL"}
    return tuple(sorted(loaded)), frozenset(name for part in codes for name in part.co_names)


def _is_library(value: Any) -> bool:
    if isinstance(value, np.ufunc):
        return True
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if not isinstance(home, str) or not (isinstance(value, ModuleType) or callable(value)):
        return False
    return home.partition(".")[0] in _LIBRARIES


def _draws_at_random(value: Any, names: set[str]) -> bool:
    owner = getattr(value, "__self__", value)
    generators = (random.Random, np.random.RandomState, np.random.Generator)
    return (
        isinstance(owner, generators) or value is random or value is np.random or (value is np and "np.random" in names)
    )


class _Freezer:
    def __init__(self, names: set[str]) -> None:
        self.names = names
        self.copies: dict[int, tuple[Any, Any]] = {}
        self.story: list[object] = []

    def freeze(self, value: Any) -> Any:
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            value = value.py_func
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, int | float | complex | str | bytes | range):
            self.story.append(value)
            return value
        if id(value) in self.copies:
            self.story.append(("again", list(self.copies).index(id(value))))
            return self.copies[id(value)][1]
        self.story.append(type(value).__name__)
        if isinstance(value, np.ndarray):
            self.story.append((value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()))
            return value.copy()
        if isinstance(value, tuple | list):
            self.story.append((len(value), getattr(value, "_fields", ())))
            return getattr(value, "_make", tuple)([self.freeze(item) for item in value])
        if isinstance(value, Mapping):
            self.story.append(len(value))
            return {self.freeze(key): self.freeze(item) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return self.freeze(sorted(value, key=repr))
        if _draws_at_random(value, self.names):
            raise PolicyError(
                "a policy cannot use NumPy's or Python's random numbers; draw from `rng` in an @fb.policy"
            )
        if isinstance(value, partial):
            return partial(self.freeze(value.func), *self.freeze(value.args), **self.freeze(value.keywords))
        if isinstance(value, MethodType):
            return partial(self.freeze(value.__func__), self.freeze(value.__self__))
        if hasattr(value, "cache_info"):
            return self.freeze(value.__wrapped__)
        if _is_library(value):
            self.story.append((getattr(value, "__module__", None), getattr(value, "__name__", None)))
            return value
        return self._function(value) if isinstance(value, FunctionType) else self._namespace(value)

    def _function(self, function: FunctionType) -> FunctionType:
        code = function.__code__
        loaded, names = _names_in(code)
        self.names |= names | _numpy_random_in(code)
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = FunctionType(code, {"__builtins__": __builtins__, "__name__": _HOME}, function.__name__, None, cells)
        self.copies[id(function)] = function, copy
        tree = copy.syntax_tree = syntax_tree(function)  # type: ignore[attr-defined]
        self.story.append(describe_code(code) if tree is None else describe_tree(tree))
        copy.__defaults__ = self.freeze(function.__defaults__)
        copy.__kwdefaults__ = self.freeze(function.__kwdefaults__)
        for name in loaded:
            if name in function.__globals__:
                self.story.append(name)
                copy.__globals__[name] = self.freeze(function.__globals__[name])
        for name, cell, original in zip(code.co_freevars, cells, function.__closure__ or (), strict=True):
            if original == CellType():
                raise PolicyError(f"{function.__name__} reads {name!r}, which has no value yet")
            cell.cell_contents = self.freeze(original.cell_contents)
        return copy

    def _namespace(self, value: Any) -> ModuleType:
        """A user's module, class or settings object, as just those attributes that the code mentions."""
        copy = ModuleType(f"{_HOME}.{type(value).__name__}")
        self.copies[id(value)] = value, copy
        for name in sorted(self.names):
            if not name.startswith("__") and hasattr(value, name):
                self.story.append(name)
                setattr(copy, name, self.freeze(getattr(value, name)))
        return copy


@lru_cache(maxsize=1024)
def _numpy_random_in(code: CodeType) -> frozenset[str]:
    """{"np.random"} if `random` is read off a global, as opposed to the `rng` argument."""
    for part in nested_code(code):
        for before, step in pairwise(dis.get_instructions(part)):
            if (
                before.opname in ("LOAD_GLOBAL", "LOAD_DEREF")
                and step.opname == "LOAD_ATTR"
                and step.argval == "random"
            ):
                return frozenset() if before.argval == "rng" else frozenset({"np.random"})
    return frozenset()


@lru_cache(maxsize=1024)
def _may_not_end(tree: ast.AST | None, name: str) -> bool:
    return tree is None or any(
        isinstance(node, ast.While) or getattr(node, "id", None) == name for node in ast.walk(tree)
    )


def snapshot(functions: Mapping[str, FunctionType], settings: object = None) -> Snapshot:
    """Freeze functions with the helpers, globals and closure values that they read at this moment."""
    names: set[str] = set()
    while True:  # a helper found late can mention an attribute of an object frozen earlier
        known = len(names)
        freezer = _Freezer(names)
        frozen = freezer.freeze(functions)
        if len(names) == known:
            break
    digest = hashlib.sha256(repr((freezer.story, settings)).encode()).hexdigest()
    copies = [copy for _, copy in freezer.copies.values() if isinstance(copy, FunctionType)]
    for number, copy in enumerate(copies):
        # Numba links by name: two functions that share one can end up running each other's code.
        copy.__qualname__ = f"{copy.__name__}_{number}_{digest[:16]}"
    places = [(code.co_filename, code.co_firstlineno, code.co_linetable) for code in (copy.__code__ for copy in copies)]
    may_not_end = any(_may_not_end(syntax_tree(copy), copy.__name__) for copy in copies)
    return Snapshot(frozen, digest, frozenset(names), repr(places), may_not_end)
