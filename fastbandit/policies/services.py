"""The compiled draws and divergences, one at a time, for a policy that CPython runs. So both get the same numbers."""

import time
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastbandit.compiler.kernel import compile_kernel
from fastbandit.compiler.words import Array, Layout, first_lane, spread
from fastbandit.errors import PolicyError
from fastbandit.policies.draws import Draws
from fastbandit.rewards import Arms

_SEED, _REPLICATION, _HAS_BEGUN, _WORDS = range(4)
_seconds: list[float] = []


def _draw(method: Callable[..., Any], count: int | None, state: Array, numbers: Array, out: Array) -> None:
    """Kernel code. With no `count`, the method takes all the numbers as one array."""
    draws = Draws(state[_SEED], spread(state[_REPLICATION], np.int64))
    stream = draws.stream
    if state[_HAS_BEGUN]:
        stream.a, stream.b, stream.c, stream.d = (state[_WORDS + place] for place in range(4))
    out[0] = first_lane(method(draws, numbers) if count is None else method(draws, *(numbers[i] for i in range(count))))
    for place, word in enumerate((1, stream.a, stream.b, stream.c, stream.d)):
        state[_HAS_BEGUN + place] = first_lane(word)


def _ask_model(model: type, question: str, constants: Array, numbers: Array, out: Array) -> None:
    """Kernel code."""
    own, (x, y, z) = model(constants), (spread(numbers[place]) for place in range(3))
    if question == "quantile":
        out[0] = first_lane(own.posterior(x, y, None).quantile(z))
    else:
        out[0] = first_lane(own.kl(x, y) if question == "kl" else own.kl_upper(x, y))


@cache
def _kernel(function: Callable[..., None], first_type: type, *constants: Any) -> Callable[..., None]:
    arrays: tuple[np.ndarray, ...] = (np.zeros(1, first_type), np.zeros(1), np.zeros(1))
    key = [getattr(x, "__qualname__", x) for x in constants]
    began = time.perf_counter()
    kernel = compile_kernel(function, Layout(1, np.float64, 1), constants, arrays, repr(key))
    _seconds.append(time.perf_counter() - began)
    return kernel


def compiling_seconds() -> float:
    return sum(_seconds)


class ServedDraws:
    """Has the methods of `Draws`."""

    def __init__(self, seed: int, replication: int) -> None:
        self._state, self._out = np.array([seed, replication, 0, 0, 0, 0, 0], np.uint64).view(np.int64), np.zeros(1)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._draw, getattr(Draws, name), name in ("weighted", "argmax"))

    def _draw(self, method: Callable[..., Any], gives_a_place: bool, *arguments: Any) -> Any:
        kernel = _kernel(_draw, np.int64, method, None if gives_a_place else len(arguments))
        kernel((self._state, np.array(arguments[0] if gives_a_place else arguments, float), self._out))
        return int(self._out[0]) if gives_a_place else self._out[0]


class ServedModel:
    """Has the methods of the arms' model."""

    def __init__(self, arms: Arms) -> None:
        self._arms = arms

    def _ask(self, question: str, x: float, y: float, z: float = 0.0) -> np.float64:
        model: Any = self._arms.model
        if model is None:
            raise PolicyError("the divergence and the posterior hold for rewards in [0, 1], which these are not")
        out = np.zeros(1)
        _kernel(_ask_model, float, model, question)((self._arms.kernel_inputs[1], np.array([x, y, z], float), out))
        return out[0]

    def kl(self, p: float, q: float) -> np.float64:
        return self._ask("kl", p, q)

    def kl_upper(self, p: float, level: float) -> np.float64:
        return self._ask("kl_upper", p, level)

    def posterior(self, pulls: float, total: float, prior: Any) -> Any:
        if prior is not None:
            raise PolicyError("a posterior with a prior is not available in CPython")
        return SimpleNamespace(quantile=partial(self._ask, "quantile", pulls, total))
