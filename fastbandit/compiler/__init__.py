"""Run a function that is written for one replication on many at once, one in each vector lane.

The stages, in order:

- `source`, `recovery`, `snapshot` and `vetting` find a user's code, freeze it with all that it reads, and refuse what
  has no one meaning.
- `translate` walks the syntax tree and inlines every call. It leaves the meaning of operators, subscripts and library
  calls to a dialect: `python` for users' code, which computes what CPython does, and `machine` for the package's
  kernel code, which has fixed-width numbers and no checks. `library` is NumPy, written in the first of those.
- `emit` turns numbers, memory and control flow into portable LLVM vector instructions.
- `kernel`, `jit` and `cache` have Numba compile that, and keep the result on disk.

A value is a constant (any Python object, folded while compiling), uniform (one number for all lanes) or varying (a
number for each lane). An `if` or a loop on a varying condition runs under a mask, so each lane does just what the
scalar code would. Floating-point operations are never reordered or fused unasked, so they do not depend on the CPU.
"""
