"""Kernel code for rows: each lane's own row, and the reductions that users write."""

import math
from typing import Any

from fastbandit.lanes.words import Rows, dtype_of, gather, is_varying, often, scatter, spread

# Up to this many rows, visiting them all is cheaper than a hardware gather or scatter.
_VISIT_ALL = 40


def pick(tables: tuple[Rows, ...], index: Any) -> tuple[Any, ...]:
    """Row `index` of several tables of one length."""
    if not is_varying(index):
        return tuple(table[index] for table in tables)
    if len(tables[0]) > _VISIT_ALL:
        return tuple(gather(table, index) for table in tables)
    found = tuple(table[0] for table in tables)
    for k in range(1, len(tables[0])):
        if often(index == k):
            found = tuple(table[k] for table in tables)
    return found


def put(tables: tuple[Rows, ...], index: Any, values: tuple[Any, ...]) -> None:
    """Set row `index` of several tables of one length."""
    values = tuple(spread(value, dtype_of(table)) for table, value in zip(tables, values, strict=True))
    if not is_varying(index):
        for table, value in zip(tables, values, strict=True):
            table[index] = value
        return
    if len(tables[0]) > _VISIT_ALL:
        for table, value in zip(tables, values, strict=True):
            scatter(table, index, value)
        return
    for k in range(len(tables[0])):
        if often(index == k):
            for table, value in zip(tables, values, strict=True):
                table[k] = value


def position(index: Any, length: int) -> Any:
    """Where a Python subscript points, or a negative number if nowhere."""
    return (index + length if index < 0 else index) if (index < length) & (index == math.floor(index)) else -1


def is_negative(x: Any) -> Any:
    return x < 0


def total(table: Rows) -> Any:
    result = table[0]
    for k in range(1, len(table)):
        result += table[k]
    return result


def mean(table: Rows) -> Any:
    return total(table) / len(table)


def _first_extreme(table: Rows, sign: int) -> tuple[Any, Any]:
    best, place = table[0], 0
    for k in range(1, len(table)):
        if table[k] > best if sign > 0 else table[k] < best:
            best, place = table[k], k
    return best, place


def largest(table: Rows) -> Any:
    return _first_extreme(table, 1)[0]


def smallest(table: Rows) -> Any:
    return _first_extreme(table, -1)[0]


def first_largest(table: Rows) -> Any:
    return _first_extreme(table, 1)[1]


def first_smallest(table: Rows) -> Any:
    return _first_extreme(table, -1)[1]


METHODS = {
    "sum": total,
    "mean": mean,
    "max": largest,
    "min": smallest,
    "argmax": first_largest,
    "argmin": first_smallest,
}
