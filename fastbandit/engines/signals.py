"""What a running kernel and its caller tell each other, through one shared array."""

import bdb
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastbandit.compiler.words import Array, first_lane, poll, rarely, report_lane, stop_when
from fastbandit.errors import PolicyError
from fastbandit.inputs import spell
from fastbandit.interrupts import interruptibly

# DONE and UNDERWAY count replications from FIRST, and PROGRESS counts rounds. LANE is that of a user's error.
STOP, FIRST, DONE, UNDERWAY, PROGRESS, LANE, _PROBLEM = range(7)
NAN_INDEX, BAD_ARM = range(2)
_PROBLEMS = ("the index of arm {arm} is NaN", "choose returned {value}, which is not an arm from 0 to {last}")
_SHOWN_ARMS = 12


class Stopped(Exception):
    """The run was asked to stop."""


class Halted(Exception):
    """The policy went wrong; the shared array says how."""


def blank() -> np.ndarray:
    return np.zeros(_PROBLEM + 5 + 2 * _SHOWN_ARMS)


class Listener:
    """Kernel code. Made at a kernel's start, it lets the caller stop users' loops."""

    def __init__(self, signals: Array) -> None:
        self.signals = signals
        stop_when(self.check)
        report_lane(signals, LANE)

    def check(self) -> None:
        _stop_if_asked(self.signals)


def _stop_if_asked(signals: Array) -> None:
    if rarely(poll(signals, STOP) != 0):
        raise Stopped()


def check_in(signals: Array, progress: Any) -> None:
    """Kernel code: say how far this group of lanes is, and stop if asked."""
    signals[PROGRESS] = progress
    _stop_if_asked(signals)


def call_stoppably(kernel: Callable[..., None], arrays: tuple[np.ndarray, ...], signals: np.ndarray) -> None:
    """Run a kernel from the main thread, so that Ctrl-C stops it."""
    interruptibly(lambda: kernel(arrays), lambda: signals.put(STOP, 1))


def halt(bandit: Any, problem: int, t: Any, arm: Any, value: Any) -> None:
    """Kernel code: report the first active lane's problem and state."""
    signals = bandit.signals
    for place, number in enumerate((problem, bandit.replication, t, arm, value)):
        signals[_PROBLEM + place] = first_lane(number)
    first = max(min(int(first_lane(arm)) - _SHOWN_ARMS // 2, bandit.n_arms - _SHOWN_ARMS), 0)
    for k in range(min(bandit.n_arms, _SHOWN_ARMS)):
        signals[_PROBLEM + 5 + 2 * k] = first_lane(bandit.pulls[first + k])
        signals[_PROBLEM + 6 + 2 * k] = first_lane(bandit.total[first + k])
    raise Halted()


def _explain(signals: np.ndarray, name: str, n_arms: int) -> PolicyError:
    problem, replication, t, arm, value, *state = signals[_PROBLEM:].tolist()
    shown = min(n_arms, _SHOWN_ARMS)
    first = max(min(int(arm) - _SHOWN_ARMS // 2, n_arms - _SHOWN_ARMS), 0)
    pulls, totals = state[0 : 2 * shown : 2], state[1 : 2 * shown : 2]
    means = ", ".join(f"{total / n:.6g}" if n else "-" for n, total in zip(pulls, totals, strict=True))
    what = _PROBLEMS[int(problem)].format(arm=int(arm), value=spell(value), last=n_arms - 1)
    which = f" of arms {first} to {first + shown - 1}" if shown < n_arms else ""
    hint = "; a function that ends without `return` gives that too" * math.isnan(value)
    return PolicyError(
        f"{name}: {what} in round {t + 1:.0f} (t = {t:.0f}) of replication {replication:.0f}, "
        f"with pulls{which} ({', '.join(map(spell, pulls))}) and means ({means}){hint}"
    )


@contextmanager
def explained(signals: np.ndarray, name: str, n_arms: int) -> Iterator[None]:
    """Turn what a policy's code raises in a kernel into one line."""
    try:
        yield
    except Stopped, MemoryError, bdb.BdbQuit:
        raise
    except Halted:
        raise _explain(signals, name, n_arms) from None
    except Exception as error:
        cause = error if isinstance(error, PolicyError) else f"{type(error).__name__}: {error}"
        t, replication = signals[PROGRESS], signals[FIRST] + signals[DONE] + signals[LANE]
        raise PolicyError(
            f"{name} failed at t = {t:.0f} of replication {replication:.0f}: {cause}"
        ) from error.__cause__
