"""Masked reads and writes of variables, rows and arrays."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from fastbandit.compile.jit import has_avx512
from fastbandit.lanes.values import BOOL, I64, Arithmetic, Kind, Value, is_varying, scalar_type
from fastbandit.lanes.words import Layout, Unsupported

_BYTE_POINTER = ir.IntType(8).as_pointer()
_CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Slot:
    """A variable."""

    pointer: Any
    kind: Kind


@dataclass(frozen=True, eq=False)
class Rows:
    """A varying number for each row. `stride` counts the elements from one row to the next."""

    pointer: Any
    dtype: np.dtype[Any]
    length: Value
    stride: Value
    writable: bool = True
    shared: bool = False  # all lanes hold the same numbers, so memory holds them once


@dataclass(frozen=True, eq=False)
class Array:
    """A C-ordered NumPy array that all lanes share."""

    pointer: Any
    dtype: np.dtype[Any]
    shape: tuple[Value, ...]


class _PlainStore(ir.StoreInstr):
    """LLVM turns a blend and a store into AVX2's masked store, which is ten times slower on AMD; not if volatile."""

    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


class Memory(Arithmetic):
    """Emits memory operations for the lanes in `mask`; None stands for all lanes."""

    def __init__(self, builder: Any, layout: Layout) -> None:
        super().__init__(builder, layout)
        self.mask: Value | None = None
        self.allocations: list[Any] = []

    def masked(self, condition: Any) -> Value:
        """The active lanes that meet a condition."""
        condition = self.convert(condition, Kind(BOOL, True))
        return condition if self.mask is None else self.binary(operator.and_, self.mask, condition)

    def slot(self, kind: Kind) -> Slot:
        with self.builder.goto_entry_block():
            return Slot(self.builder.alloca(self.type_of(kind)), kind)

    def load(self, slot: Slot) -> Value:
        return Value(self.builder.load(slot.pointer, align=slot.kind.dtype.itemsize), slot.kind.dtype)

    def store(self, slot: Slot, value: Any, mask: Value | None) -> None:
        value = self.convert(value, slot.kind)
        blends = mask is not None and slot.kind.varying
        if mask is not None and blends:
            value = self.select(mask, value, self.load(slot))
        stored = self.builder.store(value.ir, slot.pointer, align=slot.kind.dtype.itemsize)
        if blends and not isinstance(slot.pointer, ir.AllocaInstr) and not has_avx512():
            stored.__class__ = _PlainStore

    def allocate(self, length: Any, dtype: np.dtype[Any], *, shared: bool = False) -> Rows:
        """Zeroed rows on a cache line. Running this code again frees the rows that it made before."""
        builder, size, stride = self.builder, ir.IntType(64), 1 if shared else self.width
        owner = cgutils.alloca_once(builder, _BYTE_POINTER, zfill=False)
        with builder.goto_entry_block():
            builder.store(_BYTE_POINTER(None), owner)
        self.allocations.append(owner)
        self.external("free", ir.VoidType(), builder.load(owner))
        length = self.convert(length, Kind(I64, False))
        needed = builder.add(builder.mul(length.ir, size(stride * dtype.itemsize)), size(_CACHE_LINE))
        start = self.external("calloc", _BYTE_POINTER, needed, size(1))
        builder.store(start, owner)
        padding = builder.and_(builder.neg(builder.ptrtoint(start, size)), size(_CACHE_LINE - 1))
        pointer = builder.bitcast(builder.gep(start, [padding]), scalar_type(dtype).as_pointer())
        return Rows(pointer, dtype, length, self.cast(stride, I64), shared=shared)

    def free_all(self) -> None:
        for owner in self.allocations:
            self.external("free", ir.VoidType(), self.builder.load(owner))

    def at(self, pointer: Any, offset: Any, kind: Kind) -> Slot:
        address = self.builder.gep(pointer, [self.convert(offset, Kind(I64, False)).ir], inbounds=True)
        return Slot(self.builder.bitcast(address, self.type_of(kind).as_pointer()), kind)

    def row(self, rows: Rows, index: Any) -> Slot:
        return self.at(
            rows.pointer,
            self.binary(operator.mul, self.cast(index, I64), rows.stride),
            Kind(rows.dtype, not rows.shared),
        )

    def lane_numbers(self, dtype: np.dtype[Any]) -> Value:
        return Value(ir.VectorType(scalar_type(dtype), self.width)(list(range(self.width))), dtype)

    def row_offsets(self, rows: Rows, index: Value) -> Value:
        starts = self.binary(operator.mul, self.cast(index, self.integer), rows.stride)
        return starts if rows.shared else self.binary(operator.add, starts, self.lane_numbers(self.integer))

    def array_offset(self, array: Array, index: Any) -> Value:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) != len(array.shape):
            raise Unsupported("a slice of an array")
        offset = self.cast(indices[0], I64)
        for length, position in zip(array.shape[1:], indices[1:], strict=True):
            offset = self.binary(operator.add, self.binary(operator.mul, offset, length), self.cast(position, I64))
        return offset

    def _indirect(self, name: str, place: Rows | Array, offsets: Value) -> tuple[str, list[Any]]:
        element = scalar_type(place.dtype)
        pointers = self.builder.gep(place.pointer, [offsets.ir], source_etype=element)
        pointers.type = ir.VectorType(place.pointer.type, self.width)  # llvmlite does not know a vector of addresses
        suffix = f"v{self.width}{place.dtype.kind.replace('u', 'i')}{8 * place.dtype.itemsize}.v{self.width}p0"
        self.work += 16
        return f"llvm.masked.{name}.{suffix}", [pointers, ir.IntType(32)(place.dtype.itemsize), self.masked(True).ir]

    def gather(self, place: Rows | Array, offsets: Value) -> Value:
        if not is_varying(offsets):
            return self.load(self.at(place.pointer, offsets, Kind(place.dtype, False)))
        name, operands = self._indirect("gather", place, offsets)
        result = self.type_of(Kind(place.dtype, True))
        return Value(self.external(name, result, *operands, result(None)), place.dtype)

    def scatter(self, place: Rows | Array, offsets: Value, value: Any) -> None:
        if not is_varying(offsets):
            self.work += 100  # a write for all lanes must not happen when none is active
            self.store(self.at(place.pointer, offsets, Kind(place.dtype, False)), value, None)
            return
        name, operands = self._indirect("scatter", place, offsets)
        self.external(name, ir.VoidType(), self.convert(value, Kind(place.dtype, True)).ir, *operands)
