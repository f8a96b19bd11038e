"""The ways out of a kernel by an error. All pass through one block, which frees the kernel's memory."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastbandit.compiler.emit.values import Emitter, Value

_NUMBER = ir.IntType(64)


class Dead(Exception):
    """No lane gets past this point, so nothing more is emitted for this path."""


class Failures:
    def __init__(self, code: Emitter) -> None:
        self.code = code
        self.lane_report: Any = None  # a pointer to the float64 that gets the number of the lane that failed
        self._exits: list[tuple[Any, Any, Exception | None]] = []

    def fail_if(self, condition: Any, error: Exception | None) -> None:
        """Leave the kernel if an active lane meets the condition. With no error, Python's current one is raised."""
        if condition is False:
            return
        code, builder = self.code, self.code.builder
        failed, fine, lanes = builder.append_basic_block(), builder.append_basic_block(), code.masked(condition)
        is_uniform = code.mask is None and isinstance(condition, Value) and not condition.varying
        builder.cbranch(condition.ir if is_uniform else code.some(lanes).ir, failed, fine).set_weights([1, 1000])
        builder.position_at_end(failed)
        self._exits.append((failed, code.first_of(lanes), error))
        builder.position_at_end(fine)
        code.work += 2

    def finish(self, call_convention: Any, free: Callable[[], None]) -> None:
        builder = self.code.builder
        exits = [way for way in self._exits if way[0].parent is not None]  # the others were taken back
        errors = {repr(error): error for _, _, error in exits}
        if not exits:
            return
        last, common = builder.block, builder.append_basic_block()
        builder.position_at_end(common)
        number, lane = builder.phi(_NUMBER), builder.phi(_NUMBER)
        if self.lane_report is not None:
            builder.store(builder.sitofp(lane, ir.DoubleType()), builder.load(self.lane_report))
        free()
        raisers = [builder.append_basic_block() for _ in errors]
        switch = builder.switch(number, raisers[0])
        for place, (raiser, error) in enumerate(zip(raisers, errors.values(), strict=True)):
            switch.add_case(_NUMBER(place), raiser)
            builder.position_at_end(raiser)
            if error is None:
                call_convention.return_exc(builder)
            else:
                call_convention.return_user_exc(builder, type(error), error.args)
        places = {name: place for place, name in enumerate(errors)}
        for block, first, error in exits:
            builder.position_at_end(block)
            builder.branch(common)
            number.add_incoming(_NUMBER(places[repr(error)]), block)
            lane.add_incoming(first, block)
        builder.position_at_end(last)
