"""Numbers as people type them, and the limits on a job's size."""

import hashlib
import math
import numbers
import re
from collections.abc import Iterable, Mapping, Set, Sized
from decimal import Decimal, InvalidOperation
from itertools import islice
from typing import Any

from fastbandit.errors import InputError

MAX_ARMS = 100_000
MAX_HORIZON = 10**15
MAX_REPLICATIONS = 10**12
MAX_CHECKPOINTS = 100_000

_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_POINTS_FOR_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2}(\.\d{3})+\s*")


class TypedFloat(float):
    """A float from a file or a policy's spelling that remembers its digits: 10.000 may mean ten thousand."""

    def __new__(cls, text: str) -> "TypedFloat":
        number = super().__new__(cls, text)
        number.text = text
        return number

    text: str


def read_float(text: str) -> float:
    return TypedFloat(text) if _POINTS_FOR_THOUSANDS.fullmatch(text) else float(text)


def check_not_thousands(value: object, name: str) -> None:
    """Refuse 10.000 where a whole number is wanted."""
    text = getattr(value, "text", value)
    if isinstance(text, str) and _POINTS_FOR_THOUSANDS.fullmatch(text):
        whole, decimal = text.strip().replace(".", ""), text.strip().rstrip("0").rstrip(".")
        readings = f"could be {whole} or {decimal}" if text.count(".") == 1 else f"seems to be {whole}"
        raise InputError(f"{name}, {text.strip()}, {readings}; write it with no point")


def _decimal(value: object, name: str, expected: str) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real | Decimal):
        raise InputError(f"{name} must be {expected}, not {value!r}")
    if isinstance(value, numbers.Integral):
        return Decimal(int(value))
    try:
        number = Decimal(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else float(value))
    except InvalidOperation:
        hint = "; write 1e6 or 1_000_000, with a point for decimals" if "," in str(value) else ""
        raise InputError(f"{name} must be {expected}, not {value!r}{hint}") from None
    if not number.is_finite() or math.isinf(number):
        raise InputError(f"{name} must be {expected}, not {value}")
    return number


def whole_number(value: object, name: str, low: int = 1, high: int = MAX_HORIZON) -> int:
    """An integer in [low, high], from 1000000, 1e6, "1e6" or "1_000_000"."""
    check_not_thousands(value, name)
    number = _decimal(value, name, "a whole number")
    if number != number.to_integral_value():
        raise InputError(f"{name} must be a whole number, not {value}")
    if number < low:
        raise InputError(f"{name} must be at least {low:,}, not {value}")
    if number > high:
        raise InputError(f"{name} must be at most {high:,}, not {value}")
    return int(number)


def real_number(value: object, name: str) -> float:
    """A finite float."""
    return float(_decimal(value, name, "a finite number"))


def _joined_reading(parts: list[str], separators: list[str]) -> str | None:
    """Another way to read a list: with each bare comma or space between digits as a point or a thousands separator."""
    joints = [
        place
        for place, separator in enumerate(separators)
        if len(separator) == 1
        and separator != ";"
        and re.fullmatch(r"[-+\N{MINUS SIGN}]?\d+", parts[place])
        and re.fullmatch(r"\d{3}(\.\d*)?" if separator.isspace() else r"\d[\d.]*([eE][-+]?\d+)?", parts[place + 1])
    ]
    joints = [j for j in joints if "." not in parts[j + 1] or re.match(r"\d{3}\.", parts[j + 1])]
    if any(separators[place] == "," for place in joints):
        joints = [place for place in joints if separators[place] == ","]
    tight = {separators[place] for place in joints}
    has_leading_zero = any(re.match(r"0\d", parts[place + 1]) for place in joints)
    has_mantissa = any(len(parts[place]) == 1 and "e" in parts[place + 1].lower() for place in joints)
    if not (has_leading_zero or has_mantissa or (joints and set(separators) - tight)):
        return None
    text = parts[0]
    for place, part in enumerate(parts[1:]):
        is_thousands = re.fullmatch(r"\d{3}(\.\d*)?", part) and parts[place].lstrip("-+") != "0"
        text += (", " if place not in joints else "" if is_thousands else ".") + part
    return text


def split_numbers(text: str, name: str) -> list[str]:
    """The numbers in "0.9,0.8", "0.9 0.8" or "[0.9, 0.8]". Text that has two readings is refused."""
    text = text.strip().strip("[]()").strip().rstrip(",;")
    parts = _SEPARATOR.split(text, MAX_ARMS) if text else []
    if len(parts) <= MAX_ARMS and (other := _joined_reading(parts, _SEPARATOR.findall(text))):
        raise InputError(
            f"{name} {text!r:.80} could be the {len(parts)} numbers ({', '.join(parts):.80}) or, with decimal commas "
            f"or thousands separators, ({other:.80}); write one of those"
        )
    return parts


def _row_or_column(table: Any, name: str) -> Any:
    """The numbers of a table with one row or one column. Iterating over a DataFrame would give its headings."""
    for heading in getattr(table, "columns", ()):
        if isinstance(heading, str) and re.fullmatch(r"\s*[-+]?\d*\.\d+\s*", heading):
            raise InputError(f"the table of {name} has the number {heading} as a heading; read it with header=None")
    if len(table.shape) > 2 or min(table.shape) != 1:
        raise InputError(f"{name} must be one row or one column, not a table of {' by '.join(map(str, table.shape))}")
    return (table.to_numpy() if hasattr(table, "to_numpy") else table).ravel()


def items_of(values: Any, name: str, most: int | None = None) -> list[Any]:
    """The items of a sequence, or of a table's one row or column. More than `most` are refused before they are read."""
    if len(getattr(values, "shape", ())) > 1:
        values = _row_or_column(values, name)
    if most is None:
        return list(values)
    count = len(values) if isinstance(values, Sized) and not isinstance(values, range) else 0
    if count > most or len(items := list(islice(values, most + 1))) > most:
        raise InputError(f"{name} can hold at most {most:,} values" + f", not {count:,}" * bool(count))
    return items


def real_numbers(values: Any, name: str, most: int | None = None) -> tuple[float, ...]:
    """Finite floats from a sequence or from text."""
    if isinstance(values, str):
        values = split_numbers(values, name)
    if not isinstance(values, Iterable) or isinstance(values, Mapping | Set | bytes) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"{name} must be a list of numbers, not {values!r:.80}")
    return tuple(real_number(value, f"each of {name}") for value in items_of(values, name, most))


def spell(value: Any, *, in_full: bool = False) -> str:
    """The one spelling of a literal: 2 for 2.0, and the shortest digits that give the float back.

    An array is spelt by its shape and a hash, unless it is wanted in full.
    """
    if getattr(value, "ndim", 0):
        digest = hashlib.sha256(value.dtype.kind.encode() + value.tobytes()).hexdigest()[:12]
        return f"array({value.tolist()})" if in_full else f"array({'x'.join(map(str, value.shape))}, #{digest})"
    if isinstance(value, tuple):
        return f"({', '.join(map(spell, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    return repr(value)
