"""The two forms that an array has while compiling. A length or an offset is a constant, uniform or varying."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastbandit.compiler.emit.values import FLOATS, Value, clock


@dataclass(eq=False)
class Storage:
    """Memory that arrays are views of. A view that has an older `version` may no longer show what Python's would."""

    is_scratch: bool = False
    site: Hashable = None  # where the user's code made it
    version: int = 0
    born: int = field(default_factory=clock)


@dataclass(frozen=True, eq=False, kw_only=True)
class AnyArray:
    shape: tuple[Any, ...]
    types: frozenset[type] = FLOATS  # of its elements, in Python
    container: type = np.ndarray  # or list, tuple or range
    is_typed_out: bool = False  # it was made from constants


@dataclass(frozen=True, eq=False, kw_only=True)
class Stored(AnyArray):
    """An array in memory. Unless it is `shared`, the lanes' copies of an element lie side by side.

    `base` is a pointer, or after a join of different arrays an address as an integer. `offset` and `strides` count
    numbers in memory.
    """

    base: Value
    dtype: np.dtype[Any]
    strides: tuple[Any, ...]
    offset: Any = 0
    shared: bool = False
    spreads: bool = False  # though shared, its elements are read as varying numbers
    roots: frozenset[tuple[Storage, int]] = frozenset()  # what it may be a view of, each with its version
    read_only: str = ""  # its name in a message, if it is
    takes_floats: bool = False  # as subscripts, if they are whole
    whole_of: object = None  # the attribute, if this is all of its array and no other view


@dataclass(frozen=True, eq=False, kw_only=True)
class Computed(AnyArray):
    """An array that has no memory yet, so that the operations of one expression fuse into one loop."""

    element: Callable[[tuple[Any, ...]], Any]
    reads: tuple[tuple[Stored, bool], ...] = ()  # each array that it reads, and whether only at the same place
    items: tuple[Any, ...] | None = None  # its elements, if they were listed one by one
    is_zero: bool = False
