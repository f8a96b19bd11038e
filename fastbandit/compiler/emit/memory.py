"""Masked reads and writes of variables and arrays, and the memory that they live in."""

import operator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir

from fastbandit.compiler.emit.arrays import AnyArray, Computed, Storage, Stored
from fastbandit.compiler.emit.failures import Failures
from fastbandit.compiler.emit.heap import Heap
from fastbandit.compiler.emit.values import F64, I64, Emitter, Kind, Value, is_varying, scalar_type

POINTER = np.dtype(object)
_NEVER_UNDER_AN_EMPTY_MASK = 100  # so much work puts a branch behind a test for active lanes


@dataclass(frozen=True, eq=False)
class Slot:
    """A variable."""

    pointer: Any
    kind: Kind


class _PlainStore(ir.StoreInstr):
    """LLVM turns a blend and a store into AVX2's masked store, which is ten times slower on AMD; not if volatile."""

    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


class Memory:
    def __init__(self, code: Emitter, failures: Failures) -> None:
        self.code, self.builder, self.heap = code, code.builder, Heap(code, failures)

    def slot(self, kind: Kind) -> Slot:
        with self.builder.goto_entry_block():
            return Slot(self.builder.alloca(self.code.type_of(kind)), kind)

    def load(self, slot: Slot) -> Value:
        loaded = self.builder.load(slot.pointer, align=slot.kind.dtype.itemsize)
        return Value(loaded, slot.kind.dtype, meaning=slot.kind.meaning)

    def store(self, slot: Slot, value: Any, mask: Value | None) -> None:
        value, blends = self.code.convert(value, slot.kind), mask is not None and slot.kind.varying
        if blends:
            value = self.code.select(mask, value, self.load(slot))
        stored = self.builder.store(value.ir, slot.pointer, align=slot.kind.dtype.itemsize)
        if blends and not isinstance(slot.pointer, ir.AllocaInstr) and not self.code.has_wide_vectors:
            stored.__class__ = _PlainStore

    def allocate(
        self, shape: tuple[Any, ...], dtype: np.dtype[Any], storage: Storage, *, shared: bool = False, **traits: Any
    ) -> Stored:
        """Room for the longest of the active lanes' shapes: scratch memory, or else zeros."""
        code = self.code
        strides, size = [1 if shared else code.width], float(dtype.itemsize * (1 if shared else code.width))
        for length in map(code.widest, reversed(shape)):
            strides.append(code.compute(operator.mul, strides[-1], length))
            size = code.compute(operator.mul, size, length)  # a float, which cannot wrap round
        start = (self.heap.scratch if storage.is_scratch else self.heap.zeros)(code.cast(size, F64))
        return Stored(
            base=Value(self.builder.bitcast(start, scalar_type(dtype).as_pointer()), POINTER),
            dtype=dtype,
            shape=shape,
            strides=tuple(reversed(strides[:-1])),
            shared=shared,
            roots=frozenset({(storage, storage.version)}),
            **traits,
        )

    def wrap(self, pointer: Any, dtype: np.dtype[Any], shape: tuple[Any, ...], **traits: Any) -> Stored:
        """A C-ordered array that all lanes share."""
        times = partial(self.code.compute, operator.mul)
        strides = tuple(reduce(times, shape[axis + 1 :], 1) for axis in range(len(shape)))
        return Stored(base=Value(pointer, POINTER), dtype=dtype, shape=shape, strides=strides, shared=True, **traits)

    def address_of(self, array: Stored) -> Value:
        return (
            array.base
            if array.base.dtype != POINTER
            else Value(self.builder.ptrtoint(array.base.ir, ir.IntType(64)), I64)
        )

    def offset(self, array: Stored, indices: tuple[Any, ...]) -> Any:
        code, offset = self.code, array.offset
        for index, stride in zip(indices, array.strides, strict=False):
            offset = code.compute(operator.add, offset, code.compute(operator.mul, code.count(index), stride))
        return offset

    def at(self, array: Stored, offset: Any, *, varying: bool) -> Slot:
        """What lies at a uniform offset: one number, or one for each lane."""
        start, kind = array.base.ir, Kind(array.dtype, varying)
        if array.base.dtype != POINTER:
            self.code.work += _NEVER_UNDER_AN_EMPTY_MASK  # the address may then be that of nothing
            start = self.builder.inttoptr(start, scalar_type(array.dtype).as_pointer())
        address = self.builder.gep(start, [self.code.cast(offset, I64).ir], inbounds=True)
        return Slot(self.builder.bitcast(address, self.code.type_of(kind).as_pointer()), kind)

    def _indirect(self, name: str, array: Stored, offset: Any) -> tuple[str, list[Any]]:
        code, builder, size = self.code, self.builder, array.dtype.itemsize
        code.work += 16
        if not array.shared:
            offset = code.binary(operator.add, offset, code.lane_numbers(offset.dtype if is_varying(offset) else I64))
        steps = code.binary(operator.mul, code.convert(offset, Kind(I64, True)), size)
        addresses, active = code.binary(operator.add, steps, self.address_of(array)), code.masked(True)
        if code.mask is not None and not code.has_wide_vectors:  # a spare place is cheaper than a branch for each lane
            spare = Value(builder.ptrtoint(self.slot(Kind(F64, False)).pointer, ir.IntType(64)), I64)
            addresses, active = code.select(active, addresses, spare), code.convert(True, Kind(active.dtype, True))
        pointers = builder.inttoptr(addresses.ir, ir.VectorType(scalar_type(array.dtype).as_pointer(), code.width))
        suffix = f"v{code.width}{array.dtype.kind.replace('u', 'i')}{8 * size}.v{code.width}p0"
        return f"llvm.masked.{name}.{suffix}", [pointers, ir.IntType(32)(size), active.ir]

    def read(self, array: AnyArray, indices: tuple[Any, ...]) -> Any:
        if isinstance(array, Computed):
            return array.element(indices)
        assert isinstance(array, Stored)
        code, offset, kind = self.code, self.offset(array, indices), Kind(array.dtype, True)
        if not is_varying(offset) and not array.base.varying:
            loaded = self.load(self.at(array, offset, varying=not array.shared))
            return code.convert(loaded, kind) if array.spreads else loaded
        name, operands = self._indirect("gather", array, offset)
        return Value(code.external(name, code.type_of(kind), *operands, code.type_of(kind)(None)), array.dtype)

    def write(self, array: Stored, indices: tuple[Any, ...], value: Any, *, all_lanes: bool = False) -> None:
        code, offset = self.code, self.offset(array, indices)
        if is_varying(offset) or array.base.varying:
            name, operands = self._indirect("scatter", array, offset)
            code.external(name, ir.VoidType(), code.convert(value, Kind(array.dtype, True)).ir, *operands)
            return
        code.work += _NEVER_UNDER_AN_EMPTY_MASK * array.shared
        self.store(self.at(array, offset, varying=not array.shared), value, None if all_lanes else code.mask)
