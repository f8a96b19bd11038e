"""Machine code for the kernels' own words, and for the library functions that have a vector form."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir

from fastbandit.lanes import elementary, foreign, roots, rowwise, words
from fastbandit.lanes.memory import Rows, Slot
from fastbandit.lanes.objects import Instance, Objects, is_constant
from fastbandit.lanes.values import BOOL, F64, I64, Kind, Value, dtype_of, is_number, is_varying
from fastbandit.lanes.words import Unsupported

_STRUCTURAL = (tuple, zip, enumerate, reversed)


@dataclass(frozen=True)
class Span:
    """A `range` with run-time ends."""

    start: Any
    stop: Any
    step: Any = 1


def _bitcast(code: Objects, x: Any, kind: str) -> Value:
    x = code.cast(x, dtype_of(x))
    dtype = np.dtype(f"{kind}{x.dtype.itemsize}")
    return Value(code.builder.bitcast(x.ir, code.type_of(Kind(dtype, x.varying))), dtype)


def _add_lanes(code: Objects, total: Any, x: Any) -> Value:
    builder, total = code.builder, code.cast(total, F64).ir
    terms = code.select(code.masked(True), code.convert(x, Kind(F64, True)), 0.0).ir

    def lanes(vector: Any, start: int, size: int) -> Any:
        places = ir.VectorType(ir.IntType(32), size)(list(range(start, start + size)))
        return builder.shuffle_vector(vector, vector, places)

    part = code.width // code.layout.summed_parts
    for start in range(0, code.width, part):
        vector = lanes(terms, start, part)
        while half := vector.type.count // 2:
            vector = builder.fadd(lanes(vector, 0, half), lanes(vector, half, half))
        total = builder.fadd(total, builder.extract_element(vector, ir.IntType(32)(0)))
    return Value(total, F64)


def _first_lane(code: Objects, x: Any) -> Any:
    if not is_varying(x):
        return x
    last = ir.IntType(code.width)(1 << (code.width - 1))  # keeps the lane in range under an empty mask
    number = code.builder.cttz(code.builder.or_(code.lane_bits(code.masked(True)), last), ir.IntType(1)(0))
    return Value(code.builder.extract_element(x.ir, number), x.dtype)


def _poll(code: Objects, array: Any, index: Any) -> Value:
    slot = code.at(array.pointer, index, Kind(array.dtype, False))
    return Value(code.builder.load_atomic(slot.pointer, "monotonic", array.dtype.itemsize), array.dtype)


def _uniform_variable(code: Objects, initial: Any) -> Slot:
    slot = code.slot(Kind(dtype_of(initial), False))
    code.store(slot, initial, None)
    return slot


def _hint(expected: bool, code: Objects, condition: Any) -> Any:
    return replace(condition, expected=expected) if isinstance(condition, Value) else condition


def _extreme(beats: Callable[..., Any], of_rows: Callable[..., Any], code: Objects, *items: Any) -> Any:
    if len(items) == 1 and isinstance(items[0], Rows):
        return code.call(of_rows, items[0])
    return reduce(
        lambda a, b: code.select(code.binary(beats, b, a), b, a), _sequence(*items) if len(items) == 1 else items
    )


def _sequence(items: Any) -> tuple[Any, ...]:
    if not isinstance(items, tuple):
        raise Unsupported("a reduction over this")
    return items


def _sum(code: Objects, items: Any) -> Any:
    if isinstance(items, Rows):
        return code.call(rowwise.total, items)
    return reduce(partial(code.binary, operator.add), _sequence(items))


def _logical(operation: Callable[..., Any], code: Objects, items: Any) -> Any:
    return reduce(partial(code.binary, operation), map(code.truth, _sequence(items)))


def _rounding(name: str, code: Objects, x: Any) -> Any:
    return code.intrinsic(name, x) if dtype_of(x).kind == "f" else x


def _absolute(code: Objects, x: Any) -> Value:
    if dtype_of(x).kind == "f":
        return code.intrinsic("fabs", x)
    return code.select(code.binary(operator.lt, x, 0), code.binary(operator.sub, 0, x), x)


def _float(code: Objects, x: Any) -> Value:
    return code.convert(x, code.common((x,), at_least="f"))


def _spread(code: Objects, x: Any, dtype: Any = None) -> Value:
    return code.convert(x, Kind(np.dtype(dtype), True) if dtype else code.common((x,), varying=True))


def _cast(dtype: Any, code: Objects, x: Any) -> Value:
    return code.cast(x, dtype)


def _where(code: Objects, condition: Any, yes: Any, no: Any) -> Value:
    return code.select(code.cast(condition, BOOL), yes, no)


_WORDS: dict[Any, Callable[..., Any]] = {
    words.width: lambda code: code.width,
    words.lane: lambda code: code.lane_numbers(I64),
    words.real: lambda code, x: code.cast(x, code.real),
    words.spread: _spread,
    words.dtype_of: lambda code, x: (x.dtype if isinstance(x, Rows) else dtype_of(x)).type,
    words.rows: lambda code, length, dtype=None: code.allocate(length, np.dtype(dtype or code.real)),
    words.shared_rows: lambda code, length, dtype: code.allocate(length, np.dtype(dtype), shared=True),
    words.rows_like: lambda code, rows, dtype: code.allocate(rows.length, np.dtype(dtype), shared=rows.shared),
    words.gather: lambda code, rows, i: code.gather(rows, code.row_offsets(rows, i)),
    words.scatter: lambda code, rows, i, x: code.scatter(rows, code.row_offsets(rows, i), x),
    words.store_lanes: lambda code, a, i, x: code.store(code.at(a.pointer, i, Kind(a.dtype, True)), x, code.mask),
    words.fma: lambda code, a, b, c: code.intrinsic("fma", a, b, c),
    words.with_inverse_root: roots.with_inverse_root,
    words.bits: lambda code, x: _bitcast(code, x, "i"),
    words.from_bits: lambda code, x: _bitcast(code, x, "f"),
    words.count_ones: lambda code, x: code.intrinsic("ctpop", x, at_least="i"),
    words.any_lane: lambda code, condition: code.some(code.masked(condition)),
    words.new: lambda code, base, methods: Instance(type(base.__name__, (base,), methods)),
    words.uniform_variable: _uniform_variable,
    words.read_only: lambda code, rows: replace(rows, writable=False),
    words.lane_count: lambda code: Value(
        code.builder.zext(code.builder.ctpop(code.lane_bits(code.masked(True))), ir.IntType(64)), I64
    ),
    dict: lambda code, pairs: dict(pairs),
    setattr: lambda code, owner, name, value: code.set_attribute(owner, name, value),
    words.add_lanes: _add_lanes,
    words.in_lane: lambda code, rows, i: code.load(code.at(rows.pointer, i, Kind(rows.dtype, False))),
    words.first_lane: _first_lane,
    words.rarely: partial(_hint, False),
    words.often: partial(_hint, True),
    words.poll: _poll,
    words.stop_when: lambda code, check: setattr(code, "check_stop", check),
    len: lambda code, x: code.length(x),
    words.is_varying: lambda code, x: is_varying(x),
    words.is_constant: lambda code, x: is_constant(x),
}
_VECTOR_FORMS: dict[Any, Callable[..., Any]] = {
    range: lambda code, *ends: Span(*ends) if len(ends) > 1 else Span(0, *ends),
    min: partial(_extreme, operator.lt, rowwise.smallest),
    max: partial(_extreme, operator.gt, rowwise.largest),
    sum: _sum,
    any: partial(_logical, operator.or_),
    all: partial(_logical, operator.and_),
    float: _float,
    int: lambda code, x: code.cast(x, code.integer if is_varying(x) else I64),
    bool: partial(_cast, BOOL),
    np.where: _where,
    **dict.fromkeys((abs, math.fabs, np.abs, np.fabs), _absolute),
    **dict.fromkeys((math.sqrt, np.sqrt), roots.square_root),
    **dict.fromkeys((math.floor, np.floor), partial(_rounding, "floor")),
    **dict.fromkeys((math.ceil, np.ceil), partial(_rounding, "ceil")),
    **dict.fromkeys((math.trunc, np.trunc), partial(_rounding, "trunc")),
    **dict.fromkeys((round, np.rint), partial(_rounding, "rint")),
    **{dtype: partial(_cast, dtype) for dtype in (np.float32, np.float64, np.int32, np.int64, np.uint32, np.uint64)},
}
_REDUCTIONS = {getattr(np, name): method for name, method in rowwise.METHODS.items()}


def _is_pure(function: Any) -> bool:
    """Whether calling it once, while compiling, stands for calling it in every round."""
    home = getattr(function, "__module__", None)
    return (
        function in _VECTOR_FORMS
        or function is isinstance
        or isinstance(function, np.ufunc)
        or home in ("math", "_operator")
    )


def call(code: Objects, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call something that is not the package's or the user's own Python."""
    if not callable(function) or function is print:
        raise Unsupported("this call")
    if function in _WORDS:
        return _WORDS[function](code, *arguments)
    try:
        if function in _STRUCTURAL and all(isinstance(argument, tuple) for argument in arguments):
            return tuple(function(*arguments, **keywords))
        if _is_pure(function) and is_constant((*arguments, *keywords.values())):
            with np.errstate(all="ignore"):
                result = function(*arguments, **keywords)
            if not (is_number(result) or isinstance(result, range | tuple)):
                raise Unsupported("a new array or list")
            return result
        if not keywords and function in _VECTOR_FORMS:
            return _VECTOR_FORMS[function](code, *arguments)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Unsupported(str(error)) from error
    if not keywords and function in _REDUCTIONS and len(arguments) == 1 and isinstance(arguments[0], Rows):
        return code.call(_REDUCTIONS[function], *arguments)
    if keywords or not all(map(is_number, arguments)):
        raise Unsupported("a library call on something that is no number")
    if function in elementary.STAND_INS:
        return code.call(elementary.STAND_INS[function], *arguments)
    return foreign.call(code, function, arguments)
