"""Compiled kernels, one for each program in use, and their inputs."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastbandit.compiler.kernel import compile_kernel
from fastbandit.compiler.words import Layout
from fastbandit.engines import signals as signalling
from fastbandit.engines.bandit import Inputs
from fastbandit.engines.program import Program
from fastbandit.rewards import Arms

# A number takes several registers, whose independent work hides each other's latency.
SINGLE, DOUBLE, LEAPING = Layout(64, np.float32), Layout(32, np.float64), Layout(16, np.float64)
ONE_LANE = Layout(1, np.float64, 1)

_kernels: dict[Any, Callable[..., None]] = {}
_compiling = threading.Lock()


def inputs_of(
    arms: Arms,
    horizon: int,
    numbers: np.ndarray,
    seed: int = 0,
    start: int = 0,
    count: int = 1,
    signals: np.ndarray | None = None,
    exchange: np.ndarray | None = None,
) -> Inputs:
    sizes = np.array([seed, start, count, arms.n_arms, horizon], np.uint64).view(np.int64)
    signals = signalling.blank() if signals is None else signals
    signals[signalling.FIRST] = start
    nothing = np.zeros(0)
    return Inputs(sizes, numbers, *arms.kernel_inputs, signals, nothing if exchange is None else exchange, nothing)


def kernel_for(
    function: Callable[..., None],
    program: Program,
    layout: Layout,
    classes: tuple[type, ...],
    arrays: Callable[[], Sequence[np.ndarray]],
) -> Callable[..., None]:
    """The kernel of `function(program, *classes, *arrays())`."""
    key = (function, program, layout, classes, program.form.places)
    if key not in _kernels:
        with _compiling:
            if key not in _kernels:
                constants, learnt = (program, *classes), program.analysis.report
                _kernels[key] = compile_kernel(function, layout, constants, arrays(), repr(key[1:]), learnt)
    return _kernels[key]
