"""Where arrays get their memory: zeros that last, or scratch memory that is handed out again in each step of a loop.

Scratch memory is a stack in a chunk. A chunk that is too small is followed by a larger one, and all are freed together.
"""

import operator
from functools import cached_property
from typing import Any

from llvmlite import ir

from fastbandit.compiler.emit.failures import Failures
from fastbandit.compiler.emit.values import BOOL, I64, Emitter, Value
from fastbandit.errors import PolicyError

MOST_SCRATCH_BYTES = 2**30
_MOST_BYTES = 2.0**40
_CACHE_LINE, _SPARE = 64, 512  # a masked read of an empty array still touches its first row
_WORD, _BYTES = ir.IntType(64), ir.IntType(8).as_pointer()
_CHUNK, _START, _TOP, _END = range(4)


class Heap:
    def __init__(self, code: Emitter, failures: Failures) -> None:
        self.code, self.builder, self.failures = code, code.builder, failures
        self.scratch_uses = 0
        self._owners: list[Any] = []

    def variable(self, llvm_type: Any) -> Any:
        """A variable that is 0 when the kernel starts."""
        with self.builder.goto_entry_block():
            pointer = self.builder.alloca(llvm_type)
            self.builder.store(llvm_type(None), pointer)
        return pointer

    def owner(self) -> Any:
        """A variable for a pointer, which is freed when the kernel returns."""
        self._owners.append(self.variable(_BYTES))
        return self._owners[-1]

    def _rounded(self, size: Value, most: float) -> Any:
        code = self.code
        size = code.select(
            code.binary(operator.gt, size, most), most, code.select(code.binary(operator.gt, size, 0), size, 0.0)
        )
        return self.builder.and_(self.builder.add(code.cast(size, I64).ir, _WORD(_CACHE_LINE - 1)), _WORD(-_CACHE_LINE))

    def _aligned(self, start: Any) -> Any:
        builder = self.builder
        return builder.gep(start, [builder.and_(builder.neg(builder.ptrtoint(start, _WORD)), _WORD(_CACHE_LINE - 1))])

    def require(self, pointer: Any, error: Exception | None = None) -> None:
        """Fail if an allocation did."""
        self.code.work += 100  # so that it does not run under an empty mask, with lengths that mean nothing
        is_null = Value(self.builder.icmp_unsigned("==", pointer, pointer.type(None)), BOOL)
        self.failures.fail_if(is_null, error or MemoryError("a kernel ran out of memory"))

    def zeros(self, size: Value) -> Any:
        """Running this code again frees the memory that it took before."""
        builder, owner = self.builder, self.owner()
        self.code.external("free", ir.VoidType(), builder.load(owner))
        needed = builder.add(self._rounded(size, _MOST_BYTES), _WORD(_CACHE_LINE + _SPARE))
        start = self.code.external("calloc", _BYTES, needed, _WORD(1))
        builder.store(start, owner)
        self.require(start)
        return self._aligned(start)

    @cached_property
    def _stack(self) -> list[Any]:
        return [self.variable(_BYTES) for _ in (_CHUNK, _START, _TOP, _END)]

    def scratch(self, size: Value) -> Any:
        builder, code, stack = self.builder, self.code, self._stack
        self.scratch_uses += 1
        needed = self._rounded(size, 2.0 * MOST_SCRATCH_BYTES)
        start, top, end = (builder.ptrtoint(builder.load(stack[place]), _WORD) for place in (_START, _TOP, _END))
        with builder.if_then(builder.icmp_unsigned(">=", builder.add(top, needed), end), likely=False):
            larger = builder.add(builder.add(builder.shl(builder.sub(end, start), _WORD(1)), needed), _WORD(2**16))
            too_large = Value(builder.icmp_unsigned(">", larger, _WORD(MOST_SCRATCH_BYTES)), BOOL)
            self.failures.fail_if(too_large, PolicyError("the arrays that one call makes need over 1 GB; reuse them"))
            chunk = code.external("malloc", _BYTES, builder.add(larger, _WORD(2 * _CACHE_LINE + _SPARE)))
            self.require(chunk)
            builder.store(builder.load(stack[_CHUNK]), builder.bitcast(chunk, _BYTES.as_pointer()))  # a list to free
            first = self._aligned(builder.gep(chunk, [_WORD(8)]))
            for place, pointer in enumerate((chunk, first, first, builder.gep(first, [larger]))):
                builder.store(pointer, stack[place])
        found = builder.load(stack[_TOP])
        builder.store(builder.gep(found, [needed]), stack[_TOP])
        return found

    def mark(self) -> tuple[Any, Any]:
        return self.builder.load(self._stack[_START]), self.builder.load(self._stack[_TOP])

    def release(self, mark: tuple[Any, Any]) -> None:
        """Take back the scratch memory that was handed out since the mark."""
        builder, start = self.builder, self.builder.load(self._stack[_START])
        builder.store(builder.select(builder.icmp_unsigned("==", start, mark[0]), mark[1], start), self._stack[_TOP])

    def free(self) -> None:
        builder = self.builder
        for owner in self._owners:
            self.code.external("free", ir.VoidType(), builder.load(owner))
        if self.scratch_uses:
            test, step, done = (builder.append_basic_block() for _ in range(3))
            builder.branch(test)
            builder.position_at_end(test)
            chunk = builder.load(self._stack[_CHUNK])
            builder.cbranch(builder.icmp_unsigned("==", chunk, _BYTES(None)), done, step)
            builder.position_at_end(step)
            builder.store(builder.load(builder.bitcast(chunk, _BYTES.as_pointer())), self._stack[_CHUNK])
            self.code.external("free", ir.VoidType(), chunk)
            builder.branch(test)
            builder.position_at_end(done)
