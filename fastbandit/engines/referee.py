"""When a user's policy is first compiled, CPython replays the start of a run on the same draws, and must agree.

The two may differ by rounding, and a policy can turn that into another choice. So a difference counts only if CPython's
own answer stands when its inputs and its state are shaken in their last bits.
"""

import math
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from fastbandit.engines.exchange import ANSWER, BEST_MEAN, CALL, CHOOSE, FIRST_RECORD, INDEX, NEXT, REWARD, T
from fastbandit.engines.interpreting import Interpreter, in_cpython
from fastbandit.errors import PolicyError
from fastbandit.policies import Policy
from fastbandit.policies.services import compiling_seconds

_MOST_RECORDS, _MOST_NUMBERS = 3000, 10**6
_REPLAY_SECONDS = 0.15


def blank_tape(interpreter: Interpreter) -> np.ndarray:
    size = len(interpreter.record)
    tape = np.zeros(FIRST_RECORD + size * min(_MOST_RECORDS, max(_MOST_NUMBERS // size, 2)))
    tape[NEXT] = FIRST_RECORD
    return tape


def _replay(interpreter: Interpreter, records: np.ndarray, seconds: float = math.inf) -> np.ndarray:
    """CPython's answer to each record, for as many as there is time."""

    def clock() -> float:
        return time.perf_counter() - compiling_seconds()

    answers, deadline = [], clock() + seconds
    interpreter.begin(0)
    for record in records:
        answers.append(_answer(interpreter, record))
        if clock() > deadline:
            break
    return np.array(answers)


def _answer(interpreter: Interpreter, record: np.ndarray) -> float:
    interpreter.record[:] = record
    interpreter.answer()
    return float(interpreter.record[ANSWER])


def _shaken(numbers: Any, size: float, turn: float) -> Any:
    """Equal numbers stay equal, neighbours move apart, and whole numbers stay as they are."""
    return numbers * (1 + np.where(numbers % 1 > 0, size * np.sin(turn * 1e17 * np.frexp(numbers)[0]), 0))


def _shaken_replay(interpreter: Interpreter, records: np.ndarray, shake: Callable[[Any], Any]) -> np.ndarray:
    records = records.copy()
    records[:, BEST_MEAN], records[:, REWARD:] = shake(records[:, BEST_MEAN]), shake(records[:, REWARD:])
    earlier = _replay(interpreter, records[:-1])
    interpreter.change_floats(shake)
    return np.append(earlier, _answer(interpreter, records[-1]))


def judge(policy: Policy, new_interpreter: Callable[[], Interpreter], tape: np.ndarray, is_single: bool) -> bool:
    """Raises if CPython disagrees with the kernel that filled the tape. Returns whether the tape held anything."""
    records = tape[FIRST_RECORD : int(tape[NEXT])].reshape(-1, len(new_interpreter().record))
    tolerance, shake = (1e-3, 1e-6) if is_single else (1e-9, 1e-12)
    with in_cpython(policy):
        answers = _replay(new_interpreter(), records, _REPLAY_SECONDS)
        records, compiled = records[: len(answers)], records[: len(answers), ANSWER]
        is_index = records[:, CALL] == INDEX
        scale = np.median(np.abs(answers[np.isfinite(answers)])) if np.isfinite(answers).any() else 0.0
        agrees = np.isclose(compiled, answers, tolerance * is_index, tolerance * scale * is_index, equal_nan=True)
        if agrees.all():
            return len(records) > 0
        end = agrees.argmin() + 1
        for turn, size in product((1, 3, 5, 7), (shake, -shake)):
            try:
                shaken = _shaken_replay(new_interpreter(), records[:end], partial(_shaken, size=size, turn=turn))
                moved = np.abs(shaken - answers[:end])
            except ArithmeticError, LookupError, ValueError:  # so it stands at an edge
                return True
            if moved.any() if records[end - 1, CALL] == CHOOSE else 10 * moved[-1] >= abs(compiled - answers)[end - 1]:
                return True
    what = "an index is" if is_index[end - 1] else "choose returns"
    raise PolicyError(
        f"{policy.label} does not compute what Python does: at t = {records[end - 1, T]:.0f} {what} "
        f"{compiled[end - 1]:.12g} when compiled, and {answers[end - 1]:.12g} in CPython. "
        'engine="python" runs it as written. Unless it hinges on a last bit of rounding, please report this as a bug'
    )
