"""Calls, attributes and subscripts, resolved while compiling."""

import inspect
import os
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import FunctionType
from typing import Any

from fastbandit.compile.source import PACKAGE
from fastbandit.errors import PolicyError
from fastbandit.lanes import rowwise
from fastbandit.lanes.flow import Flow, Join
from fastbandit.lanes.memory import Array, Rows, Slot
from fastbandit.lanes.roots import Rooted
from fastbandit.lanes.values import I64, Kind, Value, is_number, is_varying
from fastbandit.lanes.words import Layout, Unsupported, first_lane


@dataclass(eq=False)
class Instance:
    """An object of a kernel's own class. A varying attribute is a variable; any other is set once."""

    cls: type
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Frame:
    """A function that is being inlined."""

    function: FunctionType
    node: Any = None
    end: Join | None = None
    loops: list[tuple[Join, Join | None]] = field(default_factory=list)

    @cached_property
    def is_users(self) -> bool:
        return is_users(self.function)

    @property
    def place(self) -> str:
        return f"{self.function.__code__.co_filename}, line {self.node.lineno}"


def is_users(function: FunctionType) -> bool:
    return not function.__code__.co_filename.startswith(f"{PACKAGE}{os.sep}")


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    if isinstance(value, dict):
        return is_constant(tuple(value.values()))
    if isinstance(value, partial):
        return is_constant(value.args)
    return not isinstance(value, Value | Rows | Array | Instance)


class Objects(Flow):
    """Gives Python's object model a meaning for run-time things."""

    def __init__(self, context: Any, builder: Any, layout: Layout) -> None:
        super().__init__(builder, layout)
        self.context = context
        self.frames: list[Frame] = []
        self.check_stop: Any = None
        self.failures: list[tuple[Any, Any]] = []  # a block, and how it returns its error

    def call(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def fail_if(self, condition: Any, error: Any) -> None:
        """Leave the kernel if an active lane meets the condition. `error` is an exception or a Numba call status."""
        failed, fine = self.new_block(), self.new_block()
        self.builder.cbranch(self.some(self.masked(condition)).ir, failed, fine).set_weights([1, 1000])
        self.failures.append((failed, error))
        self.builder.position_at_end(fine)

    def finish(self) -> None:
        """Free the rows, on the way out and on every path that fails."""
        self.free_all()
        for block, error in self.failures:
            if block.parent is not None:
                with self.builder.goto_block(block):
                    self.free_all()
                    if isinstance(error, Exception):
                        self.context.call_conv.return_user_exc(self.builder, type(error), error.args)
                    else:
                        self.context.call_conv.return_status_propagate(self.builder, error)
                        self.builder.unreachable()

    def get_attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Instance):
            if name in owner.fields:
                found = owner.fields[name]
                return self.load(found) if isinstance(found, Slot) else found
            found = inspect.getattr_static(owner.cls, name, Unsupported)
            if isinstance(found, property):
                return self.call(found.fget, owner)
            if found is Unsupported:
                raise self._no_attribute(owner, name)
            return partial(found, owner) if isinstance(found, FunctionType) else found
        if isinstance(owner, Rows) and name in rowwise.METHODS:
            return partial(rowwise.METHODS[name], owner)
        if isinstance(owner, Array) and name == "shape":
            return owner.shape
        if isinstance(owner, Value | Rows | Array) or not hasattr(owner, name):
            raise Unsupported(f"the attribute {name}")
        found = getattr(owner, name)
        return partial(found.__func__, found.__self__) if inspect.ismethod(found) else found

    def _no_attribute(self, owner: Instance, name: str) -> Exception:
        explain = getattr(owner.cls, "_explain_missing", None)
        if explain is None or not self.frames or not self.frames[-1].is_users:
            return Unsupported(f"{owner.cls.__name__} has no {name}")
        public = [known for known in (*owner.fields, *dir(owner.cls)) if not known.startswith("_")]
        return PolicyError(f"{self.frames[-1].place}: {explain(name, public)}")

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if not isinstance(owner, Instance):
            raise Unsupported(f"setting {name}")
        known = owner.fields.get(name)
        frame = self.frames[-1] if self.frames else None
        if isinstance(known, Slot):
            self.store(known, value, self.mask)
        elif frame and frame.is_users:
            if isinstance(known, Rows):
                raise PolicyError(
                    f"{frame.place}: set the entries of {name}, as in self.{name}[k] = or self.{name}[:] ="
                )
            raise PolicyError(f"{frame.place}: {name} cannot be set; declare state with fb.per_run or fb.per_arm")
        elif name in owner.fields:
            raise Unsupported(f"setting {name} twice")
        elif is_varying(value) and not isinstance(value, Rooted):
            owner.fields[name] = self.slot(Kind(value.dtype, True))
            self.store(owner.fields[name], value, None)
        else:
            owner.fields[name] = value

    def _row_number(self, rows: Rows, index: Any) -> Value:
        """A user's subscript follows Python's rules; the package's own is trusted."""
        if not is_number(index):
            raise Unsupported("a slice of rows")
        if self.frames and self.frames[-1].is_users:
            place = self.call(rowwise.position, index, rows.length)
            outside = self.call(rowwise.is_negative, place)
            self.fail_if(outside, PolicyError(f"{self.frames[-1].place}: the subscript is not the number of an arm"))
            index = self.select(outside, 0, place)
        return self.cast(index, self.integer if is_varying(index) else I64)

    def get_item(self, owner: Any, index: Any) -> Any:
        if isinstance(owner, Instance):
            return self.call(self.get_attribute(owner, "__getitem__"), index)
        if isinstance(owner, Rows):
            index = self._row_number(owner, index)
            if index.varying:
                return self.call(rowwise.pick, (owner,), index)[0]
            return self.convert(self.load(self.row(owner, index)), Kind(owner.dtype, True))
        if isinstance(owner, Array):
            return self.gather(owner, self.array_offset(owner, index))
        if isinstance(owner, Value) or not is_constant(index):
            raise Unsupported("a run-time subscript of a constant")
        try:
            return owner[index]
        except (LookupError, TypeError) as error:
            raise Unsupported(str(error)) from None

    def set_item(self, owner: Any, index: Any, value: Any) -> None:
        if isinstance(owner, Rows):
            if not owner.writable:
                raise PolicyError(f"{self.frames[-1].place}: the arms' statistics cannot be set")
            index = self._row_number(owner, index)
            if index.varying:
                self.call(rowwise.put, (owner,), index, (value,))
            else:
                self.store(self.row(owner, index), self.call(first_lane, value) if owner.shared else value, self.mask)
        elif isinstance(owner, Array):
            self.scatter(owner, self.array_offset(owner, index), value)
        else:
            raise Unsupported("setting an item")

    def length(self, value: Any) -> Any:
        if isinstance(value, Instance):
            return self.call(self.get_attribute(value, "__len__"))
        if isinstance(value, Rows | Array):
            return value.length if isinstance(value, Rows) else value.shape[0]
        if not hasattr(value, "__len__"):
            raise Unsupported("len of a number")
        return len(value)
