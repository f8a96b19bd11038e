"""A policy in CPython, which answers the records that a kernel shows it."""

import bdb
import random
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastbandit.compiler.vetting import NO_GLOBAL_RANDOM
from fastbandit.engines import exchange
from fastbandit.engines.exchange import ANSWER, ARM, BEGIN, BEST_MEAN, CALL, COLUMNS, FIELDS, FIRST_RECORD, REWARD, T
from fastbandit.engines.signals import Halted, Stopped
from fastbandit.errors import PolicyError
from fastbandit.policies import Policy, views
from fastbandit.policies.generator import Generator
from fastbandit.policies.results import as_result
from fastbandit.policies.services import ServedDraws, ServedModel
from fastbandit.rewards import Arms


class _PerArm(np.ndarray):
    """An array that also takes a whole float as a subscript. What is worked out from it is an ordinary array."""

    def __getitem__(self, index: Any) -> Any:
        return self.view(np.ndarray)[_whole(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.view(np.ndarray)[_whole(index)] = value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.view(np.ndarray))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


def _whole(index: Any) -> Any:
    return (
        int(index) if isinstance(index, bool | np.bool_) or (isinstance(index, float) and index.is_integer()) else index
    )


def _as_numpy(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_numpy, value))
    return np.float64(value) if isinstance(value, float) else value


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


class Interpreter:
    """Plays one replication at a time. `array` is the kernel's exchange, with room for one record."""

    def __init__(self, arms: Arms, policy: Policy, horizon: int, seed: int) -> None:
        self._definition, self._seed, self._n_arms = policy.definition, seed, arms.n_arms
        self._values = {name: _as_numpy(value) for name, value in policy.values(arms, horizon).items()}
        self._run = views.Run(np.float64(0), np.float64(horizon), arms.n_arms, -np.float64(np.inf), ServedModel(arms))
        if not policy.horizon_aware and not policy.definition.uses_horizon:
            del self._run.horizon  # so that no way of reading it goes unnoticed
        size = arms.n_arms if policy.kind == "general" else 1
        self.array = np.zeros(FIRST_RECORD + FIELDS + len(COLUMNS) * size)
        self.record = self.array[FIRST_RECORD:]
        self._columns = _read_only(self.record[FIELDS:].reshape(len(COLUMNS), size))
        self._callback = self.answer  # kept alive for as long as the kernel has its address
        self.array[:FIRST_RECORD] = FIRST_RECORD, id(self._callback)

    def begin(self, replication: int) -> None:
        definition, self._rng = self._definition, Generator(ServedDraws(self._seed, replication), self._n_arms)
        if definition.kind != "general":
            return
        self._own = object.__new__(definition.original or type(definition.name, (), dict(definition.functions)))
        vars(self._own).update(self._values)
        for name, (per_arm, initial) in definition.state.items():
            vars(self._own)[name] = np.full(self._n_arms, initial).view(_PerArm) if per_arm else np.float64(initial)
        self._history = [np.empty(16) for _ in range(self._n_arms)]
        pulls, total, mean, variance, true_mean = (column.view(_PerArm) for column in self._columns[:5])
        self._arms = views.Arms(
            pulls, total, mean, variance, true_mean if definition.oracle else None, list(map(_read_only, self._history))
        )
        self._run.t, self._run.best_mean = np.float64(0), -np.float64(np.inf)
        if "start" in definition.functions:
            self._own.start(self._run, self._rng)

    def change_floats(self, change: Callable[[Any], Any]) -> None:
        """Those of the policy's state."""
        state = vars(self._own) if self._definition.kind == "general" else {}
        for name, value in state.items():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.flags.writeable:
                value[...] = change(value)
            elif isinstance(value, float):
                state[name] = change(value)

    def _update(self, arm: int, reward: np.float64) -> None:
        place = int(self._columns[0, arm]) - 1
        if place == len(self._history[arm]):
            self._history[arm] = np.resize(self._history[arm], 2 * place)
            self._arms._history[arm] = _read_only(self._history[arm])
        self._history[arm][place] = reward
        if "update" in self._definition.functions:
            self._own.update(arm, reward, self._arms, self._run, self._rng)

    def answer(self) -> None:
        """Make the call that the record asks for."""
        record, definition = self.record, self._definition
        self._run.t, self._run.best_mean, call = record[T], record[BEST_MEAN], record[CALL]
        if call == exchange.INDEX:
            pulls, total, mean, variance, true_mean, evidence = record[FIELDS:]
            arm = views.Arm(mean, pulls, total, variance, evidence, true_mean if definition.oracle else None)
            index = definition.functions["rule"](arm, self._run, *[self._rng] * definition.takes_rng, **self._values)
            record[ANSWER] = as_result(index, "rule")
        elif call == exchange.CHOOSE:
            record[ANSWER] = as_result(self._own.choose(self._arms, self._run, self._rng), "choose")
        elif call == BEGIN:
            self.begin(int(record[ARM]))
        else:
            self._update(int(record[ARM]), record[REWARD])


def _global_randomness() -> Any:
    """On a worker, other threads may draw from Python's."""
    numpys: Any = np.random.get_state()  # noqa: NPY002
    return numpys[1].tobytes(), numpys[2:], threading.current_thread() is threading.main_thread() and random.getstate()


@contextmanager
def in_cpython(policy: Policy) -> Iterator[None]:
    """Give NumPy's floats their silent infinities, and an error the user's line."""
    before = _global_randomness()
    try:
        with np.errstate(all="ignore"):
            yield
    except Stopped, Halted, bdb.BdbQuit:
        raise
    except Exception as error:
        files = {function.__code__.co_filename for function in policy.definition.code().helpers}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
        raise PolicyError(f"{place}{type(error).__name__}: {error}") from error
    if _global_randomness() != before:
        raise PolicyError(NO_GLOBAL_RANDOM)
