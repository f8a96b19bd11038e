"""Roots of a positive number n whose 1 / sqrt(n) is at hand, such as an arm's pulls.

For a uniform x, sqrt(x / n) and x / sqrt(n) are products, which spares the CPU's divider. A product is not exact where
the root is, as in sqrt(8 / 2) >= 2. So both forms are emitted, and the quick one is used only if plain arithmetic
takes it to a policy's result. LLVM drops whichever is not used.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fastbandit.compiler.emit.values import Emitter, Value, is_varying

_SCALING = (operator.mul, operator.truediv)


@dataclass(frozen=True, eq=False, kw_only=True)
class Twofold(Value):
    """A value as written, and a quicker form that equals it up to rounding."""

    quick: Value


@dataclass(frozen=True, eq=False, kw_only=True)
class Rooted(Twofold):
    """A value that equals factor * inverse_root ** power."""

    factor: Any
    inverse_root: Value
    power: int


def quickest(value: Any) -> Any:
    return replace(value.quick, meaning=value.meaning) if isinstance(value, Twofold) else value


def _rooted(code: Emitter, written: Value, factor: Any, inverse_root: Value, power: int) -> Value:
    quick = code.cast(code.binary(operator.mul, factor, inverse_root), written.dtype) if power == 1 else written
    return Rooted(written.ir, written.dtype, quick=quick, factor=factor, inverse_root=inverse_root, power=power)


def with_inverse_root(code: Emitter, n: Value, inverse_root: Value) -> Value:
    return _rooted(code, n, 1.0, inverse_root, -2)


def binary(code: Emitter, operation: Callable[..., Any], a: Any, b: Any) -> Value:
    written = code.binary(operation, a, b)
    if operation in _SCALING and isinstance(b, Rooted) and not is_varying(a):
        power = b.power if operation is operator.mul else -b.power
        return _rooted(code, written, code.binary(operation, a, b.factor), b.inverse_root, power)
    if operation in _SCALING and isinstance(a, Rooted) and not is_varying(b):
        return _rooted(code, written, code.binary(operation, a.factor, b), a.inverse_root, a.power)
    if operation in (operator.add, operator.sub, operator.mul) and any(isinstance(x, Twofold) for x in (a, b)):
        return Twofold(written.ir, written.dtype, quick=code.binary(operation, quickest(a), quickest(b)))
    return written


def square_root(code: Emitter, x: Any) -> Value:
    written = code.intrinsic("sqrt", x)
    if isinstance(x, Rooted) and abs(x.power) == 2:
        return _rooted(code, written, code.intrinsic("sqrt", x.factor), x.inverse_root, x.power // 2)
    return written
