"""Kernel code that hands a policy its parameters and calls it. Dry runs and real kernels share it."""

from typing import Any, NamedTuple

import numpy as np

from fastbandit.compiler.snapshot import Snapshot
from fastbandit.compiler.words import Array, Rows, Whole, as_length, new, provide, rows, spread, table
from fastbandit.policies.views import Own


class State(NamedTuple):
    """A declared piece of a general policy's state."""

    per_arm: bool
    initial: float


class Number(NamedTuple):
    """Where a parameter's value stands in the kernel's array of numbers."""

    place: int
    whole: bool


class Table(NamedTuple):
    """Where a table's start, and then its shape, stand in that array."""

    place: int
    n_axes: int
    python_type: type
    shape: tuple[int, ...] = ()  # known only where the size of a policy's state is worked out


class Packer:
    """Lays out parameters and tables in one array. What is left of them is constant, and names the kernel."""

    def __init__(self) -> None:
        self._numbers: list[float] = []
        self._tables: list[tuple[int, np.ndarray]] = []

    def pack(self, value: Any) -> Any:
        place = len(self._numbers)
        if isinstance(value, tuple):
            return tuple(map(self.pack, value))
        if isinstance(value, np.ndarray):
            self._numbers += (0, *value.shape)
            self._tables.append((place, value))
            return Table(place, value.ndim, {"b": bool, "i": int}.get(value.dtype.kind, float))
        if isinstance(value, bool) or not isinstance(value, int | float):
            return value
        self._numbers.append(value)
        return Number(place, isinstance(value, int))

    def numbers(self) -> np.ndarray:
        start = len(self._numbers)
        for place, values in self._tables:
            self._numbers[place], start = start, start + values.size
        # A spare number at the end, for a masked read of an empty table.
        return np.concatenate([self._numbers, *(values.ravel() for _, values in self._tables), [0]], dtype=float)


def with_shape(packed: Any, value: Any) -> Any:
    """A parameter as a constant, or a table with a constant shape."""
    return packed._replace(shape=value.shape) if isinstance(packed, Table) else value


def _unpack(packed: Any, numbers: Array) -> Any:
    if isinstance(packed, Number):
        return int(numbers[packed.place]) if packed.whole else numbers[packed.place]
    if isinstance(packed, Table):
        shape = packed.shape or tuple(int(numbers[packed.place + 1 + axis]) for axis in range(packed.n_axes))
        return table(numbers, int(numbers[packed.place]), shape, packed.python_type)
    return tuple(_unpack(item, numbers) for item in packed) if isinstance(packed, tuple) else packed


def unpack(code: Snapshot, parameters: tuple[Any, ...], tables: tuple[Any, ...], numbers: Array) -> tuple[Any, ...]:
    """Each parameter's name and value. The code's own tables become readable too."""
    for constant, packed in zip(code.tables, tables, strict=True):
        provide(constant, _unpack(packed, numbers))
    return tuple((name, _unpack(packed, numbers)) for name, packed in parameters)


def _filled(n_arms: Whole, value: float) -> Rows:
    column = rows(as_length(n_arms))
    for k in range(n_arms):
        column[k] = value
    return column


def own_object(code: Snapshot, parameters: tuple[Any, ...], state: tuple[tuple[str, State], ...], n_arms: Whole) -> Any:
    """A general policy's `self`."""
    declared = tuple(
        (name, _filled(n_arms, one.initial) if one.per_arm else spread(one.initial)) for name, one in state
    )
    return new(Own, code.functions, parameters + declared)
