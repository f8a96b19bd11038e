"""Python's own functions over iterables."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

IN_PYTHON_DIALECT = True
__all__ = ["all_", "any_", "divmod_", "fsum", "isclose", "prod", "sorted_"]

_NO_DEFAULT = "no default"


def total(items: Any, start: Any) -> Any:
    for item in items:
        start = start + item
    return start


def fsum(items: Any) -> Any:
    return float(total(items, 0.0))


def prod(items: Any, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def extreme(beats: Callable[..., Any], items: Any, *, key: Any = None, default: Any = _NO_DEFAULT) -> Any:
    """The first item whose key no other's beats."""
    found = False
    for item in items:
        score = item if key is None else key(item)
        if not found or beats(score, top):  # noqa: F821  # type: ignore[has-type]
            best, top = item, score  # noqa: F841
        found = True
    if not found:
        if isinstance(default, str):
            raise ValueError("min or max got nothing to choose from")
        return default
    return best


def any_(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def contains(items: Any, wanted: Any) -> Any:
    if isinstance(items, np.ndarray):
        return np.any(items == wanted)
    found = False
    for item in items:
        found = found | (item == wanted)
    return found


def index(items: Any, wanted: Any) -> int:
    for place, item in enumerate(items):
        if item == wanted:
            return place
    raise ValueError("the value is not in the list")


def count(items: Any, wanted: Any) -> Any:
    return sum(item == wanted for item in items)


def sorted_(items: Any, *, key: Any = None, reverse: bool = False) -> list[Any]:
    values = list(items)
    keys = np.array(values if key is None else [key(value) for value in values], float)
    if np.any(np.isnan(keys)):
        raise ValueError("sorted got a NaN, which has no place in the order")
    return [values[place] for place in np.argsort(-keys if reverse else keys, kind="stable")]


def divmod_(a: Any, b: Any) -> tuple[Any, Any]:
    return a // b, a % b


def is_integer(x: Any) -> Any:
    return math.isfinite(x) and x == np.floor(x)


def isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    return a == b or (math.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
