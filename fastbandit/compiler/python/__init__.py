"""The dialect of users' code: what CPython computes on NumPy floats, or an error. docs/dialect.md states it.

There are three ways not to compute something. `fail_if` stops a run where CPython would raise. `located` refuses code
whose meaning is in doubt. `Unsupported` sends code whose meaning is clear to CPython itself.
"""
