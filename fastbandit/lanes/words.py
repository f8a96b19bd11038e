"""The vocabulary that kernels have beyond plain Python. `primitives` gives each word its machine code."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Rows = Any  # a varying number for each of n rows; index it by a uniform or a varying number
Array = Any  # a NumPy array that was passed to the kernel


@dataclass(frozen=True)
class Layout:
    """How many lanes run together, and the type of a varying float unless a kernel asks for another."""

    width: int
    real: type[np.floating[Any]]
    summed_parts: int = 2  # a sum over the lanes adds up this many parts in turn

    def narrowed(self) -> "Layout":
        """One part's lanes, for a CPU without AVX-512. Its sums come out the same."""
        return Layout(self.width // self.summed_parts, self.real, 1)


class Unsupported(Exception):
    """This code cannot be vectorised; Numba may still compile it."""


class Word:
    """A name that means something only inside a kernel."""

    def __init__(self, meaning: str) -> None:
        self.__doc__ = meaning

    def __call__(self, *arguments: Any) -> Any:
        raise RuntimeError(f"this runs only inside a kernel: {self.__doc__}")


width = Word("width(): the number of lanes")
lane = Word("lane(): each lane's own number, as int64")
real = Word("real(x): x as the layout's float")
spread = Word("spread(x, dtype=None): x as a varying number")
dtype_of = Word("dtype_of(x): the NumPy type of a number or of rows, a constant")
is_constant = Word("is_constant(x): whether x is known while compiling")
is_varying = Word("is_varying(x): whether x can differ between lanes, a constant")
rows = Word("rows(n, dtype=None): n rows of zeros, freed when the kernel returns")
shared_rows = Word("shared_rows(n, dtype): rows that are the same in all lanes, and so take little memory")
rows_like = Word("rows_like(rows, dtype): as many new rows, shared if these are")
gather = Word("gather(rows, i): each lane's row i")
scatter = Word("scatter(rows, i, x): set each lane's row i")
store_lanes = Word("store_lanes(array, start, x): write all lanes side by side into a flat array")
fma = Word("fma(a, b, c): a b + c, rounded once")
with_inverse_root = Word("with_inverse_root(n, r): n > 0, whose roots are to be taken from r = 1 / sqrt(n)")
bits = Word("bits(x): a float's bits as a signed integer")
from_bits = Word("from_bits(i): the float with these bits")
count_ones = Word("count_ones(i): the number of set bits")
new = Word("new(base, methods): an object of a subclass with these methods, and no attributes yet")
uniform_variable = Word("uniform_variable(x): as an attribute, a uniform number that can be set again")
read_only = Word("read_only(rows): the same rows, closed to writing")
lane_count = Word("lane_count(): the number of active lanes")
any_lane = Word("any_lane(condition): whether it holds in some active lane")
add_lanes = Word("add_lanes(total, x): a uniform float64 plus x in all active lanes, in one order on every CPU")
first_lane = Word("first_lane(x): x in the first active lane")
in_lane = Word("in_lane(rows, i): what lane i holds in the first row")
rarely = Word("rarely(condition): skip the branch when no lane takes it")
often = Word("often(condition): run the branch without asking whether any lane takes it")
stop_when = Word("stop_when(check): call `check()` in every step of a user's loop, which may never end")
poll = Word("poll(array, i): read what another thread may be writing")
