"""Kernel code that shows CPython a policy's calls: to have it answer them, or on a tape for the referee.

The array holds the place of the next record, the address of the Python function to call, and then the records. A
record is the fields below, then a value or a column of values for each of `COLUMNS`.
"""

from typing import Any

from fastbandit.compiler.words import Array, Real, call_python, first_lane, rarely
from fastbandit.engines.signals import Stopped

NEXT, ADDRESS, FIRST_RECORD = range(3)
CALL, ANSWER, T, BEST_MEAN, ARM, REWARD, FIELDS = range(7)
COLUMNS = ("pulls", "total", "mean", "variance", "true_mean", "evidence")
BEGIN, INDEX, CHOOSE, UPDATE = range(4)  # for BEGIN, the field ARM holds the replication


class Exchange:
    def __init__(self, array: Array, is_interpreted: bool) -> None:
        self.array, self.is_interpreted, self.is_open = array, is_interpreted, rarely(len(array) > FIRST_RECORD)

    def show(self, fields: tuple[Any, ...], columns: tuple[Any, ...], length: Any = None) -> Real:
        """Write a record, and return its answer. With no `length`, each column is one number."""
        array, size = self.array, 1 if length is None else length
        start = int(array[NEXT])
        for place, x in enumerate(fields):
            array[start + place] = 0.0 if x is None else first_lane(x)
        for place, column in enumerate(columns):
            for k in range(0 if column is None else size):
                if column is not None:
                    array[start + FIELDS + place * size + k] = first_lane(column if length is None else column[k])
        if self.is_interpreted:
            call_python(array[ADDRESS])
        else:
            array[NEXT] = start + FIELDS + len(COLUMNS) * size
            if 2 * array[NEXT] - start > len(array):
                raise Stopped()
        return array[start + ANSWER]
